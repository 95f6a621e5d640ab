"""Decides a cause, a confidence and reasons from the facts. Nothing here runs or reads anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.browser.errors import DIED
from runner.result import Attempt, Cause, Confidence
from triage.diagnose.facts import RERUNS, Facts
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
    """Those that came with the last action go before those from earlier in the test."""
    if facts.failure.kind == "browser":
        return Verdict("infra", "high", (facts.failure.message,))
    return (
        _from(facts, facts.near, "high")
        or _from(facts, facts.fresh, "medium")
        or _from_hints(facts)
    )


def _from(facts: Facts, found: list[Signal], sure: Confidence) -> Verdict | None:
    outside, refusals, crashes = (
        [signal for signal in found if signal.kind == kind]
        for kind in ("outside", "refusal", "crash")
    )
    # The app's own refusal explains more than a beacon or a picture that failed beside it.
    if outside and (not refusals or any(s.source in ("request", "log") for s in outside)):
        return Verdict("infra", sure, said(outside))
    if refusals:
        return Verdict("data", sure, (*said(refusals), *_answer(facts)))
    if not crashes:
        return None
    if unset := [signal for signal in crashes if _UNSET.search(signal.text)]:
        return Verdict("data", "medium", said(unset), "Set it for this run.")
    if facts.calls_out:
        reason = "that is raised just after a call to another service"
        return Verdict("infra", "medium", (*said(crashes), reason))
    if any(_A_SERVICE.search(s.text) or _APOLOGY.search(s.text) for s in crashes) or _apology(
        facts
    ):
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
    """Such words on the page or in an answer, unless they were there before the test began."""
    attempt = facts.failing[0]
    step, opening = failing_step(attempt), attempt.steps[0].text if attempt.steps[1:] else ""
    answers = [r.answer or "" for r in attempt.network if r.kind in ("fetch", "xhr")]
    shown = [x for x in ((step and step.text) or "").splitlines() if x not in (opening or "")]
    texts = [text.strip()[:160] for text in (*shown, *answers) if _APOLOGY.search(text[:160])]
    return tuple(f"the app says `{text}`" for text in texts[:1])


def _slow(facts: Facts) -> tuple[str, ...]:
    """A request that is slow in every run, which a busy machine would not explain."""

    def slow(attempt: Attempt) -> set[str]:
        return {key(r) for r in calls(attempt) if (r.seconds or 0) > SLOW_SECONDS}

    always = set.intersection(*map(slow, (*facts.head, *facts.base)))
    found = [request for request in calls(facts.first) if key(request) in always]
    return tuple(f"step {r.step}: `{route(r)}` took {r.seconds or 0:.1f} s" for r in found[:1])


def _answer(facts: Facts) -> tuple[str, ...]:
    refused = [r for r in facts.failing[0].network if 400 <= (r.status or 0) < 500 and r.answer]
    return tuple(f"the answer was `{(r.answer or '')[:160]}`" for r in refused[-1:])


ADVICE: dict[Cause, str] = {
    "product": "Mend the app. If it is meant to do this, change the test in the same pull request.",
    "test": "Bring the test up to date.",
    "data": "Put the records or credentials right, and run the check again.",
    "infra": "Run the check again once the service or machine is back.",
}


def judge(facts: Facts) -> Verdict:
    verdict = _decide(facts)
    reasons = (facts.counts, *verdict.reasons) if facts.head[1:] else verdict.reasons
    confidence = verdict.confidence
    if facts.deployed:
        last = facts.history or "unknown"
        reasons += (
            f"as history, with no base to start: its last status on {facts.base_name} is {last}",
        )
        confidence = "medium" if confidence == "high" else confidence
    shared = verdict.fails_on_base or facts.base_shares or facts.history == "failed"
    if shared and not facts.after and not facts.new_test and not verdict.flaky:
        reasons += (f"{facts.base_name} fails too, so this change did not bring it",)
    return replace(
        verdict,
        reasons=tuple(dict.fromkeys(reasons)),
        confidence=confidence,
        advice=verdict.advice or ADVICE[verdict.cause],
        fails_on_base=shared and not facts.after,
    )


def _decide(facts: Facts) -> Verdict:
    if facts.failure.kind == "variable":
        return Verdict("data", "high", (facts.failure.message,), "Set it for this run.")
    if facts.failure.kind == "model":
        advice = "Give the step exact keys or a lock, or make a model available."
        return Verdict("infra", "high", (facts.failure.message,), advice)
    if not facts.steady:
        return _now_and_then(facts)
    if facts.after and not facts.base_passes:
        return _leftovers(facts)
    if facts.mend and facts.mend.passes:
        return _stale(facts)
    if facts.base_passes:
        return _by_the_change(facts)
    if facts.new_test or (facts.old_on_head and facts.old_on_head.passed):
        return _by_the_tests_edit(facts)
    if facts.origin:
        return _by_an_earlier_commit(facts)
    return _by_the_world(facts) if facts.base_shares else _uncompared(facts)


def _now_and_then(facts: Facts) -> Verdict:
    """It passed on a rerun. It still blocks, unless the experiments show that it is flaky."""
    if shown := _shown_flaky(facts):
        return _flaky(facts, shown)
    evidence = evidence_of(facts)
    if facts.order_untried:
        reason = "it passes alone, and may fail each time after the tests before it"
        return Verdict("data", "low", (reason, *evidence), "Raise `triage.budget`.")
    if facts.base_passes and facts.may_be_new and (facts.head_failures > 1 or _in_new_code(facts)):
        return _race(facts)
    advice = ""
    if facts.errors_always_fail or facts.failure.key == DIED:
        reason = "a rerun that passes does not excuse this error"
    elif not facts.same_data and not facts.comes_back:
        reason = "it passed on a rerun, but on data that the first run may have changed"
        advice = "To tell a flaky test from a fault on first use, the app needs `app.reset`."
    else:
        reason = f"it passes now and then, and nothing shows that it does so on {facts.base_name}"
    likely = Verdict("product" if facts.app_changed else "test", "low", ())
    cause = (from_signals(facts) or likely).cause if facts.head_failures == 1 else likely.cause
    return Verdict(cause, "low", (reason, *evidence), advice)


def _shown_flaky(facts: Facts) -> str | None:
    """What shows that the change is not behind a failure which comes and goes, if anything does."""
    if facts.order_untried or facts.errors_always_fail:
        return None
    if facts.base_shares and not facts.may_be_new:
        return f"it fails in the same way on {facts.base_name}"
    if facts.failure.key == DIED:
        return None
    if facts.history == "flaky":
        return f"it is flaky on {facts.base_name} too"
    if facts.compared and not facts.may_be_new:
        return "the change touches neither the app nor the test"
    if not facts.compared:
        return "one commit both passes and fails" if facts.same_data or facts.comes_back else None
    once = facts.head_failures == 1 and len(facts.head) > RERUNS
    if once and facts.same_data and not _in_new_code(facts):
        return f"it did not come back in {len(facts.head) - 1} reruns on the same data"
    return None


def _in_new_code(facts: Facts) -> bool:
    """A changed line raised the error, and was not just waiting for a service that failed."""
    return bool(facts.frame) and not _is_outage(facts)


def _is_outage(facts: Facts) -> bool:
    return any(signal.kind == "outside" for signal in facts.fresh)


def _flaky(facts: Facts, shown: str) -> Verdict:
    once = facts.head_failures == 1 and facts.base_passes
    unexplained = ("the same steps give different results",)
    verdict = from_signals(facts) or Verdict("infra" if once else "product", "low", unexplained)
    advice = "It is flaky, so it does not block. If it comes back, look into it."
    sure = "medium" if verdict.confidence == "high" else verdict.confidence
    return Verdict(verdict.cause, sure, (*verdict.reasons, shown), advice, flaky=True)


def _race(facts: Facts) -> Verdict:
    sure: Confidence = "high" if facts.chance < 0.02 else "medium"
    if facts.chance > 0.1 and not facts.frame:
        sure = "low"
    reasons = evidence_of(facts)
    if facts.head_failures > 1 and facts.chance >= 0.01:
        luck = f"a test that was always flaky would do this {facts.chance:.0%} of the time"
        reasons = (luck, *reasons)
    if facts.chance >= 0.05 and _is_outage(facts):
        return Verdict("infra", "low", reasons)
    if not facts.app_changed:
        return Verdict("test", "low", reasons, "The change made the test unreliable.")
    advice = "The change made the app unreliable. Look for a race, or for state that it keeps."
    return Verdict("product", sure, reasons, advice)


def _leftovers(facts: Facts) -> Verdict:
    others = ", ".join(facts.after)
    reasons = [f"passes alone on a fresh app, and fails after {others}"]
    if facts.base_shares:
        reasons.append(f"the same tests in the same order fail on {facts.base_name}'s app too")
    advice = "Give the tests records of their own (`${unique}` helps), or clean up in `teardown`."
    sure: Confidence = "high" if facts.base_shares else "medium"
    return Verdict("data", sure, (*reasons, *said(facts.near)), advice)


def _stale(facts: Facts) -> Verdict:
    assert facts.mend
    reasons = [edit.because for edit in facts.mend.edits]
    reasons.append("it passes with this edit: " + "; ".join(e.what for e in facts.mend.edits))
    if facts.mend.refusal:
        advice = f"Make that edit if it is what you meant. No fix is offered: {facts.mend.refusal}."
    else:
        advice = "If that is what you meant, apply the fix."
    return Verdict("test", "high" if facts.base_passes else "medium", tuple(reasons), advice)


def _by_the_change(facts: Facts) -> Verdict:
    evidence = evidence_of(facts)
    if not facts.app_changed:
        unchanged = "the change touches no file of the app"
        return from_signals(facts) or Verdict("test", "low", (unchanged, *evidence))
    if facts.only_records:
        advice = "Put the records back, or have the test make its own."
        reasons = (*evidence, "what changed is records or credentials, not code")
        return Verdict("data", "high" if facts.reverted else "medium", reasons, advice)
    if verdict := _meant(facts):
        return replace(verdict, reasons=(*evidence, *verdict.reasons))
    if facts.mend:
        edits = "; ".join(edit.what for edit in facts.mend.edits)
        evidence += (f"the test is also out of date ({edits}); the above is with it updated",)
    shown = facts.fresh or facts.differences or facts.failure.kind in ("app", "effect", "error")
    if facts.only_wording and not shown:
        return Verdict("product", "low", (*evidence, "the change there may be only of wording"))
    counted = len(facts.head) > 1 and len(facts.base) > 1
    return Verdict(
        "product", "high" if counted and (shown or facts.reverted) else "medium", evidence
    )


def _meant(facts: Facts) -> Verdict | None:
    """Signs that the app does what its authors meant, though no edit made the test pass."""
    only_refusals = all(signal.kind == "refusal" for signal in facts.fresh)
    if facts.announced and only_refusals and facts.failure.kind != "error":
        reason = f"that changes {facts.announced}, and the commit message or the docs say so"
        advice = "If the new figure is right, put it in the test. A fix never changes a number."
        return Verdict("test", "medium", (reason,), advice)
    if facts.fresh or facts.failure.kind in ("error", "inconclusive"):
        return None
    if facts.only_wording and facts.old_on_head:
        reason = "the change rewords the app and edits the test, and the two do not agree"
        return Verdict("test", "medium", (reason,))
    if facts.proposal:
        reason = f"it passes with the {facts.proposal.new}, but {facts.proposal.evidence[-1]}"
        advice = "If that is the right element, name it in the step."
        return Verdict("test", "medium" if facts.only_wording else "low", (reason,), advice)
    if facts.untried:
        reasons = (facts.untried.because, f"this edit was not tried: {facts.untried.what}")
        advice = "If you meant that, make the edit. It is tried only on disposable data."
        return Verdict("test" if facts.only_wording else "product", "low", reasons, advice)
    if facts.adds_a_twin and not facts.differences:
        reason = "the change adds another control of that name"
        return Verdict("test", "low", (reason,), "Say which one the step means, with `in`.")
    return None


def _by_the_tests_edit(facts: Facts) -> Verdict:
    if facts.new_test:
        reason = "the test is new, and has never passed"
    else:
        reason = f"the change edits the test, and {facts.base_name}'s version passes on this branch"
    if facts.frame or (facts.failure.kind == "error" and not _is_outage(facts)):
        return Verdict("product", "medium", (reason, *evidence_of(facts)))
    signalled = from_signals(facts)
    if (
        signalled
        and (signalled.cause != "data" or facts.new_test)
        and signalled.confidence != "low"
    ):
        return Verdict(signalled.cause, "medium", (reason, *signalled.reasons))
    if facts.tests_new_code:
        doubt = "it checks what this change adds to the app, so either may be wrong"
        return Verdict("product", "low", (reason, doubt, *evidence_of(facts)))
    advice = "Check the step against the page."
    return Verdict(
        "test", "medium" if facts.new_test else "high", (reason, *evidence_of(facts)), advice
    )


def _by_an_earlier_commit(facts: Facts) -> Verdict:
    assert facts.origin
    earlier, commit = _decide(facts.origin.facts), facts.origin.commit[:7]
    since = f'it has failed since {commit} ("{facts.origin.subject}"), and passes on its parent'
    outside = from_signals(facts)
    if facts.origin.facts.adds_a_call and outside and outside.cause == "infra":
        # Any commit that adds a call looks guilty once the service is down.
        found = (since, "that commit adds a call to another service", *outside.reasons)
        return Verdict("infra", "medium", found, fails_on_base=facts.compared)
    advice = f"Mend it where {commit} landed." if facts.compared else ""
    reasons = (since, *earlier.reasons)
    return Verdict(earlier.cause, earlier.confidence, reasons, advice, fails_on_base=facts.compared)


def _by_the_world(facts: Facts) -> Verdict:
    """No commit is to blame, so something has changed that git does not hold."""
    verdict = from_signals(facts)
    if verdict is None:
        if facts.failure.kind == "error":
            return Verdict("product", "low", evidence_of(facts))
        silent = facts.failure.kind in ("app", "navigation", "inconclusive")
        cause: Cause = "infra" if silent else "data"
        verdict = Verdict(cause, "low", (*evidence_of(facts), "nothing reports an error"))
    if commit := facts.failed_at_last_good:
        reason = f"it now fails at {commit[:7]} too, where it passed when its lock was recorded"
        return replace(verdict, reasons=(*verdict.reasons, reason))
    return verdict


def _uncompared(facts: Facts) -> Verdict:
    """There is no run of base to go by, or base fails in another place."""
    odd = next((attempt.failure for attempt in facts.base if attempt.failure), None)
    how = f"at step {odd.step}" if odd and odd.step else "to start"
    notes = (f"{facts.base_name} fails in another way ({how}), so it is no guide",) if odd else ()
    verdict = from_signals(facts)
    unchanged = facts.failed_at_last_good or facts.history == "failed" or not facts.app_changed
    if unchanged and not facts.frame:
        verdict = _by_the_world(facts)
    elif facts.only_records:
        verdict = Verdict("data", "low", ("the change edits only records", *evidence_of(facts)))
    elif facts.frame or not verdict or (verdict.cause == "data" and not facts.deployed):
        likely = facts.frame or facts.history in ("passed", "healed")
        verdict = Verdict("product", "medium" if likely else "low", evidence_of(facts))
    sure = "medium" if verdict.confidence == "high" else verdict.confidence
    return replace(verdict, confidence=sure, reasons=(*verdict.reasons, *notes))
