"""One visit: a fresh browser context, and what the steps so far have left behind."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from playwright.async_api import BrowserContext, Error, Locator, Page

from runner.browser.inspector import PAGE_SCRIPT, PageInspector
from runner.browser.tabs import Tabs
from runner.browser.traffic import NOTE_READ_BODIES, Traffic
from runner.errors import UserError
from runner.evidence.pictures import EvidenceFolder, photograph
from runner.evidence.secrets import watch_tokens
from runner.heal.fingerprint import Normalizer
from runner.result import Attempt, Failure, FailureKind, StepRecord
from runner.steps.context import AttemptPlan, Outcome, RunContext, StepId
from runner.suite.loader import Test
from runner.suite.lock import LockEntry
from runner.suite.steps import Step
from runner.suite.variables import Variables

if TYPE_CHECKING:
    from runner.steps.effects import ActionRecord

T = TypeVar("T")

NAVIGATION_SECONDS = 30
ACTION_SECONDS = 5
"""The least time that an element which was found gets to come to rest and take the action."""
HUNG_SECONDS = 10
"""How long past its deadline a page may take to answer one question."""


class StepFailed(Exception):
    def __init__(
        self, kind: FailureKind, message: str, at: StepRecord | None = None, **details: Any
    ) -> None:
        """`at` is the step to blame, if it is not the one that is running."""
        super().__init__(message)
        self.failure = Failure(kind=kind, message=message, **details)
        self.at = at


def unmet(key: str, message: str, expected: Any, actual: Any) -> StepFailed:
    return StepFailed("expectation", message, key=key, expected=str(expected), actual=str(actual))


class Session:
    def __init__(
        self, run_context: RunContext, test: Test, plan: AttemptPlan, context: BrowserContext
    ) -> None:
        self.run_context = run_context
        self.test = test
        self.plan = plan
        self.context = context
        self.attempt = Attempt(purpose=plan.purpose)
        self.outcome = Outcome(self.attempt)
        self.folder = EvidenceFolder.for_attempt(run_context.out, test.file)
        self.variables = Variables(run_context.outside)
        self.tabs = Tabs(context, self.number, self.warn)
        self.traffic = Traffic(context, run_context.app.url, self.number, run_context.long_polls)
        self.inspector = PageInspector(lambda: self.tabs.page)
        self.typed: list[str] = []
        self.acted_at = time.monotonic()
        self.action: ActionRecord | None = None
        """The last action, until the next one closes its account."""
        self.past_actions: list[ActionRecord] = []
        self.past_deeds = self.past_actions
        self.step_timeout: float | None = None
        """The running step's own `timeout`, if it has one."""
        self.renamed: dict[str, LockEntry] = {}
        """Fields that a guess found by their id or name, by the words that they had."""
        self.log_marks = [run_context.app.log.size()]
        """The size of the app's log at the start, and then as each step began."""

    @property
    def page(self) -> Page:
        return self.tabs.page

    @property
    def record(self) -> StepRecord:
        return self.attempt.steps[-1]

    @property
    def timeout(self) -> float:
        """Seconds that a wait of the running step may take."""
        return self.step_timeout or self.run_context.timeout

    @property
    def navigation_timeout(self) -> float:
        """Seconds that the running step waits for a document."""
        return self.step_timeout or NAVIGATION_SECONDS

    @contextmanager
    def deadline(self, seconds: float | None) -> Iterator[None]:
        """Apply a step's own `timeout` to every wait inside. None keeps the present one."""
        outer = self.step_timeout
        self._set_step_timeout(seconds or outer)
        try:
            yield
        finally:
            self._set_step_timeout(outer)

    def _set_step_timeout(self, seconds: float | None) -> None:
        if seconds != self.step_timeout:
            self.step_timeout = seconds
            self.context.set_default_timeout(max(self.timeout, ACTION_SECONDS) * 1000)

    def number(self) -> int:
        return len(self.attempt.steps)

    def warn(self, message: str) -> None:
        self.attempt.warnings.append(f"step {self.number()}: {message}")
        if self.attempt.steps:
            self.note(message)

    def note(self, message: str) -> None:
        self.record.note = f"{self.record.note}; {message}" if self.record.note else message

    def locked(self, step: StepId) -> LockEntry | None:
        lock = self.test.locks.get(step[0])
        return lock.steps.get(step[1]) if lock else None

    def normalizer(self, step: Step) -> Normalizer:
        words = f"{getattr(step, 'field', None) or step.words} {getattr(step, 'within', '') or ''}"
        return Normalizer(words, self.variables, self.typed, self.run_context.redact)

    def expand(self, text: str | None) -> str | None:
        return None if text is None else self.variables.expand(text)

    async def photograph(self, around: Locator | None = None) -> bytes | None:
        return await photograph(self.page, self.inspector, self.run_context.redact, around)

    async def look(self, question: Awaitable[T]) -> T:
        """A question waits while a document is on its way; otherwise silence means a hung page."""
        asking = asyncio.ensure_future(question)
        try:
            while True:
                await asyncio.wait([asking], timeout=self.timeout + HUNG_SECONDS)
                if self.page.is_closed():
                    raise StepFailed(
                        "browser", "The browser crashed, or the page closed its last tab"
                    )
                if asking.done():
                    return asking.result()
                if not await self.arrive():
                    raise StepFailed("browser", "The page hangs: its scripts give no answer")
        finally:
            asking.cancel()

    async def before_gesture(self) -> None:
        """Wait for what the page's controls may still lack, then mark the start of an action."""
        await self.traffic.wait_for_handlers(self.timeout)
        self.traffic.begin_action()

    async def arrive(self) -> bool:
        """Wait for a document that is on its way. Returns whether one was."""
        waited = False
        while loading := self.traffic.navigating:
            waited = True
            if time.monotonic() - loading.started > (seconds := self.navigation_timeout):
                address = self.traffic.relative(loading.request.url)
                raise StepFailed("navigation", f"{address} gave no answer in {seconds:g} s")
            await asyncio.sleep(0.005)
        return waited

    async def polling(self) -> AsyncIterator[bool]:
        """Turns until the deadline, each saying whether it is the last. A new page restarts it."""
        await self.arrive()
        deadline, pause, restarts = time.monotonic() + self.timeout, 0.01, 3
        while True:
            last = time.monotonic() >= deadline
            yield last
            if last:
                return
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.15)
            if await self.arrive() and restarts:
                deadline, restarts = time.monotonic() + self.timeout, restarts - 1


@asynccontextmanager
async def open_session(
    run_context: RunContext, test: Test, plan: AttemptPlan, state: Any = None
) -> AsyncIterator[Session]:
    """`state` is a login's cookies and storage."""
    options = run_context.browsers.context_options(
        run_context.project.settings.browser, test.script.browser
    )
    if proxy := run_context.app.box.proxy:
        options["proxy"] = {"server": proxy, "bypass": "<-loopback>"}
    async with AsyncExitStack() as stack:
        context = await (await run_context.browsers.get()).new_context(
            storage_state=state, **options
        )
        stack.push_async_callback(_close, context)
        watch_tokens(context, run_context.redact)
        context.set_default_timeout(max(run_context.timeout, ACTION_SECONDS) * 1000)
        session = Session(run_context, test, plan, context)
        if run_context.options.trace:
            session.traffic.keeps_answers = True
            # No screencast: its frames could show a secret.
            await context.tracing.start(snapshots=True, title=test.name)
        await context.add_init_script(PAGE_SCRIPT)
        await context.add_init_script(NOTE_READ_BODIES)
        try:
            await context.new_page()
        except Error as error:
            if "timezone" in error.message.lower() or "locale" in error.message.lower():
                problem = error.message.splitlines()[0].rpartition("): ")[2]
                raise UserError(f"{test.file}: `browser` is not valid: {problem}") from None
            raise
        if run_context.options.around:
            await stack.enter_async_context(run_context.options.around(test, context))
        yield session


async def _close(context: BrowserContext) -> None:
    with suppress(Error, TimeoutError):
        await asyncio.wait_for(context.close(), HUNG_SECONDS)
