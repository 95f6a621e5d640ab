"""Verifies guesses: tries each on a fresh app, then runs the test again without that step."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from runner.heal.fingerprint import extends
from runner.result import Attempt, Failure, Heal
from runner.steps.context import AttemptPlan, Outcome, Pin, StepId
from runner.suite.loader import Test
from runner.suite.lock import Effect
from runner.suite.steps import VERBS

Fresh = Callable[[Test, AttemptPlan], Awaitable[Outcome]]
"""Makes one attempt on a copy of the app that no other test is using."""


@dataclass
class Verifier:
    """Verifies the guesses of one run, and remembers its verdicts for shared flows."""

    attempt: Fresh
    proven: dict[StepId, Pin] = field(default_factory=dict)
    """A shared flow's guess is proven once, however many tests use the flow."""
    vetoed: dict[StepId, Pin] = field(default_factory=dict)

    async def heal(self, test: Test, first: Outcome) -> tuple[Outcome, list[Attempt]]:
        """The outcome that stands for the test, and the further attempts that were made."""
        if known := {step: self.vetoed[step] for step in first.guesses if step in self.vetoed}:
            first.guesses |= known
            return first, []
        plan = AttemptPlan("heal", guessing=True, pins={**first.guesses, **self.proven})
        tried = await self.attempt(test, plan)
        attempts = [tried.attempt]
        if any(_needed_no_guess(tried, step) for step in first.guesses):
            # On fresh data the element is there: nothing was renamed, and the failure stands.
            first.guesses = {}
            return first, attempts
        if failure := tried.attempt.failure:
            _note_failure(tried, failure)
            self.vetoed |= {s: p for s, p in tried.guesses.items() if p.heal and p.heal.vetoed}
            if not first.guesses:  # it stopped at a `do` step, and how that went is what matters
                return tried, attempts
            first.guesses |= tried.guesses
            return first, attempts
        for step, pin in tried.guesses.items():
            if proof := self.proven.get(step):
                proven, evidence = True, proof.heal.evidence[-1] if proof.heal else ""
            else:
                proven, evidence = await _control(self.attempt, test, tried, step, attempts)
            self._settle(tried, step, pin, proven, evidence)
        if all(pin.heal is None or pin.heal.verified for pin in tried.guesses.values()):
            return tried, attempts
        if not first.guesses:
            first.attempt.failure = _unproven(tried)
        first.guesses |= tried.guesses
        return first, attempts

    def _settle(self, tried: Outcome, step: StepId, pin: Pin, proven: bool, evidence: str) -> None:
        if proven:
            self.proven[step] = pin
        if pin.heal:
            pin.heal.verified = proven
            pin.heal.evidence.append(evidence)
        elif proven:
            tried.entries |= pin.entries
            tried.attempt.steps[tried.numbers[step] - 1].model_judged = False
        else:
            warning = (
                f"step {tried.numbers[step]}: rests on the model and is not locked: {evidence}"
            )
            tried.attempt.warnings.append(warning)


async def prove_guarded(attempt: Fresh, test: Test, tried: Outcome) -> list[Attempt]:
    """Judge the guesses of a first attempt on data that is not disposable. Returns control runs.

    The attempt is not repeated, because that would repeat the test's own writes.
    """
    assert tried.missing is not None
    attempts: list[Attempt] = []
    heals = {step: pin.heal for step, pin in tried.guesses.items() if pin.heal}
    failure = tried.attempt.failure
    if tried.stopped and not any(heal.vetoed for heal in heals.values()):
        latest = max(heals.values(), key=lambda heal: heal.step)
        latest.vetoed = True
        latest.evidence.append(f"vetoed: {tried.stopped[0].what} was stopped in the browser")
    elif failure:
        _note_failure(tried, failure)
    else:
        for step, heal in heals.items():
            heal.verified, evidence = await _control(attempt, test, tried, step, attempts)
            heal.evidence.append(evidence)
    if failure or not all(heal.verified for heal in heals.values()):
        fail_afterwards(tried.attempt, tried.missing)
    return attempts


def fail_afterwards(attempt: Attempt, failure: Failure) -> None:
    """Make `failure` the result of an attempt that went on past its step."""
    record = attempt.steps[(failure.step or 1) - 1]
    attempt.failure, record.status = failure, "failed"
    attempt.screenshot = record.screenshot or attempt.screenshot


async def _control(
    attempt: Fresh, test: Test, tried: Outcome, step: StepId, attempts: list[Attempt]
) -> tuple[bool, str]:
    """Whether a guess with which the test passed is proven, and by what."""
    number, heal = tried.numbers[step], tried.guesses[step].heal
    later = [sees for check, sees in tried.checks.items() if check > number]
    if not later:
        return False, "no exact check follows it, so nothing can show that it is right"
    if step in tried.delivered:
        return True, f"the checks pass with it, and {tried.delivered[step]}"
    same_effect = heal is not None and heal.old is not None and _effect(tried, step) != Effect()
    if heal and heal.found_by == "words" and same_effect:
        return True, "the test's checks pass with it"
    if not any(later) and not same_effect and not _is_variant(heal):
        return (
            False,
            "only an absence is checked after it, which another action could cause too",
        )
    if tried.guarded and any(VERBS[record.verb].bypasses_page for record in tried.attempt.steps):
        return _without_control(tried, step, same_effect, any(later))
    plan = AttemptPlan("control", guarded=tried.guarded, pins=tried.guesses, omit=step)
    control = await attempt(test, plan)
    attempts.append(control.attempt)
    failure = control.attempt.failure
    spoilt = any(failure is None or s.step <= (failure.step or 0) for s in control.stopped)
    if tried.guarded and (spoilt or step not in control.numbers):
        return _without_control(tried, step, same_effect, any(later))
    if failure is None:
        return False, "the test also passes with the step left out, so no check vouches for it"
    shows = failure.kind in ("expectation", "missing", "blocked")
    if not shows or step not in control.numbers or (failure.step or 0) <= control.numbers[step]:
        return False, f"the control run showed nothing: {failure.message}"
    at = control.attempt.steps[(failure.step or 1) - 1].title
    return True, f'the checks pass with it, and "{at}" fails with the step left out'


def _without_control(
    tried: Outcome, step: StepId, same_effect: bool, seen: bool
) -> tuple[bool, str]:
    """Where a control run would repeat a write, the locked effect has to vouch for the guess."""
    if seen and same_effect:
        return True, "the test's checks pass with it"
    if seen and step in tried.wrote:
        return True, "the checks pass with it, and the form sends the locked fields"
    return False, "a control run would have to write, and the app's data is not disposable"


def _note_failure(tried: Outcome, failure: Failure) -> None:
    for heal in (pin.heal for pin in tried.guesses.values() if pin.heal):
        if not heal.vetoed and heal.step != failure.step:
            heal.evidence.append(f"with it, step {failure.step} fails: {failure.message}")


def _needed_no_guess(tried: Outcome, step: StepId) -> bool:
    if step not in tried.numbers or step in tried.guesses:
        return False
    return tried.attempt.steps[tried.numbers[step] - 1].status != "failed"


def _effect(tried: Outcome, step: StepId) -> Effect:
    """A guessed step's effect. It equals the locked one, or the guess would have been vetoed."""
    return tried.healed[step].effect if step in tried.healed else Effect()


def _is_variant(heal: Heal | None) -> bool:
    return heal is not None and heal.old is not None and extends(heal.old.name, heal.new.name)


def _unproven(tried: Outcome) -> Failure:
    heal = next(pin.heal for pin in tried.guesses.values() if pin.heal and not pin.heal.verified)
    message = f"The step's element was not found, and {heal.new} is unproven: {heal.evidence[-1]}"
    return Failure(kind="missing", message=message, step=heal.step, file=heal.file, line=heal.line)
