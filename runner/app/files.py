"""Walking and copying the files of a checkout, and telling which of them a command has read.

The repository's commands may still be running, and could swap a folder for a link that leads to
our own files. So each file is reached through a handle on its folder, and no link is followed.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runner.app.scratch import temporary_folder

COVERAGE = ".intently-coverage-"
"""Starts the name of a folder that we put into a copy to measure the app. No walk enters it."""


class State(NamedTuple):
    """A file's mode, size and times, which show that it changed. A folder has only its mode."""

    mode: int
    size: int = 0
    modified: int = 0
    changed: int = 0

    @classmethod
    def of(cls, facts: os.stat_result) -> "State":
        if stat.S_ISDIR(facts.st_mode):
            return cls(facts.st_mode)
        return cls(facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


@dataclass(frozen=True)
class Entry:
    """A file, link or folder. It can be opened only until the walk moves on."""

    path: Path
    state: State
    folder: int

    def open(self) -> BinaryIO:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        return os.fdopen(os.open(self.path.name, flags, dir_fd=self.folder), "rb")

    def copy_to(self, target: Path) -> None:
        """Copy a file or a link. Anything else is left out."""
        target.unlink(missing_ok=True)
        if stat.S_ISLNK(self.state.mode):
            target.symlink_to(os.readlink(self.path.name, dir_fd=self.folder))
        elif stat.S_ISREG(self.state.mode):
            with self.open() as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            target.chmod(self.state.mode & 0o777)
            os.utime(target, ns=(self.state.modified, self.state.modified))


def walk(root: Path, skip: Collection[str] = ()) -> Iterator[Entry]:
    """Everything below `root`, each folder before its files.

    Folders that are named in `skip` are left out. Naming `venv` leaves out the content of every
    virtual environment, whatever it is called.
    """
    for parent, folders, files, handle in os.fwalk(root):
        if "venv" in skip and "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = [
            name for name in folders if name not in skip and not name.startswith(COVERAGE)
        ]
        for name in (*folders, *files):
            with suppress(FileNotFoundError, PermissionError):
                facts = os.stat(name, dir_fd=handle, follow_symlinks=False)
                yield Entry(Path(parent, name), State.of(facts), handle)


def forget_reads(paths: Iterable[Path]) -> None:
    """Set access times so far back that the system updates them at the next read."""
    for path in paths:
        with suppress(OSError):
            os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def read_since(paths: Iterable[Path]) -> set[Path]:
    """The files that were read, and the folders that were listed, since `forget_reads`.

    Where the file system keeps no access times, that is all of them.
    """
    if not _keeps_access_times():
        return set(paths)
    return set(filter(_was_read, paths))


def _was_read(path: Path) -> bool:
    try:
        return path.lstat().st_atime_ns != 0
    except OSError:
        return True


def _keeps_access_times() -> bool:
    with temporary_folder() as folder:
        (file := folder / "probe").write_bytes(b"probe")
        forget_reads([file, folder])
        if _was_read(file):
            return False
        file.read_bytes()
        list(folder.iterdir())
        return _was_read(file) and _was_read(folder)
