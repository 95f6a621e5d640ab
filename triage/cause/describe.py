"""Facts and a verdict, as the finding that people read."""

from runner.result import Finding, Suspect
from triage.cause.divergence import diverge
from triage.cause.facts import Facts
from triage.cause.verdict import Verdict
from triage.observed.signals import failing_step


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
