"""What a test's pages load and run. Whatever cannot be observed counts as run in full."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error, Page, Request

from runner.coverage.profiler import Profiler
from runner.coverage.scripts import Origins
from runner.coverage.sources import Coverage, Sources
from runner.coverage.unseen import UnseenCode

SETTLE_SECONDS = 60


class BrowserCoverage:
    def __init__(
        self,
        sources: Sources,
        coverage: Coverage,
        unseen: UnseenCode | None = None,
        *,
        blocks: bool = False,
    ) -> None:
        """With `blocks`, a branch that was not taken counts as not run."""
        self._coverage, self._unseen, self._blocks = coverage, unseen, blocks
        self._origins = Origins(sources, coverage)
        self._texts: dict[str, str] = {}
        self._asked: defaultdict[str, int] = defaultdict(int)

    @property
    def styled_classes(self) -> set[str]:
        """The class names in the style sheets that pages were sent, such as `.cart`."""
        return self._origins.styled_classes

    @asynccontextmanager
    async def watch(self, context: BrowserContext, who: int) -> AsyncIterator[None]:
        """Measure one browser context. Enter it while the context has only a blank page."""
        visit = _Visit(context, self._origins)
        await visit.begin(context.pages[0], self._texts, blocks=self._blocks)
        if self._unseen:
            self._unseen.watch(context.pages[0], who)
        yield
        observed: set[str] = set()
        with suppress(TimeoutError):  # a page that hangs answers nothing
            async with asyncio.timeout(SETTLE_SECONDS):
                await visit.end()
                if self._unseen:
                    await self._unseen.settle()
                observed = await self._record(visit, who)
        for url, kind in visit.requests:
            if kind != "script" or url not in observed:
                self._asked[urlsplit(url).path] |= who

    def finish(self) -> None:
        """Credit the files that were sent but not profiled.

        Call it after the last test. A page may leave before an answer can be read, and another
        test may then show what that path serves.
        """
        for path, who in self._asked.items():
            for file in self._origins.served[path]:
                self._coverage[file].load_unobserved(who)

    async def _record(self, visit: "_Visit", who: int) -> set[str]:
        """Returns the addresses of the scripts whose every call was counted."""
        if visit.profiler is None:
            return set()
        complete = visit.profiler.complete and not visit.ran_elsewhere
        observed = set()
        for ran in visit.profiler.ran:
            script = await self._origins.script(ran, visit.context)
            script.record(self._coverage, ran.functions, who)
            if complete and script.files:
                observed.add(ran.url)
            else:
                for file in script.files:
                    self._coverage[file].load_unobserved(who)
        return observed - visit.profiler.unobserved


class _Visit:
    """One browser context."""

    def __init__(self, context: BrowserContext, origins: Origins) -> None:
        self.context = context
        self.requests: set[tuple[str, str]] = set()
        self.profiler: Profiler | None = None
        self.ran_elsewhere = False
        """A worker or a new tab runs its first code before a profiler can be there."""
        self._origins = origins
        self._readings: list[asyncio.Task[None]] = []

    async def begin(self, page: Page, texts: dict[str, str], *, blocks: bool) -> None:
        page.on("worker", self._on_elsewhere)
        self.context.on("page", self._on_elsewhere)
        self.context.on("serviceworker", self._on_elsewhere)
        self.context.on("request", self._on_request)
        self.context.on("requestfinished", self._on_finished)
        with suppress(Error):  # only Chromium has one
            self.profiler = await Profiler.attach(page, texts, blocks=blocks)

    async def end(self) -> None:
        if self.profiler:
            await self.profiler.take()
        await asyncio.gather(*self._readings)

    def _on_elsewhere(self, _: object) -> None:
        self.ran_elsewhere = True

    def _on_request(self, request: Request) -> None:
        self.requests.add((request.url, request.resource_type))

    def _on_finished(self, request: Request) -> None:
        self._readings.append(asyncio.create_task(self._origins.read(request, self.context)))
