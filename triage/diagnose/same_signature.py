"""Which other failures a finding explains. They are run together, which is cheaper."""

from dataclasses import dataclass, field, replace

from runner.result import TestResult
from runner.runner import Options
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.diagnose.blame import timeouts
from triage.diagnose.experiments import CannotRun
from triage.diagnose.facts import RERUNS
from triage.diagnose.investigation import Investigation
from triage.diagnose.revert import reverted
from triage.fix.candidates import FixCandidate
from triage.fix.site import edited
from triage.observed.signals import decisive


@dataclass(eq=False)
class TestRun:
    test: Test
    result: TestResult


@dataclass
class FoundFixes:
    """Every edit that made a stale test pass and that the guard allows, and those tests."""

    all: FixCandidate = field(default_factory=FixCandidate)
    outcomes: list[TestRun] = field(default_factory=list)

    def add(self, mend: FixCandidate, outcome: TestRun) -> None:
        """A flow that two tests edit keeps the first edit. The fix's last run has the say."""
        edits = [edit for edit in mend.edits if edit.file not in self.all.documents]
        self.all = FixCandidate({**mend.documents, **self.all.documents}, (*self.all.edits, *edits))
        self.outcomes.append(outcome)


async def flaky_too(
    case: Investigation, twins: list[TestRun], order: list[TestRun]
) -> list[TestRun]:
    """The twins that are flaky by their own reruns. The others are studied one by one.

    The first rerun keeps the first run's `order`, since a test that only passes alone is not flaky.
    A twin that only inherited the failure of a shared login has not failed by itself, so one
    pass clears it.
    """
    facts, project = case.facts, case.comparison.head.project
    heirs = [twin for twin in twins if decisive(twin.result) == facts.first]
    comparable = facts.same_data and facts.failure.kind != "error"
    flaky = twins if comparable else heirs
    last = max(map(order.index, flaky), default=-1)
    options = Options("rerun", guess=False)
    passed = await _passing(case, project, {ran: ran.test for ran in order[: last + 1]}, options)
    flaky = [twin for twin in flaky if twin in passed]
    for _ in range(RERUNS - 1 if facts.compared and case.comparison.changes else 0):
        doubtful = {twin: twin.test for twin in flaky if twin not in heirs}
        again = await _passing(case, project, doubtful, options)
        flaky = [twin for twin in flaky if twin in heirs or twin in again]
    for twin in flaky:
        twin.result.attempts += passed[twin].attempts
    return flaky


async def stale_too(case: Investigation, mends: FoundFixes, twins: list[TestRun]) -> list[TestRun]:
    """Each gets the edits to shared flows, and the first that its own failure suggests."""
    documents, own = dict(mends.all.documents), dict.fromkeys(twins, FixCandidate())
    for twin in twins:
        attempt = decisive(twin.result)
        if attempt.failure and attempt.failure.file not in documents:
            fix_search = replace(case.fix_search(), test=twin.test, heals=twin.result.heals)
            candidate = next(fix_search.candidates(FixCandidate(), attempt), None)
            if candidate and not fix_search.refusal(FixCandidate().plus(candidate)):
                own[twin] = FixCandidate().plus(candidate)
                documents |= own[twin].documents
    tests = {twin: edited(twin.test, documents) for twin in twins}
    options = Options("edit", guess=False)
    passed = await _passing(case, case.comparison.head.project, tests, options)
    for twin in passed:
        mends.add(own[twin], twin)
    return list(passed)


async def same_culprit(case: Investigation, others: list[TestRun]) -> list[TestRun]:
    """Those that fail in another place, but pass with the same lines reverted."""
    if not others or not case.culprits or not case.facts.steady or case.facts.mend:
        return []
    options = Options("revert", guess=False, timeout=timeouts(case.facts, case.comparison))
    with reverted(case.comparison, case.culprits, case.experiments.runner) as project:
        return list(await _passing(case, project, {other: other.test for other in others}, options))


async def _passing(
    case: Investigation, project: Project, tests: dict[TestRun, Test], options: Options
) -> dict[TestRun, TestResult]:
    if not tests:
        return {}
    what = f"Trying the same on {len(tests)} more"
    try:
        suite = await case.experiments.run(what, project, list(tests.values()), options)
    except CannotRun:  # each then gets a finding of its own, which says so
        return {}
    results = zip(tests, suite.tests, strict=True)
    return {outcome: result for outcome, result in results if result.status == "passed"}
