"""Whether a change to the app swapped one wording for another."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from html import unescape

from runner.suite.variables import references
from triage.vcs.source import SourceHunk

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
"""In scripts that are written without spaces, each character counts as a word."""
NUMBER = re.compile(r"(?:(?<!\w)[-−])?\d+(?:[.,:]\d+)*")
_VERSION = re.compile(r"(?<=/v)\d+\b")
_AMOUNT = re.compile(
    rf"{NUMBER.pattern}|[$€£¥%](?!\{{)|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten"
    r"|eleven|twelve|once|twice|half)\b",
    re.IGNORECASE,
)
_VALUE = re.compile(r"\$\{[^{}]*\}|%(?:\(\w+\))?[sd]|\d+")
_BOUNDARY = re.compile(r"""["`<>{}\n]|(?<!\w)'|'(?!\w)|: """)
_TEXT = re.compile(r"""(?<=[^=-]>)[^<>{}=;]+|(?<=["'`}])(?:[^\W_]|[ .,:!?’-])+(?=["'`]|\$?\{)""")


def words(text: str) -> list[str]:
    return WORD.findall(unescape(text).casefold())


def says(text: str, phrase: str) -> bool:
    """Whether `text` has the words of `phrase` in a row."""
    wanted = " ".join(words(phrase))
    return bool(wanted) and f" {wanted} " in f" {' '.join(words(text))} "


def only_wording(removed: str, added: str) -> bool:
    """Whether two versions of some source differ only in words between quotes or tags."""
    same_code = _TEXT.sub("", removed).split() == _TEXT.sub("", added).split()
    return same_code and NUMBER.findall(removed) == NUMBER.findall(added)


def find_swap(old: str, new: str, diff: Sequence[SourceHunk]) -> SourceHunk | None:
    """The hunk that took out the words that `old` loses and put in those that `new` gains.

    Amounts, variables and wildcards are not wording, and have to stay as they are.
    """
    if _fixed_parts(old) != _fixed_parts(new) or not words(new) or old == new:
        return None
    wanted = set(words(old))

    def words_shared(passage: SourceHunk) -> int:
        return len(wanted.intersection(words(passage.removed)))

    # One word may be swapped in many texts. The hunk of this one has its other words too.
    closest = max(_swaps(old, new, diff), key=words_shared, default=None)
    return closest or _swap_in_parts(old, new, diff)


def _swap_in_parts(old: str, new: str, diff: Sequence[SourceHunk]) -> SourceHunk | None:
    """For a text that is put together from several, each of which another hunk rewords."""
    before, after = words(old), words(new)
    parts = [
        (" ".join(before[i:i_end]), " ".join(after[j:j_end]))
        for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after, False).get_opcodes()
        if tag != "equal"
    ]
    found = [next(_swaps(a, b, diff), None) if a and b else None for a, b in parts]
    return found[0] if len(found) > 1 and all(found) else None


def numbers(text: str) -> list[str]:
    """The numbers in a text. The version in an API's path is not one."""
    return NUMBER.findall(_VERSION.sub("", text))


def gained(phrase: str, diff: Sequence[SourceHunk]) -> int:
    """How many more times the app's source has the phrase than it had."""
    return sum(_count_phrase(p.added, phrase) - _count_phrase(p.removed, phrase) for p in diff)


def _count_phrase(text: str, phrase: str) -> int:
    """How many times `text` has the words of `phrase` in a row."""
    wanted = "  ".join(words(phrase))
    return f" {'  '.join(words(text))} ".count(f" {wanted} ") if wanted else 0


def count_label(source: str, label: str) -> int:
    """How many of the texts between the quotes and tags of `source` are just `label`."""
    return sum(words(text) == words(label) for text in _BOUNDARY.split(source) if text.strip())


def _fixed_parts(text: str) -> tuple[list[str], list[str], int]:
    amounts = _AMOUNT.findall(_VERSION.sub("", text.casefold()))
    return amounts, sorted(references(text)), text.count("*")


def _swaps(old: str, new: str, diff: Iterable[SourceHunk]) -> Iterator[SourceHunk]:
    before, after = Counter(words(old)), Counter(words(new))
    gone, came = before - after, after - before
    for passage in diff:
        removed, added = Counter(words(passage.removed)), Counter(words(passage.added))
        if not removed or not added or gone - removed or came - added:
            continue
        unshown = _between_tags(passage.removed) - _between_tags(passage.added)
        if gone and not gone & (removed - added) and not gone & unshown:
            continue  # the old wording is still there
        if came and not came & (added - removed):
            continue  # the new wording was there before
        if not gone and not (before & removed):
            continue
        if not gone and not came and not _respelt(old, new, passage):
            continue
        shortened = not came or 2 * after.total() < before.total()
        if not shortened or _ends_a_text(new, passage.added):
            yield passage


def _between_tags(source: str) -> Counter[str]:
    """An old label may live on in an attribute, as an option's does in its `value`."""
    return Counter(words(" ".join(re.findall(r">([^<>{}=;]+)<", source))))


def _respelt(old: str, new: str, passage: SourceHunk) -> bool:
    """The same words, in another order or with other punctuation."""

    def is_in(text: str, source: str) -> bool:
        return all(piece in source for piece in _VALUE.split(text))

    return (
        is_in(old, passage.removed) and is_in(new, passage.added) and not is_in(old, passage.added)
    )


def _ends_a_text(phrase: str, source: str) -> bool:
    """A much shorter wording has to be all that the app now says, or it is a looser check.

    The app computes the values in a phrase, so only the words round them are in its source.
    """
    pieces = [_own_words(text) for text in _BOUNDARY.split(source) if _own_words(text)]
    wanted = _own_words(phrase)
    return any(
        piece in (wanted[: len(piece)], wanted[-len(piece) :]) and 2 * len(piece) >= len(wanted)
        for piece in pieces
    )


def _own_words(text: str) -> list[str]:
    return words(_VALUE.sub(" ", text))
