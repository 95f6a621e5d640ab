"""What lasts between an agent's calls: one browser, at most one walk, and a scratch folder."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

from intently.authoring.secrets import declared_secrets
from intently.authoring.walk import Draft, Walk, open_walk
from intently.mcp.snapshot import References
from runner.app.local import LocalHost
from runner.errors import UserError
from runner.evidence.redact import Redactor
from runner.model import open_model
from runner.runner import Runner, open_runner
from runner.suite.project import Project, load_project
from runner.suite.settings import Settings

T = TypeVar("T")


class SessionManager:
    def __init__(self, config: Path | None, scratch: Path) -> None:
        self.config = config
        self.scratch = scratch
        """For evidence and reports, so that nothing but tests is written into the project."""
        self.host = LocalHost()
        self.values: dict[str, str] = {}
        """By the name of their variable: those that must not end up in a file."""
        self.redact = Redactor()
        self.references = References()
        self.draft: Draft | None = None
        """It outlasts its walk, so that a save which failed can be tried again."""
        self.url: str | None = None
        self.saved: set[str] = set()
        self._walk: Walk | None = None
        self._runner: tuple[Settings, Runner] | None = None
        self._walking, self._running = AsyncExitStack(), AsyncExitStack()
        self._turn = asyncio.Lock()
        self._calls: set[asyncio.Task[Any]] = set()

    async def in_turn(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run `work` once no other call is running.

        It is cancelled at most once: the SDK cancels repeatedly, which would cut a clean-up short.
        """

        async def alone() -> T:
            async with self._turn:
                return await work()

        task = asyncio.create_task(alone())
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            _cancel_once(task)
            raise

    def project(self) -> Project:
        """Load the project anew, since the agent may have just changed the settings."""
        project = load_project(self.config)
        self.learn_secrets(declared_secrets(project))
        return project

    def learn_secrets(self, names: Iterable[str]) -> None:
        for name in names:
            if value := self.host.variables.get(name):
                self.values[f"secrets.{name}"] = value
                self.redact.add(value)

    @property
    def walk(self) -> Walk:
        if self._walk is None:
            raise UserError("no page is open. Call `start` first")
        return self._walk

    async def runner(self, project: Project) -> Runner:
        """Get a runner. This ends the walk, since two copies of an app may share a database."""
        await self.end_walk()
        if self._runner is None or self._runner[0] != project.settings:
            await self.stop()
            opening = open_runner(project.settings, self.scratch, self.host)
            runner = await self._running.enter_async_context(opening)
            for secret in runner.redactor.secrets:
                self.redact.add(secret)
            runner.redactor = self.redact
            self._runner = project.settings, runner
        runner = self._runner[1]
        runner.model = open_model(project.settings.model, self.redact)  # its caps are per run
        return runner

    async def begin_walk(self, project: Project, draft: Draft, url: str | None) -> Walk:
        runner = await self.runner(project)
        self._walk = await self._walking.enter_async_context(open_walk(runner, project, draft, url))
        self.draft, self.url, self.references = draft, url, References()
        self.values["unique"] = self._walk.session.variables.values["unique"]
        return self._walk

    async def end_walk(self) -> None:
        self._walk = None
        await self._walking.aclose()

    async def stop(self) -> None:
        await self.end_walk()
        self._runner = None
        await self._running.aclose()

    async def close(self) -> None:
        for task in self._calls:
            _cancel_once(task)
        async with self._turn:
            await self.stop()


def _cancel_once(task: asyncio.Task[Any]) -> None:
    if not task.cancelling():
        task.cancel()
