"""The schema. A change here needs a migration, and a test compares the two."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from sqlalchemy import JSON, BigInteger, DateTime, ForeignKey, Index, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from runner.result import Cause, Status

State = Literal["waiting", "queued", "running", "finished"]
Ending = Literal[
    "success", "failure", "error", "misconfigured", "cancelled", "unapproved", "skipped"
]
Decision = Literal["accepted", "rejected"]


def now() -> datetime:
    return datetime.now(UTC)


class _Moment(TypeDecorator[datetime]):
    """UTC. SQLite would lose the zone, so neither database is given one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class _Text(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, which a test's name or a log may hold."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\ufffd")


class Table(DeclarativeBase):
    type_annotation_map = {
        str: _Text,
        Literal: _Text,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
        list[int]: JSON(),
        datetime: _Moment,
    }


Serial = Annotated[int, mapped_column(primary_key=True)]
Big = Annotated[int, mapped_column(BigInteger)]
Now = Annotated[datetime, mapped_column(default=now)]
Owner = Annotated[int, mapped_column(BigInteger, ForeignKey("repositories.id", ondelete="CASCADE"))]


class Repository(Table):
    __tablename__ = "repositories"

    id: Mapped[Big] = mapped_column(primary_key=True, autoincrement=False)
    """GitHub's, which survives a rename."""
    name: Mapped[str]
    former_names: Mapped[list[str] | None]
    """The names that it had before, the latest first. Its variables may be filed under one."""
    installation: Mapped[Big]
    clone_url: Mapped[str]
    default_branch: Mapped[str]
    added_at: Mapped[Now]
    configured: Mapped[bool | None]
    """Whether the default branch had settings when it was last looked at."""
    digest: Mapped[str | None]
    """The period that those settings ask for."""
    map_commit: Mapped[str | None]


class Run(Table):
    """One check of one commit."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("runs_by_topic", "repository_id", "topic", "id"),
        Index("runs_by_sha", "repository_id", "sha"),
        Index("runs_to_report", "reported"),
        {"sqlite_autoincrement": True},  # a link to a deleted run must not lead to another
    )

    id: Mapped[Serial]
    key: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_hex(10))
    """Names its job, its evidence and, as `external_id`, its check run."""
    repository_id: Mapped[Owner]
    repository: Mapped[Repository] = relationship(lazy="joined")
    topic: Mapped[str]
    """`pull/7`, `branch/main` or `queue/SHA`. A newer run of a topic cancels an older one."""
    trigger: Mapped[str]
    event: Mapped[str]
    sha: Mapped[str]
    branch: Mapped[str]
    base_sha: Mapped[str | None]
    base_ref: Mapped[str | None]
    pull: Mapped[dict[str, Any] | None]
    deployed: Mapped[bool] = mapped_column(default=False)
    """The settings start no app, so a preview of the commit is welcome."""
    url: Mapped[str | None]
    """That preview."""
    run_all: Mapped[bool] = mapped_column(default=False)
    only: Mapped[list[str] | None]
    """In a run of the first release, the test files that were rerun without the others."""
    approved_by: Mapped[str | None]

    state: Mapped[State]
    ending: Mapped[Ending | None]
    summary: Mapped[str] = mapped_column(default="")
    """The result's headline, or why there is no result."""
    place: Mapped[dict[str, Any] | None]
    result: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """Without its attempts, which are evidence and expire sooner."""
    evidence_bytes: Mapped[Big] = mapped_column(default=0)
    check_id: Mapped[Big | None]
    check_url: Mapped[str | None]
    reported: Mapped[bool] = mapped_column(default=False)
    """Whether GitHub has been told how it ended."""
    created_at: Mapped[Now]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def folder(self) -> str:
        return f"{self.repository_id}/runs/{self.key}"

    @property
    def status(self) -> str:
        return self.ending or self.state

    @property
    def seconds(self) -> float | None:
        if self.started_at and self.finished_at:
            return (self.finished_at - self.started_at).total_seconds()
        return None

    @property
    def pull_request(self) -> int | None:
        return self.pull["number"] if self.pull else None

    @property
    def label(self) -> str:
        if self.pull:
            return f"#{self.pull['number']} {self.pull['title']}"
        return f"Merge queue for {self.base_ref}" if self.base_ref else self.branch


class Outcome(Table):
    __tablename__ = "outcomes"

    id: Mapped[Serial]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    file: Mapped[str]
    name: Mapped[str]
    status: Mapped[Status]
    cause: Mapped[Cause | None]
    seconds: Mapped[float]


class Heal(Table):
    """One element standing in for another, however many runs saw it."""

    __tablename__ = "heals"

    repository_id: Mapped[Owner] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    file: Mapped[str]
    step: Mapped[str]
    old: Mapped[str | None]
    new: Mapped[str]
    found_by: Mapped[str]
    verified: Mapped[bool]
    last_run: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    last_seen: Mapped[datetime]
    offered_in: Mapped[int | None]
    """The number of the pull request that would lock it."""
    decision: Mapped[Decision | None]


class AuditEntry(Table):
    """Something that the bot wrote, or tried to."""

    __tablename__ = "audit"

    id: Mapped[Serial]
    repository_id: Mapped[Owner] = mapped_column(index=True)
    run_id: Mapped[int | None]
    at: Mapped[Now]
    where: Mapped[str]
    what: Mapped[str]
    url: Mapped[str | None]
    error: Mapped[str | None]


class Thread(Table):
    """The chat messages that later runs of a topic update."""

    __tablename__ = "threads"

    repository_id: Mapped[Owner] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[dict[str, Any]]
    at: Mapped[datetime]


class Acceptance(Table):
    """A weakening that a person with write access has accepted."""

    __tablename__ = "acceptances"

    repository_id: Mapped[Owner] = mapped_column(primary_key=True)
    topic: Mapped[str] = mapped_column(primary_key=True)
    weakening: Mapped[str] = mapped_column(primary_key=True)
    """Its id."""
    login: Mapped[str]
    at: Mapped[datetime]


class Deployment(Table):
    """A deployment of a commit. It may be announced before its pull request is."""

    __tablename__ = "deployments"

    repository_id: Mapped[Owner] = mapped_column(primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    environment: Mapped[str] = mapped_column(primary_key=True)
    transient: Mapped[bool]
    url: Mapped[str]
    """Empty if the deployment failed."""
    at: Mapped[datetime]


class Visitor(Table):
    """A person who is signed in. Their GitHub token is not kept."""

    __tablename__ = "visitors"

    cookie_hash: Mapped[str] = mapped_column(primary_key=True)
    login: Mapped[str]
    repositories: Mapped[list[int]]
    at: Mapped[Now]


class Worker(Table):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    """Its last heartbeat."""
