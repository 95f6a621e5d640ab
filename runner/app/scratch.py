"""Temporary folders, and the apps that run from them, which do not outlast a killed run.

A run holds a lock on each of its folders, and the system drops it however the run ends. A folder
that nobody has locked is therefore abandoned. A watchdog clears those as soon as the run is killed,
and the next run does if the watchdog was killed too.
"""

import atexit
import fcntl
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from runner.app.process import end_processes, without_repository

PREFIX = "intently-scratch-"
NAMES = PREFIX + "[0-9a-f]" * 16
OF_COMMANDS = "-commands"
"""The suffix of a folder that has notes on running commands.

A copy of a repository never has it, so a repository cannot bring notes of its own.
"""
SESSIONS, STOP = "sessions", "stop.json"
STOP_SECONDS = 120


@contextmanager
def temporary_folder(suffix: str = "") -> Iterator[Path]:
    """An empty folder that only this user can read."""
    parent = Path(tempfile.gettempdir()).resolve()
    _watch(parent)
    # It gets the name that `sweep` looks for only once it is locked.
    new = Path(tempfile.mkdtemp(prefix="intently-new-", dir=parent))
    with _locked(new):
        folder = new.rename(parent / f"{PREFIX}{uuid.uuid4().hex[-16:]}{suffix}")
        try:
            yield folder
        finally:
            remove_tree(folder)


def note_session(folder: Path, pid: int) -> None:
    """Have the session that `pid` leads ended if `folder` is abandoned."""
    with suppress(psutil.Error), (folder / SESSIONS).open("a") as file:
        file.write(f"{pid} {psutil.Process(pid).create_time()}\n")


def note_stop(folder: Path, command: str, cwd: Path, env: Mapping[str, str]) -> None:
    """Have `command` run if `folder` is abandoned, since only it can end a container.

    Of `env`, only what differs from this process's environment is written down.
    """
    own = dict(env.items() - os.environ.items())
    (folder / STOP).write_text(json.dumps([command, str(cwd), own]))


def sweep(parent: Path) -> None:
    """End the apps of this user's abandoned folders in `parent`, and remove the folders."""
    with ExitStack() as locks:
        abandoned = []
        for folder in parent.glob(f"{NAMES}*"):
            with suppress(OSError):
                if folder.lstat().st_uid == os.getuid():
                    locks.enter_context(_locked(folder))
                    abandoned.append(folder)
        for folder in abandoned:
            if folder.name.endswith(OF_COMMANDS):
                end_processes(str(folder), _sessions(folder))
                _stop(folder)
        for folder in abandoned:
            remove_tree(folder)


def remove_tree(folder: Path) -> None:
    """Remove a folder, or whatever else is at its path. No link is followed."""
    if folder.is_symlink() or folder.is_file():
        folder.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some tools make their folders read-only
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)


def _sessions(folder: Path) -> set[int]:
    """The noted sessions whose leader is still the process that we started. Ids are reused."""
    found = set()
    with suppress(OSError):
        for line in (folder / SESSIONS).read_text().splitlines():
            with suppress(psutil.Error, ValueError):
                pid, created = line.split()
                if psutil.Process(int(pid)).create_time() == float(created):
                    found.add(int(pid))
    return found


def _stop(folder: Path) -> None:
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        command, cwd, env = json.loads((folder / STOP).read_text())
        quiet = subprocess.DEVNULL
        subprocess.run(
            command,
            shell=True,
            cwd=cwd,
            env=without_repository(os.environ) | env,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            timeout=STOP_SECONDS,
        )


@functools.cache
def _watch(parent: Path) -> None:
    """Sweep now, and start a watchdog that sweeps again if this process is killed."""
    sweep(parent)
    sweeper = [sys.executable, "-P", "-m", "runner.app.scratch", str(parent)]
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r goodbye || exec "$@"', "intently-watchdog", *sweeper],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(watchdog.communicate, b"\n")


if __name__ == "__main__":
    sweep(Path(sys.argv[1]))
