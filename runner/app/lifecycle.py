"""One copy of the app: installed, reset, started, waited for and stopped."""

import asyncio
import re
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from runner.app.copy import Copy, copy_holding
from runner.app.host import Box, Host, Process
from runner.app.local import LocalBox
from runner.app.scratch import temporary_folder
from runner.suite.settings import AppSettings

INSTALL_SECONDS = 1800
REMOTE_SECONDS = 10
"""How long an app that already runs gets to answer."""
RESTART_SECONDS = 5
"""How long an app may be silent while it restarts itself."""
OPEN_INPUT = (
    'mkfifo "$INTENTLY_DATA/.input" && exec <>"$INTENTLY_DATA/.input" '
    '&& rm "$INTENTLY_DATA/.input"; '
)
"""Gives a command an input that never ends, in any box. Some dev servers exit when theirs does."""
LOG_LIMIT = 40_000
LARGEST_OUTPUT = 20_000_000
"""Of a command, an answer or a download that a step looks into."""
COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")


class AppDidNotStart(Exception):
    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


@dataclass(frozen=True)
class Log:
    path: Path

    def size(self) -> int:
        return self.path.stat().st_size

    def line_start(self, size: int) -> int:
        """Where the line begins that was being written at this size. A cut could halve a secret."""
        with self.path.open("rb") as file:
            start = file.seek(max(size - LOG_LIMIT, 0))
            return start + file.read(size - start).rfind(b"\n") + 1

    def read(self, start: int = 0, end: int | None = None) -> str:
        """The stretch between two sizes; of a long one, its last whole lines."""
        end = self.size() if end is None else end
        with self.path.open("rb") as file:
            if end - start > LOG_LIMIT:
                file.seek(end - LOG_LIMIT)
                file.readline()
            else:
                file.seek(start)
            return COLOUR.sub(b"", file.read(max(end - file.tell(), 0))).decode(errors="replace")


@dataclass(frozen=True)
class App:
    url: str
    box: Box
    log: Log
    headers: Mapping[str, str]
    env: Mapping[str, str]
    process: Process | None = None
    """The start command. None for an app that we did not start."""

    async def died(self) -> str | None:
        """A sentence that says how the app has died, or None if it lives or is not ours.

        A start command that exits with 0 may have put the app in the background, and one that
        still runs may be a watcher that has outlived its server.
        """
        if self.process is None:
            return None
        deadline = time.monotonic() + RESTART_SECONDS
        while not (status := self.process.returncode):
            if await self.box.listens():
                return None
            if time.monotonic() > deadline:
                return "The app died: nothing listens on its port any more"
            await asyncio.sleep(0.1)
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"The app died: `app.start` {how}"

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


@asynccontextmanager
async def running(
    settings: AppSettings, root: Path, host: Host, env: Mapping[str, str], *, install: bool
) -> AsyncIterator[App]:
    """`settings` has its variables expanded. With `url`, nothing is installed or started.

    In a `Copy`, each start finds the files as `install` left them, whatever the last app wrote.
    """
    async with AsyncExitStack() as stack:
        if copy := copy_holding(root):
            await _in_thread(copy, copy.prepare)
            stack.push_async_callback(_in_thread, copy, copy.restore)
        box = await stack.enter_async_context(host.box(root))
        folder = stack.enter_context(temporary_folder())
        log = Log(folder / "app.log")
        log.path.touch()
        # The name reaches an app on 127.0.0.1 and one on ::1, which is where Vite listens.
        app = App(settings.url or f"http://localhost:{box.port}", box, log, settings.headers, env)
        if settings.start is None or settings.url:
            await _until_ready(app, settings.ready, REMOTE_SECONDS, None)
        else:
            if settings.stop:
                stack.push_async_callback(app.run, settings.stop, settings.timeout, {})
                if isinstance(box, LocalBox):  # a sandbox dies with us
                    box.run_if_killed(settings.stop, env)
            if install and settings.install:
                await _prepare(app, stack, "install", settings.install, INSTALL_SECONDS)
            if copy:
                await _in_thread(copy, copy.save)
            if settings.reset:
                await _prepare(app, stack, "reset", settings.reset, settings.timeout)
            process = await box.spawn(OPEN_INPUT + settings.start, log.path, env)
            stack.push_async_callback(process.stop)
            await _until_ready(app, settings.ready, settings.timeout, process)
            app = replace(app, process=process)
        yield app


async def _in_thread(copy: Copy, work: Callable[[], None]) -> None:
    """A thread cannot be cancelled, so the copy's next user has to wait for it."""

    def alone() -> None:
        with copy.turn:
            work()

    await asyncio.to_thread(alone)


async def _prepare(
    app: App, stack: AsyncExitStack, name: str, command: str, seconds: float
) -> None:
    process = await app.box.spawn(command, app.log.path, app.env, online=name == "install")
    # What it leaves running, such as a database, lives as long as the app.
    stack.push_async_callback(process.stop)
    if (status := await _ends(process, seconds)) != 0:
        how = f"took more than {seconds:g} s" if status is None else f"exited with status {status}"
        raise AppDidNotStart(f"The app did not start: `app.{name}` {how}", app.log.read())


async def _ends(process: Process, seconds: float) -> int | None:
    try:
        return await asyncio.wait_for(process.wait(), seconds)
    except TimeoutError:
        return None


async def _until_ready(app: App, path: str, seconds: float, process: Process | None) -> None:
    started = time.monotonic()
    while (status := await app.box.status(app.address(path), app.headers)) is None or status >= 500:
        waited = time.monotonic() - started
        # Status 0 may be a command that put the app in the background.
        if process and process.returncode:
            problem = f"The app did not start: `app.start` exited with status {process.returncode}"
        elif waited > seconds:
            answer = f"answers {status}" if status else "gives no answer"
            problem = (
                f"The app did not start: {path} {answer} after {seconds:g} s. "
                "Check that `app.start` listens on $PORT, or raise `app.timeout`"
                if process
                else f"The app is not ready: {app.address(path)} {answer} after {seconds:g} s"
            )
        else:
            await asyncio.sleep(min(0.02 + waited / 20, 0.5))
            continue
        raise AppDidNotStart(problem, app.log.read())
