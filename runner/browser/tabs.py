"""The tabs of one visit, with their dialogs, downloads and console. New tabs are followed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import (
    BrowserContext,
    ConsoleMessage,
    Dialog,
    Download,
    Error,
    Page,
    WebError,
)

from runner.result import ConsoleLine

MOST_LINES = 300


@dataclass
class ActionEvents:
    """The dialogs and downloads since the last action began."""

    reply: str | None = None
    """`accept` or `dismiss`, where the step expects a dialog."""
    answer: str | None = None
    dialogs: list[str] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)


@dataclass(frozen=True)
class Uncaught:
    """An exception or rejection that no script handled."""

    step: int
    headline: str
    stack: str
    thrown_at: str
    """The address of the script or page, where the browser knows it."""


class Tabs:
    def __init__(
        self, context: BrowserContext, step: Callable[[], int], warn: Callable[[str], None]
    ) -> None:
        self.pages: list[Page] = []
        self.console: list[ConsoleLine] = []
        self.uncaught: dict[tuple[str, str], Uncaught] = {}
        """The first of each, however full the console is."""
        self.dismissed: dict[int, str] = {}
        """The type of each dialog that no step expected, by the step's number."""
        self.events = ActionEvents()
        self._used: list[Page] = []
        self._step = step
        self._warn = warn
        context.on("page", self._opened)
        context.on("dialog", self._asked)
        context.on("console", self._logged)
        context.on("weberror", self._threw)

    @property
    def page(self) -> Page:
        """The open tab that was opened or switched to last."""
        return next(reversed(self.open), self.pages[0])

    @property
    def open(self) -> list[Page]:
        """The tabs in the order of their use. One that only fetched a file has no address."""
        return [page for page in self._used if page.url and not page.is_closed()]

    def switch_to(self, page: Page) -> None:
        self._used.remove(page)
        self._used.append(page)

    def _opened(self, page: Page) -> None:
        self.pages.append(page)
        self._used.append(page)
        page.on("download", self._downloaded)

    def _downloaded(self, download: Download) -> None:
        self.events.downloads.append(download)
        # A script may open a blank tab first, and then send it to a file.
        page = download.page
        if page.url == "about:blank" and page is not self.pages[0] and page in self._used:
            self._used.remove(page)

    async def _asked(self, dialog: Dialog) -> None:
        now = self.events
        reply = None if now.dialogs else now.reply
        if dialog.type == "beforeunload" and reply is None:
            reply = "accept"  # the test has said that it leaves
        else:
            now.dialogs.append(dialog.message)
        if reply is None:
            self.dismissed[self._step()] = dialog.type
            self._warn(
                f'dismissed a native {dialog.type} dialog, "{dialog.message}". '
                "Add `dialog: accept` or `dialog: dismiss` to the step that raises it"
            )
        with suppress(Error):
            await (dialog.accept(now.answer) if reply == "accept" else dialog.dismiss())

    def _logged(self, message: ConsoleMessage) -> None:
        where = message.location
        source = f"{where['url']}:{where['lineNumber'] + 1}" if where.get("url") else None
        self._keep(message.type, message.text, source)

    def _threw(self, event: WebError) -> None:
        error, thrown_at = event.error, event.location["url"]
        headline = ": ".join(filter(None, [error.name, error.message])) or "an empty value"
        stack = error.stack or headline
        is_new = (stack, thrown_at) not in self.uncaught
        self.uncaught.setdefault(
            (stack, thrown_at), Uncaught(self._step(), headline, stack, thrown_at)
        )
        # A first exception is kept past the limit, since triage reads its stack.
        if is_new and len(self.uncaught) <= MOST_LINES:
            self.console.append(ConsoleLine(step=self._step(), level="exception", text=stack))
        else:
            self._keep("exception", stack, None)

    def _keep(self, level: str, text: str, source: str | None) -> None:
        # A chatty page must not push out its errors.
        if len(self.console) < MOST_LINES * (2 if level in ("error", "exception") else 1):
            line = ConsoleLine(step=self._step(), level=level, text=text, source=source)
            self.console.append(line)
