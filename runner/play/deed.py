"""An action's account. It stays open until the next action, so that a toast is not missed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.browser.traffic import WAITED_FOR, Exchange
from runner.heal import effect as effects
from runner.heal.fingerprint import VALUE, Generaliser
from runner.play.session import Session, StepFailed
from runner.play.stage import StepId
from runner.requests import is_own
from runner.result.attempt import Heal, StepRecord
from runner.suite.lock import Effect, Entry, Write

QUIET = 0.4
"""A request that starts this soon after the action, or after its last request, is its doing.

It lies between the usual debounces of 300 and 500 ms, so that neither is locked only sometimes.
"""
FIELD_VERBS = ("fill", "select", "check", "uncheck", "upload")


@dataclass
class Deed:
    step: StepId
    record: StepRecord
    general: Generaliser
    url: str
    locked: Entry | None
    draft: Entry | None = None
    """Its new lock entry, but for the effect. None where the locked one hit."""
    heal: Heal | None = None
    guessed: bool = False
    doubted: bool = False
    started: float = field(default_factory=time.monotonic)
    ended: float = 0
    exchanges: list[Exchange] = field(default_factory=list)


async def conclude(session: Session, *, last: bool = False) -> None:
    """Let the last action's requests finish, then record or judge its effect."""
    deed, session.deed = session.deed, None
    fields = _unsubmitted_guesses(session)
    measured = deed is not None and (deed.draft is not None or deed.doubted or bool(fields))
    # Typing rarely sends anything, and an app may save a draft if we linger over it.
    quiet = QUIET / 8 if deed and deed.record.verb == "fill" else QUIET
    await session.traffic.settle(session.stage.timeout, quiet=quiet if measured else 0)
    await session.arrive()
    if deed is None:
        return
    deed.exchanges = list(_caused_by(deed, session.traffic.since(deed.started)))
    session.past_deeds.append(deed)
    if not measured and not any((e.status or 0) >= 500 for e in deed.exchanges):
        return
    effect = _effect(session, deed)
    if deed.locked and deed.locked.effect.writes:
        # What a guessed field holds only shows when the form is sent.
        for earlier in fields:
            _veto(earlier, effects.difference(deed.locked.effect, effect, fields=True))
            _note_delivery(session, earlier, deed.locked.effect)
    if deed.doubted and deed.locked and (lost := effects.lost_writes(deed.locked.effect, effect)):
        message = f"The locked element is gone, and another has taken its name: {lost}"
        raise StepFailed("missing", message, at=deed.record, expected=deed.record.words)
    if deed.draft is None:
        for write in (write for write in effect.writes if write.refused):
            session.attempt.warnings.append(f"step {deed.record.number}: {write.request} failed")
    elif deed.heal is None:
        session.outcome.entries.setdefault(
            deed.step, deed.draft.model_copy(update={"effect": effect})
        )
    else:
        _judge(deed, deed.heal, effect)
        session.outcome.healed[deed.step] = deed.draft.model_copy(update={"effect": effect})


def _judge(deed: Deed, heal: Heal, effect: Effect) -> None:
    if deed.locked is None:
        return
    old = deed.locked.effect
    _veto(deed, (effects.difference if deed.guessed else effects.lost_writes)(old, effect))
    if effect != Effect() and effects.difference(old, effect) is None:
        heal.evidence.append(f"the same effect: it sends {effects.describe(effect)}")
    heal.verified = not deed.guessed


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


def _unsubmitted_guesses(session: Session) -> list[Deed]:
    found = []
    for deed in reversed(session.past_deeds):
        if deed.locked and deed.locked.effect.writes:
            break
        if deed.guessed and deed.record.verb in FIELD_VERBS:
            found.append(deed)
    return found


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
    caused = {id(exchange) for past in session.past_deeds for exchange in past.exchanges}
    writes = _writes(deed, own, {e.route for e in earlier if id(e) not in caused})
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


def _writes(deed: Deed, exchanges: list[Exchange], background: set[str]) -> list[Write]:
    """`background` are the routes of polls and pings, which the page sends by itself."""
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
        status = 599 if exchange.error and "ABORTED" not in exchange.error else exchange.status
        write = effects.write_of(request.method, request.url, exchange.body, status, deed.general)
        if write and write not in writes:
            writes.append(write)
    return sorted(writes, key=lambda write: write.request)
