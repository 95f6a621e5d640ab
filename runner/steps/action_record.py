"""What is known about one action while its effects are recorded."""

import time
from dataclasses import dataclass, field

from runner.browser.traffic import Exchange
from runner.heal.fingerprint import Normalizer
from runner.result import Heal, StepRecord
from runner.steps.context import StepId
from runner.suite.lock import LockEntry
from runner.suite.steps import VERBS


@dataclass
class ActionRecord:
    """One action, and what followed from it."""

    step: StepId
    record: StepRecord
    general: Normalizer
    url: str
    locked: LockEntry | None
    timeout: float = 5
    """Its step's timeout, which also limits the waits for its requests during later steps."""
    draft: LockEntry | None = None
    """Its new lock entry, without the effect. None where the locked entry found the element."""
    heal: Heal | None = None
    guessed: bool = False
    idle: bool = False
    """It had nothing to do, as `check` on a box that is checked, so no write can follow."""
    varies: bool = False
    """A data row or a flow's parameters give it other input than it may have been locked with."""
    owes_write: bool = False
    """It wrote when it was locked, and no such write has succeeded yet."""
    closed: bool = False
    started: float = field(default_factory=time.monotonic)
    ended: float = 0
    exchanges: list[Exchange] = field(default_factory=list)
    rejected: list[Exchange] = field(default_factory=list)
    """GraphQL mutations that were answered with errors and no data."""

    @property
    def sets_field(self) -> bool:
        return VERBS[self.record.verb].sets_field
