"""Turns failures into findings. One test of each signature is studied, and stands for the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from runner.result import Attempt, Finding, Heal, Status, Suspect, TestResult
from triage.diagnose.bisect import find_origin
from triage.diagnose.divergence import diverge
from triage.diagnose.experiments import Experiments
from triage.diagnose.facts import Facts
from triage.diagnose.investigation import Investigation
from triage.diagnose.new_errors import NewErrors
from triage.diagnose.opinion import consult
from triage.diagnose.rules import Verdict, judge
from triage.diagnose.same_signature import FoundFixes, TestRun, flaky_too, same_culprit, stale_too
from triage.observed.requests import writes
from triage.observed.signals import (
    decisive,
    errors_in,
    failing_step,
    fatal_error,
    noise_of,
    signature,
)
from triage.vcs.comparison import Comparison

LEAST_SHARE = 90
"""Seconds. With many signatures, studying a few well beats starting on them all."""


@dataclass
class Triage:
    experiments: Experiments
    comparison: Comparison
    outcomes: list[TestRun]
    history: Mapping[str, Status]
    out: Path
    findings: list[Finding] = field(default_factory=list)
    mends: FoundFixes = field(default_factory=FoundFixes)

    @cached_property
    def noise(self) -> frozenset[str]:
        return noise_of([outcome.result for outcome in self.outcomes])

    @cached_property
    def errors(self) -> NewErrors:
        return NewErrors(self.experiments, self.comparison)

    async def run(self) -> None:
        await self.errors.judge(self.outcomes)
        await self._explain_all(self._having("failed"))
        # The rerun that made a test flaky may have passed with a new error.
        await self._explain_all(await self.errors.judge(self._having("flaky")))

    def _having(self, status: Status) -> list[TestRun]:
        return [outcome for outcome in self.outcomes if outcome.result.status == status]

    async def _explain_all(self, failed: list[TestRun]) -> None:
        waiting = sorted(failed, key=lambda outcome: outcome.result.quarantine is not None)
        while waiting := [outcome for outcome in waiting if outcome.result.status == "failed"]:
            signatures = {o: signature(decisive(o.result), self.noise) for o in waiting}
            first, *waiting = waiting
            same_signature = [other for other in waiting if signatures[other] == signatures[first]]
            left = self.experiments.seconds_left
            share = max(left / len({signatures[o] for o in (first, *waiting)}), LEAST_SHARE)
            experiments = replace(
                self.experiments, deadline=self.experiments.deadline - max(left - share, 0)
            )
            case = await self._study(experiments, first)
            if first in self.errors.learn(errors_in(case.facts.base), [first, *waiting]):
                waiting.insert(0, first)
                continue
            waiting = [outcome for outcome in waiting if outcome.result.status == "failed"]
            same_signature = [twin for twin in same_signature if twin in waiting]
            others = [outcome for outcome in waiting if outcome not in same_signature]
            if earlier := self._knock_on(case.facts):
                self._explains(earlier, members := [first, *same_signature])
            else:
                members = await self._conclude(
                    case, signatures[first], [first, *same_signature], others
                )
            waiting = [outcome for outcome in waiting if outcome not in members]

    async def _conclude(
        self, case: Investigation, signed: str, group: list[TestRun], others: list[TestRun]
    ) -> list[TestRun]:
        """Record the finding, and return the failures that it explains."""
        first, *same_signature = group
        verdict = judge(case.facts)
        finding = describe(case.facts, verdict, signed)
        mend = await consult(case, finding, self.out) or case.facts.mend
        first.result.attempts += _worth_keeping(case.facts)
        case.experiments = (
            self.experiments
        )  # what follows is for the other tests, and not out of this one's share
        if verdict.flaky:
            members = [first, *await flaky_too(case, same_signature, self.outcomes)]
            for member in members:
                member.result.status = "flaky"
        elif mend and mend.passes and not mend.refusal:
            self.mends.add(mend, first)
            members = [first, *await stale_too(case, self.mends, same_signature)]
        else:
            members = [*group, *await same_culprit(case, others)]
        if taken := sum(other.signature.startswith(signed) for other in self.findings):
            finding.signature += f"-{taken + 1}"
        self.findings.append(finding)
        self._explains(finding, members)
        return members

    async def _study(self, experiments: Experiments, outcome: TestRun) -> Investigation:
        comparison, result = self.comparison, outcome.result
        deployed = bool(experiments.url or comparison.head.project.settings.app.url)
        facts = Facts(
            result.file,
            [decisive(result)],
            base_name=comparison.base_name,
            noise=self.noise,
            deployed=deployed,
            history=self.history.get(result.file) if deployed else None,
            compared=comparison.base is not None,
            proposal=_proposal(result),
        )
        position = self.outcomes.index(outcome)
        before, since = self.outcomes[:position], self.outcomes[position:]
        is_reset = comparison.head.project.settings.app.is_reset and not deployed
        facts.same_data = is_reset or not any(_may_have_written(o.result) for o in since)
        if error := fatal_error(facts.first):
            facts.errors_always_fail = await self.errors.policy(outcome.test) == "fail"
            facts.not_run += [] if facts.errors_always_fail else self.errors.not_run
            self.errors.forbid(outcome.test, {error})
        earlier = [other.test for other in before if other.result.status != "skipped"]
        case = Investigation(experiments, comparison, outcome.test, facts, earlier, result.heals)
        await case.study()
        broken = comparison.base if facts.base_shares else None
        if not facts.compared and len(facts.head) > 1:
            broken = comparison.head.commit
        if broken and facts.steady and not (deployed or facts.after or facts.new_test):
            await find_origin(case, broken)
        return case

    def _knock_on(self, facts: Facts) -> Finding | None:
        """A test that failed half-way, or took the app down with it, is why the next one fails."""
        earlier = (f for f in self.findings if facts.after and set(facts.after) <= set(f.tests))
        return None if facts.base_passes else next(earlier, None)

    def _explains(self, finding: Finding, members: list[TestRun]) -> None:
        finding.tests = list(dict.fromkeys([*finding.tests, *(m.test.file for m in members)]))
        for result in (member.result for member in members):
            result.cause, result.confidence = finding.cause, finding.confidence
            result.suspects = finding.suspects


def _may_have_written(result: TestResult) -> bool:
    return any(
        writes(attempt) or any(step.verb == "run" for step in attempt.steps)
        for attempt in result.attempts
    )


def _proposal(result: TestResult) -> Heal | None:
    """A guess that the test passed with, though no check could vouch for it."""
    passed = any(attempt.purpose == "heal" and attempt.passed for attempt in result.attempts)
    return next((heal for heal in result.heals if passed and not heal.verified), None)


def _worth_keeping(facts: Facts) -> list[Attempt]:
    """The first rerun and run of base, which are traced, and one that passed."""
    passed = [attempt for attempt in facts.head[2:] if attempt.passed and not facts.head[1].passed]
    return [*facts.head[1:2], *passed[:1], *facts.base[:1]]


def describe(facts: Facts, verdict: Verdict, signed: str) -> Finding:
    shown = facts.origin.facts if facts.origin else facts
    divergence = None
    if shown.base_passes:
        divergence = diverge(shown.failing[0], shown.base[0], shown.fresh, shown.differences)
    step, message = failing_step(facts.furthest), facts.failure.message.partition("\n")[0]
    message = message.partition(" Nearest: ")[0]
    return Finding(
        signature=signed,
        title=f"{step.words}: {message}" if step and step.verb == "expect" else message,
        tests=[facts.file],
        cause=verdict.cause,
        confidence=verdict.confidence,
        reasons=list(verdict.reasons),
        advice=verdict.advice,
        fails_on_base=verdict.fails_on_base,
        suspects=_suspects(facts, verdict),
        divergence=divergence,
        not_run=list(dict.fromkeys(facts.not_run)),
    )


def _suspects(facts: Facts, verdict: Verdict) -> list[Suspect]:
    """A changed line is no suspect for what no change brought."""
    shown = facts.origin.facts if facts.origin else facts
    if facts.after and not facts.base_passes:
        return [Suspect(file=f, reason="leaves records behind") for f in facts.after if "/" in f]
    if verdict.cause == "test" and not shown.reverted and facts.failure.file:
        return [
            Suspect(file=facts.failure.file, line=facts.failure.line, reason="the failing step")
        ]
    by_change = shown.reverted or shown.only_records or verdict.cause == "product"
    if by_change and (facts.origin or not verdict.fails_on_base):
        return facts.suspects
    return [suspect for suspect in facts.suspects if "stack" in suspect.reason]
