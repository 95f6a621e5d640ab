"""What each kind of event does. An event only says where to look, and GitHub says what is there."""

import logging
import shutil
from collections.abc import Awaitable, Callable

from sqlalchemy import delete, select

from ghapp.acceptance import blocking_ids
from ghapp.github import GitHubError, may_be_tested
from ghapp.jobs import planner
from ghapp.jobs.events import Event, Source
from ghapp.jobs.planner import Planner
from ghapp.jobs.report import report, send_scheduled, settings_for
from ghapp.jobs.upkeep import sweep
from ghapp.publish import ACCEPT, APPROVE, RUN_ALL
from ghapp.service import Service
from ghapp.store import runs
from ghapp.store.database import upsert
from ghapp.store.tables import Deployment, Repository, Run, now

log = logging.getLogger(__name__)


async def remember(service: Service, event: Event, source: Source) -> Repository | None:
    """None if the App is no longer installed there: an event may arrive late."""
    if not await _installed(service, event.installation, source.name):
        log.info("the App is not installed there", extra={"repository": source.name})
        return None
    facts = source.model_dump() | {"installation": event.installation}
    facts["clone_url"] = source.clone_url or f"{service.config.github_site}/{source.name}.git"
    with service.database.begin() as session:
        upsert(session, Repository, **facts)
        return session.get(Repository, source.id)


async def forget(service: Service, event: Event) -> None:
    with service.database() as session:
        query = select(Repository).where(Repository.installation == event.installation)
        repositories = list(session.scalars(query))
    for repository in repositories:
        # A repository may have been added again since; an installation's id is never reused.
        if event.kind == "uninstall" or (
            repository.id in event.removed
            and not await _installed(service, repository.installation, repository.name)
        ):
            await service.storage.delete_folder(str(repository.id))
            shutil.rmtree(service.mirror(repository).path, ignore_errors=True)
            with service.database.begin() as session:  # its running jobs see this, and stop
                session.execute(delete(Repository).where(Repository.id == repository.id))
            log.info("deleted all data of a repository", extra={"repository": repository.name})


async def _installed(service: Service, installation: int, name: str) -> bool:
    try:
        await service.app.fetch_token(installation, name)
    except GitHubError as error:
        if error.status in (404, 422):
            return False
        raise
    return True


async def handle(service: Service, event: Event) -> list[str]:
    """Returns the keys of the runs that are ready to start."""
    if not event.repository:
        await forget(service, event)
        return []
    repository = await remember(service, event, event.repository)
    runs = await _HANDLERS[event.kind](Planner(service, repository, event)) if repository else []
    return [run.key for run in runs if run and run.state == "queued"]


Runs = list[Run | None]


async def _pull(plan: Planner) -> Runs:
    assert plan.event.number
    run = await planner.run_for_pull(plan, plan.event.number)
    return [await plan.admit(run)] if run else []


async def _push(plan: Planner) -> Runs:
    run = await planner.run_for_default_branch(plan)
    latest = plan.latest(run.topic)
    idle = not latest or latest.state == "finished"
    return [await plan.admit(run, again=plan.event.kind == "nightly" and idle)]


async def _queue(plan: Planner) -> Runs:
    event = plan.event
    assert event.sha
    run = planner.run_for_merge_group(event.sha, event.base_sha, event.base_ref)
    earlier = plan.latest(run.topic)
    return [] if earlier and earlier.ending == "cancelled" else [await plan.admit(run)]


async def _unqueue(plan: Planner) -> Runs:
    event, why = plan.event, "It left the merge queue."
    assert event.sha
    run = planner.run_for_merge_group(event.sha, event.base_sha, event.base_ref)
    if plan.latest(run.topic):
        await plan.cancel(run.topic, why)
    else:  # the request for a check may still be on its way
        run.state, run.ending, run.summary, run.reported = "finished", "cancelled", why, True
        plan.service.runs.add(plan.own(run))
    return []


async def _rerun(plan: Planner) -> Runs:
    event, runs = plan.event, plan.service.runs
    if event.button == ACCEPT:
        return await _accept(plan)
    at_commit = (Run.repository_id == plan.repository.id, Run.sha == event.sha)
    earlier = runs.latest(*at_commit, Run.key == event.check) or runs.latest(*at_commit)
    if earlier:
        run = await planner.run_like(plan, earlier)
    else:
        run = await planner.run_for_pull(plan, event.number) if event.number else None
    if not run or run.sha != event.sha:
        return []  # an older commit's check must not cancel the current one's, or approve it
    if event.button == APPROVE:
        if run.approved_by or not await _sender_may_write(plan):
            return [await plan.admit(run)]
        run.approved_by = event.sender
    run.run_all = run.run_all or event.button == RUN_ALL
    return [await plan.admit(run, again=True)]


async def _accept(plan: Planner) -> Runs:
    """Accept the weakenings that blocked the very check whose button was pressed."""
    event, service = plan.event, plan.service
    shown = service.runs.latest(Run.repository_id == plan.repository.id, Run.key == event.check)
    result = shown and service.runs.result(shown)
    if not (shown and result and event.sender and await _sender_may_write(plan)):
        return []
    runs.accept(service.database, shown, blocking_ids(result), event.sender)
    run = await planner.run_like(plan, shown)
    return [await plan.admit(run, again=True)] if run else []


async def _deployment(plan: Planner) -> Runs:
    event, service = plan.event, plan.service
    assert event.sha
    if event.url:
        with service.database.begin() as session:
            place = {"repository_id": plan.repository.id, "sha": event.sha}
            facts = event.model_dump(include={"environment", "transient", "url"})
            upsert(session, Deployment, **place, **facts, at=now())
    found = service.runs.find(Run.repository_id == plan.repository.id, Run.sha == event.sha)
    newest = {run.topic: run for run in reversed(found)}
    return [await _deployed(plan, run) for run in newest.values() if run.deployed]


async def _deployed(plan: Planner, run: Run) -> Run | None:
    event, runs, url = plan.event, plan.service.runs, plan.event.url
    trusted = await settings_for(plan.service, plan.repository, run.sha, run.base_sha)
    if not may_be_tested(event.environment, event.transient, trusted.app.environments):
        return None
    if not url:
        if runs.end(run, "error", "The deployment of this commit failed.", out_of=["waiting"]):
            await report(plan.service, run)
        return None
    if run.url == url or runs.move(run, ["waiting", "queued"], state="queued", url=url):
        return run
    new = await planner.run_like(plan, run)
    return await plan.admit(new, again=True) if new and new.sha == run.sha else None


async def _digest(plan: Planner) -> Runs:
    await send_scheduled(plan.service, plan.repository, plan.event.due or now(), plan.event.id)
    return []


async def _sweep(plan: Planner) -> Runs:
    return [*await sweep(plan.service, plan.repository, plan.event.over)]


async def _sender_may_write(plan: Planner) -> bool:
    return await plan.service.remote(plan.repository).is_writer(plan.event.sender)


_HANDLERS: dict[str, Callable[[Planner], Awaitable[Runs]]] = {
    "pull": _pull,
    "push": _push,
    "nightly": _push,
    "queue": _queue,
    "unqueue": _unqueue,
    "rerun": _rerun,
    "deployment": _deployment,
    "digest": _digest,
    "sweep": _sweep,
}
