"""The few fields that we read. githubkit's own models reject many real payloads."""

from datetime import datetime
from typing import Literal

from pydantic import AliasPath, BaseModel, ConfigDict, Field


def is_bot(login: str) -> bool:
    """Whether a login is an App's. No person's can hold a bracket."""
    return login.endswith("[bot]")


class _Read(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True)


class Pull(_Read):
    """A pull request, from the API or from an event's `pull_request`."""

    number: int
    title: str = ""
    body: str | None = None
    state: Literal["open", "closed"] = "open"
    draft: bool = False
    created_at: datetime | None = None
    merged_at: datetime | None = None
    url: str = Field(validation_alias="html_url")
    author: str = Field("ghost", validation_alias=AliasPath("user", "login"))
    branch: str = Field(validation_alias=AliasPath("head", "ref"))
    sha: str = Field(validation_alias=AliasPath("head", "sha"))
    source: str | None = Field(None, validation_alias=AliasPath("head", "repo", "full_name"))
    """The repository of its branch; none if that was a fork and is deleted."""
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    base_sha: str = Field(validation_alias=AliasPath("base", "sha"))
    repository: str = Field(validation_alias=AliasPath("base", "repo", "full_name"))

    @property
    def from_fork(self) -> bool:
        return self.source != self.repository


class CheckRun(_Read):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    external_id: str | None = None
    url: str | None = Field(None, validation_alias="html_url")
    annotations: int = Field(0, validation_alias=AliasPath("output", "annotations_count"))
