"""Words results for a coding agent, briefly, since each word costs it tokens."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from intently.authoring.walk import Written
from intently.authoring.yaml_text import one_line
from runner.app.log import tail
from runner.browser.traffic import CALLS
from runner.report import view
from runner.report.commands import Commands
from runner.report.plain_text import capped
from runner.result import Attempt, Failure, FixEdit, Result, TestResult

MOST_DETAILED = 5
MOST_LISTED = 20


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
    for request in [r for r in recent if view.is_trouble(r) or r.kind in CALLS][-5:]:
        yield f"  network: {view.request_line(request)}"
    for line in [c for c in attempt.console if c.step >= since and c.level == "exception"][:2]:
        yield f"  console: {line.text.splitlines()[0][:300]}"
    if attempt.app_log:
        yield log_tail(attempt.app_log)


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return _capped([f"Warning: {warning}" for warning in dict.fromkeys(warnings)])


def log_tail(log: str) -> str:
    return "\n".join(f"  log: {line[:300]}" for line in tail(log))


def result_text(result: Result, out: Path, config: Path | None) -> str:
    lines = [result.headline()]
    troubled = [test for test in result.tests if test.failure or test.heals]
    for test in troubled[:MOST_DETAILED]:
        lines += _test(test)
    if rest := troubled[MOST_DETAILED:]:
        lines.append("Also: " + ", ".join(_capped([f"{t.file} ({t.status})" for t in rest])))
    shown = view.View(result)
    for finding in shown.findings[:MOST_DETAILED]:
        lines += _finding(finding)
    if left_out := shown.findings[MOST_DETAILED:]:
        lines.append(f"… and {len(left_out)} more causes")
    weakened = shown.weakenings
    lines += _capped([f"Weakened: {w.file} {w.what} ({view.standing(w)})" for w in weakened])
    if any(weakening.blocks for weakening in weakened):
        lines.append(f"Restore the test, or ask: only {view.HOW_TO_ACCEPT}.")
    lines += warning_lines(result.all_warnings)
    for label, gaps in shown.gaps.items():
        lines += _capped([f"{label.capitalize()}: {gap}" for gap in gaps])
    if fix := result.fix:
        lines.append(f"A fix that passed a run: {Commands.here(out, config).apply(fix.patch)}")
        if fix.draft:
            lines.append(
                "It changes steps or expectations: apply it only if the change meant that."
            )
        lines += _capped([_edit(edit) for edit in fix.edits])
    return "\n".join(lines)


def _capped(lines: Sequence[str]) -> list[str]:
    return capped(lines, MOST_LISTED, rest="")


def _edit(edit: FixEdit) -> str:
    swap = " → ".join(filter(None, (edit.old, edit.new)))
    return f"  {edit.file}: {edit.what}" + (f": {swap}" if swap else "")


def _test(test: TestResult) -> Iterator[str]:
    yield f"{test.status.upper()} {test.file}: {test.name}"
    if test.failure and (attempt := view.failing_attempt(test)):
        yield from attempt_lines(attempt)
    for heal in test.heals:
        kind = "healed" if heal.verified else "unproven guess"
        yield f"  {kind} at line {heal.line}: {heal.old or 'not locked'} → {heal.new}"


def _finding(shown: view.FindingView) -> Iterator[str]:
    finding = shown.finding
    yield f"Cause: {view.cause_line(finding)}. {finding.title}"
    yield f"  {shown.verdict}"
    yield from (f"  - {reason}" for reason in capped(finding.reasons, 6, rest=""))
    for suspect in finding.suspects[:3]:
        place = f"{suspect.file}:{suspect.line}" if suspect.line else suspect.file
        yield f"  suspect: {place} {suspect.reason}"
    if finding.advice:
        yield f"  next: {finding.advice}"
    if finding.proposal:
        yield f"  {view.proposal_note(finding.proposal)}"
        yield from (f"    {line}" for line in _capped(finding.proposal.diff.splitlines()))
