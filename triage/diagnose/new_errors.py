"""Fails the tests that passed with an error of the app which base does not have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from runner.result import TestResult
from runner.runner import Options
from runner.steps.attempt import LINGER
from runner.suite.loader import Test
from runner.suite.settings import ErrorPolicy, stricter
from triage.diagnose.experiments import CannotRun, Experiments
from triage.diagnose.same_signature import TestRun
from triage.observed.signals import decisive, errors_in, fail_on, last_pass
from triage.vcs.comparison import Comparison


@dataclass
class NewErrors:
    experiments: Experiments
    comparison: Comparison
    old: set[str] = field(default_factory=set)
    """The fingerprints of the errors that base was seen to have."""
    not_run: list[str] = field(default_factory=list)
    """Why base could not be asked."""
    _as_passed: dict[TestRun, TestResult] = field(default_factory=dict)

    async def judge(self, outcomes: Sequence[TestRun]) -> list[TestRun]:
        """Fail those that passed with a forbidden error, and return them."""
        found = {outcome: _errors_of(outcome.result) for outcome in outcomes}
        policies = {o: await self.policy(o.test) for o in outcomes if found[o]}
        doubtful = {o: found[o] for o in policies if policies[o] == "new"}
        if self._has_nothing_new():
            self.old.update(*doubtful.values())
        await self._ask_base(doubtful)
        failed = []
        for outcome, policy in policies.items():
            forbidden = {"fail": found[outcome], "new": found[outcome] - self.old, "warn": set()}
            if policy == "new":
                self._as_passed[outcome] = outcome.result.model_copy(deep=True)
            if fail_on(outcome.result, forbidden[policy]):
                self.forbid(outcome.test, forbidden[policy])
                failed.append(outcome)
        return failed

    def forbid(self, test: Test, errors: set[str]) -> None:
        """From now on these errors fail the test in every experiment, on any commit."""
        forbidden = self.experiments.forbidden.setdefault(test.file, set())
        forbidden |= errors
        self.experiments.forbidden[self.comparison.old_name(test.file)] = forbidden

    def learn(self, seen_on_base: set[str], failed: Sequence[TestRun]) -> list[TestRun]:
        """Take back the failures that rest on errors which base has after all, and return them.

        The first run of base misses an error that comes now and then, or only after another test.
        A test that has another new error besides is failed again, for that one.
        """
        learnt = seen_on_base - self.old
        self.old |= learnt
        changed = []
        for outcome in failed:
            passed = self._as_passed.get(outcome)
            if passed and _errors_of(passed) & learnt:
                self.experiments.forbidden[outcome.test.file] -= learnt
                result, restored = outcome.result, passed.model_copy(deep=True)
                result.status, result.failure = restored.status, restored.failure
                result.attempts = restored.attempts
                fail_on(result, _errors_of(passed) - self.old)
                changed.append(outcome)
        return changed

    async def policy(self, test: Test) -> ErrorPolicy:
        """The stricter of the test's own and its version on base, so that no change lifts it."""
        default = self.comparison.head.project.settings.errors
        own = test.script.errors or default
        before = await self._on_base(test) if self.comparison.edits(test) else None
        return stricter(own, before.script.errors or default) if before else own

    def _has_nothing_new(self) -> bool:
        """Whether there is no base, the app is base's, or this change first sets intently up."""
        settings, changes = self.comparison.head.project.document.file, self.comparison.app_changes
        return not changes or any(c.path == settings and not c.old_path for c in changes)

    async def _ask_base(self, errors: dict[TestRun, set[str]]) -> None:
        """Run one test for each distinct error. It decides the check, so the budget is no limit."""
        chosen: set[TestRun] = set()
        covered = set(self.old)
        # A test that the change left alone is the likeliest to get as far on base.
        for outcome in sorted(errors, key=lambda outcome: self.comparison.edits(outcome.test)):
            if errors[outcome] - covered:
                chosen.add(outcome)
                covered |= errors[outcome]
        if not chosen:
            return
        comparison, experiments = self.comparison, replace(self.experiments, deadline=math.inf)
        what = f"Looking for the app's errors on {comparison.base_name}"
        if experiments.url or comparison.head.project.settings.app.url:
            self.not_run.append(f"{what}: a deployed app has no base to start")
            return
        assert comparison.base
        try:
            with self.experiments.off_the_clock():
                base = await experiments.checkout(comparison, comparison.base)
                tests = [await self._on_base(o.test) or o.test for o in errors if o in chosen]
                options = Options("base", guess=False, linger=LINGER)
                suite = await experiments.run(what, base.project, tests, options)
        except CannotRun as why:
            self.not_run.append(str(why))
        else:
            self.old |= errors_in(map(decisive, suite.tests))

    async def _on_base(self, test: Test) -> Test | None:
        if not self.comparison.base:
            return None
        try:
            base = await self.experiments.checkout(self.comparison, self.comparison.base)
        except CannotRun:
            return None
        return base.version_of(test, self.comparison.old_name(test.file))


def _errors_of(passed: TestResult) -> set[str]:
    return errors_in(filter(None, [last_pass(passed)]))
