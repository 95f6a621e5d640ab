"""Reads a patch, or bare hunks, into the lines that a renderer colours."""

import re
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal

Kind = Literal["hunk", "added", "removed", "context"]
_KINDS: dict[str, Kind] = {"@": "hunk", "+": "added", "-": "removed"}


@dataclass
class FileDiff:
    path: str
    lines: list[tuple[Kind, str]] = field(default_factory=list)
    """Empty for a file that git does not take for text."""

    @property
    def is_lock(self) -> bool:
        return self.path.endswith(".lock.json")


def file_diffs(patch: str) -> list[FileDiff]:
    """Split a patch by file, leaving out git's headers. Bare hunks give one file with no path."""
    files = []
    for piece in filter(str.strip, re.split(r"(?m)^(?=diff --git )", patch)):
        named = re.match(r'diff --git "?a/(.+?)"? "?b/', piece)
        first_hunk = re.search(r"(?m)^@@ ", piece)
        if named:
            piece = piece[first_hunk.start() :] if first_hunk else ""
        lines = [line.removesuffix("\r") for line in piece.split("\n") if line]
        path = _unquoted(named[1]) if named else ""
        files.append(FileDiff(path, [(_KINDS.get(line[:1], "context"), line) for line in lines]))
    return files


def swapped(before: list[str], after: list[str]) -> list[tuple[Kind, str]]:
    """The lines of a diff in which `after` replaces `before`."""
    removed: list[tuple[Kind, str]] = [("removed", f"- {line}") for line in before]
    return [*removed, *(("added", f"+ {line}") for line in after)]


def counterparts(lines: list[tuple[Kind, str]]) -> dict[int, str]:
    """The line that each replaces or is replaced by, where as many were added as removed."""
    found: dict[int, str] = {}
    start = 0
    runs = [(kind, [text for _, text in run]) for kind, run in groupby(lines, lambda x: x[0])]
    for (kind, old), (following, new) in pairwise(runs):
        if (kind, following) == ("removed", "added") and len(old) == len(new):
            found |= dict(enumerate([*new, *old], start))
        start += len(old)
    return found


def _unquoted(path: str) -> str:
    """Decode a path from a patch.

    Git writes each byte of a name that is not ASCII as a backslash and three octal digits.
    """
    data = path.encode(errors="replace")
    data = re.sub(rb"\\([0-3][0-7]{2})", lambda digits: bytes([int(digits[1], 8)]), data)
    return data.decode(errors="replace")
