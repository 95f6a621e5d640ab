"""Records the writes that a test's pages make, and swallows chosen ones in a later run."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from playwright.async_api import BrowserContext, Error, Request, Response, Route

from runner.browser.traffic import CALLS
from runner.requests import is_own, is_write
from runner.result import StepRecord
from runner.steps.session import Session
from runner.steps.settle import route_of
from runner.suite.loader import Test

LATE_SECONDS = 3
"""How long a finished test's page is watched for a write that it had put off."""
GRAPHQL_QUERY = re.compile(rb'"query"\s*:\s*"(\\n|\s)*(query\b|\{)')
"""GraphQL also reads with POST."""
REPLAYED_HEADERS = ("content-type", "location", "access-control-", "hx-")


@dataclass
class Write:
    route: str
    """Its method and path, with `*` for ids."""
    ordinal: int
    """How many writes to that route came before it."""
    step: StepRecord | None
    """The last action before it. A login's writes have none."""
    late: bool
    """It began after the test had ended."""
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    answer: bytes = b""

    @property
    def succeeded(self) -> bool:
        return self.status is not None and self.status < 400


class _Watcher:
    """Numbers the writes of one attempt. The runner takes `observe` and `around` as options."""

    def __init__(self) -> None:
        self.session: Session | None = None
        self._counts: Counter[str] = Counter()

    async def observe(self, session: Session) -> None:
        self.session = session

    @property
    def unique(self) -> bytes:
        return self.session.variables.expand("${unique}").encode() if self.session else b""

    def number(self, request: Request) -> tuple[str, int] | None:
        """The route and ordinal of a write to the app that one of the test's steps caused."""
        if not self.session or not is_own(request.url, self.session.run_context.app.url):
            return None
        if not is_write(request.method) or request.resource_type not in CALLS:
            return None
        if GRAPHQL_QUERY.search(request.post_data_buffer or b""):
            return None
        route = f"{request.method} {route_of(request.url)}"
        self._counts[route] += 1
        return route, self._counts[route] - 1


class WriteRecorder(_Watcher):
    """Keeps each write with its answer, and stays a while after the test to see late ones."""

    def __init__(self) -> None:
        super().__init__()
        self._writes: dict[Request, Write] = {}
        self._ended = False

    @property
    def writes(self) -> list[Write]:
        return [write for write in self._writes.values() if write.succeeded]

    @asynccontextmanager
    async def around(self, test: Test, context: BrowserContext) -> AsyncIterator[None]:
        context.on("request", self._sent)
        context.on("response", self._answered)
        yield
        self._ended = True
        await asyncio.sleep(LATE_SECONDS)

    def _sent(self, request: Request) -> None:
        if self.session and (numbered := self.number(request)):
            self._writes[request] = Write(*numbered, self.session.last_action, self._ended)

    async def _answered(self, response: Response) -> None:
        if write := self._writes.get(response.request):
            write.status = response.status
            write.headers = {
                name: value
                for name, value in response.headers.items()
                if name.startswith(REPLAYED_HEADERS)
            }
            with suppress(Error):  # a redirect has no body
                write.answer = await response.body()


class Swallower(_Watcher):
    """Keeps `writes` from the server, and gives the page the answers that they got before."""

    def __init__(self, recorder: WriteRecorder, writes: Sequence[Write]) -> None:
        super().__init__()
        self._recorder = recorder
        self._writes = {(write.route, write.ordinal): write for write in writes}
        self.swallowed = False

    @asynccontextmanager
    async def around(self, test: Test, context: BrowserContext) -> AsyncIterator[None]:
        await context.route("**/*", self._handle)
        yield

    async def _handle(self, route: Route) -> None:
        numbered = self.number(route.request)
        if numbered is None or numbered not in self._writes:
            return await route.fallback()
        write, self.swallowed = self._writes[numbered], True
        if write.late:  # the fault to imitate is that it is never sent
            return await route.abort()
        headers = {name: self._as_of_now(value) for name, value in write.headers.items()}
        body = write.answer.replace(self._recorder.unique, self.unique)
        return await route.fulfill(status=write.status, headers=headers, body=body)

    def _as_of_now(self, header: str) -> str:
        """The recorded copy of the app had another port."""
        then, now = self._recorder.session, self.session
        assert then and now
        return header.replace(then.traffic.origin, now.traffic.origin)
