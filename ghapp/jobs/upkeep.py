"""Periodic repairs: ends checks whose job was lost, bounds disk use and asks for missed events."""

import logging
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import delete

from ghapp.github import GitHubError
from ghapp.jobs.events import EVENT_NAMES
from ghapp.jobs.report import announce, report
from ghapp.sandbox.limits import MB
from ghapp.service import Service
from ghapp.store.tables import (
    Acceptance,
    AuditEntry,
    Deployment,
    Repository,
    Run,
    Thread,
    Visitor,
    now,
)

log = logging.getLogger(__name__)

HISTORY = timedelta(days=365)
MAX_DELIVERIES = 3000
REPORT_WITHIN = timedelta(days=3)
"""How long we keep trying to complete a run's check."""


def unreported(service: Service, at: datetime) -> list[Run]:
    """Return the runs whose checks are open, except those that may still wait for a preview."""
    runs = service.runs.find(Run.reported.is_(False), Run.created_at > at - REPORT_WITHIN)
    waited = at - timedelta(minutes=service.config.job_minutes)
    return [run for run in runs if run.state != "waiting" or run.created_at < waited]


async def sweep(service: Service, repository: Repository, over: list[str]) -> list[Run]:
    """Complete the checks that no job will, and return the runs that are still to start.

    `over` has the keys of the runs whose jobs have ended.
    """
    queued = []
    for run in unreported(service, now()):
        if run.repository_id != repository.id:
            continue
        if run.state == "waiting":
            mend = (
                "A deployment counts if it has an `environment_url`, and is transient or named in"
                " the base branch's `app.environments`. Deploy it so, or give `app.start`."
            )
            service.runs.end(run, "error", f"No preview of this commit was announced. {mend}")
        elif run.key in over:
            service.runs.end(run, "error", "Its job was lost. The service's log has the details.")
        elif run.state == "queued":
            await announce(service, run)
            queued.append(run)
        if run.state == "finished" and (run.key in over or not run.started_at):
            await report(service, run)
    return queued


async def expire(service: Service, at: datetime) -> None:
    """Delete old history, and evidence that is old or over the size limit, oldest first."""
    config = service.config
    kept_since = at - timedelta(days=config.retention_days)
    history_since = min(kept_since, at - HISTORY)
    room = config.evidence_mb * MB
    for run in service.runs.find(Run.evidence_bytes > 0):
        room -= run.evidence_bytes
        if (room < 0 and run.reported) or run.created_at < kept_since:
            await service.storage.delete_folder(run.folder)
            service.runs.set(run, evidence_bytes=0)
    with service.database.begin() as session:
        session.execute(delete(Run).where(Run.created_at < history_since))
        session.execute(delete(AuditEntry).where(AuditEntry.at < history_since))
        session.execute(delete(Thread).where(Thread.at < history_since))
        session.execute(delete(Acceptance).where(Acceptance.at < history_since))
        session.execute(delete(Deployment).where(Deployment.at < kept_since))
        session.execute(delete(Visitor).where(Visitor.at < at - timedelta(days=1)))


async def catch_up(service: Service, stored: Callable[[list[str]], Awaitable[set[str]]]) -> None:
    """Ask GitHub again for the deliveries that we missed. It never repeats one by itself."""
    try:
        attempts = await service.app.api.pages("/app/hook/deliveries", limit=MAX_DELIVERIES)
        missed = _missed(attempts)
        for guid in missed.keys() - await stored(list(missed)):
            path = f"/app/hook/deliveries/{missed[guid]}/attempts"
            await service.app.api.write("POST", path, None, "ask for a delivery again")
            log.info("asked for a missed delivery", extra={"delivery": guid})
    except GitHubError as error:
        log.warning(f"missed deliveries could not be caught up: {error}")


def _missed(attempts: list[dict[str, Any]]) -> dict[str, int]:
    """Return the id of each missed delivery, by its guid.

    One that we refused as malformed is not missed. A 401 is, since our secret may have been wrong.
    """
    answered = {a["guid"] for a in attempts if a["status_code"] in (*range(200, 300), 400, 413)}
    return {
        attempt["guid"]: attempt["id"]
        for attempt in attempts
        if attempt["event"] in EVENT_NAMES and attempt["guid"] not in answered
    }
