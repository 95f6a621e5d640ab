"""The SOCKS proxy through which pages and `call` steps reach their copy of the app.

Each copy has a loopback address of its own, all on one port. So one listener in the browser's
sandbox serves every copy, at the same address at which Playwright's driver finds it outside.
"""

import os
import secrets
import socket
import sys
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from ipaddress import IPv4Address
from pathlib import Path

from ghapp.sandbox.proxies import Dial, Proxy, socks
from runner.errors import UserError

PORT = 24679


class PageProxy:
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
