"""What one run leaves for later ones, in the caches and artifacts that `action.yml` keeps."""

import asyncio
import io
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from ghapp.github import GitHubError, Repository
from ghapp.notify import PERIODS, Message, Record, Threads, digest
from ghapp.notify.digest import status_by_file
from ghapp.publish import Subject, open_fixes
from runner.errors import UserError
from runner.result import Status
from runner.suite.settings import Period

M = TypeVar("M", bound=BaseModel)
Artifact = dict[str, Any]

RECORD = "record.json"
MOST_RECORDS = 500  # each is a request, and a workflow's token has 1,000 an hour
PARALLEL_DOWNLOADS = 8


@dataclass(frozen=True)
class StateCache:
    """The folders that `action.yml` restores before a run and saves after it."""

    folder: Path

    @property
    def map_file(self) -> Path:
        return self.folder / "learned/map.json"

    @property
    def last_full_run(self) -> Path:
        return self.folder / "learned" / RECORD

    @property
    def record(self) -> Path:
        return self.folder / "record" / RECORD

    @property
    def shown(self) -> Path:
        return self.folder / "shown" / RECORD

    @property
    def installs(self) -> Path:
        return self.folder / "installs"

    @property
    def shards(self) -> Path:
        return self.folder / "shards"

    def threads_file(self, subject: Subject) -> Path:
        return self.folder / "threads" / f"{quote(subject.key, safe='')[-200:]}.json"

    def threads(self, subject: Subject) -> Threads:
        return _load(Threads, self.threads_file(subject)) or Threads()

    def history(self) -> dict[str, Status]:
        """How each test file last did on the default branch."""
        last = _load(Record, self.last_full_run)
        return status_by_file(last.tests) if last else {}


def keep(path: Path, value: BaseModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value.model_dump_json(), encoding="utf-8")


def _load(kind: type[M], path: Path) -> M | None:
    """Read a cached file, or return None if it is gone or a later release wrote it."""
    with suppress(FileNotFoundError, ValidationError):
        return kind.model_validate_json(path.read_bytes())
    return None


def artifact_name(subject: Subject, kind: str) -> str:
    """An artifact's name. Each project of a monorepo has its own."""
    return re.sub(r"[^\w-]+", "-", f"intently-{subject.folder}").strip("-") + f".{kind}"


async def list_artifacts(remote: Repository, name: str) -> list[Artifact]:
    """The artifacts of that name that have not expired, newest first."""
    listed = await remote.api.pages(
        f"{remote.path}/actions/artifacts", "artifacts", 3000, name=name
    )
    kept = [each for each in listed if each.get("workflow_run") and not each["expired"]]
    return sorted(kept, key=made_at, reverse=True)


def is_from_fork(artifact: Artifact) -> bool:
    run = artifact["workflow_run"]
    return bool(run["head_repository_id"] != run["repository_id"])


def made_at(artifact: Artifact) -> datetime:
    return datetime.fromisoformat(artifact["created_at"])


async def read_artifact(remote: Repository, artifact: Artifact, kind: type[M]) -> M | None:
    """The record in an artifact, or None if it cannot be had or understood."""
    try:
        answer = await remote.api.read(f"{remote.path}/actions/artifacts/{artifact['id']}/zip")
        return kind.model_validate_json(zipfile.ZipFile(io.BytesIO(answer.content)).read(RECORD))
    except (GitHubError, zipfile.BadZipFile, KeyError, ValidationError):
        return None


def record_name(subject: Subject) -> str:
    return artifact_name(subject, "record")


async def compose_digest(remote: Repository, subject: Subject, period: Period) -> Message:
    now = datetime.now(UTC)
    try:
        listed = await list_artifacts(remote, record_name(subject))
        waiting = await open_fixes(remote)
    except GitHubError as error:
        if error.status != 403 or error.transient:
            raise
        mend = "Give the job `actions: read` and `pull-requests: read`"
        raise UserError(f"the digest cannot read past runs. {mend}") from None
    # A fork's run can upload anything under any name.
    ours = [artifact for artifact in listed if not is_from_fork(artifact)]
    recent = [each for each in ours if made_at(each) >= now - PERIODS[period]]
    earlier = [a for a in ours[len(recent) :] if a["workflow_run"]["head_branch"] == subject.branch]
    turn = asyncio.Semaphore(PARALLEL_DOWNLOADS)
    wanted = recent[:MOST_RECORDS] + earlier[:1]
    records = await asyncio.gather(*(_download(remote, a, turn) for a in wanted))
    name = subject.repository + (f" ({subject.folder})" if subject.folder else "")
    message = digest(name, filter(None, records), period, now, waiting)
    if left_out := len(recent) - sum(map(bool, records[: len(recent[:MOST_RECORDS])])):
        return replace(message, subtitle=f"{message.subtitle} Runs left out: {left_out:,}.")
    return message


async def _download(
    remote: Repository, artifact: Artifact, turn: asyncio.Semaphore
) -> Record | None:
    async with turn:
        return await read_artifact(remote, artifact, Record)
