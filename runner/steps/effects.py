"""Records what an action causes, up to the next action, and compares that with its lock."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

from playwright.async_api import Error

from runner.browser.traffic import WAITED_FOR, Exchange
from runner.heal import effects
from runner.heal.effects import ExpectedWrites, Sent
from runner.heal.fingerprint import VALUE
from runner.requests import is_own, is_write
from runner.result import Heal
from runner.steps.action_record import ActionRecord
from runner.steps.session import Session, StepFailed
from runner.suite.lock import NO_LOCK, Effect, LockEntry, Write, no_write_key

QUIET = 0.4
"""A request that starts this soon after an action or its last request counts as caused by it.

It lies between the usual debounces of 300 and 500 ms, so that neither is locked only sometimes.
"""
DEBOUNCE_SECONDS = 2
"""How long the next action waits for a locked write to start, since leaving would lose it."""
ANSWER_FACTOR = 3
"""A locked write that has started gets this many step timeouts to be answered."""


async def close_action(session: Session, *, last: bool = False) -> None:
    """Let the last action's requests finish, then record or judge its effect.

    A locked write may come with a later step, so it is only missed after the `last` one.
    """
    action, session.action = session.action, None
    if action is None:
        await session.traffic.settle(session.timeout)
        await session.arrive()
    else:
        fields = _unsubmitted_guesses(session)
        session.past_actions.append(action)
        try:
            await _close(session, action, fields)
        finally:
            action.closed = True
    if last:
        await _require_writes(session)


async def _close(session: Session, action: ActionRecord, fields: list[ActionRecord]) -> None:
    measured = action.draft is not None or bool(fields)
    effect = await _observe(session, action, linger=measured)
    if action.locked and not action.guessed and _must_write(session, action, action.locked):
        locked = {write.request for write in action.locked.effect.accepted}
        action.owes_write = True
        if any(write.request in locked for write in effect.accepted):
            _note_write(session, action, None)
        elif await _await_write(session, action):
            effect = await _observe(session, action, linger=False)
    _veto_stopped(session)
    if action.locked and action.locked.effect.writes:
        # What a guessed field holds only shows when the form is sent.
        for earlier in fields:
            _veto(earlier, effects.difference(action.locked.effect, effect, fields=True))
            _note_delivery(session, earlier, action.locked.effect)
    if action.draft is None:
        await _report_change(session, action, effect)
    elif action.heal is None:
        _keep_new_entry(session, action, action.draft.model_copy(update={"effect": effect}))
    else:
        _judge(action, action.heal, effect)
        session.outcome.healed[action.step] = action.draft.model_copy(update={"effect": effect})


async def _observe(session: Session, action: ActionRecord, *, linger: bool) -> Effect:
    """Wait for the action's requests. With `linger`, also for those that a short timer starts."""
    # Typing rarely sends anything, and an app may save a draft if we linger over it.
    quiet = QUIET / 8 if action.record.verb == "fill" else QUIET
    await session.traffic.settle(action.timeout, quiet=quiet if linger else 0)
    await session.arrive()
    action.exchanges = list(_caused_by(action, session.traffic.since(action.started)))
    await _read_mutations(session, action)
    return _effect(session, action)


def _keep_new_entry(session: Session, action: ActionRecord, entry: LockEntry) -> None:
    """Keep a new lock entry. If the step runs several times, keep the run that wrote."""
    outcome = session.outcome
    if entry.effect.accepted and not outcome.entries.get(action.step, LockEntry()).effect.accepted:
        outcome.entries[action.step] = entry
    outcome.entries.setdefault(action.step, entry)
    if not entry.effect.accepted and not action.idle:
        outcome.without_write.add(action.step)


async def _report_change(session: Session, action: ActionRecord, effect: Effect) -> None:
    """Warn of a locked step that does something else now, and prepare its entry for `--update`."""
    locked = action.locked
    if locked is None or action.idle or action.varies or _is_exempt(session, action):
        return
    if not effects.change(locked.effect, effect):
        return
    effect = await _observe(session, action, linger=True)
    # A write that is missing altogether is reported when the steps are over.
    lost = locked.effect.accepted and not effect.accepted
    if not lost and (change := effects.change(locked.effect, effect)):
        _warn(session, action, change)
        session.outcome.healed[action.step] = locked.model_copy(update={"effect": effect})


def _warn(session: Session, action: ActionRecord, message: str) -> None:
    session.attempt.warnings.append(f"step {action.record.number}: {message}")


# Locked writes


def _must_write(session: Session, action: ActionRecord, locked: LockEntry) -> bool:
    """Whether the action has to repeat a write that its lock records.

    Control runs are exempt since they omit a step, and walks since they have no last step.
    """
    judged = session.plan.omit is None and session.plan.purpose != "walk"
    wrote = bool(locked.effect.accepted)
    return judged and wrote and not action.idle and not _is_exempt(session, action)


def _is_exempt(session: Session, action: ActionRecord) -> bool:
    """Whether the test's own lock says that this shared step makes no write for it."""
    test = session.test
    return session.locked((test.file, no_write_key(*action.step, test.row))) is not None


async def _await_write(session: Session, action: ActionRecord) -> bool:
    """Give a debounced or slow write its time. Returns whether there was anything to wait for."""
    start_by = action.ended + min(DEBOUNCE_SECONDS, action.timeout)
    waited = False
    while True:
        expected, sent = _expected(session, action), _sent(session)
        other = expected.replaced(sent)
        if expected.made(sent) or (action.varies and other and other.step == expected.step):
            _note_write(session, action, expected.made(sent))
            return waited
        if not _is_answer_due(action, expected, sent) and (other or time.monotonic() > start_by):
            return waited
        waited = True
        await asyncio.sleep(0.02)
        await _read_mutations(session, action)


def _is_answer_due(action: ActionRecord, expected: ExpectedWrites, sent: list[Sent]) -> bool:
    """Whether an expected write is under way and still has time to be answered.

    The time counts from the first attempt, since a page may retry without end.
    """
    pending = [each for each in expected.attempts(sent) if each.state == "pending"]
    longest = ANSWER_FACTOR * action.timeout
    return bool(pending) and time.monotonic() < expected.attempts(sent)[0].at + longest


def _note_write(session: Session, action: ActionRecord, made: Sent | None) -> None:
    action.owes_write = False
    session.outcome.wrote.add(action.step)
    if made and made.step not in (None, action.record.number):
        _warn(session, action, f"{made.write.request} is now sent by step {made.step}")


async def _require_writes(session: Session) -> None:
    """Wait for the locked writes that are still missing, and fail at the first that stays so."""
    owing = [action for action in session.past_actions if action.owes_write]
    while owing:
        await _read_mutations(session, owing[0])
        sent = _sent(session)
        for action in owing:
            if made := _expected(session, action).made(sent):
                _note_write(session, action, made)
        owing = [action for action in owing if action.owes_write]
        due = any(_is_answer_due(action, _expected(session, action), sent) for action in owing)
        seconds = max((action.timeout for action in owing), default=0)
        if not due and time.monotonic() > session.past_actions[-1].ended + seconds:
            break
        await asyncio.sleep(0.02)
    for action in owing:
        action.owes_write = False
    for action in owing:
        await _judge_missing_write(session, action, len(owing))


async def _judge_missing_write(session: Session, action: ActionRecord, steps_waiting: int) -> None:
    expected, sent, outcome = _expected(session, action), _sent(session), session.outcome
    was = ", ".join(dict.fromkeys(write.request for write in expected.writes))
    if other := expected.replaced(sent, steps_waiting):
        outcome.wrote.add(action.step)
        if action.heal or action.step not in outcome.healed:  # otherwise the change is reported
            _warn(session, action, f"it sent {was} when locked; now {other.write.request} is sent")
        if action.locked:
            effect = action.locked.effect.model_copy(update={"writes": []})
            outcome.healed.setdefault(
                action.step, action.locked.model_copy(update={"effect": effect})
            )
        return
    attempts = expected.attempts(sent)
    now = "; ".join(dict.fromkeys(f"{each.write.request} {each.answer}" for each in attempts))
    now = now or "it sends no write"
    failed = StepFailed(
        "effect",
        f"When it was locked, this step sent {was}, which succeeded. Now {now}. "
        "If that is meant, delete the step's entry from its lock and run the test again",
        at=action.record,
        expected=was,
        actual=now,
    )
    test, may_be_meant = session.test, not any(each.broken for each in attempts)
    is_new_user = action.step[0] != test.file and test.locks.get(test.file, NO_LOCK) is NO_LOCK
    if may_be_meant and is_new_user:
        _warn(session, action, f"it sent {was} for the test that locked it; here {now}")
        outcome.without_write.add(action.step)
    elif may_be_meant and action.varies:
        record = action.record
        failed.failure.step, failed.failure.file = record.number, record.file
        failed.failure.line = record.line
        record.screenshot = session.folder.keep("failure.jpg", await session.photograph())
        outcome.unwritten[action.step] = failed.failure
    else:
        raise failed


def _expected(session: Session, action: ActionRecord) -> ExpectedWrites:
    record = action.record
    merged_with = {
        later.record.number
        for later in session.past_actions
        if later.started > action.started
        and (action.sets_field or later.record.words == record.words)
    }
    writes = action.locked.effect.accepted if action.locked else []
    return ExpectedWrites(writes, record.number, action.started, merged_with)


def _sent(session: Session) -> list[Sent]:
    """Every write of the visit so far, with the action that caused it."""
    actions, traffic, app_url = session.past_actions, session.traffic, session.run_context.app.url
    causes = {id(exchange): action for action in actions for exchange in action.exchanges}
    arrivals = [exchange.started for exchange in traffic.exchanges if exchange.navigates]

    def action_before(moment: float) -> ActionRecord | None:
        """The last action before `moment`, or None if a document has loaded since."""
        action = next((action for action in reversed(actions) if action.started <= moment), None)
        return (
            None
            if action is None or any(action.started < at < moment for at in arrivals)
            else action
        )

    sent = []
    for exchange in traffic.exchanges:
        request = exchange.request
        if not is_write(request.method) or not is_own(request.url, app_url):
            continue
        cause, before = causes.get(id(exchange)), action_before(exchange.started)
        general = (cause or before or actions[-1]).general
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


def _is_as_locked(write: Write, action: ActionRecord) -> bool:
    return action.locked is None or any(
        was.request == write.request and was.choices.keys() <= write.choices.keys()
        for was in action.locked.effect.writes
    )


def _problem(session: Session, exchange: Exchange) -> str | None:
    """Why a write has not succeeded, or None if it has."""
    if any(exchange is each for action in session.past_actions for each in action.rejected):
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


async def _read_mutations(session: Session, action: ActionRecord) -> None:
    """Note rejected GraphQL mutations, which have status 200 and errors in their body."""
    for exchange in session.traffic.since(action.started):
        known = any(exchange is each for each in action.rejected)
        if exchange.response and exchange.ended and not known and "mutation" in exchange.body:
            with suppress(Error, ValueError):  # the page has left, or it is not JSON
                if effects.is_rejection(await exchange.response.json()):
                    action.rejected.append(exchange)


# Guesses


def _judge(action: ActionRecord, heal: Heal, effect: Effect) -> None:
    if action.locked is None:
        return
    difference = effects.difference(action.locked.effect, effect)
    if action.guessed:
        _veto(action, difference)
    if effect != Effect() and difference is None:
        heal.evidence.append(f"the same effect: it sends {effects.describe(effect)}")
    heal.verified = not action.guessed


def _veto_stopped(session: Session) -> None:
    """Veto the latest guess if the write guard had to stop a request."""
    guesses = [action for action in session.past_actions if action.guessed and action.heal]
    stopped = session.outcome.stopped
    if stopped and guesses and not any(action.heal and action.heal.vetoed for action in guesses):
        _veto(guesses[-1], f"it leads to {stopped[0].what}, which was stopped in the browser")


def _veto(action: ActionRecord, difference: str | None) -> None:
    if difference and action.heal:
        action.heal.verified, action.heal.vetoed = False, True
        action.heal.evidence.append(f"vetoed: {difference}")
        message = f"The locked element is gone, and {action.heal.new} is not the same: {difference}"
        raise StepFailed("missing", message, at=action.record, expected=action.record.words)


def _note_delivery(session: Session, field: ActionRecord, sent: Effect) -> None:
    old = field.locked and field.locked.element
    name = old.attributes.get("name", "") if old and field.record.verb == "fill" else ""
    for write in sent.writes:
        if write.choices.get(name) == VALUE:
            session.outcome.delivered[field.step] = f"{write.request} still sends it as {name}"
        if not write.refused:
            session.outcome.wrote.add(field.step)


def _unsubmitted_guesses(session: Session) -> list[ActionRecord]:
    found = []
    for action in reversed(session.past_actions):
        if action.locked and action.locked.effect.writes:
            break
        if action.guessed and action.sets_field:
            found.append(action)
    return found


# What an action caused


def _caused_by(action: ActionRecord, exchanges: list[Exchange]) -> Iterator[Exchange]:
    horizon = action.ended + QUIET
    for exchange in exchanges:
        if exchange.started > horizon:
            return
        if exchange.request.resource_type in WAITED_FOR:
            yield exchange
            if exchange.navigates and not 300 <= (exchange.status or 0) < 400:
                return  # what the next page does as it loads is its own doing
            horizon = max(horizon, (exchange.ended or exchange.started) + QUIET)


def _effect(session: Session, action: ActionRecord) -> Effect:
    earlier = [e for e in session.traffic.exchanges if e.started < action.started]
    own = [e for e in action.exchanges if is_own(e.request.url, session.run_context.app.url)]
    writes = _writes(session, action, own, background_routes(session, action.started))
    before, after = (
        effects.path_pattern(url, action.general) for url in (action.url, session.page.url)
    )
    if writes or after != before or action.sets_field:
        return Effect(writes=writes, led_to=after if after != before else None)
    seen = {exchange.route for exchange in earlier}
    for request in (exchange.request for exchange in own if exchange.route not in seen):
        if request.method == "GET" and request.resource_type in ("fetch", "xhr"):
            return Effect(read=f"GET {effects.path_pattern(request.url, action.general)}")
    return Effect()


def background_routes(session: Session, before: float) -> set[str]:
    """The routes of polls and pings, which the page has sent by itself."""
    caused = {id(exchange) for past in session.past_actions for exchange in past.exchanges}
    return {
        exchange.route
        for exchange in session.traffic.exchanges
        if exchange.started < before and id(exchange) not in caused
    }


def _writes(
    session: Session, action: ActionRecord, exchanges: list[Exchange], background: set[str]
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
        if write := effects.write_of(request.method, request.url, exchange.body, action.general):
            write = write.model_copy(update={"refused": _problem(session, exchange) is not None})
            if write not in writes:
                writes.append(write)
    return sorted(writes, key=lambda write: write.request)
