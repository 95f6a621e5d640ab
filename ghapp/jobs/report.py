"""Tells GitHub and the team of runs and digests. All of it can be repeated without doubling."""

import asyncio
import logging
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import func, select

from ghapp.config import reveal
from ghapp.github import GitHubError, Pull, is_bot
from ghapp.links import is_picture
from ghapp.notify import PERIODS, Chat, Delivery, Message, Record, Threads, digest, send_digest
from ghapp.publish import (
    Check,
    Destinations,
    Links,
    Subject,
    close_fix,
    open_fixes,
    publish,
    tell_of_no_result,
)
from ghapp.publish import markdown as md
from ghapp.publish.publisher import last_valid_routes
from ghapp.publish.summary import offer_note
from ghapp.service import Service
from ghapp.store import heals, outcomes
from ghapp.store.database import upsert
from ghapp.store.tables import Repository, Run, Thread, now
from runner.errors import Place, UserError, did_you_mean
from runner.result import Result
from runner.suite.settings import NotifySettings, Period, Settings
from triage.change import Change, read_settings, trusted_settings

log = logging.getLogger(__name__)


async def announce(service: Service, run: Run) -> Check:
    """Return the run's check, and create it if there is none yet."""
    remote = service.remote(run.repository, run)
    if run.check_id:
        return Check(remote, run.check_id, run.check_url)
    check = await Check.open(remote, _subject(service, run), service.address(run))
    service.runs.set(run, check_id=check.id, check_url=check.url)
    if run.state == "waiting":
        await check.progress("Waiting for a preview of this commit to be deployed")
    return check


async def report(service: Service, run: Run) -> None:
    """Complete a finished run's check."""
    if run.reported:
        return
    check = await announce(service, run)
    try:
        await _complete(service, run, check)
    except Exception as error:
        if isinstance(error, GitHubError) and error.transient:
            raise
        log.exception("a result could not be published", extra={"run": run.id})
        why = "Its result could not be published. The service's log says why."
        await check.could_not_run(why)
        await _tell_of_no_result(service, run, check, why)
    service.runs.set(run, reported=True)
    facts = {"repository": run.repository.name, "run": run.id, "seconds": run.seconds}
    log.info("completed a check", extra={**facts, "sha": run.sha, "ending": run.ending})


def pull_opened(service: Service, repository: Repository, pull: Pull) -> None:
    """If an open pull request was closed before, its heals are no longer rejected."""
    with service.database.begin() as session:
        heals.reopen(session, repository.id, pull.number)


async def pull_closed(service: Service, repository: Repository, pull: Pull, by: str | None) -> None:
    """Record what a merge or a closing decides, and close the pull request's own fix."""
    with service.database.begin() as session:
        if pull.merged_at:
            heals.decide(session, repository.id, pull.number, "accepted", by, pull.merged_at)
        elif by and is_bot(by):
            heals.withdraw(session, repository.id, pull.number)
        elif by:
            heals.decide(session, repository.id, pull.number, "rejected", by, now())
    ran = (Run.repository_id == repository.id, Run.topic == f"pull/{pull.number}")
    if run := service.runs.latest(*ran, Run.ending == "failure"):
        await close_fix(service.remote(repository, run), _subject(service, run))


async def settings_for(
    service: Service, repository: Repository, sha: str, base: str | None = None
) -> Settings:
    """The trusted settings for a commit. If its own are missing or wrong, defaults stand in."""
    mirror, own = service.mirror(repository), None
    for commit in filter(None, (base, sha)):
        await mirror.commit(commit)
    change = Change(mirror.path, service.config.config, sha, base)
    with suppress(UserError):
        own = await asyncio.to_thread(read_settings, change.repo, sha, change.config)
    return (await asyncio.to_thread(trusted_settings, change, own or Settings()))[0]


def chat(service: Service, repository: Repository) -> Chat:
    config = service.config
    secrets = service.variables(repository).notify
    return Chat(secrets, reveal(config.slack_token), config.slack_url + "/")


async def _complete(service: Service, run: Run, check: Check) -> None:
    match run.ending:
        case "success" | "failure":
            await _publish(service, run, check)
        case "misconfigured":
            mistake = UserError(run.summary, Place(**run.place) if run.place else None)
            await check.misconfigured(mistake, _subject(service, run))
            await _tell_of_no_result(service, run, check, str(mistake))
        case "cancelled":
            await check.cancelled(run.summary)
        case "skipped":
            await check.complete("neutral", "Not tested", md.prose(run.summary))
        case "unapproved":
            await check.awaiting_approval(run.summary)
        case _:
            await check.could_not_run(run.summary)
            await _tell_of_no_result(service, run, check, run.summary)


async def _publish(service: Service, run: Run, check: Check) -> None:
    """Publish the result from storage, since the worker that ran it may be gone."""
    repository, subject = run.repository, _subject(service, run)
    stored = await service.storage.read(f"{run.folder}/result.json")
    result = Result.model_validate_json(stored or b"")
    settings = await settings_for(service, repository, run.sha, run.base_sha)
    mirror = service.mirror(repository)
    threads = _threads(service, run)
    with tempfile.TemporaryDirectory(dir=service.scratch) as out:
        if result.fix and (patch := await service.storage.read(f"{run.folder}/{result.fix.patch}")):
            Path(out, result.fix.patch).write_bytes(patch)
        team, links = chat(service, repository), _links(service, run)
        destinations = Destinations(
            check.remote, mirror.path, Path(out), check, team, threads, links
        )
        published = await publish(result, subject, settings, destinations)
    _keep_chat(service, run, published.threads, published.deliveries)
    fix = published.fix
    pull = fix.pull.number if fix.pull and fix.state == "open" else None
    offer = {"pull": pull, "note": offer_note(fix)}
    service.runs.set(run, trial=published.conclusion == "neutral", offer=offer)
    if pull:
        with service.database.begin() as session:
            heals.offer(session, repository.id, result, pull)


async def _tell_of_no_result(service: Service, run: Run, check: Check, why: str) -> None:
    """Tell chat that a check could not run. Nothing is fetched, since that may have failed."""
    repository, git = run.repository, service.mirror(run.repository).path
    topic = f"branch/{run.base_ref or run.branch}"
    ran = (Run.repository_id == repository.id, Run.topic == topic, Run.result.is_not(None))
    last = service.runs.latest(*ran)
    commits = [run.base_sha if run.base_ref else run.sha, last.sha if last else None]
    notify = await asyncio.to_thread(last_valid_routes, git, commits, service.config.config)
    try:
        team = chat(service, repository)
    except UserError as error:  # in the operator's files, which may be why it could not run
        service.audit(repository, run, "Chat", "send the failure message", "see the service's log")
        log.error(str(error), extra={"run": run.id})
        return
    links = Links(service.address(run))
    destinations = Destinations(
        None, git, service.scratch, check, team, _threads(service, run), links
    )
    _keep_chat(
        service, run, *await tell_of_no_result(why, _subject(service, run), notify, destinations)
    )


def _threads(service: Service, run: Run) -> Threads:
    with service.database() as session:
        thread = session.get(Thread, (run.repository_id, _subject(service, run).key))
    return Threads.model_validate(thread.state) if thread else Threads()


def _keep_chat(service: Service, run: Run, threads: Threads, deliveries: list[Delivery]) -> None:
    for sent in deliveries:
        service.audit(run.repository, run, sent.route, f"send the {sent.what} message", sent.error)
    place = {"repository_id": run.repository_id, "key": _subject(service, run).key}
    with service.database.begin() as session:
        upsert(session, Thread, **place, state=threads.model_dump(mode="json"), at=now())


def _subject(service: Service, run: Run) -> Subject:
    return Subject(
        repository=run.repository.name,
        url=f"{service.config.github_site}/{run.repository.name}",
        sha=run.sha,
        run=run.key,
        branch=run.branch,
        default=not run.base_ref,
        pull=Pull.model_validate(run.pull) if run.pull else None,
        config=service.config.config,
    )


def _links(service: Service, run: Run) -> Links:
    if not (url := service.config.url):
        return Links()

    def to_evidence(file: str) -> str:
        if is_picture(file):
            return url + service.signer.to_file(run.folder, file)
        return f"{service.address(run)}/evidence/{quote(file)}"

    return Links(service.address(run), to_evidence)


def known_repository(service: Service, name: str) -> Repository:
    with service.database() as session:
        if found := session.scalar(
            select(Repository).where(func.lower(Repository.name) == name.lower())
        ):
            return found
        names = session.scalars(select(Repository.name))
        mend = did_you_mean(name, names, "Give it as OWNER/NAME, with the service's own settings")
    raise UserError(f"The service has no history of {name}. {mend}")


async def notify_settings(service: Service, repository: Repository) -> NotifySettings:
    tip = await service.mirror(repository).branch(repository.default_branch)
    return (await settings_for(service, repository, tip)).notify


async def compose(
    service: Service, repository: Repository, period: Period, until: datetime
) -> Message:
    since = until - PERIODS[period]
    own = (Run.repository_id == repository.id, Run.result.is_not(None))
    runs = service.runs.find(*own, Run.finished_at >= since)
    # The last full run before then tells which tests are new.
    full = (Run.base_ref.is_(None), Run.only.is_(None))
    runs += service.runs.find(*own, *full, Run.finished_at < since, limit=1)
    records = [
        Record.of(result, run.finished_at, run.label, service.address(run), _is_full(run))
        for run in runs
        if run.finished_at and (result := service.runs.result(run))
    ]
    unrun = (Run.repository_id == repository.id, Run.ending.in_(["error", "misconfigured"]))
    records += [
        Record(at=run.finished_at, label=run.label, default=_is_full(run), failed=True)
        for run in service.runs.find(*unrun, Run.finished_at >= since)
        if run.finished_at
    ]
    waiting = await open_fixes(service.remote(repository))
    with service.database() as session:
        tests = outcomes.table(session, repository.id, since.date())
        outcomes.add_latest(session, tests)
    advice = [(test.name, test.advice) for test in tests if test.advice]
    return digest(repository.name, records, period, until, waiting, advice)


async def send(
    service: Service, repository: Repository, notify: NotifySettings, message: Message, key: str
) -> list[Delivery]:
    deliveries = await send_digest(chat(service, repository), notify, message, key)
    for sent in deliveries:
        service.audit(repository, None, sent.route, "send the digest", sent.error)
    return deliveries


async def send_scheduled(
    service: Service, repository: Repository, until: datetime, key: str
) -> None:
    notify = await notify_settings(service, repository)
    if notify.digest:
        message = await compose(service, repository, notify.digest, until)
        await send(service, repository, notify, message, key)


def _is_full(run: Run) -> bool:
    return not run.base_ref and not run.only
