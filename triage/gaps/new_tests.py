"""Repeats and audits the tests that a change adds or edits, before they are merged."""

import asyncio
from collections.abc import Collection, Sequence

from runner.app.lifecycle import AppDidNotStart
from runner.errors import UserError
from runner.repeat import join_runs
from runner.requests import is_write
from runner.result import WeakStep
from runner.runner import Options
from runner.suite.project import Project
from triage.diagnose.experiments import Experiments
from triage.diagnose.same_signature import TestRun
from triage.gaps.audit import Audit
from triage.vcs.comparison import Comparison

RUNS = 5
"""How often a new test must pass, the check's own run included."""


async def try_new_tests(
    experiments: Experiments, comparison: Comparison, runs: Sequence[TestRun]
) -> tuple[list[WeakStep], list[str]]:
    """Fail each new test that does not always pass. Return the others' weak steps, and warnings.

    A check that is red already is spared this, since another push will follow.
    """
    if any(run.result.blocks for run in runs):
        return [], []
    passed = [run for run in runs if run.result.status == "passed" and not run.result.quarantine]
    new = _new_or_edited(passed, comparison.paths)
    project, url = comparison.head.project, experiments.url
    audit = Audit(experiments.runner, project, url, experiments.note)
    warnings = []
    try:
        async with asyncio.timeout(experiments.seconds_left):
            for run in new:
                # A test that writes may trip over its own leftovers, unless the data is reset.
                if (project.settings.app.is_reset and not url) or _only_reads(run):
                    await _repeat(experiments, project, run)
                else:
                    why = "it writes, and the app's data is not reset"
                    warnings.append(f"{run.test.file} is new or edited but was not repeated: {why}")
            for run in new:
                if not run.result.failure and project.settings.app.may_be_damaged(url):
                    await audit.add(run.test)
    except TimeoutError:
        warnings.append("`triage.budget` ran out before each new test was repeated and audited")
    except (AppDidNotStart, UserError) as problem:
        warnings.append(f"The new tests were not all repeated and audited: {problem}")
    return audit.weak, warnings + audit.warnings


def _new_or_edited(runs: Sequence[TestRun], changed: Collection[str]) -> list[TestRun]:
    """The tests whose own file changed, and for each changed flow one test that uses it."""
    for_flows = {flow: run for run in runs for flow in run.test.flows if flow in changed}
    return [run for run in runs if run.test.file in changed or run in for_flows.values()]


async def _repeat(experiments: Experiments, project: Project, run: TestRun) -> None:
    runner, results = experiments.runner, [run.result]
    if experiments.note:
        experiments.note(runner.redact(f"Repeating {run.test.name}, which is new or edited"))
    options = Options("rerun", url=experiments.url, guess=False)
    while len(results) < RUNS and not results[-1].failure:
        results += (await runner.run(project, [run.test], options)).tests
    if (failure := results[-1].failure) and failure.kind == "app":
        raise UserError(failure.message)
    join_runs(results)


def _only_reads(run: TestRun) -> bool:
    requests = (request for attempt in run.result.attempts for request in attempt.network)
    steps = (step for script in run.test.scripts for step in script.all_steps())
    return not any(is_write(r.method) for r in requests) and not any(s.bypasses_page for s in steps)
