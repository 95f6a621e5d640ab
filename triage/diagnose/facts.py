"""What the experiments showed about one failure. The rules read nothing else."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import comb
from typing import Literal

from runner.result import Attempt, Failure, Status, Suspect
from triage.fix.search import Repair
from triage.observed.requests import Difference, differences, sent_alike
from triage.observed.signals import Signal, fails_alike, fatal_error, last_action, signals
from triage.policy.wording import numbers

RERUNS = 8
"""The reruns that make one failure a flake. Few faults stay away for so long."""

Scope = Literal["app", "this test", "other tests", "no base"]
"""What the change touches. `this test` includes documents and the tests that ran before it."""

TestEdit = Literal["added", "edited", "at fault"]
"""What the change did to the test. It is `at fault` if base's version passes on head."""


@dataclass(frozen=True)
class Culprit:
    """What reverting and the stack show about the lines behind a failure."""

    suspects: list[Suspect] = field(default_factory=list)
    in_the_stack: list[Suspect] = field(default_factory=list)
    """The app's innermost frames, changed or not."""
    frame: Suspect | None = None
    """The innermost frame that is on a changed line."""
    reverted: list[str] = field(default_factory=list)
    """The test passes without these parts of the change."""
    changes: Literal["records", "wording", "figures", "code"] = "code"
    removes_it: bool = False
    """The change takes what the failing step looks for out of the app's source."""
    announced: str | None = None
    """What a commit message or the documentation says is meant, such as "21 to 28"."""
    calls_out: bool = False
    """The error was raised just after a call to another service."""
    adds_a_call: bool = False
    """The culprit makes a request where there was none."""


@dataclass(frozen=True)
class Origin:
    """The earlier commit that broke the test, and what is known of that change."""

    commit: str
    subject: str
    facts: "Facts"


@dataclass
class Facts:
    head: list[Attempt]
    """The first run and each rerun."""
    base: list[Attempt] = field(default_factory=list)
    base_name: str = "base"
    noise: frozenset[str] = frozenset()
    """The keys of the signals that passing tests have too."""
    scope: Scope = "app"
    test_edit: TestEdit | None = None
    checks_new_code: bool = False
    """The failing step of an added or edited test looks for what the change adds to the app."""
    history: Status | Literal["unknown"] | None = None
    """For a deployed app, which has no base to start: the test's last status on base."""
    same_data: bool = True
    """Each rerun began with the data that the first run had."""
    errors_always_fail: bool = False
    """It failed by an error of the app, and `errors: fail` applies to it."""
    lacks: list[str] = field(default_factory=list)
    """What the copies that the app ran in lack of the working tree."""
    after: list[str] | None = field(default_factory=list)
    """It passes alone, and fails after these tests. None if there was no time to try that."""
    reverted: list[Attempt] = field(default_factory=list)
    """The runs with a part of the change reverted."""
    repair: Repair = field(default_factory=Repair)
    culprit: Culprit = field(default_factory=Culprit)
    origin: Origin | None = None
    failed_at_last_good: str | None = None
    """The commit at which its lock was recorded. It passed there once, and fails there now."""
    removed_by: str | None = None
    """An earlier commit that took what the failing step looks for out of the app's code."""

    @property
    def compared(self) -> bool:
        return self.scope != "no base"

    @property
    def app_changed(self) -> bool:
        return self.scope in ("app", "no base")

    @property
    def deployed(self) -> bool:
        return self.history is not None

    @property
    def first(self) -> Attempt:
        return self.head[0]

    @property
    def furthest(self) -> Attempt:
        """The run whose steps the reasons cite.

        That is the first, unless a stale step hid the real failure and an edit got past it, it
        passed but for an error and so kept little evidence, or it borrowed another test's login
        and so numbers its steps unlike every experiment.
        """
        traced = self.failing[0]
        hidden = self.repair.stopped or fatal_error(self.first)
        return traced if hidden or len(traced.steps) != len(self.first.steps) else self.first

    @property
    def failure(self) -> Failure:
        assert self.furthest.failure
        return self.furthest.failure

    @property
    def failing(self) -> list[Attempt]:
        """Head's runs that failed as the first did, a traced one in front."""
        if self.repair.stopped:
            return [self.repair.stopped]
        alike = [attempt for attempt in self.head if fails_alike(attempt, self.first)]
        return sorted(alike, key=lambda attempt: attempt.trace is None)

    @property
    def head_failures(self) -> int:
        return sum(not attempt.passed for attempt in self.head)

    @property
    def steady(self) -> bool:
        """Whether every run on head failed."""
        return self.head_failures == len(self.head)

    @property
    def base_passes(self) -> bool:
        return bool(self.base) and all(attempt.passed for attempt in self.base)

    @property
    def base_shares(self) -> bool:
        """Whether base fails in the same way as head's first run."""
        return self._on_base_too(self.first)

    def _on_base_too(self, failed: Attempt) -> bool:
        """The same step is not enough: it has to fail by the same key, writes and figures."""
        alike = [attempt for attempt in self.base if fails_alike(attempt, failed)]
        if fatal_error(failed):
            return bool(alike)
        repeats = [_outcome(attempt) for attempt in self.head if fails_alike(attempt, failed)]
        # A figure that differs between head's own runs is a time or an id.
        size = None if len(set(repeats)) == 1 and repeats[1:] else 2
        return any(
            sent_alike(attempt, failed) and _outcome(attempt)[:size] == _outcome(failed)[:size]
            for attempt in alike
        )

    @property
    def comes_back(self) -> bool:
        """It failed again after it had passed, which data left by the first run cannot explain."""
        return any(before.passed and not after.passed for before, after in pairwise(self.head))

    @property
    def may_be_new(self) -> bool:
        """Whether the change may have made the test unreliable."""
        unshared = sum(not a.passed and not self._on_base_too(a) for a in self.head)
        return self.scope in ("app", "this test") and not (self.base_shares and unshared < 2)

    @property
    def chance(self) -> float:
        """How often a test that is equally flaky on both would fail only on head (Fisher)."""
        failures, runs = self.head_failures, len(self.head)
        return comb(runs, failures) / comb(runs + len(self.base), failures)

    @property
    def fresh(self) -> list[Signal]:
        """Signals that runs which pass do not have."""
        passing = [run for run in (*self.base, *self.head, *self.reverted) if run.passed]
        elsewhere = [] if self.base_shares else self.base
        usual = {signal.key for attempt in (*passing, *elsewhere) for signal in signals(attempt)}
        if not self.base_passes:
            usual |= self.noise
        return [signal for signal in signals(self.furthest) if signal.key not in usual]

    @property
    def near(self) -> list[Signal]:
        """Those of `fresh` that came with the last action or after it."""
        action = last_action(self.furthest)
        return [signal for signal in self.fresh if not action or signal.step >= action.number]

    @property
    def differences(self) -> list[Difference]:
        """How head's requests differ from base's."""
        passing = [attempt for attempt in self.base if attempt.passed]
        if passing:
            return differences(self.failing, passing)
        spoilt = self.base and not self.base_shares and fails_alike(self.base[0], self.first)
        return differences(self.failing, self.base) if spoilt else []

    @property
    def counts(self) -> str:
        here = "this branch" if self.compared else "this commit"
        text = f"fails {self.head_failures}/{len(self.head)} on {here}"
        if self.base:
            failures = sum(not attempt.passed for attempt in self.base)
            outcome = f"fails {failures}" if failures else f"passes {len(self.base)}"
            text += f", {outcome}/{len(self.base)} on {self.base_name}"
        return text


def _outcome(attempt: Attempt) -> tuple[str | None, ...]:
    """How an attempt failed: the kind, the key, and the figures that the app showed."""
    failure = attempt.failure
    assert failure
    shown = failure.actual if failure.key in ("text", "shows", "value", "count") else None
    return failure.kind, failure.key, *numbers(shown or "")
