"""What a check concludes about a change. `triage` fills these in; a plain run leaves them empty."""

from typing import Literal

from pydantic import BaseModel

Cause = Literal["product", "test", "data", "infra"]
Confidence = Literal["high", "medium", "low"]
WeakeningKind = Literal["loosened", "changed", "emptied"]


class Commits(BaseModel):
    head: str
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


class Finding(BaseModel):
    """Failures with one signature, and what the experiments say of them."""

    signature: str
    """The same for the same fault on a later push."""
    title: str
    tests: list[str]
    cause: Cause
    confidence: Confidence
    reasons: list[str]
    advice: str = ""
    """What to do now."""
    fails_on_base: bool = False
    suspects: list[Suspect] = []
    divergence: Divergence | None = None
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
