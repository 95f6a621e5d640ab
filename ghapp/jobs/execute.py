"""Runs the pipeline for one run in a child process, within limits, and stores what it found."""

import asyncio
import logging
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

import psutil
from sqlalchemy import update

from ghapp.github import GitHubError
from ghapp.jobs import previews
from ghapp.jobs.child import ChildMessage, JobRequest
from ghapp.jobs.report import announce, settings_for
from ghapp.sandbox.limits import Limits, first_breach
from ghapp.sandbox.mounts import View
from ghapp.sandbox.network import Network, Zone, endpoint, resolve, zone_of
from ghapp.service import Service
from ghapp.store import installs, runs
from ghapp.store.mirror import FetchError
from ghapp.store.tables import Deployment, Repository, Run, now
from runner.errors import UserError
from runner.evidence.redact import Redactor
from runner.result import Result
from triage.change import Change

log = logging.getLogger(__name__)

Watcher = Callable[[list[ChildMessage]], Awaitable[None]]

INHERITED = (
    "PATH HOME LANG LC_* TZ LD_LIBRARY_PATH PYTHON* FONTCONFIG_* PLAYWRIGHT_* SSL_CERT_* "
    "INTENTLY_BROWSER ANTHROPIC_* HTTP_PROXY HTTPS_PROXY NO_PROXY"
)
GRACE_SECONDS = 15
LOGGED_CHARACTERS = 8000
WRITES_WITH_PROGRESS = 250
"""Past this many writes in an hour, the rest of an installation's 500 are kept for results."""


class Stopped(Exception):
    """The child did not finish. The message says why, in words fit for the check."""


async def supervise(request: JobRequest, watch: Watcher) -> list[ChildMessage]:
    """Run the child to its end, and return its messages.

    `watch` is called twice a second with the messages so far, and stops the child by raising.
    """
    stderr_file = request.scratch / "stderr"
    with stderr_file.open("wb") as stderr:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "ghapp.jobs.child"),
            env={**_environment(), "TMPDIR": str(request.scratch)},
            cwd=request.scratch,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,  # so that Ctrl-C reaches it only through us
            limit=1 << 24,
        )
    assert child.stdin
    child.stdin.write(request.model_dump_json().encode() + b"\n")
    messages: list[ChildMessage] = []
    # The whole job has room for a browser beside the app, and for both checkouts.
    box = request.limits
    limits = replace(box, memory_mb=2 * box.memory_mb, disk_mb=3 * box.disk_mb, processes=2048)
    breach = asyncio.create_task(first_breach(child.pid, [request.scratch], limits))
    listening = asyncio.create_task(_read_messages(child, messages))
    deadline = asyncio.get_running_loop().time() + request.seconds
    try:
        while not (await asyncio.wait([listening], timeout=0.5))[0]:
            if breach.done():
                raise Stopped(f"The run went over the limit of {breach.result()}.")
            if asyncio.get_running_loop().time() > deadline:
                minutes = f"{request.seconds / 60:g} minutes (INTENTLY_JOB_MINUTES)"
                raise Stopped(f"The run went over the limit of {minutes}.")
            await watch(messages)
    finally:
        breach.cancel()
        await _stop_child(child)
        listening.cancel()
    if child.returncode:
        said = _log_tail(stderr_file, request.variables.secrets.values())
        log.error("a run's process failed", extra={"status": child.returncode, "stderr": said})
        raise Stopped("intently itself failed. The service's log has the details.")
    return messages


def _log_tail(file: Path, secrets: Iterable[str]) -> str:
    """Return the end of a log. It is redacted first, since half a secret is not recognised."""
    return Redactor(secrets)(file.read_text(errors="replace"))[-LOGGED_CHARACTERS:]


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatch(name.upper(), pattern) for pattern in INHERITED.split())
    }


async def _read_messages(child: asyncio.subprocess.Process, messages: list[ChildMessage]) -> None:
    assert child.stdout
    async for line in child.stdout:
        messages.append(ChildMessage.model_validate_json(line))
    await child.wait()


async def _stop_child(child: asyncio.subprocess.Process) -> None:
    assert child.stdin
    child.stdin.close()
    with suppress(ProcessLookupError):
        child.terminate()  # ends it at once if it has not started anything yet
    try:
        await asyncio.wait_for(child.wait(), GRACE_SECONDS)
    except TimeoutError:
        with suppress(psutil.Error):
            root = psutil.Process(child.pid)
            for process in (*root.children(recursive=True), root):
                with suppress(psutil.Error):
                    process.kill()
        await child.wait()


async def execute(service: Service, key: str) -> None:
    """Run the tests and finish the run, unless the worker is stopping or GitHub is down."""
    runs, run = service.runs, service.runs.get(key)
    if not run or not runs.move(run, ["queued", "running"], state="running", started_at=now()):
        return
    try:
        await _check(service, run)
    except (Stopped, FetchError) as error:
        runs.end(run, "error", str(error))
    except UserError as error:  # in the operator's files, which are not the author's business
        log.error(str(error), extra={"run": run.id})
        runs.end(run, "error", "The service's own settings are wrong. Its log has the details.")


async def _check(service: Service, run: Run) -> None:
    """Run the tests once, or at each of the commit's previews until one fails."""
    watch = await _watcher(service, run)
    found = await _previews(service, run)
    targets: list[Deployment | None] = [*found] or [None]
    for preview in targets:
        service.runs.set(run, url=preview and preview.url)
        async with _job_request(service, run, "check") as request:
            if preview and len(found) > 1:
                request.warnings = [
                    f"This commit has {len(found)} previews, and each must pass. This is the result"
                    f" at `{preview.environment}`. `app.environments` can name the ones to test"
                ]
            messages = await supervise(request, watch)
            if messages and (mistake := messages[-1].mistake):
                place = messages[-1].place and asdict(messages[-1].place)
                service.runs.end(run, "misconfigured", mistake, place=place)
                return
            result = Result.model_validate_json((request.out / "result.json").read_bytes())
            if result.conclusion == "failure" or preview is targets[-1]:
                size = await service.storage.put_folder(run.folder, request.out)
                service.runs.set(run, evidence_bytes=size)
                service.runs.conclude(run, result)
                return


async def _previews(service: Service, run: Run) -> list[Deployment]:
    if not run.deployed:
        return []
    settings = await settings_for(service, run.repository, run.sha, run.base_sha)
    found = previews.to_test(service, run.repository, run.sha, settings)
    if failed := next((preview for preview in found if not preview.url), None):
        raise Stopped(f"The deployment of this commit to `{failed.environment}` failed.")
    return found


async def _watcher(service: Service, run: Run) -> Watcher:
    """Return a function that shows the run's progress, and stops it if it is cancelled."""
    check = await announce(service, run)
    shown = -1

    async def watch(messages: list[ChildMessage]) -> None:
        nonlocal shown
        if not service.runs.latest(Run.id == run.id, Run.state == "running"):
            raise Stopped("It was cancelled.")
        if len(messages) != shown and check.progress_is_due:
            shown = len(messages)
            if service.recent_writes(run.repository.installation) < WRITES_WITH_PROGRESS:
                notes = ["Running the tests", *(each.note for each in messages if each.note)]
                await check.progress(notes[-1], [each.test for each in messages if each.test])

    return watch


async def refresh_map(service: Service, key: str) -> None:
    """Learn the map after a run of the default branch. A failure is only logged."""
    run = service.runs.get(key)
    if not run or run.base_ref or run.deployed or run.ending not in ("success", "failure"):
        return
    if run.repository.map_commit == run.sha:
        return

    async def watch(_: list[ChildMessage]) -> None:
        newest = service.runs.latest(Run.repository_id == run.repository_id, Run.topic == run.topic)
        if not newest or newest.sha != run.sha:
            raise Stopped("The branch has moved on.")

    try:
        async with _job_request(service, run, "map") as request:
            if messages := await supervise(request, watch):
                raise Stopped(messages[-1].mistake)
            await service.storage.put(f"{run.repository_id}/map.json", request.map_file)
    except (Stopped, FetchError, GitHubError, UserError) as error:
        log.warning(f"the selection map was not refreshed: {error}", extra={"run": run.id})
        return
    with service.database.begin() as session:
        mapped = update(Repository).where(Repository.id == run.repository_id)
        session.execute(mapped.values(map_commit=run.sha))
    log.info("refreshed the selection map", extra={"run": run.id, "mapped": run.sha})


@asynccontextmanager
async def _job_request(
    service: Service, run: Run, task: Literal["check", "map"]
) -> AsyncIterator[JobRequest]:
    config, repository = service.config, run.repository
    mirror = service.mirror(repository)
    if run.base_ref and not run.base_sha:
        service.runs.set(run, base_sha=await mirror.branch(run.base_ref))
    for sha in filter(None, (run.base_sha, run.sha)):
        await mirror.commit(sha)
    with tempfile.TemporaryDirectory(dir=service.scratch, ignore_cleanup_errors=True) as scratch:
        request = JobRequest(
            task=task,
            change=Change(mirror.path, config.config, run.sha, run.base_sha, run.base_ref),
            scratch=Path(scratch),
            seconds=config.job_minutes * 60,
            variables=service.variables(repository),
            sandboxed=config.sandbox != "off",
            view=View(config.tools, config.confidential),
            network=Network(config.allow_hosts, app_zone=await _zone(config.github_url)),
            limits=Limits(config.memory_mb, config.disk_mb),
            url=run.url,
            deployed=run.deployed,
            installs=_installs(config.home, run, Path(scratch)),
            run_all=run.run_all or not run.pull,
            accepted=runs.acceptances_for(service.database, run),
            history=service.runs.last_statuses(repository.id, run.base_ref or run.branch),
        )
        if run.pull and repository.map_commit:
            with suppress(FetchError):  # with no map, or without its commit, everything runs
                await mirror.commit(repository.map_commit)
                if data := await service.storage.read(f"{repository.id}/map.json"):
                    request.map_file.write_bytes(data)
        yield request


def _installs(home: Path, run: Run, scratch: Path) -> list[Path]:
    """Return the folder that the run may keep an install in, and then the default branch's."""
    default = installs.of_topic(home, run.repository_id, f"branch/{run.repository.default_branch}")
    if run.pull:
        return [installs.of_topic(home, run.repository_id, run.topic), default]
    return [scratch / "installs", default] if run.base_ref else [default]  # a merge group runs once


async def _zone(github_url: str) -> Zone:
    """Return GitHub's network zone. A deployed app may be on a private network if GitHub is."""
    with suppress(OSError):
        return min(Zone.THIS_MACHINE, *map(zone_of, await resolve(*endpoint(github_url))))
    return Zone.PUBLIC
