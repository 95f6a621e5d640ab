"""Notices when a test runs code that no measurement covers. Such code may use any file."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from playwright.async_api import Error, Page, Request, WebSocket

from runner.coverage.sourcemap import map_url
from runner.coverage.sources import Sources
from runner.requests import is_own, is_write

_ANSWERS = ("document", "fetch", "xhr", "eventsource")
_RELOAD_GREETING = '{"type":"connected"}'
"""All that Vite's development server says to a page while no file changes."""


class UnseenCode:
    """Tells the files that a server only handed out from the answers that its code computed.

    An answer counts as computed unless it is shown to be a file that was there before.
    """

    def __init__(self, sources: Sources, *, server_measured: bool) -> None:
        self._sources, self._server_measured = sources, server_measured
        self._began = int(time.time())
        self._app_url: str | None = None
        self._asked: defaultdict[int, dict[str, str]] = defaultdict(dict)
        """By test, each request, with the reason to give if its answer is not a plain file."""
        self._plain: set[str] = set()
        self._computed: set[str] = set()
        self._readings: list[asyncio.Task[None]] = []

    def watch(self, page: Page, who: int) -> None:
        page.context.on("request", lambda request: self._on_request(request, who))
        page.context.on("requestfinished", self._on_finished)
        page.context.on("page", lambda tab: self._watch_sockets(tab, who))
        self._watch_sockets(page, who)

    async def settle(self) -> None:
        readings, self._readings = self._readings, []
        await asyncio.gather(*readings)

    def reason(self, who: int) -> str | None:
        """Return why a test ran unmeasured code, if it did.

        Call it after the last test, since a page may leave before an answer can be read.
        """
        plain = self._plain - self._computed
        return next((why for path, why in self._asked[who].items() if path not in plain), None)

    def _watch_sockets(self, page: Page, who: int) -> None:
        def on_socket(socket: WebSocket) -> None:
            def on_frame(frame: bytes | str) -> None:
                if frame != _RELOAD_GREETING:
                    self._asked[who]["socket"] = "the server is not measured, and uses a WebSocket"

            if is_own(socket.url, self._app_url or ""):
                socket.on("framereceived", on_frame)

        if not self._server_measured:
            page.on("websocket", on_socket)

    def _on_request(self, request: Request, who: int) -> None:
        self._app_url = self._app_url or request.url
        if not self._matters(request):
            return
        path = urlsplit(request.url).path
        if request.resource_type == "script":
            why = f"the script {path} is not a file of the repository, and has no source map"
        else:
            why = f"the server is not measured, and works out its answer to {request.method} {path}"
        self._asked[who].setdefault(_name(request), why)

    def _matters(self, request: Request) -> bool:
        answer = request.resource_type in _ANSWERS and not self._server_measured
        own = request.url.startswith("http") and is_own(request.url, self._app_url or "")
        return own and (answer or request.resource_type == "script")

    def _on_finished(self, request: Request) -> None:
        if self._matters(request) and not is_write(request.method):
            self._readings.append(asyncio.create_task(self._read(request)))

    async def _read(self, request: Request) -> None:
        with suppress(Error):  # a redirect has no body, and a page that has left takes its own
            response = await request.response()
            if response is None or response.status == 304:
                return
            if (request.redirected_to or request).url == f"{request.url}/":
                self._plain.add(_name(request))  # how a file server leads into a folder
                return
            body = await response.body()
            if request.resource_type == "script":
                plain = not body.strip() or bool(
                    map_url(body.decode(errors="replace"), request.url)
                )
            else:
                page = request.resource_type == "document" and self._sources.has_page(body)
                plain = page or self._is_older(response.headers.get("last-modified", ""))
            plain = plain or bool(self._sources.with_content(body))
            (self._plain if plain else self._computed).add(_name(request))

    def _is_older(self, last_modified: str) -> bool:
        """Whether a file is older than this measurement, and so was not made by the app."""
        try:
            return parsedate_to_datetime(last_modified).timestamp() < self._began
        except ValueError:
            return False


def _name(request: Request) -> str:
    """Name a request without its port, which differs from start to start."""
    parts = urlsplit(request.url)
    return f"{request.method} {parts.path}?{parts.query}"
