"""The safety net: whatever became of its job, no check stays in progress."""

from datetime import datetime, timedelta

from ghapp.jobs.report import announce, report
from ghapp.service import Service
from ghapp.store.tables import Repository, Run, now

PATIENCE = timedelta(days=3)
"""How long GitHub may refuse a check's ending before we stop offering it."""


def unreported(service: Service, at: datetime) -> list[Run]:
    """But for those that may still wait for their preview."""
    runs = service.runs.find(Run.reported.is_(False), Run.created_at > at - PATIENCE)
    waited = at - timedelta(minutes=service.config.job_minutes)
    return [run for run in runs if run.state != "waiting" or run.created_at < waited]


async def sweep(service: Service, repository: Repository, over: list[str]) -> list[Run]:
    """Completes what has no job to do it, and returns the runs that are still to start."""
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
