"""Decides a cause, a confidence and reasons from the facts. Nothing here runs or reads anything."""

from dataclasses import replace

from runner.browser.errors import DIED
from runner.result import Cause, Confidence
from triage.diagnose.facts import RERUNS, Facts
from triage.diagnose.symptoms import Verdict, evidence_of, from_signals, said
from triage.fix.candidates import FixCandidate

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
        last = f"its last status on {facts.base_name} is {facts.history}"
        reasons += (f"as history, with no base to start: {last}",)
        confidence = "medium" if confidence == "high" else confidence
    # Base's failure is no excuse for a test that this change made worse.
    shared = facts.base_shares and not (facts.may_be_new and not facts.steady)
    shared = (shared or verdict.fails_on_base or facts.history == "failed") and not facts.after
    if shared and facts.test_edit != "added" and not verdict.flaky:
        reasons += (f"{facts.base_name} fails too, so this change did not bring it",)
    return replace(
        verdict,
        reasons=tuple(dict.fromkeys(reasons)),
        confidence=confidence,
        advice=verdict.advice or ADVICE[verdict.cause],
        fails_on_base=shared,
        answer=None if shared and not facts.repair.passing else verdict.answer,
    )


def _decide(facts: Facts) -> Verdict:
    """The first rule that applies decides."""
    if facts.failure.kind == "variable":
        return Verdict("data", "high", (facts.failure.message,), "Set it for this run.")
    if facts.failure.kind == "model":
        advice = "Give the step exact keys or a lock, or make a model available."
        return Verdict("infra", "high", (facts.failure.message,), advice)
    if not facts.steady:
        return _now_and_then(facts)
    if facts.after and not facts.base_passes:
        return _leftovers(facts)
    if facts.repair.fix:
        return _outdated(facts)
    if facts.base_passes:
        return _by_the_change(facts)
    if facts.test_edit in ("added", "at fault"):
        return _by_the_tests_edit(facts)
    if facts.origin:
        return _by_an_earlier_commit(facts)
    if facts.repair.passing and (altered := _altered(facts)):
        return replace(altered, answer="altered")
    if facts.lacks and not facts.deployed and not facts.culprit.frame:
        advice = "Let the copy have what it lacks, and run the check again."
        return Verdict("infra", "medium", (*facts.lacks, *evidence_of(facts)), advice)
    return _by_the_world(facts) if facts.base_shares else _uncompared(facts)


def _now_and_then(facts: Facts) -> Verdict:
    """Judge a failure that passed on a rerun. It blocks unless it is shown to be flaky."""
    if shown := _shown_flaky(facts):
        return _flaky(facts, shown)
    evidence = evidence_of(facts)
    if facts.after is None:
        reason = "it passes alone, and may fail each time after the tests before it"
        return Verdict("data", "low", (reason, *evidence), "Raise `triage.budget`.")
    if facts.base_passes and facts.may_be_new and (facts.head_failures > 1 or _in_new_code(facts)):
        return _race(facts)
    advice = ""
    if facts.errors_always_fail or facts.failure.key == DIED:
        reason = "a rerun that passes does not excuse this error"
    elif facts.test_edit:
        reason = "it passes now and then, and this change adds or edits the test"
        return Verdict(
            "test", "low", (reason, *evidence), "Make the test reliable before it lands."
        )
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
    if facts.after is None or facts.errors_always_fail or facts.test_edit:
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
    """Whether a changed line raised the error, other than by calling a service that failed."""
    return bool(facts.culprit.frame) and not _is_outage(facts)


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
    if facts.chance > 0.1 and not facts.culprit.frame:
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
    return Verdict("product", sure, reasons, advice, answer="broke")


def _leftovers(facts: Facts) -> Verdict:
    others = ", ".join(facts.after or ())
    reasons = [f"passes alone on a fresh app, and fails after {others}"]
    if facts.base_shares:
        reasons.append(f"the same tests in the same order fail on {facts.base_name}'s app too")
    advice = "Give the tests records of their own (`${unique}` helps), or clean up in `teardown`."
    sure: Confidence = "high" if facts.base_shares else "medium"
    return Verdict("data", sure, (*reasons, *said(facts.near)), advice)


def _outdated(facts: Facts) -> Verdict:
    fix = facts.repair.fix
    assert fix
    reasons = [*(edit.because for edit in fix.edits), f"it passes with this edit: {fix}"]
    if origin := facts.origin:
        reasons.insert(0, f'it has failed since {origin.commit[:7]} ("{origin.subject}")')
    sure: Confidence = "high" if facts.base_passes else "medium"
    advice = "If that is what you meant, apply the fix."
    return Verdict("test", sure, tuple(reasons), advice, answer="outdated")


def _by_the_change(facts: Facts) -> Verdict:
    """Judge a failure that the change brought. Only a sign of a fault shows a mistake."""
    evidence, repair, culprit = evidence_of(facts), facts.repair, facts.culprit
    if not facts.app_changed:
        unchanged = "the change touches no file of the app"
        return from_signals(facts) or Verdict("test", "low", (unchanged, *evidence))
    if culprit.changes == "records":
        advice = "Put the records back, or have the test make its own."
        reasons = (*evidence, "what changed is records or credentials, not code")
        return Verdict("data", "medium", reasons, advice)
    if repair.partial.edits:
        evidence += (
            f"the test is also out of date ({repair.partial}); the above is with it updated",
        )
    if _shows_a_fault(facts):
        counted = len(facts.head) > 1 and len(facts.base) > 1
        return Verdict("product", "high" if counted else "medium", evidence, answer="broke")
    if verdict := _altered(facts):
        return replace(verdict, reasons=(*evidence, *verdict.reasons), answer="altered")
    if culprit.changes == "wording":
        reason = "the change there may be only of wording"
        return Verdict("product", "low", (*evidence, reason), answer="altered")
    return Verdict("product", "medium", evidence, answer="broke")


def _shows_a_fault(facts: Facts) -> bool:
    """Whether there is an error, a lost or doubled write, or a number that code now gets wrong."""
    repair, culprit = facts.repair, facts.culprit
    if repair.passing:  # that run had no new error, and saved what base saves
        return repair.doubt == "number" and culprit.changes == "code" and not culprit.announced
    errors = [s for s in facts.fresh if s.kind in ("crash", "outside") and not s.is_asset]
    if repair.faults or errors or facts.failure.kind in ("app", "error"):
        return True
    if repair.untried or culprit.announced:
        return False
    return facts.failure.kind == "effect" or any(d.is_fault for d in facts.differences)


def _altered(facts: Facts) -> Verdict | None:
    """Judge a change of behaviour, where no experiment can tell whether it was meant."""
    repair, culprit = facts.repair, facts.culprit
    reasons: list[str] = []
    if repair.passing:
        reasons += [edit.because for edit in repair.passing.edits]
        reasons.append(f"it passes with this edit: {repair.passing}")
        if repair.refusal:
            reasons.append(f"that is not offered as a fix, because {repair.refusal}")
    elif repair.untried:
        reasons = [repair.untried.edits[-1].because, f"this edit was not tried: {repair.untried}"]
        advice = "If you meant that, make the edit. It is tried only on disposable data."
        cause: Cause = "test" if culprit.changes == "wording" else "product"
        return Verdict(cause, "low", tuple(reasons), advice)
    elif culprit.removes_it:
        reasons.append(f'the change takes "{facts.failure.expected}" out of the app')
    if culprit.announced:
        reasons.append(
            f"that changes {culprit.announced}, and the commit message or the docs say so"
        )
    elif culprit.changes == "wording" and facts.test_edit and not repair.passing:
        reason = "the change rewords the app and edits the test, and the two do not agree"
        return Verdict("test", "medium", (*reasons, reason))
    if not reasons:
        return None
    if culprit.announced or repair.doubt == "unproven" or _skips_a_page(repair.passing):
        return Verdict("test", "medium", tuple(reasons))
    return Verdict("product", "low" if culprit.changes == "wording" else "medium", tuple(reasons))


def _skips_a_page(candidate: FixCandidate | None) -> bool:
    """Whether the only doubt is about checks of a page that is gone, along with its button."""
    edits = candidate.edits if candidate else ()
    drops_a_click = any(edit.rewrite.growth < 0 and not edit.doubt for edit in edits)
    return drops_a_click and all(edit.rewrite.removed for edit in edits if edit.doubt)


def _by_the_tests_edit(facts: Facts) -> Verdict:
    if facts.test_edit == "added":
        reason = "the test is new, and has never passed"
    else:
        reason = f"the change edits the test, and {facts.base_name}'s version passes on this branch"
    if facts.culprit.frame or (facts.failure.kind == "error" and not _is_outage(facts)):
        return Verdict("product", "medium", (reason, *evidence_of(facts)), answer="broke")
    signalled = from_signals(facts)
    if (
        signalled
        and (signalled.cause != "data" or facts.test_edit == "added")
        and signalled.confidence != "low"
    ):
        return Verdict(signalled.cause, "medium", (reason, *signalled.reasons))
    if facts.checks_new_code:
        doubt = "it checks what this change adds to the app, so either may be wrong"
        return Verdict("product", "low", (reason, doubt, *evidence_of(facts)))
    advice = "Check the step against the page."
    return Verdict(
        "test",
        "medium" if facts.test_edit == "added" else "high",
        (reason, *evidence_of(facts)),
        advice,
    )


def _by_an_earlier_commit(facts: Facts) -> Verdict:
    assert facts.origin
    earlier, commit = _decide(facts.origin.facts), facts.origin.commit[:7]
    since = f'it has failed since {commit} ("{facts.origin.subject}"), and passes on its parent'
    outside = from_signals(facts)
    if facts.origin.facts.culprit.adds_a_call and outside and outside.cause == "infra":
        # Any commit that adds a call looks guilty once the service is down.
        found = (since, "that commit adds a call to another service", *outside.reasons)
        return Verdict("infra", "medium", found, fails_on_base=facts.compared)
    advice = f"Mend it where {commit} landed." if facts.compared else ""
    reasons = (since, *earlier.reasons)
    return replace(earlier, reasons=reasons, advice=advice, fails_on_base=facts.compared)


def _by_the_world(facts: Facts) -> Verdict:
    """Judge a failure that no commit brought: something outside git has changed."""
    verdict = from_signals(facts)
    is_gone = facts.removed_by or facts.culprit.removes_it
    if is_gone and (verdict is None or verdict.confidence == "low"):
        if facts.removed_by and facts.first.failure:
            reason = f'{facts.removed_by[:7]} took "{facts.first.failure.expected}" out of the app'
            return Verdict("test", "medium", (reason, *evidence_of(facts)))
        reason = f'the app\'s source no longer has "{facts.failure.expected}"'
        return Verdict("test", "low", (*evidence_of(facts), reason))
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
    """Judge a failure where base could not be run, or fails in another way."""
    odd = next((attempt.failure for attempt in facts.base if attempt.failure), None)
    how = odd.message.partition("\n")[0][:120] if odd else ""
    notes = (f"{facts.base_name} fails in another way, so it is no guide: {how}",) if odd else ()
    verdict = from_signals(facts)
    is_old = facts.failed_at_last_good or facts.removed_by or facts.history == "failed"
    if (is_old or not facts.app_changed) and not facts.culprit.frame:
        verdict = _by_the_world(facts)
    elif facts.culprit.changes == "records":
        verdict = Verdict("data", "low", ("the change edits only records", *evidence_of(facts)))
    elif facts.culprit.frame or not verdict or (verdict.cause == "data" and not facts.deployed):
        likely = facts.culprit.frame or facts.history in ("passed", "healed")
        verdict = Verdict("product", "medium" if likely else "low", evidence_of(facts))
    sure = "medium" if verdict.confidence == "high" else verdict.confidence
    return replace(verdict, confidence=sure, reasons=(*verdict.reasons, *notes))
