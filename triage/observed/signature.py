"""What makes two failures the same fault."""

from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import sha256

from runner.browser.errors import DIED
from runner.result import Attempt, TestResult
from triage.observed.errors import errors_in, fatal_error
from triage.observed.signals import failing_step, last_action, signals, steady


def decisive(result: TestResult) -> Attempt:
    """The attempt that the result rests on. A control run is meant to fail, and is never that."""
    real = [attempt for attempt in result.attempts if attempt.purpose != "control"]
    matching = [attempt for attempt in real if attempt.failure == result.failure]
    return matching[-1] if matching else Attempt(failure=result.failure)


def fails_alike(one: Attempt, other: Attempt) -> bool:
    if not one.failure or not other.failure:
        return False
    ours, theirs = fatal_error(one), fatal_error(other)
    if ours or theirs:  # an error may come a step sooner or later
        return bool(ours) and theirs in errors_in([one])
    a, b = failing_step(one), failing_step(other)
    if (one.failure.key == DIED) != (other.failure.key == DIED):
        return False
    if a and b and one.failure.key != DIED:
        return a.title == b.title or (a.file, a.line) == (b.file, b.line)
    return one.failure.kind == other.failure.kind


def noise_of(results: Sequence[TestResult]) -> frozenset[str]:
    """Signals that passing tests have. One test that provokes a refusal does not make it usual."""
    passing = [decisive(result) for result in results if result.status in ("passed", "healed")]
    found = [signal for attempt in passing for signal in signals(attempt)]
    tests = Counter(signal.key for signal in found)
    return frozenset(s.key for s in found if s.kind != "refusal" or tests[s.key] > 1)


def signature(attempt: Attempt, noise: Collection[str] = ()) -> str:
    """Tests that break on one request share it, whatever each was going to do next."""
    failure, step, action = attempt.failure, failing_step(attempt), last_action(attempt)
    assert failure
    requests = sorted(
        signal.key
        for signal in signals(attempt)
        if action and signal.step >= action.number and signal.source == "request"
        if signal.key not in noise
    )
    if error := fatal_error(attempt):
        parts = [failure.kind, error]
    elif action and requests:
        parts = [action.verb, action.words, *requests]
    elif step:
        parts = [step.title, failure.kind, failure.key or ""]
    else:
        parts = [failure.kind]
    return sha256(steady("\n".join(parts)).encode()).hexdigest()[:12]
