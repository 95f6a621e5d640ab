"""The digest with no server: each run uploaded its record, and this reads them back."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from ghapp.action import artifacts
from ghapp.github import GitHubError, Repository
from ghapp.notify import PERIODS, Message, Record, digest
from ghapp.publish import Subject, open_fixes
from runner.errors import UserError
from runner.suite.settings import Period

MOST_RECORDS = 500  # each is a request, and a workflow's token has 1,000 an hour
AT_A_TIME = 8


def record_name(subject: Subject) -> str:
    return artifacts.name(subject, "record")


async def compose(remote: Repository, subject: Subject, period: Period) -> Message:
    now = datetime.now(UTC)
    try:
        listed = await artifacts.named(remote, record_name(subject))
        waiting = await open_fixes(remote)
    except GitHubError as error:
        if error.status != 403 or error.transient:
            raise
        mend = "Give the job `actions: read` and `pull-requests: read`"
        raise UserError(f"the digest cannot read past runs. {mend}") from None
    # A fork's run can upload anything under any name.
    ours = [artifact for artifact in listed if not artifacts.is_from_fork(artifact)]
    recent = [each for each in ours if artifacts.made_at(each) >= now - PERIODS[period]]
    earlier = [a for a in ours[len(recent) :] if a["workflow_run"]["head_branch"] == subject.branch]
    turn = asyncio.Semaphore(AT_A_TIME)
    wanted = recent[:MOST_RECORDS] + earlier[:1]
    records = await asyncio.gather(*(_download(remote, a, turn) for a in wanted))
    name = subject.repository + (f" ({subject.folder})" if subject.folder else "")
    message = digest(name, filter(None, records), period, now, waiting)
    if left_out := len(recent) - sum(map(bool, records[: len(recent[:MOST_RECORDS])])):
        return replace(message, subtitle=f"{message.subtitle} Runs left out: {left_out:,}.")
    return message


async def _download(
    remote: Repository, artifact: artifacts.Artifact, turn: asyncio.Semaphore
) -> Record | None:
    async with turn:
        return await artifacts.read(remote, artifact, Record)
