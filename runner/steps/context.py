"""What the attempts on one copy of the app share, and what each is told to do differently."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext

from runner.app.lifecycle import App
from runner.app.outgoing import Outgoing
from runner.browser.inspector import Candidate
from runner.browser.launch import Browsers
from runner.browser.pending import LongPolls
from runner.evidence.redact import Redactor
from runner.model import Model
from runner.result import Attempt, Failure, Heal, Purpose, StepRecord
from runner.suite.loader import Test
from runner.suite.lock import LockEntry
from runner.suite.project import Project

StepId = tuple[str, str]
"""A step's file and its key in that file's lock."""


@dataclass(frozen=True)
class Options:
    purpose: Purpose = "run"
    url: str | None = None
    """Overrides `app.start` and `app.url`."""
    guess: bool = True
    """Without it, only the locked locator and the step's own words find an element."""
    update: bool = False
    """Rewrite the lock entries that healed."""
    portraits: bool = False
    """Keep a picture of each element that is newly locked."""
    trace: bool = False
    """Keep a Playwright trace, and a screenshot and the page's text at every step."""
    workers: int | None = None
    timeout: float | None = None
    linger: float = 0
    """Seconds after the last action for which an attempt still listens for the app's errors."""
    env: Mapping[str, str] = field(default_factory=dict)
    """More variables for the app's commands."""
    uniques: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By a test's file and name, what its `${unique}` is to be in place of a new value."""
    around: Callable[[Test, BrowserContext], AbstractAsyncContextManager[None]] | None = None
    """Wraps each user's browser, from when its first page is open and still blank."""
    observe: Callable[[Any], Awaitable[None]] | None = None
    """Called with the `Session` before each action of the test's own steps, and after the last."""
    on_target: Callable[[Any, Candidate], Awaitable[None]] | None = None
    """Called with the `Session` and the element that its step is about to act on."""
    after_step: Callable[[Any, StepId], Awaitable[None]] | None = None
    """Called with the `Session` and a step's name, once that step has passed."""
    pause: Callable[[Failure], Awaitable[None]] | None = None
    """Called at a failing step, while its page is still open."""


@dataclass(frozen=True)
class Pin:
    """A guess that has been made, so that later attempts take the same element without waiting."""

    entries: Mapping[StepId, LockEntry]
    heal: Heal | None
    """None for a `do` step that was compiled."""


@dataclass(frozen=True)
class AttemptPlan:
    purpose: Purpose
    guessing: bool = False
    """Act on guesses. Otherwise a guess ends the attempt, as a proposal."""
    guarded: bool = False
    """The data is not disposable: act on a guess only while its other requests can be stopped."""
    pins: Mapping[StepId, Pin] = field(default_factory=dict)
    omit: StepId | None = None
    """The step that a control run leaves out."""


@dataclass(frozen=True)
class BlockedWrite:
    """A request or message that the guard kept from the app, and the step that was running."""

    step: int
    what: str


@dataclass
class Outcome:
    attempt: Attempt
    entries: dict[StepId, LockEntry] = field(default_factory=dict)
    """For steps that the lock does not have."""
    healed: dict[StepId, LockEntry] = field(default_factory=dict)
    heals: list[Heal] = field(default_factory=list)
    """Those that the step's own words made, which need no control run."""
    guesses: dict[StepId, Pin] = field(default_factory=dict)
    numbers: dict[StepId, int] = field(default_factory=dict)
    """The number at which each step first ran."""
    checks: dict[int, bool] = field(default_factory=dict)
    """The exact checks that passed, by number: whether each saw something, not just an absence."""
    delivered: dict[StepId, str] = field(default_factory=dict)
    """Guessed fields whose value reached the app under the locked field's name, and how."""
    wants_a_try: bool = False
    """It stopped at a guess that may be tried on disposable data."""
    guarded: bool = False
    """Its requests were guarded, from some step on."""
    stopped: list[BlockedWrite] = field(default_factory=list)
    missing: Failure | None = None
    """How a guarded attempt would have ended without its first guess."""
    wrote: set[StepId] = field(default_factory=set)
    """Locked steps whose write succeeded, and guessed fields whose form's write did."""
    without_write: set[StepId] = field(default_factory=set)
    """Steps that made no write as this test was first locked."""
    unwritten: dict[StepId, Failure] = field(default_factory=dict)
    """Shared steps that made no write for this test's input. Each fails if no other test's did."""


@dataclass(frozen=True)
class LoginState:
    storage: Any
    """Cookies, local storage and IndexedDB, as Playwright saves them."""
    session_storage: Mapping[str, list[list[str]]]
    """The names and values of each origin."""


@dataclass
class Login:
    """What came of a named login, which runs once. Its session is never written to disk."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    state: LoginState | None = None
    steps: list[StepRecord] = field(default_factory=list)
    failed: Outcome | None = None


@dataclass
class RunContext:
    project: Project
    app: App
    browsers: Browsers
    outside: Mapping[str, str]
    redact: Redactor
    model: Model | None
    out: Path
    options: Options
    long_polls: LongPolls
    outgoing: Outgoing
    logins: defaultdict[str, Login] = field(default_factory=lambda: defaultdict(Login))

    @property
    def timeout(self) -> float:
        return self.options.timeout or self.project.settings.timeout
