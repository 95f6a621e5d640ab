"""The requests of one visit: what was sent and answered, and what is still under way."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error, Page, Request, Response, WebSocket

from runner.browser.headers import origin_of

CALLS = ("document", "fetch", "xhr")
WAITED_FOR = (*CALLS, "script")
STREAM_SECONDS = 1
"""An answer whose body is still coming after this long is a stream."""
ROUNDS = 3
"""How often one wait follows the same route. Without an end, a page that polls never settles."""
MOST_ASSETS = 5_000
"""Past this many requests, only those that a check can speak of are kept."""


@dataclass
class Exchange:
    request: Request
    step: int
    started: float
    navigates: bool
    """It loads a tab's top document."""
    response: Response | None = None
    answered: float | None = None
    ended: float | None = None
    error: str | None = None
    mocked: bool = False
    """A `mock` step answered it, or refused it as `offline`."""
    answer: asyncio.Task[str] | None = None
    """Its body, where answers are kept. It is read at once, since a navigation discards it."""

    @property
    def status(self) -> int | None:
        return self.response.status if self.response else None

    @property
    def route(self) -> str:
        return f"{self.request.method} {urlsplit(self.request.url).path}"

    @property
    def body(self) -> str:
        return (self.request.post_data_buffer or b"").decode(errors="replace")

    @property
    def under_way(self) -> bool:
        streams = self.answered is not None and time.monotonic() - self.answered > STREAM_SECONDS
        return self.ended is None and not streams


@dataclass
class Message:
    """A message on one of the page's WebSockets. Its content is not kept."""

    url: str
    step: int
    at: float
    sent: bool
    """The page sent it. Otherwise the page received it."""


@dataclass
class LongPolls:
    """The routes that a run has waited for in vain."""

    late: set[str] = field(default_factory=set)
    """No action waits for these again."""
    endless: Counter[str] = field(default_factory=Counter)
    """In how many visits an absence gave up on each, since it was last answered."""


class Traffic:
    def __init__(
        self, context: BrowserContext, app_url: str, step: Callable[[], int], long_polls: LongPolls
    ) -> None:
        self.exchanges: list[Exchange] = []
        self.messages: list[Message] = []
        self.keeps_answers = False
        self.origin = origin_of(app_url)
        self._step = step
        self._long_polls = long_polls
        self._given_up: set[str] = set()
        self._open: dict[Request, Exchange] = {}
        context.on("page", self._watch_sockets)
        context.on("request", self._started)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    def since(self, moment: float) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.started >= moment]

    def sent_since(self, moment: float) -> list[Message]:
        """The messages that the page has sent on its WebSockets since `moment`."""
        return [message for message in self.messages if message.sent and message.at >= moment]

    def mark_mocked(self, request: Request) -> None:
        if exchange := self._open.get(request):
            exchange.mocked = True

    def relative(self, url: str) -> str:
        """Without the app's own origin, whose port differs from copy to copy."""
        if not url.startswith("http") or origin_of(url) != self.origin:
            return url
        return urlsplit(url)._replace(scheme="", netloc="").geturl()

    @property
    def navigating(self) -> Exchange | None:
        return next((e for e in self._open.values() if e.navigates and e.under_way), None)

    async def settle(self, seconds: float, *, quiet: float = 0) -> None:
        """Wait for the requests under way and for those that follow from them."""
        late = self._long_polls.late
        late.update(await self._wait(seconds, quiet, late))

    async def settle_for_absence(self, seconds: float, *, quiet: float) -> list[str]:
        """The same, where a verdict rests on it. Returns the routes that this visit now gives up.

        One slow answer must not blind the rest of the run, so it takes two visits to make a route
        one that no visit waits for.
        """
        endless = self._long_polls.endless
        known = self._given_up | {route for route, visits in endless.items() if visits >= 2}
        late = await self._wait(seconds, quiet, known)
        endless.update(late)
        self._long_polls.late |= late
        new = (late | known & {e.route for e in self._open.values()}) - self._given_up
        self._given_up |= new
        return sorted(new)

    async def _wait(self, seconds: float, quiet: float, ignored: set[str]) -> set[str]:
        """Returns the routes that were not answered in time."""
        deadline = time.monotonic() + seconds
        rounds: Counter[str] = Counter()
        while True:
            if quiet:
                await asyncio.sleep(quiet)
            waiting = [
                exchange
                for exchange in self._open.values()
                if exchange.under_way
                and exchange.request.resource_type in WAITED_FOR
                and rounds[exchange.route] < ROUNDS
                and exchange.route not in ignored
            ]
            if not waiting:
                return set()
            while any(exchange.under_way for exchange in waiting):
                if time.monotonic() > deadline:
                    return {exchange.route for exchange in waiting if exchange.under_way}
                await asyncio.sleep(0.005)
            if time.monotonic() > deadline:
                return set()
            rounds.update({exchange.route for exchange in waiting})

    def _watch_sockets(self, page: Page) -> None:
        page.on("websocket", self._socket_opened)

    def _socket_opened(self, socket: WebSocket) -> None:
        def record(*, sent: bool) -> None:
            self.messages.append(Message(socket.url, self._step(), time.monotonic(), sent))

        socket.on("framesent", lambda _: record(sent=True))
        socket.on("framereceived", lambda _: record(sent=False))

    def _started(self, request: Request) -> None:
        if request.url.startswith("http"):
            exchange = Exchange(request, self._step(), time.monotonic(), _navigates(request))
            self._open[request] = exchange
            if len(self.exchanges) < MOST_ASSETS or request.resource_type in CALLS:
                self.exchanges.append(exchange)

    def _answered(self, response: Response) -> None:
        if exchange := self._open.get(response.request):
            exchange.response, exchange.answered = response, time.monotonic()
            del self._long_polls.endless[exchange.route]
            if exchange.navigates and response.status != 204 and not 300 <= response.status < 400:
                # The browser reports nothing more of what the old document had asked for.
                for other in [e for e in self._open.values() if e.started < exchange.started]:
                    del self._open[other.request]

    def _ended(self, request: Request) -> None:
        if exchange := self._open.pop(request, None):
            exchange.ended = time.monotonic()
            exchange.error = None if exchange.response else request.failure
            if (
                self.keeps_answers
                and exchange.response
                and request.resource_type in ("fetch", "xhr")
            ):
                exchange.answer = asyncio.create_task(_text_of(exchange.response))


async def _text_of(response: Response) -> str:
    try:
        return (await response.body())[:20_000].decode(errors="replace")
    except Error:
        return ""


def _navigates(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:
        return True  # a new tab has no frame until its first document arrives
