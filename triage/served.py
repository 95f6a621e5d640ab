"""Whether an app that already runs at `app.url` serves the change that is being checked.

An address that is given for this run is trusted. A fixed one may be serving any commit, so there
has to be evidence that it serves this one.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.async_api import BrowserContext, Error, Request

from runner.errors import UserError
from runner.requests import is_own
from runner.suite.loader import Test
from runner.suite.settings import Settings
from runner.suite.variables import references
from triage.selection.changes import sort_changes
from triage.vcs.comparison import Comparison
from triage.vcs.git import Repo

_MEND = (
    "Pass the address that serves this commit with --url (`url` in the Action), "
    "or set `app.start` or an `app.url` of `${env.NAME}` on the base branch"
)
_WATCHED = ("document", "script", "stylesheet", "fetch", "xhr")
_MOST_FILES = 200


@dataclass
class LocalServer:
    """A server on this machine that we did not start, and what it was seen to send."""

    url: str
    repo: Repo
    old: dict[bytes, str]
    """The files that the change altered, by the content that only base has."""
    new: set[bytes]
    """The contents that only head has."""
    sent: set[bytes] = field(default_factory=set)

    @asynccontextmanager
    async def watch(self, _test: Test, context: BrowserContext) -> AsyncIterator[None]:
        readings: list[asyncio.Task[None]] = []
        context.on("requestfinished", lambda r: readings.append(asyncio.create_task(self._read(r))))
        try:
            yield
            if readings:
                await asyncio.wait(readings, timeout=10)
        finally:
            for reading in readings:
                reading.cancel()

    async def _read(self, request: Request) -> None:
        if request.resource_type in _WATCHED and is_own(request.url, self.url):
            with suppress(Error):  # a redirect has no body, and a page that has left takes its own
                response = await request.response()
                body = _plain(await response.body() if response else None)
                if body in self.old or body in self.new:
                    self.sent.add(body)

    def doubt(self) -> str | None:
        """After the tests have run: why they may not have run the change, or None if they did."""
        if stale := sorted(self.old[body] for body in self.sent if body in self.old):
            return f"{self.url} serves {stale[0]} as it was before this change. {_MEND}"
        if self.sent or any(map(self._is_in_working_tree, _places_of_listener(self.url))):
            return None
        return f"nothing shows that {self.url} serves this working tree. {_MEND}"

    def _is_in_working_tree(self, path: Path) -> bool:
        """Whether `path` is in this working tree, and not in another one that lies inside it."""
        if not path.is_relative_to(self.repo.path):
            return False
        folders = (path, *path.parents)
        return next((f for f in folders if (f / ".git").exists()), None) == self.repo.path


def server_to_watch(
    comparison: Comparison, tests: Sequence[Test], trusted: Settings
) -> LocalServer | None:
    """The server at a fixed `app.url` that has to be watched, or None if no evidence is needed.

    Raises `UserError` if it is on another machine, where there can be none.
    """
    project, repo = comparison.head.project, comparison.checkouts.repo
    url = project.settings.app.url
    if not url or not comparison.base or any(name.startswith("env.") for name in references(url)):
        return None
    settings = project.settings.model_copy(update={"ignore": trusted.ignore})
    changed = sort_changes(replace(project, settings=settings), tests, comparison.changes)
    files = [
        path for path in changed.app if path not in (*changed.beside_tests, project.document.file)
    ]
    if not files:
        return None
    if not is_own(url, "http://localhost"):
        problem = f"`app.url` is a fixed address, so it does not run this change to {files[0]}"
        raise UserError(f"{problem}. {_MEND}", project.document.place(("app", "url")))
    git_path, files = comparison.checkouts.git_path, files[:_MOST_FILES]
    old = {_plain(repo.read(comparison.base, git_path(file))): file for file in files}
    new = {_plain(comparison.head.read(file)) for file in files}
    only_old = {body: file for body, file in old.items() if body and body not in new}
    return LocalServer(url, repo, only_old, new - old.keys() - {b""})


def _plain(data: bytes | None) -> bytes:
    return (data or b"").replace(b"\r\n", b"\n").strip()


def _places_of_listener(url: str) -> list[Path]:
    """The working folder of each process that listens there, and the paths among its arguments."""
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    places = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):  # it has ended, or is another user's
            sockets = process.net_connections("tcp")
            if any(s.status == psutil.CONN_LISTEN and s.laddr.port == port for s in sockets):
                folder = Path(process.cwd())
                named = (folder / word.rpartition("=")[2] for word in process.cmdline()[1:])
                places += [
                    folder,
                    *(Path(os.path.realpath(p)) for p in named if os.access(p, os.R_OK)),
                ]
    return places
