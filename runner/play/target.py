"""Getting an action to its element: wait for it, heal or guess if it is gone, and keep account."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from runner.evidence.folder import PORTRAITS, EvidenceFolder, portrait_name
from runner.heal.guess import Guess
from runner.heal.likeness import identity
from runner.heal.locate import Found
from runner.page.answers import Candidate, Match
from runner.page.lens import STALE, Query, Wants
from runner.play.deed import Deed
from runner.play.evidence import MOST_CONTROLS
from runner.play.find import Search
from runner.play.guard import start_guard, why_unguardable
from runner.play.session import Session, StepFailed
from runner.play.stage import Pin
from runner.result.attempt import Element, Heal
from runner.suite.lock import Entry
from runner.suite.steps import Targeted

Act = Callable[[Candidate], Awaitable[None]]


async def act_on_target(
    session: Session, step: Targeted, deed: Deed, wants: Wants, act: Act
) -> None:
    pin = session.plan.pins.get(deed.step)
    entry = pin.entries[deed.step] if pin else deed.locked
    words = session.variables.expand(step.words)
    query = Query(words, wants, session.expand(step.within), session.expand(step.selector))
    search = Search(session, query, deed.general, entry)
    obstacle = None
    async for found in search.sightings(lambda: _hover_scope(session, query)):
        if obstacle := await _obstacle(session, step, found.candidate):
            continue
        with suppress(_Redrawn):
            if pin and pin.heal:
                plain = replace(search, entry=deed.locked)
                if unguessed := await plain.glance():
                    return await _take(plain, deed, unguessed, act)
                return await _try(session, deed, pin, found.candidate, act)
            return await _take(search, deed, found, act)
    if obstacle:
        raise StepFailed("blocked", obstacle, expected=words)
    if step.optional:
        session.record.status, session.deed = "skipped", None
        return session.note("optional, and not on the page")
    return await _last_resort(search, deed, act)


async def _last_resort(search: Search, deed: Deed, act: Act) -> None:
    session = search.session
    late = await search.after_the_deadline(may_guess=session.stage.options.guess)
    with suppress(_Redrawn):
        if isinstance(late, Found):
            return await _take(search, deed, late, act)
        if late:
            heal = await _heal(session, deed, late)
            pin = Pin({deed.step: await search.entry_for(late.candidate)}, heal)
            session.outcome.guesses[deed.step] = pin
            if late.objection:
                heal.evidence.append(f"not tried: {late.objection}")
            elif session.plan.guessing:
                return await _try(session, deed, pin, late.candidate, act)
            elif not session.plan.guarded:
                session.outcome.wants_a_try = True
            elif risk := await _risk(search, deed, late.candidate):
                heal.evidence.append(f"not tried: the app's data is not disposable, and {risk}")
            else:
                await _keep_failure(search, deed)
                return await _try(session, deed, pin, late.candidate, act)
    raise await search.missing()


async def _risk(search: Search, deed: Deed, candidate: Candidate) -> str | None:
    """Why stopping requests would not make this guess safe."""
    memory = search.memory(await search.survey())
    if memory is None:
        return "no lock says what the step may send"
    # A lock holds no record ids, so the same write to another record would get through.
    if memory.has_left(candidate) and (memory.entry.effect.writes or candidate.destination):
        return "in another section it may act on another record"
    if candidate.row and not memory.scoped:
        return "in a row it may act on another record"
    return await why_unguardable(search.session)


async def _keep_failure(search: Search, deed: Deed) -> None:
    """Note how the attempt fails without the guess, which stands unless the guess is proven."""
    session, record = search.session, deed.record
    if session.outcome.missing is None:
        failure = session.outcome.missing = (await search.missing()).failure
        failure.step, failure.file, failure.line = record.number, record.file, record.line
        survey = await search.survey(everything=True)
        failure.controls = [c.element() for c in survey.candidates if c.seen][:MOST_CONTROLS]
        page = await session.look(session.lens.read())
        record.text = session.stage.redact.cut(page.text, 10_000)
        record.screenshot = session.folder.keep("missing.jpg", await session.photograph())


async def _take(search: Search, deed: Deed, found: Found, act: Act) -> None:
    session, candidate = search.session, found.candidate
    options = session.stage.options
    deed.draft, deed.heal = None, None
    if deed.locked is None or deed.locked.element is None or found.changed:
        deed.draft = await search.entry_for(candidate)
    if found.changed:
        deed.heal = await _heal(
            session, deed, Guess(candidate, "words", "has the step's own words")
        )
    elif options.trace or (options.portraits and deed.draft):
        element = _element(deed.draft or deed.locked)
        if element:
            name = portrait_name(deed.step[0], deed.record.title, element)
            EvidenceFolder(session.stage.out, PORTRAITS).keep(
                name, await _picture(session, candidate)
            )
    await _perform(session, deed, candidate, act)
    if deed.heal:
        deed.record.status = "healed"
        session.outcome.heals.append(deed.heal)


async def _try(session: Session, deed: Deed, pin: Pin, candidate: Candidate, act: Act) -> None:
    assert pin.heal is not None
    if session.plan.guarded:
        await start_guard(session)
    deed.draft, deed.guessed = pin.entries[deed.step], True
    deed.heal = pin.heal.model_copy(deep=True, update={"step": deed.record.number, "vetoed": False})
    del deed.heal.evidence[1:]
    session.outcome.guesses[deed.step] = Pin(pin.entries, deed.heal)
    old, new = deed.locked and deed.locked.element, deed.draft.element
    if old and new and identity(old, new):
        session.renamed[session.variables.expand(deed.record.words).lower()] = deed.draft
    await _perform(session, deed, candidate, act)
    deed.record.status = "healed"


class _Redrawn(Exception):
    """The element was replaced before anything was done to it, so it is safe to look again."""


async def _perform(session: Session, deed: Deed, candidate: Candidate, act: Act) -> None:
    deed.started, deed.url = time.monotonic(), session.page.url
    try:
        await act(candidate)
    except Error as error:
        if STALE in error.message or "detached" in error.message.splitlines()[0]:
            raise _Redrawn from None
        raise


async def _obstacle(session: Session, step: Targeted, candidate: Candidate) -> str | None:
    if step.verb == "hover":
        return None
    if candidate.disabled or (candidate.readonly and step.verb == "fill"):
        return f"The {candidate} is " + ("disabled" if candidate.disabled else "read-only")
    if not candidate.seen and candidate.role != "file":
        await _hover(session, candidate)
        return f"The {candidate} is transparent, also under the pointer"
    return None


async def _hover_scope(session: Session, query: Query) -> None:
    """A row may show its buttons only under the pointer."""
    if query.within is None:
        return
    survey = await session.look(session.lens.survey(Query(query.within, within=query.within)))
    anchors = [c for c in survey.candidates if c.match <= Match.TEXT and not c.behind]
    if anchors:
        await _hover(session, min(anchors, key=lambda anchor: anchor.tag == "input"))


async def _hover(session: Session, candidate: Candidate) -> None:
    with suppress(Error):
        await session.lens.locator(candidate.frame, candidate.surface).hover(
            force=True, timeout=1000
        )


async def _heal(session: Session, deed: Deed, guess: Guess) -> Heal:
    new, record, model = guess.candidate.element(), deed.record, session.stage.model
    picture = await _picture(session, guess.candidate)
    new.picture = session.folder.keep(f"element-{record.number}.jpg", picture)
    return Heal(
        step=record.number,
        title=record.title,
        file=record.file,
        line=record.line,
        old=_element(deed.locked),
        new=new,
        found_by=guess.found_by,
        evidence=[f"it {guess.reason}"],
        model=model.usage.model if model and guess.found_by == "model" else None,
        tokens=guess.tokens,
    )


async def _picture(session: Session, candidate: Candidate) -> bytes | None:
    return await session.photograph(session.lens.locator(candidate.frame, candidate.surface))


def _element(entry: Entry | None) -> Element | None:
    old = entry and entry.element
    return Element(role=old.role, name=old.name, section=old.section) if old else None
