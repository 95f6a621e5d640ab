"""Runs a suite against a fresh copy of an app. This is the package's entry point."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from runner.app.certificate import accepting_certificate
from runner.app.copy import Copy, copy_holding
from runner.app.host import Host
from runner.app.lifecycle import AppDidNotStart, running
from runner.app.local import LocalHost
from runner.app.outgoing import Outgoing, Server, servers_named_in
from runner.browser.headers import sending_headers
from runner.browser.launch import Browsers, open_browsers
from runner.browser.pending import LongPolls
from runner.errors import UserError, require_web_address
from runner.evidence.pictures import PORTRAITS, portrait_name
from runner.evidence.redact import Redactor
from runner.evidence.secrets import dotenv_secrets, is_dotenv, suite_texts
from runner.locking import changed_locks
from runner.model import KEY, open_model
from runner.result import ModelUsage, Result, TestResult, Versions
from runner.schedule import Schedule
from runner.steps.context import Options, RunContext
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.project import Project
from runner.suite.settings import AppSettings, Settings
from runner.suite.variables import UnsetVariable, Variables, secret_names

__all__ = ["Options", "Runner", "SuiteRun", "open_runner"]

Progress = Callable[[TestResult], None]
NOTES = "NOTES.md"
"""In the tests folder: what the project wants a model or coding agent to know."""
LONGEST_NOTES = 8_000


@dataclass
class SuiteRun:
    tests: list[TestResult]
    locks: dict[str, Lock] = field(default_factory=dict)
    """The locks that differ from those that were loaded, by script file. None is written yet."""


class Runner:
    """One browser, one model budget and one redactor, for any number of runs."""

    def __init__(
        self,
        settings: Settings,
        out: Path,
        host: Host,
        browsers: Browsers,
        progress: Progress | None,
    ) -> None:
        self.out = out
        self.host = host
        self.browsers = browsers
        self.progress = progress
        self.redactor = Redactor([*host.secrets.values(), os.environ.get(KEY, "")])
        self.model = open_model(settings.model, self.redactor)
        self._started = time.monotonic()
        self._installed: set[Path] = set()
        self._first_start: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._servers: set[Server] = set()
        """Those that any suite so far uses, so that base and head get the same variables."""
        self._started_at = datetime.now(UTC)
        self._project_name = ""
        self._url: str | None = None
        self._known: set[Path] = set()
        self._copies: list[Copy] = []
        self._long_polls = LongPolls()

    def redact(self, text: str) -> str:
        return self.redactor(text)

    def result(self, tests: list[TestResult]) -> Result:
        for heal in (heal for test in tests for heal in test.heals):
            if heal.old:
                portrait = f"{PORTRAITS}/{portrait_name(heal.file, heal.title, heal.old)}"
                heal.old.picture = portrait if (self.out / portrait).exists() else None
        # What a copy lacks of the working tree matters only as the possible cause of a failure.
        failed = any(test.failure for test in tests)
        lacking = [warning for copy in self._copies for warning in copy.warnings] if failed else []
        return Result(
            project=self._project_name,
            url=self._url and self.redact(self._url),
            started_at=self._started_at,
            # Again, since a later attempt may have shown an earlier text to hold a token.
            tests=[self.redactor.scrub(test) for test in tests],
            warnings=list(map(self.redact, dict.fromkeys(lacking))),
            seconds=round(time.monotonic() - self._started, 2),
            usage=self.model.usage if self.model else ModelUsage(),
            versions=Versions(intently=version("intently"), browser=self.browsers.version),
        )

    @asynccontextmanager
    async def start(
        self, project: Project, tests: Sequence[Test], options: Options
    ) -> AsyncIterator[RunContext]:
        """Start a fresh copy of the app, and stop it afterwards. Raises `AppDidNotStart`."""
        self._learn(project, tests)
        settings = self._app_settings(project, options)
        if options.purpose == "run":
            self._url = settings.url
        # A walk's steps are not known ahead, and it may be the first to use a server.
        servers: set[Server] = {"mail", "stub"} if options.purpose == "walk" else self._servers
        outgoing = Outgoing()
        beside = partial(outgoing.serving, servers, self.host.variables if settings.url else None)
        root, launching = project.root, asyncio.create_task(self.browsers.get())
        try:
            async with AsyncExitStack() as stack:
                start = partial(running, settings, root, self.host, options.env, beside=beside)
                app = None
                async with self._first_start[root]:  # other copies wait for its `install`
                    if root not in self._installed:
                        app = await stack.enter_async_context(start(install=True))
                        self._installed.add(root)
                app = app or await stack.enter_async_context(start(install=False))
                browser = await launching
                await stack.enter_async_context(sending_headers(browser, app.url, app.headers))
                await stack.enter_async_context(accepting_certificate(browser, app))
                yield RunContext(
                    project,
                    app,
                    self.browsers,
                    self.host.variables,
                    self.redactor,
                    self.model,
                    self.out,
                    options,
                    self._long_polls,
                    outgoing,
                )
        except AppDidNotStart:
            await launching  # a missing browser is the user's first thing to mend
            raise
        finally:
            await asyncio.gather(launching, return_exceptions=True)

    async def run(
        self, project: Project, tests: Sequence[Test], options: Options | None = None
    ) -> SuiteRun:
        options = options or Options()
        self._project_name = self._project_name or project.root.name
        run = Schedule(self.start, self._tell, project, tests, options)
        await run.first_attempts()
        await run.guesses()
        outcomes = [(tests[index], outcome) for index, outcome in sorted(run.outcomes.items())]
        results = [run.results[index] for index in range(len(tests))]
        return SuiteRun(results, changed_locks(outcomes, update=options.update))

    def _tell(self, result: TestResult) -> None:
        self.redactor.scrub(result)
        if self.progress:
            self.progress(result)

    def _learn(self, project: Project, tests: Sequence[Test]) -> None:
        names = {name for test in tests for name in test.secret_names}
        self._servers |= servers_named_in({s.document.text for t in tests for s in t.scripts})
        if project.root not in self._known:
            self._known.add(project.root)
            texts = suite_texts(project)
            names |= secret_names(texts)
            self._servers |= servers_named_in(texts)
            self._learn_files(project)
        for name in names:
            self.redactor.add(self.host.variables.get(name, ""))
        notes = f"{project.settings.tests}/{NOTES}"
        if self.model and (project.root / notes).is_file():
            self.model.notes = project.read(notes).decode(errors="replace")[:LONGEST_NOTES]

    def _learn_files(self, project: Project) -> None:
        values: set[str] = set()
        for file in filter(is_dotenv, project.root.iterdir()):
            with suppress(UserError):
                values |= dotenv_secrets(project.read(file.name))
        if copy := copy_holding(project.root):
            values |= copy.secrets
            self._copies.append(copy)
        for value in values:
            self.redactor.add(value, declared=False)

    def _app_settings(self, project: Project, options: Options) -> AppSettings:
        app, place = project.settings.app, project.document.place(("app",))
        variables = Variables(self.host.variables)
        try:
            url = options.url or (app.url and variables.expand(app.url))
            headers = variables.expand_all(app.headers)
        except UnsetVariable as error:
            raise UserError(str(error), place) from None
        if not url and not app.start:
            raise UserError("`app` has neither `start` nor `url`. Add one, or pass --url", place)
        require_web_address(url)
        return app.model_copy(update={"url": url, "headers": headers})


@asynccontextmanager
async def open_runner(
    settings: Settings,
    out: Path,
    host: Host | None = None,
    progress: Progress | None = None,
    *,
    headed: bool = False,
) -> AsyncIterator[Runner]:
    async with open_browsers(settings.browser.engine, headed=headed) as browsers:
        yield Runner(settings, out, host or LocalHost(), browsers, progress)
