"""Finds the body of each function, and who ran it.

Python, JavaScript and TypeScript are parsed. In other languages the coverage tool says where a
function begins, and its indentation says where it ends. A body that is taken too short is safe,
because the rest then counts as the code around it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from runner.coverage.sources import Usage
from runner.coverage.syntax import outline_of
from runner.coverage.syntax.outline import indentation

_OPENS_PARAMETERS = re.compile(r"(?<!=>)(?<!=> )\(\{?\s*$")
_CLOSES_PARAMETERS = re.compile(r"\s*[)}].*[{:]\s*$")


@dataclass(frozen=True)
class Body:
    first: int
    last: int
    indent: int
    """The indentation of the function's heading."""
    who: int


def bodies(file: str, text: str, usage: Usage) -> Iterator[Body]:
    outline = outline_of(file, text)
    if outline is None:
        yield from _by_indentation(["", *text.split("\n")], usage)
        return
    for body in outline.bodies:
        measured = [line for line in body.lines if line in usage.lines]
        # Some tools count an expression on its heading's line, and see only its inner functions.
        if measured and (body.is_block or measured[0] == body.lines[0]):
            yield Body(body.lines[0], body.lines[-1], body.indent, _who_ran(measured, usage))


def _by_indentation(lines: Sequence[str], usage: Usage) -> Iterator[Body]:
    for start in sorted(line for line in usage.functions if 0 < line < len(lines)):
        heading_end, indent = _heading_end(lines, start), indentation(lines[start])
        last = _block_end(lines, heading_end, indent)
        # What stands before the first measured line may be more of the heading.
        if measured := [line for line in range(heading_end + 1, last + 1) if line in usage.lines]:
            yield Body(measured[0], last, indent, _who_ran(measured, usage))


def _who_ran(lines: Iterable[int], usage: Usage) -> int:
    who = usage.wholly
    for line in lines:
        who |= usage.lines[line]
    return who


def _heading_end(lines: Sequence[str], start: int) -> int:
    """Parameters may take several lines, and the brace may have its own."""
    end = start
    if _OPENS_PARAMETERS.search(lines[start]):
        after = _block_end(lines, start, indentation(lines[start])) + 1
        if after < len(lines) and _CLOSES_PARAMETERS.match(lines[after]):
            end = after
    return end + 1 if end + 1 < len(lines) and lines[end + 1].strip() == "{" else end


def _block_end(lines: Sequence[str], heading: int, indent: int) -> int:
    last = heading
    for number in range(heading + 1, len(lines)):
        if lines[number].strip():
            if indentation(lines[number]) <= indent:
                break
            last = number
    return last
