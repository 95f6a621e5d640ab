"""Decides whether a commit gets a new run, and what that run must wait for."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from ghapp.github import Pull, is_bot, may_be_tested
from ghapp.jobs.events import Event
from ghapp.jobs.report import announce, pull_closed, report
from ghapp.service import Service
from ghapp.store.mirror import FetchError
from ghapp.store.tables import Deployment, Repository, Run, now
from runner.errors import UserError
from runner.suite.settings import Settings
from triage.change import read_settings
from triage.vcs.git import Repo


@dataclass(frozen=True)
class Planner:
    service: Service
    repository: Repository
    event: Event

    def latest(self, topic: str) -> Run | None:
        return self.service.runs.latest(Run.repository_id == self.repository.id, Run.topic == topic)

    def own(self, run: Run) -> Run:
        run.repository_id, run.trigger = self.repository.id, self.event.kind
        run.event = self.event.id
        return run

    async def admit(self, run: Run, *, again: bool = False) -> Run | None:
        """The run that stands for this commit. `again` asks for a new one even if there is one."""
        latest = self.latest(run.topic)
        if latest and self._covers(latest, run, again):
            self.service.runs.set(latest, pull=run.pull)
            return await self._show(latest)
        await self.cancel(run.topic, f"A newer run, of {run.sha[:7]}, took its place.")
        run.state = "queued"
        try:
            if not await self._prepare(run):
                return None
        except FetchError:
            # The run tries again, and fails its check if it must. No check at all would be worse.
            if self.repository.configured is False:
                return None
        if why := await self._why_approval_is_needed(run):
            run.state, run.ending, run.finished_at = "finished", "unapproved", now()
            run.summary = why
        return await self._show(self.service.runs.add(self.own(run)))

    async def cancel(self, topic: str, why: str) -> None:
        runs, run = self.service.runs, self.latest(topic)
        if run and runs.end(run, "cancelled", why, out_of=["waiting", "queued"]):
            await report(self.service, run)
        elif run:  # its worker sees this, stops it, and is the one to tell GitHub
            runs.end(run, "cancelled", why, out_of=["running"])

    def _covers(self, latest: Run, wanted: Run, again: bool) -> bool:
        if (latest.sha, latest.base_ref) != (wanted.sha, wanted.base_ref):
            return False
        if latest.ending == "failure" and _is_draft(latest) and not _is_draft(wanted):
            return False  # nobody was told of a draft's failure
        return latest.ending != "cancelled" and (latest.event == self.event.id or not again)

    async def _prepare(self, run: Run) -> bool:
        """False where neither commit has settings: such a repository is left alone."""
        mirror, config = self.service.mirror(self.repository), self.service.config.config
        if run.base_ref and not run.base_sha:
            run.base_sha = await mirror.branch(run.base_ref)
        trusted = run.base_sha or run.sha
        for sha in (trusted, run.sha):
            await mirror.commit(sha)
        has_settings = {
            sha: bool(Repo(mirror.path).entries(sha, config)) for sha in (trusted, run.sha)
        }
        settings = None
        with suppress(UserError):  # the run will explain it
            settings = await asyncio.to_thread(read_settings, mirror.path, trusted, config)
        if (run.base_ref or run.branch) == self.repository.default_branch:
            self._remember(has_settings[trusted], settings)
        if settings and not settings.app.start:
            run.deployed, run.url = True, self._preview(run.sha, settings)
            if not run.url and not settings.app.url:
                run.state = "waiting"
        return any(has_settings.values())

    def _remember(self, configured: bool, settings: Settings | None) -> None:
        with self.service.database.begin() as session:
            if repository := session.get(Repository, self.repository.id):
                repository.configured = configured
                repository.digest = settings.notify.digest if settings else None

    def _preview(self, sha: str, settings: Settings) -> str | None:
        """The address of the commit's newest deployment that may be tested."""
        own = (Deployment.repository_id == self.repository.id, Deployment.sha == sha)
        query = select(Deployment).where(*own).order_by(Deployment.at.desc())
        with self.service.database() as session:
            for found in session.scalars(query):
                if may_be_tested(found.environment, found.transient, settings.app.environments):
                    return found.url
        return None

    async def _why_approval_is_needed(self, run: Run) -> str | None:
        """Code that no person with write access has chosen must not get the repository's secrets.

        Our own pull requests need none: they add only guarded edits of tests to a commit that has
        already run.
        """
        if not run.pull or run.approved_by:
            return None
        pull = Pull.model_validate(run.pull)
        if pull.from_fork:
            return "This commit comes from a fork, so a maintainer must approve it."
        if is_bot(pull.author) and pull.author != await self.service.app.login():
            return "A bot opened this pull request, so a maintainer must approve this commit."
        return None

    async def _show(self, run: Run) -> Run:
        if run.ending == "unapproved":
            await report(self.service, run)
        elif run.state in ("waiting", "queued") and not run.check_id:
            await announce(self.service, run)
        return run


def _is_draft(run: Run) -> bool:
    return bool(run.pull and run.pull["draft"])


async def run_like(plan: Planner, earlier: Run) -> Run | None:
    """A run of the same topic, at the commit where that is now."""
    if earlier.pull:
        return await run_for_pull(plan, earlier.pull["number"])
    if earlier.base_ref:
        return run_for_merge_group(earlier.sha, earlier.base_sha, earlier.base_ref)
    return await run_for_default_branch(plan)


async def run_for_pull(plan: Planner, number: int) -> Run | None:
    """None, and its run is cancelled, if the pull request is closed."""
    pull = await plan.service.remote(plan.repository).pulls.get(number)
    topic = f"pull/{number}"
    if pull.state == "closed":
        await plan.cancel(topic, "The pull request was closed.")
        await pull_closed(plan.service, plan.repository, pull, plan.event.sender)
        return None
    # What people asked for holds for the commit, so that no later run of it tests less.
    earlier = plan.service.runs.find(
        Run.repository_id == plan.repository.id, Run.topic == topic, Run.sha == pull.sha
    )
    return Run(
        topic=topic,
        sha=pull.sha,
        branch=pull.branch,
        base_ref=pull.base,
        pull=pull.model_dump(mode="json", exclude={"body"}),
        approved_by=next((run.approved_by for run in earlier if run.approved_by), None),
        run_all=any(run.run_all for run in earlier),
    )


async def run_for_default_branch(plan: Planner) -> Run:
    branch = plan.repository.default_branch
    try:
        sha = await plan.service.mirror(plan.repository).branch(branch)
    except FetchError:
        if not plan.event.sha:
            raise
        sha = plan.event.sha  # so that its check can say what went wrong
    return Run(topic=f"branch/{branch}", sha=sha, branch=branch)


def run_for_merge_group(sha: str, base_sha: str | None, base_ref: str | None) -> Run:
    base = {"base_sha": base_sha, "base_ref": base_ref}
    return Run(topic=f"queue/{sha}", sha=sha, branch=f"gh-readonly-queue/{base_ref}", **base)
