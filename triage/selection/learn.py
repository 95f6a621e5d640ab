"""Makes the map of a commit, by running each test alone on a fresh app and measuring it.

On a shared app, a cache that one test filled would hide that the next one needs the same code.
"""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from runner.app.host import Host
from runner.app.local import LocalHost
from runner.app.scratch import temporary_folder
from runner.coverage.bodies import bodies
from runner.coverage.browser import BrowserCoverage
from runner.coverage.server import NoLcov, Record, add_records, measurement
from runner.coverage.sources import Coverage, Sources, Usage
from runner.coverage.unseen import JAVASCRIPT, UnseenCode
from runner.errors import UserError
from runner.result import TestResult
from runner.runner import Options, Runner, open_runner
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Loader, Test, load_tests
from runner.suite.project import Project, load_project
from runner.suite.steps import Call, Run
from triage.change import Change
from triage.scripts import scripts_of
from triage.selection.choose import files_of
from triage.selection.map import START_UP, Function, Map, MappedFile, MappedTest
from triage.vcs.checkout import export_commit
from triage.vcs.git import Repo

Records = dict[str, list[Record]]
IDLE = "(start-up)"
_FLUSH = "The server must write its coverage when it gets SIGTERM"


class NoMap(Exception):
    """The app or its tests are in no state to be measured."""


class MapBuilder:
    def __init__(
        self, runner: Runner, host: Host, project: Project, top: Path, sources: Sources
    ) -> None:
        self._runner, self._host, self._sources = runner, host, sources
        self._project, self._top = project, top
        self.coverage: Coverage = defaultdict(Usage)
        self._unseen = UnseenCode(sources, server_measured=bool(project.settings.coverage.lcov))
        self._browser = BrowserCoverage(sources, self.coverage, self._unseen)
        self._start_up: Records = {}
        self._server_seen = False
        self._server_files: set[str] = set()
        self.tests: list[MappedTest] = []
        self.dependent: list[str] = []
        self.warnings: list[str] = []

    async def measure(self, by_file: Sequence[Sequence[Test]]) -> None:
        """`by_file` has the data rows of each test file."""
        settings = self._project.settings
        if settings.coverage.lcov:
            # What the build runs counts as start-up too, but later starts do not repeat it.
            for _ in range(2 if settings.app.install else 1):
                await self._measure_start_up()
        failed = [rows[0].file for rows in by_file if not await self._measure_test(rows)]
        self._browser.finish()
        self._credit_named_files()
        if not any(test.trusted for test in self.tests):
            raise NoMap("\n".join(["No test could be measured.", *self.warnings]))
        for index, (rows, mapped) in enumerate(zip(by_file, self.tests, strict=True)):
            mapped.unseen = self._unseen.reason(2 << index) or self._unseen_command(rows[0])
        if unseen := [test for test in self.tests if test.trusted and test.unseen]:
            self.warnings.append(
                f"The map cannot rule out {len(unseen)} of the tests, such as {unseen[0].file}: "
                f"{unseen[0].unseen}. Set `coverage.lcov`, or build with source maps."
            )
        if failed:
            await self._find_dependent(failed, [test for rows in by_file for test in rows])
        if self._start_up and not self._server_seen:
            self.warnings.append(f"No test ran more of the server than its start-up. {_FLUSH}.")
            for file in self._start_up:
                self.coverage[file].load_unobserved(START_UP)

    def _credit_named_files(self) -> None:
        """Whoever runs a line of the server that names a file of the page's may read that file."""
        by_name = defaultdict(list)
        for file in self.coverage.keys() - self._server_files:
            by_name[posixpath.basename(file)].append(file)
        for server_file in self._server_files:
            usage = self.coverage[server_file]
            for number, line in enumerate((self._sources.text(server_file) or "").split("\n"), 1):
                for name in by_name.keys() & re.findall(r"[\w.-]+", line):
                    if who := usage.lines.get(number, usage.loaded):
                        for file in by_name[name]:
                            self.coverage[file].load_unobserved(who)

    def _unseen_command(self, test: Test) -> str | None:
        """Why code runs for the test that the browser neither sees nor asks for, if any does."""
        project = self._project
        if project.settings.coverage.lcov:
            return None
        steps = [step for script in test.scripts for step in script.all_steps()]
        if any(isinstance(step, Call) for step in steps):
            return "the server is not measured, and the test calls it"
        for step in steps:
            if isinstance(step, Run) and (scripts := scripts_of(project, step.words)):
                return f"its `run` step uses {scripts[0]}, which is not measured"
        app = project.settings.app
        for command in filter(None, (app.reset, app.start)):
            # Even a server that only hands out files can decide by a module of the page's.
            for script in scripts_of(project, command):
                if script.endswith(JAVASCRIPT):
                    return f"{script} is not measured, and may share modules with the page"
        return None

    async def _measure_start_up(self) -> None:
        idle = parse_script(TestFile, b"steps: [run: exit 0]", IDLE)
        _, records = await self._run(Loader(self._project).tests_of(idle), START_UP)
        if isinstance(records, NoLcov):
            raise NoMap(f"The server was not measured: {records}")
        self._start_up = records
        add_records(self.coverage, records, START_UP)

    async def _measure_test(self, rows: Sequence[Test]) -> bool:
        """Whether it passed."""
        file, who = rows[0].file, 2 << len(self.tests)
        results, records = await self._run(rows, who)
        failed = next((result for result in results if result.status == "failed"), None)
        problem = None
        if failed:
            problem = f"it fails on its own: {failed.failure.message if failed.failure else ''}"
        elif isinstance(records, NoLcov):
            problem = str(records)
        elif missing := sorted(self._start_up.keys() - records.keys()):
            problem = f"its LCOV lacks {missing[0]}, which runs at start-up. {_FLUSH}"
        else:
            self._server_seen |= bool(_lines(records) - _lines(self._start_up))
            add_records(self.coverage, records, who)
            self._server_files.update(records)
        if problem:
            self.warnings.append(f"{file} will always be selected, since {problem}")
        seconds = round(sum(result.seconds for result in results), 2)
        self.tests.append(MappedTest(file=file, seconds=seconds, trusted=not problem))
        return not failed

    async def _run(
        self, tests: Sequence[Test], who: int
    ) -> tuple[list[TestResult], Records | NoLcov]:
        with measurement(self._project, self._top) as measured:
            options = Options(
                env=measured.env, around=lambda _, context: self._browser.watch(context, who)
            )
            results = (await self._runner.run(self._project, tests, options)).tests
            if (failure := results[0].failure) and failure.kind == "app":
                raise NoMap(f"{failure.message}\n{results[0].attempts[0].app_log}".strip())
            if not self._project.settings.coverage.lcov:
                return results, {}
            try:
                return results, await measured.records(self._host, self._sources)
            except NoLcov as error:
                return results, error

    async def _find_dependent(self, failed: list[str], suite: list[Test]) -> None:
        with measurement(self._project, self._top) as measured:
            together = await self._runner.run(self._project, suite, Options(env=measured.env))
        still = {result.file for result in together.tests if result.status == "failed"}
        self.dependent = [file for file in failed if file not in still]
        self.warnings += [
            f"{file} passes only after the tests before it, so they will be selected with it"
            for file in self.dependent
        ]


def _lines(records: Records) -> set[tuple[str, int]]:
    return {(file, line) for file in records for record in records[file] for line in record.ran}


@dataclass(frozen=True)
class Made:
    map: Map
    warnings: list[str]


async def learn(
    change: Change,
    host: Host | None = None,
    progress: Callable[[TestResult], None] | None = None,
) -> Made:
    """Measure the tests of `change.head` in an export. Raises `NoMap` if none can be measured."""
    repo, host = Repo(change.repo), host or LocalHost()
    commit = repo.resolve(change.head or "HEAD")
    if repo.read(commit, change.config) is None:
        raise UserError(f"{change.config} is not in commit {commit[:7]}. Commit it first")

    def report(result: TestResult) -> None:
        if progress and result.file != IDLE:
            progress(result)

    with temporary_folder() as top, temporary_folder() as out:
        await asyncio.to_thread(export_commit, repo, commit, top)
        project = measurable(load_project(top / change.config))
        runnable = [test for test in load_tests(project) if not test.script.skip]
        by_file = [list(rows) for _, rows in groupby(runnable, key=lambda test: test.file)]
        files = files_of(repo, commit, change.folder)
        sources = await asyncio.to_thread(Sources, top, project.root, files)
        async with open_runner(project.settings, out, host, report) as runner:
            survey = MapBuilder(runner, host, project, top, sources)
            try:
                await survey.measure(by_file)
            except NoMap as error:
                raise NoMap(runner.redact(str(error))) from None
            warnings = [runner.redact(warning) for warning in survey.warnings]
        known = Map(
            version=2,
            commit=commit,
            config=change.config,
            tests=survey.tests,
            dependent=survey.dependent,
            files=_files(survey.coverage, sources),
        )
        return Made(known, warnings)


def measurable(project: Project) -> Project:
    """The project, with its app started by `coverage.start` if it has that."""
    settings = project.settings
    if settings.app.start is None and (settings.coverage.start or settings.coverage.lcov):
        place = project.document.place(("coverage",))
        raise UserError("only an app that we start can be measured. Set `app.start`", place)
    app = settings.app.model_copy(update={"start": settings.coverage.start or settings.app.start})
    return replace(project, settings=settings.model_copy(update={"app": app}))


def _files(coverage: Coverage, sources: Sources) -> dict[str, MappedFile]:
    files = {}
    for file, usage in sorted(coverage.items()):
        if usage.loaded and (text := sources.text(file)) is not None:
            functions = [
                Function(body.first, body.last, body.indent, body.who)
                for body in bodies(file, text, usage)
            ]
            files[file] = MappedFile(loaded=usage.loaded, functions=functions)
    return files
