"""Runs the tests of an experiment in a checkout, within the time budget.

Triage decides which experiments to run. All that they cost is decided here: which may run side by
side, and how long a step waits for something that is expected not to come.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from runner.errors import UserError
from runner.result import Attempt
from runner.runner import Options, Runner, SuiteRun
from runner.steps.attempt import LINGER
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.diagnose.revert import reverted
from triage.diagnose.units import RevertUnit
from triage.observed.signals import decisive, fail_on, fails_alike
from triage.vcs.checkout import Checkout
from triage.vcs.comparison import Comparison

T = TypeVar("T")

SIDE_BY_SIDE = max(2, min(os.cpu_count() or 1, 4))
"""How many experiments run at once with `app.independent`."""
MARGIN, MARGIN_SECONDS = 3, 0.75
"""A measured deadline is this many times the slowest step that passed, and this much more."""


class CannotRun(Exception):
    """An experiment, and why it did not run."""


async def together(*experiments: Awaitable[T]) -> list[T]:
    """Await them all, so that none is left running when one cannot run."""
    outcomes = await asyncio.gather(*experiments, return_exceptions=True)
    results = []
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


class _Turns:
    """Lets experiments in, in the order in which they came."""

    def __init__(self) -> None:
        self._door = asyncio.Lock()
        self._left = asyncio.Event()
        self._inside: list[tuple[Path, bool]] = []

    @asynccontextmanager
    async def take(self, checkout: Path, limit: int, *, edits: bool) -> AsyncIterator[None]:
        """One that `edits` a checkout has it to itself."""
        async with self._door:
            while len(self._inside) >= limit or any(
                root == checkout and (edits or edited) for root, edited in self._inside
            ):
                self._left.clear()
                await self._left.wait()
            self._inside.append((checkout, edits))
        try:
            yield
        finally:
            self._inside.remove((checkout, edits))
            self._left.set()


@dataclass
class Experiments:
    """Each call starts a fresh app. Calls may be made `together`: they wait for their turn."""

    runner: Runner
    url: str | None
    deadline: float
    note: Callable[[str], None] | None = None
    forbidden: dict[str, set[str]] = field(default_factory=dict)
    """By test file, the fingerprints of the app's errors that fail it."""
    _slowest: dict[str, float] = field(default_factory=dict)
    """By test file, the seconds of the slowest step in any experiment that it passed."""
    _turns: _Turns = field(default_factory=_Turns)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """The time spent inside is not taken from the budget."""
        left = self.seconds_left
        try:
            yield
        finally:
            self.deadline = time.monotonic() + left

    def at_once(self, project: Project) -> int:
        app = project.settings.app
        return SIDE_BY_SIDE if app.independent and not (self.url or app.url) else 1

    async def checkout(self, comparison: Comparison, commit: str) -> Checkout:
        try:
            return await asyncio.to_thread(comparison.checkouts.at, commit)
        except UserError as error:
            raise CannotRun(f"Starting commit {commit[:7]}: {error}") from None

    async def run(
        self,
        what: str,
        project: Project,
        tests: Sequence[Test],
        options: Options,
        *,
        like: Attempt | None = None,
    ) -> SuiteRun:
        """`like` is a failure that the last test may repeat, which is then not waited out.

        That needs an earlier experiment in which the tests passed, to show how long they take.
        """
        async with self._turns.take(project.root, self.at_once(project), edits=False):
            return await self._run(what, project, tests, options, like)

    async def attempt(
        self,
        what: str,
        project: Project,
        tests: Sequence[Test],
        options: Options,
        *,
        like: Attempt | None = None,
    ) -> Attempt:
        """What the last of `tests` did."""
        return decisive((await self.run(what, project, tests, options, like=like)).tests[-1])

    async def without(
        self,
        comparison: Comparison,
        units: Sequence[RevertUnit],
        what: str,
        tests: Sequence[Test],
        options: Options,
        *,
        like: Attempt | None = None,
    ) -> SuiteRun:
        """Run on head with `units` reverted."""
        head = comparison.head.project
        async with self._turns.take(head.root, self.at_once(head), edits=True):
            self._require_time(what)
            with reverted(comparison, units) as project:
                return await self._run(what, project, tests, options, like)

    async def _run(
        self,
        what: str,
        project: Project,
        tests: Sequence[Test],
        options: Options,
        like: Attempt | None,
    ) -> SuiteRun:
        self._require_time(what)
        if self.note:
            self.note(self.runner.redact(what))
        # A run that is only counted does not wait for late errors, unless one could fail it.
        is_counted = options.purpose in ("base", "revert") and not (options.trace or options.linger)
        linger = 0 if is_counted and not any(self.forbidden.values()) else LINGER
        options = replace(options, url=self.url, linger=linger)
        if like and all(test.file in self._slowest for test in tests):
            measured = MARGIN * max(self._slowest[test.file] for test in tests) + MARGIN_SECONDS
            if measured < (options.timeout or project.settings.timeout):
                suite = await self._once(what, project, tests, replace(options, timeout=measured))
                *before, last = map(decisive, suite.tests)
                # Any other failure may be the short deadline's doing.
                if all(each.passed for each in before) and (last.passed or fails_alike(last, like)):
                    return suite
        return await self._once(what, project, tests, options)

    async def _once(
        self, what: str, project: Project, tests: Sequence[Test], options: Options
    ) -> SuiteRun:
        try:
            async with asyncio.timeout(self.seconds_left) as limit:
                suite = await self.runner.run(project, tests, options)
        except TimeoutError:
            if not limit.expired():
                raise
            raise CannotRun(f"{what}: `triage.budget` ran out") from None
        except UserError as error:
            raise CannotRun(f"{what}: {error}") from None
        for result in suite.tests:
            if result.status == "passed":
                # Opening a page and running a command have deadlines of their own.
                waits = [s.seconds for s in decisive(result).steps if s.verb not in ("open", "run")]
                self._slowest[result.file] = max([self._slowest.get(result.file, 0), *waits])
            fail_on(result, self.forbidden.get(result.file, ()))
        return suite

    def _require_time(self, what: str) -> None:
        if self.seconds_left <= 0:
            raise CannotRun(f"{what}: `triage.budget` was used up")
