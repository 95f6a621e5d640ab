"""Records every heal, and what people decided on the pull request that offered it.

A decision stands until a person changes it: an accepted heal stays accepted, and a rejected one
stays rejected until its pull request is reopened or another is merged.
"""

from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256

from sqlalchemy import Update, or_, update
from sqlalchemy.orm import Session

import runner.result
from ghapp.store.database import upsert
from ghapp.store.tables import Decision, Heal, Run, now
from runner.report.view import anchor
from runner.result import Result, TestResult

_NOT_ACCEPTED = Heal.decision.is_distinct_from("accepted")


def record(session: Session, run: Run, result: Result) -> None:
    for key, test, heal in sorted(_heals(result), key=lambda found: found[0]):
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
            vetoed=heal.vetoed,
            last_run=run.id,
            card=anchor(test),
            last_seen=now(),
        )


def offer(session: Session, repository: int, result: Result, pull: int) -> None:
    """Note that the pull request now holds the result's fix, and nothing that it held before."""
    fixed = {edit.file for edit in result.fix.edits} if result.fix else set()
    keys = [key for key, _, heal in _heals(result) if heal.verified and heal.file in fixed]
    withdraw(session, repository, pull)
    session.execute(
        _of(repository).where(Heal.key.in_(keys), _NOT_ACCEPTED).values(offered_in=pull)
    )


def withdraw(session: Session, repository: int, pull: int) -> None:
    """Note that the pull request no longer offers its heals, though nobody decided so."""
    offered = _of(repository).where(Heal.offered_in == pull)
    session.execute(offered.values(offered_in=Heal.decided_in))


def decide(
    session: Session, repository: int, pull: int, decision: Decision, by: str | None, at: datetime
) -> None:
    """Record a merge or a closing. Later events of that closed pull request change nothing."""
    is_news = or_(Heal.decided_in.is_distinct_from(pull), Heal.decision != decision)
    offered = _of(repository).where(Heal.offered_in == pull, _NOT_ACCEPTED, is_news)
    session.execute(
        offered.values(decision=decision, decided_in=pull, decided_by=by, decided_at=at)
    )


def reopen(session: Session, repository: int, pull: int) -> None:
    rejected = _of(repository).where(Heal.decided_in == pull, _NOT_ACCEPTED)
    undecided = dict.fromkeys(("decision", "decided_in", "decided_by", "decided_at"))
    session.execute(rejected.values(offered_in=pull, **undecided))


def _of(repository: int) -> Update:
    return update(Heal).where(Heal.repository_id == repository)


def _heals(result: Result) -> Iterator[tuple[str, TestResult, runner.result.Heal]]:
    for test in result.tests:
        for heal in test.heals:
            identity = (heal.file, heal.title, str(heal.old), str(heal.new))
            yield sha256(repr(identity).encode()).hexdigest()[:32], test, heal
