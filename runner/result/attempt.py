"""What was observed when one test ran once."""

from typing import Literal

from pydantic import BaseModel, Field

FailureKind = Literal[
    "app",  # it did not install, reset or start
    "navigation",  # a page could not be loaded
    "missing",  # no element is the target
    "ambiguous",  # several are
    "blocked",  # the target is there, but disabled, read-only or covered
    "expectation",  # a check did not hold
    "effect",  # a step no longer makes the write that it made when it was locked
    "error",  # the app threw an exception, answered with a 5xx, or died
    "inconclusive",  # nothing could show whether a check holds
    "variable",  # an environment variable or secret is not set
    "model",  # a step needs a model, and there is none or it gave no usable answer
    "browser",  # it crashed or hung
]

Purpose = Literal[
    "run",  # the first run
    "heal",  # with a guess
    "control",  # with the guessed step left out
    "rerun",
    "base",  # on base
    "base_test",  # base's version of the test, on head
    "edit",  # with an edit to the test
    "revert",  # with a part of the change reverted
    "history",  # on an earlier commit
    "fix",  # with the whole fix
    "walk",  # as a test is being written
]


class Element(BaseModel):
    """An element, as a reviewer would recognise it."""

    role: str
    name: str
    section: str = ""
    picture: str | None = None

    def __str__(self) -> str:
        label = f'{self.role} "{self.name}"' if self.name else f"unnamed {self.role}"
        return f'{label} in "{self.section}"' if self.section else label


class Failure(BaseModel):
    kind: FailureKind
    message: str
    step: int | None = None
    """The `number` of the failing step; none where no step ran."""
    file: str | None = None
    line: int | None = None
    key: str | None = None
    """The exact key that did not hold, such as `text`, `url`, `option` or `in`."""
    expected: str | None = None
    actual: str | None = None
    controls: list[Element] = []
    """What a person could have acted on instead."""


class Request(BaseModel):
    step: int
    method: str
    url: str
    """A path and query for the app's own origin, so that copies of the app compare equal."""
    kind: str
    status: int | None = None
    error: str | None = None
    body: str | None = None
    """The start of what was sent."""
    answer: str | None = None
    """The start of what came back, for a `fetch` or XHR in a traced attempt."""
    seconds: float | None = None
    own: bool = Field(default_factory=lambda fields: fields.get("url", "").startswith("/"))
    """It went to the app, whose API may be on another port or sub-domain."""


class ConsoleLine(BaseModel):
    step: int
    level: str
    """The console's level, or `exception` for one that nothing caught."""
    text: str
    """With its stack, for an exception."""
    source: str | None = None


class AppError(BaseModel):
    """An uncaught exception in the app's own scripts, or a 5xx of the app that no mock caused."""

    step: int
    kind: Literal["exception", "5xx"]
    text: str

    def __str__(self) -> str:
        return f"the page threw {self.text}" if self.kind == "exception" else self.text


class StepRecord(BaseModel):
    number: int
    """Counts from 1 in the order of running, through logins, shared flows and loops."""
    verb: str
    words: str
    title: str
    file: str
    line: int
    status: Literal["passed", "healed", "failed", "skipped"] = "passed"
    seconds: float = 0
    note: str | None = None
    dismissed: str | None = None
    """The type of a native dialog that the step raised without expecting it."""
    model_judged: bool = False
    url: str | None = None
    app_log: str = ""
    """What the app printed during the step. With several workers, other tests add to it."""
    text: str | None = None
    """The page's visible text afterwards: at a failure, and at every step when traced."""
    screenshot: str | None = None


class Heal(BaseModel):
    """A step whose element is not the locked one. Unless verified, it is only a proposal."""

    step: int
    title: str
    file: str
    line: int
    old: Element | None
    new: Element
    found_by: Literal["words", "fingerprint", "model"]
    verified: bool = False
    vetoed: bool = False
    """It was tried, and did something else than the locked element."""
    evidence: list[str] = []
    """What verified it, or why nothing did."""
    model: str | None = None
    tokens: int = 0


class Attempt(BaseModel):
    purpose: Purpose = "run"
    """Why it was made."""
    seconds: float = 0
    failure: Failure | None = None
    steps: list[StepRecord] = []
    console: list[ConsoleLine] = []
    network: list[Request] = []
    errors: list[AppError] = []
    """Each distinct one, at the step where it first came."""
    app_log: str = ""
    """What the app printed outside any step; all of it, where the app did not start."""
    warnings: list[str] = []
    screenshot: str | None = None
    """Like every picture, trace and patch, from the output folder."""
    trace: str | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None
