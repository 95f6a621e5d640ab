"""The one pipeline: select, run, triage, fix."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from runner.errors import UserError
from runner.report import PATCH
from runner.result import Result
from runner.runner import Options, Runner, SuiteRun, open_runner
from runner.shards import parse_shard
from runner.steps.attempt import LINGER
from runner.suite.lock import Lock
from triage.change import Change, CheckOptions
from triage.diagnose.experiments import CannotRun, Experiments
from triage.diagnose.findings import Triage
from triage.diagnose.originals import try_originals
from triage.diagnose.same_signature import TestRun
from triage.gaps.compare import Compared, Comparer, open_comparer
from triage.gaps.new_tests import try_new_tests
from triage.plan import CheckPlan, make_plan
from triage.policy.guard import FixRefused
from triage.policy.settings import quarantine
from triage.selection.untested import MeasuredRun, run_measured
from triage.vcs.checkout import open_checkouts
from triage.vcs.git import Repo


async def check(change: Change, out: Path, options: CheckOptions) -> Result:
    """Judge a change. Evidence and any `fix.patch` go into `out`; nothing else is written."""
    started = time.monotonic()
    out.mkdir(parents=True, exist_ok=True)
    (out / PATCH).unlink(missing_ok=True)
    repo = Repo.open(change.repo)
    local = change.head is None
    with open_checkouts(
        repo, change.config, out, local=local, installs=options.installs
    ) as checkouts:
        plan = await asyncio.to_thread(make_plan, checkouts, change, options)
        project = plan.comparison.head.project
        async with open_runner(project.settings, out, options.host, options.progress) as runner:
            with open_comparer(runner, plan.comparison, options) as comparer:
                result = await _judge(plan, runner, comparer, options)
    result.project = (change.repo / change.folder).name if local else change.folder
    result.shard = options.shard and str(parse_shard(options.shard))
    result.seconds = round(time.monotonic() - started, 2)
    return result


async def _judge(
    plan: CheckPlan, runner: Runner, comparer: Comparer | None, options: CheckOptions
) -> Result:
    comparison, warnings = plan.comparison, list(plan.warnings)
    for name in plan.secrets:
        runner.redactor.add(runner.host.variables.get(name, ""))
    first = await _first_run(plan, runner, comparer, options)
    results, locks = first.suite.tests, first.suite.locks
    doubt = await asyncio.to_thread(plan.server.doubt) if plan.server and plan.tests else None
    runner.progress = None
    warnings += first.warnings
    warnings += quarantine(results, plan.trusted, datetime.now(UTC).date())

    experiments = Experiments(
        runner, options.url, time.monotonic() + plan.trusted.triage.budget, options.note
    )
    warnings += await try_originals(experiments, comparison, plan.weakened)
    outcomes = [TestRun(test, result) for test, result in zip(plan.tests, results, strict=True)]
    triage = Triage(
        experiments, comparison, outcomes, options.history, runner.out, unused=plan.unused
    )
    await triage.run()
    if doubt and not any(test.blocks for test in results):
        raise UserError(runner.redact(f"this change was not tested: {doubt}"))
    await _picture_old_elements(experiments, plan, outcomes)
    weak, untried = await try_new_tests(experiments, comparison, outcomes)
    compared = await comparer.compare(outcomes, locks) if comparer else Compared()
    warnings += untried + compared.warnings

    result = runner.result(results)
    result.weak, result.differences, result.untested = weak, compared.differences, first.untested
    try:
        if doubt:
            raise FixRefused(doubt)
        await _offer_fix(result, plan, triage, locks)
    except FixRefused as refused:
        warnings.append(f"No fix is offered: {refused}")
    result.usage = runner.result([]).usage
    result.selection, result.commits = plan.selection, plan.commits
    result.findings = [runner.redactor.scrub(finding) for finding in triage.findings]
    result.weakened = [runner.redactor.scrub(w) for each in plan.weakened for w in each.weakenings]
    result.warnings += map(runner.redact, warnings)
    return result


async def _first_run(
    plan: CheckPlan, runner: Runner, comparer: Comparer | None, options: CheckOptions
) -> MeasuredRun:
    """Run the selected tests on head. With a map or a comparison, measure what they run too."""
    comparison = plan.comparison
    first = Options(
        url=options.url,
        update=True,
        around=plan.server.watch if plan.server else None,
        observe=comparer.on_head.take if comparer else None,
        linger=LINGER,
    )
    if not plan.tests:
        return MeasuredRun(SuiteRun([]), [], [])
    # A shard cannot know which lines the other shards ran.
    if comparison.base and not options.shard and (options.map_file or comparer):
        return await run_measured(runner, comparison.head, comparison.changes, plan.tests, first)
    return MeasuredRun(await runner.run(comparison.head.project, plan.tests, first), [], [])


async def _picture_old_elements(
    experiments: Experiments, plan: CheckPlan, outcomes: list[TestRun]
) -> None:
    """A reviewer judges a heal by the old element beside the new, and only base has the old."""
    comparison = plan.comparison
    # A failed test has been on base already, and one test shows a heal that many share.
    healed = [outcome for outcome in outcomes if outcome.result.status == "healed"]
    by_step = {(heal.file, heal.line): o for o in healed for heal in o.result.heals}
    tests = [outcome.test for outcome in healed if outcome in by_step.values()]
    if (
        not tests
        or not comparison.base
        or experiments.url
        or comparison.head.project.settings.app.url
    ):
        return
    what, options = "Picturing the old elements", Options("base", guess=False, trace=True)
    with suppress(CannotRun):
        base = await experiments.checkout(comparison, comparison.base)
        await experiments.run(what, base.project, tests, options)


async def _offer_fix(
    result: Result, plan: CheckPlan, triage: Triage, locks: dict[str, Lock]
) -> None:
    ran = [(outcome.test, outcome.result) for outcome in triage.outcomes]
    broken = {file for f in triage.findings if not f.fails_on_base for file in f.tests}
    if any(r.blocks and r.cause == "product" and r.file in broken for _, r in ran):
        if triage.mends.outcomes or result.having("healed"):
            raise FixRefused("the change also breaks the product, and that comes first")
        return
    experiments, mended = triage.experiments, [outcome.test for outcome in triage.mends.outcomes]
    result.fix = await plan.fix_maker.make(
        experiments.runner, experiments.url, ran, triage.mends.all, mended, locks, triage.out
    )
    for edit in result.fix.edits if result.fix else ():
        experiments.runner.redactor.scrub(edit)
