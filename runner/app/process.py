"""Commands on this machine: what they inherit, and how all that they started is ended."""

import os
import signal
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

import psutil

MARK = "INTENTLY_COMMAND"
"""A variable that all of a command's processes inherit, so that its daemons can be found."""
GRACE_SECONDS = 5
GIT_LOCATIONS = {
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_PREFIX"),
    *("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG"),
    *("GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_NAMESPACE"),
}


def without_repository(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment without the variables that tie git to one repository.

    Git sets them for a hook. With them, git in any other folder writes to the user's index.
    """
    return {name: value for name, value in environ.items() if name not in GIT_LOCATIONS}


def end_processes(mark: str, sessions: Collection[int]) -> None:
    """End the processes of `sessions`, those whose mark starts with `mark`, and their children."""
    family = _family(mark, sessions)
    for sent in (signal.SIGTERM, signal.SIGKILL):
        for member in family:
            with suppress(psutil.Error):
                member.send_signal(sent)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(_is_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.005)
        family = set(filter(_is_alive, family | _family(mark, sessions)))


def _family(mark: str, sessions: Collection[int]) -> set[psutil.Process]:
    found = set()
    for other in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(other.pid) in sessions or other.environ().get(MARK, "").startswith(mark):
                found |= {other, *other.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
