"""One attempt while it runs: its users' browsers, its variables and its record so far."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, Locator, Page, Response

from runner.app.outgoing import NOT_STUBBED, Outbox
from runner.browser.clipboard import Clipboard
from runner.browser.inspector import PageInspector
from runner.browser.tabs import Tabs
from runner.browser.traffic import Traffic
from runner.evidence.pictures import EvidenceFolder, photograph
from runner.heal.fingerprint import Normalizer
from runner.result import Attempt, Failure, FailureKind, StepRecord
from runner.steps.action_record import ActionRecord
from runner.steps.codes import renew_codes
from runner.steps.context import AttemptPlan, LoginState, Outcome, RunContext, StepId
from runner.steps.user_browser import UserBrowser, open_browser
from runner.suite.loader import Test
from runner.suite.lock import LockEntry
from runner.suite.steps import VERBS, Action, Probe, Step
from runner.suite.variables import Variables, new_unique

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
    """What a step's handler works with. `page`, `traffic` and their like are the current user's."""

    step: Step
    """The step that is running. The player sets it."""
    user: UserBrowser
    """The browser that steps act in. `add_user` sets it."""

    def __init__(
        self, stack: AsyncExitStack, run_context: RunContext, test: Test, plan: AttemptPlan
    ) -> None:
        """`stack` closes the attempt's browsers."""
        self.run_context = run_context
        self.test = test
        self.plan = plan
        self.attempt = Attempt(purpose=plan.purpose)
        self.outcome = Outcome(self.attempt)
        self.folder = EvidenceFolder.for_attempt(run_context.out, test.file)
        unique = run_context.options.uniques.get((test.file, test.name)) or new_unique()
        self.variables = Variables(run_context.outside, {"unique": unique})
        self.users: list[UserBrowser] = []
        self.failed_user: UserBrowser | None = None
        """The browser in which the attempt failed. A teardown may go on in another."""
        self.outbox = Outbox(self._last_cause)
        self.clipboard = Clipboard()
        self.typed: list[str] = []
        self.acted_at = time.monotonic()
        self.action: ActionRecord | None = None
        """The last action, until its effect has been judged."""
        self.step_timeout: float | None = None
        """The running step's own `timeout`, if it has one."""
        self.code_names: set[str] = set()
        """The `totp.X` that the running step uses."""
        self.clock_offset = 0.0
        """Seconds by which `clock` steps have moved the browsers' time."""
        self.observed = False
        """The test's own steps are running, and `Options.observe` is called for them."""
        self.last_action: StepRecord | None = None
        """The latest action among the test's own steps, which a login's are not."""
        self.renamed: dict[str, LockEntry] = {}
        """Fields that a guess found by their id or name, by the words that they had."""
        self.log_marks = [run_context.app.log.size()]
        """The size of the app's log at the start, and then as each step began."""
        self._stack = stack
        stack.enter_context(run_context.outgoing.recording(self.outbox))

    async def add_user(self, name: str | None, login: LoginState | None = None) -> None:
        """Open a browser for one more user, and act in it from now on."""
        self.user = await self._stack.enter_async_context(
            open_browser(
                self.run_context, self.test, name, login, self.clipboard, self.number, self.warn
            )
        )
        self.users.append(self.user)
        self._set_step_timeout(self.step_timeout)
        if self.run_context.outgoing.stub_url:
            self.context.on("response", partial(self._excuse_stubbed_error, self.traffic))
        if self.clock_offset:
            await self.context.clock.set_system_time(time.time() + self.clock_offset)

    def _excuse_stubbed_error(self, traffic: Traffic, response: Response) -> None:
        """Count a 5xx as the test's own doing if a `stub` failed the app while it was asked."""
        if response.status >= 500:
            took = time.time() - response.request.timing["startTime"] / 1000
            answers = [r.answer for r in self.outbox.requests if r.at >= time.monotonic() - took]
            if any(a is not NOT_STUBBED and (a.status or 500) >= 400 for a in answers):
                traffic.mark_mocked(response.request)

    @property
    def context(self) -> BrowserContext:
        return self.user.context

    @property
    def tabs(self) -> Tabs:
        return self.user.tabs

    @property
    def traffic(self) -> Traffic:
        return self.user.traffic

    @property
    def inspector(self) -> PageInspector:
        return self.user.inspector

    @property
    def past_actions(self) -> list[ActionRecord]:
        return self.user.past_actions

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
        return self.step_timeout or max(NAVIGATION_SECONDS, self.run_context.timeout)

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
        self.step_timeout = seconds
        for user in self.users:
            user.context.set_default_timeout(max(self.timeout, ACTION_SECONDS) * 1000)

    def number(self) -> int:
        return len(self.attempt.steps)

    def _last_cause(self) -> int:
        """The number of the latest step that could have made the app's server send something."""
        causes = (r for r in self.attempt.steps[::-1] if issubclass(VERBS[r.verb], Action | Probe))
        return next((record.number for record in causes), 0)

    def begin_record(self, **fields: Any) -> StepRecord:
        """Add the record of the step that runs next."""
        self.attempt.steps.append(StepRecord(number=self.number() + 1, **fields))
        self.log_marks.append(self.run_context.app.log.size())
        self.record.user = self.user.name
        return self.record

    async def renew_codes(self) -> None:
        await renew_codes(self.code_names, self.variables, self.run_context.redact)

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
        """Await a question to the page. Silence is a hang, unless a document is on its way."""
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
        await self.renew_codes()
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
        """Yield until the deadline, True on the last turn. A new document restarts the time."""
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
