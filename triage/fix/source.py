"""What the app's source says before and after a change, as the search for a fix reads it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from triage.observed.records import is_records, may_be_unread
from triage.policy.wording import count_label, gained, says, words
from triage.vcs.comparison import Comparison
from triage.vcs.source import SourceHunk, is_prose

_LITERAL = re.compile(r"""(?=(?<=")([^"<>\n]+)"|(?<=')([^'<>\n]+)'|(?<=[`>])([^`<>]+)[`<])""")
_HOLE = re.compile(r"\{\{.*?\}\}|[$#%]?\{[^{}]*\}|%(?:\(\w+\))?[sd]")
_QUOTED_PATH = re.compile(r"""["'`](?:[A-Z]+ )?\^?([^\s"'`]*/[^\s"'`]*?)\$?(?=["'`])""")
_PARAMETER = re.compile(r"\{\{.*?\}\}|[$#]?\{[^{}]*\}|\(\?P.*?\)|<[^<>]*>|(?<=/):\w+|%[sd]")
MAX_HUNK = 20_000
MAX_HOLES = 3
MAX_FILE = 300_000
"""A larger file is a bundle or a library, and not written by the app's authors."""


@dataclass(frozen=True)
class Source:
    comparison: Comparison
    unused: frozenset[str] = frozenset()
    """Changed files that the app was seen not to read. They say nothing about its pages."""
    unopened: frozenset[str] = frozenset()
    """Changed files that it had not read when the test failed. Their hunks come last."""

    @cached_property
    def diff(self) -> list[SourceHunk]:
        """What the change did to the app's code and pages: not its records, nor its documents."""
        files = {passage.file for passage in self.comparison.passages}
        code = set(filter(self._is_code, files))
        found = (passage for passage in self.comparison.passages if passage.file in code)
        return sorted(found, key=lambda p: (may_be_unread(p.file), p.file in self.unopened))

    def text(self, file: str) -> str:
        return self.comparison.head.text(file)

    def has(self, text: str, suffix: str = "") -> bool:
        """Whether head's code has `text`, in a file whose name ends in `suffix`."""
        texts = (code for file, code in self._code.items() if file.endswith(suffix))
        return any(has_whole(code, text) for code in texts)

    def spells(self, text: str) -> bool:
        """Whether head's code has the words of `text`, apart from its numbers and variables."""
        pieces = [piece.strip(" .,:!()") for piece in re.split(r"\d+|\$\{.*?\}|\*", text)]
        return any(pieces) and all(map(self.has, filter(None, pieces)))

    def had(self, text: str) -> list[str]:
        """The lines of base's code that hold `text`."""
        return self.comparison.base_says(text)

    def announces(self, phrase: str) -> bool:
        """Whether a commit message or the added documentation has these words."""
        return says(self.comparison.story, phrase)

    def adding(self, label: str) -> SourceHunk | None:
        """The hunk that adds a control or a text with this label."""
        found = (p for p in self.diff if label and has_label(p.added, label))
        return next((p for p in found if _count(p.added, label) > _count(p.removed, label)), None)

    def removing(self, phrase: str) -> SourceHunk | None:
        """The first hunk that takes out these words."""
        return next(self.removals(phrase), None)

    def removals(self, phrase: str) -> Iterator[SourceHunk]:
        return (p for p in self.diff if says(p.removed, phrase) and not says(p.added, phrase))

    def gained(self, phrase: str) -> int:
        """How many more times the code has these words than it had."""
        return gained(phrase, self.diff)

    def _is_code(self, file: str) -> bool:
        is_data = is_prose(file) or is_records(file, self.comparison.head)
        is_unread = file in self.unused or (file in self.unopened and may_be_unread(file))
        return not is_data and not is_unread

    @cached_property
    def _code(self) -> dict[str, str]:
        head, tests = self.comparison.head, f"{self.comparison.tests_folder}/"
        named = (f for f in head.files if not f.startswith(tests) and not may_be_unread(f))
        files = (file for file in named if not is_records(file, head))
        return {file: text for file in files if len(text := self.text(file)) < MAX_FILE}


def has_whole(source: str, text: str) -> bool:
    """Whether `source` has `text`, and not just as a part of a longer word."""
    pattern = rf"(?<![^\W_](?=\w)){re.escape(text)}(?![\w-])"
    return text in source and re.search(pattern, source) is not None


def _count(source: str, label: str) -> int:
    return count_label(source, label) or has_label(source, label)


def literals(source: str) -> list[str]:
    """The texts between quotes or tags. Some are code that happens to stand between two texts."""
    found = (" ".join("".join(groups).split()) for groups in _LITERAL.findall(source[:MAX_HUNK]))
    return [text for text in dict.fromkeys(found) if words(_HOLE.sub(" ", text))]


def shows(literal: str, text: str) -> dict[str, str] | None:
    """What fills each hole of `literal`, such as `${name}`, if it can be shown as `text`."""
    holes = _HOLE.findall(literal)
    pattern = "(.+?)".join(map(re.escape, _HOLE.split(literal.rstrip(".!"))))
    match = len(holes) <= MAX_HOLES and re.fullmatch(f"{pattern}[.!]?", text[:200], re.IGNORECASE)
    return dict(zip(holes, match.groups(), strict=True)) if match else None


def filled(literal: str, values: dict[str, str]) -> str:
    return _HOLE.sub(lambda hole: values.get(hole[0], hole[0]), literal)


def has_label(source: str, name: str) -> bool:
    """Whether one of the texts in `source` can be shown as `name`."""
    if words(name) and count_label(source, name):
        return True
    return f">{name}<" in source or any(shows(text, name) is not None for text in literals(source))


def replaced(removed: str, added: str) -> Iterator[tuple[str, str]]:
    """Each text that went, paired with each that came."""
    old, new = literals(removed), literals(added)
    came = [text for text in new if text not in old][:10]
    yield from ((a, b) for a in old if a not in new for b in came)


def moved_paths(path: str, diff: list[SourceHunk]) -> Iterator[tuple[str, str, SourceHunk]]:
    """What `path` may have become, with the part that was renamed and the hunk that did it."""
    for passage in diff:
        old, new = (_QUOTED_PATH.findall(s[:MAX_HUNK]) for s in (passage.removed, passage.added))
        came = [route for route in new if route not in old]
        for went in (route for route in old if route not in new):
            fixed = _PARAMETER.split(went.strip("/"))
            pattern = "([^/?]+)".join(map(re.escape, fixed))
            found = re.search(rf"(?<=/){pattern}(?=$|[/?#*])", path)
            if not found or not words("".join(fixed)):
                continue
            for route in sorted(came, key=lambda r: -SequenceMatcher(None, went, r).ratio())[:2]:
                parts = _PARAMETER.split(route.strip("/"))
                if len(parts) == len(fixed):
                    middle = "".join(map(str.__add__, parts, (*found.groups(), "")))
                    moved = path[: found.start()] + middle + path[found.end() :]
                    yield moved, max(_PARAMETER.split(went), key=len), passage
