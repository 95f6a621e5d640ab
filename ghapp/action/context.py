"""What a workflow tells the Action: its inputs, the runner's variables and the event."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ghapp.github import (
    PUBLIC_API,
    Api,
    GitHubError,
    Pull,
    Repository,
    environment_url,
    is_production,
)
from ghapp.notify import Chat
from ghapp.notify.chat import SLACK_API
from ghapp.publish import Subject
from runner.app.local import LocalHost
from runner.errors import UserError
from runner.suite.settings import FILE_NAME

Mode = Literal["check", "merge", "digest"]

PRIVILEGED_EVENTS = ("pull_request_target", "workflow_run", "issue_comment")
SECRET_VARIABLES = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "SLACK_BOT_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
)
# Through these files a command could forge our outputs and summary, or change later steps.
RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
OWN_PREFIXES = ("INPUT_", "PLAYWRIGHT_BROWSERS_PATH")


def host(chat_secrets: Collection[str]) -> LocalHost:
    """Return the host for the app's commands, which get none of our secrets or inputs."""
    keys = {*SECRET_VARIABLES, *chat_secrets}
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in keys and name not in RUNNER_FILES and not name.startswith(OWN_PREFIXES)
    }
    if (original := os.environ.get("INPUT_LD_LIBRARY_PATH")) is not None:  # see python.sh
        variables.pop("LD_LIBRARY_PATH", None)
        variables |= {"LD_LIBRARY_PATH": original} if original else {}
    return LocalHost(variables, {name: os.environ[name] for name in keys if os.environ.get(name)})


def chat() -> Chat:
    url = (os.environ.get("INTENTLY_SLACK_URL") or SLACK_API).rstrip("/") + "/"
    return Chat(os.environ, os.environ.get("SLACK_BOT_TOKEN"), url)


@dataclass(frozen=True)
class Inputs:
    config: Path | None
    out: Path | None
    state: Path | None
    mode: Mode = "check"
    shard: str | None = None
    url: str | None = None
    fix: bool = True
    map: bool = True


class Workflow(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GITHUB_", env_ignore_empty=True)

    event_name: str
    event_path: Path
    repository: str
    sha: str
    ref: str = ""
    run_id: str = "0"
    run_attempt: str = "1"
    workspace: Path = Field(default_factory=Path.cwd)
    server_url: str = "https://github.com"
    api_url: str = PUBLIC_API
    token: str = Field("", repr=False)
    output: Path | None = None
    step_summary: Path | None = None

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as invalid:
            name = f"GITHUB_{invalid.errors()[0]['loc'][0]}".upper()
            mend = "`intently ci` runs in GitHub Actions; elsewhere, use `intently check`"
            raise UserError(f"{name} is not set. {mend}") from None

    @property
    def url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def run_url(self) -> str:
        return f"{self.url}/actions/runs/{self.run_id}"

    def event(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.event_path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"{self.event_path} is not an event: {error}") from None

    def remote(self) -> Repository | None:
        if not self.token:
            return None
        return Repository(Api.connect(self.token, self.api_url), self.repository)

    def locate(self, config: Path | None, root: Path) -> str:
        """Return git's name for the settings, given from the workspace or from the checkout."""
        path = (self.workspace / (config or FILE_NAME)).resolve()
        if not path.is_relative_to(root):
            path = (root / (config or FILE_NAME)).resolve()
        if path.suffix not in (".yaml", ".yml"):
            path /= FILE_NAME
        if not path.is_relative_to(root):
            raise UserError(f"{config} is outside the repository. Set `config` to a file in it")
        return path.relative_to(root).as_posix()


@dataclass(frozen=True)
class Deployment:
    environment: str
    transient: bool
    state: str
    default_branch: str | None


@dataclass(frozen=True)
class Task:
    """What an event asks to be tested."""

    subject: Subject
    base: str | None = None
    """A commit or a ref to fetch. None: there is nothing to compare with."""
    base_name: str | None = None
    run_all: bool = True
    url: str | None = None
    ignored: str | None = None
    """Why no test is to run."""
    queued: int | None = None
    """The pull request that a merge group was made for."""
    deployment: Deployment | None = None


async def task_of(workflow: Workflow, config: str) -> Task:
    name = workflow.event_name
    if name in PRIVILEGED_EVENTS:
        raise UserError(
            f"`{name}` has the repository's secrets and is not about the commit to be tested."
            " Run on `pull_request`"
        )
    event = workflow.event()
    try:
        default = event.get("repository", {}).get("default_branch")
        task = _of_ref(workflow, config, default)
        if name == "pull_request":
            return _of_pull(task, Pull.model_validate(event["pull_request"]))
        if name == "merge_group":
            return _of_merge_group(task, event["merge_group"])
        if name == "deployment_status":
            return await _of_deployment(task, workflow, event, default)
        is_side_branch = workflow.ref.startswith("refs/heads/") and not task.subject.default
        if name == "push" and default and is_side_branch:
            return Task(task.subject, f"refs/heads/{default}", default)
        return task
    except (KeyError, ValidationError) as error:
        raise UserError(f"{workflow.event_path} is not a `{name}` event: {error}") from None


def _of_ref(workflow: Workflow, config: str, default: str | None) -> Task:
    branch = workflow.ref.removeprefix("refs/heads/")
    subject = Subject(
        repository=workflow.repository,
        url=workflow.url,
        sha=workflow.sha,
        run=f"{workflow.run_id}-{workflow.run_attempt}",
        branch=branch,
        default=branch == default or workflow.event_name == "schedule",
        config=config,
    )
    return Task(subject)


def _subject_with(task: Task, **facts: Any) -> Subject:
    return task.subject.model_copy(update=facts)


def _of_pull(task: Task, pull: Pull) -> Task:
    """Return the task of testing a pull request.

    Its base is the branch as it is now. The event's `base.sha` is as old as the last push.
    """
    subject = _subject_with(task, pull=pull, sha=pull.sha, branch=pull.branch, default=False)
    return Task(subject, f"refs/heads/{pull.base}", pull.base, run_all=False)


def _of_merge_group(task: Task, group: dict[str, str]) -> Task:
    base_name = group["base_ref"].removeprefix("refs/heads/")
    number = re.search(r"/pr-(\d+)[^/]*$", group.get("head_ref") or task.subject.branch)
    subject = _subject_with(task, sha=group["head_sha"])
    return Task(subject, group["base_sha"], base_name, queued=int(number[1]) if number else None)


async def _of_deployment(
    task: Task, workflow: Workflow, event: dict[str, Any], default: str | None
) -> Task:
    if is_production(event["deployment"]):
        return replace(task, ignored="The deployment is to production")
    status, facts, sha = event["deployment_status"], event["deployment"], event["deployment"]["sha"]
    pulls, tip = [], None
    if remote := workflow.remote():
        try:
            pulls = await remote.pulls.at(sha)
            tip = default and await remote.branches.tip(default)
        except GitHubError as error:
            if error.status != 403:
                raise
            mend = "Give the token `contents: read` and `pull-requests: read`"
            raise UserError(f"the deployment's pull request cannot be looked up. {mend}") from None
    if tip == sha:  # a deployment often names only a commit
        task = Task(_subject_with(task, sha=sha, branch=default, default=True))
    else:
        task = _of_pull(task, pulls[0]) if pulls else Task(_subject_with(task, sha=sha))
    transient = bool(facts.get("transient_environment"))
    deployment = Deployment(facts.get("environment", ""), transient, status["state"], default)
    return replace(task, url=environment_url(status), deployment=deployment)
