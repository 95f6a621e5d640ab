"""Runs experiments, one after another, within the time budget."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from runner.errors import UserError
from runner.result import Attempt
from runner.runner import Options, Runner, SuiteRun
from runner.steps.attempt import LINGER
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.diagnose.signals import decisive, fail_on
from triage.vcs.checkout import Checkout
from triage.vcs.comparison import Comparison

__all__ = ["LINGER", "CannotRun", "Experiments"]


class CannotRun(Exception):
    """An experiment, and why it did not run."""


@dataclass
class Experiments:
    runner: Runner
    url: str | None
    deadline: float
    note: Callable[[str], None] | None = None
    forbidden: dict[str, set[str]] = field(default_factory=dict)
    """By test file, the fingerprints of the app's errors that fail it."""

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

    async def run(
        self, what: str, project: Project, tests: Sequence[Test], options: Options
    ) -> SuiteRun:
        """On a fresh copy of the app."""
        if self.seconds_left <= 0:
            raise CannotRun(f"{what}: `triage.budget` was used up")
        if self.note:
            self.note(self.runner.redact(what))
        options = replace(options, url=self.url, linger=LINGER)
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
            fail_on(result, self.forbidden.get(result.file, ()))
        return suite

    async def attempt(
        self, what: str, project: Project, tests: Sequence[Test], options: Options
    ) -> Attempt:
        """What the last of `tests` did."""
        return decisive((await self.run(what, project, tests, options)).tests[-1])

    async def checkout(self, comparison: Comparison, commit: str) -> Checkout:
        try:
            return await asyncio.to_thread(comparison.checkouts.at, commit)
        except UserError as error:
            raise CannotRun(f"Starting commit {commit[:7]}: {error}") from None
