"""The weakenings that people have accepted with the check's button."""

from collections.abc import Iterable

from sqlalchemy import select

from ghapp.store.database import Database, upsert
from ghapp.store.tables import Acceptance, Run, now


def add(database: Database, run: Run, weakenings: Iterable[str], login: str) -> None:
    place = {"repository_id": run.repository_id, "topic": run.topic}
    with database.begin() as session:
        for weakening in weakenings:
            upsert(session, Acceptance, **place, weakening=weakening, login=login, at=now())


def for_run(database: Database, run: Run) -> dict[str, str]:
    """Who accepted each weakening, by its id.

    A merge group may hold several pull requests, each of which has passed its own check. So it
    gets what was accepted on any.
    """
    query = select(Acceptance).where(Acceptance.repository_id == run.repository_id)
    if run.pull:
        query = query.where(Acceptance.topic == run.topic)
    with database() as session:
        return {row.weakening: row.login for row in session.scalars(query.order_by(Acceptance.at))}
