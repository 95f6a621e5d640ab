"""Reads and writes runs, and the weakenings that people accepted.

Each change of a run's state names the state that it leaves. So when two workers try the same change
at the same time, only one succeeds.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from ghapp.notify.digest import status_by_file
from ghapp.store import history
from ghapp.store.database import Database, upsert
from ghapp.store.tables import Acceptance, Ending, Run, State, now
from runner.result import Result, Status

UNFINISHED: tuple[State, ...] = ("waiting", "queued", "running")


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: Run) -> Run:
        with self._database.begin() as session:
            session.add(run)
            session.flush()
            session.refresh(run)
        return run

    def get(self, key: str) -> Run | None:
        return self.latest(Run.key == key)

    def latest(self, *conditions: ColumnElement[bool]) -> Run | None:
        return next(iter(self.find(*conditions, limit=1)), None)

    def find(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Run]:
        """Return the runs that meet the conditions, newest first."""
        query = select(Run).where(*conditions).order_by(Run.id.desc()).limit(limit)
        with self._database() as session:
            return list(session.scalars(query))

    def set(self, run: Run, **values: Any) -> None:
        self.move(run, (*UNFINISHED, "finished"), **values)

    def move(self, run: Run, out_of: Iterable[State], **values: Any) -> bool:
        with self._database.begin() as session:
            return _move(session, run, out_of, values)

    def end(
        self,
        run: Run,
        ending: Ending,
        summary: str,
        out_of: Iterable[State] = UNFINISHED,
        **values: Any,
    ) -> bool:
        return self.move(run, out_of, **_ended(ending, summary), **values)

    def conclude(self, run: Run, result: Result) -> None:
        values = {**_ended(result.conclusion, result.headline()), "result": history.kept(result)}
        with self._database.begin() as session:
            if _move(session, run, ["running"], values):
                history.record(session, run, result)

    def result(self, run: Run) -> Result | None:
        with self._database() as session:
            kept = session.scalar(select(Run.result).where(Run.id == run.id))
        return Result.model_validate(kept) if kept else None

    def last_statuses(self, repository: int, branch: str) -> dict[str, Status]:
        """How each test file did in the branch's last full run."""
        run = self.latest(
            Run.repository_id == repository,
            Run.topic == f"branch/{branch}",
            Run.result.is_not(None),
            Run.only.is_(None),
        )
        return status_by_file(result.tests) if run and (result := self.result(run)) else {}


def _ended(ending: Ending, summary: str) -> dict[str, Any]:
    return {"state": "finished", "ending": ending, "summary": summary, "finished_at": now()}


def _move(session: Session, run: Run, out_of: Iterable[State], values: dict[str, Any]) -> bool:
    change = update(Run).where(Run.id == run.id, Run.state.in_(out_of)).values(values)
    if moved := session.scalar(change.returning(Run.id)) is not None:
        for name, value in values.items():
            setattr(run, name, value)
    return moved


def accept(database: Database, run: Run, weakenings: Iterable[str], login: str) -> None:
    place = {"repository_id": run.repository_id, "topic": run.topic}
    with database.begin() as session:
        for weakening in weakenings:
            upsert(session, Acceptance, **place, weakening=weakening, login=login, at=now())


def acceptances_for(database: Database, run: Run) -> dict[str, str]:
    """Who accepted each weakening, by its id.

    A merge group may hold several pull requests, each of which has passed its own check. So it
    gets what was accepted on any.
    """
    query = select(Acceptance).where(Acceptance.repository_id == run.repository_id)
    if run.pull:
        query = query.where(Acceptance.topic == run.topic)
    with database() as session:
        return {row.weakening: row.login for row in session.scalars(query.order_by(Acceptance.at))}
