"""Finds the body of each function by its indentation, so in any language.

A body that is taken too short is safe: the rest then counts as the code around it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.coverage.sources import Usage

_PYTHON_HEADING = re.compile(r"\s*(async )?def ")
_OPENS_PARAMETERS = re.compile(r"(?<!=>)(?<!=> )\(\{?\s*$")
_CLOSES_PARAMETERS = re.compile(r"\s*[)}].*[{:]\s*$")


@dataclass(frozen=True)
class Body:
    first: int
    last: int
    indent: int
    """That of the function's heading."""
    who: int


def bodies(file: str, text: str, usage: Usage) -> Iterator[Body]:
    lines = ["", *text.split("\n")]
    starts = usage.functions
    if file.endswith(".py"):  # coverage.py's LCOV names a function's first statement instead
        starts = {number for number, line in enumerate(lines) if _PYTHON_HEADING.match(line)}
    for start in sorted(line for line in starts if 0 < line < len(lines)):
        heading_end = _heading_end(lines, start)
        last = _block_end(lines, heading_end, _indent(lines[start]))
        # What stands before the first measured line may be more of the heading.
        measured = [line for line in range(heading_end + 1, last + 1) if line in usage.lines]
        who = usage.wholly
        for line in measured:
            who |= usage.lines[line]
        if measured:
            yield Body(measured[0], last, _indent(lines[start]), who)


def _heading_end(lines: Sequence[str], start: int) -> int:
    """Parameters may take several lines, and the brace may have its own."""
    end = start
    if _OPENS_PARAMETERS.search(lines[start]):
        after = _block_end(lines, start, _indent(lines[start])) + 1
        if after < len(lines) and _CLOSES_PARAMETERS.match(lines[after]):
            end = after
    return end + 1 if end + 1 < len(lines) and lines[end + 1].strip() == "{" else end


def _block_end(lines: Sequence[str], heading: int, indent: int) -> int:
    last = heading
    for number in range(heading + 1, len(lines)):
        if lines[number].strip():
            if _indent(lines[number]) <= indent:
                break
            last = number
    return last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
