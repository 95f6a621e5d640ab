"""The two ways through a sandbox's wall: SOCKS for pages going in, HTTP for commands going out.

Each copy of the app has a loopback address of its own, all on one port. So one listener in the
browser's sandbox serves every copy, at the address at which Playwright's driver finds it outside.
"""

import asyncio
import os
import secrets
import socket
import sys
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from ghapp.sandbox.network import endpoint
from runner.errors import UserError

Dial = Callable[[str, int], Awaitable[socket.socket]]
Handler = Callable[[StreamReader, StreamWriter], Awaitable[None]]

PORT = 24679
MAX_CONNECTIONS = 400


class Proxy:
    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._connections: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server

    @classmethod
    async def start(cls, handler: Handler, listener: socket.socket) -> "Proxy":
        """Serve on a bound socket, in the network that it was made on."""
        proxy = cls(handler)
        proxy._server = await asyncio.start_server(proxy._accept, sock=listener)
        return proxy

    def close(self) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            writer.close()
            return
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            await self._handler(reader, writer)


async def socks(dial: Dial, reader: StreamReader, writer: StreamWriter) -> None:
    """SOCKS 5 (RFC 1928): CONNECT only, with no authentication."""
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(b"\x05\x00")
    version, command, _, kind = await reader.readexactly(4)
    if (version, command) != (5, 1):
        return
    if kind == 3:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode()
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == 1 else 16)))
    port = int.from_bytes(await reader.readexactly(2))
    try:
        far = await dial(host.lower().strip("[]"), port)
    except OSError as error:
        writer.write(_socks_reply(2 if isinstance(error, PermissionError) else 5))
    else:
        writer.write(_socks_reply(0))
        await _relay(reader, writer, far)


def _socks_reply(status: int) -> bytes:
    return bytes([5, status, 0, 1, 0, 0, 0, 0, 0, 0])


async def http(dial: Dial, reader: StreamReader, writer: StreamWriter) -> None:
    """A tunnel for CONNECT; for anything else, one request on each connection."""
    request, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    method, target, version = request.split(" ")
    try:
        far = await dial(*endpoint(f"//{target}" if method == "CONNECT" else target))
    except OSError as error:
        status = "403" if isinstance(error, PermissionError) else "502"
        # Clients print the status line of a refused tunnel, and not its body.
        writer.write(f"HTTP/1.1 {status} {error}\r\nConnection: close\r\n\r\n".encode())
        return
    if method == "CONNECT":
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        await _relay(reader, writer, far)
        return
    path = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
    kept = [line for line in headers if not line.lower().startswith(("proxy-", "connection:"))]
    head = "\r\n".join([f"{method} {path} {version}", *kept, "Connection: close", "", ""])
    await _relay(reader, writer, far, head.encode("latin-1"))


async def _relay(
    reader: StreamReader, writer: StreamWriter, far: socket.socket, first: bytes = b""
) -> None:
    far_reader, far_writer = await asyncio.open_connection(sock=far)
    with closing(far_writer):
        far_writer.write(first)
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(source: StreamReader, sink: StreamWriter) -> None:
    try:
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
        sink.write_eof()
    except OSError:
        sink.close()


class PageProxy:
    """The SOCKS proxy that leads pages to the right copy of the app."""

    def __init__(self) -> None:
        self._dials: dict[str, Dial] = {}

    @asynccontextmanager
    async def leading_to(self, dial: Dial) -> AsyncIterator[str]:
        """Yield the address of a proxy that connects through `dial`."""
        address = str(IPv4Address("127.1.0.0") + secrets.randbelow(250 << 16))
        try:
            listener = socket.create_server((address, PORT))
        except OSError as error:
            raise UserError(f"The sandbox needs port {PORT} on loopback: {error}") from None
        self._dials[address] = dial
        try:
            with closing(await Proxy.start(self._serve_own_user, listener)):
                yield f"socks5://{address}:{PORT}"
        finally:
            del self._dials[address]

    async def serve(self, listener: socket.socket) -> Proxy:
        """Serve on a socket from the browser's own network, which nobody else can reach."""
        return await Proxy.start(self._serve, listener)

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        if dial := self._dials.get(writer.get_extra_info("sockname")[0]):
            await socks(dial, reader, writer)

    async def _serve_own_user(self, reader: StreamReader, writer: StreamWriter) -> None:
        """Turn the machine's other users away. Playwright cannot give SOCKS a password."""
        ends = writer.get_extra_info("peername"), writer.get_extra_info("sockname")
        if _owner(*ends) == os.geteuid():
            await self._serve(reader, writer)


def _owner(near: tuple[str, int], far: tuple[str, int]) -> int | None:
    """The user whose open socket on this machine connects `near` to `far`."""
    ends = [
        f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
        for host, port in (near, far)
    ]
    for row in map(str.split, Path("/proc/net/tcp").read_text().splitlines()):
        if row[1:4] == [*ends, "01"]:  # established: a closed socket is listed as root's
            return int(row[7])
    return None
