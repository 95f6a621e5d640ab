"""Finds what differs between a snapshot of base and one of head, and tells it from noise."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from triage.gaps.pixels import Tile, bounds, differing_tiles, with_neighbours
from triage.gaps.snapshots import Snapshot

CONTEXT_WORDS = 3
Kind = Literal["look", "text", "request"]


@dataclass(frozen=True)
class Change:
    """One word, request or style that differs, or pixels that nothing else explains."""

    kind: Kind
    old: str
    new: str
    identity: Hashable
    """The same wherever this change shows, so that forty pages make one entry."""
    before: str
    """`old` in its surroundings, for a reader."""
    after: str

    @property
    def is_pixels(self) -> bool:
        return self.kind == "look" and self.old == self.new


@dataclass(frozen=True)
class Pair:
    """The same moment of a test on base and on head."""

    base: Snapshot
    head: Snapshot

    def tiles(self) -> frozenset[Tile]:
        return differing_tiles(self.base.picture, self.head.picture)

    def changes(self) -> list[Change]:
        """All that differs, noise included."""
        words = list(text_changes(self.base.text, self.head.text))
        found = [*words, *request_changes(self.base.requests, self.head.requests)]
        if not (tiles := self.tiles()):
            return found
        styles = list(_style_changes(self.base, self.head))
        # Words with digits are often noise, which must not hide a changed picture beside them.
        if styles or any(not _has_digits(change.old + change.new) for change in words):
            return [*found, *styles]
        return [*found, Change("look", "", "", bounds(tiles), "", "")]


def repeated(first: Pair, second: Pair) -> list[Change]:
    """The changes of `first` that a second run of both sides shows in just the same way.

    A time or a random id differs in another way each time, so it is left out.
    """
    again = {(change.kind, change.old, change.new) for change in second.changes()}
    found = [c for c in first.changes() if (c.kind, c.old, c.new) in again]
    if not steady_tiles(first, second):
        return [change for change in found if change.kind != "look"]
    if any(change.kind == "text" for change in found):
        return [change for change in found if not change.is_pixels]
    return found


def steady_tiles(first: Pair, second: Pair) -> frozenset[Tile]:
    """Where the pictures differ in both runs, away from what moves between runs of one side."""
    noise = differing_tiles(first.base.picture, second.base.picture)
    noise |= differing_tiles(first.head.picture, second.head.picture)
    return (first.tiles() & second.tiles()) - with_neighbours(noise)


def text_changes(base: str, head: str) -> Iterator[Change]:
    """Each word that was replaced, removed or added."""
    old, new = base.split(), head.split()
    for tag, i, end_i, j, end_j in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        before, after = _excerpt(old, i, end_i), _excerpt(new, j, end_j)
        removed, added = old[i:end_i], new[j:end_j]
        if len(removed) == len(added):
            pairs = list(zip(removed, added, strict=True))
        else:
            pairs = [*((word, "") for word in removed), *(("", word) for word in added)]
        for was, now in pairs:
            identity: Hashable = was, now
            if _has_digits(was + now):  # a number is known by the word before it, not by its value
                identity = _without_digits(" ".join([*old[max(i - 1, 0) : i], was, now]))
            yield Change("text", was, now, identity, before, after)


def request_changes(base: Sequence[str], head: Sequence[str]) -> Iterator[Change]:
    """Each request that is sent more or less often than on base, and each field of the others."""
    old, new = Counter(base), Counter(head)
    sent = [
        Counter(line.partition(" → ")[0] for line in side if " with " not in line)
        for side in (base, head)
    ]
    for line in sorted(old | new):
        route, is_field, _ = line.partition(" with ")
        if old[line] != new[line] and not (is_field and sent[0][route] != sent[1][route]):
            was, now = _times(line, old[line]), _times(line, new[line])
            identity = _without_digits(line.partition("=")[0]), old[line] < new[line]
            yield Change("request", was, now, identity, was, now)


def _style_changes(base: Snapshot, head: Snapshot) -> Iterator[Change]:
    old, new = ([(e.tag, e.text) for e in side.elements] for side in (base, head))
    for i, j, size in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        for one, other in zip(base.elements[i : i + size], head.elements[j:], strict=False):
            element = f'{one.tag} "{one.text}"' if one.text else one.tag
            for name, value in one.styles.items():
                if value != other.styles[name]:
                    was, now = f"{name}: {value}", f"{name}: {other.styles[name]}"
                    yield Change("look", was, now, (was, now), f"{element} has {was}", now)


def _excerpt(words: Sequence[str], start: int, end: int) -> str:
    return " ".join(words[max(start - CONTEXT_WORDS, 0) : end + CONTEXT_WORDS])


def _times(line: str, count: int) -> str:
    if count > 1:
        return f"{line} ({count} times)"
    return line if count else ""


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def _without_digits(text: str) -> str:
    return re.sub(r"\S*\d\S*", "#", text)
