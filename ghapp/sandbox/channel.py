"""Our end of the conversation with a sandbox's agent."""

import asyncio
import json
import socket
from contextlib import suppress


def socket_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class Channel:
    """Every method raises OSError once the sandbox has ended."""

    def __init__(self, control: socket.socket) -> None:
        self._control = control

    def close(self) -> None:
        self._control.close()

    def send(self, request: list[object], *fds: int) -> socket.socket:
        """Returns the socket on which the answers come."""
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
        """A socket stays on the network where it was made, so this one is the sandbox's."""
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
