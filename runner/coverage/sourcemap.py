"""Source maps (ECMA-426): from a place in a bundle back to the line that a person wrote."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urljoin

from pydantic import BaseModel, Field

_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_DIGITS = {letter: value for value, letter in enumerate(_ALPHABET)}
_COMMENT = re.compile(r"/[/*][#@] sourceMappingURL=([^\s*'\"]+)")


class Position(NamedTuple):
    source: str
    """As the map names it, such as `../../src/cart.ts`."""
    line: int


class Segment(NamedTuple):
    """The bundle from `line` and `column` on comes from `origin`. All count from 1."""

    line: int
    column: int
    origin: Position | None


@dataclass(frozen=True)
class SourceMap:
    segments: list[Segment]
    contents: dict[str, str | None]
    """Every source, with its text if the map has it."""

    @classmethod
    def parse(cls, text: str | bytes) -> "SourceMap":
        """Raises ValueError for anything that is not a source map."""
        parsed = cls([], {})
        parsed._add(_Written.model_validate_json(text), 1, 1)
        parsed.segments.sort(key=_place)
        return parsed

    def original(self, line: int, column: int) -> Position | None:
        """Where a place in the bundle comes from. Both count from 1, as in a stack frame."""
        after = bisect_right(self.segments, (line, column), key=_place)
        found = self.segments[after - 1] if after else None
        return found.origin if found and found.line == line else None

    def _add(self, written: "_Written", line: int, column: int) -> None:
        for section in written.sections:
            self._add(section.map, line + section.offset.line, 1 + section.offset.column)
        root = written.root.rstrip("/") + "/" if written.root else ""
        sources = [root + (source or "") for source in written.sources]
        self.contents.update(dict.fromkeys(sources))
        self.contents.update(zip(sources, written.contents or [], strict=False))
        try:
            self.segments.extend(_segments(written.mappings, sources, line, column))
        except (KeyError, IndexError):
            raise ValueError("the source map's mappings are damaged") from None


def map_url(text: str, url: str) -> str | None:
    """The address of the map that a script or style sheet at `url` names. It may be `data:`."""
    named = _COMMENT.findall(text)
    try:
        return urljoin(url, named[-1]) if named else None
    except ValueError:
        return None


class _Offset(BaseModel):
    line: int
    column: int


class _Section(BaseModel):
    offset: _Offset
    map: "_Written"


class _Written(BaseModel):
    version: int
    root: str | None = Field(None, alias="sourceRoot")
    sources: list[str | None] = []
    contents: list[str | None] | None = Field(None, alias="sourcesContent")
    mappings: str = ""
    sections: list[_Section] = []


def _place(segment: Segment) -> tuple[int, int]:
    return segment.line, segment.column


def _segments(mappings: str, sources: list[str], first: int, column: int) -> Iterator[Segment]:
    source, source_line = 0, 1
    for line, written in enumerate(mappings.split(";"), first):
        for fields in map(_numbers, filter(None, written.split(","))):
            column += fields[0]
            if len(fields) == 1:
                yield Segment(line, column, None)
                continue
            source += fields[1]
            source_line += fields[2]
            if source < 0 or source_line < 1:
                raise IndexError
            yield Segment(line, column, Position(sources[source], source_line))
        column = 1


def _numbers(text: str) -> list[int]:
    """Base64 VLQ: five bits a letter, a sixth for "more follows", and the sign in the lowest."""
    numbers, value, shift = [], 0, 0
    for letter in text:
        digit = _DIGITS[letter]
        value |= (digit & 31) << shift
        shift += 5
        if digit < 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
        elif shift > 35:
            raise IndexError
    if shift:  # the last number was cut short
        raise IndexError
    return numbers
