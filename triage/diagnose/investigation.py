"""The experiments on one failure, in the order that settles most for the least time."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.result import Attempt, Heal
from runner.runner import Options
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.diagnose.blame import Blame, timeouts
from triage.diagnose.experiments import CannotRun, Experiments
from triage.diagnose.facts import RERUNS, Facts
from triage.diagnose.revert import RevertUnit
from triage.diagnose.search import narrow
from triage.fix.candidates import FixSearch
from triage.observed.signals import fails_alike
from triage.policy.wording import says
from triage.vcs.comparison import Comparison
from triage.vcs.source import is_prose

STEADY_RUNS = 3
"""On each side. A test that is flaky on both fails only on head like this one time in twenty."""
BASE_RUNS = 12
NEIGHBOURS = 5


@dataclass
class Investigation:
    """One failure under study. `facts` fills up, so that a budget that ends early loses nothing."""

    experiments: Experiments
    comparison: Comparison
    test: Test
    facts: Facts
    earlier: Sequence[Test] = ()
    """The tests that ran before it, on the same app."""
    heals: Sequence[Heal] = ()
    """What the first run guessed, and what came of it."""
    preceding_tests: list[Test] = field(default_factory=list)
    """The tests that have to run before it, for it to behave as it did."""
    reference: Test | None = None
    """The version of the test that base is judged by."""
    culprits: list[RevertUnit] = field(default_factory=list)

    async def study(self) -> None:
        facts = self.facts
        changes = self.comparison.app_changes
        facts.app_changed = (
            any(not is_prose(change.path) for change in changes) or not facts.compared
        )
        facts.touched = bool(changes) or any(map(self.comparison.edits, (*self.earlier, self.test)))
        facts.new_test = any(
            change.path == self.test.file and not change.old_path
            for change in self.comparison.changes
        )
        if facts.failure.kind in ("variable", "model"):
            return
        try:
            await self._reproduce()
            if self.comparison.base and not facts.deployed:
                await self._compare()
            if facts.steady:
                await self._count_base()
            if facts.steady and not facts.after and (facts.base_passes or facts.deployed):
                fix_search = self.fix_search()
                facts.mend = await fix_search.mend(facts.failing[0])
                facts.untried = next(iter(fix_search.untried), None)
            if not (facts.mend and facts.mend.passes):
                await self._count_head()
                await self._count_base()
                await self._count_head()
        except CannotRun as why:
            facts.not_run.append(str(why))
        blame = await asyncio.to_thread(Blame.of, self.comparison, facts)
        stale = facts.mend and facts.mend.passes
        if facts.base_passes and facts.head_failures > 1 and not stale and blame.units:
            tests = [*self.preceding_tests, self.reference or self.test]
            self.culprits = await blame.confirm(self.experiments, facts, tests)
        blame.record(facts, self.culprits)

    def fix_search(self) -> FixSearch:
        base = [attempt for attempt in self.facts.base if attempt.passed]
        tests, noise = (self.test, self.preceding_tests), self.facts.noise
        return FixSearch(self.experiments, self.comparison, *tests, base, noise, self.heals)

    async def _reproduce(self) -> None:
        facts = self.facts
        alone = await self._on_head([], trace=True)
        if fails_alike(alone, facts.first) or not self.earlier or facts.deployed:
            facts.head.append(alone)
            return
        try:
            ordered = await self._on_head(self.earlier, trace=True)
            again = await self._on_head([]) if fails_alike(ordered, facts.first) else None
        except CannotRun:
            facts.head.append(alone)
            facts.order_untried = alone.passed
            raise
        if again is None or fails_alike(again, facts.first):
            facts.head += [alone, ordered, *filter(None, [again])]
            return
        facts.head.append(ordered)
        self.preceding_tests = list(self.earlier)
        if alone.passed and again.passed:
            await self._find_company(alone)

    async def _find_company(self, alone: Attempt) -> None:
        """Which of the earlier tests it cannot follow."""
        facts, order = self.facts, list(self.earlier)
        facts.after = ["the tests before it"]
        timeout = timeouts(Facts(facts.file, [alone]), self.comparison)

        async def fails(some: list[int]) -> bool:
            attempt = await self._on_head([order[i] for i in sorted(some)], timeout=timeout)
            return fails_alike(attempt, facts.first)

        nearest = range(len(order) - 1, -1, -1)
        ranked = sorted(nearest, key=lambda index: not self.comparison.edits(order[index]))
        if found := await narrow(ranked, fails):
            self.preceding_tests = [order[index] for index in sorted(found)]
            facts.after = list(dict.fromkeys(test.file for test in self.preceding_tests))
        else:  # the order was a coincidence
            self.preceding_tests, facts.after = [], []
            facts.head.append(alone)

    async def _compare(self) -> None:
        facts, comparison = self.facts, self.comparison
        assert comparison.base
        base = await self.experiments.checkout(comparison, comparison.base)
        attempt = await self._on_base(base.project, self.preceding_tests, trace=True)
        if not attempt.passed and comparison.edits(self.test) and not facts.after:
            old = base.version_of(self.test, comparison.old_name(self.test.file))
            expected = facts.failure.expected or ""
            facts.tests_new_code = not fails_alike(attempt, facts.first) or any(
                says(passage.added, expected) for passage in comparison.passages
            )
            facts.tests_new_code &= facts.app_changed
            if old is None:
                facts.base = [attempt]
                return
            what, tests = (
                f"Running {comparison.base_name}'s {old.file}",
                [*self.preceding_tests, old],
            )
            options = Options(purpose="base_test")
            facts.old_on_head = await self.experiments.attempt(
                what, comparison.head.project, tests, options
            )
            if facts.old_on_head.passed:
                return
            self.reference = old
            attempt = await self._on_base(base.project, self.preceding_tests, trace=True)
        facts.base.append(attempt)
        outside = any(signal.kind == "outside" for signal in facts.near)
        if not attempt.passed and self.earlier and not self.preceding_tests and not outside:
            # It may need what an earlier test leaves behind, and fail alone on any commit.
            earlier = [base.version_of(test) or test for test in self.earlier]
            ordered = await self._on_base(base.project, earlier, trace=True)
            if ordered.passed:
                self.preceding_tests, facts.base = earlier, [ordered]

    async def _count_head(self) -> None:
        """Rerun until the counts tell a fault from bad luck."""
        facts = self.facts
        while len(facts.head) < self._head_runs():
            # A fault that never shows alone may need other tests to have run, or to be running.
            if facts.head_failures == 1 and len(facts.head) > RERUNS - STEADY_RUNS:
                self.preceding_tests = list(self.earlier[-NEIGHBOURS:])
            facts.head.append(await self._on_head(self.preceding_tests))

    async def _count_base(self) -> None:
        facts, base = self.facts, self.comparison.base
        while base and len(facts.base) < self._base_runs():
            checkout = await self.experiments.checkout(self.comparison, base)
            facts.base.append(await self._on_base(checkout.project, self.preceding_tests))

    def _head_runs(self) -> int:
        facts = self.facts
        if facts.steady and facts.base_shares and any(attempt.passed for attempt in facts.base):
            return 1 + RERUNS  # it is flaky on base, so head may only have been unlucky
        if facts.steady:
            return STEADY_RUNS if facts.base_passes else 2
        if facts.deployed and (facts.head_failures > 1 or not facts.same_data):
            return 2  # more runs could not clear it
        if not facts.may_be_new or facts.head_failures >= STEADY_RUNS:
            return STEADY_RUNS
        return 1 + RERUNS

    def _base_runs(self) -> int:
        facts = self.facts
        if facts.steady:
            return STEADY_RUNS if facts.base_passes else 0
        if not facts.may_be_new or not any(attempt.passed for attempt in facts.base):
            return 0
        if facts.head_failures == 1:  # without a reset, only base can show that it is flaky
            return STEADY_RUNS if facts.same_data else BASE_RUNS
        return BASE_RUNS if facts.chance > 0.01 or not facts.base_passes else 0

    async def _on_head(
        self, before: Sequence[Test], *, trace: bool = False, timeout: float | None = None
    ) -> Attempt:
        what = f"Rerunning {self.test.file}" + (" after the tests before it" if before else "")
        what += f", run {len(self.facts.head) + 1}"
        first = self.facts.first  # it may have got this far by a heal, or by compiling a `do` step
        guess = first.purpose == "heal" or any(step.status == "healed" for step in first.steps)
        options = Options(purpose="rerun", guess=guess, trace=trace, timeout=timeout)
        return await self.experiments.attempt(
            what, self.comparison.head.project, [*before, self.test], options
        )

    async def _on_base(
        self, project: Project, before: Sequence[Test], *, trace: bool = False
    ) -> Attempt:
        test = self.reference or self.test
        count = f", run {len(self.facts.base) + 1}" if self.facts.base else ""
        what = f"Running {test.file} on {self.comparison.base_name}{count}"
        options = Options(purpose="base", guess=False, trace=trace)
        return await self.experiments.attempt(what, project, [*before, test], options)
