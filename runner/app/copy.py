"""A throw-away copy of a repository, in which every start of the app finds the same files."""

import asyncio
import os
import shutil
import stat
import threading
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from runner.app.files import Entry, State, forget_reads, read_since, walk
from runner.app.install import PACKAGES, Installation, InstallStore
from runner.app.scratch import remove_tree, temporary_folder

T = TypeVar("T")

KEPT = {*PACKAGES, "__pycache__", ".gradle", "target", "_build"}
"""Packages and compilers' output, which are slow to make again and hold none of the app's data."""
MOST_SAVED_BYTES = 5_000_000_000

_open: dict[Path, "Copy"] = {}


@dataclass
class Copy:
    top: Path
    outside: Path
    """Holds stand-ins for the files outside the repository that its links and `.env` lead to."""
    backup: Path
    installation: Installation
    closing: threading.Event
    """Tells a thread that works on it to give up."""
    before_start: Callable[[], None] | None = None
    secrets: set[str] = field(default_factory=set)
    """Values in the files that were put into it, to keep out of every output."""
    left_out: dict[str, Path | None] = field(default_factory=dict)
    """Sentences on what it was not given, each with a path that exists once that has been made."""
    borrowed: list[Path] = field(default_factory=list)
    """The folders outside it from which its `.git` reads objects."""
    built_from: set[Path] | None = None
    """The files that `app.build` read. None if it has not run on the present sources."""
    setting_up: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the files are put in order, which apps that start together do only once."""
    turn: threading.Lock = field(default_factory=threading.Lock)
    _apps: int = 0
    _saved: dict[Path, tuple[State, Path]] = field(default_factory=dict)
    _before: dict[Path, State] | None = None
    _added: dict[Path, State] = field(default_factory=dict)
    _watched: Collection[Path] = ()

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Run slow work on the files. A thread cannot be cancelled, so later work waits for it."""

        def alone() -> T:
            with self.turn:
                return work()

        return await asyncio.to_thread(alone)

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Surrounds the life of one app. The files are put back when the last app has ended."""
        self._apps += 1
        try:
            async with self.setting_up:
                if not self.is_saved:
                    await self.in_thread(self.prepare)
            yield
        finally:
            self._apps -= 1
            if not self._apps:
                async with self.setting_up:
                    await self.in_thread(self.restore)

    @property
    def warnings(self) -> list[str]:
        """Warnings of the working tree's files that the copy lacks, and has not made since."""
        return [text for text, path in self.left_out.items() if not (path and path.exists())]

    @property
    def is_saved(self) -> bool:
        return self._before is not None

    def edited(self, paths: Collection[Path]) -> None:
        """Take note of sources that were rewritten, so that install and build can follow."""
        self.installation.edited(paths)
        self.built_from = None

    @contextmanager
    def watching(self, paths: Collection[Path]) -> Iterator[set[Path]]:
        """Yields a set that is filled, at the end, with those of `paths` that the app used."""
        used: set[Path] = set()
        for path in paths:  # or Python would read its cached bytecode in place of the file
            touch(path)
        self._watched = paths
        try:
            yield used
        finally:
            self._watched = ()
        inputs = self.installation.inputs.files if self.installation.inputs else {}
        earlier = {self.top / name for name in inputs} | (self.built_from or set())
        used |= read_since(paths) | earlier.intersection(paths)

    def files(self) -> list[Path]:
        return [entry.path for entry in self._walk()]

    def prepare(self) -> None:
        """Remove the files that the last app added.

        They stay until now because triage reads what a start command built, such as source maps.
        """
        now = self._states() if self._added else {}
        for path, state in reversed(self._added.items()):
            if now.get(path) == state:
                with suppress(OSError):  # a folder that holds packages
                    path.rmdir() if state.is_folder else path.unlink()
        self._added = {}
        if self.before_start:
            self.before_start()

    def save(self) -> None:
        """Note the files as they are. Only those that changed since the last time are copied."""
        before, room = {}, MOST_SAVED_BYTES
        for entry in self._walk():
            path, state = entry.path, entry.state
            before[path] = state
            if state.is_folder or state.size > room:
                continue
            room -= state.size
            known, backup = self._saved.get(path, (None, self.backup / str(len(self._saved))))
            if known != state:
                with suppress(FileNotFoundError, PermissionError):
                    entry.copy_to(backup)
                    self._saved[path] = state, backup
        watched = [path for path in self._watched if path in before and path in self._saved]
        forget_reads(watched)
        for path in watched:  # which is no edit, though it changes their state
            before[path] = State.of(path.lstat())
            self._saved[path] = before[path], self._saved[path][1]
        self._before = before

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
        known, backup = self._saved.get(path, (None, path))
        if state.is_folder:
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
                path.mkdir()
            path.chmod(stat.S_IMODE(state.mode))
        elif known == state and os.path.lexists(backup):
            remove_tree(path)
            path.unlink(missing_ok=True)  # a pipe or a socket
            shutil.copy2(backup, path, follow_symlinks=False)
            self._saved[path] = State.of(path.lstat()), backup

    def _states(self) -> dict[Path, State]:
        return {entry.path: entry.state for entry in self._walk()}

    def _walk(self) -> Iterator[Entry]:
        for root in (self.top, self.outside):
            for entry in walk(root, skip=KEPT):
                if self.closing.is_set():
                    return
                yield entry


def touch(path: Path, after: float | None = None) -> None:
    """Give a file a time that caches take for an edit. Python's go by whole seconds."""
    if path.parent.resolve() == path.parent and os.path.lexists(path):
        stamp = max(time.time(), (path.lstat().st_mtime if after is None else after) + 1)
        os.utime(path, (stamp, stamp), follow_symlinks=False)


@contextmanager
def open_copy(
    closing: threading.Event | None = None, installs: InstallStore | None = None
) -> Iterator[Copy]:
    """Make an empty copy, and remove it afterwards.

    Only files in one are ever restored, so a working tree cannot be.
    """
    with temporary_folder() as top, temporary_folder() as outside, temporary_folder() as backup:
        installation = Installation(top, installs)
        copy = _open[top] = Copy(top, outside, backup, installation, closing or threading.Event())
        try:
            yield copy
        finally:
            copy.closing.set()
            with copy.turn:
                del _open[top]


def copy_holding(folder: Path) -> Copy | None:
    return next((_open[top] for top in (folder, *folder.parents) if top in _open), None)
