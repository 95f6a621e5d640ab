"""The experiment that tells a stale test from a broken app: edit the test, and run it."""

import heapq
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import get_args

from runner.result import Attempt, Heal
from runner.suite.loader import Test
from triage.fix.additions import additions
from triage.fix.candidates import Doubt, FixCandidate, ProposedEdit, Rewrite, edited
from triage.fix.retargeting import retargetings
from triage.fix.rewording import moved_routes, rewordings
from triage.fix.site import FailureSite
from triage.fix.source import Source
from triage.observed.saving import Saving
from triage.observed.signals import Signal, failing_step, normalize, signals
from triage.policy.guard import FixRefused, compare_scripts

MAX_RUNS = 40
PATIENCE = 8
"""How many runs in a row may fail to take the test further."""
EDITS_PER_FAILURE = 6
SURE = 0.5
"""Once an edit that costs less gets the test further, its rivals are not tried."""
MAX_DETOURS = 3
"""How many edits in a row may change the page without getting past the failing step."""


@dataclass
class Repair:
    """What the search showed. It fills up as the search goes, so an early end loses nothing."""

    passing: FixCandidate | None = None
    """The edits with which the test passes, and saves what it saves on base."""
    doubt: Doubt | None = None
    """Why those edits cannot be a fix."""
    refusal: str | None = None
    """What the guard has against them."""
    partial: FixCandidate = field(default_factory=FixCandidate)
    """The edits without a doubt that took the test furthest."""
    stopped: Attempt | None = None
    """How the test fails with `partial`."""
    faults: list[str] = field(default_factory=list)
    """What is wrong although the test passes with `partial`: a lost write, or a new error."""
    untried: FixCandidate | None = None
    """An edit that was not run, since it could have damaged data that is not disposable."""

    @property
    def fix(self) -> FixCandidate | None:
        return None if self.doubt else self.passing


@dataclass(frozen=True)
class _Trial:
    candidate: FixCandidate
    cost: float = 0
    detours: int = 0
    reach: float = 0
    """How far the test got before the last edit."""


@dataclass(frozen=True)
class FixSearch:
    test: Test
    source: Source
    base: Sequence[Attempt]
    """Runs on base, a traced one first. If they failed too, the test's lock stands in."""
    run: Callable[[FixCandidate], Awaitable[Attempt]]
    """Runs the edited test on head, with a trace."""
    run_on_base: Callable[[FixCandidate], Awaitable[Attempt]]
    may_act: bool
    """Whether an edit may change what a step does, and so make a write that nobody asked for."""
    noise: frozenset[str] = frozenset()
    heals: Sequence[Heal] = ()
    known: Sequence[ProposedEdit] = ()
    """Edits that mended other tests, which are tried first."""

    async def search(self, first: Attempt, repair: Repair) -> None:
        """Try edit after edit, going on from whichever run got furthest.

        An edit with a doubt is only tried once the others are used up.
        """
        queue: list[tuple[bool, float, float, int, _Trial]] = []
        order, seen, tried = count(), {_state(first)}, set[tuple[str, ...]]()
        furthest, idle = {False: _reach(first), True: _reach(first)}, {False: 0, True: 0}

        def go_on_from(trial: _Trial, attempt: Attempt) -> None:
            reach = _reach(attempt) - trial.candidate.growth
            for candidate in self._next(trial.candidate, attempt, repair):
                cost = trial.cost + 1 + candidate.edits[-1].cost
                step = _Trial(candidate, cost, trial.detours, reach)
                heapq.heappush(queue, (bool(_doubt(candidate)), -reach, cost, next(order), step))

        go_on_from(_Trial(FixCandidate()), first)
        while queue and len(tried) < MAX_RUNS:
            doubtful, *_, trial = heapq.heappop(queue)
            candidate = trial.candidate
            texts = tuple(document.text for document in candidate.documents.values())
            # Once the test passes but for a fault, no edit to what it checks will mend that.
            if (
                texts in tried
                or idle[doubtful] >= PATIENCE / (1 + doubtful)
                or (doubtful and repair.faults)
            ):
                continue
            tried.add(texts)
            attempt = await self.run(candidate)
            if attempt.passed and await self.judge(candidate, attempt, repair):
                return
            reach = _reach(attempt) - candidate.growth
            idle[doubtful] += 1
            if attempt.passed or reach < trial.reach:
                continue
            if reach > furthest[doubtful]:
                furthest[doubtful], idle[doubtful] = reach, 0
            last = candidate.edits[-1]
            # Leaving a step out, or clicking on anything, always gets past that one step.
            is_free = reach == trial.reach + 1 and (last.rewrite.growth < 0 or not last.passage)
            helps = reach == furthest[doubtful] and (reach > trial.reach or last.only_looks)
            if helps and not is_free and not doubtful and not repair.faults:
                repair.partial, repair.stopped = candidate, attempt
            if reach > trial.reach:
                if last.cost < SURE and not is_free:
                    queue.clear()
                go_on_from(replace(trial, detours=0), attempt)
            elif trial.detours + 1 < MAX_DETOURS and _state(attempt) not in seen:
                go_on_from(replace(trial, detours=trial.detours + 1), attempt)
            seen.add(_state(attempt))

    async def judge(self, candidate: FixCandidate, attempt: Attempt, repair: Repair) -> bool:
        """Record a run that passed. Returns whether the app also did all that it does on base."""
        doubt = _doubt(candidate)
        if faults := self.faults(candidate, attempt):
            if not doubt and not repair.faults:
                repair.partial, repair.stopped, repair.faults = candidate, None, faults
            return False
        for edit in candidate.edits:
            if edit.needs_control_run and await self._passes_without(edit.needs_control_run):
                doubt = doubt if doubt == "number" else "meaning"
        repair.passing, repair.refusal = candidate, self.refusal(candidate)
        repair.doubt = doubt or ("unproven" if repair.refusal else None)
        repair.faults = []
        if repair.fix:
            repair.partial, repair.stopped = FixCandidate(), None
        return True

    def faults(self, candidate: FixCandidate, attempt: Attempt) -> list[str]:
        """What is wrong with a run that passed."""
        errors = [str(signal) for signal in self._errors(attempt) if signal.kind == "crash"]
        keys = (edit.rewrite.keys for edit in candidate.edits)
        options = [option for each in keys if (option := each.get(("option",)))]
        entries = (entry for lock in self.test.locks.values() for entry in lock.steps.values())
        locked = {write.request for entry in entries for write in entry.effect.accepted}
        passed = [run for run in self.base if run.passed]
        dropped = list(self._dropped(candidate, attempt))
        saving = Saving(passed, self.source.has, sorted(locked), dropped)
        return [*saving.faults(attempt, options), *errors]

    def _dropped(self, candidate: FixCandidate, attempt: Attempt) -> Iterator[str]:
        """The name and value of each field that an edit leaves out. Such an edit is never a fix."""
        for edit in candidate.edits:
            step = edit.rewrite.step
            if edit.doubt and edit.rewrite.growth < 0 and step.sets_field:
                if element := self.site(FixCandidate(), attempt).locked(step):
                    yield element.attributes.get("name", "")
                yield str(step.written().get("option", step.written().get("with", "")))

    def is_better(self, attempt: Attempt, repair: Repair) -> bool:
        """Whether a run of the test with `repair.partial` gets past what stopped it on head."""
        if attempt.passed:
            return not self.faults(repair.partial, attempt)
        return repair.stopped is not None and _reach(attempt) > _reach(repair.stopped)

    def is_worse(self, attempt: Attempt, repair: Repair) -> bool:
        """Whether such a run stops before it gets to what is wrong on head."""
        return _reach(attempt) < (_reach(repair.stopped) if repair.stopped else float("inf"))

    def refusal(self, candidate: FixCandidate) -> str | None:
        """What the guard has against these edits, if anything."""
        scripts = edited(self.test, candidate.documents).scripts
        try:
            for old, new in zip(self.test.scripts, scripts, strict=True):
                compare_scripts(old, new, self.source.comparison.passages)
        except FixRefused as refused:
            return refused.rule
        return None

    def site(self, candidate: FixCandidate, attempt: Attempt) -> FailureSite:
        test, base = edited(self.test, candidate.documents), next(iter(self.base), None)
        return FailureSite(test, attempt, base, self.source, self.heals, candidate.growth)

    def _next(self, so_far: FixCandidate, attempt: Attempt, repair: Repair) -> list[FixCandidate]:
        """The likeliest ways to go on from a failure."""
        found: list[FixCandidate] = []
        edits = sorted(self._edits(so_far, attempt), key=lambda edit: (not edit.doubt, edit.cost))
        for edit in edits:
            if edit.doubt not in (None, "unproven") and not any(run.passed for run in self.base):
                continue  # without a run that passed, it may only follow wrong data
            candidate = so_far.plus(edit, self.test)
            if not candidate or any(candidate.documents == other.documents for other in found):
                continue
            if not edit.doubt and self.refusal(candidate):
                edit = replace(candidate.edits[-1], doubt="unproven")
                candidate = replace(candidate, edits=(*so_far.edits, edit))
            if edit.only_looks or self.may_act:
                found.append(candidate)
            elif not edit.doubt:
                repair.untried = repair.untried or candidate
            if sum(not other.edits[-1].doubt for other in found) == EDITS_PER_FAILURE:
                break
        return found

    def _edits(self, so_far: FixCandidate, attempt: Attempt) -> Iterator[ProposedEdit]:
        """There are none where the app reports an error that it did not have."""
        errors = self._errors(attempt)
        if not attempt.failure or attempt.failure.kind in ("error", "inconclusive", "browser"):
            return iter(())
        if any(signal.kind != "refusal" for signal in errors):
            return iter(())
        site = self.site(so_far, attempt)
        steps = [at.step for at in (site.failed, site.action) if at]
        known = [replace(e, cost=-1) for e in self.known if any(map(e.rewrite.is_for, steps))]
        found = chain(known, moved_routes(site), additions(site, refused=bool(errors)))
        return found if errors else chain(found, rewordings(site), retargetings(site))

    async def _passes_without(self, number: int) -> bool:
        """Whether the test passes on base without a step, so that no check depends on that step."""
        if not self.base[0].passed:
            return False  # base fails with the step too, and the checks on head have to do
        site = self.site(FixCandidate(), self.base[0])
        at = site.locate(self.base[0].steps[number - 1])
        if at is None:
            return True
        candidate = FixCandidate().plus(ProposedEdit(Rewrite(at.step, removed=True), ""), self.test)
        return candidate is None or (await self.run_on_base(candidate)).passed

    def _errors(self, attempt: Attempt) -> list[Signal]:
        """The signs of trouble that base does not have. A picture that is missing stops nobody."""
        usual = self.noise | {signal.key for run in self.base for signal in signals(run)}
        found = (signal for signal in signals(attempt) if signal.key not in usual)
        return [
            s for s in found if s.kind != "hang" and s.source != "third party" and not s.is_asset
        ]


def _doubt(candidate: FixCandidate) -> Doubt | None:
    """The most serious doubt about any of its edits."""
    doubts = (edit.doubt for edit in candidate.edits if edit.doubt)
    return max(doubts, key=get_args(Doubt).index, default=None)


def _reach(attempt: Attempt) -> float:
    """How far the test got. A lost write is only noticed once every step has passed."""
    if attempt.failure is None:
        return float("inf")
    if attempt.failure.kind == "effect":
        return len(attempt.steps) + 1
    return attempt.failure.step or 0


def _state(attempt: Attempt) -> str:
    """What failed, and what the page was like then."""
    step, failure = failing_step(attempt), attempt.failure
    if not step or not failure:
        return ""
    controls = [(c.role, c.name, bool(c.value), c.checked, c.invalid) for c in step.controls]
    return normalize(repr((failure.kind, failure.key, failure.expected, step.url, controls)))
