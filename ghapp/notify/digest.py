"""Sums up a day or a week of runs as one message, from a small record of each run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel

from ghapp.github import Pull
from ghapp.notify.channel import MOST_LINES, Link, Message, Section
from ghapp.trends import Advice, advise
from runner.report.plain_text import counted, line
from runner.report.view import View
from runner.result import Cause, ModelUsage, Result, Status, TestResult
from runner.suite.settings import Period


class RecordedTest(BaseModel):
    file: str
    name: str
    status: Status
    heals: list[str] = []
    """The steps that healed."""
    quarantined: bool = False


def status_by_file(tests: Iterable[TestResult | RecordedTest]) -> dict[str, Status]:
    """The status of each file. A file has failed if one of its data rows has."""
    return {test.file: test.status for test in sorted(tests, key=lambda t: t.status == "failed")}


class RecordedFinding(BaseModel):
    signature: str
    cause: Cause
    title: str


class Record(BaseModel):
    """What a digest needs to know of one run."""

    version: Literal[1] = 1
    at: AwareDatetime
    label: str
    """The pull request or branch."""
    url: str | None = None
    default: bool = False
    """It ran everything, on the default branch."""
    failed: bool = False
    tests: list[RecordedTest] = []
    findings: list[RecordedFinding] = []
    usage: ModelUsage = ModelUsage()

    @classmethod
    def of(
        cls, result: Result, at: datetime, label: str, url: str | None = None, default: bool = False
    ) -> Self:
        tests = [
            RecordedTest(
                file=test.file,
                name=line(test.name),
                status=test.status,
                quarantined=bool(test.quarantine),
                heals=[line(heal.title) for heal in test.heals if heal.verified],
            )
            for test in result.tests
        ]
        findings = [
            RecordedFinding(
                signature=finding.signature, cause=finding.cause, title=line(finding.title)
            )
            for finding in (fault.finding for fault in View(result).faults)
        ]
        return cls(
            at=at,
            label=label,
            url=url,
            default=default,
            failed=result.conclusion == "failure",
            tests=tests,
            findings=findings,
            usage=result.usage,
        )


PERIODS: dict[Period, timedelta] = {"daily": timedelta(days=1), "weekly": timedelta(days=7)}


def digest(
    repository: str,
    records: Iterable[Record],
    period: Period,
    until: datetime,
    waiting: Sequence[Pull] = (),
    advice: Sequence[tuple[str, Advice]] | None = None,
) -> Message:
    """Write the digest of the period up to `until`. Earlier records tell which tests are new.

    `advice` is on quarantines, by the test's name. By default it follows from the records.
    """
    since = until - PERIODS[period]
    known = sorted((record for record in records if record.at < until), key=lambda r: r.at)
    runs = [record for record in known if record.at >= since]
    sections = [
        _failures(runs),
        _flakiest(runs),
        _quarantines(_advice(known) if advice is None else advice),
        _new_tests([record for record in known if record.default and record.tests], since),
        _heals(runs),
        _waiting(waiting, until),
        _model_use(runs),
    ]
    title = f"{repository}: the {'day' if period == 'daily' else 'week'} to {until:%-d %B}"
    return Message(
        title, list(filter(None, sections)), subtitle=_overview(runs), most_sections=len(sections)
    )


def _overview(runs: Sequence[Record]) -> str:
    if not runs:
        return "No runs."
    text = f"{counted(len(runs), 'run')}, of which {sum(run.failed for run in runs):,} failed."
    if last := next((run for run in reversed(runs) if run.default), None):
        text += f" The default branch is {'failing' if last.failed else 'passing'}."
    return text


def _failures(runs: Sequence[Record]) -> Section | None:
    """List the failures by cause. One that several pushes met counts once."""
    found = {finding.signature: finding for run in runs for finding in run.findings}
    if not found:
        return None
    causes = Counter(finding.cause for finding in found.values())
    hits = Counter(finding.signature for run in runs for finding in run.findings)
    lines = [
        f"{found[signature].cause}, {counted(times, 'run')}: {found[signature].title}"
        for signature, times in hits.most_common()
    ]
    by_cause = ", ".join(f"{times:,} {cause}" for cause, times in causes.most_common())
    return Section(f"Failures: {by_cause}", lines)


def _flakiest(runs: Sequence[Record]) -> Section | None:
    tests = [test for run in runs for test in run.tests if test.status != "skipped"]
    ran = Counter((test.file, test.name) for test in tests)
    flaked = Counter((test.file, test.name) for test in tests if test.status == "flaky")
    worst = sorted(flaked, key=lambda test: (-flaked[test], ran[test]))
    lines = [f"{flaked[test]:,} of {counted(ran[test], 'run')}: {test[1]}" for test in worst]
    return Section("Flakiest tests", lines) if lines else None


def _advice(runs: Sequence[Record]) -> list[tuple[str, Advice]]:
    by_test = defaultdict(list)
    for test in (test for run in runs for test in run.tests if test.status != "skipped"):
        by_test[test.file, test.name].append(test)
    return [
        (name, advice)
        for (_, name), tests in by_test.items()
        if (advice := advise([test.status for test in tests], tests[-1].quarantined))
    ]


def _quarantines(advice: Sequence[tuple[str, Advice]]) -> Section | None:
    return Section("Quarantines", [f"{each} ({name})" for name, each in advice]) if advice else None


def _new_tests(full_runs: Sequence[Record], since: datetime) -> Section | None:
    if not full_runs or full_runs[-1].at < since:
        return None
    before = next((run for run in reversed(full_runs) if run.at < since), full_runs[0])
    old = {test.file for test in before.tests}
    new = {test.file: test.name for test in full_runs[-1].tests if test.file not in old}
    return Section(counted(len(new), "new test"), list(new.values())) if new else None


def _heals(runs: Sequence[Record]) -> Section | None:
    steps = (f"{step} ({t.name})" for run in runs for t in run.tests for step in t.heals)
    lines = list(dict.fromkeys(steps))
    return Section(counted(len(lines), "healed step"), lines) if lines else None


def _waiting(pulls: Sequence[Pull], now: datetime) -> Section | None:
    if not pulls:
        return None
    oldest = sorted(pulls, key=lambda pull: pull.number)
    lines = [
        f"#{pull.number}, open for {counted(max((now - (pull.created_at or now)).days, 0), 'day')}:"
        f" {pull.title}"
        for pull in oldest
    ]
    links = [Link(f"#{pull.number}", pull.url) for pull in oldest[:MOST_LINES]]
    return Section(f"{counted(len(pulls), 'fix PR')} awaiting review", lines, links)


def _model_use(runs: Sequence[Record]) -> Section | None:
    calls = sum(run.usage.calls for run in runs)
    tokens = sum(run.usage.tokens for run in runs)
    used = f"{counted(calls, 'call')}, {counted(tokens, 'token')}" if calls else "none"
    return Section(f"Model use: {used}") if runs else None
