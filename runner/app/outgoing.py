"""What the app's server sends out: mail, and requests to its third parties.

Each copy of the app has its own servers for these, which start only if the suite uses them.
"""

import re
import socket
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from runner.app.host import Box
from runner.errors import UserError

SMTP_PORT, STUB_URL = "INTENTLY_SMTP_PORT", "INTENTLY_STUB_URL"
LARGEST_MESSAGE = 10_000_000
"""Bytes in one mail, or in the body of one request."""

Server = Literal["mail", "stub"]
_MENTIONS: dict[Server, str] = {
    "mail": rf"""{SMTP_PORT}|(?:^|[{{,]|- ) *["']?mail["']? *:""",
    "stub": rf"""{STUB_URL}|(?:^|[{{,]|- ) *["']?(?:stub|sent)["']? *:""",
}


def servers_named_in(texts: Iterable[str]) -> set[Server]:
    """The servers that settings, tests or flows use, whether or not those files are valid."""
    text = "\n".join(texts)
    return {server for server, mention in _MENTIONS.items() if re.search(mention, text, re.M)}


@dataclass(frozen=True, eq=False)
class Message:
    """One mail, as the server got it."""

    recipients: list[str]
    """From the envelope, so blind copies count."""
    content: bytes | None
    """None if the server refused it for its size."""


@dataclass(frozen=True)
class Answer:
    status: int | None
    """None closes the connection without an answer."""
    body: str = ""
    kind: str = "text/plain; charset=utf-8"


NOT_STUBBED = Answer(404, "No `stub` step answers this request.")
TOO_LARGE = Answer(413, f"The body is over the limit of {LARGEST_MESSAGE:,} bytes.")


@dataclass(frozen=True)
class StubRequest:
    step: int
    method: str
    url: str
    body: str
    answer: Answer
    at: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Outbox:
    """What the app has sent during one attempt, and how that attempt wants requests answered."""

    step: Callable[[], int]
    """Gives the number of the step to which something that is sent now is due."""
    messages: dict[Message, int] = field(default_factory=dict)
    """In the order of arrival, each with the step that caused it."""
    opened: dict[Message, int] = field(default_factory=dict)
    """Each message that a `mail` step has opened, with that step."""
    requests: list[StubRequest] = field(default_factory=list)
    stubs: list[tuple[Callable[[str, str], bool], Answer]] = field(default_factory=list)
    """Each with a test of a method and an address. The latest that fits answers."""


@dataclass
class Outgoing:
    """The mail server and the stub server of one copy of the app."""

    smtp_port: int | None = None
    stub_url: str | None = None
    _outboxes: list[Outbox] = field(default_factory=list)

    @contextmanager
    def recording(self, outbox: Outbox) -> Iterator[None]:
        """Fill `outbox` for as long as the block runs. Nothing is kept outside of one."""
        self._outboxes.append(outbox)
        try:
            yield
        finally:
            self._outboxes.remove(outbox)

    @asynccontextmanager
    async def serving(
        self, servers: Collection[Server], given: Mapping[str, str] | None, box: Box
    ) -> AsyncIterator[dict[str, str]]:
        """Start `servers` on the box's own `localhost`, and yield the variables that name them.

        An app that already runs cannot be told a port. For one, `given` has the variables that
        it was started with, and only a server that they name is started.
        """
        ports = dict.fromkeys(servers, 0) if given is None else _given_ports(servers, given)
        env = {}
        async with AsyncExitStack() as stack:
            if "mail" in ports:
                from runner.app.mail import serving_mail

                sockets = await _bind(stack, box, ports["mail"], SMTP_PORT)
                await stack.enter_async_context(serving_mail(sockets, self._receive))
                self.smtp_port = sockets[0].getsockname()[1]
                env[SMTP_PORT] = str(self.smtp_port)
            if "stub" in ports:
                from runner.app.stub import serving_stubs

                sockets = await _bind(stack, box, ports["stub"], STUB_URL)
                await stack.enter_async_context(serving_stubs(sockets, self._respond))
                self.stub_url = env[STUB_URL] = f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
            yield env

    def _receive(self, message: Message) -> None:
        for outbox in self._outboxes:
            outbox.messages[message] = outbox.step()

    def _respond(self, method: str, target: str, body: bytes | None) -> Answer:
        url = f"{self.stub_url}/{target.lstrip('/')}"
        stubs = [stub for outbox in self._outboxes for stub in outbox.stubs]
        answer = next((answer for fits, answer in stubs[::-1] if fits(method, url)), NOT_STUBBED)
        if body is None:
            body, answer = b"", TOO_LARGE
        for outbox in self._outboxes:
            text = body.decode(errors="replace")
            outbox.requests.append(StubRequest(outbox.step(), method, url, text, answer))
        return answer


def _given_ports(servers: Collection[Server], given: Mapping[str, str]) -> dict[Server, int]:
    ports: dict[Server, int] = {}
    if "mail" in servers and (number := given.get(SMTP_PORT)):
        ports["mail"] = _port_of(f"//localhost:{number}", f"{SMTP_PORT} must be a port's number")
    if "stub" in servers and (url := given.get(STUB_URL)):
        ports["stub"] = _port_of(url, f"{STUB_URL} must look like http://localhost:4010")
    return ports


def _port_of(url: str, problem: str) -> int:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.port and parts.hostname in ("localhost", "127.0.0.1") and parts.scheme != "https":
            return parts.port
    raise UserError(problem)


async def _bind(stack: AsyncExitStack, box: Box, port: int, name: str) -> list[socket.socket]:
    """Sockets for both addresses of `localhost`, or for one where there is no IPv6."""

    async def bound(family: socket.AddressFamily, address: str, number: int) -> socket.socket:
        made = stack.enter_context(await box.new_socket(family))
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        made.bind((address, number))
        made.listen()
        return made

    try:
        sockets = [await bound(socket.AF_INET, "127.0.0.1", port)]
    except OSError as error:
        raise UserError(f"cannot listen on port {port} for {name}: {error.strerror}") from None
    with suppress(OSError):
        sockets.append(await bound(socket.AF_INET6, "::1", sockets[0].getsockname()[1]))
    return sockets
