"""Records how each test did in each run, and reads that back as a table and as one test's history.

The models here are also the JSON of those pages.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from hashlib import sha256
from itertools import pairwise
from statistics import median
from typing import Literal, get_args

from pydantic import BaseModel, computed_field
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from ghapp import trends
from ghapp.store.database import insert_into
from ghapp.store.tables import Outcome, Run, Test, TestDay, storable
from runner.result import Cause, Result, Status, TestResult

POINTS = 30
MOST_BARS = 80
COUNTERS = ("runs", "flaky", "failed", "passing_seconds", *get_args(Cause))
"""The columns of `TestDay` that add up."""

Order = Literal["flaky", "failed", "slow", "runs", "name"]


class Point(BaseModel):
    run: int
    status: Status
    cause: Cause | None
    seconds: float
    quarantined: bool

    @property
    def state(self) -> str:
        return "quarantined" if self.quarantined and self.status == "failed" else self.status


class TestRow(BaseModel):
    """One test over a period."""

    key: str
    file: str
    name: str
    runs: int
    flaky: int
    failed: int
    mean_seconds: float | None
    """Of the runs that passed, since a failure waits for its timeout."""
    causes: dict[Cause, int]
    outcomes: list[Point] = []
    """The latest, oldest first."""
    advice: trends.Advice | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def flake_rate(self) -> float:
        return self.flaky / self.runs

    @computed_field  # type: ignore[prop-decorator]
    @property
    def median_seconds(self) -> float:
        """The median time of `outcomes`."""
        return median([point.seconds for point in self.outcomes] or [0])


class Mark(BaseModel):
    """A run at which something began or ended."""

    run: int
    at: datetime
    sha: str
    label: str


class Bar(BaseModel):
    """Consecutive runs of a test, as one bar of its charts."""

    first: Mark
    statuses: dict[Status, int]
    median_seconds: float | None


class Flakes(BaseModel):
    since: Mark
    last: Mark
    count: int
    runs: int
    """All runs from the first flake on."""
    runs_since_last: int


class Slowdown(BaseModel):
    since: Mark
    seconds_before: float
    seconds_since: float


class TestHistory(BaseModel):
    bars: list[Bar]
    last: Mark
    flakes: Flakes | None
    slowdown: Slowdown | None


def key_of(repository: int, test: TestResult) -> str:
    identity = f"{repository}\0{storable(test.file)}\0{storable(test.name)}"
    return sha256(identity.encode()).hexdigest()[:16]


def record(session: Session, run: Run, result: Result) -> None:
    """Add a run's outcomes, and add them to the sums of its day."""
    # Two runs that end at once take their locks in the same order.
    tests = sorted(((key_of(run.repository_id, t), t) for t in result.tests), key=lambda t: t[0])
    for key, test in tests:
        facts = test.model_dump(include={"file", "name", "status", "cause", "seconds"})
        session.add(Outcome(run_id=run.id, test=key, quarantined=bool(test.quarantine), **facts))
    if not (ran := [(key, test) for key, test in tests if test.status != "skipped"]):
        return
    session.execute(
        insert_into(session, Test).on_conflict_do_nothing(),
        [
            {"key": k, "repository_id": run.repository_id, "file": t.file, "name": t.name}
            for k, t in ran
        ],
    )
    insert = insert_into(session, TestDay)
    added = {name: getattr(TestDay, name) + insert.excluded[name] for name in COUNTERS}
    day = {"day": run.created_at.date(), "run_id": run.id}
    session.execute(
        insert.on_conflict_do_update(index_elements=["test_key", "day"], set_=added),
        [{"test_key": key, **day, **_counters(test)} for key, test in ran],
    )


def _counters(test: TestResult) -> dict[str, float]:
    passed = test.status in ("passed", "healed")
    counts = Counter(["runs", test.status, test.cause])
    return {name: counts[name] for name in COUNTERS} | {
        "passing_seconds": test.seconds if passed else 0
    }


def table(
    session: Session, repository: int, since: date | None = None, key: str | None = None
) -> list[TestRow]:
    """The figures of each test that has run since that day, or of the one with that key."""
    sums = (func.sum(getattr(TestDay, name)).label(name) for name in COUNTERS)
    query = (
        select(Test.key, Test.file, Test.name, *sums)
        .join(TestDay, TestDay.test_key == Test.key)
        .where(Test.repository_id == repository, TestDay.day >= (since or date.min))
        .group_by(Test.key)
    )
    rows = []
    for row in session.execute(query.where(Test.key == key) if key else query).mappings():
        passed = row["runs"] - row["flaky"] - row["failed"]
        causes = Counter({cause: row[cause] for cause in get_args(Cause) if row[cause]})
        mean = row["passing_seconds"] / passed if passed else None
        rows.append(TestRow(**row, mean_seconds=mean, causes=dict(causes.most_common())))
    return rows


def arranged(rows: list[TestRow], words: str, order: Order) -> list[TestRow]:
    """The rows whose name or file has all the words, with the worst by `order` first."""

    def badness(row: TestRow) -> tuple[float, ...]:
        return {
            "flaky": (row.flake_rate, row.failed),
            "failed": (row.failed, row.flaky),
            "slow": (row.mean_seconds or 0,),
            "runs": (row.runs,),
            "name": (),
        }[order]

    wanted = words.casefold().split()
    found = [r for r in rows if all(word in f"{r.name} {r.file}".casefold() for word in wanted)]
    return sorted(sorted(found, key=lambda row: row.name.casefold()), key=badness, reverse=True)


_RAN = (Outcome.test == bindparam("key"), Outcome.status != "skipped")
_LATEST = (
    select(
        Outcome.run_id.label("run"),
        Outcome.status,
        Outcome.cause,
        Outcome.seconds,
        Outcome.quarantined,
    )
    .where(*_RAN)
    .order_by(Outcome.run_id.desc())
)


def add_latest(session: Session, rows: Sequence[TestRow]) -> None:
    """Fill in each row's latest outcomes, and the advice that follows from them."""
    query = _LATEST.limit(trends.RECENT)
    for row in rows:
        latest = session.execute(query, {"key": row.key}).all()[::-1]
        row.outcomes = [Point(**each._mapping) for each in latest[-POINTS:]]
        if latest:
            row.advice = trends.advise([each.status for each in latest], latest[-1].quarantined)


def latest(session: Session, key: str, skip: int, most: int) -> list[tuple[Point, Mark]]:
    """Some of a test's outcomes, newest first."""
    found = session.execute(_LATEST.offset(skip).limit(most), {"key": key}).mappings()
    points = [Point(**each) for each in found]
    marks = _marks(session, [point.run for point in points])
    return [(point, marks[point.run]) for point in points]


def history(session: Session, key: str) -> TestHistory:
    """The whole history of a test that has run."""
    runs, statuses, seconds = _series(session, key)
    passing = [n for n, status in enumerate(statuses) if status in ("passed", "healed")]
    flaky = trends.latest_flakes(statuses)
    slower = trends.slowdown([seconds[n] for n in passing])
    spans = list(_spans(len(runs)))
    notable = [*flaky[:1], *flaky[-1:], -1, *(span.start for span in spans)]
    notable += [passing[slower[0]]] if slower else []
    marks = _marks(session, [runs[n] for n in notable])

    def bar(span: range) -> Bar:
        times = [seconds[n] for n in span if statuses[n] in ("passed", "healed")]
        return Bar(
            first=marks[runs[span.start]],
            statuses=Counter(statuses[span.start : span.stop]),
            median_seconds=median(times) if times else None,
        )

    found = TestHistory(
        bars=list(map(bar, spans)), last=marks[runs[-1]], flakes=None, slowdown=None
    )
    if flaky:
        found.flakes = Flakes(
            since=marks[runs[flaky[0]]],
            last=marks[runs[flaky[-1]]],
            count=len(flaky),
            runs=len(runs) - flaky[0],
            runs_since_last=len(runs) - 1 - flaky[-1],
        )
    if slower:
        split, before, since = slower
        first = marks[runs[passing[split]]]
        found.slowdown = Slowdown(since=first, seconds_before=before, seconds_since=since)
    return found


def _series(session: Session, key: str) -> tuple[list[int], list[Status], list[float]]:
    """A test's runs, statuses and times. No row is kept: 50,000 would keep the collector busy."""
    query = select(Outcome.run_id, Outcome.status, Outcome.seconds).where(*_RAN)
    runs, statuses, times = [], [], []
    rows = session.connection().execute(query.order_by(Outcome.run_id), {"key": key})
    for run, status, seconds in rows:
        runs.append(run)
        statuses.append(status)
        times.append(seconds)
    return runs, statuses, times


def _spans(count: int) -> Iterator[range]:
    bars = min(count, MOST_BARS)
    return (range(*ends) for ends in pairwise(count * n // bars for n in range(bars + 1)))


def _marks(session: Session, runs: list[int]) -> dict[int, Mark]:
    found = session.scalars(select(Run).where(Run.id.in_(runs)))
    return {r.id: Mark(run=r.id, at=r.created_at, sha=r.sha, label=r.label) for r in found}
