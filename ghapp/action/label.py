"""Accepts weakenings by a label on the pull request.

A label stays on, so by itself it cannot say what a person saw. Each run of a pull request uploads
the weakenings that it shows, and since when. The label accepts those that were showing when it
was put on. An artifact holds them because a fork's job may write one and the merge queue's job may
read it, which is true of neither a comment nor a cache.
"""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel

from ghapp.acceptance import accept, blocking_ids
from ghapp.action import state
from ghapp.github import GitHubError, Pull, Repository
from ghapp.publish import Subject
from runner.result import Result

LABEL = "accept-weakened"
HOW_TO_ACCEPT = (
    f"someone with write access can put the label `{LABEL}` on the pull request."
    " If it is on already, take it off and put it on again"
)
MOST_EVENTS = 10_000


class Shown(BaseModel):
    version: Literal[1] = 1
    since: dict[str, AwareDatetime] = {}
    """When each weakening that needs a person was first shown, by its id."""


def shown_name(subject: Subject, number: int) -> str:
    return state.artifact_name(subject, f"shown-{number}")


async def accept_by_label(
    result: Result, remote: Repository, subject: Subject, number: int
) -> Shown:
    """Accept what the label covers, and return what this run shows."""
    if not (ids := blocking_ids(result)):
        return Shown()
    since = dict.fromkeys(ids, datetime.now(UTC))
    try:
        earlier = await _last_shown(remote, subject, await remote.pulls.get(number))
        since |= {id: at for id, at in earlier.since.items() if id in ids}
        labelling = await _labelling(remote, number)
        login = ((labelling or {}).get("actor") or {}).get("login", "ghost")
        if labelling and await remote.is_writer(login):
            at = datetime.fromisoformat(labelling["created_at"])
            accept(result, {id: login for id in since if since[id] < at})
        elif labelling:
            result.warnings.append(
                f"The label `{LABEL}` does not count: {login} is not a person with write access"
            )
    except GitHubError as error:
        if error.status != 403 or error.transient:
            raise
        mend = "Give the job `actions: read` and `pull-requests: read`"
        result.warnings.append(f"The label `{LABEL}` cannot be read. {mend}")
    return Shown(since=since)


async def _last_shown(remote: Repository, subject: Subject, pull: Pull) -> Shown:
    for artifact in await state.list_artifacts(remote, shown_name(subject, pull.number)):
        # A fork's run can upload under any name, so it speaks only for its own pull request.
        own = pull.from_fork and artifact["workflow_run"]["head_branch"] == pull.branch
        if own or not state.is_from_fork(artifact):
            return await state.read_artifact(remote, artifact, Shown) or Shown()
    return Shown()


async def _labelling(remote: Repository, number: int) -> dict[str, Any] | None:
    """The event that put the label on, if it is still on."""
    events = await remote.api.pages(f"{remote.path}/issues/{number}/events", limit=MOST_EVENTS)
    ours = [
        event for event in events if (event.get("label") or {}).get("name", "").lower() == LABEL
    ]
    last = max(ours, key=lambda event: (event["created_at"], event["id"]), default=None)
    return last if last and last["event"] == "labeled" else None
