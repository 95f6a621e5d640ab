"""What a digest needs to know of a run: small enough to keep for every one."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel

from ghapp.wording.findings import faults
from ghapp.wording.text import line
from runner.result import Cause, ModelUsage, Result, Status, TestResult


class RecordedTest(BaseModel):
    file: str
    name: str
    status: Status
    heals: list[str] = []
    """The steps that healed."""


def status_by_file(tests: Iterable[TestResult | RecordedTest]) -> dict[str, Status]:
    """A data row that failed speaks for its whole file."""
    return {test.file: test.status for test in sorted(tests, key=lambda t: t.status == "failed")}


class Found(BaseModel):
    signature: str
    cause: Cause
    title: str


class Record(BaseModel):
    version: Literal[1] = 1
    at: AwareDatetime
    label: str
    """The pull request or branch."""
    url: str | None = None
    default: bool = False
    """It ran everything, on the default branch."""
    failed: bool = False
    tests: list[RecordedTest] = []
    findings: list[Found] = []
    usage: ModelUsage = ModelUsage()

    @classmethod
    def of(
        cls, result: Result, at: datetime, label: str, url: str | None = None, default: bool = False
    ) -> Self:
        tests = [
            RecordedTest(
                file=test.file,
                name=line(test.name),
                status=test.status,
                heals=[line(heal.title) for heal in test.heals if heal.verified],
            )
            for test in result.tests
        ]
        findings = [
            Found(signature=finding.signature, cause=finding.cause, title=line(finding.title))
            for finding in (fault.finding for fault in faults(result))
        ]
        return cls(
            at=at,
            label=label,
            url=url,
            default=default,
            failed=result.conclusion == "failure",
            tests=tests,
            findings=findings,
            usage=result.usage,
        )
