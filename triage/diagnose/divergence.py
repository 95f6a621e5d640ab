"""Head and base side by side, at the first step where they differ."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from runner.result import Attempt, Divergence, Side, StepRecord
from triage.observed.requests import Difference, calls, counterpart
from triage.observed.signals import Signal, failing_step, normalize, route, signals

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
    return Divergence(
        step=number,
        title=ours.title,
        head=_side(head, ours, failed, _step(base, twin)),
        base=_side(base, theirs, _step(base, twin) or theirs, failed),
    )


def _step(attempt: Attempt, number: int) -> StepRecord | None:
    return next((step for step in attempt.steps if step.number == number), None)


def _side(attempt: Attempt, first: StepRecord, last: StepRecord, other: StepRecord | None) -> Side:
    made = [r for r in calls(attempt, last.number) if r.step >= first.number]
    observed = [f"{route(r)} → {r.status or r.error or 'no answer'}" for r in made[:MAX_LINES]]
    observed += [
        f"{signal.source}: {signal.text}"
        for signal in signals(attempt)
        if first.number <= signal.step <= last.number and signal.source != "request"
    ][:MAX_LINES]
    if last.url and other and _path(last.url) != _path(other.url or ""):
        observed.append(f"is at {urlsplit(last.url).path}")
    if other and other.text is not None:
        known = set(lines(other.text))
        own = [line for line in lines(last.text or "") if line not in known]
        observed += [f"shows: {line[:160]}" for line in own[:MAX_LINES]]
    return Side(screenshot=last.screenshot or attempt.screenshot, observed=observed)


def lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _path(url: str) -> str:
    return normalize(urlsplit(url).path)
