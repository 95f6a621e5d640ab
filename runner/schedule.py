"""Decides when each attempt runs, and on which copy of the app.

Every test first runs with what its lock knows. Those that stopped at a guess are tried afterwards.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from runner.app.lifecycle import AppDidNotStart
from runner.result import Attempt, Failure, Purpose, TestResult
from runner.steps.attempt import attempt_test
from runner.steps.context import AttemptPlan, Options, Outcome, RunContext, StepId
from runner.suite.loader import Test
from runner.suite.project import Project
from runner.verify import Verifier, fail_afterwards, prove_guarded

StartApp = Callable[[Project, Sequence[Test], Options], AbstractAsyncContextManager[RunContext]]
Work = Callable[[RunContext, int, deque[int]], Awaitable[None]]
"""Runs a test on a copy of the app, and then as many of the queue as may follow it there."""

CANNOT_RESET = AppDidNotStart(
    "The test has `fresh: true`, but an app that already runs cannot be reset. "
    "Use `app.start`, or leave this test out of the run",
    "",
)


@dataclass
class Schedule:
    start: StartApp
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
    not_started: AppDidNotStart | None = None

    async def first_attempts(self) -> None:
        """Attempt each test once, on one copy of the app or on one for each worker."""
        app, queue = self.project.settings.app, deque[int]()
        is_ours = not (self.options.url or app.url)
        for index, test in enumerate(self.tests):
            if test.script.skip:
                self.report(index, _result(test, None, []))
            elif test.script.fresh and not is_ours:
                self.finish(index, _not_started(CANNOT_RESET, self.options.purpose), [])
            else:
                queue.append(index)
        if not self.tests:
            with suppress(AppDidNotStart):
                async with self.start(self.project, [], self.options):
                    return
        if app.independent and is_ours:
            side_by_side = deque(i for i in queue if not self.tests[i].script.alone)
            afterwards = deque(i for i in queue if self.tests[i].script.alone)
            async with _tasks() as busy:
                for _ in range(self._workers):
                    busy.add(asyncio.create_task(self._work_through(side_by_side)))
        else:
            afterwards = deque(i for i in queue if self.tests[i].script.fresh)
            if shared := deque(i for i in queue if not self.tests[i].script.fresh):
                await self._on_new_copy(shared, self._share)
        await self._work_through(afterwards)
        for index, (outcome, attempts) in sorted(self.undecided.items()):
            self.finish(index, outcome, attempts)

    @property
    def _workers(self) -> int:
        return self.options.workers or self.project.settings.workers

    async def _share(self, run_context: RunContext, first: int, queue: deque[int]) -> None:
        """Run tests side by side on one copy, but for those that need it to themselves."""
        async with _tasks() as busy:
            for index in (first, *queue):
                test = self.tests[index]
                alone = test.script.alone or test.reads_outgoing
                await _until_fewer(busy, 1 if alone else self._workers)
                busy.add(asyncio.create_task(self._first_attempt(run_context, index)))
                if alone:
                    await _until_fewer(busy, 1)

    async def _work_through(self, queue: deque[int]) -> None:
        """Be one worker with its own copy, which starts anew for each `fresh` test."""
        while queue:
            await self._on_new_copy(queue, self._until_fresh)

    async def _until_fresh(self, run_context: RunContext, first: int, queue: deque[int]) -> None:
        await self._first_attempt(run_context, first)
        while queue and not self.tests[queue[0]].script.fresh:
            await self._first_attempt(run_context, queue.popleft())

    async def _on_new_copy(self, queue: deque[int], work: Work) -> None:
        """Start a copy for the queue's first test. Once one has not started, no other is tried."""
        first = queue.popleft()
        if self.not_started is None:
            try:
                async with self.start(self.project, self.tests, self.options) as run_context:
                    return await work(run_context, first, queue)
            except AppDidNotStart as problem:
                self.not_started = problem
        queue.appendleft(first)
        while queue:
            self.finish(queue.popleft(), _not_started(self.not_started, self.options.purpose), [])
        return None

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
        """Try the guesses one at a time, each attempt on a fresh copy of the app."""
        verifier = Verifier(self._attempt_alone)
        for index, first in sorted(self.waiting.items()):
            outcome, attempts = await verifier.heal(self.tests[index], first)
            self.finish(index, outcome, [first.attempt, *attempts])

    async def _attempt_alone(self, test: Test, plan: AttemptPlan) -> Outcome:
        options = replace(self.options, pause=None)
        if plan.omit:
            options = replace(options, trace=False, portraits=False, guess=False)
        try:
            async with self.start(self.project, [test], options) as run_context:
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
    """Fail a test whose shared step made no write, unless that step wrote in another test.

    A sign-in that writes for the right password is not broken if it refuses a wrong one.
    """
    attempt = outcome.attempt
    for step, failure in outcome.unwritten.items():
        if step not in wrote:
            return fail_afterwards(attempt, failure)
        attempt.warnings.append(
            f"step {failure.step}: it sends {failure.expected} for other input; "
            f"here {failure.actual}. `--update` locks that"
        )
    return None


@asynccontextmanager
async def _tasks() -> AsyncIterator[set[asyncio.Task[None]]]:
    """A set of tasks that are awaited at the end. The first error cancels the others.

    A `TaskGroup` would wrap that error in a group, which no caller expects.
    """
    busy: set[asyncio.Task[None]] = set()
    try:
        yield busy
        await _until_fewer(busy, 1)
    finally:
        for task in busy:
            task.cancel()
        await asyncio.gather(*busy, return_exceptions=True)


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
