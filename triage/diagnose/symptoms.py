"""What a failure's symptoms are, and which cause they suggest where no experiment shows one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from runner.result import Attempt, Cause, Confidence
from triage.diagnose.facts import Facts
from triage.observed.requests import calls, key
from triage.observed.signals import Signal, failing_step, route, signals

MAX_OF_A_KIND = 3


@dataclass(frozen=True)
class Verdict:
    cause: Cause
    confidence: Confidence
    reasons: tuple[str, ...]
    advice: str = ""
    flaky: bool = False
    fails_on_base: bool = False
    answer: Literal["broke", "outdated", "altered"] | None = None


def said(found: Sequence[Signal]) -> tuple[str, ...]:
    return tuple(map(str, found[:MAX_OF_A_KIND]))


def evidence_of(facts: Facts) -> tuple[str, ...]:
    """What head does that base does not, and which lines make it so."""
    differences = facts.repair.faults or [str(difference) for difference in facts.differences]
    unsaid = [s for s in facts.fresh if not any(s.text in text for text in differences)]
    reasons = [*differences[:MAX_OF_A_KIND], *said(unsaid)]
    if not facts.fresh and not facts.repair.faults:
        failure = facts.failure
        step = f"step {failure.step}: " if failure.step else ""
        shown = failure.key == "text" and failure.actual
        nearest = f"; the page has `{(failure.actual or '')[:120]}`" if shown else ""
        reasons.append(step + failure.message.partition("\n")[0] + nearest)
    if facts.after:
        reasons.append(f"passes alone on a fresh app, and fails after {', '.join(facts.after)}")
    if frame := facts.culprit.frame:
        reasons.append(f"the stack has `{frame.file}:{frame.line}`, changed here")
    if reverted := facts.culprit.reverted:
        reasons.append(f"passes with {' and '.join(f'`{unit}`' for unit in reverted)} reverted")
    return tuple(reasons)


SLOW_SECONDS = 1.5
_APOLOGY = re.compile(
    r"unavailable|try again later|maintenance|could ?n[o'’]t (?:reach|load|get|fetch|connect)"
    r"|not (?:responding|reachable)|did ?n[o'’]t (?:answer|respond)|upstream|timed out",
    re.IGNORECASE,
)
_A_SERVICE = re.compile(
    r"https?://|\b(?:upstream|provider|service|gateway|remote)\b", re.IGNORECASE
)
_UNSET = re.compile(
    r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b.{0,40}\b(?:not set|missing|required|undefined|must be set)"
    r"|(?:KeyError|[Mm]issing)\b.{0,40}\b[A-Z][A-Z0-9_]{2,}\b"
)


def from_signals(facts: Facts) -> Verdict | None:
    """The cause that the signals suggest. Those of the last action go first."""
    if facts.failure.kind == "browser":
        return Verdict("infra", "high", (facts.failure.message,))
    return _from(facts, facts.near) or _from(facts, facts.fresh) or _from_hints(facts)


def _from(facts: Facts, found: list[Signal]) -> Verdict | None:
    outside, refusals, crashes = (
        [signal for signal in found if signal.kind == kind]
        for kind in ("outside", "refusal", "crash")
    )
    refusals = [signal for signal in refusals if not signal.is_asset]
    # The app's own refusal explains more than a beacon or a picture that failed beside it.
    if outside and (not refusals or any(s.source in ("request", "log") for s in outside)):
        return Verdict("infra", "medium", said(outside))
    if refusals:
        return Verdict("data", "medium", (*said(refusals), *_answer(facts)))
    if not crashes:
        return None
    if unset := [signal for signal in crashes if _UNSET.search(signal.text)]:
        return Verdict("data", "medium", said(unset), "Set it for this run.")
    if facts.culprit.calls_out:
        reason = "that is raised just after a call to another service"
        return Verdict("infra", "medium", (*said(crashes), reason))
    # The browser's own complaints name addresses too, and a call that failed there is a request.
    names_one = any(_A_SERVICE.search(s.text) for s in crashes if s.source != "console")
    if names_one or any(_APOLOGY.search(s.text) for s in crashes) or _apology(facts):
        return Verdict("infra", "low", (*said(crashes), *_apology(facts)))
    cause: Cause = "data" if facts.failed_at_last_good else "product"
    return Verdict(cause, "low" if facts.steady else "medium", said(crashes))


def _from_hints(facts: Facts) -> Verdict | None:
    reasons = _apology(facts) or said([signal for signal in facts.fresh if signal.kind == "hang"])
    if facts.steady and not reasons:
        served = [s for s in signals(facts.first) if s.source in ("log", "request")]
        usual = [signal for signal in served if signal.kind == "outside"]
        reasons = (*said(usual), "tests that pass have this too") if usual else _slow(facts)
    return Verdict("infra", "low", reasons) if reasons else None


def _apology(facts: Facts) -> tuple[str, ...]:
    """Words on the page or in an answer that excuse an outage, unless the first page had them."""
    attempt = facts.failing[0]
    step, opening = failing_step(attempt), attempt.steps[0].text if attempt.steps[1:] else ""
    answers = [r.answer or "" for r in attempt.network if r.kind in ("fetch", "xhr")]
    shown = [x for x in ((step and step.text) or "").splitlines() if x not in (opening or "")]
    texts = [text.strip()[:160] for text in (*shown, *answers) if _APOLOGY.search(text[:160])]
    return tuple(f"the app says `{text}`" for text in texts[:1])


def _slow(facts: Facts) -> tuple[str, ...]:
    """Names a request that is slow in every run, which a busy machine would not explain."""

    def slow(attempt: Attempt) -> set[str]:
        return {key(r) for r in calls(attempt) if (r.seconds or 0) > SLOW_SECONDS}

    always = set.intersection(*map(slow, (*facts.head, *facts.base)))
    found = [request for request in calls(facts.first) if key(request) in always]
    return tuple(f"step {r.step}: `{route(r)}` took {r.seconds or 0:.1f} s" for r in found[:1])


def _answer(facts: Facts) -> tuple[str, ...]:
    refused = [r for r in facts.failing[0].network if 400 <= (r.status or 0) < 500 and r.answer]
    answers = [" ".join((request.answer or "").split()) for request in refused[-1:]]
    return tuple(f"the answer was `{text[:160]}`" for text in answers if not text.startswith("<"))
