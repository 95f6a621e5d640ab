"""Makes the map of a commit, by running each test alone on a fresh app and measuring it.

On a shared app, a cache that one test filled would hide that the next one needs the same code.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from playwright.async_api import BrowserContext

from runner.app.host import Host
from runner.app.local import LocalHost
from runner.app.scratch import temporary_folder
from runner.coverage.browser import BrowserCoverage
from runner.coverage.reads import FileReads
from runner.coverage.server import NoLcov, Record, add_records, measurable, measurement
from runner.coverage.sources import Sources
from runner.coverage.syntax.javascript import JAVASCRIPT
from runner.coverage.tokens import ANY_PATH, Tokens
from runner.coverage.unseen import UnseenCode
from runner.errors import UserError
from runner.result import TestResult
from runner.runner import Options, Runner, open_runner
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Loader, Test, load_tests
from runner.suite.project import Project, load_project
from runner.suite.steps import Call, Run, Step
from triage.change import Change
from triage.scripts import scripts_of
from triage.selection.choose import files_of
from triage.selection.map import START_UP, Map, MappedTest
from triage.selection.measurements import Measurements
from triage.vcs.checkout import export_commit
from triage.vcs.git import Repo

Records = dict[str, list[Record]]
IDLE = "(start-up)"
_FLUSH = "The server must write its coverage when it gets SIGTERM"


class NoMap(Exception):
    """The app or its tests are in no state to be measured."""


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
    repo = Repo(change.repo)
    commit = repo.resolve(change.head or "HEAD")
    if repo.read(commit, change.config) is None:
        raise UserError(f"{change.config} is not in commit {commit[:7]}. Commit it first")

    def report(result: TestResult) -> None:
        if progress and result.file != IDLE:
            progress(result)

    with temporary_folder() as top, temporary_folder() as out:
        export = await asyncio.to_thread(export_commit, repo, commit, top)
        await asyncio.to_thread(export.add_git_folders)
        project = load_project(top / change.config)
        runnable = [test for test in load_tests(project) if not test.script.skip]
        by_file = [list(rows) for _, rows in groupby(runnable, key=lambda test: test.file)]
        files = files_of(repo, commit, change.folder)
        async with open_runner(project.settings, out, host or LocalHost(), report) as runner:
            builder = await asyncio.to_thread(MapBuilder, runner, project, top, files)
            try:
                known = await builder.build(by_file, commit, change.config)
            except NoMap as error:
                raise NoMap(runner.redact(str(error))) from None
            return Made(known, [runner.redact(warning) for warning in builder.warnings])


class MapBuilder:
    def __init__(self, runner: Runner, project: Project, top: Path, files: list[str]) -> None:
        self._runner, self._top = runner, top
        self._project, self._measurable = project, measurable(project)
        self._sources = Sources(top, project.root, files)
        self._reads = FileReads(project.root, files)
        self._found = Measurements(self._sources, dict.fromkeys(self._reads.watched, 0))
        server_measured = bool(project.settings.coverage.lcov)
        self._unseen = UnseenCode(self._sources, server_measured=server_measured)
        self._browser = BrowserCoverage(self._sources, self._found.coverage, self._unseen)
        self._tokens = Tokens()
        self._start_up: Records = {}
        self._server_seen = False
        self._tests: list[MappedTest] = []
        self.warnings: list[str] = []

    async def build(self, by_file: Sequence[Sequence[Test]], commit: str, config: str) -> Map:
        """`by_file` has the data rows of each test file."""
        await self._measure_start_up()
        failed = [rows[0].file for rows in by_file if not await self._measure_test(rows)]
        self._browser.finish()
        if not any(test.trusted for test in self._tests):
            raise NoMap("\n".join(["No test could be measured.", *self.warnings]))
        self._runner.progress = None
        self._note_unseen_code(by_file)
        await self._drop_cached_reads(by_file)
        suite = [test for rows in by_file for test in rows]
        dependent = await self._find_dependent(failed, suite) if failed else []
        if self._start_up and not self._server_seen:
            self.warnings.append(f"No test ran more of the server than its start-up. {_FLUSH}.")
            for file in self._start_up:
                self._found.coverage[file].load_unobserved(START_UP)
        return Map(
            version=2,
            commit=commit,
            config=config,
            tests=self._tests,
            dependent=dependent,
            files=self._found.mapped_files(self._browser.styled_classes, len(self._tests)),
            tokens=self._tokens.by_key(),
        )

    async def _measure_start_up(self) -> None:
        """Whatever the app uses with no test at all, every test depends on."""
        settings = self._project.settings
        idle = Loader(self._project).tests_of(parse_script(TestFile, b"steps: [run: exit 0]", IDLE))
        # What install and build run counts as start-up too, but later starts do not repeat it.
        is_built = settings.app.install or settings.app.build
        for _ in range(2 if settings.coverage.lcov and is_built else 1):
            _, records = await self._measure(idle, START_UP)
            if isinstance(records, NoLcov):
                raise NoMap(f"The server was not measured: {records}")
            self._start_up = records
            add_records(self._found.coverage, records, START_UP)
        if settings.coverage.start:  # the real command may read other files
            _, read = await self._run(self._project, idle, Options())
            self._found.add_reads(read, START_UP)

    async def _measure_test(self, rows: Sequence[Test]) -> bool:
        """Return whether the test passed."""
        file, who = rows[0].file, 2 << len(self._tests)
        if any(step.bypasses_page for step in _steps(rows[0])):
            self._tokens.add([ANY_PATH], who)
        results, records = await self._measure(rows, who)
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
            add_records(self._found.coverage, records, who)
            self._found.server_files.update(records)
        if problem:
            self.warnings.append(f"{file} will always be selected, since {problem}")
        seconds = round(sum(result.seconds for result in results), 2)
        self._tests.append(MappedTest(file=file, seconds=seconds, trusted=not problem))
        return not failed

    async def _measure(
        self, tests: Sequence[Test], who: int
    ) -> tuple[list[TestResult], Records | NoLcov]:
        @asynccontextmanager
        async def watch(_: Test, context: BrowserContext) -> AsyncIterator[None]:
            await self._tokens.watch(context, who)
            async with self._browser.watch(context, who):
                yield

        with measurement(self._project, self._top) as measured:
            options = Options(env=measured.env, around=watch)
            results, read = await self._run(self._measurable, tests, options)
            self._found.add_reads(read, who)
            if not self._project.settings.coverage.lcov:
                return results, {}
            try:
                return results, await measured.records(self._runner.host, self._sources)
            except NoLcov as error:
                return results, error

    async def _run(
        self, project: Project, tests: Sequence[Test], options: Options
    ) -> tuple[list[TestResult], set[str]]:
        """Run tests on a fresh app. Return their results, and the files that were read."""
        await asyncio.to_thread(self._reads.reset)
        results = (await self._runner.run(project, tests, options)).tests
        if (failure := results[0].failure) and failure.kind == "app":
            raise NoMap(f"{failure.message}\n{results[0].attempts[0].app_log}".strip())
        return results, await asyncio.to_thread(self._reads.read)

    async def _drop_cached_reads(self, by_file: Sequence[Sequence[Test]]) -> None:
        """Run each file's first reader again, and forget the files that it does not read again.

        Such a file is in a cache that outlives the app, as compiled templates on disk do. Later
        tests may have used it without reading it.
        """
        by_first_reader = defaultdict(set)
        for file, who in self._found.known_only_by_reads().items():
            by_first_reader[who & -who].add(file)
        for index, rows in enumerate(by_file):
            if files := by_first_reader[2 << index]:
                with measurement(self._project, self._top) as measured:
                    _, read = await self._run(self._measurable, rows, Options(env=measured.env))
                for file in files - read:
                    del self._found.reads[file]

    def _note_unseen_code(self, by_file: Sequence[Sequence[Test]]) -> None:
        for index, (rows, mapped) in enumerate(zip(by_file, self._tests, strict=True)):
            mapped.unseen = self._unseen.reason(2 << index) or self._unseen_command(rows[0])
        if unseen := [test for test in self._tests if test.trusted and test.unseen]:
            what, advice = "code", "Set `coverage.lcov`, or build with source maps"
            if self._project.settings.coverage.lcov:
                what, advice = "a script", "If it is a bundle, build it with a source map"
            self.warnings.append(
                f"Any change to {what} will select {len(unseen)} of the tests, such as "
                f"{unseen[0].file}: {unseen[0].unseen}. {advice}."
            )

    def _unseen_command(self, test: Test) -> str | None:
        """Return why code runs for the test that the browser neither sees nor asks for."""
        project = self._measurable
        if project.settings.coverage.lcov:
            return None
        steps = _steps(test)
        if any(isinstance(step, Call) for step in steps):
            return "the server is not measured, and the test calls it"
        for step in steps:
            if isinstance(step, Run) and (scripts := scripts_of(project, step.words)):
                return f"its `run` step uses {scripts[0]}, which is not measured"
        app = project.settings.app
        for command in filter(
            None, (app.reset, app.start, *(x.start for x in app.services.values()))
        ):
            # Even a server that only hands out files can decide by a module of the page's.
            for script in scripts_of(project, command):
                if script.endswith(JAVASCRIPT):
                    return f"{script} is not measured, and may share modules with the page"
        return None

    async def _find_dependent(self, failed: list[str], suite: list[Test]) -> list[str]:
        """Return those of the tests that failed alone which pass in a run of the whole suite."""
        with measurement(self._project, self._top) as measured:
            together = await self._runner.run(self._measurable, suite, Options(env=measured.env))
        still = {result.file for result in together.tests if result.status == "failed"}
        dependent = [file for file in failed if file not in still]
        self.warnings += [
            f"{file} passes only after the tests before it, so they will be selected with it"
            for file in dependent
        ]
        return dependent


def _steps(test: Test) -> list[Step]:
    return [step for script in test.scripts for step in script.all_steps()]


def _lines(records: Records) -> set[tuple[str, int]]:
    return {(file, line) for file in records for record in records[file] for line in record.ran}
