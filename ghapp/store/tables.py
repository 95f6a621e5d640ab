"""The schema. A change here needs a migration, and a test compares the two."""

import secrets
from datetime import UTC, date, datetime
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
    """A time in UTC. SQLite would lose its zone, so it is stored without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def storable(text: str) -> str:
    """Replace what a database refuses: a NUL, or half of a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


class _Text(TypeDecorator[str]):
    """Text that may come from a test's name or a log."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and storable(value)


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
        Index("runs_by_repository", "repository_id", "id"),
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
    """As `history.kept` leaves it."""
    trial: Mapped[bool] = mapped_column(default=False)
    """It failed, and trial mode let its check pass."""
    offer: Mapped[dict[str, Any] | None]
    """What became of its fix: the number of the `pull` that holds it, and a `note`."""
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


class Test(Table):
    """A test that has run. Each row of its data is a test of its own."""

    __tablename__ = "tests"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A digest of the other three columns, since a name may be too long for an index."""
    repository_id: Mapped[Owner] = mapped_column(index=True)
    file: Mapped[str]
    name: Mapped[str]


class Outcome(Table):
    """How one test did in one run."""

    __tablename__ = "outcomes"
    __table_args__ = (Index("outcomes_by_test", "test", "run_id", "status", "seconds"),)

    id: Mapped[Serial]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    file: Mapped[str]
    name: Mapped[str]
    status: Mapped[Status]
    cause: Mapped[Cause | None]
    seconds: Mapped[float]
    test: Mapped[str]
    """Its key."""
    quarantined: Mapped[bool]


class TestDay(Table):
    """A test's outcomes on one day, added up so that a year's figures are read quickly."""

    __tablename__ = "test_days"
    __table_args__ = ({"sqlite_with_rowid": False},)

    test_key: Mapped[str] = mapped_column(primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    """The first run that it counts. When that expires, so does the day."""
    runs: Mapped[int]
    flaky: Mapped[int]
    failed: Mapped[int]
    passing_seconds: Mapped[float]
    product: Mapped[int]
    """Like the next three, how many failures and flakes had this cause."""
    test: Mapped[int]
    data: Mapped[int]
    infra: Mapped[int]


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
    vetoed: Mapped[bool] = mapped_column(default=False)
    last_run: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    card: Mapped[str | None]
    """The anchor of the test that shows it, on that run's page."""
    last_seen: Mapped[datetime]
    offered_in: Mapped[int | None]
    """The number of the pull request that would lock it."""
    decision: Mapped[Decision | None]
    decided_in: Mapped[int | None]
    """The number of the pull request that was merged or closed."""
    decided_by: Mapped[str | None]
    decided_at: Mapped[datetime | None]


class AuditEntry(Table):
    """Something that the bot wrote, or tried to."""

    __tablename__ = "audit"

    id: Mapped[Serial]
    repository_id: Mapped[Owner] = mapped_column(index=True)
    run_id: Mapped[int | None] = mapped_column(index=True)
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
    """A person who is signed in."""

    __tablename__ = "visitors"

    cookie_hash: Mapped[str] = mapped_column(primary_key=True)
    login: Mapped[str]
    repositories: Mapped[list[int]]
    checked_at: Mapped[datetime | None]
    """When GitHub last listed those repositories."""
    token: Mapped[str | None]
    """Their GitHub token, encrypted with their cookie, which is not kept."""
    at: Mapped[Now]


class Worker(Table):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    """Its last heartbeat."""
