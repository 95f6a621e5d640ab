"""Durable jobs. All that we know of DBOS is in this module.

A step that has finished is not run again after a crash, but one that was under way is, so every
step can be repeated. Runs are cancelled through their own row and not through DBOS, so that the
job which writes a check is also the one to close it.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from datetime import datetime
from typing import Any, ParamSpec, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy.exc import OperationalError

from ghapp.github import GitHubError
from ghapp.jobs import execute, report, triggers, upkeep
from ghapp.jobs.events import Event
from ghapp.service import Service
from ghapp.store.mirror import FetchError
from ghapp.store.tables import now

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

VERSION = "1"
"""Raise it when a job's steps change. A job of another version starts again from its first."""
EVENTS, RUNS = "events", "runs"
ACTIVE = ["ENQUEUED", "PENDING", "DELAYED", "CANCELLED"]
"""A job is cancelled only on its way to another version, so it has not ended."""
POLL_SECONDS = 0.3

_service: Service
_sqlite_writer = threading.Lock()
_adopting = threading.Lock()


def start(service: Service) -> None:
    """Start taking jobs. Call it with no event loop running, so that jobs get their own."""
    global _service
    _service, config = service, service.config
    settings: DBOSConfig = {
        "name": "intently",
        "system_database_url": config.database,
        "application_version": VERSION,
        "executor_id": service.id,
        "serializer": DBOSPortableJSONSerializer(),
        "sys_db_pool_size": 8,
        "log_level": "WARNING",
    }
    DBOS(config=settings)
    DBOS.listen_queues([EVENTS, RUNS] if config.jobs else [EVENTS])
    DBOS.launch()
    DBOS.register_queue(
        EVENTS,
        partition_concurrency=1,
        worker_concurrency=16,
        polling_interval_sec=POLL_SECONDS,
        on_conflict="always_update",
    )
    DBOS.register_queue(
        RUNS,
        partition_concurrency=config.jobs_per_repository,
        worker_concurrency=config.jobs or 1,
        polling_interval_sec=POLL_SECONDS,
        on_conflict="always_update" if config.jobs else "never_update",
    )


def stop() -> None:
    """Stop taking jobs. Those under way stay pending for the worker that recovers them."""
    DBOS.destroy()


def submit(event: Event, delay: float = 0) -> None:
    """Store an event as a job, which starts after `delay` seconds at the earliest."""
    partition = str(event.repository.id if event.repository else "installations")
    options = _options("event", EVENTS, event.job_id, partition)
    if delay:
        options["delay_seconds"] = delay
    if event.kind == "sweep":  # so that they do not pile up while GitHub is down
        options["deduplication_id"] = f"sweep-{partition}"
        options["duplication_policy"] = "return-existing"
    # SQLite's writers poll for their turn, so in a burst an unlucky one would wait for seconds.
    with _sqlite_writer if _service.config.database.startswith("sqlite") else nullcontext():
        DBOS.enqueue_workflow_with_options(options, event.model_dump(mode="json"))


def submit_upkeep(stamp: str) -> None:
    DBOS.enqueue_workflow_with_options(_options("upkeep", EVENTS, f"upkeep-{stamp}", "upkeep"))


def adopt_other_versions() -> None:
    """Start again the waiting jobs that a release with another `VERSION` stored or began.

    DBOS gives a job only to its own version, which is gone after an upgrade or a rollback.
    """
    # Nothing else cancels a job, so one that is cancelled was left here by a crash.
    waiting = ["ENQUEUED", "CANCELLED"]
    with _adopting:  # a second thread would cancel a job that the first has just started again
        for job in DBOS.list_workflows(status=waiting, load_input=False, load_output=False):
            if job.app_version != VERSION or job.status == "CANCELLED":
                DBOS.cancel_workflow(job.workflow_id)
                DBOS.rewind_workflow(
                    job.workflow_id,
                    application_version=VERSION,
                    queue_name=RUNS if job.name == "run" else EVENTS,
                    queue_partition_key=job.queue_partition_key or "adopted",
                )


def recover(worker: str) -> None:
    if jobs := DBOS.recover_workflows([worker]):
        log.info("took over a worker's jobs", extra={"worker": worker, "jobs": len(jobs)})


def alive(ids: Iterable[str]) -> dict[str, bool]:
    """Return, for each of these jobs that exists, whether it has yet to end."""
    wanted = list(ids)
    jobs = wanted and DBOS.list_workflows(workflow_ids=wanted, load_input=False, load_output=False)
    return {job.workflow_id: job.status in ACTIVE for job in jobs or []}


def waiting_events() -> int:
    due = ["ENQUEUED", "PENDING"]
    return len(DBOS.list_workflows(name="event", status=due, load_input=False, load_output=False))


def forget(before: datetime) -> None:
    old = DBOS.list_workflows(
        completed_before=before.isoformat(), limit=5000, load_input=False, load_output=False
    )
    DBOS.delete_workflows([job.workflow_id for job in old])


def _options(name: str, queue: str, job: str, partition: str) -> EnqueueOptions:
    return {
        "workflow_name": name,
        "queue_name": queue,
        "workflow_id": job,
        "queue_partition_key": partition,
        "app_version": VERSION,
    }


async def _submit_from_job(event: Event, delay: float) -> None:
    """Store an event as a job, from inside another job.

    An executor's thread does not inherit the job's context, in which a step may not enqueue.
    """
    await asyncio.get_running_loop().run_in_executor(None, submit, event, delay)


def _start_next_event() -> None:
    """Start the next event before the next poll, unless a delivery is waiting for SQLite."""
    if not _sqlite_writer.locked():
        DBOS.wake_queue(EVENTS)


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, OperationalError) or (
        isinstance(error, GitHubError) and error.transient
    )


def _step(work: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Make a step that is retried through an outage of about a day."""
    return DBOS.step(
        retries_allowed=True, max_attempts=600, max_interval_seconds=120, should_retry=_is_transient
    )(work)


@_step
async def _handle(stored: dict[str, Any]) -> list[str]:
    return await triggers.handle(_service, Event.model_validate(stored), _submit_from_job)


@_step
async def _execute(key: str) -> None:
    await execute.execute(_service, key)


@_step
async def _report(key: str) -> None:
    if run := _service.runs.get(key):
        _service.runs.end(run, "error", "intently itself failed. Its log has the details.")
        await report.report(_service, run)


@_step
async def _refresh_map(key: str) -> None:
    await execute.refresh_map(_service, key)


@_step
async def _upkeep() -> None:
    async def stored(ids: list[str]) -> set[str]:
        return set(await asyncio.to_thread(alive, ids))

    await upkeep.catch_up(_service, stored)
    await upkeep.expire(_service, now())


@DBOS.workflow(name="event", max_recovery_attempts=50)
async def _event_job(stored: dict[str, Any]) -> None:
    try:
        for key in await _handle(stored):
            options = _options("run", RUNS, key, str(stored["repository"]["id"]))
            await DBOS.enqueue_workflow_with_options_async(options, key)
    except (GitHubError, FetchError) as error:
        log.error(f"an event was dropped: {error}", extra={"delivery": stored["id"]})
    finally:
        asyncio.get_running_loop().call_later(
            0.03, _start_next_event
        )  # once this job is recorded as done


@DBOS.workflow(name="run", max_recovery_attempts=10)
async def _run_job(key: str) -> None:
    try:
        await _execute(key)
    except Exception:
        log.exception("a run failed", extra={"key": key})
    await _report(key)
    await _refresh_map(key)


@DBOS.workflow(name="upkeep", max_recovery_attempts=2)
async def _upkeep_job() -> None:
    await _upkeep()
