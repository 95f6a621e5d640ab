"""A repository's day or week, from its history."""

from datetime import datetime

from sqlalchemy import func, select

from ghapp.jobs.report import chat, settings_for
from ghapp.notify import PERIODS, Delivery, Message, Record, digest, send_digest
from ghapp.publish import open_fixes
from ghapp.service import Service
from ghapp.store.tables import Repository, Run
from runner.errors import UserError, did_you_mean
from runner.suite.settings import NotifySettings, Period


def known_repository(service: Service, name: str) -> Repository:
    with service.database() as session:
        if found := session.scalar(
            select(Repository).where(func.lower(Repository.name) == name.lower())
        ):
            return found
        names = session.scalars(select(Repository.name))
        mend = did_you_mean(name, names, "Give it as OWNER/NAME, with the service's own settings")
    raise UserError(f"The service has no history of {name}. {mend}")


async def notify_settings(service: Service, repository: Repository) -> NotifySettings:
    tip = await service.mirror(repository).branch(repository.default_branch)
    return (await settings_for(service, repository, tip)).notify


async def compose(
    service: Service, repository: Repository, period: Period, until: datetime
) -> Message:
    since = until - PERIODS[period]
    own = (Run.repository_id == repository.id, Run.result.is_not(None))
    runs = service.runs.find(*own, Run.finished_at >= since)
    # The last full run before then tells which tests are new.
    full = (Run.base_ref.is_(None), Run.only.is_(None))
    runs += service.runs.find(*own, *full, Run.finished_at < since, limit=1)
    records = [
        Record.of(result, run.finished_at, run.label, service.address(run), _is_full(run))
        for run in runs
        if run.finished_at and (result := service.runs.result(run))
    ]
    unrun = (Run.repository_id == repository.id, Run.ending.in_(["error", "misconfigured"]))
    records += [
        Record(at=run.finished_at, label=run.label, default=_is_full(run), failed=True)
        for run in service.runs.find(*unrun, Run.finished_at >= since)
        if run.finished_at
    ]
    waiting = await open_fixes(service.remote(repository))
    return digest(repository.name, records, period, until, waiting)


async def send(
    service: Service, repository: Repository, notify: NotifySettings, message: Message, key: str
) -> list[Delivery]:
    deliveries = await send_digest(chat(service, repository), notify, message, key)
    for sent in deliveries:
        service.audit(repository, None, sent.route, "send the digest", sent.error)
    return deliveries


async def send_scheduled(
    service: Service, repository: Repository, until: datetime, key: str
) -> None:
    notify = await notify_settings(service, repository)
    if notify.digest:
        message = await compose(service, repository, notify.digest, until)
        await send(service, repository, notify, message, key)


def _is_full(run: Run) -> bool:
    return not run.base_ref and not run.only
