"""Results in few words, for a reader that pays for each."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from intently.authoring.walk import Written
from intently.authoring.yaml_text import one_line
from runner.browser.traffic import CALLS
from runner.report import wording
from runner.result import Attempt, Failure, Finding, FixEdit, Result, TestResult

MOST_DETAILED = 5
MOST_LISTED = 20
LOG_LINES = 15


def numbered(steps: Sequence[Written]) -> str:
    return "\n".join(f"{n}. {one_line(step)}" for n, step in enumerate(steps, 1)) or "No steps yet."


def failure_lines(failure: Failure) -> Iterator[str]:
    yield f"  {failure.message}"
    if failure.actual and failure.actual not in failure.message:
        yield f"  found: {failure.actual[:400]}"


def attempt_lines(attempt: Attempt) -> Iterator[str]:
    if not (failure := attempt.failure):
        return
    if step := next((step for step in attempt.steps if step.number == failure.step), None):
        yield f"  {failure.file}:{failure.line}  {step.title}  (on {step.url})"
    yield from failure_lines(failure)
    since = (failure.step or 0) - 1
    recent = [request for request in attempt.network if request.step >= since]
    for request in [r for r in recent if wording.is_trouble(r) or r.kind in CALLS][-5:]:
        yield f"  network: {wording.request_line(request)}"
    for line in [c for c in attempt.console if c.step >= since and c.level == "exception"][:2]:
        yield f"  console: {line.text.splitlines()[0][:300]}"
    if attempt.app_log:
        yield log_tail(attempt.app_log)


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return _capped([f"Warning: {warning}" for warning in dict.fromkeys(warnings)])


def log_tail(log: str) -> str:
    return "\n".join(f"  log: {line[:300]}" for line in log.splitlines()[-LOG_LINES:])


def result_text(result: Result, out: Path) -> str:
    lines = [result.headline()]
    troubled = [test for test in result.tests if test.failure or test.heals]
    for test in troubled[:MOST_DETAILED]:
        lines += _test(test)
    if rest := troubled[MOST_DETAILED:]:
        lines.append("Also: " + ", ".join(_capped([f"{t.file} ({t.status})" for t in rest])))
    for finding in result.findings[:MOST_DETAILED]:
        lines += _finding(finding)
    if left_out := result.findings[MOST_DETAILED:]:
        lines.append(f"… and {len(left_out)} more causes")
    weakened = sorted(result.weakened, key=lambda weakening: not weakening.blocks)
    lines += _capped([f"Weakened: {w.file} {w.what} ({wording.standing(w)})" for w in weakened])
    if any(weakening.blocks for weakening in weakened):
        lines.append(f"Restore the test, or ask: only {wording.HOW_TO_ACCEPT}.")
    lines += warning_lines(result.all_warnings)
    if fix := result.fix:
        lines.append(f"A fix that passed a run: git apply {out / fix.patch}")
        if fix.draft:
            lines.append(
                "It changes steps or expectations: apply it only if the change meant that."
            )
        lines += _capped([_edit(edit) for edit in fix.edits])
    return "\n".join(lines)


def _capped(lines: Sequence[str]) -> list[str]:
    return wording.capped(lines, MOST_LISTED, rest="")


def _edit(edit: FixEdit) -> str:
    swap = " → ".join(filter(None, (edit.old, edit.new)))
    return f"  {edit.file}: {edit.what}" + (f": {swap}" if swap else "")


def _test(test: TestResult) -> Iterator[str]:
    yield f"{test.status.upper()} {test.file}: {test.name}"
    if test.failure and (attempt := wording.failing_attempt(test)):
        yield from attempt_lines(attempt)
    for heal in test.heals:
        kind = "healed" if heal.verified else "unproven guess"
        yield f"  {kind} at line {heal.line}: {heal.old or 'not locked'} → {heal.new}"


def _finding(finding: Finding) -> Iterator[str]:
    yield f"Cause: {wording.verdict(finding)}. {finding.title}"
    yield from (f"  - {reason}" for reason in wording.capped(finding.reasons, 6, rest=""))
    for suspect in finding.suspects[:3]:
        place = f"{suspect.file}:{suspect.line}" if suspect.line else suspect.file
        yield f"  suspect: {place} {suspect.reason}"
    if finding.advice:
        yield f"  next: {finding.advice}"
