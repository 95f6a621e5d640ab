"""Turns failures into findings. One test of each signature is studied, and stands for the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from runner.evidence import contrast
from runner.evidence.pictures import EvidenceFolder
from runner.result import Attempt, Finding, Proposal, Status, Suspect, TestResult
from runner.suite.steps import VERBS
from triage.diagnose.divergence import diverge
from triage.diagnose.experiments import Experiments
from triage.diagnose.facts import Facts
from triage.diagnose.history import look_back
from triage.diagnose.investigation import Investigation
from triage.diagnose.new_errors import NewErrors
from triage.diagnose.opinion import consult
from triage.diagnose.rules import judge
from triage.diagnose.same_signature import FoundFixes, TestRun, flaky_too, same_culprit, stale_too
from triage.diagnose.symptoms import Verdict
from triage.fix.candidates import FixCandidate
from triage.fix.offer import patch_for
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
MOST_STUDIED = 3
"""How many tests of one signature are tried, to find one that passes on base."""


@dataclass
class Triage:
    experiments: Experiments
    comparison: Comparison
    outcomes: list[TestRun]
    history: Mapping[str, Status]
    out: Path
    unused: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By test file, the changed files that the selection map shows it not to use."""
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
            group = [other for other in waiting if signatures[other] == signatures[waiting[0]]]
            left = self.experiments.seconds_left
            share = max(left / len(set(signatures.values())), LEAST_SHARE)
            experiments = replace(
                self.experiments, deadline=self.experiments.deadline - max(left - share, 0)
            )
            first, case = await self._study_one_of(experiments, group)
            waiting.remove(first)
            if first in self.errors.learn(errors_in(case.facts.base), [first, *waiting]):
                waiting.insert(0, first)
                continue
            waiting = [outcome for outcome in waiting if outcome.result.status == "failed"]
            same_signature = [twin for twin in group if twin in waiting]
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
        finding = describe(case, verdict, signed, self.out)
        fix = await consult(case, finding, self.out) or case.facts.repair.fix
        first.result.attempts += _worth_keeping(case.facts)
        # What follows is for the other tests, and is not taken from this one's share of the time.
        case.experiments = self.experiments
        if verdict.flaky:
            members = [first, *await flaky_too(case, same_signature, self.outcomes)]
            for member in members:
                member.result.status = "flaky"
        elif fix:
            self.mends.add(fix, first)
            members = [first, *await stale_too(case, self.mends, same_signature)]
        elif verdict.answer == "altered" and verdict.cause != "data":
            members = group
            finding.proposal = self._proposal(case, same_signature)
        else:
            members = [*group, *await same_culprit(case, others)]
        if taken := sum(other.signature.startswith(signed) for other in self.findings):
            finding.signature += f"-{taken + 1}"
        self.findings.append(finding)
        self._explains(finding, members)
        return members

    async def _study_one_of(
        self, experiments: Experiments, group: list[TestRun]
    ) -> tuple[TestRun, Investigation]:
        """Study the first test, or another if the first is broken on base for another reason."""
        case = await self._study(experiments, group[0])
        facts = case.facts
        if facts.steady and facts.base and not facts.base_passes and not facts.base_shares:
            for twin in group[1:MOST_STUDIED]:
                other = await self._study(experiments, twin)
                if other.facts.base_passes:
                    return twin, other
        is_explained = facts.base_passes or facts.after or facts.deployed
        if facts.steady and facts.head[1:] and not is_explained and facts.test_edit != "added":
            await look_back(case)
        return group[0], case

    async def _study(self, experiments: Experiments, outcome: TestRun) -> Investigation:
        comparison, result = self.comparison, outcome.result
        deployed = bool(experiments.url or comparison.head.project.settings.app.url)
        facts = Facts(
            [decisive(result)],
            base_name=comparison.base_name,
            noise=self.noise,
            history=self.history.get(result.file, "unknown") if deployed else None,
        )
        position = self.outcomes.index(outcome)
        before, since = self.outcomes[:position], self.outcomes[position:]
        is_reset = comparison.head.project.settings.app.is_reset and not deployed
        facts.same_data = is_reset or not any(_may_have_written(o.result) for o in since)
        earlier = [other.test for other in before if other.result.status != "skipped"]
        earlier = [] if outcome.test.script.fresh else earlier
        case = Investigation(experiments, comparison, outcome.test, facts, earlier, result.heals)
        case.known_edits, case.unused = self.mends.all.edits, self.unused.get(result.file, ())
        if error := fatal_error(facts.first):
            facts.errors_always_fail = await self.errors.policy(outcome.test) == "fail"
            case.not_run += [] if facts.errors_always_fail else self.errors.not_run
            self.errors.forbid(outcome.test, {error})
        await case.study()
        return case

    def _proposal(self, case: Investigation, twins: list[TestRun]) -> Proposal | None:
        """The edit for a person to apply, also made in the tests that fail at the same step."""
        repair = case.facts.repair
        candidate = repair.passing or repair.untried
        if not candidate:
            return None
        documents = dict(candidate.documents)
        for twin in twins:
            own = FixCandidate()
            for edit in candidate.edits:
                own = own.plus(edit, twin.test) or own
            documents = {**own.documents, **documents}
        patch = patch_for(self.comparison, documents)
        name = EvidenceFolder.for_attempt(self.out, case.test.file).keep("edit.patch", patch)
        diff, verified = patch.decode(errors="replace"), repair.passing is not None
        return Proposal(patch=name, diff=diff, verified=verified) if name else None

    def _knock_on(self, facts: Facts) -> Finding | None:
        """The finding of an earlier test that broke this one, by stopping half-way or the app."""
        earlier = (f for f in self.findings if facts.after and set(facts.after) <= set(f.tests))
        return None if facts.base_passes else next(earlier, None)

    def _explains(self, finding: Finding, members: list[TestRun]) -> None:
        finding.tests = list(dict.fromkeys([*finding.tests, *(m.test.file for m in members)]))
        for result in (member.result for member in members):
            result.cause, result.confidence = finding.cause, finding.confidence
            result.suspects = finding.suspects


def _may_have_written(result: TestResult) -> bool:
    return any(
        writes(attempt)
        or any(VERBS[step.verb].bypasses_page and step.verb != "call" for step in attempt.steps)
        for attempt in result.attempts
    )


def _worth_keeping(facts: Facts) -> list[Attempt]:
    """The first rerun and run of base, which are traced, and one that passed."""
    passed = [attempt for attempt in facts.head[2:] if attempt.passed and not facts.head[1].passed]
    return [*facts.head[1:2], *passed[:1], *facts.base[:1]]


def describe(case: Investigation, verdict: Verdict, signed: str, out: Path) -> Finding:
    facts = case.facts
    shown = facts.origin.facts if facts.origin else facts
    divergence = None
    if shown.base_passes:
        divergence = diverge(shown.failing[0], shown.base[0], shown.fresh, shown.differences)
    if divergence:
        contrast.mark(divergence, out)
    step, message = failing_step(facts.furthest), facts.failure.message.partition("\n")[0]
    if step and facts.failure.kind == "missing" and facts.failure.key is None:
        message = f'Found no "{facts.failure.expected or step.words}"'
    return Finding(
        signature=signed,
        title=f"{step.words}: {message}" if step and step.verb == "expect" else message,
        tests=[case.test.file],
        cause=verdict.cause,
        confidence=verdict.confidence,
        reasons=list(verdict.reasons),
        advice=verdict.advice,
        answer=verdict.answer,
        fails_on_base=verdict.fails_on_base,
        suspects=_suspects(facts, verdict),
        divergence=divergence,
        not_run=list(dict.fromkeys(case.not_run)),
    )


def _suspects(facts: Facts, verdict: Verdict) -> list[Suspect]:
    """A changed line is no suspect for a failure that no change brought."""
    culprit = (facts.origin.facts if facts.origin else facts).culprit
    if facts.after and not facts.base_passes:
        return [Suspect(file=f, reason="leaves records behind") for f in facts.after if "/" in f]
    if verdict.cause == "test" and not culprit.reverted and facts.failure.file:
        return [
            Suspect(file=facts.failure.file, line=facts.failure.line, reason="the failing step")
        ]
    by_change = culprit.reverted or culprit.changes == "records" or verdict.cause == "product"
    if by_change and (facts.origin or not verdict.fails_on_base):
        return culprit.suspects
    return culprit.in_the_stack
