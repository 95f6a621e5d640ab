"""Finds which of a checkout's files the app reads, in any language, by their access times."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from runner.app.files import forget_reads, read_since


def folder_of(path: str) -> str:
    """Return the folder that holds a file or a folder, written as `src/` or `./`."""
    return f"{posixpath.dirname(path.rstrip('/')) or '.'}/"


class FileReads:
    """Watches files and their folders. A folder is read when its names are listed.

    Links and empty files are not watched, because they can matter without being read.
    """

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self._names: dict[Path, str] = {}
        for name in files:
            path = Path(posixpath.normpath(root / name))
            if path.is_file() and not path.is_symlink() and path.stat().st_size:
                self._names[path] = name
            while name not in ("./", "../"):
                name = folder_of(name)
                self._names[Path(posixpath.normpath(root / name))] = name

    @property
    def watched(self) -> set[str]:
        return set(self._names.values())

    def reset(self) -> None:
        # The app may have replaced a folder with a link that leads out of the checkout.
        forget_reads(path for path in read_since(self._names) if path.resolve() == path)

    def read(self) -> set[str]:
        """Return what was read or removed since `reset`."""
        return {self._names[path] for path in read_since(self._names)}
