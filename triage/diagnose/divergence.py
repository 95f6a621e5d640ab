"""Head and base side by side, at the first step where they differ."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from runner.evidence.contrast import differing_lines
from runner.result import Attempt, Divergence, Side, StepRecord
from runner.suite.steps import VERBS
from triage.observed.requests import Difference, calls, counterpart
from triage.observed.signals import (
    Signal,
    failed_after_acting,
    failing_step,
    normalize,
    route,
    signals,
)

MAX_LINES = 4


def diverge(
    head: Attempt, base: Attempt, fresh: Sequence[Signal], differences: Sequence[Difference]
) -> Divergence | None:
    failed, twin = failing_step(head), counterpart(head, base)
    if not failed or not twin:
        return None
    steps = [s.step for s in fresh if s.step] + [difference.step for difference in differences]
    number = min([failed.number, *steps])
    ours, theirs = _step(head, number), _step(base, number + twin - failed.number)
    if not ours or not theirs:
        return None
    # A request can be answered after its step's picture: the outcome shows at the failing one.
    # An action that was never taken is compared with the page on which base took it.
    not_taken = (
        VERBS[failed.verb].acts and not VERBS[failed.verb].judges and not failed_after_acting(head)
    )
    shown = _step(base, twin - not_taken) or theirs
    base_lines, head_lines = differing_lines(shown.text or "", failed.text or "")
    if shown.text is None or failed.text is None:
        base_lines = head_lines = []
    noise = {signal.key for signal in signals(head)} & {signal.key for signal in signals(base)}
    return Divergence(
        step=number,
        title=ours.title,
        head=_side(head, ours, failed, shown, head_lines, noise),
        base=_side(base, theirs, shown, failed, base_lines, noise),
    )


def _step(attempt: Attempt, number: int) -> StepRecord | None:
    return next((step for step in attempt.steps if step.number == number), None)


def _side(
    attempt: Attempt,
    first: StepRecord,
    last: StepRecord,
    other: StepRecord,
    lines: Sequence[str],
    noise: set[str],
) -> Side:
    """What one commit did from the step `first` to `last`, without what both did."""
    made = [r for r in calls(attempt, last.number) if r.step >= first.number]
    observed = [f"{route(r)} → {r.status or r.error or 'no answer'}" for r in made[:MAX_LINES]]
    observed += [
        f"{signal.source}: {signal.text}"
        for signal in signals(attempt)
        if first.number <= signal.step <= last.number and signal.source != "request"
        if signal.key not in noise
    ][:MAX_LINES]
    if last.url and _path(last.url) != _path(other.url or ""):
        observed.append(f"is at {urlsplit(last.url).path}")
    observed += [f"shows: {line}" for line in lines[:MAX_LINES]]
    return Side(screenshot=last.screenshot or attempt.screenshot, observed=observed)


def _path(url: str) -> str:
    return normalize(urlsplit(url).path)
