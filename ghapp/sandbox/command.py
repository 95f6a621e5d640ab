"""Runs a shell command in a sandbox, through the sandbox's agent, and collects its output."""

import asyncio
import json
import os
import secrets
import signal
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 5


def socket_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class Channel:
    """The connection to a sandbox's agent. It raises OSError once the sandbox has ended."""

    def __init__(self, control: socket.socket) -> None:
        self._control = control

    def close(self) -> None:
        self._control.close()

    def send(self, request: list[object], *fds: int) -> socket.socket:
        """Send a request, and return the socket on which the answers come."""
        ours, theirs = socket_pair()
        with theirs:
            try:
                message = json.dumps(request).encode()
                socket.send_fds(self._control, [message], [theirs.fileno(), *fds])
            except OSError:
                ours.close()
                raise
        return ours

    async def ask(self, *request: object) -> tuple[int, list[int]]:
        with self.send(list(request)) as line:
            return await receive(line)

    async def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        """Return a socket on the sandbox's network. It stays there when it is handed out."""
        _, [fd] = await self.ask("socket", family)
        made = socket.socket(fileno=fd)
        made.setblocking(False)
        return made

    async def connect(self, port: int) -> socket.socket:
        """A connection to the sandbox's `localhost`."""
        for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            with suppress(OSError), await self.new_socket(family) as attempt:
                await asyncio.get_running_loop().sock_connect(attempt, (address, port))
                return attempt.dup()
        raise ConnectionRefusedError(f"nothing listens on port {port}")


async def readable(line: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(line, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(line)


async def receive(line: socket.socket) -> tuple[int, list[int]]:
    await readable(line)
    message, fds, _, _ = socket.recv_fds(line, 32, 1)
    if not message:
        raise ConnectionResetError("the sandbox has ended")
    return int(message), fds


class Output:
    """Copies a pipe to a log, up to a limit. The command never holds the log itself."""

    def __init__(self, log: Path, limit: int) -> None:
        self._log = log.open("ab", buffering=0)
        self._limit = self._room = limit
        self._pipe, self.inlet = os.pipe()
        os.set_blocking(self._pipe, False)
        asyncio.get_running_loop().add_reader(self._pipe, self.copy)

    def copy(self) -> None:
        with suppress(BlockingIOError):
            data = os.read(self._pipe, 1 << 20)
            if not data:
                asyncio.get_running_loop().remove_reader(self._pipe)
            else:
                self.write(data)

    def write(self, data: bytes) -> None:
        if self._room >= 0:
            self._log.write(data[: self._room])
            self._room -= len(data)
            if self._room < 0:
                self.note(f"output past {self._limit:,} bytes is dropped")

    def note(self, words: str) -> None:
        """Write a message of our own, even past the limit."""
        self._log.write(f"\nintently: {words}\n".encode())

    def close(self) -> None:
        self.copy()
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)
        self._log.close()


class Command:
    def __init__(self, channel: Channel, output: Output) -> None:
        self.output = output
        self.returncode: int | None = None
        self._ended = asyncio.Event()
        self._channel = channel
        self._mark = secrets.token_hex(8)
        self._pid: int | None = None

    async def start(self, command: str, env: Mapping[str, str]) -> None:
        try:
            line = self._channel.send(["spawn", command, dict(env), self._mark], self.output.inlet)
            self._pid, _ = await receive(line)
        except OSError:
            self.output.note("the sandbox could not start this command")
            self._end(126)
        else:
            self._watcher = asyncio.create_task(self._watch(line))
        finally:
            os.close(self.output.inlet)

    async def wait(self) -> int:
        await self._ended.wait()
        assert self.returncode is not None
        return self.returncode

    async def stop(self) -> None:
        with suppress(OSError):
            with suppress(TimeoutError):
                async with asyncio.timeout(GRACE_SECONDS):
                    left = await self._signal(signal.SIGTERM)
                    while left:
                        await asyncio.sleep(0.02)
                        left = await self._signal(0)
            await self._signal(signal.SIGKILL)
        await self.wait()
        self.output.copy()

    async def _signal(self, number: int) -> int:
        return (await self._channel.ask("signal", self._pid, self._mark, number))[0]

    async def _watch(self, line: socket.socket) -> None:
        code: int = -signal.SIGKILL
        with line, suppress(OSError):
            code, _ = await receive(line)
        self.output.copy()
        self._end(code)

    def _end(self, code: int) -> None:
        self.returncode = code
        self._ended.set()
