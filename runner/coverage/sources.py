"""The repository's source files, and what is known about the use of each.

Whoever runs code, a test or the app's start-up, is one bit, and `who` is a set of such bits.
"""

import hashlib
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote


@dataclass
class Usage:
    loaded: int = 0
    wholly: int = 0
    """Who loaded it unobserved, and so may have run any of it."""
    lines: dict[int, int] = field(default_factory=dict)
    """Who ran each line that was measured."""
    functions: set[int] = field(default_factory=set)
    """The lines on which functions begin."""

    def measure(self, lines: Iterable[int], who: int = 0) -> None:
        for line in lines:
            self.lines[line] = self.lines.get(line, 0) | who

    def load_unobserved(self, who: int) -> None:
        self.loaded |= who
        self.wholly |= who


Coverage = defaultdict[str, Usage]
"""By file."""


MAX_FILE_BYTES = 10_000_000


def named(source: str, files: Iterable[str]) -> str | None:
    """The one file that a source map's `../../src/a.ts` or `webpack://app/./src/a.ts` can be."""
    path = re.sub(r"^\w+://[^/]*", "", unquote(source)).partition("?")[0]
    path = posixpath.normpath("/" + path.replace("\\", "/").lstrip("/"))
    found = [file for file in files if f"/{file}".endswith(path)]
    return found[0] if len(found) == 1 else None


class Sources:
    """A checkout's files as they were before any command ran. Names are relative to `root`."""

    def __init__(self, top: Path, root: Path, files: Iterable[str]) -> None:
        self._top, self._root = top, root
        self._digests = {file: _digest(data) for file in files if (data := self._read(file))}
        self._by_digest: defaultdict[bytes, list[str]] = defaultdict(list)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for file, digest in self._digests.items():
            self._by_digest[digest].append(file)
            self._by_name[posixpath.basename(file)].append(file)
        self._doubted: set[str] = set()
        # Now, because a read while a test runs would be taken for the app's.
        pages = (file for file in self._digests if file.endswith((".html", ".htm")))
        self._page_texts = {_text_of(self._read(page)) for page in pages}

    def alike(self, file: str) -> list[str]:
        """Return the files that have the same content as this one, which is among them."""
        return self._by_digest[self._digests[file]]

    def with_content(self, data: bytes) -> list[str]:
        return self._by_digest.get(_digest(data), []) if data.strip() else []

    def has_page(self, html: bytes) -> bool:
        """Whether a page of the repository has this text. A bundler changes only its tags."""
        return _text_of(html) in self._page_texts

    def in_source_map(self, source: str, content: str | None) -> list[str]:
        if content and (same := self.with_content(content.encode(errors="replace"))):
            return same
        name = posixpath.basename(unquote(source).partition("?")[0].replace("\\", "/"))
        file = named(source, self._by_name.get(name, []))
        if file and content:  # it was rewritten on its way, so the map's lines are not the file's
            self.doubt([file])
        return [file] if file else []

    def doubt(self, files: Iterable[str]) -> None:
        """Mark files whose coverage may not show all of their users, so that it is not used."""
        self._doubted.update(files)

    def at_path(self, path: str) -> str | None:
        """The file at an absolute path, or at one relative to the root."""
        file = posixpath.relpath(self._root / path.replace("\\", "/"), self._root)
        return file if file in self._digests else None

    def text(self, file: str) -> str | None:
        """Return a file's text, or None if what was measured may differ from what was committed."""
        data = self._read(file)
        if file in self._doubted or _digest(data) != self._digests.get(file):
            return None
        return data.decode(errors="replace")

    def _read(self, file: str) -> bytes:
        path = Path(os.path.realpath(self._root / file))
        usable = path.is_relative_to(self._top) and path.is_file()
        return path.read_bytes() if usable and path.stat().st_size <= MAX_FILE_BYTES else b""


def _digest(data: bytes) -> bytes:
    """Hash a file without its byte order mark and line ends, which tools change freely."""
    return hashlib.sha256(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")).digest()


def _text_of(html: bytes) -> tuple[bytes, ...]:
    """Return a page's words, leaving out its tags and the inline modules that a bundler moves."""
    html = re.sub(rb"(?is)<script type=.?module[^>]*>.*?</script>", b" ", html)
    return tuple(re.sub(rb"<[^<>]*>", b" ", html).split())
