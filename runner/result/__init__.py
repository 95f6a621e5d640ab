"""The one typed result. Terminal, HTML, JSON, JUnit, check run and Slack all render this.

Files of the repository are relative to the folder of `intently.yaml`. Pictures, traces and
the patch are relative to the output folder. All text is already free of declared secrets.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import BaseModel, computed_field, field_validator

from runner.result.attempt import Attempt, Failure, Heal
from runner.result.verdict import (
    Cause,
    Commits,
    Confidence,
    Finding,
    Fix,
    Selection,
    Suspect,
    Weakening,
)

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
    written_locks: list[str] = []
    """The lock files that a `run` wrote."""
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

    @computed_field  # type: ignore[prop-decorator]
    @property
    def model_calls(self) -> int:
        """The same as `usage.calls`."""
        return self.usage.calls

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
