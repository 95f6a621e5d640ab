"""The events that start jobs: those that a webhook brings, and those that the calendar does.

An event holds only identifiers, and is stored with its job. The id of a calendar event is made
from its date, so it happens once however many workers see that it is due, and it still happens if
none was up at that hour.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ghapp.config import Config
from ghapp.github import Pull, environment_url, is_production
from ghapp.store.tables import Repository

Id = Annotated[int, Field(ge=0, lt=2**63)]
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
Facts = dict[str, Any] | None
"""The fields of an event that a payload gives, or None if it asks for nothing."""

PULL_ACTIONS = ("opened", "synchronize", "reopened", "ready_for_review", "closed")
RETRIES = 8
"""How often an event is tried again, after 1, 2, 4 and so on seconds: four minutes in all."""


class Source(BaseModel):
    """A repository, as payloads describe it."""

    id: Id
    name: str = Field(
        validation_alias=AliasChoices("full_name", "name"), pattern=r"^[\w.-]+/[\w.-]+$"
    )
    clone_url: str = ""
    default_branch: str = "main"


class Event(BaseModel):
    version: Literal[1] = 1
    kind: Literal[
        "pull",
        "push",
        "queue",
        "unqueue",
        "rerun",
        "deployment",
        "install",
        "repository",
        "uninstall",
        "remove",
        "nightly",
        "digest",
        "sweep",
    ]
    id: str
    """The delivery's. A job with an id that was seen before is dropped."""
    installation: Id
    repository: Source | None = None
    attempt: int = 0
    added: list[Source] = []
    """For an installation, whose event is about no one repository."""
    removed: list[Id] = []
    over: list[str] = []
    """For a sweep: the runs whose jobs have ended without completing their checks."""
    number: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    sha: Sha | None = None
    before: Sha | None = None
    """The commit that a push replaced."""
    revision: str | None = None
    """The pull request's when the event was sent."""
    updated_at: datetime | None = None
    base_sha: Sha | None = None
    base_ref: str | None = None
    url: str | None = None
    """Of a deployment; none if it failed."""
    environment: str = ""
    transient: bool = False
    check: str | None = None
    """A check run's `external_id`."""
    button: str | None = None
    due: datetime | None = None
    """For an event that time brought."""
    sender: str | None = None
    """Who pressed the button, or closed the pull request."""

    @property
    def job_id(self) -> str:
        return f"{self.id}-retry-{self.attempt}" if self.attempt else self.id

    @property
    def may_retry(self) -> bool:
        return self.attempt < RETRIES and self.kind != "sweep"  # which comes again by itself

    def is_newer_than(self, pull: Pull) -> bool:
        """Whether this event may know of a change that GitHub's API does not show yet."""
        if self.revision in (None, pull.revision):
            return False
        changed_since = pull.updated_at and self.updated_at and pull.updated_at > self.updated_at
        return pull.sha == self.before or not changed_since


Submit = Callable[[Event, float], Awaitable[None]]
"""Stores an event, to be handled after that many seconds."""


class NotCaughtUp(Exception):
    """GitHub's API does not yet show what its event announced."""


def read_event(name: str, delivery: str, payload: dict[str, Any]) -> Event | None:
    """Return the event to store, if any. Raise ValueError for what GitHub would not send."""
    try:
        facts = _READERS[name](payload) if name in _READERS else None
        if facts is None:
            return None
        if facts["kind"] not in ("install", "uninstall", "remove"):
            facts["repository"] = Source.model_validate(payload["repository"])
        return Event(id=delivery, installation=payload["installation"]["id"], **facts)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"this is not the payload of a GitHub App's {name} event") from error


def _pull_request(payload: dict[str, Any]) -> Facts:
    retargeted = payload["action"] == "edited" and "base" in payload.get("changes", {})
    if payload["action"] not in PULL_ACTIONS and not retargeted:
        return None
    facts = {"kind": "pull", "number": int(str(payload["pull_request"]["number"]))}
    if payload["action"] == "closed":
        facts["sender"] = payload.get("sender", {}).get("login")
    with suppress(ValidationError):
        pull = Pull.model_validate(payload["pull_request"])
        facts |= {"revision": pull.revision, "updated_at": pull.updated_at}
    return facts | {"before": payload.get("before")}


def _push(payload: dict[str, Any]) -> Facts:
    default = f"refs/heads/{payload['repository']['default_branch']}"
    if payload["ref"] == default and not payload.get("deleted"):
        return {"kind": "push", "sha": payload.get("after"), "before": payload.get("before")}
    return None


def _merge_group(payload: dict[str, Any]) -> Facts:
    kind = {"checks_requested": "queue", "destroyed": "unqueue"}.get(payload["action"])
    group = payload["merge_group"]
    base = {"base_sha": group["base_sha"], "base_ref": group["base_ref"].split("/", 2)[-1]}
    return {"kind": kind, "sha": group["head_sha"], **base} if kind else None


def _check(payload: dict[str, Any]) -> Facts:
    if payload["action"] not in ("rerequested", "requested_action"):
        return None
    check = payload.get("check_run") or payload["check_suite"]
    return {
        "kind": "rerun",
        "sha": check["head_sha"],
        "check": check.get("external_id"),
        "number": next((pull["number"] for pull in check.get("pull_requests") or []), None),
        "button": (payload.get("requested_action") or {}).get("identifier"),
        "sender": payload.get("sender", {}).get("login"),
    }


def _deployment_status(payload: dict[str, Any]) -> Facts:
    deployment, status = payload["deployment"], payload["deployment_status"]
    if is_production(deployment):
        return None
    facts = {
        "kind": "deployment",
        "sha": deployment["sha"],
        "environment": deployment.get("environment", ""),
        "transient": deployment.get("transient_environment") or False,
    }
    if status["state"] == "success" and (url := environment_url(status)):
        return {**facts, "url": url}
    return facts if status["state"] in ("failure", "error") else None


def _repository(payload: dict[str, Any]) -> Facts:
    changed = payload["action"] in ("renamed", "transferred", "edited")
    return {"kind": "repository"} if changed else None


def _installation(payload: dict[str, Any]) -> Facts:
    if payload["action"] in ("created", "unsuspend"):
        return {"kind": "install", "added": payload.get("repositories", [])}
    return {"kind": "uninstall"} if payload["action"] == "deleted" else None


def _installation_repositories(payload: dict[str, Any]) -> Facts:
    if removed := [repository["id"] for repository in payload.get("repositories_removed", [])]:
        return {"kind": "remove", "removed": removed}
    added = payload.get("repositories_added")
    return {"kind": "install", "added": added} if added else None


_READERS = {
    "pull_request": _pull_request,
    "push": _push,
    "merge_group": _merge_group,
    "check_run": _check,
    "check_suite": _check,
    "deployment_status": _deployment_status,
    "repository": _repository,
    "installation": _installation,
    "installation_repositories": _installation_repositories,
}
EVENT_NAMES = frozenset(_READERS)


def own_event(repository: Repository, kind: str, stamp: str, **facts: Any) -> Event:
    """Make an event of our own. It happens once for each repository, kind and `stamp`."""
    source = Source.model_validate(repository, from_attributes=True)
    identity = {"kind": kind, "id": f"{kind}-{repository.id}-{stamp}", "repository": source}
    return Event.model_validate({**identity, "installation": repository.installation, **facts})


def last_due(at: datetime, hour: int, period: str = "daily") -> datetime:
    """Return the last time, up to `at`, that this hour came: on any day, or on a Monday."""
    due = at.replace(hour=hour, minute=0, second=0, microsecond=0)
    if due > at:
        due -= timedelta(days=1)
    return due - timedelta(days=due.weekday() if period == "weekly" else 0)


def due_events(repository: Repository, at: datetime, config: Config) -> Iterator[Event]:
    times = {"nightly": last_due(at, config.nightly_hour)} if repository.configured else {}
    if repository.digest:
        times["digest"] = last_due(at, config.digest_hour, repository.digest)
    for kind, due in times.items():
        if due > repository.added_at:
            yield own_event(repository, kind, due.date().isoformat(), due=due)
