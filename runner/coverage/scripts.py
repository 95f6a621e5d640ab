"""Traces the scripts and files that a page was sent back to the lines of the repository."""

import base64
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, compress
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from playwright.async_api import BrowserContext, Error, Request

from runner.browser.headers import origin_of
from runner.coverage.profiler import ScriptCoverage
from runner.coverage.sourcemap import SourceMap, map_url
from runner.coverage.sources import Coverage, Sources
from runner.coverage.styles import classes_in

_LINE_END = re.compile(r"(?<=[\n\u2028\u2029])|(?<=\r)(?!\n)")


class Point(NamedTuple):
    """The code at `offset` was written on `line` of `files`, which have the same content."""

    offset: int
    files: Sequence[str]
    line: int


@dataclass(frozen=True)
class MappedScript:
    files: frozenset[str]
    """Every file that went into it, even one that left no code."""
    points: list[Point]

    @classmethod
    def as_written(cls, text: str, files: Sequence[str]) -> "MappedScript":
        points, start = [], 0
        for number, line in enumerate(text.split("\n") if files else [], 1):
            # One line can end a function and go on with the code around it.
            if code := line.rstrip().rstrip(";,)") or line.rstrip():
                points.append(Point(start + len(code) - len(code.lstrip()), files, number))
                points.append(Point(start + _length(code) - 1, files, number))
            start += _length(line) + 1
        return cls(frozenset(files), points)

    @classmethod
    def bundled(cls, text: str, source_map: SourceMap, sources: Sources) -> "MappedScript":
        files = {name: sources.in_source_map(name, x) for name, x in source_map.contents.items()}
        starts = [0, *accumulate(map(_length, _LINE_END.split(text)))]
        points = [
            Point(starts[line - 1] + column - 1, files[origin.source], origin.line)
            for line, column, origin in source_map.segments
            if origin and files[origin.source] and 0 < line < len(starts)
        ]
        return cls(frozenset(file for same in files.values() for file in same), points)

    def declare(self, coverage: Coverage) -> None:
        """Say which lines have code in this script, whether or not it is ever run."""
        _measure(coverage, self.points, 0)

    def record(self, coverage: Coverage, functions: list[dict[str, Any]], who: int) -> None:
        """`functions` is this script's part of an answer to `Profiler.takePreciseCoverage`."""
        # V8's own `<instance_members_initializer>` spans a class without being all of it.
        functions = [each for each in functions if each["functionName"][:1] != "<"]
        ranges = [span for each in functions for span in each["ranges"]]
        headings = {each["ranges"][0]["startOffset"] for each in functions}
        ran = bytearray(len(self.points))
        for span in sorted(ranges, key=lambda span: (span["startOffset"], -span["endOffset"])):
            first = bisect_left(self.points, span["startOffset"], key=_offset)
            stop = bisect_left(self.points, span["endOffset"], key=_offset)
            ran[first:stop] = bytes([span["count"] > 0]) * (stop - first)
            if first < stop and span["startOffset"] in headings:
                self._note_function(coverage, span["startOffset"])
        _measure(coverage, compress(self.points, ran), who)
        for file in self.files:
            coverage[file].loaded |= who

    def _note_function(self, coverage: Coverage, offset: int) -> None:
        heading = self.points[max(bisect_right(self.points, offset, key=_offset) - 1, 0)]
        for file in heading.files:
            coverage[file].functions.add(heading.line)


def _measure(coverage: Coverage, points: Iterable[Point], who: int) -> None:
    lines = defaultdict(set)
    for point in points:
        for file in point.files:
            lines[file].add(point.line)
    for file, numbers in lines.items():
        coverage[file].measure(numbers, who)


def _offset(point: Point) -> int:
    return point.offset


def _length(text: str) -> int:
    """Count UTF-16 code units, as V8 and source maps do."""
    return len(text.encode("utf-16-le", errors="surrogatepass")) // 2


MAX_BODY_BYTES = 50_000_000
_STATIC = ("script", "stylesheet", "image", "font", "media")


class Origins:
    """Finds the files of the repository behind each script and answer."""

    def __init__(self, sources: Sources, coverage: Coverage) -> None:
        self._sources = sources
        self._coverage = coverage
        self._scripts: dict[str, MappedScript] = {}
        self.served: defaultdict[str, set[str]] = defaultdict(set)
        """The files behind each path. The port is left out: it differs from start to start."""
        self.styled_classes: set[str] = set()

    async def script(self, ran: ScriptCoverage, context: BrowserContext) -> MappedScript:
        script = self._scripts.get(ran.digest)
        if script is None:
            files = self._sources.with_content(ran.text.encode(errors="replace"))
            source_map = await _source_map(ran.text, ran.url, context)
            script = (
                MappedScript.bundled(ran.text, source_map, self._sources) if source_map else None
            )
            if script and script.files:  # a bundle may be committed beside its sources
                script = replace(script, files=script.files.union(files))
            else:
                script = MappedScript.as_written(ran.text, files)
            if script.files:
                script.declare(self._coverage)
                self._scripts[ran.digest] = script
        self.served[urlsplit(ran.url).path] |= script.files
        return script

    async def read(self, request: Request, context: BrowserContext) -> None:
        files = self.served[urlsplit(request.url).path]
        if files and request.resource_type in _STATIC:
            return
        with suppress(Error):  # a redirect has no body, and a page that has left takes its own
            response = await request.response()
            size = response.headers.get("content-length", "") if response else ""
            if response is None or (size.isdecimal() and int(size) > MAX_BODY_BYTES):
                return
            body = await response.body()
            files.update(self._sources.with_content(body))
            if request.resource_type == "stylesheet":
                self.styled_classes |= classes_in(body.decode(errors="replace"))
            if request.resource_type in ("fetch", "xhr"):  # the server may well read it too
                self._sources.doubt(files)
            if request.resource_type in ("script", "stylesheet", "other"):
                source_map = await _source_map(body.decode(errors="replace"), request.url, context)
                for source, content in source_map.contents.items() if source_map else ():
                    files.update(self._sources.in_source_map(source, content))


async def _source_map(text: str, url: str, context: BrowserContext) -> SourceMap | None:
    """Return the source map that a script names, if it is inline or on the script's origin."""
    address = map_url(text, url) or ""
    with suppress(Error, ValueError):
        if address.startswith("data:"):
            kind, _, data = address.partition(",")
            decode = base64.b64decode if kind.endswith(";base64") else unquote_to_bytes
            return SourceMap.parse(decode(data))
        if address.startswith("http") and origin_of(address) == origin_of(url):
            answer = await context.request.get(address, max_redirects=0, timeout=10_000)
            return SourceMap.parse(await answer.body())
    return None
