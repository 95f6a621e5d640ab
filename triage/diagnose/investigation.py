"""The experiments on one failure, in the order that settles most in the least time."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from runner.result import Attempt, Heal
from runner.runner import Options
from runner.suite.loader import Test
from triage.diagnose.blame import Blame
from triage.diagnose.credentials import typed_credentials
from triage.diagnose.experiments import CannotRun, Experiments, together
from triage.diagnose.facts import RERUNS, Facts, Scope
from triage.diagnose.search import narrow
from triage.diagnose.units import RevertUnit
from triage.fix.candidates import FixCandidate, ProposedEdit, edited
from triage.fix.search import FixSearch
from triage.fix.source import Source
from triage.observed.signals import decisive, fails_alike
from triage.policy.wording import says
from triage.vcs.comparison import Comparison
from triage.vcs.source import is_prose

STEADY_RUNS = 3
"""Runs on each side. One flaky test in twenty fails that often on head, and never on base."""
BASE_RUNS = 12
NEIGHBOURS = 5
SEARCH_SHARE = 0.7
"""The part of the time left that the search for a fix may take. The rest is for the culprit."""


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
    known_edits: Sequence[ProposedEdit] = ()
    """The edits that mended other tests."""
    unused: Collection[str] = ()
    """Changed files that the selection map shows this test not to use."""
    preceding_tests: list[Test] = field(default_factory=list)
    """The tests that have to run before it, for it to behave as it did."""
    reference: Test | None = None
    """What base runs in the test's place: its own version, or one that was brought up to date."""
    culprits: list[RevertUnit] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """The experiments that could not run, and why."""
    has_searched: bool = False
    """Whether the search for a fix has been made."""
    _redesign: list[RevertUnit] = field(default_factory=list)
    """The units that the updated test needs, to get as far as it does."""
    _unopened: set[str] = field(default_factory=set)
    """Changed files that the app opened in none of the runs that were watched."""

    async def study(self) -> None:
        facts, comparison = self.facts, self.comparison
        facts.scope, facts.lacks = self._scope(), list(comparison.head.lacks)
        if change := next((c for c in comparison.changes if c.path == self.test.file), None):
            facts.test_edit = "edited" if change.old_path else "added"
        if facts.failure.kind in ("variable", "model"):
            return
        try:
            await self._reproduce_and_compare()
            if facts.steady:
                await self._count_base(2)
            if facts.steady and not facts.after and (facts.base_passes or facts.deployed):
                await self.search_for_fix(self.fix_search())
            blame = await self._blame()
            if not facts.repair.passing and not (facts.steady and blame.frame_in_change):
                await self._count_head()
                await self._count_base(STEADY_RUNS)
                await self._count_head()
            if facts.base_passes and facts.head_failures > 1 and not facts.repair.fix:
                await self._confirm(blame)
        except CannotRun as why:
            self.not_run.append(str(why))
        facts.culprit = (await self._blame()).culprit(self.culprits, self._redesign)

    def _scope(self) -> Scope:
        changes = self.comparison.app_changes
        if not self.comparison.base:
            return "no base"
        if not all(is_prose(change.path) for change in changes):
            return "app"
        touched = changes or any(map(self.comparison.edits, (*self.earlier, self.test)))
        return "this test" if touched else "other tests"

    # Is it the change?

    async def _reproduce_and_compare(self) -> None:
        """Base goes first: its pace tells how long head's steps are worth waiting for."""
        facts, on_base = self.facts, None
        if self.comparison.base and not facts.deployed:
            try:
                on_base = await self._on_base([], trace=True)
            except CannotRun as why:
                self.not_run.append(str(why))
        more_on_base: list[Attempt] = []

        async def count_base_meanwhile() -> None:
            if on_base and on_base.passed and self._at_once > 1:
                with suppress(CannotRun):
                    for number in range(2, STEADY_RUNS + 1):
                        more_on_base.append(await self._on_base([], number))

        await together(self._reproduce(), count_base_meanwhile())
        if on_base and self.preceding_tests:
            await self._compare(await self._on_base(self.preceding_tests, trace=True))
        elif on_base:
            await self._compare(on_base)
            facts.base += more_on_base

    async def _reproduce(self) -> None:
        facts = self.facts
        with self.comparison.watching() as self._unopened:
            alone = await self._on_head([], trace=True)
        if fails_alike(alone, facts.first) or not self.earlier or facts.deployed:
            facts.head.append(alone)
            return
        try:
            ordered = await self._on_head(self.earlier, trace=True)
            again = await self._on_head([]) if fails_alike(ordered, facts.first) else None
        except CannotRun:
            facts.head.append(alone)
            facts.after = None if alone.passed else []
            raise
        if again is None or fails_alike(again, facts.first):
            facts.head += [alone, ordered, *filter(None, [again])]
            return
        facts.head.append(ordered)
        self.preceding_tests = list(self.earlier)
        if alone.passed and again.passed:
            await self._find_preceding_tests(alone)

    async def _find_preceding_tests(self, alone: Attempt) -> None:
        """Find which of the earlier tests it cannot follow."""
        facts, order = self.facts, list(self.earlier)
        facts.after = ["the tests before it"]

        async def fails(some: list[int]) -> bool:
            return fails_alike(await self._on_head([order[i] for i in sorted(some)]), facts.first)

        nearest = range(len(order) - 1, -1, -1)
        ranked = sorted(nearest, key=lambda index: not self.comparison.edits(order[index]))
        if found := await narrow(ranked, fails):
            self.preceding_tests = [order[index] for index in sorted(found)]
            facts.after = list(dict.fromkeys(test.file for test in self.preceding_tests))
        else:  # the order was a coincidence
            self.preceding_tests, facts.after = [], []
            facts.head.append(alone)

    async def _compare(self, attempt: Attempt) -> None:
        """Record base's first run, or that of base's own version of a test that was edited."""
        facts, comparison = self.facts, self.comparison
        assert comparison.base
        base = await self.experiments.checkout(comparison, comparison.base)
        facts.lacks = list(dict.fromkeys([*facts.lacks, *base.lacks]))
        if not attempt.passed and comparison.edits(self.test) and not facts.after:
            added = (says(p.added, facts.failure.expected or "") for p in comparison.passages)
            is_new = not fails_alike(attempt, facts.first) or any(added)
            facts.checks_new_code = is_new and facts.app_changed
            old = base.version_of(self.test, comparison.old_name(self.test.file))
            if old is None:
                facts.base = [attempt]
                return
            what = f"Running {comparison.base_name}'s {old.file}"
            tests, options = [*self.preceding_tests, old], Options("base_test")
            if (
                await self.experiments.attempt(what, comparison.head.project, tests, options)
            ).passed:
                facts.test_edit = "at fault"
                return
            self.reference = old
            attempt = await self._on_base(self.preceding_tests, trace=True)
        facts.base.append(attempt)
        outside = any(signal.kind == "outside" for signal in facts.near)
        if not attempt.passed and self.earlier and not self.preceding_tests and not outside:
            # It may need what an earlier test leaves behind, and fail alone on any commit.
            earlier = [base.version_of(test) or test for test in self.earlier]
            ordered = await self._on_base(earlier, trace=True)
            if ordered.passed:
                self.preceding_tests, facts.base = earlier, [ordered]

    # Is it luck?

    async def _count_head(self) -> None:
        """Rerun until the counts tell a fault from bad luck."""
        facts = self.facts
        while numbers := self._next_runs(facts.head, self._head_runs()):
            # A fault that never shows alone may need other tests to have run, or to be running.
            if facts.head_failures == 1 and len(facts.head) > RERUNS - STEADY_RUNS:
                self.preceding_tests = list(self.earlier[-NEIGHBOURS:])
            facts.head += await together(*(self._on_head(self.preceding_tests, n) for n in numbers))

    async def _count_base(self, steady_runs: int) -> None:
        """`steady_runs` are enough where head always fails and base always passes."""
        facts = self.facts
        while self.comparison.base and (
            numbers := self._next_runs(facts.base, self._base_runs(steady_runs))
        ):
            facts.base += await together(*(self._on_base(self.preceding_tests, n) for n in numbers))

    def _next_runs(self, done: Sequence[Attempt], wanted: int) -> range:
        """The numbers of the runs to make now. Their results may change how many are wanted."""
        return range(len(done) + 1, min(len(done) + self._at_once, wanted) + 1)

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

    def _base_runs(self, steady_runs: int) -> int:
        facts = self.facts
        if facts.steady:
            return steady_runs if facts.base_passes else 0
        if not facts.may_be_new or not any(attempt.passed for attempt in facts.base):
            return 0
        if facts.head_failures == 1:  # without a reset, only base can show that it is flaky
            return STEADY_RUNS if facts.same_data else BASE_RUNS
        return BASE_RUNS if facts.chance > 0.01 or not facts.base_passes else 0

    # Is the test only out of date?

    def fix_search(self, source: Source | None = None, base: Sequence[Attempt] = ()) -> FixSearch:
        """`source` and `base` are for a test that last passed at an earlier commit than base."""
        experiments, project = self.experiments, self.comparison.head.project
        limited = replace(
            experiments,
            deadline=experiments.deadline - (1 - SEARCH_SHARE) * experiments.seconds_left,
        )
        base = base or [run for run in self.facts.base if run.passed] or self.facts.base[:1]
        # Most trials are meant to fail, so a step waits only a few times as long as it did on base.
        waits = [s.seconds for run in base if run.passed for s in run.steps if s.verb != "open"]
        timeout = min(project.settings.timeout, max(2, 3 * max(waits, default=600)))

        async def run(candidate: FixCandidate) -> Attempt:
            tests = [edited(t, candidate.documents) for t in (*self.preceding_tests, self.test)]
            what = f"Running {self.test.file} with an edit: {candidate.edits[-1].rewrite}"
            options = Options("edit", guess=False, trace=True, timeout=timeout)
            with self.comparison.watching() as unopened:
                attempt = await limited.attempt(what, project, tests, options)
            self._unopened &= unopened
            return attempt

        async def run_on_base(candidate: FixCandidate) -> Attempt:
            commit = (source.comparison if source else self.comparison).base
            assert commit
            checkout = await experiments.checkout(self.comparison, commit)
            tests = [*self.preceding_tests, edited(self.test, candidate.documents)]
            what = f"Running {self.test.file} at {commit[:7]} with a step left out"
            options = Options("control", guess=False)
            suite = await experiments.run(what, checkout.project, tests, options)
            return suite.tests[-1].attempts[-1]

        return FixSearch(
            self.test,
            source or Source(self.comparison, frozenset(self.unused), frozenset(self._unopened)),
            base,
            run,
            run_on_base,
            may_act=project.settings.app.may_be_damaged(experiments.url),
            noise=self.facts.noise,
            heals=self.heals,
            known=self.known_edits,
        )

    async def search_for_fix(self, search: FixSearch) -> None:
        self.has_searched = True
        try:
            await search.search(self.facts.failing[0], self.facts.repair)
        except CannotRun as why:
            self.not_run.append(str(why))

    async def search_since(self, source: Source, passed: Sequence[Attempt] = ()) -> None:
        """Look for a fix for a test that fails on base too. `passed` are older runs that did not.

        A stale step can hide a fault of this change. So if the edits get the test further but not
        to its end, base runs it with them, and a pass there makes the failure the change's.
        """
        facts, repair, search = self.facts, self.facts.repair, self.fix_search(source, passed)
        await self.search_for_fix(search)
        if repair.fix or not repair.partial.edits or facts.scope != "app":
            return
        own, self.reference = self.reference, edited(self.test, repair.partial.documents)
        attempt = await self._on_base(self.preceding_tests, trace=True)
        if not attempt.passed or search.faults(repair.partial, attempt):
            self.reference = own
            return
        facts.base, facts.origin = [attempt], None
        try:
            await self._count_base(2)
            await self._confirm(await self._blame())
        finally:
            facts.culprit = (await self._blame()).culprit(self.culprits, self._redesign)

    # Which lines are behind it?

    async def _blame(self) -> Blame:
        shared, host = self.comparison.head.project.settings.vars, self.experiments.runner.host
        credentials = typed_credentials(self.test, self.facts.failing[0], shared, host.variables)
        unused = {*self.unused, *self._unopened}
        return await asyncio.to_thread(Blame.of, self.comparison, self.facts, unused, credentials)

    async def _confirm(self, blame: Blame) -> None:
        """Revert parts of the change. Where the test is also stale, the updated one goes first."""
        facts, repair = self.facts, self.facts.repair
        # One pass says little about a fault that shows only now and then.
        rate = facts.head_failures / len(facts.head)
        runs = next((n for n in range(1, 5) if (1 - rate) ** n < 0.1), 5)

        async def without(units: list[RevertUnit], test: Test, like: Attempt) -> Attempt:
            what = f"Reverting {', '.join(dict.fromkeys(unit.file for unit in units[:3]))}"
            options = Options("revert", guess=self._base_healed, trace=bool(repair.faults))
            tests = [*self.preceding_tests, test]
            suite = await self.experiments.without(
                self.comparison, units, what, tests, options, like=like
            )
            facts.reverted.append(decisive(suite.tests[-1]))
            return facts.reverted[-1]

        async def passes(units: list[RevertUnit]) -> bool:
            for _ in range(runs):
                if not (await without(units, self.reference or self.test, facts.first)).passed:
                    return False
            return True

        async def gets_further(units: list[RevertUnit]) -> bool:
            test = edited(self.test, repair.partial.documents)
            search, attempt = self.fix_search(), await without(units, test, facts.furthest)
            if search.is_worse(attempt, repair) and not units[1:]:
                self._redesign += units
            return search.is_better(attempt, repair)

        if repair.partial.edits:
            self.culprits = await blame.one_unit(gets_further)
        if not self.culprits:
            await blame.narrow(passes, self.culprits)

    # The runs

    @property
    def _at_once(self) -> int:
        return self.experiments.at_once(self.comparison.head.project)

    @property
    def _base_healed(self) -> bool:
        return any(map(_has_healed, self.facts.base))

    async def _on_head(
        self, before: Sequence[Test], number: int = 2, *, trace: bool = False
    ) -> Attempt:
        what = f"Rerunning {self.test.file}" + (" after the tests before it" if before else "")
        what += f", run {number}"
        first, project = self.facts.first, self.comparison.head.project
        options = Options("rerun", guess=_has_healed(first), trace=trace)
        return await self.experiments.attempt(
            what, project, [*before, self.test], options, like=first
        )

    async def _on_base(
        self, before: Sequence[Test], number: int = 1, *, trace: bool = False
    ) -> Attempt:
        """Base may heal, as it does when it is checked itself."""
        assert self.comparison.base
        base = await self.experiments.checkout(self.comparison, self.comparison.base)
        test = self.reference or self.test
        count = f", run {number}" if number > 1 else ""
        what = f"Running {test.file} on {self.comparison.base_name}{count}"
        # A test that was updated for this change must not be healed back to base's controls.
        guess = self.reference is not None or not self.comparison.edits(self.test)
        options = Options("base", guess=guess, trace=trace)
        return await self.experiments.attempt(what, base.project, [*before, test], options)


def _has_healed(attempt: Attempt) -> bool:
    """Whether it got so far by a heal, or by compiling a `do` step."""
    return attempt.purpose == "heal" or any(step.status == "healed" for step in attempt.steps)
