"""An HTTP server that stands for the third parties of one copy of the app."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from typing import Any

import h11

from runner.app.outgoing import LARGEST_MESSAGE, Answer

Respond = Callable[[str, str, bytes | None], Answer]
"""Gives the answer to a method, a path with its query, and a body, which is None if too large."""


@asynccontextmanager
async def serving_stubs(sockets: Sequence[socket.socket], respond: Respond) -> AsyncIterator[None]:
    writers: set[asyncio.StreamWriter] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers.add(writer)
        with closing(writer), suppress(h11.ProtocolError, OSError):
            await _exchange(reader, writer, respond)
        writers.discard(writer)

    async with AsyncExitStack() as stack:
        for listener in sockets:
            stack.callback((await asyncio.start_server(serve, sock=listener)).close)
        try:
            yield
        finally:
            for writer in writers:
                writer.close()


async def _exchange(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, respond: Respond
) -> None:
    """Answer one request, after which the connection is closed."""
    connection = h11.Connection(h11.SERVER)

    def send(event: h11.Event) -> None:
        writer.write(connection.send(event) or b"")

    async def receive() -> Any:
        while (event := connection.next_event()) is h11.NEED_DATA:
            connection.receive_data(await reader.read(65_536))
        return event

    request, body = await receive(), bytearray()
    if not isinstance(request, h11.Request):
        return
    if connection.they_are_waiting_for_100_continue:
        send(h11.InformationalResponse(status_code=100, headers=[]))
    while isinstance(event := await receive(), h11.Data):
        if len(body) <= LARGEST_MESSAGE:
            body += event.data
    method, whole = request.method.decode(), len(body) <= LARGEST_MESSAGE
    answer = respond(method, request.target.decode("latin-1"), bytes(body) if whole else None)
    if answer.status is None:
        return
    content = b"" if answer.status in (204, 304) else answer.body.encode(errors="replace")
    headers = {"content-type": answer.kind, "content-length": len(content), "connection": "close"}
    send(h11.Response(status_code=answer.status, headers=[(k, str(v)) for k, v in headers.items()]))
    if method != "HEAD":
        send(h11.Data(data=content))
    await writer.drain()
