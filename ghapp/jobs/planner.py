"""Decides whether a commit gets a new run, and what that run must wait for."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from ghapp.github import Pull, is_bot
from ghapp.jobs import previews
from ghapp.jobs.events import Event, NotCaughtUp, Submit, own_event
from ghapp.jobs.report import announce, pull_closed, pull_opened, report
from ghapp.service import Service
from ghapp.store import installs
from ghapp.store.mirror import FetchError
from ghapp.store.tables import Ending, Repository, Run, now
from ghapp.trial_merge import TrialMerge, predates_settings
from runner.app.scratch import remove_tree
from runner.errors import UserError
from runner.suite.settings import Settings
from triage.change import Change, read_settings
from triage.vcs.git import Repo


@dataclass(frozen=True)
class Planner:
    """Plans the runs that one event leads to in one repository."""

    service: Service
    repository: Repository
    event: Event
    submit: Submit

    def latest(self, topic: str) -> Run | None:
        return self.service.runs.latest(Run.repository_id == self.repository.id, Run.topic == topic)

    def attribute(self, run: Run) -> Run:
        run.repository_id, run.trigger = self.repository.id, self.event.kind
        run.event = self.event.id
        return run

    async def admit(self, run: Run, *, again: bool = False) -> Run | None:
        """Store `run`, unless the commit has one and `again` is not set. Return the one to keep."""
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
        if not run.ending and (why := await self._why_approval_is_needed(run)):
            _finish(run, "unapproved", why)
        return await self._show(self.service.runs.add(self.attribute(run)))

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
        """Fill in the run from the settings, and return whether the commit gets a check."""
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
            await self.note_settings(has_settings[trusted], settings)
        if settings and not settings.app.start:
            run.deployed = True
            if not (await self._has_preview(run, settings) or settings.app.url):
                if not run.base_ref:
                    return False  # the default branch may be deployed to production alone
                run.state = "waiting"
        change = Change(mirror.path, config, run.sha, run.base_sha, run.base_ref)
        await asyncio.to_thread(_finish_if_untestable, run, change)
        return any(has_settings.values())

    async def note_settings(self, configured: bool, settings: Settings | None) -> None:
        """Store what the default branch's settings say. New ones apply to open pull requests."""
        if configured and self.repository.configured is False and self.event.kind != "install":
            await self.submit(own_event(self.repository, "install", self.event.id), 0)
        with self.service.database.begin() as session:
            if repository := session.get(Repository, self.repository.id):
                repository.configured = configured
                repository.digest = settings.notify.digest if settings else None

    async def _has_preview(self, run: Run, settings: Settings) -> bool:
        if self.event.kind == "install":
            await previews.look_up(self.service, self.repository, run.sha)
        return bool(previews.to_test(self.service, self.repository, run.sha, settings))

    async def _why_approval_is_needed(self, run: Run) -> str | None:
        """Return why a maintainer must approve the run, or None if it may start.

        Code that no person with write access has chosen must not get the repository's secrets.

        Our own pull requests need no approval: they add only guarded edits of tests to a commit
        that has already run.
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
        if run.ending and not run.started_at:  # no job will report it
            await report(self.service, run)
        elif run.state in ("waiting", "queued") and not run.check_id:
            await announce(self.service, run)
        return run


def _finish_if_untestable(run: Run, change: Change) -> None:
    with suppress(UserError):  # the run will explain it
        if run.pull and predates_settings(change):
            merge = (TrialMerge.unmerged if run.deployed else TrialMerge.of)(change)
            if why := merge.why_untestable():
                excused = merge.may_pass_untested(Pull.model_validate(run.pull).created_at)
                _finish(run, "skipped" if excused else "error", why)


def _finish(run: Run, ending: Ending, why: str) -> None:
    run.state, run.ending, run.summary, run.finished_at = "finished", ending, why, now()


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
    """A run of a pull request's head. If it is closed, cancel its run and return None."""
    pull = await plan.service.remote(plan.repository).pulls.get(number)
    if plan.event.may_retry and plan.event.is_newer_than(pull):
        raise NotCaughtUp(f"pull request {number} is still at {pull.sha[:7]}")
    topic = f"pull/{number}"
    if pull.state == "closed":
        await plan.cancel(topic, "The pull request was closed.")
        kept = installs.of_topic(plan.service.config.home, plan.repository.id, topic)
        await asyncio.to_thread(remove_tree, kept)
        await pull_closed(plan.service, plan.repository, pull, plan.event.sender)
        return None
    pull_opened(plan.service, plan.repository, pull)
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
    if plan.event.may_retry and sha == plan.event.before != plan.event.sha:
        raise NotCaughtUp(f"{branch} is still at {sha[:7]}")
    return Run(topic=f"branch/{branch}", sha=sha, branch=branch)


def run_for_merge_group(sha: str, base_sha: str | None, base_ref: str | None) -> Run:
    base = {"base_sha": base_sha, "base_ref": base_ref}
    return Run(topic=f"queue/{sha}", sha=sha, branch=f"gh-readonly-queue/{base_ref}", **base)
