"""What each kind of event means. An event only says where to look: GitHub says what is there."""

from collections.abc import Awaitable, Callable

from ghapp.acceptance import blocking_ids
from ghapp.github import may_be_tested
from ghapp.jobs import installations, next_run
from ghapp.jobs.digest import send_scheduled
from ghapp.jobs.events import Event
from ghapp.jobs.plan import Planner
from ghapp.jobs.report import report, settings_for
from ghapp.jobs.sweep import sweep
from ghapp.publish import ACCEPT, APPROVE, RUN_ALL
from ghapp.service import Service
from ghapp.store import acceptances
from ghapp.store.database import upsert
from ghapp.store.tables import Deployment, Run, now


async def handle(service: Service, event: Event) -> list[str]:
    """Returns the keys of the runs that are ready to start."""
    if not event.repository:
        await installations.forget(service, event)
        return []
    repository = await installations.remember(service, event, event.repository)
    runs = await _HANDLERS[event.kind](Planner(service, repository, event)) if repository else []
    return [run.key for run in runs if run and run.state == "queued"]


Runs = list[Run | None]


async def _pull(plan: Planner) -> Runs:
    assert plan.event.number
    run = await next_run.of_pull(plan, plan.event.number)
    return [await plan.admit(run)] if run else []


async def _push(plan: Planner) -> Runs:
    run = await next_run.of_default_branch(plan)
    latest = plan.latest(run.topic)
    idle = not latest or latest.state == "finished"
    return [await plan.admit(run, again=plan.event.kind == "nightly" and idle)]


async def _queue(plan: Planner) -> Runs:
    event = plan.event
    assert event.sha
    run = next_run.of_queue(event.sha, event.base_sha, event.base_ref)
    earlier = plan.latest(run.topic)
    return [] if earlier and earlier.ending == "cancelled" else [await plan.admit(run)]


async def _unqueue(plan: Planner) -> Runs:
    event, why = plan.event, "It left the merge queue."
    assert event.sha
    run = next_run.of_queue(event.sha, event.base_sha, event.base_ref)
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
        run = await next_run.like(plan, earlier)
    else:
        run = await next_run.of_pull(plan, event.number) if event.number else None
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
    acceptances.add(service.database, shown, blocking_ids(result), event.sender)
    run = await next_run.like(plan, shown)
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
    new = await next_run.like(plan, run)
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
