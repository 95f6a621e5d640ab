"""The child process that runs the tests, and the messages between it and its worker.

It reads a stranger's files and drives the browser, so it is given no key, token or database.
Whatever hangs or grows too large in it ends with it.
"""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ghapp.acceptance import accept
from ghapp.sandbox.browser import sandboxed_browser
from ghapp.sandbox.host import SandboxHost
from ghapp.sandbox.limits import Limits
from ghapp.sandbox.mounts import View
from ghapp.sandbox.network import Network
from ghapp.store.variables import Variables
from ghapp.trial_merge import TrialMerge
from runner.app.host import Host
from runner.app.local import LocalHost
from runner.browser.launch import SETTING as BROWSER_SETTING
from runner.browser.launch import browser_executable
from runner.errors import Place, UserError
from runner.report import prepare_out, write_reports
from runner.report.commands import Commands
from runner.result import Status, TestResult
from runner.suite.settings import Settings
from runner.suite.variables import substitute
from triage.change import Change, CheckOptions, read_settings
from triage.selection.learn import NoMap, learn


class JobRequest(BaseModel):
    """What the child is to do. It is the first line of its standard input."""

    task: Literal["check", "map"]
    change: Change
    scratch: Path
    seconds: float
    variables: Variables
    sandboxed: bool
    view: View
    network: Network
    limits: Limits
    url: str | None = None
    deployed: bool = False
    """The app is not started from the commit, so there is no use in merging that with its base."""
    warnings: list[str] = []
    installs: list[Path] = []
    run_all: bool = False
    accepted: dict[str, str] = {}
    """Who accepted each weakening, by its id."""
    history: dict[str, Status] = {}

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    @property
    def map_file(self) -> Path:
        return self.scratch / "map.json"


class ChildMessage(BaseModel):
    """A line of the child's standard output."""

    test: TestResult | None = None
    note: str | None = None
    mistake: str | None = None
    """What is wrong with the repository's settings or tests."""
    place: Place | None = None


def send(message: ChildMessage) -> None:
    print(message.model_dump_json(exclude={"test": {"attempts"}}), flush=True)


def host_for(request: JobRequest) -> Host:
    secrets = request.variables.secrets
    variables = {**request.variables.env, **secrets}
    if not request.sandboxed:
        environ = {"PATH": os.environ["PATH"], "HOME": str(request.scratch), **variables}
        return LocalHost(variables, secrets, environ)
    network = replace(request.network, app_url=request.url or _trusted_url(request, variables))
    config = Path(request.change.config)
    return SandboxHost(
        request.scratch, variables, secrets, request.view, network, request.limits, config
    )


def _trusted_url(request: JobRequest, variables: dict[str, str]) -> str | None:
    """Return base's `app.url`. A pull request must not open a way to a host of its choice."""
    change, settings = request.change, None
    with suppress(UserError):
        settings = read_settings(change.repo, change.base or change.head or "HEAD", change.config)
    if not settings or not settings.app.url:
        return None
    return substitute(settings.app.url, lambda name: variables.get(name.partition(".")[2], ""))


async def run_check(request: JobRequest, merge: TrialMerge, host: Host) -> None:
    options = CheckOptions(
        host=host,
        url=request.url,
        history=request.history,
        run_all=request.run_all,
        installs=request.installs,
        accepted=request.accepted,
        map_file=request.map_file if request.map_file.exists() else None,
        progress=lambda test: send(ChildMessage(test=test)),
        note=lambda note: send(ChildMessage(note=note)),
    )
    out = prepare_out(request.out, request.scratch)
    result = await merge.check(out, options)
    result.warnings += request.warnings
    accept(result, request.accepted)
    write_reports(result, out, Commands.in_checkout(request.change.config))


async def learn_map(request: JobRequest, host: Host) -> None:
    try:
        made = await learn(request.change, host)
    except NoMap as error:
        raise UserError(str(error)) from None
    made.map.write(request.map_file)


async def run_task(request: JobRequest) -> None:
    merge = (TrialMerge.unmerged if request.deployed else TrialMerge.of)(request.change)
    host, change = host_for(request), merge.tested
    async with AsyncExitStack() as stack:
        if isinstance(host, SandboxHost):
            settings = read_settings(change.repo, change.head or "HEAD", change.config)
            browser = await browser_executable((settings or Settings()).browser.engine)
            # For the whole process, so that nothing in it can launch a browser outside.
            sandboxed = await stack.enter_async_context(sandboxed_browser(host, browser))
            os.environ[BROWSER_SETTING] = str(sandboxed)
        if request.task == "check":
            await run_check(request, merge, host)
        else:
            await learn_map(request, host)


async def run_until_stopped(request: JobRequest) -> None:
    """Run the task, and cancel it on SIGTERM or when the worker closes standard input or dies."""
    loop = asyncio.get_running_loop()
    work = asyncio.create_task(run_task(request))

    def stop() -> None:
        loop.remove_reader(sys.stdin)
        if not work.cancelling():  # a second cancel would cut the clean-up short
            work.cancel()

    loop.add_reader(sys.stdin, stop)
    loop.add_signal_handler(signal.SIGTERM, stop)
    try:
        await work
    except UserError as error:
        send(ChildMessage(mistake=error.message, place=error.place))


def main() -> None:
    request = JobRequest.model_validate_json(sys.stdin.readline())
    signal.alarm(int(request.seconds) + 60)  # for a child that is stuck, and whose worker is gone
    try:
        asyncio.run(run_until_stopped(request))
    except asyncio.CancelledError:
        sys.exit(130)


if __name__ == "__main__":
    main()
