"""Every heal, and what people made of the pull request that offered it."""

from collections.abc import Iterator
from hashlib import sha256

from sqlalchemy import update
from sqlalchemy.orm import Session

import runner.result
from ghapp.store.database import upsert
from ghapp.store.tables import Decision, Heal, Run, now
from runner.result import Result


def record(session: Session, run: Run, result: Result) -> None:
    for key, heal in _heals(result):
        upsert(
            session,
            Heal,
            repository_id=run.repository_id,
            key=key,
            file=heal.file,
            step=heal.title,
            old=str(heal.old) if heal.old else None,
            new=str(heal.new),
            found_by=heal.found_by,
            verified=heal.verified,
            last_run=run.id,
            last_seen=now(),
        )


def offer(session: Session, repository: int, result: Result, pull: int) -> None:
    """The pull request now holds the result's fix, and nothing that it held before."""
    fixed = {edit.file for edit in result.fix.edits} if result.fix else set()
    keys = [key for key, heal in _heals(result) if heal.file in fixed]
    heals = update(Heal).where(Heal.repository_id == repository)
    session.execute(heals.where(Heal.offered_in == pull).values(offered_in=None, decision=None))
    session.execute(heals.where(Heal.key.in_(keys)).values(offered_in=pull, decision=None))


def decide(session: Session, repository: int, pull: int, decision: Decision | None) -> None:
    heals = update(Heal).where(Heal.repository_id == repository, Heal.offered_in == pull)
    session.execute(heals.values(decision=decision))


def withdraw(session: Session, repository: int, pull: int) -> None:
    """We closed the pull request ourselves, so nobody has decided."""
    heals = update(Heal).where(Heal.repository_id == repository, Heal.offered_in == pull)
    session.execute(heals.where(Heal.decision.is_(None)).values(offered_in=None))


def _heals(result: Result) -> Iterator[tuple[str, runner.result.Heal]]:
    for test in result.tests:
        for heal in test.heals:
            identity = (heal.file, heal.title, str(heal.old), str(heal.new))
            yield sha256(repr(identity).encode()).hexdigest()[:32], heal
