"""The result in a terminal. Text from pages and logs is printed as text, never as markup."""

import os
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from runner.report import REPORT, wording
from runner.result import Finding, Heal, Result, TestResult

MARKS = {
    "passed": ("✓", "green"),
    "healed": ("✚", "yellow"),
    "flaky": ("~", "yellow"),
    "failed": ("✗", "red"),
    "skipped": ("-", "dim"),
}
MOST_DETAILED = 10
LOG_LINES = 12


def _line(*parts: str | tuple[str, str]) -> Text:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((wording.printable(text), style) for text, style in styled))


def _fact(label: str, text: str) -> Text:
    return _line((f"    {label:<9} ", "dim"), text.replace("\n", "\n" + " " * 14))


class Progress:
    """Prints a line as each test ends."""

    def __init__(self) -> None:
        self._console = Console(soft_wrap=True)

    def __call__(self, test: TestResult) -> None:
        mark, style = MARKS[test.status]
        aside = f"skipped: {test.skip_reason}" if test.skip_reason else f"{test.seconds:.1f} s"
        judged = (", model-judged", "yellow") if test.model_judged else ""
        self._console.print(_line((f"{mark} ", style), test.name, (f"  {aside}", "dim"), judged))


def print_result(result: Result, out: Path, how_to_accept: str = wording.HOW_TO_ACCEPT) -> None:
    console = Console(soft_wrap=True)
    for line in _lines(result, out, how_to_accept):
        console.print(line)


def _lines(result: Result, out: Path, how_to_accept: str) -> Iterator[Text]:
    troubled = [test for test in result.tests if test.failure or test.heals]
    seen: set[object] = set()
    for test in troubled:
        same = (
            (test.failure.file, test.failure.line, test.failure.message)
            if test.failure
            else id(test)
        )
        if same not in seen and len(seen) < MOST_DETAILED:
            seen.add(same)
            yield from _test(test, out)
    if len(troubled) > len(seen):
        yield _line((f"\n{len(troubled) - len(seen)} more like these are in the report.", "dim"))
    for finding in result.findings[:MOST_DETAILED]:
        yield from _finding(finding)
    if left_out := result.findings[MOST_DETAILED:]:
        yield _line((f"\n{len(left_out)} more causes are in the report.", "dim"))
    yield _line()
    yield from _warnings(result, how_to_accept)
    if fix := result.fix:
        draft = "\n    It changes steps or expectations: review it first." if fix.draft else ""
        label = "Fix: " if result.having("failed") else "To keep the heals: "
        yield _line((label, "bold"), f"git apply {_shown(out / fix.patch)}", (draft, "yellow"))
        for edit in fix.edits[:MOST_DETAILED]:
            yield _line((f"    {edit.file}  ", "dim"), edit.what)
        if edits := fix.edits[MOST_DETAILED:]:
            yield _line((f"    … and {len(edits)} more edits in the report", "dim"))
    elif result.having("healed"):
        yield _line("To keep the heals: intently run --update")
    if locks := result.written_locks:
        more = f" and {len(locks) - 1} more. Commit them" if locks[1:] else ". Commit it"
        yield _line(f"Wrote {locks[0]}{more}.")
    style = "bold green" if result.conclusion == "success" else "bold red"
    usage = result.usage
    used = f", {usage.calls} model calls, {usage.tokens:,} tokens" if usage.calls else ""
    yield _line((result.headline(), style), (f"  {result.seconds:.1f} s{used}", "dim"))
    yield _line(("Report: ", "dim"), _shown(out / REPORT))


def _test(test: TestResult, out: Path) -> Iterator[Text]:
    mark, style = MARKS[test.status]
    yield _line((f"\n{mark} {test.name}", f"bold {style}"))
    if (failure := test.failure) and (attempt := wording.failing_attempt(test)):
        step = next((step for step in attempt.steps if step.number == failure.step), None)
        if step:
            yield _line(f"  {failure.file}:{failure.line}  ", (step.title, "bold"))
        yield _line(f"    {failure.message}")
        if failure.expected:
            yield _fact("expected", failure.expected)
            yield _fact("found", failure.actual or "")
        since = (failure.step or 0) - 1
        for request in [r for r in attempt.network if r.step >= since and wording.is_trouble(r)][
            :3
        ]:
            yield _fact("network", wording.request_line(request))
        for line in [c for c in attempt.console if c.step >= since and c.level == "exception"][:2]:
            yield _fact("console", line.text.partition("\n")[0])
        if attempt.app_log:
            yield _fact("app log", "\n".join(attempt.app_log.splitlines()[-LOG_LINES:]))
        if attempt.screenshot:
            yield _fact("picture", _shown(out / attempt.screenshot))
    if trace := next((attempt.trace for attempt in test.attempts if attempt.trace), None):
        yield _fact("trace", f"playwright show-trace {_shown(out / trace)}")
    if test.quarantine:
        yield _fact("no block", f"quarantined: {test.quarantine}")
    for heal in test.heals:
        yield from _heal(heal)


def _heal(heal: Heal) -> Iterator[Text]:
    label = "healed" if heal.verified else "proposal, not verified"
    yield _line(f"  {heal.file}:{heal.line}  ", (heal.title, "bold"), (f"  {label}", "yellow"))
    yield _fact("was", str(heal.old or "not locked"))
    yield _fact("now", str(heal.new))
    yield _fact("found by", wording.found_by(heal))
    yield _fact("evidence", "\n".join(heal.evidence))


def _finding(finding: Finding) -> Iterator[Text]:
    yield _line((f"\nCause: {wording.verdict(finding)}", "bold"), f"  {finding.title}")
    yield from (_line(f"  · {reason}") for reason in finding.reasons)
    for suspect in finding.suspects[:3]:
        place = suspect.file + (f":{suspect.line}" if suspect.line else "")
        yield _fact("suspect", f"{place}  {suspect.reason}")
    yield from (_fact("not run", experiment) for experiment in finding.not_run)
    if finding.explanation:
        yield _fact("model", finding.explanation)
    if finding.advice:
        yield _fact("next", finding.advice)


def _warnings(result: Result, how_to_accept: str) -> Iterator[Text]:
    for weakening in result.weakened:
        what = f"{weakening.file} {weakening.what} ({wording.standing(weakening)})"
        yield _line(("weakened: ", "red" if weakening.blocks else "yellow"), what)
    if any(weakening.blocks for weakening in result.weakened):
        yield _line(f"If that is meant, {how_to_accept}.")
    for warning in wording.capped(result.all_warnings, 2 * MOST_DETAILED):
        yield _line(("warning: ", "yellow"), warning)


def _shown(path: Path) -> str:
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative
