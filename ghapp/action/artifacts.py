"""Reads back the small records that earlier runs uploaded."""

import io
import re
import zipfile
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ghapp.action.memory import RECORD
from ghapp.github import GitHubError, Repository
from ghapp.publish import Subject

M = TypeVar("M", bound=BaseModel)
Artifact = dict[str, Any]


def name(subject: Subject, kind: str) -> str:
    """An artifact's name. Each project of a monorepo has its own."""
    return re.sub(r"[^\w-]+", "-", f"intently-{subject.folder}").strip("-") + f".{kind}"


async def named(remote: Repository, name: str) -> list[Artifact]:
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


async def read(remote: Repository, artifact: Artifact, kind: type[M]) -> M | None:
    """The record in an artifact, or None if it cannot be had or understood."""
    try:
        answer = await remote.api.read(f"{remote.path}/actions/artifacts/{artifact['id']}/zip")
        return kind.model_validate_json(zipfile.ZipFile(io.BytesIO(answer.content)).read(RECORD))
    except (GitHubError, zipfile.BadZipFile, KeyError, ValidationError):
        return None
