"""Runs the same tests several times, to find those that pass only sometimes."""

from collections.abc import Sequence
from dataclasses import replace

from runner.result import TestResult
from runner.runner import Options, Runner, SuiteRun
from runner.suite.loader import Test
from runner.suite.project import Project


async def run_repeatedly(
    runner: Runner, project: Project, tests: Sequence[Test], options: Options, times: int
) -> SuiteRun:
    """Run the tests `times` times, each time on a new copy of the app.

    The later runs use the locks that the first one made. A test fails if any of its runs did.
    """
    first = await runner.run(project, tests, options)
    locked = [test.with_locks(first.locks) for test in tests]
    again = replace(options, purpose="rerun", portraits=False)
    runs = [first, *[await runner.run(project, locked, again) for _ in range(times - 1)]]
    for results in zip(*(run.tests for run in runs), strict=True):
        join_runs(results)
    return first


def join_runs(runs: Sequence[TestResult]) -> None:
    """Add a test's later runs to its first. It takes the failure of the first run that failed."""
    first = runs[0]
    failures = [run.failure for run in runs if run.failure]
    first.attempts = [attempt for run in runs for attempt in run.attempts]
    first.seconds = round(sum(run.seconds for run in runs), 3)
    if failures and len(runs) > 1:
        failures[0].message += f"\nIt failed {len(failures)} of {len(runs)} runs."
        first.status, first.failure = "failed", failures[0]
