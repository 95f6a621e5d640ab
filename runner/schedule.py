"""The order of a run's attempts: all tests with what is known, then the guesses one by one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from functools import partial

from runner.app.lifecycle import AppDidNotStart
from runner.result import Attempt, Failure, Purpose, TestResult
from runner.steps.attempt import attempt_test
from runner.steps.context import AttemptPlan, Options, Outcome, RunContext, StepId
from runner.suite.loader import Test
from runner.suite.project import Project
from runner.verify import Verifier, fail_afterwards, prove_guarded

OpenStage = Callable[[Project, Sequence[Test], Options], AbstractAsyncContextManager[RunContext]]


@dataclass
class Schedule:
    run_context: OpenStage
    tell: Callable[[TestResult], None]
    project: Project
    tests: Sequence[Test]
    options: Options
    results: dict[int, TestResult] = field(default_factory=dict)
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    waiting: dict[int, Outcome] = field(default_factory=dict)
    """Tests that stopped at a guess."""
    undecided: dict[int, tuple[Outcome, list[Attempt]]] = field(default_factory=dict)
    """Tests for whose input a shared step made no write. The other tests tell what that means."""
    wrote: set[StepId] = field(default_factory=set)
    """The locked steps whose write succeeded in some test."""

    def skip(self) -> None:
        for index, test in enumerate(self.tests):
            if test.script.skip:
                self.report(index, _result(test, None, []))

    def fail_the_rest(self, problem: AppDidNotStart) -> None:
        for index in [index for index in range(len(self.tests)) if index not in self.results]:
            self.finish(index, _not_started(problem, self.options.purpose), [])

    async def first_attempts(self, run_context: RunContext) -> None:
        workers = self.options.workers or self.project.settings.workers
        busy: set[asyncio.Task[None]] = set()
        try:
            for index, test in enumerate(self.tests):
                if index not in self.results:
                    await _until_fewer(busy, 1 if test.script.alone else workers)
                    busy.add(asyncio.create_task(self._first_attempt(run_context, index)))
                    if test.script.alone:
                        await _until_fewer(busy, 1)
            await _until_fewer(busy, 1)
            for index, (outcome, attempts) in sorted(self.undecided.items()):
                self.finish(index, outcome, attempts)
        finally:
            for task in busy:
                task.cancel()
            await asyncio.gather(*busy, return_exceptions=True)

    async def _first_attempt(self, run_context: RunContext, index: int) -> None:
        test, may_guess = self.tests[index], self.options.guess
        disposable = self.project.settings.app.may_be_damaged(self.options.url)
        plan = AttemptPlan(self.options.purpose, guarded=may_guess and not disposable)
        outcome = await attempt_test(run_context, test, plan)
        if outcome.wants_a_try and disposable and may_guess:
            self.waiting[index] = outcome
            return
        attempts = [outcome.attempt]
        if outcome.missing:
            attempts += await prove_guarded(partial(_control, run_context), test, outcome)
        self.wrote |= outcome.wrote
        if outcome.unwritten and outcome.attempt.passed:
            self.undecided[index] = outcome, attempts
        else:
            self.finish(index, outcome, attempts)

    async def guesses(self) -> None:
        """After all other tests, one at a time, each attempt on a fresh copy of the app."""
        verifier = Verifier(self._attempt_alone)
        for index, first in sorted(self.waiting.items()):
            outcome, attempts = await verifier.heal(self.tests[index], first)
            self.finish(index, outcome, [first.attempt, *attempts])

    async def _attempt_alone(self, test: Test, plan: AttemptPlan) -> Outcome:
        options = replace(self.options, pause=None)
        if plan.omit:
            options = replace(options, trace=False, portraits=False, guess=False)
        try:
            async with self.run_context(self.project, [test], options) as run_context:
                return await attempt_test(run_context, test, plan)
        except AppDidNotStart as problem:
            return _not_started(problem, plan.purpose)

    def finish(self, index: int, outcome: Outcome, attempts: list[Attempt]) -> None:
        if outcome.attempt.passed:
            _judge_shared_steps(outcome, self.wrote | outcome.wrote)
        self.outcomes[index] = outcome
        self.report(index, _result(self.tests[index], outcome, attempts or [outcome.attempt]))

    def report(self, index: int, result: TestResult) -> None:
        self.results[index] = result
        self.tell(result)


async def _control(run_context: RunContext, test: Test, plan: AttemptPlan) -> Outcome:
    """A control run on the app that the other tests use, which keeps their logins."""
    options = replace(run_context.options, trace=False, portraits=False, guess=False, pause=None)
    return await attempt_test(replace(run_context, options=options), test, plan)


def _judge_shared_steps(outcome: Outcome, wrote: set[StepId]) -> None:
    """A step that still writes for other input, such as the right password, is not broken."""
    attempt = outcome.attempt
    for step, failure in outcome.unwritten.items():
        if step not in wrote:
            return fail_afterwards(attempt, failure)
        attempt.warnings.append(
            f"step {failure.step}: it sends {failure.expected} for other input; "
            f"here {failure.actual}. `--update` locks that"
        )
    return None


async def _until_fewer(busy: set[asyncio.Task[None]], limit: int) -> None:
    while len(busy) >= limit:
        done, _ = await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED)
        busy -= done
        for task in done:
            task.result()


def _not_started(problem: AppDidNotStart, purpose: Purpose) -> Outcome:
    failure = Failure(kind="app", message=str(problem))
    return Outcome(Attempt(purpose=purpose, failure=failure, app_log=problem.log))


def _result(test: Test, outcome: Outcome | None, attempts: list[Attempt]) -> TestResult:
    result = TestResult(file=test.file, name=test.name, status="skipped", tags=test.script.tags)
    if outcome is None:
        result.skip_reason = test.script.skip
        return result
    heals = [*outcome.heals, *(pin.heal for pin in outcome.guesses.values() if pin.heal)]
    result.heals = sorted(
        {(h.file, h.line, h.title): h for h in heals}.values(), key=lambda h: h.step
    )
    result.failure, result.attempts = outcome.attempt.failure, attempts
    result.status = "failed" if result.failure else "healed" if heals else "passed"
    result.seconds = round(sum(attempt.seconds for attempt in attempts), 3)
    return result
