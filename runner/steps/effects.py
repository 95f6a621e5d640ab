"""Records what an action causes, up to the next action, and compares that with its lock."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error

from runner.browser.traffic import WAITED_FOR, Exchange
from runner.heal import effects as effects
from runner.heal.effects import ExpectedWrites, Sent
from runner.heal.fingerprint import VALUE, Generaliser
from runner.requests import is_own, is_write
from runner.result import Heal, StepRecord
from runner.steps.context import StepId
from runner.steps.session import Session, StepFailed
from runner.suite.lock import NO_LOCK, Effect, Entry, Write, no_write_key

QUIET = 0.4
"""A request that starts this soon after the action, or after its last request, is its doing.

It lies between the usual debounces of 300 and 500 ms, so that neither is locked only sometimes.
"""
DEBOUNCE_SECONDS = 2
"""How long the next action waits for a locked write to start, since leaving would lose it."""
ANSWER_FACTOR = 3
"""A locked write that has started gets this many step timeouts to be answered."""
FIELD_VERBS = ("fill", "select", "check", "uncheck", "upload")


@dataclass
class Deed:
    """One action, and what followed from it."""

    step: StepId
    record: StepRecord
    general: Generaliser
    url: str
    locked: Entry | None
    draft: Entry | None = None
    """Its new lock entry, but for the effect. None where the locked one hit."""
    heal: Heal | None = None
    guessed: bool = False
    idle: bool = False
    """It had nothing to do, as `check` on a box that is checked, so no write can follow."""
    varies: bool = False
    """A data row or a flow's parameters give it other input than it may have been locked with."""
    owes_write: bool = False
    """It wrote when it was locked, and no such write has succeeded yet."""
    closed: bool = False
    started: float = field(default_factory=time.monotonic)
    ended: float = 0
    exchanges: list[Exchange] = field(default_factory=list)
    rejected: list[Exchange] = field(default_factory=list)
    """GraphQL mutations that were answered with errors and no data."""


async def conclude(session: Session, *, last: bool = False) -> None:
    """Let the last action's requests finish, then record or judge its effect.

    A locked write may come with a later step, so it is only missed after the `last` one.
    """
    deed, session.deed = session.deed, None
    if deed is None:
        await session.traffic.settle(session.stage.timeout)
        await session.arrive()
    else:
        fields = _unsubmitted_guesses(session)
        session.past_deeds.append(deed)
        try:
            await _close(session, deed, fields)
        finally:
            deed.closed = True
    if last:
        await _require_writes(session)


async def _close(session: Session, deed: Deed, fields: list[Deed]) -> None:
    measured = deed.draft is not None or bool(fields)
    effect = await _observe(session, deed, linger=measured)
    if deed.locked and not deed.guessed and _must_write(session, deed, deed.locked):
        locked = {write.request for write in deed.locked.effect.accepted}
        deed.owes_write = True
        if any(write.request in locked for write in effect.accepted):
            _note_write(session, deed, None)
        elif await _await_write(session, deed):
            effect = await _observe(session, deed, linger=False)
    _veto_stopped(session)
    if deed.locked and deed.locked.effect.writes:
        # What a guessed field holds only shows when the form is sent.
        for earlier in fields:
            _veto(earlier, effects.difference(deed.locked.effect, effect, fields=True))
            _note_delivery(session, earlier, deed.locked.effect)
    if deed.draft is None:
        await _report_change(session, deed, effect)
    elif deed.heal is None:
        _keep_new_entry(session, deed, deed.draft.model_copy(update={"effect": effect}))
    else:
        _judge(deed, deed.heal, effect)
        session.outcome.healed[deed.step] = deed.draft.model_copy(update={"effect": effect})


async def _observe(session: Session, deed: Deed, *, linger: bool) -> Effect:
    """Wait for the action's requests. With `linger`, also for those that a short timer starts."""
    # Typing rarely sends anything, and an app may save a draft if we linger over it.
    quiet = QUIET / 8 if deed.record.verb == "fill" else QUIET
    await session.traffic.settle(session.stage.timeout, quiet=quiet if linger else 0)
    await session.arrive()
    deed.exchanges = list(_caused_by(deed, session.traffic.since(deed.started)))
    await _read_mutations(session, deed)
    return _effect(session, deed)


def _keep_new_entry(session: Session, deed: Deed, entry: Entry) -> None:
    """Of a step that runs several times, the run that wrote is locked."""
    outcome = session.outcome
    if entry.effect.accepted and not outcome.entries.get(deed.step, Entry()).effect.accepted:
        outcome.entries[deed.step] = entry
    outcome.entries.setdefault(deed.step, entry)
    if not entry.effect.accepted and not deed.idle:
        outcome.without_write.add(deed.step)


async def _report_change(session: Session, deed: Deed, effect: Effect) -> None:
    """Warn of a locked step that does something else now, and prepare its entry for `--update`."""
    locked = deed.locked
    if locked is None or deed.idle or deed.varies or _is_exempt(session, deed):
        return
    if not effects.change(locked.effect, effect):
        return
    effect = await _observe(session, deed, linger=True)
    # A write that is missing altogether is reported when the steps are over.
    lost = locked.effect.accepted and not effect.accepted
    if not lost and (change := effects.change(locked.effect, effect)):
        _warn(session, deed, change)
        session.outcome.healed[deed.step] = locked.model_copy(update={"effect": effect})


def _warn(session: Session, deed: Deed, message: str) -> None:
    session.attempt.warnings.append(f"step {deed.record.number}: {message}")


# Locked writes


def _must_write(session: Session, deed: Deed, locked: Entry) -> bool:
    """A control run leaves a step out on purpose, and a walk has no end to wait for."""
    judged = session.plan.omit is None and session.plan.purpose != "walk"
    wrote = bool(locked.effect.accepted)
    return judged and wrote and not deed.idle and not _is_exempt(session, deed)


def _is_exempt(session: Session, deed: Deed) -> bool:
    """Whether the test's own lock says that this shared step makes no write for it."""
    test = session.test
    return session.locked((test.file, no_write_key(*deed.step, test.row))) is not None


async def _await_write(session: Session, deed: Deed) -> bool:
    """Give a debounced or slow write its time. Returns whether there was anything to wait for."""
    start_by = deed.ended + min(DEBOUNCE_SECONDS, session.stage.timeout)
    waited = False
    while True:
        expected, sent = _expected(session, deed), _sent(session)
        other = expected.replaced(sent)
        if expected.made(sent) or (deed.varies and other and other.step == expected.step):
            _note_write(session, deed, expected.made(sent))
            return waited
        if not _is_answer_due(session, expected, sent) and (other or time.monotonic() > start_by):
            return waited
        waited = True
        await asyncio.sleep(0.02)
        await _read_mutations(session, deed)


def _is_answer_due(session: Session, expected: ExpectedWrites, sent: list[Sent]) -> bool:
    """Only the first attempt counts, or a page that retries would be waited for without end."""
    pending = [each for each in expected.attempts(sent) if each.state == "pending"]
    longest = ANSWER_FACTOR * session.stage.timeout
    return bool(pending) and time.monotonic() < expected.attempts(sent)[0].at + longest


def _note_write(session: Session, deed: Deed, made: Sent | None) -> None:
    deed.owes_write = False
    session.outcome.wrote.add(deed.step)
    if made and made.step not in (None, deed.record.number):
        _warn(session, deed, f"{made.write.request} is now sent by step {made.step}")


async def _require_writes(session: Session) -> None:
    """Wait for the locked writes that are still missing, and fail at the first that stays so."""
    owing = [deed for deed in session.past_deeds if deed.owes_write]
    while owing:
        await _read_mutations(session, owing[0])
        sent = _sent(session)
        for deed in owing:
            if made := _expected(session, deed).made(sent):
                _note_write(session, deed, made)
        owing = [deed for deed in owing if deed.owes_write]
        due = any(_is_answer_due(session, _expected(session, deed), sent) for deed in owing)
        if not due and time.monotonic() > session.past_deeds[-1].ended + session.stage.timeout:
            break
        await asyncio.sleep(0.02)
    for deed in owing:
        deed.owes_write = False
    for deed in owing:
        await _judge_missing_write(session, deed, len(owing))


async def _judge_missing_write(session: Session, deed: Deed, steps_waiting: int) -> None:
    expected, sent, outcome = _expected(session, deed), _sent(session), session.outcome
    was = ", ".join(dict.fromkeys(write.request for write in expected.writes))
    if other := expected.replaced(sent, steps_waiting):
        outcome.wrote.add(deed.step)
        if deed.heal or deed.step not in outcome.healed:  # otherwise the change is reported
            _warn(session, deed, f"it sent {was} when locked; now {other.write.request} is sent")
        if deed.locked:
            effect = deed.locked.effect.model_copy(update={"writes": []})
            outcome.healed.setdefault(deed.step, deed.locked.model_copy(update={"effect": effect}))
        return
    attempts = expected.attempts(sent)
    now = "; ".join(dict.fromkeys(f"{each.write.request} {each.answer}" for each in attempts))
    now = now or "it sends no write"
    failed = StepFailed(
        "effect",
        f"When it was locked, this step sent {was}, which succeeded. Now {now}. "
        "If that is meant, delete the step's entry from its lock and run the test again",
        at=deed.record,
        expected=was,
        actual=now,
    )
    test, may_be_meant = session.test, not any(each.broken for each in attempts)
    is_new_user = deed.step[0] != test.file and test.locks.get(test.file, NO_LOCK) is NO_LOCK
    if may_be_meant and is_new_user:
        _warn(session, deed, f"it sent {was} for the test that locked it; here {now}")
        outcome.without_write.add(deed.step)
    elif may_be_meant and deed.varies:
        record = deed.record
        failed.failure.step, failed.failure.file = record.number, record.file
        failed.failure.line = record.line
        record.screenshot = session.folder.keep("failure.jpg", await session.photograph())
        outcome.unwritten[deed.step] = failed.failure
    else:
        raise failed


def _expected(session: Session, deed: Deed) -> ExpectedWrites:
    record = deed.record
    merged_with = {
        later.record.number
        for later in session.past_deeds
        if later.started > deed.started
        and (record.verb in FIELD_VERBS or later.record.words == record.words)
    }
    writes = deed.locked.effect.accepted if deed.locked else []
    return ExpectedWrites(writes, record.number, deed.started, merged_with)


def _sent(session: Session) -> list[Sent]:
    """Every write of the visit so far, with the action that caused it."""
    deeds, traffic, app_url = session.past_deeds, session.traffic, session.stage.app.url
    causes = {id(exchange): deed for deed in deeds for exchange in deed.exchanges}
    arrivals = [exchange.started for exchange in traffic.exchanges if exchange.navigates]

    def action_before(moment: float) -> Deed | None:
        """None where a document was loaded since then."""
        deed = next((deed for deed in reversed(deeds) if deed.started <= moment), None)
        return None if deed is None or any(deed.started < at < moment for at in arrivals) else deed

    sent = []
    for exchange in traffic.exchanges:
        request = exchange.request
        if not is_write(request.method) or not is_own(request.url, app_url):
            continue
        cause, before = causes.get(id(exchange)), action_before(exchange.started)
        general = (cause or before or deeds[-1]).general
        write = effects.write_of(request.method, request.url, exchange.body, general)
        if write is None or exchange.status in (307, 308):  # the request is sent again
            continue
        problem = None if exchange.mocked else _problem(session, exchange)
        pending = exchange.status is None and exchange.ended is None
        sent.append(
            Sent(
                write,
                exchange.started,
                "succeeded" if problem is None else "pending" if pending else "failed",
                problem or "",
                step=cause.record.number if cause else None,
                expected=cause is not None and _is_as_locked(write, cause),
                incidental=request.resource_type not in WAITED_FOR or not (cause or before),
                broken=(exchange.status or 500) >= 500,
            )
        )
    for message in traffic.messages:
        if message.sent and is_own(message.url, app_url):
            before = action_before(message.at)
            cause = before if before and message.at <= before.ended + QUIET else None
            sent.append(
                Sent(
                    Write(request="a WebSocket message"),
                    message.at,
                    step=cause.record.number if cause else None,
                    # A lock holds no messages, so only one that took a write's place is new.
                    expected=cause is not None and not cause.owes_write,
                    incidental=cause is None,
                    shape=message.shape,
                )
            )
    return sent


def _is_as_locked(write: Write, deed: Deed) -> bool:
    return deed.locked is None or any(
        was.request == write.request and was.choices.keys() <= write.choices.keys()
        for was in deed.locked.effect.writes
    )


def _problem(session: Session, exchange: Exchange) -> str | None:
    """Why a write has not succeeded, or None if it has."""
    if any(exchange is each for deed in session.past_deeds for each in deed.rejected):
        return "is answered with errors"
    if exchange.status is not None:
        return f"gets {exchange.status}" if exchange.status >= 400 else None
    if exchange.error and "ABORTED" not in exchange.error:
        return f"fails with {exchange.error}"
    # A page that sends a write and leaves at once never hears the answer.
    left = any(
        each.navigates and each is not exchange and each.started < exchange.started + QUIET
        for each in session.traffic.since(exchange.started)
    )
    if left or exchange.request.resource_type == "ping":
        return None
    return "is cancelled" if exchange.error else "gets no answer"


async def _read_mutations(session: Session, deed: Deed) -> None:
    """GraphQL refuses a mutation in the body of an answer whose status is 200."""
    for exchange in session.traffic.since(deed.started):
        known = any(exchange is each for each in deed.rejected)
        if exchange.response and exchange.ended and not known and "mutation" in exchange.body:
            with suppress(Error, ValueError):  # the page has left, or it is not JSON
                if effects.is_rejection(await exchange.response.json()):
                    deed.rejected.append(exchange)


# Guesses


def _judge(deed: Deed, heal: Heal, effect: Effect) -> None:
    if deed.locked is None:
        return
    difference = effects.difference(deed.locked.effect, effect)
    if deed.guessed:
        _veto(deed, difference)
    if effect != Effect() and difference is None:
        heal.evidence.append(f"the same effect: it sends {effects.describe(effect)}")
    heal.verified = not deed.guessed


def _veto_stopped(session: Session) -> None:
    """A request that had to be stopped counts against the latest guess."""
    guesses = [deed for deed in session.past_deeds if deed.guessed and deed.heal]
    stopped = session.outcome.stopped
    if stopped and guesses and not any(deed.heal and deed.heal.vetoed for deed in guesses):
        _veto(guesses[-1], f"it leads to {stopped[0].what}, which was stopped in the browser")


def _veto(deed: Deed, difference: str | None) -> None:
    if difference and deed.heal:
        deed.heal.verified, deed.heal.vetoed = False, True
        deed.heal.evidence.append(f"vetoed: {difference}")
        message = f"The locked element is gone, and {deed.heal.new} is not the same: {difference}"
        raise StepFailed("missing", message, at=deed.record, expected=deed.record.words)


def _note_delivery(session: Session, field: Deed, sent: Effect) -> None:
    old = field.locked and field.locked.element
    name = old.attributes.get("name", "") if old and field.record.verb == "fill" else ""
    for write in sent.writes:
        if write.choices.get(name) == VALUE:
            session.outcome.delivered[field.step] = f"{write.request} still sends it as {name}"
        if not write.refused:
            session.outcome.wrote.add(field.step)


def _unsubmitted_guesses(session: Session) -> list[Deed]:
    found = []
    for deed in reversed(session.past_deeds):
        if deed.locked and deed.locked.effect.writes:
            break
        if deed.guessed and deed.record.verb in FIELD_VERBS:
            found.append(deed)
    return found


# What an action caused


def _caused_by(deed: Deed, exchanges: list[Exchange]) -> Iterator[Exchange]:
    horizon = deed.ended + QUIET
    for exchange in exchanges:
        if exchange.started > horizon:
            return
        if exchange.request.resource_type in WAITED_FOR:
            yield exchange
            if exchange.navigates and not 300 <= (exchange.status or 0) < 400:
                return  # what the next page does as it loads is its own doing
            horizon = max(horizon, (exchange.ended or exchange.started) + QUIET)


def _effect(session: Session, deed: Deed) -> Effect:
    earlier = [e for e in session.traffic.exchanges if e.started < deed.started]
    own = [e for e in deed.exchanges if is_own(e.request.url, session.stage.app.url)]
    writes = _writes(session, deed, own, background_routes(session, deed.started))
    before, after = (
        effects.path_pattern(url, deed.general) for url in (deed.url, session.page.url)
    )
    if writes or after != before or deed.record.verb in FIELD_VERBS:
        return Effect(writes=writes, led_to=after if after != before else None)
    seen = {exchange.route for exchange in earlier}
    for request in (exchange.request for exchange in own if exchange.route not in seen):
        if request.method == "GET" and request.resource_type in ("fetch", "xhr"):
            return Effect(read=f"GET {effects.path_pattern(request.url, deed.general)}")
    return Effect()


def background_routes(session: Session, before: float) -> set[str]:
    """The routes of polls and pings, which the page has sent by itself."""
    caused = {id(exchange) for past in session.past_deeds for exchange in past.exchanges}
    return {
        exchange.route
        for exchange in session.traffic.exchanges
        if exchange.started < before and id(exchange) not in caused
    }


def _writes(
    session: Session, deed: Deed, exchanges: list[Exchange], background: set[str]
) -> list[Write]:
    writes = []
    for exchange in exchanges:
        # GraphQL has one route for everything.
        if (
            exchange.route in background
            and not exchange.navigates
            and "mutation" not in exchange.body
        ):
            continue
        request = exchange.request
        if write := effects.write_of(request.method, request.url, exchange.body, deed.general):
            write = write.model_copy(update={"refused": _problem(session, exchange) is not None})
            if write not in writes:
                writes.append(write)
    return sorted(writes, key=lambda write: write.request)
