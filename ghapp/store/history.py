"""What is kept of a finished run, and the lists of runs, heals and writes that the pages show.

The models here are also the JSON of those pages.
"""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from ghapp.store import heals as heal_store
from ghapp.store import outcomes
from ghapp.store.tables import AuditEntry, Decision, Heal, Run
from runner.report.view import TestView
from runner.result import Result

PAGE = 50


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
    trial: bool
    summary: str
    place: dict[str, Any] | None
    offer: dict[str, Any] | None
    approved_by: str | None
    check_url: str | None
    created_at: datetime
    seconds: float | None

    @property
    def state(self) -> str:
        """Its status as the check has it."""
        return "neutral" if self.trial else self.status


class HealRow(_Row):
    file: str
    step: str
    old: str | None
    new: str
    found_by: str
    verified: bool
    vetoed: bool
    last_run: int
    card: str | None
    last_seen: datetime
    offered_in: int | None
    decision: Decision | None
    decided_in: int | None
    decided_by: str | None
    decided_at: datetime | None


class AuditRow(_Row):
    at: datetime
    run: int | None = Field(validation_alias="run_id")
    where: str
    what: str
    url: str | None
    error: str | None


def kept(result: Result) -> dict[str, Any]:
    """The result as it is stored for a year: without logs and page text, which expire sooner.

    Of a test's attempts there remain the names of its pictures and traces, and the steps that a
    model judged.
    """
    stored = result.model_dump(mode="json", exclude={"tests": {"__all__": {"attempts"}}})
    stored["warnings"] = result.all_warnings  # a test's own would go with its attempts
    if stored["fix"]:
        stored["fix"]["files"] = []
    fields = {"purpose", "failure", "screenshot", "trace", "users"}
    step_fields = {"number", "verb", "words", "title", "file", "line", "model_judged"}
    for test, entry in zip(result.tests, stored["tests"], strict=True):
        if (attempt := TestView(test).attempt) and (test.failure or test.model_judged):
            judged = [step for each in test.attempts for step in each.steps if step.model_judged]
            steps = [step.model_dump(include=step_fields) for step in judged[:1]]
            entry["attempts"] = [attempt.model_dump(mode="json", include=fields) | {"steps": steps}]
    return stored


def record(session: Session, run: Run, result: Result) -> None:
    outcomes.record(session, run, result)
    heal_store.record(session, run, result)


def runs(session: Session, repository: int, skip: int = 0, most: int = PAGE) -> list[RunRow]:
    ids = select(Run.id).where(Run.repository_id == repository).order_by(Run.id.desc())
    query = select(Run).where(Run.id.in_(ids.offset(skip).limit(most))).order_by(Run.id.desc())
    return [RunRow.model_validate(row) for row in session.scalars(query)]


def heals(session: Session, repository: int, skip: int = 0, most: int = PAGE) -> list[HealRow]:
    query = select(Heal).where(Heal.repository_id == repository)
    query = query.order_by(Heal.last_seen.desc(), Heal.key).offset(skip).limit(most)
    return [HealRow.model_validate(row) for row in session.scalars(query)]


def audit(session: Session, repository: int, skip: int = 0, most: int = PAGE) -> list[AuditRow]:
    query = select(AuditEntry).where(AuditEntry.repository_id == repository)
    query = query.order_by(AuditEntry.id.desc()).offset(skip).limit(most)
    return [AuditRow.model_validate(row) for row in session.scalars(query)]


def audit_of(session: Session, run: Run) -> list[AuditRow]:
    query = select(AuditEntry).where(AuditEntry.run_id == run.id).order_by(AuditEntry.id.desc())
    return [AuditRow.model_validate(row) for row in session.scalars(query)]
