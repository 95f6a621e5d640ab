"""The result in a terminal. Text from pages and logs is printed as text, never as markup."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from runner.app.log import tail
from runner.report.commands import Commands
from runner.report.diffs import file_diffs
from runner.report.folder import REPORT
from runner.report.plain_text import capped, counted, duration, printable
from runner.report.view import (
    DRAFT,
    DRAFT_ADVICE,
    HOW_TO_ACCEPT,
    FindingView,
    State,
    TestView,
    View,
    at,
    cause_line,
    found_by,
    heal_state,
    proposal_note,
    standing,
    traces,
)
from runner.result import Heal, Result, TestResult

MARKS: dict[State, tuple[str, str]] = {
    "passed": ("✓", "green"),
    "healed": ("✚", "yellow"),
    "flaky": ("~", "yellow"),
    "quarantined": ("✗", "yellow"),
    "failed": ("✗", "red"),
    "skipped": ("-", "dim"),
}
MOST_DETAILED = 10
DIFF_LINES = 20
_DIFF_STYLES = {"added": "green", "removed": "red", "hunk": "dim", "context": ""}


class Progress:
    """Prints a line as each test ends."""

    def __init__(self) -> None:
        self._console = Console(soft_wrap=True)

    def __call__(self, test: TestResult) -> None:
        mark, style = MARKS[TestView(test).state]
        aside = f"skipped: {test.skip_reason}" if test.skip_reason else f"{test.seconds:.1f} s"
        judged = (", model-judged", "yellow") if test.model_judged else ""
        self._console.print(_line((f"{mark} ", style), test.name, (f"  {aside}", "dim"), judged))


def print_result(
    result: Result, out: Path, how_to_accept: str = HOW_TO_ACCEPT, config: Path | None = None
) -> None:
    """Print the failures and heals, their causes, the warnings, the fix and the totals."""
    view, commands = View(result), Commands.here(out, config)
    console = Console(soft_wrap=True)
    for part in (
        _tests(view, commands),
        _findings(view, commands),
        _gaps(view),
        _warnings(view, how_to_accept),
        _fix(view, commands),
        _totals(view, commands),
    ):
        for line in part:
            console.print(line)


def _tests(view: View, commands: Commands) -> Iterator[Text]:
    """Yield the details of the tests that failed or healed.

    Tests that fail with the same message at the same step of a shared flow are shown once.
    """
    troubled = [test for test in view.tests if test.failure or test.test.heals]
    distinct: dict[object, TestView] = {}
    for test in troubled:
        distinct.setdefault((test.place, test.failure.message) if test.failure else test, test)
    shown = list(distinct.values())[:MOST_DETAILED]
    for test in shown:
        yield from _test(test, commands)
    if left_out := len(troubled) - len(shown):
        yield _line((f"\n{left_out} more like these are in the report.", "dim"))


def _test(test: TestView, commands: Commands) -> Iterator[Text]:
    mark, style = MARKS[test.state]
    yield _line((f"\n{mark} {test.test.name}", f"bold {style}"))
    if test.step:
        yield _line(f"  {at(*test.place)}  ", (test.step.title, "bold"))
    if test.failure:
        yield _line(f"    {test.failure.message}")
    yield from (_fact(*fact) for fact in test.facts)
    if attempt := test.attempt:
        if attempt.failure and attempt.app_log:
            yield _fact("app log", "\n".join(tail(attempt.app_log)))
        if attempt.failure and attempt.screenshot:
            yield _fact("picture", commands.file(attempt.screenshot))
        yield from (_fact(label, commands.trace(file)) for label, file in traces(attempt))
    if test.note:
        yield _line((f"    {test.note}", "yellow"))
    for heal in test.test.heals:
        yield from _heal(heal)


def _heal(heal: Heal) -> Iterator[Text]:
    place = at(heal.file, heal.line)
    yield _line(f"  {place}  ", (heal.title, "bold"), (f"  {heal_state(heal)}", "yellow"))
    yield _fact("was", str(heal.old or "not locked"))
    yield _fact("now", str(heal.new))
    yield _fact("found by", found_by(heal))
    yield _fact("evidence", "\n".join(heal.evidence))


def _findings(view: View, commands: Commands) -> Iterator[Text]:
    for finding in view.findings[:MOST_DETAILED]:
        yield from _finding(finding, commands)
    if left_out := view.findings[MOST_DETAILED:]:
        yield _line((f"\n{counted(len(left_out), 'more cause')} in the report.", "dim"))
    yield _line()


def _finding(shown: FindingView, commands: Commands) -> Iterator[Text]:
    finding = shown.finding
    yield _line((f"\nCause: {cause_line(finding)}", "bold"), f"  {finding.title}")
    yield _line((f"  {shown.verdict}", f"bold {MARKS[shown.state][1]}"))
    yield from (_line(f"  · {reason}") for reason in finding.reasons)
    for suspect in finding.suspects[:3]:
        yield _fact("suspect", f"{at(suspect.file, suspect.line)}  {suspect.reason}")
    yield from (_fact("not run", experiment) for experiment in finding.not_run)
    if finding.explanation:
        yield _fact("model", finding.explanation)
    if finding.advice:
        yield _fact("next", finding.advice)
    if proposal := finding.proposal:
        yield from _diff(proposal.diff)
        yield _line(f"    {proposal_note(proposal)}")
        yield _fact("apply", commands.apply(proposal.patch))


def _diff(patch: str) -> Iterator[Text]:
    for file in file_diffs(patch):
        yield _line((f"    {file.path}", "bold"))
        if not file.is_lock:
            lines = file.lines[:DIFF_LINES]
            yield from (_line((f"    {text}", _DIFF_STYLES[kind])) for kind, text in lines)
            if left_out := len(file.lines) - len(lines):
                yield _line((f"    … and {counted(left_out, 'more line')} in the report", "dim"))


def _gaps(view: View) -> Iterator[Text]:
    for label, entries in view.gaps.items():
        for entry in capped(entries, 2 * MOST_DETAILED):
            yield _line((f"{label}: ", "yellow"), entry)


def _warnings(view: View, how_to_accept: str) -> Iterator[Text]:
    for weakening in view.weakenings:
        what = f"{weakening.file} {weakening.what} ({standing(weakening)})"
        yield _line(("weakened: ", "red" if weakening.blocks else "yellow"), what)
    if any(weakening.blocks for weakening in view.weakenings):
        yield _line(f"If that is meant, {how_to_accept}.")
    for warning in capped(view.result.all_warnings, 2 * MOST_DETAILED):
        yield _line(("warning: ", "yellow"), warning)


def _fix(view: View, commands: Commands) -> Iterator[Text]:
    result = view.result
    if fix := result.fix:
        label = "Fix: " if result.having("failed") else "To keep the heals: "
        yield _line((label, "bold"), commands.apply(fix.patch))
        if fix.draft:
            yield _line((f"    {DRAFT} {DRAFT_ADVICE}", "yellow"))
        edits = [f"{edit.file}  {edit.what}" for edit in fix.edits]
        yield from (_line(f"    {edit}") for edit in capped(edits, MOST_DETAILED))
    elif view.counts["healed"]:
        yield _line(f"To keep the heals: {commands.update(result)}")
    if locks := result.written_locks:
        more = f" and {len(locks) - 1} more. Commit them" if locks[1:] else ". Commit it"
        yield _line(f"Wrote {locks[0]}{more}.")


def _totals(view: View, commands: Commands) -> Iterator[Text]:
    result = view.result
    style = "bold green" if result.conclusion == "success" else "bold red"
    cost = duration(result.seconds) + (f", {view.model_use}" if result.usage.calls else "")
    yield _line((result.headline(), style), (f"  {cost}", "dim"))
    yield _line(("Report: ", "dim"), commands.file(REPORT))
    if result.conclusion == "failure" or result.differences:
        yield _line(("Open it: ", "dim"), commands.report())


def _line(*parts: str | tuple[str, str]) -> Text:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((printable(text), style) for text, style in styled))


def _fact(label: str, text: str) -> Text:
    return _line((f"    {label:<9} ", "dim"), text.replace("\n", "\n" + " " * 14))
