"""What the rules conclude, and the sentences that they say it in."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.result import Cause, Confidence
from triage.cause.facts import Facts
from triage.observed.signals import Signal

MAX_OF_A_KIND = 3


@dataclass(frozen=True)
class Verdict:
    cause: Cause
    confidence: Confidence
    reasons: tuple[str, ...]
    advice: str = ""
    flaky: bool = False
    fails_on_base: bool = False


def said(found: Sequence[Signal]) -> tuple[str, ...]:
    return tuple(map(str, found[:MAX_OF_A_KIND]))


def evidence_of(facts: Facts) -> tuple[str, ...]:
    """What head does that base does not, and which lines make it so."""
    differences = [str(difference) for difference in facts.differences]
    unsaid = [s for s in facts.fresh if not any(s.text in text for text in differences)]
    reasons = [*differences[:MAX_OF_A_KIND], *said(unsaid)]
    if not facts.fresh:
        failure = facts.failure
        step = f"step {failure.step}: " if failure.step else ""
        shown = failure.key == "text" and failure.actual
        nearest = f"; the page has `{(failure.actual or '')[:120]}`" if shown else ""
        reasons.append(step + failure.message.partition("\n")[0] + nearest)
    if facts.after:
        reasons.append(f"passes alone on a fresh app, and fails after {', '.join(facts.after)}")
    if facts.frame:
        reasons.append(f"the stack has `{facts.frame.file}:{facts.frame.line}`, changed here")
    if facts.reverted:
        reasons.append(f"passes with {' and '.join(f'`{p}`' for p in facts.reverted)} reverted")
    return tuple(reasons)
