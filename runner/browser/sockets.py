"""The WebSockets of one visit: when messages went each way, and which still await an answer."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from playwright.async_api import Page, WebSocket

from runner.browser.pending import LongPolls, Pending, shape_of
from runner.requests import is_own

ACTION_SECONDS = 1
"""A message that is sent this soon after an action counts as caused by it."""
HEARTBEAT_SECONDS = 0.15
"""The least time between two beats. Equal messages that are closer are one burst."""


@dataclass
class SocketMessage:
    """A message on one of the page's WebSockets. Its content is not kept."""

    url: str
    step: int
    at: float
    sent: bool
    """The page sent it. Otherwise the page received it."""
    shape: int
    """Equal for messages that differ only in their numbers and ids, as heartbeats do."""


@dataclass
class _Socket:
    url: str
    page: Page
    opened: float
    heard: float = 0
    """When the page last received a message."""
    unanswered: dict[Hashable, float] = field(default_factory=dict)
    """When each kind of message was sent, of those since the last answer."""
    pushed: Counter[int] = field(default_factory=Counter)
    """How often the server has sent a message of each shape unasked."""

    @property
    def path(self) -> str:
        return urlsplit(self.url).path


class Sockets:
    """Tracks which of the page's WebSocket messages have been answered.

    A socket does not say what a message answers, so the next one to arrive counts as the answer.
    The exception is a message of a shape that the server keeps sending unasked, such as a tick.
    """

    def __init__(
        self,
        app_url: str,
        step: Callable[[], int],
        acted_at: Callable[[], float],
        long_polls: LongPolls,
    ) -> None:
        self.messages: list[SocketMessage] = []
        self._app_url = app_url
        self._step = step
        self._acted_at = acted_at
        self._heartbeats = long_polls.heartbeats
        self._endless = long_polls.endless
        self._open: dict[WebSocket, _Socket] = {}

    def watch(self, page: Page) -> None:
        page.on("websocket", lambda socket: self._opened(page, socket))

    def forget(self, page: Page) -> None:
        """Drop the sockets of a tab that has closed or has a new document."""
        self._open = {key: each for key, each in self._open.items() if each.page != page}

    def connecting(self) -> Iterator[Pending]:
        """The app's sockets on which nothing has arrived yet."""
        for socket in self._own():
            if not socket.heard:
                name = f"the WebSocket {socket.path}"
                yield Pending(name, name, socket.opened, socket.opened, owed=False)

    def unanswered(self) -> Iterator[Pending]:
        acted_at = self._acted_at()
        for socket in self._own():
            for kind, sent in socket.unanswered.items():
                if kind not in self._heartbeats and sent >= acted_at:
                    owed = socket.heard < acted_at and sent - acted_at < ACTION_SECONDS
                    name = f"A message on the WebSocket {socket.path}"
                    yield Pending(name, kind, sent, sent, owed)

    def _own(self) -> list[_Socket]:
        return [each for each in self._open.values() if is_own(each.url, self._app_url)]

    def _opened(self, page: Page, opened: WebSocket) -> None:
        socket = self._open[opened] = _Socket(opened.url, page, time.monotonic())
        opened.on("framesent", lambda content: self._sent(socket, content))
        opened.on("framereceived", lambda content: self._received(socket, content))
        opened.on("close", lambda _: self._closed(opened))

    def _closed(self, socket: WebSocket) -> None:
        self._open.pop(socket, None)

    def _sent(self, socket: _Socket, content: str | bytes) -> None:
        now, shape = time.monotonic(), shape_of(content)
        kind = shape_of(socket.path), shape
        self.messages.append(SocketMessage(socket.url, self._step(), now, sent=True, shape=shape))
        earlier = socket.unanswered.get(kind, 0)
        if earlier < self._acted_at():
            socket.unanswered[kind] = now
        elif now - earlier > HEARTBEAT_SECONDS:
            self._heartbeats.add(kind)

    def _received(self, socket: _Socket, content: str | bytes) -> None:
        socket.heard, shape = time.monotonic(), shape_of(content)
        self.messages.append(
            SocketMessage(socket.url, self._step(), socket.heard, sent=False, shape=shape)
        )
        if socket.pushed[shape] >= 2:
            return
        if not socket.unanswered:
            socket.pushed[shape] += 1
        for kind in socket.unanswered:
            del self._endless[kind]
        socket.unanswered.clear()
