"""What the history pages show. These models are also their JSON."""

from collections import Counter
from datetime import datetime
from statistics import median
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, computed_field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ghapp.store import heals as heal_store
from ghapp.store.tables import AuditEntry, Decision, Heal, Outcome, Run
from runner.result import Cause, Result, Status

PAGE = 50
POINTS = 30
RECENT_RUNS = 300


class _Row(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class RunRow(_Row):
    id: int
    label: str
    trigger: str
    sha: str
    branch: str
    pull_request: int | None
    status: str
    summary: str
    approved_by: str | None
    check_url: str | None
    created_at: datetime
    seconds: float | None


class Point(_Row):
    run: int
    status: Status
    cause: Cause | None
    seconds: float


class TestRow(BaseModel):
    file: str
    name: str
    outcomes: list[Point]
    """Oldest first."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def flake_rate(self) -> float:
        return sum(point.status == "flaky" for point in self.outcomes) / len(self.outcomes)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def median_seconds(self) -> float:
        return median(point.seconds for point in self.outcomes)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def causes(self) -> dict[Cause, int]:
        return dict(Counter(point.cause for point in self.outcomes if point.cause).most_common())


class HealRow(_Row):
    file: str
    step: str
    old: str | None
    new: str
    found_by: str
    verified: bool
    last_run: int
    last_seen: datetime
    offered_in: int | None
    decision: Decision | None


class AuditRow(_Row):
    at: datetime
    run: int | None = Field(validation_alias="run_id")
    where: str
    what: str
    url: str | None
    error: str | None


def kept(result: Result) -> dict[str, Any]:
    """The result as it is stored for a year: without its attempts, which expire sooner."""
    stored = result.model_dump(mode="json", exclude={"tests": {"__all__": {"attempts"}}})
    stored["warnings"] = result.all_warnings  # a test's own would go with its attempts
    if stored["fix"]:
        stored["fix"]["files"] = []
    return stored


def record(session: Session, run: Run, result: Result) -> None:
    columns = {"file", "name", "status", "cause", "seconds"}
    for test in result.tests:
        session.add(Outcome(run_id=run.id, **test.model_dump(include=columns)))
    heal_store.record(session, run, result)


def runs(session: Session, repository: int, page: int = 1, size: int = PAGE) -> list[RunRow]:
    query = select(Run).where(Run.repository_id == repository).order_by(Run.id.desc())
    rows = session.scalars(query.limit(size).offset((page - 1) * size))
    return [RunRow.model_validate(row) for row in rows]


def tests(session: Session, repository: int) -> list[TestRow]:
    """The last outcomes of each test that ran lately, with the most troubled tests first."""
    lately = select(Run.id).where(Run.repository_id == repository).order_by(Run.id.desc())
    same_test, newest_first = (Outcome.file, Outcome.name), Outcome.run_id.desc()
    age = func.row_number().over(partition_by=same_test, order_by=newest_first).label("age")
    ranked = (
        select(Outcome.run_id.label("run"), Outcome.__table__, age)
        .where(Outcome.run_id.in_(lately.limit(RECENT_RUNS)), Outcome.status != "skipped")
        .subquery()
    )
    points: dict[tuple[str, str], list[Point]] = {}
    for row in session.execute(select(ranked).where(ranked.c.age <= POINTS).order_by("run")):
        points.setdefault((row.file, row.name), []).append(Point.model_validate(row))
    rows = [TestRow(file=file, name=name, outcomes=each) for (file, name), each in points.items()]
    return sorted(rows, key=lambda row: (-sum(row.causes.values()), row.file, row.name))


def heals(session: Session, repository: int, page: int) -> list[HealRow]:
    query = select(Heal).where(Heal.repository_id == repository).order_by(Heal.last_seen.desc())
    rows = session.scalars(query.limit(PAGE).offset((page - 1) * PAGE))
    return [HealRow.model_validate(row) for row in rows]


def audit(session: Session, repository: int, page: int, run: int | None = None) -> list[AuditRow]:
    query = select(AuditEntry).where(AuditEntry.repository_id == repository)
    if run:
        query = query.where(AuditEntry.run_id == run)
    query = query.order_by(AuditEntry.id.desc()).limit(PAGE).offset((page - 1) * PAGE)
    return [AuditRow.model_validate(row) for row in session.scalars(query)]
