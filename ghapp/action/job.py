"""One step of a workflow, from the event to the exit status."""

import traceback
from datetime import UTC, datetime

from ghapp.action import context, output, state
from ghapp.action.check import CheckJob
from ghapp.action.context import Inputs, Workflow, task_of
from ghapp.action.fetch import Fetcher, open_checkout
from ghapp.action.output import JobEnd
from ghapp.github import GitHubError
from ghapp.notify import send_digest
from ghapp.publish import Subject, close_fix
from ghapp.publish import markdown as md
from ghapp.publish.check import explain_mistake
from ghapp.publish.summary import could_not_run
from runner.errors import UserError
from runner.shards import parse_shard
from triage.change import read_settings


async def run_job(inputs: Inputs) -> int:
    workflow = Workflow.read()
    job, error = None, None
    with output.commands_ignored():
        try:
            fetcher = Fetcher(open_checkout(workflow, inputs.config), workflow)
            task = await task_of(workflow, workflow.locate(inputs.config, fetcher.repo.path))
            job = CheckJob(workflow, inputs, task, fetcher)
            end = await _dispatch(job)
        except (UserError, GitHubError) as mistake:
            print(error := str(mistake))
            end = JobEnd(2, "Could not run", could_not_run(error))
            if job and isinstance(mistake, UserError):
                end = JobEnd(2, *explain_mistake(mistake, job.subject))
        except Exception as bug:  # its traceback may quote a page, so it is printed in here
            traceback.print_exc()
            error = f"intently failed with {type(bug).__name__}. The step's log has the details"
            end = JobEnd(2, "Could not run", could_not_run(error))
        if job and error:
            await job.tell_of_no_result(error, end)
    if error and not end.annotations:
        output.command("error", error, title="intently could not run")
    end.report(workflow)
    return end.status


async def _dispatch(job: CheckJob) -> JobEnd:
    inputs, pull = job.inputs, job.subject.pull
    if inputs.shard:
        parse_shard(inputs.shard)
        if inputs.mode != "check":
            raise UserError(f"`shard` does not go with `mode: {inputs.mode}`. Remove it")
    if inputs.mode == "digest":
        return await _digest(job.workflow, job.subject, job.fetcher)
    if job.task.ignored:
        return JobEnd(0, f"{job.task.ignored}, so no test ran")
    if pull and pull.state == "closed":
        if inputs.fix and not inputs.shard and (remote := job.workflow.remote()):
            await close_fix(remote, job.subject)
        return JobEnd(0, "The pull request is closed, so no test ran")
    return await job.run()


async def _digest(workflow: Workflow, subject: Subject, fetcher: Fetcher) -> JobEnd:
    settings = read_settings(fetcher.repo.path, fetcher.commit(subject.sha), subject.config)
    if not (settings and settings.notify.digest):
        raise UserError(f"set `notify.digest` in {subject.config} to `daily` or `weekly`")
    if not (remote := workflow.remote()):
        raise UserError("the digest reads past runs from GitHub. Set GITHUB_TOKEN")
    message = await state.compose_digest(remote, subject, settings.notify.digest)
    print(message)
    key = f"{subject.repository} {subject.config} {datetime.now(UTC):%F}"
    deliveries = await send_digest(context.chat(), settings.notify, message, key)
    problems = [str(delivery) for delivery in deliveries if delivery.error]
    # Sending is this job's whole purpose, and there is no verdict to protect.
    return JobEnd(int(bool(problems)), "Digest", md.block(str(message), size=20_000), [], problems)
