"""A job that checks a commit, checks one shard of it, or joins the shards."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ghapp.acceptance import blocking_ids
from ghapp.action import context, label
from ghapp.action.context import Deployment, Inputs, Task, Workflow
from ghapp.action.fetch import Fetcher
from ghapp.action.output import JobEnd
from ghapp.action.state import StateCache, keep, record_name
from ghapp.github import GitHubError, may_be_tested
from ghapp.notify import Record, Threads
from ghapp.publish import Destinations, Links, Subject, publish, tell_of_no_result
from ghapp.publish import markdown as md
from ghapp.publish.publisher import last_valid_routes
from ghapp.trial_merge import TrialMerge, git_can_merge
from runner.app.host import Host
from runner.errors import UserError
from runner.report import RESULT, prepare_out, terminal, write_reports
from runner.report.commands import Commands
from runner.report.view import View
from runner.result import Result, conclude
from runner.shards import merge
from runner.suite.settings import Settings
from triage.change import Change, CheckOptions, read_settings, trusted_settings
from triage.selection.learn import NoMap, learn
from triage.selection.map import UnusableMap, read_map


def merge_shards(downloads: Path, out: Path) -> Result:
    """Join the shards' results. A missing one is an error, so no part passes for the whole."""
    # download-artifact gives each its own folder only when there are several.
    folders = sorted(file.parent for file in downloads.rglob(RESULT))
    if not folders:
        raise UserError("no shard left a result. Give this job `needs:` on the jobs with `shard`")
    result = merge(folders, out)
    if result.fix and any(f.new and f.finding.cause == "product" for f in View(result).faults):
        # The shard that made the fix could not know of this.
        (out / result.fix.patch).unlink()
        result.fix = None
        result.warnings.append("No fix is offered: the change also breaks the product")
    return result


@dataclass(frozen=True)
class CheckJob:
    workflow: Workflow
    inputs: Inputs
    task: Task
    fetcher: Fetcher

    @property
    def subject(self) -> Subject:
        return self.task.subject

    async def run(self) -> JobEnd:
        if self.task.deployment and (refusal := self._refuse_deployment(self.task.deployment)):
            return refusal
        change = await asyncio.to_thread(self._change)
        trial_merge = await asyncio.to_thread(self._trial_merge, change)
        if why := trial_merge.why_untestable():
            pull = self.subject.pull
            if not trial_merge.may_pass_untested(pull.created_at if pull else None):
                raise UserError(why)
            return JobEnd(0, "Not tested", md.prose(why), [], [why], {"conclusion": "neutral"})
        settings = self._trusted_settings(trial_merge.tested)
        host = context.host(settings.notify.secret_names)
        out = prepare_out(self.inputs.out, self.fetcher.repo.path / self.subject.folder)
        cache = StateCache(self.inputs.state or out / "state")
        installs = set(cache.installs.glob("*"))
        if self.inputs.mode == "merge":
            result = merge_shards(cache.shards, out)
        else:
            result = await trial_merge.check(out, self._options(host, cache))
        outputs = {"result": str(out / RESULT)}
        if set(cache.installs.glob("*")) - installs and self._may_cache_installs():
            outputs["installs"] = "changed"
        if not self.inputs.shard:
            outputs |= await self._accept_by_label(result, cache)
        write_reports(result, out, Commands.in_checkout(self.subject.config))
        terminal.print_result(result, out, label.HOW_TO_ACCEPT)
        if self.inputs.shard:
            # Weakenings are left to the merge job, which reads the label.
            failed = conclude(result.tests, [], trial=settings.trial) == "failure"
            return JobEnd(
                int(failed), f"shard {result.shard}: {result.headline()}", outputs=outputs
            )
        end = await self._publish(result, settings, out, cache)
        end.outputs |= outputs
        self._keep_record(result, settings, cache, end)
        if self.subject.default and self.inputs.map and not (self.inputs.url or self.task.url):
            end.problems += await self._learn(change, host, cache)
        return end

    async def tell_of_no_result(self, why: str, end: JobEnd) -> None:
        """Tell chat, and the next digest, that the check could not run."""
        if self.inputs.shard or self.inputs.mode == "digest" or not self.inputs.state:
            return
        subject, cache, git = self.subject, StateCache(self.inputs.state), self.fetcher.repo.path
        trusted = self.task.base or subject.sha
        with suppress(UserError):  # a fetch may be what failed
            trusted = self.fetcher.commit(trusted)
            self.fetcher.past(trusted)
        notify = last_valid_routes(git, [trusted], subject.config)
        destinations = self._destinations(cache.folder, cache)
        threads, deliveries = await tell_of_no_result(why, subject, notify, destinations)
        end.problems += [str(delivery) for delivery in deliveries if delivery.error]
        self._keep_threads(threads, cache, end)
        if notify.digest:
            facts = {"label": subject.label, "default": subject.default, "failed": True}
            keep(cache.record, Record.model_validate({"at": datetime.now(UTC), **facts}))
            end.outputs["record"] = record_name(subject)

    def _refuse_deployment(self, deployment: Deployment) -> JobEnd | None:
        """End the job unless the deployment may be tested. A pull request's job then fails."""
        default = deployment.default_branch and f"refs/heads/{deployment.default_branch}"
        settings = None
        if (trusted := self.task.base or default) and not deployment.transient:
            commit = self.fetcher.commit(trusted)
            settings = read_settings(self.fetcher.repo.path, commit, self.subject.config)
        named = settings.app.environments if settings else []
        if not may_be_tested(deployment.environment, deployment.transient, named):
            why = (
                f"The environment `{deployment.environment}` is neither transient nor in the base"
                " branch's `app.environments`, so no test ran"
            )
            mend = "If tests may change its data, name it there. If not, leave it out with `if:`."
            return JobEnd(2 if self.subject.pull else 0, why, mend)
        if deployment.state != "success":
            raise UserError(f"there is no preview to test: the deployment is `{deployment.state}`")
        if not self.task.url:
            raise UserError("there is no preview to test: the deployment has no `environment_url`")
        return None

    async def _accept_by_label(self, result: Result, cache: StateCache) -> dict[str, str]:
        """Return the output that has `action.yml` upload what a pull request's run shows."""
        subject, remote = self.subject, self.workflow.remote()
        number = subject.pull.number if subject.pull else self.task.queued
        if remote and not number and blocking_ids(result):  # a push to a pull request's branch
            with suppress(GitHubError):
                number = next((pull.number for pull in await remote.pulls.at(subject.sha)), None)
        if not remote or not number:
            return {}
        keep(cache.shown, await label.accept_by_label(result, remote, subject, number))
        return {"shown": label.shown_name(subject, number)} if subject.pull else {}

    def _change(self) -> Change:
        task, head = self.task, self.fetcher.commit(self.subject.sha)
        if base := task.base and self.fetcher.commit(task.base):
            self.fetcher.join(base, head)
        else:
            self.fetcher.past(head)
        return Change(self.fetcher.repo.path, self.subject.config, head, base, task.base_name)

    def _trial_merge(self, change: Change) -> TrialMerge:
        """Merge a pull request with its base, unless a preview of its head is to be tested."""
        if not self.subject.pull or self.inputs.url or self.task.url:
            return TrialMerge.unmerged(change)
        if not self.inputs.shard and self.inputs.mode != "merge" and git_can_merge():
            return TrialMerge.of(change)
        # GitHub's merge may be older than base is, but it is the same for all of a run's jobs.
        assert change.base and change.head
        commit = self.fetcher.commit(self.workflow.sha)
        for parent in (change.base, change.head):
            self.fetcher.join(parent, commit)
        if self.fetcher.repo.merge_base(change.head, commit) != change.head:
            raise UserError(f"GitHub's merge commit lacks {change.head[:7]}. Push again")
        return TrialMerge(change, commit)

    def _trusted_settings(self, change: Change) -> Settings:
        """Return base's settings. A change may not excuse itself or choose who is told."""
        assert change.head
        own = read_settings(change.repo, change.head, change.config)
        if not own:
            mend = "Commit one (`intently init` writes it), or set the action's `config`"
            raise UserError(f"commit {change.head[:7]} has no {change.config}. {mend}")
        return trusted_settings(change, own)[0]

    def _may_cache_installs(self) -> bool:
        """Whether this job may save an install in the cache.

        An install may hold private packages, and any fork's job can read a branch's cache.
        """
        is_private = self.workflow.event().get("repository", {}).get("private", False)
        return self.workflow.event_name == "pull_request" or (self.subject.default and is_private)

    def _options(self, host: Host, cache: StateCache) -> CheckOptions:
        with suppress(UnusableMap, UserError):  # the pipeline then says so, and runs everything
            self.fetcher.commit(read_map(cache.map_file).commit)
        return CheckOptions(
            host=host,
            url=self.inputs.url or self.task.url,
            history=cache.history(),
            run_all=self.task.run_all,
            map_file=cache.map_file if cache.map_file.exists() else None,
            installs=[cache.installs] if self.inputs.state else [],
            shard=self.inputs.shard,
            progress=terminal.Progress(),
            note=print,
        )

    async def _publish(
        self, result: Result, settings: Settings, out: Path, cache: StateCache
    ) -> JobEnd:
        published = await publish(result, self.subject, settings, self._destinations(out, cache))
        end = JobEnd.of(result, published)
        self._keep_threads(published.threads, cache, end)
        return end

    def _destinations(self, out: Path, cache: StateCache) -> Destinations:
        pull = self.subject.pull
        has_secrets = not (pull and (pull.from_fork or pull.author == "dependabot[bot]"))
        return Destinations(
            remote=self.workflow.remote() if self.inputs.fix else None,
            git=self.fetcher.repo.path,
            out=out,
            chat=context.chat() if has_secrets else None,
            threads=cache.threads(self.subject),
            links=Links(report=f"{self.workflow.run_url}#artifacts"),
            how_to_accept=label.HOW_TO_ACCEPT,
        )

    def _keep_threads(self, threads: Threads, cache: StateCache, end: JobEnd) -> None:
        if threads != cache.threads(self.subject):
            keep(cache.threads_file(self.subject), threads)
            end.outputs["threads"] = "changed"

    def _keep_record(
        self, result: Result, settings: Settings, cache: StateCache, end: JobEnd
    ) -> None:
        subject = self.subject
        facts = (datetime.now(UTC), subject.label, self.workflow.run_url, subject.default)
        record = Record.of(result, *facts)
        if settings.notify.digest:
            keep(cache.record, record)
            end.outputs["record"] = record_name(subject)
        if subject.default:
            keep(cache.last_full_run, record)
            end.outputs["learned"] = "changed"

    async def _learn(self, change: Change, host: Host, cache: StateCache) -> list[str]:
        print("Learning which code each test runs.")
        try:
            made = await learn(change, host)
        except (NoMap, UserError) as error:
            return [f"The selection map was not updated: {error}"]
        made.map.write(cache.map_file)
        return made.warnings
