"""The app's errors in an attempt, and how one of them fails a test that had passed."""

from collections.abc import Collection, Iterable

from runner.browser.errors import KEY, failure_of, fingerprint
from runner.result import Attempt, TestResult


def errors_in(attempts: Iterable[Attempt]) -> set[str]:
    """The fingerprints of all their errors."""
    return {fingerprint(error.text) for attempt in attempts for error in attempt.errors}


def fatal_error(attempt: Attempt) -> str | None:
    """The fingerprint of the error that failed the attempt, if one did."""
    failure = attempt.failure
    return fingerprint(failure.actual or "") if failure and failure.key == KEY else None


def last_pass(result: TestResult) -> Attempt | None:
    """The attempt that a passed, healed or flaky result rests on."""
    on_head = [a for a in result.attempts if a.purpose != "control"]
    if result.status == "flaky":
        on_head = [attempt for attempt in on_head if attempt.purpose == "rerun"]
    passed = [attempt for attempt in on_head if attempt.passed]
    return passed[-1] if passed and result.status != "failed" else None


def fail_on(result: TestResult, forbidden: Collection[str]) -> bool:
    """Fail a result that passed with one of these errors. Returns whether it had one."""
    attempt = last_pass(result)
    error = attempt and next((e for e in attempt.errors if fingerprint(e.text) in forbidden), None)
    if not attempt or not error:
        return False
    step = attempt.steps[error.step - 1]
    step.status = "failed"
    place = {"step": step.number, "file": step.file, "line": step.line}
    result.failure = attempt.failure = failure_of(error).model_copy(update=place)
    result.status = "failed"
    return True
