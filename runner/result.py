"""The result of a run or a check. Every report, check run and chat message renders it.

Files of the repository are relative to the folder of `intently.yaml`. Pictures, traces and
the patch are relative to the output folder. All text is already free of declared secrets.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field, field_validator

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
    "audit",  # with a step broken on purpose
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


class Control(Element):
    """A control on the page, with what the search for a fix needs to know of it."""

    tag: str = ""
    attributes: dict[str, str] = {}
    region: str = ""
    css: str = ""
    row_title: str = ""
    value: str = ""
    options: list[str] = []
    behind: bool = False
    checked: bool = False
    disabled: bool = False
    invalid: bool = False
    opens: bool = False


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
    values: dict[str, str] = {}
    """The step's other keys, such as `with` and `text`, with their variables filled in."""
    user: str | None = None
    """Whose browser it ran in, where the test has several."""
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
    controls: list[Control] = Field([], exclude=True)
    """The visible controls afterwards, wherever `text` is kept. Only triage reads them."""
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


class UserEvidence(BaseModel):
    """What one more user's browser showed."""

    name: str
    screenshot: str | None = None
    trace: str | None = None


class Attempt(BaseModel):
    purpose: Purpose = "run"
    """Why it was made."""
    seconds: float = 0
    failure: Failure | None = None
    steps: list[StepRecord] = []
    not_reached: list[StepRecord] = []
    """The test's own steps after the one that failed."""
    console: list[ConsoleLine] = []
    network: list[Request] = []
    requests_left_out: int = 0
    """How many requests a busy attempt made beside those in `network`."""
    sent: list[Request] = []
    """The mail (of kind `mail`) and the requests (`stub`) that the app's server sent.

    A mail has its recipients as `url` and its subject as `body`.
    """
    errors: list[AppError] = []
    """Each distinct one, at the step where it first came."""
    app_log: str = ""
    """What the app printed outside any step; all of it, where the app did not start."""
    warnings: list[str] = []
    screenshot: str | None = None
    """Like every picture, trace and patch, from the output folder."""
    trace: str | None = None
    users: list[UserEvidence] = []
    """One for each browser beside the first."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Literal["passed", "failed", "inconclusive"]:
        """`inconclusive` means "could not tell": it showed nothing of the app, and is no pass."""
        if self.failure is None:
            return "passed"
        unknown = self.failure.kind in ("inconclusive", "browser", "variable", "model")
        return "inconclusive" if unknown else "failed"

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


Cause = Literal["product", "test", "data", "infra"]
Confidence = Literal["high", "medium", "low"]
WeakeningKind = Literal["loosened", "changed", "emptied"]


class Commits(BaseModel):
    head: str
    branch: str | None = None
    uncommitted: bool = False
    """The working tree that was tested differed from `head`."""
    base: str | None = None
    """The merge base; none for a full run of one commit."""
    base_name: str | None = None
    folder: str = ""
    """Where `intently.yaml` is in the repository: put it before a file to get git's path."""


class Selection(BaseModel):
    file: str
    selected: bool
    reason: str


class Weakening(BaseModel):
    file: str
    what: str
    kind: WeakeningKind = "loosened"
    """`loosened` checks less, `changed` checks something else, and `emptied` leaves no test."""
    protected: bool = False
    """Base's settings protect this test."""
    base_status: Literal["passed", "failed"] | None = None
    """How base's version of the test did on head; none if it could not be run."""
    id: str = ""
    """The same for the same edit on a later push, so that accepting it accepts no other."""
    accepted: bool = False
    """A person with write access has accepted it."""
    accepted_by: str | None = None
    """Who accepted it, on GitHub."""

    @property
    def needs_acceptance(self) -> bool:
        """Whether the check fails unless a person accepts it."""
        may_hide_a_failure = self.kind == "loosened" and self.base_status != "passed"
        return self.protected or self.kind == "emptied" or may_hide_a_failure

    @property
    def blocks(self) -> bool:
        return self.needs_acceptance and not self.accepted


class Suspect(BaseModel):
    file: str
    line: int | None = None
    reason: str = ""
    diff: str = ""
    """The changed lines there, as the hunks of a unified diff."""


class Side(BaseModel):
    """One commit's view of a step."""

    screenshot: str | None = None
    observed: list[str] = []


class Divergence(BaseModel):
    """Head and base side by side, at the first step where they differ."""

    step: int
    title: str
    head: Side
    base: Side


class Proposal(BaseModel):
    """An edit to what a test checks. A person applies it, if the change was meant."""

    patch: str
    """Its file, from the output folder."""
    diff: str
    verified: bool = False
    """The test passed with it."""


class Finding(BaseModel):
    """Failures with one signature, and what the experiments say of them."""

    signature: str
    """The same for the same fault on a later push."""
    title: str
    tests: list[str]
    cause: Cause
    confidence: Confidence
    answer: Literal["broke", "outdated", "altered"] | None = None
    """What the change did: it broke the app, outdated the test, or altered what the test checks.

    None where the change is not behind the failure.
    """
    reasons: list[str]
    advice: str = ""
    """What to do now."""
    fails_on_base: bool = False
    suspects: list[Suspect] = []
    divergence: Divergence | None = None
    proposal: Proposal | None = None
    not_run: list[str] = []
    """The experiments that could not run, and why."""
    explanation: str | None = None
    """A model's words."""


class FixEdit(BaseModel):
    file: str
    line: int | None = None
    what: str
    old: str = ""
    new: str = ""
    because: str = ""
    """What changed in the app."""


class FixFile(BaseModel):
    path: str
    """From the root of the repository, as git names it."""
    text: str
    encoding: str = "utf-8"

    @property
    def content(self) -> bytes:
        return self.text.encode(self.encoding)


class Fix(BaseModel):
    """A change to test and lock files that passed the guard, and then passed a run."""

    patch: str = "fix.patch"
    files: list[FixFile]
    edits: list[FixEdit]
    draft: bool = False
    """It changes steps or expectations, which a reviewer must be told first."""
    verified_tests: list[str] = []
    """The tests that passed with it."""


class Untested(BaseModel):
    """Changed lines of one measured file that no test ran."""

    file: str
    lines: list[int]


class BeforeAfter(BaseModel):
    """One thing as base has it, and as head has it. Either may be empty."""

    before: str
    after: str


class Difference(BaseModel):
    """A change that passing tests saw, at the first step where one saw it. It never blocks."""

    file: str
    step: int
    kind: Literal["look", "text", "request"]
    line: int = 1
    title: str = ""
    """The step, as its test words it."""
    changes: list[BeforeAfter] = []
    """The text, requests or style properties that differ."""
    also_in: list[str] = []
    """The other test files that saw it."""
    before: str | None = None
    """A picture of the page on base."""
    after: str | None = None
    """A picture of the page on head."""
    marked: str | None = None
    """Head's picture, with what differs marked."""


class WeakStep(BaseModel):
    """A step that can be broken while its test stays green."""

    file: str
    line: int
    what: str
    test: str = ""
    """The test that stays green. `file` may be a flow that it uses."""
    proposal: str | None = None
    """Steps to add, as YAML. A run showed that they pass, and fail when the step is broken."""
    after_line: int | None = None
    """The line, in `test`, of the step that the proposal should follow."""


Status = Literal["passed", "healed", "flaky", "failed", "skipped"]


class TestResult(BaseModel):
    file: str
    """Like every file of the repository, from the folder of `intently.yaml`."""
    name: str
    """For a test with data rows, there is one result per row and the name tells them apart."""
    status: Status
    tags: list[str] = []
    seconds: float = 0
    skip_reason: str | None = None
    quarantine: str | None = None
    """Why, and until when, a failure of this test does not block."""
    failure: Failure | None = None
    heals: list[Heal] = []
    attempts: list[Attempt] = []
    cause: Cause | None = None
    confidence: Confidence | None = None
    suspects: list[Suspect] = []
    """The likeliest first."""

    @property
    def blocks(self) -> bool:
        return self.status == "failed" and self.quarantine is None

    @property
    def model_judged(self) -> bool:
        """Whether an expectation rests on a model's opinion instead of an exact check."""
        return any(step.model_judged for attempt in self.attempts for step in attempt.steps)


def conclude(
    tests: Iterable[TestResult], weakened: Iterable[Weakening], *, trial: bool = False
) -> Literal["success", "failure", "neutral"]:
    """The conclusion of a run or check. In `trial` mode, what would fail is neutral."""
    if any(test.blocks for test in tests) or any(weakening.blocks for weakening in weakened):
        return "neutral" if trial else "failure"
    return "success"


class ModelUsage(BaseModel):
    model: str | None = None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Versions(BaseModel):
    intently: str = ""
    browser: str = ""


class Result(BaseModel):
    """What `--json` writes, and what the Python API returns."""

    version: Literal[1] = 1
    tests: list[TestResult] = []
    """The selected tests. Where the app did not start, each has failed."""
    selection: list[Selection] = []
    weakened: list[Weakening] = []
    """What the change itself removed from its tests, or loosened."""
    findings: list[Finding] = []
    fix: Fix | None = None
    untested: list[Untested] = []
    """After a `check` with a map, or with `--compare`: the changed lines that no test ran."""
    differences: list[Difference] = []
    """After `check --compare`: where passing tests see something else than on base."""
    weak: list[WeakStep] = []
    """After `audit`, and for the tests that a checked change adds or edits."""
    written_locks: list[str] = []
    """The lock files that a `run` wrote."""
    project: str = ""
    """The name of the folder of `intently.yaml`, or of the repository."""
    url: str | None = None
    """The address that was tested; none where intently started the app."""
    started_at: datetime | None = None
    commits: Commits | None = None
    shard: str | None = None
    """Such as `2/4`, where this is one part of a run."""
    warnings: list[str] = []
    seconds: float = 0
    usage: ModelUsage = ModelUsage()
    versions: Versions = Versions()

    @field_validator("weakened", mode="before")
    @classmethod
    def _keep_stored_conclusion(cls, weakened: Any) -> Any:
        """A weakening that was stored without `kind` blocked only if its test was protected."""
        if not isinstance(weakened, list):
            return weakened
        return [{"kind": "changed"} | w if isinstance(w, dict) else w for w in weakened]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> Literal["success", "failure"]:
        """`success` or `failure`. It is derived, so no diagnosis or model can set it."""
        return "success" if conclude(self.tests, self.weakened) == "success" else "failure"

    @property
    def all_warnings(self) -> list[str]:
        """The warnings of the run and of each test. Every renderer shows this list."""
        own = [f"{t.file}: {w}" for t in self.tests for a in t.attempts for w in a.warnings]
        return list(dict.fromkeys([*self.warnings, *own]))

    def having(self, status: Status) -> list[TestResult]:
        return [test for test in self.tests if test.status == status]

    def headline(self) -> str:
        """Such as "2 failed (product), 1 healed, 14 not affected"."""
        return ", ".join(self._counts()) or "No tests"

    def _counts(self) -> Iterator[str]:
        if blocking := [test for test in self.tests if test.blocks]:
            causes = ", ".join(sorted({test.cause for test in blocking if test.cause}))
            yield f"{len(blocking)} failed" + (f" ({causes})" if causes else "")
        counts = {
            "weakened": len({weakening.file for weakening in self.weakened}),
            "quarantined": len(self.having("failed")) - len(blocking),
            "flaky": len(self.having("flaky")),
            "healed": len(self.having("healed")),
            "passed": len(self.having("passed")),
            "skipped": len(self.having("skipped")),
            "not affected": sum(not choice.selected for choice in self.selection),
        }
        yield from (f"{count} {label}" for label, count in counts.items() if count)
