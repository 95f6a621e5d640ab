"""Stops, in the browser, the requests that a guess must not make on data that is not disposable.

From the first guess to the end of the attempt, a write gets through only if the step that is
running made the same write when it was locked. In a control run, no write gets through.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from playwright.async_api import Error, Request, Route

from runner.heal.effects import path_pattern, write_of
from runner.heal.fingerprint import VALUE
from runner.requests import is_own, is_write
from runner.steps.action_record import ActionRecord
from runner.steps.context import BlockedWrite
from runner.steps.effects import background_routes
from runner.steps.session import Session
from runner.suite.lock import LockEntry, Write

ASSETS = ("script", "stylesheet", "font")
REPORT = "intentlyStopped"
CLOSE_OTHER_CHANNELS = f"""(() => {{
  const stop = (what) => function () {{ window.{REPORT}(what); }};
  WebSocket.prototype.send = stop("a WebSocket message");
  window.Worker = window.SharedWorker = stop("a worker");
  if (window.ServiceWorkerContainer) {{
    ServiceWorkerContainer.prototype.register = () => new Promise(() => {{}});
  }}
  Navigator.prototype.sendBeacon = () => true;
  for (const leaving of ["pagehide", "unload", "visibilitychange"]) {{
    addEventListener(leaving, (event) => event.stopImmediatePropagation(), true);
  }}
}})()"""
"""Closes what routes do not see: WebSockets, workers, and requests of a page that is left."""


async def why_unguardable(session: Session) -> str | None:
    """What could reach the app past the guard, if anything."""
    pages = [page for page in session.context.pages if not page.is_closed()]
    if session.context.service_workers or any(page.workers for page in pages):
        return "the page has a worker, whose requests cannot be stopped"
    with suppress(Error):
        if await session.look(session.page.evaluate("!!navigator.serviceWorker?.controller")):
            return "the page has a service worker, whose requests cannot be stopped"
    return None


async def start_guard(session: Session) -> None:
    """Guard the rest of the attempt, in every tab and frame."""
    if session.user.guarded:
        return
    session.user.guarded = session.outcome.guarded = True
    guard = _Guard(session, background_routes(session, time.monotonic()))
    await session.context.route("**", guard.decide)
    await session.context.expose_function(REPORT, guard.note)
    await session.context.add_init_script(CLOSE_OTHER_CHANNELS)
    for frame in (frame for page in session.context.pages for frame in page.frames):
        if frame.url:  # a lazy frame has none until it loads, and then runs the script above
            with suppress(Error):  # so does the next document of a frame that is leaving
                await session.look(frame.evaluate(CLOSE_OTHER_CHANNELS))


@dataclass
class _Guard:
    session: Session
    background: set[str]
    written: list[tuple[int, Write]] = field(default_factory=list)
    confirmed: set[int] = field(default_factory=set)
    """The steps that have made their locked write or navigation. What they read next is safe."""

    async def decide(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # the page may have left
            if self._allows(request):
                return await route.fallback()
            if self._matters(request):
                self.note(f"{request.method} {urlsplit(request.url).path}")
            await route.abort("blockedbyclient")
        return None

    def note(self, what: object) -> None:
        self.session.outcome.stopped.append(BlockedWrite(self.session.number(), str(what)[:200]))

    def _matters(self, request: Request) -> bool:
        """Whether a stopped request counts against the guess, unlike a ping or a picture."""
        if request.is_navigation_request():
            return True
        route = f"{request.method} {urlsplit(request.url).path}"
        own = is_own(request.url, self.session.run_context.app.url)
        return own and request.resource_type in ("fetch", "xhr") and route not in self.background

    def _allows(self, request: Request) -> bool:
        session = self.session
        action = session.action or next(reversed(session.past_actions), None)
        if is_write(request.method):
            body = (request.post_data_buffer or b"").decode(errors="replace")
            if action is None:
                return False
            write = write_of(request.method, request.url, body, action.general)
            return write is None or self._allows_write(action, request, write)
        if action is None or action.closed or action.record.number in self.confirmed:
            return True
        if request.is_navigation_request():
            return self._allows_navigation(action, request)
        return not action.guessed or self._allows_read(action, request)

    def _allows_write(self, action: ActionRecord, request: Request, write: Write) -> bool:
        session, made = self.session, (action.record.number, write)
        if session.plan.omit or not is_own(request.url, session.run_context.app.url):
            return False
        locked = (action.locked or LockEntry()).effect.writes
        if not any((was.request, was.choices) == (write.request, write.choices) for was in locked):
            return False
        if action.guessed and made in self.written:
            return False
        # Only the body can show that a guessed field is the locked one.
        guesses = [past for past in session.past_actions if past.guessed and past is not action]
        filled = any(guess.record.verb == "fill" for guess in guesses)
        if filled and not self.written and VALUE not in write.choices.values():
            return False
        if any(guess.sets_field for guess in guesses) and not self.written and not write.choices:
            return False
        self.written.append(made)
        self.confirmed.add(action.record.number)
        return True

    def _allows_navigation(self, action: ActionRecord, request: Request) -> bool:
        """Whether it leads where the locked element led. Following a link may delete data."""
        locked = action.locked or LockEntry()
        known = {locked.effect.led_to or path_pattern(action.url, action.general)}
        if locked.element:
            known.add(locked.element.attributes.get("href", ""))
        allowed = path_pattern(request.url, action.general) in known and (
            not action.guessed or _asks_only_what_was_typed(action, request.url)
        )
        if allowed:
            self.confirmed.add(action.record.number)
        return allowed

    def _allows_read(self, action: ActionRecord, request: Request) -> bool:
        effect = (action.locked or LockEntry()).effect
        if request.resource_type in ASSETS:
            return True
        earlier = (e for e in self.session.traffic.exchanges if e.started < action.started)
        if any(e.request.method == "GET" and e.request.url == request.url for e in earlier):
            return True
        if path_pattern(self.session.page.url, action.general) == effect.led_to:
            return True  # a single-page app has changed its route, and loads what it shows
        is_locked_read = f"GET {path_pattern(request.url, action.general)}" == effect.read
        return is_locked_read and _asks_only_what_was_typed(action, request.url)


def _asks_only_what_was_typed(action: ActionRecord, url: str) -> bool:
    """Whether the query has only values that the test typed.

    A lock does not hold a GET's query, so it cannot show that `?action=delete` is new.
    """
    return all(value in action.general.typed for _, value in parse_qsl(urlsplit(url).query))
