"""Follows a test's tabs and requests, and what its last action set off."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar
from urllib.parse import urlsplit

from playwright.sync_api import Dialog, Download, Error, Page, Request, Response, expect

T = TypeVar("T")

WAITED_FOR = ("document", "fetch", "xhr", "script")


class Unanswered(Exception):
    """The app owes an answer, so nothing shows what the page will lack."""


class Visit:
    def __init__(self, page: Page, app_url: str, timeout: float) -> None:
        self.context = page.context
        self.requests: list[Request] = []
        self.dialogs: list[str] = []
        self.downloads: list[Download] = []
        self._reply: tuple[str | None, str | None] = None, None
        self._host = urlsplit(app_url).hostname
        self._under_way: set[Request] = set()
        self._polls: set[str] = set()
        """The paths that were still being asked for when the page or an action had had its time."""
        self._loading = True
        """A document has come since the last action, so what is sent is the page's own doing."""
        self._set_timeout(timeout)
        self._watch(page)
        self.context.on("page", self._watch)
        self.context.on("dialog", self._asked)
        self.context.on("request", self._requested)
        self.context.on("response", self._answered)
        self.context.on("requestfinished", lambda request: self._under_way.discard(request))
        self.context.on("requestfailed", lambda request: self._under_way.discard(request))

    @property
    def page(self) -> Page:
        """The newest tab."""
        return self.context.pages[-1]

    def act(self, dialog: str | None = None, answer: str | None = None) -> Page:
        """Begin an action in the newest tab. `dialog` is the reply to a native dialog."""
        self.settle()
        self.requests, self.dialogs, self.downloads = [], [], []
        self._reply, self._loading = (dialog, answer), False
        return self.page

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Give the steps inside another timeout."""
        usual = self.timeout
        self._set_timeout(seconds)
        try:
            yield
        finally:
            self._set_timeout(usual)

    def _set_timeout(self, seconds: float) -> None:
        self.timeout = seconds
        self.context.set_default_timeout(max(seconds, 5) * 1000)
        self.context.set_default_navigation_timeout(max(seconds, 30) * 1000)
        expect.set_options(timeout=seconds * 1000)

    def settle(self, seconds: float | None = None) -> None:
        """Wait for the requests under way: a click that beats the page's scripts is lost."""
        self._wait(self.timeout if seconds is None else seconds)
        self._polls |= {urlsplit(request.url).path for request in self._under_way}
        self._under_way.clear()
        with suppress(Error):
            self.page.wait_for_load_state(timeout=max(self.timeout, 1) * 1000)

    def await_answers(self, linger: float = 0) -> None:
        """Wait as `settle` does, but fail if the last action gets no answer."""
        self._wait(3 * self.timeout)
        if linger:
            self.page.wait_for_timeout(linger * 1000)
            self._wait(3 * self.timeout)
        for request in self._under_way:
            parts = urlsplit(request.url)
            if parts.hostname == self._host and not self._loading and parts.path not in self._polls:
                raise Unanswered(f"{request.method} {request.url} was not answered in full")
        self.settle(0)

    def _wait(self, seconds: float) -> None:
        """Wait until nothing is under way before or after a pause, in which a chain may go on."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            idle = not self._under_way
            self.pause()
            if idle and not self._under_way:
                return

    def eventually(self, check: Callable[[], T]) -> T:
        """Repeat `check` until it raises nothing."""
        deadline = time.monotonic() + self.timeout
        while time.monotonic() < deadline:
            with suppress(AssertionError, Error):
                return check()
            self.pause()
        return check()

    def pause(self) -> None:
        with suppress(Error):  # the tab may be closing
            self.page.wait_for_timeout(30)

    def _watch(self, page: Page) -> None:
        page.on("download", lambda download: self.downloads.append(download))

    def _requested(self, request: Request) -> None:
        self.requests.append(request)
        if request.is_navigation_request():  # nothing more is heard of the old page's requests
            self._under_way.clear()
        if request.resource_type in WAITED_FOR:
            self._under_way.add(request)

    def _answered(self, response: Response) -> None:
        self._loading |= response.request.is_navigation_request()
        # Chromium never reports the end of such an answer if the page does not read it.
        if "no-store" in response.headers.get("cache-control", ""):
            self._under_way.discard(response.request)

    def _asked(self, dialog: Dialog) -> None:
        (reply, answer), self._reply = self._reply, (None, None)
        self.dialogs.append(dialog.message)
        if reply == "accept" or (reply is None and dialog.type == "beforeunload"):
            dialog.accept(answer)
        else:
            dialog.dismiss()
