"""The run that a pull request, branch or merge group would get now. Nothing here stores it."""

from ghapp.jobs.plan import Planner
from ghapp.jobs.report import pull_closed
from ghapp.store.mirror import FetchError
from ghapp.store.tables import Run


async def like(plan: Planner, earlier: Run) -> Run | None:
    """A run of the same topic, at the commit where that is now."""
    if earlier.pull:
        return await of_pull(plan, earlier.pull["number"])
    if earlier.base_ref:
        return of_queue(earlier.sha, earlier.base_sha, earlier.base_ref)
    return await of_default_branch(plan)


async def of_pull(plan: Planner, number: int) -> Run | None:
    """None, and its run is cancelled, if the pull request is closed."""
    pull = await plan.service.remote(plan.repository).pulls.get(number)
    topic = f"pull/{number}"
    if pull.state == "closed":
        await plan.cancel(topic, "The pull request was closed.")
        await pull_closed(plan.service, plan.repository, pull, plan.event.sender)
        return None
    # What people asked for holds for the commit, so that no later run of it tests less.
    earlier = plan.service.runs.find(
        Run.repository_id == plan.repository.id, Run.topic == topic, Run.sha == pull.sha
    )
    return Run(
        topic=topic,
        sha=pull.sha,
        branch=pull.branch,
        base_ref=pull.base,
        pull=pull.model_dump(mode="json", exclude={"body"}),
        approved_by=next((run.approved_by for run in earlier if run.approved_by), None),
        run_all=any(run.run_all for run in earlier),
    )


async def of_default_branch(plan: Planner) -> Run:
    branch = plan.repository.default_branch
    try:
        sha = await plan.service.mirror(plan.repository).branch(branch)
    except FetchError:
        if not plan.event.sha:
            raise
        sha = plan.event.sha  # so that its check can say what went wrong
    return Run(topic=f"branch/{branch}", sha=sha, branch=branch)


def of_queue(sha: str, base_sha: str | None, base_ref: str | None) -> Run:
    base = {"base_sha": base_sha, "base_ref": base_ref}
    return Run(topic=f"queue/{sha}", sha=sha, branch=f"gh-readonly-queue/{base_ref}", **base)
