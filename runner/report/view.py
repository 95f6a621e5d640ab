"""The result as people read it: what to show, in which order, and in which words.

The terminal, the HTML report, JUnit, the check, the history and chat only lay this view out, so
they cannot disagree. Its sentences are plain text, in which backticks quote code.
"""

import hashlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from runner.report.plain_text import counted
from runner.result import (
    Attempt,
    Cause,
    Difference,
    Failure,
    Finding,
    Heal,
    Proposal,
    Purpose,
    Request,
    Result,
    Side,
    StepRecord,
    TestResult,
    Weakening,
    WeakStep,
)

State = Literal["failed", "quarantined", "flaky", "healed", "skipped", "passed"]
"""A test's status, where only a failure that blocks is `failed`. Lists have this order."""

HOW_TO_ACCEPT = "a person can accept it with `intently check --accept-weakened`"
TRIAL = "this would have failed the check, but `trial: true` lets it pass."
DRAFT = "This fix changes what a test does or expects."
DRAFT_ADVICE = (
    "If the app was not meant to change in this way, the test has found a bug: do not take the fix."
)
_CAUSES: dict[Cause, str] = {
    "product": "the app is broken",
    "test": "the test is out of date or wrong, and the app is fine",
    "data": "the test's data is wrong, and the code is fine",
    "infra": "something outside the repository failed",
}
_HEDGES = {"high": "", "medium": "most likely, ", "low": "not sure. The best guess is that "}
_FOUND_BY = {
    "words": "its own words",
    "fingerprint": "the nearest fingerprint",
    "model": "the model",
}
_PURPOSES: dict[Purpose, str] = {
    "run": "First run",
    "heal": "Run with a guessed element",
    "control": "Control run, without the healed step",
    "rerun": "Rerun",
    "base": "Run on base",
    "base_test": "Run of base's version of the test",
    "edit": "Run with an edit to the test",
    "revert": "Run with a part of the change reverted",
    "history": "Run on an earlier commit",
    "fix": "Run with the fix",
    "walk": "Run while the test was written",
    "audit": "Run with a step broken on purpose",
}
_DIFFERS = {
    "look": "The page looks different",
    "text": "The text differs",
    "request": "The requests differ",
}


class Fact(NamedTuple):
    label: str
    text: str


@dataclass(frozen=True, eq=False)
class TestView:
    test: TestResult

    @property
    def state(self) -> State:
        if self.test.status == "failed" and not self.test.blocks:
            return "quarantined"
        return self.test.status

    @property
    def note(self) -> str:
        """Why a test that did not pass does not block."""
        notes = {
            "quarantined": f"Quarantined, so it does not block: {self.test.quarantine}",
            "flaky": "It failed and then passed, so it does not block.",
            "skipped": self.test.skip_reason or "",
        }
        return notes.get(self.state, "")

    @cached_property
    def attempt(self) -> Attempt | None:
        """The attempt to show. For a failure, a traced rerun that failed in the same way is best.

        An experiment, such as a run on base, never stands for the test.
        """
        own = [each for each in self.test.attempts if each.purpose in ("run", "heal", "rerun")]
        if not (failure := self.test.failure):
            return next((each for each in own if each.passed), None)
        same = [each for each in own if each.failure and _same_place(each.failure, failure)]
        traced = [each for each in same if each.trace]
        return next(iter(traced or same), None) or failing_attempt(self.test)

    @property
    def failure(self) -> Failure | None:
        """The failure of the attempt that is shown, so that its words match its pictures."""
        return (self.attempt and self.attempt.failure) or self.test.failure

    @property
    def step(self) -> StepRecord | None:
        """The step that failed."""
        steps = self.attempt.steps if self.attempt else []
        return next((s for s in steps if self.failure and s.number == self.failure.step), None)

    @property
    def place(self) -> tuple[str, int | None]:
        """The file and line of the failing step, which may be in a shared flow."""
        if self.failure and self.failure.file:
            return self.failure.file, self.failure.line
        return self.test.file, None

    @property
    def facts(self) -> list[Fact]:
        """What was expected and found, and what went wrong in the browser just before."""
        if not (failure := self.failure):
            return []
        facts = []
        if failure.expected:
            label = "unwanted" if failure.key == "no_text" else "expected"
            facts += [Fact(label, failure.expected), Fact("found", failure.actual or "")]
        if attempt := self.attempt:
            since = (failure.step or 0) - 1
            requests = [r for r in attempt.network if r.step >= since and is_trouble(r)]
            thrown = [c for c in attempt.console if c.step >= since and c.level == "exception"]
            facts += [Fact("network", request_line(request)) for request in requests[:3]]
            facts += [Fact("console", each.text.partition("\n")[0]) for each in thrown[:2]]
        return facts

    @property
    def other_attempts(self) -> list[Attempt]:
        return [each for each in self.test.attempts if each is not self.attempt]


@dataclass(frozen=True, eq=False)
class FindingView:
    finding: Finding
    tests: list[TestView]
    """The tests that it explains. If any of them blocks, only those that do."""
    new: bool
    """Base does not have it, so the change brought it."""
    fixed: bool
    """The result's fix makes one of its tests pass."""

    @property
    def state(self) -> State:
        return self.tests[0].state

    @property
    def trace(self) -> str | None:
        """The trace of one of its failures. Triage traces one test for all that fail alike."""
        return next((t.attempt.trace for t in self.tests if t.attempt and t.attempt.trace), None)

    @property
    def verdict(self) -> str:
        """The answer to "is it my fault?"."""
        finding = self.finding
        if self.state == "flaky":
            return "The test is flaky: it failed and then passed, so it does not block."
        sentences = [_capitalized(self._answer())]
        if finding.fails_on_base:
            sentences.insert(0, "Not from this change: it fails on base too.")
        if self.state == "quarantined":
            sentences.append("The test is quarantined, so it does not block.")
        return " ".join(sentences)

    def _answer(self) -> str:
        finding = self.finding
        if finding.answer == "altered":
            what = "this change altered what the test checks."
            if finding.proposal:
                return f"{what} If that was meant, here is the edit."
            return f"{what} If that was meant, update the test."
        what = _CAUSES[finding.cause]
        if finding.cause == "product" and self.new:
            what = "this change broke the app"
        elif finding.cause == "test" and self.fixed:
            what = "the test is out of date, and here is the fix"
        elif finding.answer == "outdated":
            what = "the test is out of date"
        return f"{_HEDGES[finding.confidence]}{what}."


class View:
    def __init__(self, result: Result) -> None:
        self.result = result
        order = get_args(State)
        self.tests = sorted(map(TestView, result.tests), key=lambda test: order.index(test.state))
        self.counts = Counter(test.state for test in self.tests)
        self.weakenings = sorted(result.weakened, key=lambda weakening: not weakening.blocks)

    def having(self, state: State) -> list[TestView]:
        return [test for test in self.tests if test.state == state]

    def opening(self, how_to_accept: str = HOW_TO_ACCEPT) -> tuple[str, str] | None:
        """A statement to stress and the sentence after it. Failed tests speak for themselves."""
        result = self.result
        if blocking := [weakening for weakening in self.weakenings if weakening.blocks]:
            what = "a protected test" if any(each.protected for each in blocking) else "a test"
            advice = f"Restore it or, if that is meant, {how_to_accept}."
            return f"This change weakens {what}.", advice
        if result.conclusion == "failure":
            return None
        if not self.tests and not self.weakenings:
            return "This change affects no test." if result.selection else "There are no tests.", ""
        notes = self.weakenings or result.all_warnings or result.differences or result.weak
        if notes or self.counts["passed"] < len(self.tests):
            return "Nothing here blocks.", "Have a look at what is below."
        return "Every test passed.", ""

    @cached_property
    def findings(self) -> list[FindingView]:
        """Those that block come first, and among them those that the change brought."""
        by_file = defaultdict(list)
        for test in self.tests:
            if test.state in ("failed", "quarantined", "flaky"):
                by_file[test.test.file].append(test)
        compared = bool(self.result.commits and self.result.commits.base)
        fixed = set(self.result.fix.verified_tests if self.result.fix else ())
        found = []
        for finding in self.result.findings:
            tests = [test for file in finding.tests for test in by_file[file]]
            # A file's data rows can fail in different ways.
            tests = [test for test in tests if test.test.cause in (finding.cause, None)]
            if tests := [test for test in tests if test.state == "failed"] or tests:
                new = compared and not finding.fails_on_base
                found.append(FindingView(finding, tests, new, not fixed.isdisjoint(finding.tests)))
        return sorted(found, key=lambda each: (each.state != "failed", each.finding.fails_on_base))

    @property
    def faults(self) -> list[FindingView]:
        """The findings that fail the check."""
        return [finding for finding in self.findings if finding.state == "failed"]

    @property
    def unexplained(self) -> list[TestView]:
        """The tests that fail the check and that no finding explains."""
        explained = {test for fault in self.faults for test in fault.tests}
        return [test for test in self.having("failed") if test not in explained]

    def heals(self, *, verified: bool) -> list[Heal]:
        """The heals, or the guesses that nothing verified. A shared flow's step is listed once."""
        heals = (heal for test in self.result.tests for heal in test.heals)
        return list({(h.file, h.line): h for h in heals if h.verified == verified}.values())

    def selection(self, *, selected: bool) -> dict[str, list[str]]:
        """The files of the tests that ran, or of those that did not, by the reason."""
        by_reason = defaultdict(list)
        for choice in self.result.selection:
            if choice.selected == selected:
                by_reason[choice.reason].append(choice.file)
        return by_reason

    @property
    def gaps(self) -> dict[str, list[str]]:
        """What the tests do not check, as entries of plain text under a label."""
        gaps: dict[str, list[str]] = {"differs": [], "untested": [], "weak": []}
        for each in self.result.differences:
            before, after = changed_lines(each)
            lines = [f"{at(each.file, each.line)}  {difference_line(each)}"]
            lines += [f"- {text}" for text in before[:2]] + [f"+ {text}" for text in after[:2]]
            gaps["differs"].append("\n    ".join(lines))
        for untested in self.result.untested:
            gaps["untested"].append(f"{untested.file}  {line_list(untested.lines)}")
        for step in self.result.weak:
            lines = [f"{at(step.file, step.line)}  {step.what}"]
            if step.proposal:
                lines += [remedy_line(step), *step.proposal.splitlines()]
            gaps["weak"].append("\n    ".join(lines))
        return gaps

    @property
    def differences_line(self) -> str:
        count = counted(len(self.result.differences), "difference")
        return f"Passing tests saw {count} from base. Differences never block."

    @property
    def untested_line(self) -> str:
        untested = self.result.untested
        lines = counted(sum(len(each.lines) for each in untested), "changed line")
        return f"No test ran {lines} in {counted(len(untested), 'file')}."

    @property
    def model_use(self) -> str:
        usage = self.result.usage
        if not usage.calls:
            return "no model calls"
        return f"{counted(usage.calls, 'model call')}, {counted(usage.tokens, 'token')}"


def at(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file


def anchor(test: TestResult) -> str:
    """The id of a test's card, which is the same in every report."""
    identity = f"{test.file}\0{test.name}".encode(errors="replace")
    slug = re.sub(r"[^a-z0-9]+", "-", test.name.lower())[:40].strip("-") or "test"
    return f"{slug}-{hashlib.sha256(identity).hexdigest()[:6]}"


def cause_line(finding: Finding) -> str:
    """Such as "product, high confidence"."""
    if finding.confidence == "low":
        return f"not sure, perhaps {finding.cause}"
    return f"{finding.cause}, {finding.confidence} confidence"


def standing(weakening: Weakening) -> str:
    """Say whether a weakening blocks and why, or who accepted it."""
    facts = ["protected"] if weakening.protected else []
    if weakening.base_status:
        verb = "passes" if weakening.base_status == "passed" else "fails"
        facts.append(f"base's version of the test {verb} on this change")
    elif weakening.kind == "loosened":
        facts.append("base's version of the test could not be run")
    if weakening.accepted:
        facts.append(
            f"accepted by {weakening.accepted_by}" if weakening.accepted_by else "accepted"
        )
    else:
        facts.append("it blocks" if weakening.blocks else "it does not block")
    return "; ".join(facts)


def only_seen_by(side: Side, other: Side) -> list[str]:
    return [seen for seen in side.observed if seen not in other.observed]


def proposal_note(proposal: Proposal) -> str:
    tried = "The test passes with it." if proposal.verified else "No run has shown that it passes."
    return f"{tried} If the change was not meant, the test has found a bug."


def difference_line(difference: Difference) -> str:
    title = f" ({difference.title})" if difference.title else ""
    return f"{_DIFFERS[difference.kind]} at step {difference.step}{title}"


def changed_lines(difference: Difference) -> tuple[list[str], list[str]]:
    """What only base showed, and what only head did."""
    changes = difference.changes
    return [c.before for c in changes if c.before], [c.after for c in changes if c.after]


def line_ranges(lines: list[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive lines."""
    known = set(lines)
    firsts = sorted(line for line in known if line - 1 not in known)
    return list(zip(firsts, sorted(line for line in known if line + 1 not in known), strict=True))


def line_list(lines: list[int]) -> str:
    """Such as "lines 3-5, 9"."""
    ranges = (
        f"{first}-{last}" if last > first else str(first) for first, last in line_ranges(lines)
    )
    return ("lines " if lines[1:] else "line ") + ", ".join(ranges)


def remedy_line(step: WeakStep) -> str:
    return f"To catch it, add this after the step at {at(step.test or step.file, step.after_line)}:"


def traces(attempt: Attempt) -> list[Fact]:
    """The file of each of an attempt's traces, of which each user's browser has one."""
    own = [Fact("trace", attempt.trace)] if attempt.trace else []
    return own + [Fact(f"trace of {user.name}", user.trace) for user in attempt.users if user.trace]


def heal_state(heal: Heal) -> str:
    if heal.verified:
        return "healed"
    return "vetoed" if heal.vetoed else "not verified"


def found_by(heal: Heal) -> str:
    used = f" ({heal.model}, {counted(heal.tokens, 'token')})" if heal.model else ""
    return _FOUND_BY[heal.found_by] + used


def attempt_line(attempt: Attempt) -> str:
    """Say why an attempt was made and how it ended. A control run is meant to fail."""
    if attempt.purpose == "control" and attempt.failure:
        outcome = "it failed, as it should if the step matters"
    elif attempt.failure:
        outcome = "failed. " + attempt.failure.message.partition("\n")[0]
    else:
        outcome = "passed"
    return f"{_PURPOSES[attempt.purpose]}: {outcome}"


def request_line(request: Request) -> str:
    if request.method == "MAIL":
        return f"mail to {request.url}"
    return f"{request.method} {request.url} → {request.status or request.error or 'no answer'}"


def is_trouble(request: Request) -> bool:
    """Whether a request failed, other than by the page leaving it or by a missing icon."""
    harmless = "ABORTED" in (request.error or "") or request.url.endswith("/favicon.ico")
    return not harmless and (request.status or 599) >= 400


def failing_attempt(test: TestResult) -> Attempt | None:
    return next((attempt for attempt in test.attempts if attempt.failure), None)


def _same_place(one: Failure, other: Failure) -> bool:
    return (one.kind, one.file, one.line) == (other.kind, other.file, other.line)


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
