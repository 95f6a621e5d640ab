"""What a test's outcomes over time show: flakes, a slowdown, and whether to quarantine it.

Each function takes the outcomes oldest first, and does no I/O.
"""

import json
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import accumulate
from math import log
from statistics import median
from typing import Literal

from pydantic import BaseModel

from runner.report.plain_text import counted
from runner.result import Status

RECENT = 60
"""How many of the latest outcomes decide on a quarantine."""
STEADY = 30
"""This many passes in a row show that a test no longer flakes."""
LEAST_FLAKES = 3
QUARANTINE = timedelta(days=14)
SPELL_GAP = 100
"""Two flakes that are further apart than this many runs are not one spell."""
LEAST_RUNS, LEAST_FACTOR, LEAST_SECONDS = 5, 1.3, 0.3
"""A slowdown needs this many runs on each side, and a median that grew by both these amounts."""


class Advice(BaseModel):
    action: Literal["quarantine", "release"]
    why: str

    def __str__(self) -> str:
        verb = "Quarantine it" if self.action == "quarantine" else "End its quarantine"
        return f"{verb}: {self.why}."


def advise(statuses: Sequence[Status], quarantined: bool) -> Advice | None:
    """Propose to quarantine a test that keeps flaking, or to release one that has become steady."""
    recent = statuses[-RECENT:]
    if quarantined:
        steady = sum(status in ("passed", "healed") for status in recent[-STEADY:]) == STEADY
        return Advice(action="release", why=f"it passed its last {STEADY} runs") if steady else None
    if (flakes := recent.count("flaky")) >= LEAST_FLAKES and "flaky" in recent[-STEADY:]:
        why = f"it flaked in {flakes} of its last {counted(len(recent), 'run')}"
        return Advice(action="quarantine", why=why)
    return None


def quarantine_entry(file: str, advice: Advice, today: date) -> str:
    """The lines of `intently.yaml` that quarantine a test."""
    test = json.dumps(file, ensure_ascii=False)  # a JSON string is valid YAML
    return (
        f"quarantine:\n  - test: {test}\n    reason: {advice.why}\n    until: {today + QUARANTINE}"
    )


def latest_flakes(statuses: Sequence[Status]) -> list[int]:
    """The positions of the flakes in the test's latest spell of them."""
    flakes = [position for position, status in enumerate(statuses) if status == "flaky"]
    breaks = [n for n in range(1, len(flakes)) if flakes[n] - flakes[n - 1] > SPELL_GAP]
    return flakes[max(breaks, default=0) :]


def slowdown(seconds: Sequence[float]) -> tuple[int, float, float] | None:
    """Where the times stepped up and stayed up, with the median before and since.

    The place is the split that best explains the times as two levels. Logarithms keep a single
    slow run from deciding it.
    """
    count = len(seconds)
    if count < 2 * LEAST_RUNS:
        return None
    sums = [0, *accumulate(log(each + 0.01) for each in seconds)]
    mean = sums[-1] / count
    split = max(
        range(LEAST_RUNS, count - LEAST_RUNS + 1),
        key=lambda n: (mean * n - sums[n]) / (n * (count - n)) ** 0.5,
    )
    before, since = median(seconds[:split]), median(seconds[split:])
    lowest = min(since, median(seconds[-LEAST_RUNS:]))
    if lowest >= max(before * LEAST_FACTOR, before + LEAST_SECONDS):
        return split, before, since
    return None
