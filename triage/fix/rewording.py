"""Proposes the app's new words and paths in place of a step's old ones."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, islice

from runner.heal.meaning import changed_meaning
from runner.suite.steps import Call, Expect, Mock, Open, Step, Stub, Targeted, walk
from runner.suite.variables import REFERENCE
from runner.suite.yamlfile import KeyPath
from runner.text import has_phrase
from runner.vocabulary import BAD_NEWS
from triage.fix.candidates import Doubt, ProposedEdit, Rewrite
from triage.fix.site import FailureSite, Located
from triage.fix.source import Source, filled, moved_paths, replaced, shows
from triage.policy.wording import NUMBER, WORD, count_label, find_swap, numbers, says, words
from triage.vcs.source import SourceHunk

MAX_WINDOWS = 500
_LEAKED = re.compile(r"undefined|null|NaN|\[object |[{}<>]|\w_\w|[a-z]\.[a-z]+[._A-Z]|%[sd]|Ã|�")
_COMMENT = re.compile(r"^\s*(?:#|//).*", re.MULTILINE)
_IN_THE_PAGE = ("text", "shows", "in", "items", "column", "element")
_REPORTED = ("title", "value", "dialog_text", "option", "clipboard", "download", "count")
"""The keys whose failure says what the app has instead."""


def rewordings(site: FailureSite) -> Iterator[ProposedEdit]:
    """For each phrase of the failing key: the swaps that the diff proves, and one with a doubt."""
    failed, key = site.failed, _failing_key(site)
    if not failed or not key:
        return
    value = failed.step.written().get(key)
    phrases: list[tuple[KeyPath, str]] = []
    if isinstance(value, list):
        phrases = [((key, index), item) for index, item in enumerate(value) if item]
    elif value is not None:
        phrases = [((key,), str(value))]
    for path, written in phrases:
        expected = written
        if key == site.failure.key and len(path) == 1 and key != "column":
            expected = site.failure.expected or written
        if len(path) == 1 or not has_phrase(failed.record.text or "", written):
            yield from _reword(site, failed, path, written, expected)


def _failing_key(site: FailureSite) -> str | None:
    key, step = site.failure.key, site.failed and site.failed.step
    if isinstance(step, Expect) and step.element and site.failure.actual in ("hidden", "0"):
        return "element"
    return key if key in (*_IN_THE_PAGE, *_REPORTED, "url") else None


def _reword(
    site: FailureSite, failed: Located, path: KeyPath, written: str, expected: str
) -> Iterator[ProposedEdit]:
    key, actual, source = str(path[0]), site.failure.actual or "", site.source
    page = actual if failed.step.bypasses_page else failed.record.text or ""
    base_page = (site.base_step and site.base_step.text) or ""
    others: Iterable[str] = ()
    if key == "url":
        closest = [path_in_place_of(expected, actual)]
    elif key in _IN_THE_PAGE:
        closest = texts_in_place_of(expected, page, base_page)
        others = texts_from_the_diff(expected, source.diff)
    else:
        others = sorted(actual.splitlines(), key=lambda line: -_likeness(expected, line))
        closest = [line for line in others[:1] if key != "option" or source.adding(line)]
    # New words round a wrong number are followed too, so that the number is what fails.
    others = chain(others, (_with_numbers_of(expected, text) for text in closest[:1]))
    texts = (*closest[:1], *others, *closest[1:])
    found = dict.fromkeys(as_written(text, written, expected) for text in texts)
    swaps = ((new, reworded(written, new, source)) for new in found)
    proven = list(islice(((new, passage) for new, passage in swaps if passage), 3))
    for rank, (new, passage) in enumerate(proven):
        because = f'`{passage}` rewords "{written}" as "{new}"'
        yield _swap(failed, path, new, ProposedEdit(Rewrite(failed.step), because, passage, rank))
    if key == "text" and not proven and source.removing(written) and not source.has(written):
        because = f'`{source.removing(written)}` removes "{written}"'
        yield ProposedEdit(Rewrite(failed.step, removed=True), because, None, 1, "meaning")
    if closest and not proven and (new := next(iter(found))) != written and new.strip():
        doubt = _doubt(site, key, written, new)
        because = f'the app now has "{new}" where it had "{written}"'
        adding = source.adding(closest[0])
        if key in _IN_THE_PAGE and not adding and _likeness(written, new) < 0.5:
            return  # that is another page, and not another wording
        yield _swap(
            failed, path, new, ProposedEdit(Rewrite(failed.step), because, adding, 0, doubt)
        )


def _with_numbers_of(old: str, new: str) -> str:
    figures = NUMBER.findall(old)
    return NUMBER.sub(lambda number: figures.pop(0) if figures else number[0], new)


def _doubt(site: FailureSite, key: str, old: str, new: str) -> Doubt:
    """How much a new wording that the diff does not prove may differ in meaning."""
    source = site.source
    if key == "url":  # the page is gone or has become a dialog, and is not just no longer reached
        parts = [part for part in re.findall(r"/[^\W\d][\w-]*", old) if part not in new]
        gone = any(source.removing(part) and not source.has(part) for part in parts)
        is_dialog = any(c.region == "dialog" and site.is_new(c) for c in site.controls)
        return "unproven" if gone or is_dialog else "meaning"
    if numbers(old) and numbers(new) and not set(numbers(old)) <= set(numbers(new)):
        return "number"
    if _sounds_wrong(old, new) or numbers(old) != numbers(new) or find_swap(old, new, source.diff):
        return "meaning"
    if site.base_step is None:  # an earlier change may have made the swap
        return "unproven" if source.spells(new) and not source.spells(old) else "meaning"
    # The words left the source and the new ones entered it, only not in one place.
    lost, came = set(words(old)) - set(words(new)), set(words(new)) - set(words(old))
    left = not lost or any(source.gained(word) < 0 for word in lost)
    entered = not came or any(source.gained(word) > 0 for word in came)
    return "unproven" if left and entered and (lost or came) else "meaning"


def reworded(old: str, new: str, source: Source) -> SourceHunk | None:
    """The hunk that rewords `old` as `new`, unless it looks more like a change of meaning.

    "Paid" that became "Pending" is a swap too. What gives it away is that the app already had
    that wording, for something else.
    """
    passage = find_swap(old, new, source.diff)
    if not passage or _sounds_wrong(old, new):
        return None
    if source.announces(new) and source.announces(old):
        return passage
    added = (_COMMENT.sub("", each.added) for each in source.diff)
    moved = (says(text, old) and not says(text, new) for text in added)
    if len(words(old)) > 1 and any(moved):
        return None
    return None if _was_in_use(old, new, passage, source) else passage


def _sounds_wrong(old: str, new: str) -> bool:
    """Whether the new text leaks a name from the code, or turns good news into bad."""
    leaks = [bool(_LEAKED.search(REFERENCE.sub("", text))) for text in (old, new)]
    troubles = [bool(BAD_NEWS & set(words(text))) for text in (old, new)]
    one_word = len(set(words(old)) ^ set(words(new))) == 2
    is_opposite = one_word and changed_meaning(old, new) is not None
    return leaks == [False, True] or troubles == [False, True] or is_opposite


def _was_in_use(old: str, new: str, passage: SourceHunk, source: Source) -> bool:
    match = SequenceMatcher(None, passage.added.lower(), new.lower(), False).find_longest_match()
    literal = passage.added[match.a : match.a + match.size].strip()
    if not literal or (not says(literal, new) and set(words(literal)) <= set(words(old))):
        return False
    is_copy = re.search(rf"""(?m)(?:>\s*|^\s*"?[\w.-]+"?: "?){re.escape(literal)}""", passage.added)
    if is_copy and not source.has(old):  # a page's text or a translation may equal another page's
        return count_label(source.text(passage.file), literal) > count_label(passage.added, literal)
    # As the page spells it too: the hunk may only swap the name of a message, such as `PENDING`.
    shown = new[match.b : match.b + match.size], max(NUMBER.split(new), key=len)
    for text in {literal, *(text.strip() for text in shown if not says(old, text))} - {""}:
        whole = re.compile(rf"""(?:["'`>]|: )\s*{re.escape(text)}[.!]?\s*(?:["'`<]|$)""")
        if any(map(whole.search, source.had(text))):
            return True
    return False


def texts_in_place_of(expected: str, page: str, base_page: str) -> list[str]:
    """The stretch of `page` that stands where `expected` did on base, and the one most like it.

    Base's page does not have `expected` if that holds a variable, or has been edited already.
    """
    aligned = _aligned(expected, base_page, page) if says(base_page, expected) else ""
    tokens, wanted, size = page.split(), set(words(expected)), len(expected.split())
    starts = {
        start
        for index, token in enumerate(tokens)
        if wanted & set(words(token))
        for start in range(max(index - size, 0), index + 1)
    }
    windows = {
        " ".join(tokens[start : start + length])
        for start in sorted(starts)[:MAX_WINDOWS]
        for length in range(size, size + 3)
    }
    new = sorted(window for window in windows if not says(base_page, window))
    best = max(new, key=lambda window: _likeness(expected, window), default="")
    alike = best.rstrip(".,;:!?") if _likeness(expected, best) > 0.6 else ""
    if len(aligned) > 3 * len(expected):  # more has changed round it
        aligned, alike = alike, aligned
    return [text for text in (aligned, alike) if text]


def texts_from_the_diff(expected: str, diff: list[SourceHunk]) -> Iterator[str]:
    """What the diff puts in the place of `expected`. A toast is gone before the step gives up."""
    for passage in diff:
        for old, new in replaced(passage.removed, passage.added):
            if (values := shows(old, expected)) is not None:
                yield filled(new, values).rstrip(".!")
            elif says(old, expected):
                yield from (_aligned(expected, old, new), new.rstrip(".!"))
            elif len(old) > 2 and old in expected:
                yield expected.replace(old, new)


def path_in_place_of(expected: str, actual: str) -> str:
    """`actual`, with the wildcards that `expected` has for the same segments."""
    if "?" not in expected:
        actual = actual.partition("?")[0]
    old, new = re.split(r"(?=[/?&])", expected), re.split(r"(?=[/?&])", actual)
    for index in range(1, min(len(old), len(new)) + 1):
        if "*" in old[-index]:
            new[-index] = old[-index]
    return "".join(new)


def as_written(new: str, written: str, expanded: str) -> str:
    """`new`, with the variables of `written` put back in place of their values."""
    parts = REFERENCE.split(written)
    pattern = "(.+?)".join(re.escape(literal) for literal in parts[::3])
    new = new.replace("${", "$${")
    if values := re.fullmatch(pattern, expanded, re.DOTALL):
        for name, value in zip(parts[2::3], values.groups(), strict=True):
            new = new.replace(value, f"${{{name}}}", 1)
    return new


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:300], other[:300], False).ratio()


def _aligned(expected: str, old: str, new: str) -> str:
    """The part of the text `new` that stands where `expected` did in the text `old`."""
    spans = list(WORD.finditer(new))
    before, after, wanted = words(old), [span[0].casefold() for span in spans], words(expected)
    start = next(i for i in range(len(before)) if before[i : i + len(wanted)] == wanted)
    taken: list[int] = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after, False).get_opcodes():
        low, high = max(i, start), min(i_end, start + len(wanted))
        if tag == "equal":
            taken += range(j + low - i, j + high - i)
        elif low < high or start < i < start + len(wanted):
            taken += range(j, j_end)
    if before == wanted:  # the test checks the whole text
        taken = list(range(len(after)))
    if not taken or len(spans) != len(words(new)):
        return ""
    first, last = spans[taken[0]].start(), spans[taken[-1]].end()
    # To the ends of the words as a reader sees them: "ada" is not a stretch of "ada@example.com".
    lead, trail = (
        re.search(r"[!-~]*$", new[max(first - 200, 0) : first]),
        re.match(r"[!-~]*", new[last:]),
    )
    assert lead and trail
    stretch = lead[0] + new[first:last] + trail[0]
    return stretch.rstrip(".,;:!?") if expected[-1:].isalnum() else stretch


def moved_routes(site: FailureSite) -> Iterator[ProposedEdit]:
    """New paths for the steps up to the failing one that open, call, mock or count a route."""
    records = site.attempt.steps[: site.failure.step]
    for at in filter(None, map(site.locate, reversed(records))):
        for path, old in _routes(at.step):
            for new, part, passage in moved_paths(old, site.source.diff):
                # Links that still lead to the old address show that the move was a slip.
                is_slip = site.source.has(part) and part not in new
                if reworded(old, new, site.source) and not is_slip:
                    edit = ProposedEdit(
                        Rewrite(at.step), f"`{passage}` moves {old} to {new}", passage
                    )
                    yield _swap(at, path, new, edit)


def _routes(step: Step) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(step, Open | Call | Mock | Stub):
        yield (step.verb,), step.words
    for index, expected in enumerate((isinstance(step, Expect) and step.requests) or []):
        yield ("requests", index, "request"), expected.request


def _swap(at: Located, path: KeyPath, new: str, edit: ProposedEdit) -> ProposedEdit:
    """Later steps with the same words get the new ones too, and so does every `no_text`."""
    rewrite = Rewrite(at.step, {path: new})
    key, old, elsewhere = str(path[0]), rewrite.old(path), []
    for step in walk(at.script.steps):
        is_later = step.place.line > at.step.place.line
        names = [key] if is_later and (key != "option" or isinstance(step, Targeted)) else []
        names += ["no_text"] if key in ("text", "shows") else []
        keys: dict[KeyPath, str | None] = {(n,): new for n in names if step.written().get(n) == old}
        if keys and step is not at.step and edit.doubt != "number":
            elsewhere.append(Rewrite(step, keys))
    return replace(edit, rewrite=rewrite, elsewhere=elsewhere)
