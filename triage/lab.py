"""Runs experiments, one after another, within the time budget."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from runner.errors import UserError
from runner.result.attempt import Attempt
from runner.runner import Options, Runner, SuiteRun
from runner.suite.load import Test
from runner.suite.project import Project
from triage.checkout import Checkout
from triage.comparison import Comparison
from triage.observed.signature import decisive

LINGER = 0.5
"""Seconds after a test's last action for which a check still listens for the app's errors."""


class CannotRun(Exception):
    """An experiment, and why it did not run."""


@dataclass
class Lab:
    runner: Runner
    url: str | None
    deadline: float
    note: Callable[[str], None] | None = None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    async def run(
        self, what: str, project: Project, tests: Sequence[Test], options: Options
    ) -> SuiteRun:
        """On a fresh copy of the app."""
        if self.seconds_left <= 0:
            raise CannotRun(f"{what}: `triage.budget` was used up")
        if self.note:
            self.note(self.runner.redact(what))
        try:
            async with asyncio.timeout(self.seconds_left) as limit:
                return await self.runner.run(project, tests, replace(options, url=self.url))
        except TimeoutError:
            if not limit.expired():
                raise
            raise CannotRun(f"{what}: `triage.budget` ran out") from None
        except UserError as error:
            raise CannotRun(f"{what}: {error}") from None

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
