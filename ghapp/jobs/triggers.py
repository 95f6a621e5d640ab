"""What each kind of event does. An event only says where to look, and GitHub says what is there."""

import logging
from collections.abc import Awaitable, Callable

from ghapp.acceptance import blocking_ids
from ghapp.github import GitHubError
from ghapp.jobs import installations, planner, previews
from ghapp.jobs.events import Event, NotCaughtUp, Submit, own_event
from ghapp.jobs.planner import Planner
from ghapp.jobs.report import send_scheduled, settings_for
from ghapp.jobs.upkeep import sweep
from ghapp.publish import ACCEPT, APPROVE, RUN_ALL
from ghapp.service import Service
from ghapp.store import runs
from ghapp.store.mirror import FetchError
from ghapp.store.tables import Run, now

log = logging.getLogger(__name__)

Runs = list[Run | None]

PULLS_AT_ONCE = 10
SECONDS_PER_PULL = 60
"""The pace for the rest of a new repository's pull requests, within GitHub's limit on writes."""


async def handle(service: Service, event: Event, submit: Submit) -> list[str]:
    """Handle an event, and return the keys of the runs that are ready to start.

    GitHub's API may lag behind its events, so one that it refuses is tried again a little later.
    """
    try:
        planned = await _dispatch(service, event, submit)
    except (NotCaughtUp, FetchError, GitHubError) as error:
        if not event.may_retry or (isinstance(error, GitHubError) and error.transient):
            raise
        log.info(f"an event will be tried again: {error}", extra={"delivery": event.id})
        await submit(event.model_copy(update={"attempt": event.attempt + 1}), 2**event.attempt)
        return []
    return [run.key for run in planned if run and run.state == "queued"]


async def _dispatch(service: Service, event: Event, submit: Submit) -> Runs:
    if event.repository:
        if repository := await installations.remember(service, event, event.repository):
            return await _HANDLERS[event.kind](Planner(service, repository, event, submit))
    elif event.kind == "install":
        for source in event.added:
            own = {"id": f"{event.id}-{source.id}", "repository": source, "added": []}
            await submit(event.model_copy(update=own), 0)
    else:
        await installations.forget(service, event)
    return []


async def _install(plan: Planner) -> Runs:
    """Check the default branch, and have each open pull request checked by an event of its own."""
    if plan.event.number:
        return await _pull(plan)
    repository, config = plan.repository, plan.service.config.config
    remote = plan.service.remote(repository)
    # Asked first, so that the many repositories that do not use intently are not fetched.
    configured = await remote.has_file(config, repository.default_branch)
    pulls = [
        p for p in await remote.pulls.open() if configured or await remote.has_file(config, p.sha)
    ]
    for index, pull in enumerate(pulls, 1):
        event = own_event(
            repository, "install", f"{plan.event.id}-{pull.number}", number=pull.number
        )
        await plan.submit(event, max(0, index - PULLS_AT_ONCE) * SECONDS_PER_PULL)
    if configured:
        return await _push(plan)
    await plan.note_settings(False, None)
    return []


async def _repository(plan: Planner) -> Runs:
    return []  # its new name or default branch is stored already, as for any event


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
        plan.service.runs.add(plan.attribute(run))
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
    event, service, repository = plan.event, plan.service, plan.repository
    assert event.sha
    facts = (event.sha, event.environment, event.transient, event.url or "")
    previews.record(service, repository, *facts)
    found = service.runs.find(Run.repository_id == repository.id, Run.sha == event.sha)
    newest = {run.topic: run for run in reversed(found)}
    planned = [await _deployed(plan, run) for run in newest.values() if run.deployed]
    # The default branch's check does not wait for a preview, so the preview starts it.
    branch = repository.default_branch
    unchecked = repository.configured and f"branch/{branch}" not in newest
    if unchecked and await service.remote(repository).branches.tip(branch) == event.sha:
        planned += await _push(plan)
    return planned


async def _deployed(plan: Planner, run: Run) -> Run | None:
    """Start a run that waits for a preview, or repeat one that has not seen all the previews."""
    service = plan.service
    trusted = await settings_for(service, plan.repository, run.sha, run.base_sha)
    if not (found := previews.to_test(service, plan.repository, run.sha, trusted)):
        return None
    if service.runs.move(run, ["waiting", "queued"], state="queued"):
        return run
    run = service.runs.get(run.key) or run  # it may have started just now
    seen_until = run.started_at or run.finished_at or now()
    if run.ending in ("unapproved", "skipped") or found[0].at < seen_until:
        return None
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
    "install": _install,
    "repository": _repository,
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
