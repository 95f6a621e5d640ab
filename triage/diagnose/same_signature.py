"""Finds the other failures that a finding explains. They are run together, which is cheaper."""

from dataclasses import dataclass, field, replace

from runner.result import TestResult
from runner.runner import Options
from runner.suite.loader import Test
from triage.diagnose.experiments import CannotRun
from triage.diagnose.facts import RERUNS
from triage.diagnose.investigation import Investigation
from triage.fix.candidates import FixCandidate, edited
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

    def add(self, fix: FixCandidate, outcome: TestRun) -> None:
        """A flow that two tests edit keeps the first edit. The fix's last run has the say."""
        edits = [e for e in fix.edits if e.rewrite.step.place.file not in self.all.documents]
        self.all = FixCandidate({**fix.documents, **self.all.documents}, (*self.all.edits, *edits))
        self.outcomes.append(outcome)


async def flaky_too(
    case: Investigation, twins: list[TestRun], order: list[TestRun]
) -> list[TestRun]:
    """The twins that are flaky by their own reruns. The others are studied one by one.

    The first rerun keeps the first run's `order`, since a test that only passes alone is not flaky.
    A twin that only inherited the failure of a shared login has not failed by itself, so one
    pass clears it.
    """
    facts = case.facts
    twins = [twin for twin in twins if twin.test.file not in case.comparison.paths]
    heirs = [twin for twin in twins if decisive(twin.result) == facts.first]
    comparable = facts.same_data and facts.failure.kind != "error"
    flaky = twins if comparable else heirs
    last = max(map(order.index, flaky), default=-1)
    options = Options("rerun", guess=False)
    passed = await _passing(case, {ran: ran.test for ran in order[: last + 1]}, options)
    flaky = [twin for twin in flaky if twin in passed]
    for _ in range(RERUNS - 1 if facts.compared and case.comparison.changes else 0):
        doubtful = {twin: twin.test for twin in flaky if twin not in heirs}
        again = await _passing(case, doubtful, options)
        flaky = [twin for twin in flaky if twin in heirs or twin in again]
    for twin in flaky:
        twin.result.attempts += passed[twin].attempts
    return flaky


async def stale_too(case: Investigation, fixes: FoundFixes, twins: list[TestRun]) -> list[TestRun]:
    """The twins that pass with the edits found so far, made wherever they have the same steps."""
    own: dict[TestRun, FixCandidate] = {}
    for twin in twins:
        candidate = FixCandidate()
        for edit in fixes.all.edits:
            if not any(edit.rewrite.is_for(made.rewrite.step) for made in candidate.edits):
                candidate = candidate.plus(edit, twin.test) or candidate
        if not replace(case.fix_search(), test=twin.test).refusal(candidate):
            own[twin] = candidate
    tests = {
        twin: edited(twin.test, {**own[twin].documents, **fixes.all.documents}) for twin in own
    }
    passed = await _passing(case, tests, Options("edit", guess=False))
    for twin in passed:
        fixes.add(own[twin], twin)
    return list(passed)


async def same_culprit(case: Investigation, others: list[TestRun]) -> list[TestRun]:
    """Those that fail in another place, but pass with the same lines reverted."""
    if not case.culprits or not case.facts.steady or case.facts.repair.partial.edits:
        return []
    tests = {other: other.test for other in others}
    return list(await _passing(case, tests, Options("revert", guess=False), reverted=True))


async def _passing(
    case: Investigation, tests: dict[TestRun, Test], options: Options, *, reverted: bool = False
) -> dict[TestRun, TestResult]:
    if not tests:
        return {}
    what, project = f"Trying the same on {len(tests)} more", case.comparison.head.project
    try:
        chosen, experiments = list(tests.values()), case.experiments
        if reverted:
            suite = await experiments.without(case.comparison, case.culprits, what, chosen, options)
        else:
            suite = await experiments.run(what, project, chosen, options)
    except CannotRun:  # each then gets a finding of its own, which says so
        return {}
    results = zip(tests, suite.tests, strict=True)
    return {outcome: result for outcome, result in results if result.status == "passed"}
