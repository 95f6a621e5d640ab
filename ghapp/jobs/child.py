"""The process that reads a stranger's files and drives the browser. It has no key, token or
database, and whatever hangs or swells in it ends with it."""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from ghapp.acceptance import accept
from ghapp.jobs.order import ChildMessage, Order
from ghapp.sandbox.browser import sandboxed_browser
from ghapp.sandbox.host import SandboxHost
from runner.app.host import Host
from runner.app.local import LocalHost
from runner.browser.launch import SETTING as BROWSER_SETTING
from runner.browser.launch import browser_executable
from runner.errors import UserError
from runner.report import prepare_out, write_reports
from runner.suite.settings import Settings
from runner.suite.variables import substitute
from triage.change import read_settings
from triage.pipeline import CheckOptions, check
from triage.selection.learn import NoMap, learn


def tell(news: ChildMessage) -> None:
    print(news.model_dump_json(exclude={"test": {"attempts"}}), flush=True)


def host_for(order: Order) -> Host:
    secrets = order.variables.secrets
    variables = {**order.variables.env, **secrets}
    if not order.sandboxed:
        environ = {"PATH": os.environ["PATH"], "HOME": str(order.scratch), **variables}
        return LocalHost(variables, secrets, environ)
    network = replace(order.network, app_url=order.url or _trusted_url(order, variables))
    config = Path(order.change.config)
    return SandboxHost(order.scratch, variables, secrets, order.view, network, order.limits, config)


def _trusted_url(order: Order, variables: dict[str, str]) -> str | None:
    """From base's settings, so that a pull request cannot open a way to a host of its choice."""
    change, settings = order.change, None
    with suppress(UserError):
        settings = read_settings(change.repo, change.base or change.head or "HEAD", change.config)
    if not settings or not settings.app.url:
        return None
    return substitute(settings.app.url, lambda name: variables.get(name.partition(".")[2], ""))


async def run_check(order: Order, host: Host) -> None:
    options = CheckOptions(
        host=host,
        url=order.url,
        history=order.history,
        run_all=order.run_all,
        accepted=order.accepted,
        map_file=order.map_file if order.map_file.exists() else None,
        progress=lambda test: tell(ChildMessage(test=test)),
        note=lambda note: tell(ChildMessage(note=note)),
    )
    out = prepare_out(order.out, order.scratch)
    result = await check(order.change, out, options)
    accept(result, order.accepted)
    write_reports(result, out)


async def learn_map(order: Order, host: Host) -> None:
    try:
        made = await learn(order.change, host)
    except NoMap as error:
        raise UserError(str(error)) from None
    made.map.write(order.map_file)


async def carry_out(order: Order) -> None:
    host, change = host_for(order), order.change
    async with AsyncExitStack() as stack:
        if isinstance(host, SandboxHost):
            settings = read_settings(change.repo, change.head or "HEAD", change.config)
            browser = await browser_executable((settings or Settings()).browser.engine)
            # For the whole process, so that nothing in it can launch a browser outside.
            sandboxed = await stack.enter_async_context(sandboxed_browser(host, browser))
            os.environ[BROWSER_SETTING] = str(sandboxed)
        await (run_check if order.task == "check" else learn_map)(order, host)


async def obey(order: Order) -> None:
    loop = asyncio.get_running_loop()
    work = asyncio.create_task(carry_out(order))

    def dismissed() -> None:  # or the worker has died
        loop.remove_reader(sys.stdin)
        if not work.cancelling():  # a second cancel would cut the clean-up short
            work.cancel()

    loop.add_reader(sys.stdin, dismissed)
    loop.add_signal_handler(signal.SIGTERM, dismissed)
    try:
        await work
    except UserError as error:
        tell(ChildMessage(mistake=error.message, place=error.place))


def main() -> None:
    order = Order.model_validate_json(sys.stdin.readline())
    signal.alarm(int(order.seconds) + 60)  # for a child that is stuck, and whose worker is gone
    try:
        asyncio.run(obey(order))
    except asyncio.CancelledError:
        sys.exit(130)


if __name__ == "__main__":
    main()
