"""Finds the commit that brought a failure which base shares, or shows that no commit did.

A lock is written only by a run that passed, so the commit that last changed it is one at which
the test worked. If it still does there, the commit that broke it lies in between.
"""

from dataclasses import replace

from runner.runner import Options
from runner.suite.files import lock_file
from triage.diagnose.experiments import CannotRun
from triage.diagnose.facts import Facts, Origin
from triage.diagnose.investigation import Investigation
from triage.fix.source import Source
from triage.observed.signals import fails_alike
from triage.vcs.comparison import Comparison


async def find_origin(case: Investigation, broken: str) -> None:
    """Bisect back from `broken`, a commit at which the test fails, and look for a fix."""
    try:
        await _search(case, broken)
    except CannotRun as why:
        case.not_run.append(str(why))


async def _search(case: Investigation, broken: str) -> None:
    experiments, facts, checkouts = case.experiments, case.facts, case.comparison.checkouts
    repo, file = checkouts.repo, case.comparison.old_name(case.test.file)
    good = repo.line("log", "-1", "--format=%H", broken, "--", checkouts.git_path(lock_file(file)))
    if not good:
        return
    commits = [
        good,
        *repo.line("rev-list", "--first-parent", "--reverse", f"{good}..{broken}").split(),
    ]
    seen = {broken: (facts.base or facts.head)[0]}

    async def fails(commit: str) -> bool:
        if commit not in seen:
            checkout = await experiments.checkout(case.comparison, commit)
            what = f"Running {file} at {commit[:7]}"
            if not (test := checkout.version_of(case.test, file)):
                raise CannotRun(f"{what}: that commit has no such test")
            options = Options("history", guess=commit != good)
            seen[commit] = await experiments.attempt(what, checkout.project, [test], options)
        return not seen[commit].passed

    if await fails(good):
        if fails_alike(seen[good], facts.first):
            facts.failed_at_last_good = good
        return
    low, high = 0, len(commits) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if await fails(commits[middle]) else (middle, high)
    bad, parent = commits[high], commits[low]
    await experiments.checkout(case.comparison, bad)
    comparison = Comparison.between(checkouts, parent, bad, parent[:7])
    if test := comparison.head.version_of(case.test, file):
        then = Facts([seen[bad]], base_name=parent[:7], noise=facts.noise)
        earlier = Investigation(experiments, comparison, test, then, known_edits=case.known_edits)
        await earlier.study()
        case.not_run += earlier.not_run
        if then.steady and (then.base_passes or then.test_edit == "at fault"):
            facts.origin = Origin(bad, repo.line("log", "-1", "--format=%s", bad, "--"), then)
        if then.repair.fix:
            await _fix_on_head(case, then, parent)


async def _fix_on_head(case: Investigation, then: Facts, passed_at: str) -> None:
    """The edits that mended the test at that commit are tried first. Later ones may need more."""
    assert then.repair.fix
    head = case.comparison.head
    since = Comparison.between(case.comparison.checkouts, passed_at, head.commit, passed_at[:7])
    case.known_edits = [*then.repair.fix.edits, *case.known_edits]
    await case.search_for_fix(case.fix_search(Source(replace(since, head=head)), then.base))
