"""One copy of the app: installed, built, reset, started, waited for and stopped."""

import asyncio
import re
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from runner.app.copy import Copy, copy_holding
from runner.app.files import forget_reads, read_since
from runner.app.host import Box, Host, Process
from runner.app.install import InstallCommand
from runner.app.local import LocalBox, free_port
from runner.app.log import COLOUR, Log
from runner.app.scratch import temporary_folder
from runner.browser.headers import origin_of
from runner.suite.settings import AppSettings

INSTALL_SECONDS = 1800
REMOTE_SECONDS = 10
"""How long an app that already runs gets to answer."""
FIRST_ANSWER_SECONDS = 10
"""How long an app that is starting gets to answer one request. Each later one gets longer."""
RESTART_SECONDS = 5
"""How long an app may be silent while it restarts itself."""
OPEN_INPUT = (
    'mkfifo "$INTENTLY_DATA/.input" && exec <>"$INTENTLY_DATA/.input" '
    '&& rm "$INTENTLY_DATA/.input"; '
)
"""Gives a command an input that never ends, in any box. Some dev servers exit when theirs does."""
LARGEST_OUTPUT = 20_000_000
"""The most bytes that a step reads of a command's output, an answer or a download."""
LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
_SELF_SIGNED = "If it has a certificate of its own making, set `app.self_signed: true`"


class AppDidNotStart(Exception):
    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


@dataclass(frozen=True)
class Server:
    """A running `start` command: the app's own, or a service's."""

    name: str
    """Its key in the settings."""
    port: int
    process: Process


@dataclass(frozen=True)
class App:
    url: str
    box: Box
    log: Log
    headers: Mapping[str, str]
    env: Mapping[str, str]
    self_signed: bool = False
    servers: tuple[Server, ...] = ()
    """Empty for an app that we did not start."""

    async def died(self) -> str | None:
        """A sentence that says how the app has died, or None if it lives or is not ours.

        A start command that exits with 0 may have put the app in the background, and one that
        still runs may be a watcher that has outlived its server.
        """
        deadline = time.monotonic() + RESTART_SECONDS
        for server in self.servers:
            while not server.process.returncode and not await self.box.listens(server.port):
                if time.monotonic() > deadline:
                    return f"The app died: nothing listens on the port of `{server.name}` any more"
                await asyncio.sleep(0.1)
            if status := server.process.returncode:
                return f"The app died: `{server.name}` {_ended(status)}"
        return None

    def trusts(self, url: str) -> bool:
        """Whether `app.self_signed` covers the certificate at `url`."""
        if not self.self_signed:
            return False
        ours = {f"https://{name}:{each.port}" for each in self.servers for name in LOCAL_NAMES}
        return origin_of(re.sub("^wss:", "https:", url)) in {origin_of(self.url), *ours}

    async def status(self, url: str, seconds: float) -> int | None:
        headers = self.headers if origin_of(url) == origin_of(self.url) else {}
        return await self.box.status(url, headers, seconds=seconds, self_signed=self.trusts(url))

    async def needs_self_signed(self, url: str) -> bool:
        """Whether a `url` that gave no answer gives one when any certificate is accepted."""
        if self.self_signed or not url.startswith("https:"):
            return False
        return await self.box.status(url, {}, seconds=1, self_signed=True) is not None

    def address(self, path: str) -> str:
        if path.startswith(("http://", "https://")):
            return path
        return f"{self.url.rstrip('/')}/{path.lstrip('/')}"

    async def run(
        self, command: str, seconds: float, env: Mapping[str, str]
    ) -> tuple[int | None, bytes]:
        """A command's exit status, or None if it ran out of time, and its output."""
        with tempfile.NamedTemporaryFile(dir=self.log.path.parent) as output:
            process = await self.box.spawn(command, Path(output.name), {**self.env, **env})
            try:
                status, printed = await _ends(process, seconds), output.read(LARGEST_OUTPUT + 1)
                whole = len(printed) <= LARGEST_OUTPUT
                return status, COLOUR.sub(b"", printed) if whole else printed
            finally:
                await process.stop()


Beside = Callable[[Box], AbstractAsyncContextManager[Mapping[str, str]]]
"""Runs servers of our own beside the app, and yields the variables that tell it of them."""


@asynccontextmanager
async def running(
    settings: AppSettings,
    root: Path,
    host: Host,
    env: Mapping[str, str],
    *,
    install: bool,
    beside: Beside | None = None,
) -> AsyncIterator[App]:
    """Start the app, and stop it afterwards. `settings` has its variables expanded.

    With `url`, nothing is installed or started. In a working tree, `install` says whether to
    install and build first. A `Copy` knows that itself, and each start in one finds the files as
    the build left them, whatever the last app wrote.
    """
    copy = copy_holding(root)
    start = partial(_started, settings, root, host, env, install, beside)
    async with AsyncExitStack() as stack:
        try:
            app = await stack.enter_async_context(start())
        except AppDidNotStart:
            if not (copy and copy.installation.unproven):
                raise
            # The install that was reused may also have put something outside its copy.
            await copy.in_thread(copy.installation.reject)
            app = await stack.enter_async_context(start())
        if copy:
            copy.installation.unproven = False
        yield app


@asynccontextmanager
async def _started(
    settings: AppSettings,
    root: Path,
    host: Host,
    env: Mapping[str, str],
    install: bool,
    beside: Beside | None,
) -> AsyncIterator[App]:
    async with AsyncExitStack() as stack:
        if copy := copy_holding(root):
            await stack.enter_async_context(copy.in_use())
        box = await stack.enter_async_context(host.box(root))
        log = Log(stack.enter_context(temporary_folder()) / "app.log")
        log.path.touch()
        ports = {} if settings.url else {name: free_port() for name in settings.services}
        own_env = {**env, **(await stack.enter_async_context(beside(box)) if beside else {})}
        if ports:
            named = {"app": box.port, **ports}
            own_env |= {f"{name.upper()}_PORT": str(port) for name, port in named.items()}
        # The name reaches an app on 127.0.0.1 and one on ::1, which is where Vite listens.
        scheme = "https" if settings.self_signed else "http"
        url = settings.url or f"{scheme}://localhost:{box.port}"
        app = App(url, box, log, settings.headers, own_env, settings.self_signed)
        if settings.start is None or settings.url:
            await _wait_for_remote(app, settings.ready)
            yield app
            return
        if settings.stop:
            stack.push_async_callback(app.run, settings.stop, settings.timeout, {})
            if isinstance(box, LocalBox):  # a sandbox dies with us
                box.run_if_killed(settings.stop, own_env)
        # What install and build make is used by later starts, whose ports are others.
        setup = _Setup(settings, replace(app, env=env), stack)
        if copy:
            await setup.bring_up_to_date(copy, root, host)
        elif install:
            await setup.run("install", settings.install)
            await setup.run("build", settings.build)
        await _Setup(settings, app, stack).run("reset", settings.reset)
        commands = [
            (f"app.services.{name}.start", service.start, ports[name], service.ready)
            for name, service in settings.services.items()
        ]
        commands.append(("app.start", settings.start, box.port, settings.ready))
        for name, command, port, ready in commands:
            whole = f"export PORT={port}; {OPEN_INPUT}{command}"
            process = await box.spawn(whole, log.path, own_env)
            stack.push_async_callback(process.stop)
            app = replace(app, servers=(*app.servers, Server(name, port, process)))
            await _wait_for_server(app, app.servers[-1], ready, settings.timeout)
        if isinstance(box, LocalBox):
            app = replace(app, url=url.replace("localhost", await box.host_name()))
        yield app


@dataclass(frozen=True)
class _Setup:
    """Runs the commands that come before `start`."""

    settings: AppSettings
    app: App
    stack: AsyncExitStack

    async def run(self, name: str, command: str | None) -> None:
        if command is None:
            return
        app, is_reset = self.app, name == "reset"
        seconds = self.settings.timeout if is_reset else INSTALL_SECONDS
        process = await app.box.spawn(command, app.log.path, app.env, online=not is_reset)
        # What it leaves running, such as a database, lives as long as the app.
        self.stack.push_async_callback(process.stop)
        if (status := await _ends(process, seconds)) != 0:
            how = f"took more than {seconds:g} s" if status is None else _ended(status)
            raise AppDidNotStart(f"The app did not start: `app.{name}` {how}", app.log.read())

    async def bring_up_to_date(self, copy: Copy, root: Path, host: Host) -> None:
        """Install and build in a copy, each only if what it depends on differs."""
        settings = self.settings
        async with copy.setting_up:
            if copy.is_saved:
                return
            if settings.install:
                folder = "/".join(root.relative_to(copy.top).parts)
                variables = {**host.variables, **self.app.env}
                has_build = settings.build is not None
                await self._install(
                    copy, InstallCommand(settings.install, folder, variables, has_build)
                )
            if settings.build and copy.built_from is None:
                files = await copy.in_thread(copy.files)
                await copy.in_thread(partial(forget_reads, files))
                await self.run("build", settings.build)
                copy.built_from = await copy.in_thread(partial(read_since, files))
            await copy.in_thread(copy.save)

    async def _install(self, copy: Copy, command: InstallCommand) -> None:
        installation = copy.installation
        if await copy.in_thread(partial(installation.reuse, command)):
            return
        copy.built_from, passed = None, False
        await copy.in_thread(installation.begin)
        try:
            await self.run("install", command.text)
            passed = True
        finally:
            keep = not any(copy.outside.iterdir())  # it may have written to a stand-in
            await copy.in_thread(partial(installation.finish, command, passed=passed, keep=keep))


async def _ends(process: Process, seconds: float) -> int | None:
    try:
        return await asyncio.wait_for(process.wait(), seconds)
    except TimeoutError:
        return None


def _ended(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"


async def _polling(seconds: float) -> AsyncIterator[float]:
    """Yields the seconds that are left, less and less often, until there are none."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        yield seconds - waited
        await asyncio.sleep(min(0.02 + waited / 20, 0.5))


async def _wait_for_remote(app: App, path: str) -> None:
    url, status = app.address(path), None
    async for _ in _polling(REMOTE_SECONDS):
        status = await app.status(url, REMOTE_SECONDS)
        if status and status < 500:
            return
    answer = f"answers {status}" if status else "gives no answer"
    if not status and await app.needs_self_signed(url):
        answer = f"has a certificate that is not trusted. {_SELF_SIGNED}"
    else:
        answer += f" after {REMOTE_SECONDS} s"
    raise AppDidNotStart(f"The app is not ready: {url} {answer}", "")


async def _wait_for_server(app: App, server: Server, path: str | None, seconds: float) -> None:
    """Wait until it answers at `path`, or with no path until it takes connections."""
    box, status = app.box, None
    is_main = server.port == box.port
    url = f"://localhost:{server.port}/{(path or '').lstrip('/')}"
    # Behind a front end that has a certificate, an API may or may not have one.
    schemes = ["https", "http"] if app.self_signed else ["http"]
    urls = [app.address(path or "")] if is_main else [scheme + url for scheme in schemes]
    problem, hung_up = None, 0
    async for left in _polling(seconds):
        for each in urls if path else ():
            # A dev server may compile the page on this request, or lose one that came too early.
            status = await app.status(each, min(left, FIRST_ANSWER_SECONDS + seconds - left))
            if status and status < 500:
                return
        if not path and await box.listens(server.port):
            return
        # Status 0 may be a command that put its server in the background.
        if dead := next((each for each in app.servers if each.process.returncode), None):
            problem = f"`{dead.name}` {_ended(dead.process.returncode or 0)}"
        elif path and not status and await box.listens(server.port):
            hung_up += 1  # not at once: a plain server would log the attempt as a bad request
            if hung_up == 10 and await app.needs_self_signed(f"https{url}"):
                problem = f"`{server.name}` serves HTTPS. {_SELF_SIGNED}"
        if problem:
            break
    answer = f"answers {status}" if status else "gives no answer"
    problem = problem or (
        f"{path or 'its port'} {answer} after {seconds:g} s. "
        f"Check that `{server.name}` listens on $PORT, or raise `app.timeout`"
    )
    raise AppDidNotStart(f"The app did not start: {problem}", app.log.read())
