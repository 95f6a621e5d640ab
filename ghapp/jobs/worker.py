"""A worker process: its heartbeat, its timed work, and taking over from workers that died."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import delete, select

from ghapp.jobs import queue
from ghapp.jobs.events import due_events, own_event
from ghapp.jobs.upkeep import unreported
from ghapp.service import Service
from ghapp.store import installs
from ghapp.store.database import Database, upsert
from ghapp.store.mirror import remove_unused, try_lock
from ghapp.store.tables import Repository, Worker, now
from runner.app.install import KEPT_SECONDS

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
SWEEP_SECONDS = 20
UPKEEP_SECONDS = 600
JOB_MEMORY = timedelta(days=14)
"""How long a job's id is kept: longer than a delivery or a weekly digest can come again."""
SILENCE = timedelta(seconds=30)
"""A worker with no heartbeat for this long counts as dead."""


class Presence:
    """Shows that this worker is alive: by a file lock on this machine, and a heartbeat beyond."""

    def __init__(self, database: Database, scratch: Path) -> None:
        self.id = scratch.name
        self.scratch = scratch
        self._database = database
        self.scratch.mkdir(parents=True)
        self._lock = (self.scratch / "new").open("w")
        try_lock(self._lock.fileno())
        (self.scratch / "new").rename(self.scratch / "lock")
        self.beat()

    def beat(self) -> None:
        with self._database.begin() as session:
            upsert(session, Worker, id=self.id, at=now())

    def dead(self) -> list[str]:
        with self._database() as session:
            silent = session.scalars(select(Worker.id).where(Worker.at < now() - SILENCE))
            unlocked = [lock.parent.name for lock in self._locks() if _is_free(lock)]
            return sorted({*silent, *unlocked} - {self.id})

    def bury(self, worker: str) -> None:
        with self._database.begin() as session:
            session.execute(delete(Worker).where(Worker.id == worker))
        folder = self.scratch.with_name(worker)
        if _is_free(folder / "lock"):
            shutil.rmtree(folder, ignore_errors=True)

    def leave(self) -> None:
        """Count as silent from now on, so that another worker takes the jobs at once."""
        with self._database.begin() as session:
            upsert(session, Worker, id=self.id, at=now() - SILENCE)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _locks(self) -> list[Path]:
        return list(self.scratch.parent.glob("*/lock"))


def _is_free(lock: Path) -> bool:
    try:
        with lock.open() as file:
            return try_lock(file.fileno())
    except FileNotFoundError:
        return False


@contextmanager
def working(service: Service) -> Iterator[None]:
    """Take jobs and run the periodic tasks until the block ends."""
    presence = Presence(service.database, service.scratch)
    queue.start(service)
    stopping = threading.Event()
    tasks = PeriodicTasks(service, presence)
    threads = [
        threading.Thread(target=_repeat, args=(task, seconds, stopping), daemon=True)
        for task, seconds in (
            (tasks.beat, HEARTBEAT_SECONDS),
            (tasks.sweep, SWEEP_SECONDS),
            (tasks.schedule, 60),
            (tasks.tidy, UPKEEP_SECONDS),
        )
    ]
    for thread in threads:
        thread.start()
    log.info("working", extra={"worker": service.id, "jobs": service.config.jobs})
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
        queue.stop()
        presence.leave()
        log.info("stopped", extra={"worker": service.id})


def _repeat(task: Callable[[datetime], None], seconds: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            task(now())
        except Exception:
            log.exception(f"{task.__name__} failed, and will be tried again")
        stopping.wait(seconds)


class PeriodicTasks:
    """The tasks that a worker repeats. Each is given the time."""

    def __init__(self, service: Service, presence: Presence) -> None:
        self._service = service
        self._presence = presence
        self._submitted: set[str] = set()

    def beat(self, _: datetime) -> None:
        self._presence.beat()
        for worker in self._presence.dead():
            queue.recover(worker)
            queue.adopt_other_versions()
            self._presence.bury(worker)

    def sweep(self, at: datetime) -> None:
        queue.adopt_other_versions()
        runs = unreported(self._service, at)
        jobs = queue.alive(run.key for run in runs)
        unattended = [run for run in runs if not jobs.get(run.key)]
        for repository in {run.repository_id: run.repository for run in unattended}.values():
            over = [run.key for run in unattended if run.key in jobs]
            queue.submit(own_event(repository, "sweep", at.isoformat(), over=over))

    def schedule(self, at: datetime) -> None:
        with self._service.database() as session:
            repositories = list(session.scalars(select(Repository)))
        config = self._service.config
        due = [event for known in repositories for event in due_events(known, at, config)]
        for event in due:
            if event.id not in self._submitted:
                queue.submit(event)
        self._submitted = {event.id for event in due}

    def tidy(self, at: datetime) -> None:
        config = self._service.config
        queue.submit_upkeep(at.isoformat())
        queue.forget(at - JOB_MEMORY)
        remove_unused(config.home / "git", at - timedelta(days=config.retention_days))
        installs.remove_unused(config.home, at - timedelta(seconds=KEPT_SECONDS))
