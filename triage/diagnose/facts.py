"""What the experiments showed about one failure. The rules read nothing else."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import comb

from runner.result import Attempt, Failure, FixEdit, Heal, Status, Suspect
from triage.fix.candidates import FixCandidate
from triage.observed.requests import Difference, differences, sent_alike
from triage.observed.signals import Signal, fails_alike, fatal_error, last_action, signals

RERUNS = 8
"""Before one failure counts as a flake. A fault that shows half the time rarely hides so long."""


@dataclass
class Origin:
    """The earlier commit that broke the test, and what is known of that change."""

    commit: str
    subject: str
    facts: "Facts"


@dataclass
class Facts:
    file: str
    head: list[Attempt]
    """The first run and each rerun."""
    base_name: str = "base"
    base: list[Attempt] = field(default_factory=list)
    noise: frozenset[str] = frozenset()
    """The keys of the signals that passing tests have too."""
    deployed: bool = False
    history: Status | None = None
    compared: bool = True
    """False for a run of one commit, which has no base."""
    app_changed: bool = True
    touched: bool = True
    """The change edits a file outside the tests folder, the test, or one that ran before it."""
    new_test: bool = False
    same_data: bool = True
    """Each rerun began with the data that the first run had."""
    errors_always_fail: bool = False
    """It failed by an error of the app, and `errors: fail` applies to it."""

    old_on_head: Attempt | None = None
    """Base's version of a test that the change edited, on head."""
    tests_new_code: bool = False
    """What the failing step looks for is in lines that the change added to the app."""

    after: list[str] = field(default_factory=list)
    """It fails after these tests, and passes alone."""
    order_untried: bool = False
    """It passes alone, and there was no time to run it after the tests before it."""
    mend: FixCandidate | None = None
    untried: FixEdit | None = None
    """An edit that the diff suggests, which could have damaged data that is not disposable."""
    proposal: Heal | None = None
    suspects: list[Suspect] = field(default_factory=list)
    frame: Suspect | None = None
    """The innermost frame that is on a changed line."""
    calls_out: bool = False
    """The error was raised in a file that makes requests of its own."""
    adds_a_call: bool = False
    """The culprit makes a request where there was none."""
    reverted: list[str] = field(default_factory=list)
    """Without these pieces of the change, it passes."""
    only_records: bool = False
    only_wording: bool = False
    announced: str | None = None
    adds_a_twin: bool = False
    """The target is ambiguous, and the culprit adds a control of that name."""

    origin: Origin | None = None
    failed_at_last_good: str | None = None
    """The commit at which its lock was recorded. It passed there once, and fails there now."""
    not_run: list[str] = field(default_factory=list)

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
        hidden = (self.mend and self.mend.stopped) or fatal_error(self.first)
        return traced if hidden or len(traced.steps) != len(self.first.steps) else self.first

    @property
    def failure(self) -> Failure:
        assert self.furthest.failure
        return self.furthest.failure

    @property
    def failing(self) -> list[Attempt]:
        """Head's runs that failed as the first did, a traced one in front."""
        alike = [attempt for attempt in self.head if fails_alike(attempt, self.first)]
        if self.mend and self.mend.stopped:
            return [self.mend.stopped]
        return sorted(alike, key=lambda attempt: attempt.trace is None)

    @property
    def head_failures(self) -> int:
        return sum(not attempt.passed for attempt in self.head)

    @property
    def steady(self) -> bool:
        return self.head_failures == len(self.head)

    @property
    def base_passes(self) -> bool:
        return bool(self.base) and all(attempt.passed for attempt in self.base)

    @property
    def base_shares(self) -> bool:
        """Not if it got there another way: head may have left records that outlast a reset."""
        return self._on_base_too(self.first)

    def _on_base_too(self, failed: Attempt) -> bool:
        return any(
            fails_alike(attempt, failed) and (fatal_error(failed) or sent_alike(attempt, failed))
            for attempt in self.base
        )

    @property
    def unshared_failures(self) -> int:
        """How many of head's runs failed in a way that no run of base did."""
        return sum(not a.passed and not self._on_base_too(a) for a in self.head)

    @property
    def comes_back(self) -> bool:
        """It failed again after it had passed, which data left by the first run cannot explain."""
        return any(before.passed and not after.passed for before, after in pairwise(self.head))

    @property
    def may_be_new(self) -> bool:
        """Whether the change may have made the test unreliable."""
        shared = self.base_shares and self.unshared_failures < 2
        return self.compared and self.touched and not shared

    @property
    def chance(self) -> float:
        """How often a test that is equally flaky on both would fail only on head (Fisher)."""
        failures, runs = self.head_failures, len(self.head)
        return comb(runs, failures) / comb(runs + len(self.base), failures)

    @property
    def fresh(self) -> list[Signal]:
        """Signals that runs which pass do not have."""
        passing = [attempt for attempt in (*self.base, *self.head) if attempt.passed]
        usual = {signal.key for attempt in passing for signal in signals(attempt)}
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
        passing = [attempt for attempt in self.base if attempt.passed]
        if passing:
            return differences(self.failing, passing)
        spoilt = self.base and not self.base_shares and fails_alike(self.base[0], self.first)
        return differences([self.first], self.base) if spoilt else []

    @property
    def counts(self) -> str:
        here = "this branch" if self.compared else "this commit"
        text = f"fails {self.head_failures}/{len(self.head)} on {here}"
        if self.base:
            failures = sum(not attempt.passed for attempt in self.base)
            outcome = f"fails {failures}" if failures else f"passes {len(self.base)}"
            text += f", {outcome}/{len(self.base)} on {self.base_name}"
        return text
