"""A mail server for one copy of the app. It takes any login and delivers nothing."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from weakref import WeakSet

from aiosmtpd.smtp import SMTP, AuthResult, Envelope

from runner.app.outgoing import LARGEST_MESSAGE, Message

logging.getLogger("mail.log").addHandler(logging.NullHandler())


class _Connection(SMTP):
    line_length_limit = LARGEST_MESSAGE  # many apps send their HTML as one line

    def __init__(self, receive: Callable[[Message], None]) -> None:
        super().__init__(
            _Handler(receive),
            hostname="localhost",
            data_size_limit=LARGEST_MESSAGE,
            enable_SMTPUTF8=True,
            auth_require_tls=False,
            authenticator=lambda *_: AuthResult(success=True),
        )
        self._receive = receive

    async def push(self, status: Any) -> None:
        """Note a refusal for size, for which aiosmtpd has no hook."""
        if str(status).startswith(("552 ", "500 Line too long")):
            self._receive(Message(self.envelope.rcpt_tos if self.envelope else [], None))
        await super().push(status)


class _Handler:
    def __init__(self, receive: Callable[[Message], None]) -> None:
        self._receive = receive

    async def handle_DATA(self, _server: SMTP, _session: Any, envelope: Envelope) -> str:
        self._receive(Message(envelope.rcpt_tos, envelope.original_content or b""))
        return "250 OK"


@asynccontextmanager
async def serving_mail(
    sockets: Sequence[socket.socket], receive: Callable[[Message], None]
) -> AsyncIterator[None]:
    connections: WeakSet[_Connection] = WeakSet()

    def connect() -> _Connection:
        connections.add(connection := _Connection(receive))
        return connection

    async with AsyncExitStack() as stack:
        for listener in sockets:
            server = await asyncio.get_running_loop().create_server(connect, sock=listener)
            stack.callback(server.close)
        try:
            yield
        finally:
            for connection in connections:
                if connection.transport:
                    connection.transport.close()
