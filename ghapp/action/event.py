"""What each of GitHub's events asks for."""

import re
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from ghapp.action.context import Workflow
from ghapp.github import GitHubError, Pull, environment_url, is_production
from ghapp.publish import Subject
from runner.errors import UserError

_WITH_SECRETS = ("pull_request_target", "workflow_run", "issue_comment")


@dataclass(frozen=True)
class Deployment:
    environment: str
    transient: bool
    state: str
    default_branch: str | None


@dataclass(frozen=True)
class Task:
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
    if name in _WITH_SECRETS:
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


def _about(task: Task, **facts: Any) -> Subject:
    return task.subject.model_copy(update=facts)


def _of_pull(task: Task, pull: Pull) -> Task:
    """Its own head is tested and not GitHub's trial merge, since a fix must apply to that."""
    subject = _about(task, pull=pull, sha=pull.sha, branch=pull.branch, default=False)
    return Task(subject, pull.base_sha, pull.base, run_all=False)


def _of_merge_group(task: Task, group: dict[str, str]) -> Task:
    base_name = group["base_ref"].removeprefix("refs/heads/")
    number = re.search(r"/pr-(\d+)[^/]*$", group.get("head_ref") or task.subject.branch)
    subject = _about(task, sha=group["head_sha"])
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
        task = Task(_about(task, sha=sha, branch=default, default=True))
    else:
        task = _of_pull(task, pulls[0]) if pulls else Task(_about(task, sha=sha))
    transient = bool(facts.get("transient_environment"))
    deployment = Deployment(facts.get("environment", ""), transient, status["state"], default)
    return replace(task, url=environment_url(status), deployment=deployment)
