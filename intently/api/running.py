"""One run of the tests, with no reruns and no triage."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from intently.api import FilePath, as_path
from runner import shards
from runner.errors import UserError, did_you_mean
from runner.locking import write_locks
from runner.repeat import run_repeatedly
from runner.report import DEFAULT_OUT, prepare_out, write_reports
from runner.report.commands import Commands
from runner.report.folder import read_result
from runner.report.plain_text import printable
from runner.result import Commits, Failure, Result, TestResult
from runner.runner import Options, open_runner
from runner.suite.files import lock_file
from runner.suite.loader import Test, load_tests
from runner.suite.project import Project, load_project
from runner.text import tidy
from triage.change import Change
from triage.vcs.git import Repo


async def run(
    *paths: FilePath,
    url: str | None = None,
    update: bool = False,
    frozen: bool = False,
    tags: Sequence[str] = (),
    name: str | None = None,
    shard: str | None = None,
    last_failed: bool = False,
    save_times: bool = False,
    repeat: int = 1,
    workers: int | None = None,
    trace: bool = False,
    headed: bool = False,
    config: FilePath | None = None,
    out: FilePath | None = None,
    progress: Callable[[TestResult], None] | None = None,
) -> Result:
    """Run tests, and lock the steps that are new. `progress` is called as each test ends."""
    if update and frozen:
        raise UserError("--update writes locks and --frozen writes none. Give one of them")
    if repeat < 1:
        raise UserError("--repeat takes a number of runs, from 1")
    project = load_project(as_path(config))
    loaded = load_tests(project, [Path(path) for path in paths], rebuild_locks=update)
    tests = choose_tests(project, loaded, tags, name, shard)
    warnings = []
    if last_failed:
        failed = _failed_last_time(tests, as_path(out) or project.root / DEFAULT_OUT)
        if not failed:
            warnings.append("None of these tests failed in the last run, so all of them ran")
        tests = failed or tests
    folder = prepare_out(as_path(out), project.root)
    options = Options(
        url=url,
        update=update,
        portraits=not frozen,
        trace=trace,
        workers=1 if headed else workers,
        pause=_pause_at_failure if headed else None,
    )
    commits = asyncio.create_task(asyncio.to_thread(_commits, project))
    result = Result()
    if tests:  # there may be more shards than tests
        async with open_runner(
            project.settings, folder, progress=progress, headed=headed
        ) as runner:
            suite = await run_repeatedly(runner, project, tests, options, repeat)
            result = runner.result(suite.tests)
        await commits  # before the locks change the working tree
        if save_times:
            shards.save_times(project, suite.tests)
        if not frozen:
            write_locks(project, suite.locks)
            result.written_locks = sorted(map(lock_file, suite.locks))
    result.commits, result.shard = await commits, shard and str(shards.parse_shard(shard))
    result.warnings += warnings
    write_reports(result, folder, Commands.here(folder, as_path(config)))
    return result


def choose_tests(
    project: Project,
    tests: list[Test],
    tags: Sequence[str] = (),
    name: str | None = None,
    shard: str | None = None,
) -> list[Test]:
    """Apply the filters. One that leaves no test is an error, since a typo must not pass."""
    if not tests:
        folder = project.settings.tests
        raise UserError(f"there is no test here. Tests are *.yaml files below {folder}/")
    known = {tag for test in tests for tag in test.script.tags}
    for tag in set(tags) - known:
        raise UserError(f"no test has the tag `{tag}`. {did_you_mean(tag, known)}".strip())
    chosen = [
        test
        for test in tests
        if (not tags or set(tags) & set(test.script.tags))
        and tidy(name or "").casefold() in tidy(test.name).casefold()
    ]
    if not chosen:
        raise UserError(f"no test's name has `{name}`")
    return shards.pick(chosen, shards.parse_shard(shard), project) if shard else chosen


def _failed_last_time(tests: list[Test], out: Path) -> list[Test]:
    """Those that failed or were flaky in the result that lies in `out`."""
    last = read_result(out, "Run the tests once without --last-failed")
    failed = {(test.file, test.name) for test in last.having("failed") + last.having("flaky")}
    # Where the name has changed since, the file's rows cannot be told apart.
    renamed = {file for file, _ in failed - {(test.file, test.name) for test in tests}}
    return [test for test in tests if (test.file, test.name) in failed or test.file in renamed]


def _commits(project: Project) -> Commits | None:
    try:
        change = Change.of(project)
        repo = Repo(change.repo)
        return Commits(
            head=repo.resolve("HEAD"),
            branch=repo.branch(),
            uncommitted=repo.has_changes(),
            folder=change.folder,
        )
    except UserError:
        return None  # running tests needs no repository


async def _pause_at_failure(failure: Failure) -> None:
    if not sys.stdin.isatty():
        return
    print(printable(f"{failure.file}:{failure.line}: {failure.message}"))
    print("Paused, so that you can look at the page. Press Enter to go on.")
    loop, entered = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, entered.set)
    try:
        await entered.wait()
    finally:
        loop.remove_reader(sys.stdin)
    sys.stdin.readline()
