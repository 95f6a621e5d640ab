"""A throw-away copy of a repository, in which every start of the app finds the same files."""

import os
import shutil
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.app.scratch import remove_tree, temporary_folder

PACKAGES = {"node_modules", "bower_components", "vendor", ".venv", "venv", ".bundle", ".yarn"}
KEPT = {*PACKAGES, "__pycache__", ".gradle", "target", "_build"}
"""Packages and compilers' output, which are slow to make again and hold none of the app's data."""
MOST_SAVED_BYTES = 5_000_000_000

_open: dict[Path, "Copy"] = {}


class State(NamedTuple):
    """What changes whenever a file does. For a folder, only its mode."""

    mode: int
    size: int = 0
    modified: int = 0
    changed: int = 0

    @classmethod
    def of(cls, facts: os.stat_result) -> "State":
        if stat.S_ISDIR(facts.st_mode):
            return cls(facts.st_mode)
        return cls(facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@dataclass
class Copy:
    top: Path
    outside: Path
    """Holds stand-ins for the files outside the repository that its links and `.env` lead to."""
    backup: Path
    closing: threading.Event
    """Tells a thread that works on it to give up."""
    before_start: Callable[[], None] | None = None
    secrets: set[str] = field(default_factory=set)
    """Values in the files that were put into it, to keep out of every output."""
    warnings: list[str] = field(default_factory=list)
    """What it lacks of the working tree."""
    turn: threading.Lock = field(default_factory=threading.Lock)
    _saved: dict[Path, tuple[State, Path]] = field(default_factory=dict)
    _before: dict[Path, State] | None = None
    _added: dict[Path, State] = field(default_factory=dict)

    def prepare(self) -> None:
        """Remove the files that the last app added.

        They stay until now because triage reads what a start command built, such as source maps.
        """
        now = self._states() if self._added else {}
        for path, state in reversed(self._added.items()):
            if now.get(path) == state:
                with suppress(OSError):  # a folder that holds packages
                    path.rmdir() if stat.S_ISDIR(state.mode) else path.unlink()
        self._added = {}
        if self.before_start:
            self.before_start()

    def save(self) -> None:
        """Note the files as they are. Only those that changed since the last time are copied."""
        self._before, room = {}, MOST_SAVED_BYTES
        for path, state, folder in self._walk():
            self._before[path] = state
            if stat.S_ISDIR(state.mode) or state.size > room:
                continue
            room -= state.size
            known, backup = self._saved.get(path, (None, self.backup / str(len(self._saved))))
            if known != state:
                with suppress(FileNotFoundError, PermissionError):
                    _back_up(path.name, folder, state, backup)
                    self._saved[path] = state, backup

    def restore(self) -> None:
        """Put back what the app changed or removed since `save`. None of its processes may run."""
        before, self._before = self._before, None
        if before is None:
            return
        now = self._states()
        self._added = {path: state for path, state in now.items() if path not in before}
        for path, state in before.items():  # each folder comes before its files
            if now.get(path) != state:
                with suppress(PermissionError):  # a container made it for another user
                    self._put_back(path, state)

    def _put_back(self, path: Path, state: State) -> None:
        if path.parent.resolve() != path.parent:
            return
        was_folder, is_folder = stat.S_ISDIR(state.mode), path.is_dir() and not path.is_symlink()
        known, backup = self._saved.get(path, (None, path))
        if was_folder:
            if not is_folder:
                path.unlink(missing_ok=True)
                path.mkdir()
            path.chmod(stat.S_IMODE(state.mode))
        elif known == state and os.path.lexists(backup):
            remove_tree(path) if is_folder else path.unlink(missing_ok=True)
            shutil.copy2(backup, path, follow_symlinks=False)
            self._saved[path] = State.of(path.lstat()), backup

    def _states(self) -> dict[Path, State]:
        return {path: state for path, state, _ in self._walk()}

    def _walk(self) -> Iterator[tuple[Path, State, int]]:
        """Each entry, with a handle on its folder: a running command could swap in a link."""
        for root in (self.top, self.outside):
            for parent, folders, files, handle in os.fwalk(root):
                if self.closing.is_set():
                    return
                if "pyvenv.cfg" in files:
                    folders.clear()
                    continue
                folders[:] = [name for name in folders if name not in KEPT]
                for name in (*folders, *files):
                    with suppress(FileNotFoundError, PermissionError):
                        facts = os.stat(name, dir_fd=handle, follow_symlinks=False)
                        yield Path(parent, name), State.of(facts), handle


def _back_up(name: str, folder: int, state: State, backup: Path) -> None:
    backup.unlink(missing_ok=True)
    if stat.S_ISLNK(state.mode):
        backup.symlink_to(os.readlink(name, dir_fd=folder))
    elif stat.S_ISREG(state.mode):
        handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with os.fdopen(handle, "rb") as source, backup.open("wb") as target:
            shutil.copyfileobj(source, target)
        backup.chmod(state.mode & 0o777)
        os.utime(backup, ns=(state.modified, state.modified))


@contextmanager
def open_copy(closing: threading.Event | None = None) -> Iterator[Copy]:
    """An empty copy. Only files in one are ever restored, so a working tree cannot be."""
    with temporary_folder() as top, temporary_folder() as outside, temporary_folder() as backup:
        copy = _open[top] = Copy(top, outside, backup, closing or threading.Event())
        try:
            yield copy
        finally:
            copy.closing.set()
            with copy.turn:
                del _open[top]


def copy_holding(folder: Path) -> Copy | None:
    return next((_open[top] for top in (folder, *folder.parents) if top in _open), None)
