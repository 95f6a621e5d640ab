"""Settings for judging a change."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from runner.suite.model import Words, Written

ErrorPolicy = Literal["new", "fail", "warn"]


def stricter(one: ErrorPolicy, other: ErrorPolicy) -> ErrorPolicy:
    return max(one, other, key=("warn", "new", "fail").index)


class TriageSettings(Written):
    budget: Annotated[float, Field(ge=0)] = 300
    """Seconds for all experiments of one check."""


class Quarantine(Written):
    test: Words
    """The test's file."""
    reason: Words
    """Why it does not block."""
    until: date
    """The last day on which it does not block, as YYYY-MM-DD."""
