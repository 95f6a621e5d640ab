"""Which failures there are to tell of, and whose fault each is."""

from collections import defaultdict
from dataclasses import dataclass

from runner.result import Cause, Finding, Result, TestResult

_VERDICTS: dict[Cause, str] = {
    "product": "the app is broken",
    "test": "the test is out of date or wrong, and the app is fine",
    "data": "the test's data is wrong, and the code is fine",
    "infra": "something outside the repository failed",
}
_HEDGES = {"high": "", "medium": "most likely, ", "low": "not sure. The best guess is that "}


@dataclass(frozen=True)
class Fault:
    """A finding, with those of its tests that fail the check."""

    finding: Finding
    tests: list[TestResult]
    new: bool
    """It is not on base, so the change brought it."""

    @property
    def verdict(self) -> str:
        """The answer to "is it my fault?"."""
        finding = self.finding
        what = _VERDICTS[finding.cause]
        if self.new and finding.cause == "product":
            what = "this change broke the app"
        sentence = f"{_HEDGES[finding.confidence]}{what}."
        excuse = "Not from this change: it fails on base too. " if finding.fails_on_base else ""
        return excuse + sentence[0].upper() + sentence[1:]


def faults(result: Result) -> list[Fault]:
    """Those that the change brought come first."""
    blocking = defaultdict(list)
    for test in result.tests:
        if test.blocks:
            blocking[test.file].append(test)
    compared = bool(result.commits and result.commits.base)
    found = []
    for finding in result.findings:
        tests = [test for file in finding.tests for test in blocking.get(file, [])]
        # A file's data rows can fail in different ways.
        if tests := [test for test in tests if test.cause in (finding.cause, None)]:
            found.append(Fault(finding, tests, compared and not finding.fails_on_base))
    return sorted(found, key=lambda fault: fault.finding.fails_on_base)


def at(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file
