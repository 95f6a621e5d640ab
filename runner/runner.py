"""The way in: run a suite against a fresh copy of an app."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from runner.app.copy import copy_holding
from runner.app.host import Host
from runner.app.lifecycle import AppDidNotStart, running
from runner.app.local import LocalHost
from runner.browser.headers import sending_headers
from runner.browser.launch import Browsers, open_browsers
from runner.browser.pending import LongPolls
from runner.errors import UserError, require_web_address
from runner.evidence.pictures import PORTRAITS, portrait_name
from runner.evidence.redact import Redactor
from runner.evidence.secrets import declared_names, dotenv_secrets, is_dotenv
from runner.locking import changed_locks
from runner.model import KEY, open_model
from runner.result import ModelUsage, Result, TestResult, Versions
from runner.schedule import Schedule
from runner.steps.context import Options, RunContext
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.project import Project
from runner.suite.settings import AppSettings, Settings
from runner.suite.variables import UnsetVariable, Variables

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
    start_seconds: float = 0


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
        self._known: set[Path] = set()
        self._warnings: list[str] = []
        self._long_polls = LongPolls()

    def redact(self, text: str) -> str:
        return self.redactor(text)

    def forget_install(self, root: Path) -> None:
        self._installed.discard(root)

    def result(self, tests: list[TestResult]) -> Result:
        for heal in (heal for test in tests for heal in test.heals):
            if heal.old:
                portrait = f"{PORTRAITS}/{portrait_name(heal.file, heal.title, heal.old)}"
                heal.old.picture = portrait if (self.out / portrait).exists() else None
        # What a copy lacks of the working tree matters only as the possible cause of a failure.
        lacking = self._warnings if any(test.failure for test in tests) else []
        return Result(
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
        """A fresh copy of the app. Raises `AppDidNotStart`."""
        self._learn(project, tests)
        settings = self._app_settings(project, options)
        launching = asyncio.create_task(self.browsers.get())
        install = project.root not in self._installed
        try:
            async with running(
                settings, project.root, self.host, options.env, install=install
            ) as app:
                self._installed.add(project.root)
                async with sending_headers(await launching, app.url, app.headers):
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
        run = Schedule(self.start, self._tell, project, tests, options)
        run.skip()
        started, start_seconds = time.monotonic(), 0.0
        if not tests or len(run.results) < len(tests):
            try:
                async with self.start(project, tests, options) as run_context:
                    start_seconds = time.monotonic() - started
                    await run.first_attempts(run_context)
            except AppDidNotStart as problem:
                run.fail_the_rest(problem)
        await run.guesses()
        outcomes = [(tests[index], outcome) for index, outcome in sorted(run.outcomes.items())]
        results = [run.results[index] for index in range(len(tests))]
        return SuiteRun(results, changed_locks(outcomes, update=options.update), start_seconds)

    def _tell(self, result: TestResult) -> None:
        self.redactor.scrub(result)
        if self.progress:
            self.progress(result)

    def _learn(self, project: Project, tests: Sequence[Test]) -> None:
        names = {name for test in tests for name in test.secret_names}
        if project.root not in self._known:
            self._known.add(project.root)
            names |= declared_names(project)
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
            self._warnings += copy.warnings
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
