"""Stack frames in a log or a console, as files and lines of the repository."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

from runner.app.install import PACKAGES
from runner.coverage.sourcemap import SourceMap, map_url
from triage.vcs.checkout import Checkout
from triage.vcs.ignored import CACHES

_PYTHON = re.compile(r'File "([^"\n]+)", line (\d+)')
_OTHER = re.compile(
    r"(?<![^\s('\"@=\[])((?:[\w-]+://[^/\s]*)?[^\s()'\":]{1,400}\.[A-Za-z]\w{0,6})(?:\?[^\s:()]*)?"
    r"(?::line | on line |:|\()(\d{1,7})(?::(\d{1,9}))?"
)
"""JavaScript, Ruby, Go, Java, Rust, PHP, .NET, and the messages of compilers."""
_LIBRARY = re.compile(r"(?:^|/)(?:node_modules|(?:site|dist)-packages|gems|lib/python[\d.]*)/")
MAX_FRAMES = 40


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    column: int = 1


def parse_frames(text: str) -> list[Frame]:
    """As they are named there, innermost first."""
    frames = []
    for traceback in text.split("Traceback (most recent call last)"):
        frames += [Frame(file, int(line)) for file, line in reversed(_PYTHON.findall(traceback))]
    for row in text.splitlines():
        frames += [Frame(f, int(n), int(c or 1)) for f, n, c in _OTHER.findall(row[:2000])]
    return [frame for frame in dict.fromkeys(frames) if not _LIBRARY.search(frame.file)]


def best_match(path: str, files: Collection[str]) -> str | None:
    """The one file that ends as `path` does. Servers, bundlers and containers add prefixes."""
    wanted = [part for part in path.split("/") if part not in ("", ".", "..")]
    scored: dict[int, list[str]] = {}
    for file in files if wanted else ():
        if file.endswith(wanted[-1]):
            parts = file.split("/")
            shared = sum(takewhile(bool, map(eq, reversed(parts), reversed(wanted))))
            scored.setdefault(2 * shared + (shared == len(parts)) if shared else 0, []).append(file)
    best = max(scored, default=0)
    return scored[best][0] if best and len(scored[best]) == 1 else None


class Locator:
    """Finds frames in a checkout, through the source maps of what it built."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.maps: dict[str, SourceMap | None] = {}

    def frames(self, text: str) -> list[Frame]:
        found = map(self._locate, parse_frames(text)[:MAX_FRAMES])
        return list(dict.fromkeys(filter(None, found)))

    def _locate(self, frame: Frame) -> Frame | None:
        path = unquote(urlsplit(frame.file).path) if "://" in frame.file else frame.file
        file = best_match(path, self._on_disk)
        if file and (source_map := self._map(file)):
            origin = source_map.original(frame.line, frame.column)
            if not origin or _LIBRARY.search(origin.source):
                return None
            source = best_match(origin.source, self.checkout.files)
            return Frame(source, origin.line) if source else None
        return Frame(file, frame.line) if file in self.checkout.files and file else None

    @cached_property
    def _on_disk(self) -> set[str]:
        return {*self.checkout.files, *self._built()}

    def _built(self) -> Iterator[str]:
        root = self.checkout.project.root
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name not in PACKAGES | CACHES]
            scripts = (name for name in names if name.endswith((".js", ".mjs", ".cjs")))
            yield from (os.path.relpath(f"{folder}/{name}", root) for name in scripts)

    def _map(self, file: str) -> SourceMap | None:
        if file not in self.maps:
            try:
                self.maps[file] = SourceMap.parse(self._map_text(file))
            except (ValueError, OSError):
                self.maps[file] = None
        return self.maps[file]

    def _map_text(self, file: str) -> bytes:
        url = map_url(self.checkout.text(file), file) or f"{file}.map"
        if url.startswith("data:"):
            with urlopen(url) as inline:
                return bytes(inline.read())
        beside = posixpath.join(posixpath.dirname(file), posixpath.basename(url))
        return self.checkout.read(url) or self.checkout.read(beside) or b""
