"""The requests of one visit: what was sent and answered, and what is still under way."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from urllib.parse import parse_qs, urldefrag, urlsplit

from playwright.async_api import BrowserContext, Error, Frame, Page, Request, Response

from runner.browser.headers import origin_of
from runner.browser.pending import LongPolls, Pending, shape_of
from runner.browser.sockets import SocketMessage, Sockets
from runner.requests import is_own, is_write

CALLS = ("document", "fetch", "xhr")
WAITED_FOR = (*CALLS, "script")
STREAM_SECONDS = 1
"""An action does not wait for a body that is still coming this long after its headers."""
ROUNDS = 3
"""How often an action's wait follows the same route. No verdict rests on that wait."""
POLL_ROUNDS = 20
"""A page that has asked for the same thing this often in a row, by itself, is polling."""
LONGEST_ANSWER = 20_000
GAP_SECONDS = 0.1
"""A request that starts this soon after an equal one has ended continues its series."""
BURST_SECONDS = 0.02
"""Requests that start closer together than this were sent at once."""
GREETING_SECONDS = 3
"""How long a new WebSocket is given for its first message."""
GRACE_SECONDS = 0.5
"""How long an absence waits for one round of what is known to be a poll."""

WATCH = (files(__package__) / "js/page/watch.js").read_text("utf-8")
_IS_UNREAD = """([url, sent]) => {
  const { read } = window[Symbol.for("intently.fetches")] ?? {};
  return Boolean(read) && !(read.get(url) >= sent);
}"""
_IS_REPORT = """([url]) => Boolean(window[Symbol.for("intently.fetches")]?.reports.has(url))"""


@dataclass(eq=False)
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
    signature: Hashable = None
    """Its method, its address and the shape of its body, which the rounds of a poll share."""
    period: float = 0
    """When the action or the page load began that it comes from."""
    repeats: int = 0
    """How many equal requests came before it in its series."""
    series_started: float = 0
    overlaps: int = 0
    """How many rounds of its series began before the last was answered, as a timer sends them."""
    echoes: int = 0
    """How many rounds in a row have asked for exactly the same, as those of a poll do."""
    unread: bool = False
    """The page has no use for its body: it took only the status, or it sent a mere report."""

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
        return self.ended is None and not streams and not self.lost

    @property
    def lost(self) -> bool:
        """Whether it is a worker's script that has had a second to load.

        Chromium reports no answer for a shared or stopped worker's script. It reports such a
        request without the headers that a page's own scripts have.
        """
        request = self.request
        for_worker = request.resource_type == "script" and "user-agent" not in request.headers
        return for_worker and time.monotonic() - self.started > 1

    @property
    def subscribes(self) -> bool:
        """Whether it is a subscription to server-sent events."""
        events = "text/event-stream" in self.header("content-type")
        return self.request.resource_type == "eventsource" or (
            events and not is_write(self.request.method)
        )

    @cached_property
    def frame(self) -> Frame | None:
        try:
            return self.request.frame
        except Error:  # it is a service worker's, or the first of a new tab
            return None

    def header(self, name: str) -> str:
        return self.response.headers.get(name, "").lower() if self.response else ""


class Traffic:
    """Records a visit's requests, and waits for them.

    Time is divided into periods. Each begins with an action or with a new document, and a request
    belongs to the period in which it starts. The next round of a poll stays in the period of the
    round before it, so that it is not blamed on a later action.
    """

    def __init__(
        self, context: BrowserContext, app_url: str, step: Callable[[], int], long_polls: LongPolls
    ) -> None:
        self.exchanges: list[Exchange] = []
        self.keeps_answers = False
        self.debounce: Callable[[], Awaitable[None]] | None = None
        """Waits for the timers that typing has started, which may send requests."""
        self.origin = origin_of(app_url)
        self._step = step
        self._long_polls = long_polls
        self.period = time.monotonic()
        """When the current period began."""
        self._actions: set[float] = set()
        """The periods that an action began."""
        self._sockets = Sockets(app_url, step, lambda: self.period, long_polls)
        self._given_up: set[Hashable] = set()
        self._open: dict[Request, Exchange] = {}
        self._latest: dict[Hashable, Exchange] = {}
        self._arriving: dict[Frame, Exchange] = {}
        self._relayed: list[Exchange] = []
        """A service worker's requests, any of which may repeat one of the page's."""
        self._context = context
        context.on("page", self._watch)
        context.on("request", self._started)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    async def install(self) -> None:
        """Add the script that reports what the network does not show. Call it before any page."""
        await self._context.add_init_script(WATCH)

    @property
    def messages(self) -> list[SocketMessage]:
        return self._sockets.messages

    def since(self, moment: float) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.started >= moment]

    def mark_mocked(self, request: Request) -> None:
        if exchange := self._open.get(request):
            exchange.mocked = True

    def begin_action(self) -> None:
        """Begin a period whose requests count as caused by an action."""
        self.period = time.monotonic()
        self._actions.add(self.period)

    def relative(self, url: str) -> str:
        """The address without the app's origin, whose port differs from copy to copy."""
        if not url.startswith("http") or origin_of(url) != self.origin:
            return url
        return urlsplit(url)._replace(scheme="", netloc="").geturl()

    @property
    def navigating(self) -> Exchange | None:
        return next((e for e in self._open.values() if e.navigates and e.under_way), None)

    async def settle(self, seconds: float, *, quiet: float = 0) -> None:
        """Wait for the requests under way and for those that follow from them, as an action does.

        It gives up silently after `seconds`, so no verdict may rest on it.
        """
        await self._debounced()
        deadline, late = time.monotonic() + seconds, self._long_polls.late
        rounds: Counter[Hashable] = Counter()
        while time.monotonic() <= deadline:
            if quiet:
                await asyncio.sleep(quiet)
            waiting = [
                e
                for e in self._open.values()
                if e.under_way
                and e.request.resource_type in WAITED_FOR
                and rounds[e.signature] < ROUNDS
                and (e.signature not in late or self._is_owed(e))
            ]
            if not waiting:
                return
            rounds.update({exchange.signature for exchange in waiting})
            while waiting := [e for e in waiting if e.under_way and e.request in self._open]:
                if time.monotonic() > deadline:
                    late.update(exchange.signature for exchange in waiting)
                    return
                await asyncio.sleep(0.005)

    async def wait_for_handlers(self, seconds: float) -> None:
        """Wait for the app's scripts and new sockets, without which a control may do nothing."""
        deadline, late = time.monotonic() + seconds, self._long_polls.late
        await self._greetings()
        while scripts := {
            e.signature
            for e in self._open.values()
            if e.request.resource_type == "script"
            and self._is_own(e)
            and e.under_way
            and e.signature not in late
        }:
            if time.monotonic() > deadline:
                late.update(scripts)
                return
            await asyncio.sleep(0.005)

    async def wait_for_answers(
        self, seconds: float, pause: Callable[[], Awaitable[None]]
    ) -> list[Pending]:
        """Wait until the page awaits nothing, also after a `pause` in which it may ask for more.

        Returns what was still unanswered after `seconds`. What is not owed is then taken for a
        poll or a stream, and returned only once. Later visits stop waiting for it only after two
        have given up, since one may have met an answer that was merely slow.
        """
        await self._debounced()
        await self._greetings()
        await pause()
        began, rested = time.monotonic(), True
        given_up: list[Pending] = []
        while True:
            await self._find_unread(again=rested)
            now, waiting = time.monotonic(), False
            for pending in self._pending():
                if pending.owed:
                    if now - began > seconds:
                        return [*given_up, pending]
                    waiting = True
                elif self._is_known_poll(pending) or now - min(pending.since, began) > seconds:
                    given_up += self._give_up(pending)
                    # The action may have sent the very request that the page also polls with.
                    waiting |= now - GRACE_SECONDS < pending.started < began
                else:
                    waiting = True
            if waiting:
                await asyncio.sleep(0.005)
            elif rested:
                return given_up
            else:
                await pause()
            rested = not waiting

    def _pending(self) -> list[Pending]:
        found = list(self._sockets.unanswered())
        for exchange in self._open.values():
            if exchange.subscribes:
                awaited = self._by_last_action(exchange)
            else:
                silent = exchange.unread or exchange.lost
                polls = exchange.echoes >= POLL_ROUNDS and not self._by_last_action(exchange)
                awaited = exchange.request.resource_type in WAITED_FOR and not silent and not polls
            if awaited:
                request = exchange.request
                name = f"{request.method} {self.relative(request.url).partition('?')[0]}"
                kind = exchange.signature, exchange.repeats > 0
                times = exchange.started, exchange.series_started
                found.append(Pending(name, kind, *times, self._is_owed(exchange)))
        return found

    def _is_owed(self, exchange: Exchange) -> bool:
        """Whether silence on this request means that the app has failed to answer."""
        if exchange.overlaps >= ROUNDS:
            return False
        if exchange.subscribes or not self._is_own(exchange):
            # Once accepted, these may rightly stay open for good.
            is_call = exchange.request.resource_type in ("fetch", "xhr", "eventsource")
            return is_call and exchange.response is None and self._by_last_action(exchange)
        if self._by_last_action(exchange):
            return True
        if exchange.response or exchange.repeats:
            return False
        # What the page sent as it loaded may be a long poll, if other actions have followed or if
        # it is a read that this run has not seen answered.
        current = exchange.period == self.period or exchange.period in self._actions
        request = exchange.request
        must_end = is_write(request.method) or self._long_polls.is_ordinary(exchange.signature)
        return request.resource_type == "document" or (current and must_end)

    def _by_last_action(self, exchange: Exchange) -> bool:
        return exchange.period == self.period and exchange.period in self._actions

    def _is_own(self, exchange: Exchange) -> bool:
        return is_own(exchange.request.url, self.origin)

    def _is_known_poll(self, pending: Pending) -> bool:
        return pending.kind in self._given_up or self._long_polls.endless[pending.kind] >= 2

    def _give_up(self, pending: Pending) -> list[Pending]:
        """Take `pending` for a poll. Returns it, unless this visit has done so before."""
        if pending.kind in self._given_up:
            return []
        self._given_up.add(pending.kind)
        self._long_polls.endless[pending.kind] += 1
        return [pending]

    async def _debounced(self) -> None:
        wait, self.debounce = self.debounce, None
        if wait:
            await wait()

    async def _greetings(self) -> None:
        """Wait for the first message on each new socket, unless that one has been silent before."""
        late = self._long_polls.late
        while new := [p for p in self._sockets.connecting() if p.kind not in late]:
            late.update(p.kind for p in new if time.monotonic() - p.started > GREETING_SECONDS)
            await asyncio.sleep(0.005)

    async def _find_unread(self, *, again: bool) -> None:
        """Mark the answers that the page does not read. `again` rechecks those marked before."""
        for exchange in list(self._open.values()):
            if exchange.response:
                question, may_be = _IS_UNREAD, "no-store" in exchange.header("cache-control")
            else:
                question, may_be = _IS_REPORT, not self._is_own(exchange)
            if (
                may_be
                and exchange.request.resource_type == "fetch"
                and (again or not exchange.unread)
                and time.monotonic() - (exchange.answered or exchange.started) > GAP_SECONDS
                and exchange.frame
            ):
                about = [exchange.request.url, exchange.request.timing["startTime"]]
                with suppress(Error, TimeoutError):
                    async with asyncio.timeout(STREAM_SECONDS):
                        exchange.unread = await exchange.frame.evaluate(question, about)

    def _watch(self, page: Page) -> None:
        self.period = time.monotonic()
        self._sockets.watch(page)
        page.on("framenavigated", self._navigated)
        page.on("framedetached", self._forget)
        page.on("close", lambda _: self._forget(page.main_frame))

    def _navigated(self, frame: Frame) -> None:
        document = self._arriving.get(frame)
        arrived = document and urldefrag(document.request.url).url == urldefrag(frame.url).url
        if arrived or not frame.url.startswith("http"):  # otherwise only the address has changed
            self._forget(frame, but=self._arriving.pop(frame, None))
            if frame.parent_frame is None:
                self.period = time.monotonic()

    def _forget(self, frame: Frame, but: Exchange | None = None) -> None:
        """Drop the open requests of a document that is gone. The browser reports no end to them."""
        top = frame.parent_frame is None
        for exchange in list(self._open.values()):
            inside = exchange.frame and top and exchange.frame.page == frame.page
            if exchange is not but and (inside or exchange.frame == frame):
                del self._open[exchange.request]
        if top:
            self._sockets.forget(frame.page)

    def _started(self, request: Request) -> None:
        if not request.url.startswith("http"):
            return
        now = time.monotonic()
        exchange = Exchange(request, self._step(), now, _navigates(request))
        exchange.period, exchange.series_started = self.period, now
        self._continue_series(exchange)
        self._open[request] = exchange
        self.exchanges.append(exchange)
        if request.service_worker:
            self._relayed.append(exchange)
        elif request.is_navigation_request() and exchange.frame:
            self._arriving[exchange.frame] = exchange

    def _continue_series(self, exchange: Exchange) -> None:
        """Tie a request to the last one with its signature, if it is that one's next round."""
        request, parts = exchange.request, urlsplit(exchange.request.url)
        signature = exchange.signature = (
            request.method,
            origin_of(request.url).removeprefix(self.origin),
            shape_of(parts.path),
            frozenset(map(shape_of, parse_qs(parts.query, keep_blank_values=True))),
            shape_of(request.post_data_buffer or b""),
        )
        last, self._latest[signature] = self._latest.get(signature), exchange
        if last is None or exchange.navigates or not (last.ended or last.request in self._open):
            return
        unbroken = exchange.started - (last.ended or exchange.started) < GAP_SECONDS
        no_action_between = (last.ended or last.answered or last.started) >= self.period
        if no_action_between or (unbroken and last.repeats >= 2):
            exchange.period, exchange.repeats = last.period, last.repeats + 1
            exchange.overlaps = last.overlaps
            self._long_polls.repeated.add(signature)
            if _asks_the_same(last, exchange):
                exchange.echoes = last.echoes + 1
            if last.response is None and exchange.started - last.started > BURST_SECONDS:
                exchange.overlaps += 1
            if unbroken:
                exchange.series_started = last.series_started

    def _answered(self, response: Response) -> None:
        if exchange := self._open.get(response.request):
            exchange.response, exchange.answered = response, time.monotonic()
            if response.from_service_worker:
                self._drop_relay(exchange)

    def _drop_relay(self, exchange: Exchange) -> None:
        """Drop a service worker's copy of the page's request, so that it counts once."""
        request = exchange.request
        for relay in reversed(self._relayed):
            same = (relay.request.method, relay.request.url) == (request.method, request.url)
            if same and (relay.ended or time.monotonic()) >= exchange.started - GAP_SECONDS:
                exchange.mocked = relay.mocked
                self._relayed.remove(relay)
                self.exchanges.remove(relay)
                self._open.pop(relay.request, None)
                return

    def _ended(self, request: Request) -> None:
        if exchange := self._open.pop(request, None):
            exchange.ended = time.monotonic()
            exchange.error = None if exchange.response else request.failure
            if exchange.response:
                del self._long_polls.endless[exchange.signature, False]
                if exchange.ended - exchange.started < STREAM_SECONDS:
                    self._long_polls.prompt.add(exchange.signature)
            if (
                request.failure
                and exchange.frame
                and self._arriving.get(exchange.frame) is exchange
            ):
                del self._arriving[exchange.frame]
            if (
                self.keeps_answers
                and exchange.response
                and request.resource_type in ("fetch", "xhr")
            ):
                exchange.answer = asyncio.create_task(_text_of(exchange.response))


async def _text_of(response: Response) -> str:
    try:
        body = await response.body()
    except Error:
        return ""
    # The redactor masks the beginning of a secret that stands before an ellipsis.
    text = body[:LONGEST_ANSWER].decode(errors="replace")
    return text + "…" if len(body) > LONGEST_ANSWER else text


def _asks_the_same(one: Exchange, other: Exchange) -> bool:
    """Whether two requests differ at most in a timestamp or a random number against caches."""
    first, second = (re.sub(r"\d{10,}", "", each.request.url + each.body) for each in (one, other))
    return first == second


def _navigates(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:
        return not request.service_worker  # a new tab has no frame until its first document arrives
