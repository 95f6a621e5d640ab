"""Finds the element that a step acts on: by its lock, by its words, by a guess or by the model."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from playwright.async_api import Error

from runner import model as questions
from runner.browser.inspector import Candidate, Match, Query, SearchResult, Wants
from runner.browser.isolated_world import STALE
from runner.evidence.pictures import PORTRAITS, EvidenceFolder, portrait_name
from runner.heal import guess as guessing
from runner.heal.fingerprint import Normalizer, identity, name_likeness
from runner.heal.guess import Guess
from runner.heal.locate import Found, LockedElement, Tie, by_words, new_entry
from runner.heal.meaning import changed_meaning
from runner.model import ModelError
from runner.result import Element, Heal
from runner.steps.context import Pin
from runner.steps.effects import ActionRecord
from runner.steps.evidence import MAX_REPORTED_CONTROLS
from runner.steps.session import Session, StepFailed
from runner.steps.write_guard import start_guard, why_unguardable
from runner.suite.lock import LockEntry
from runner.suite.steps import Targeted

MAX_CANDIDATES = 150


@dataclass(frozen=True)
class Search:
    """One target, with what is known of it."""

    session: Session
    query: Query
    general: Normalizer
    entry: LockEntry | None = None

    async def sightings(
        self, coax: Callable[[], Awaitable[None]] | None = None
    ) -> AsyncIterator[Found]:
        """The element each time that it is seen, until the deadline. Fails on a lasting tie.

        `coax` is called now and then, while the scope is there and the element stays away.
        """
        misses = 0
        async for last in self.session.polling():
            survey = await self.survey()
            found = self.among(survey)
            if isinstance(found, Tie) and last:
                raise ambiguous(self.query, found)
            if isinstance(found, Found) and (last or not survey.loading):
                yield found
            misses += found is None and survey.scoped
            if coax and found is None and misses % 6 == 3:
                await coax()

    async def glance(self) -> Found | None:
        """The element, if it is there right now."""
        found = self.among(await self.survey())
        return found if isinstance(found, Found) else None

    def among(self, survey: SearchResult) -> Found | Tie | None:
        """What the lock knows outranks the words."""
        remembered = self.remembered(survey)
        return remembered.locate() if remembered else by_words(survey)

    async def survey(self, *, everything: bool = False) -> SearchResult:
        query = replace(self.query, everything=MAX_CANDIDATES if everything else 0)
        if self.entry and self.entry.element:
            name = self.general.pattern(self.entry.element.name)
            query = replace(query, locked_name=name, locked_selector=self.entry.selector)
        return await self.session.look(self.session.inspector.survey(query))

    def remembered(self, survey: SearchResult) -> LockedElement | None:
        if self.entry is None or self.entry.element is None:
            return None
        return LockedElement(
            self.entry, self.entry.element, survey, self.general, bool(self.query.within)
        )

    async def entry_for(self, candidate: Candidate) -> LockEntry:
        return new_entry(candidate, await self.survey(everything=True), self.general)

    async def after_the_deadline(self, *, may_guess: bool) -> Found | Guess | None:
        remembered = self.remembered(survey := await self.survey(everything=True))
        if remembered:
            found = remembered.elsewhere()
            if isinstance(found, Tie):
                raise ambiguous(self.query, found)
            if found:
                return guessing.moved(remembered, found.candidate) or found
        if not may_guess:
            return None
        return (guessing.nearest(remembered) if remembered else None) or await self._ask(
            survey, remembered
        )

    async def _ask(self, survey: SearchResult, remembered: LockedElement | None) -> Guess | None:
        model = self.session.run_context.model
        offered = guessing.admissible(remembered) if remembered else survey.candidates
        if model is None or not offered:
            return None
        before = model.usage.tokens
        old = (
            f'{remembered.old.role} "{remembered.old.name}" in "{remembered.old.section}"'
            if remembered
            else None
        )
        try:
            candidate, reason = await questions.pick(model, self.session.record.title, old, offered)
        except ModelError as error:
            self.session.warn(f"no help from the model: {error}")
            return None
        if candidate is None:
            self.session.note(f"the model says that it is gone: {reason}")
            return None
        if remembered:
            objection = guessing.objection(remembered, candidate)
        else:
            change = changed_meaning(self.query.words, candidate.name)
            objection = change and f"its name changes {change}"
        return Guess(
            candidate, "model", f"was picked: {reason}", objection, model.usage.tokens - before
        )

    async def missing(self) -> StepFailed:
        query = self.query
        survey = await self.session.look(
            self.session.inspector.survey(
                Query(query.words, within=query.within, everything=MAX_CANDIDATES)
            )
        )
        if not survey.scoped:
            return no_scope(query.within)
        near = sorted(survey.candidates, key=lambda c: -name_likeness(query.words, c.name))
        names = list(dict.fromkeys(str(c.element()) for c in near if c.name))[:5]
        where = f' in "{query.within}"' if query.within else ""
        kind = {"text": " to type into", "choice": " to check", "field": " that is a field"}
        message = f'Found no "{query.words}"{kind.get(query.wants, "")}{where}.'
        if self.entry and (old := self.entry.element):
            message += f' It was a {old.role} "{old.name}"' if old.name else f" It was a {old.role}"
            message += f' in "{old.section}".' if old.section else "."
        if query.selector and not any(
            c.match == Match.SELECTOR for c in (await self.survey()).candidates
        ):
            message += f" The selector `{query.selector}` matches nothing."
        if survey.hidden:
            message += " The page has it, but hidden: is it in a menu or tab that is not open?"
        message += f" Nearest: {', '.join(names)}" if names else ""
        return StepFailed("missing", message, expected=query.words, actual="\n".join(names))


def no_scope(within: str | None) -> StepFailed:
    message = f'Found no row, item, card, form, section or dialog with "{within}"'
    return StepFailed("missing", message, key="in", expected=within)


def ambiguous(query: Query, tie: Tie) -> StepFailed:
    listed = [str(candidate) for candidate in tie.candidates]
    more = f", and {len(listed) - 5} more" if len(listed) > 5 else ""
    message = f'"{query.words}" matches several elements equally well: '
    message += f"{'; '.join(listed[:5])}{more}. "
    if query.selector and all(c.match != Match.SELECTOR for c in tie.candidates):
        message = f"The selector `{query.selector}` matches nothing. {message}Mend the selector"
    else:
        message += "Narrow it with `in`, a word for its role, or `selector`"
    return StepFailed("ambiguous", message, expected=query.words, actual="\n".join(listed))


Act = Callable[[Candidate], Awaitable[None]]


async def act_on_target(
    session: Session, step: Targeted, action: ActionRecord, wants: Wants, act: Act
) -> None:
    pin = session.plan.pins.get(action.step)
    entry = pin.entries[action.step] if pin else action.locked
    words = session.variables.expand(step.words)
    query = Query(words, wants, session.expand(step.within), session.expand(step.selector))
    search = Search(session, query, action.general, entry)
    obstacle = None
    async for found in search.sightings(lambda: _hover_scope(session, query)):
        if obstacle := await _obstacle(session, step, found.candidate):
            continue
        with suppress(_Redrawn):
            if pin and pin.heal:
                plain = replace(search, entry=action.locked)
                if unguessed := await plain.glance():
                    return await _take(plain, action, unguessed, act)
                return await _try(session, action, pin, found.candidate, act)
            return await _take(search, action, found, act)
    if obstacle:
        raise StepFailed("blocked", obstacle, expected=words)
    if step.optional:
        session.record.status, session.action = "skipped", None
        return session.note("optional, and not on the page")
    return await _last_resort(search, action, act)


async def _last_resort(search: Search, action: ActionRecord, act: Act) -> None:
    session = search.session
    late = await search.after_the_deadline(may_guess=session.run_context.options.guess)
    with suppress(_Redrawn):
        if isinstance(late, Found):
            return await _take(search, action, late, act)
        if late:
            heal = await _heal(session, action, late)
            pin = Pin({action.step: await search.entry_for(late.candidate)}, heal)
            session.outcome.guesses[action.step] = pin
            if late.objection:
                heal.evidence.append(f"not tried: {late.objection}")
            elif session.plan.guessing:
                return await _try(session, action, pin, late.candidate, act)
            elif not session.plan.guarded:
                session.outcome.wants_a_try = True
            elif risk := await _risk(search, action, late.candidate):
                heal.evidence.append(f"not tried: the app's data is not disposable, and {risk}")
            else:
                await _keep_failure(search, action)
                return await _try(session, action, pin, late.candidate, act)
    raise await search.missing()


async def _risk(search: Search, action: ActionRecord, candidate: Candidate) -> str | None:
    """Why stopping requests would not make this guess safe."""
    remembered = search.remembered(await search.survey())
    if remembered is None:
        return "no lock says what the step may send"
    # A lock holds no record ids, so the same write to another record would get through.
    if remembered.has_left(candidate) and (remembered.entry.effect.writes or candidate.destination):
        return "in another section it may act on another record"
    if candidate.row and not remembered.scoped:
        return "in a row it may act on another record"
    return await why_unguardable(search.session)


async def _keep_failure(search: Search, action: ActionRecord) -> None:
    """Note how the attempt fails without the guess, which stands unless the guess is proven."""
    session, record = search.session, action.record
    if session.outcome.missing is None:
        failure = session.outcome.missing = (await search.missing()).failure
        failure.step, failure.file, failure.line = record.number, record.file, record.line
        survey = await search.survey(everything=True)
        failure.controls = [c.element() for c in survey.candidates if c.seen][
            :MAX_REPORTED_CONTROLS
        ]
        page = await session.look(session.inspector.read())
        record.text = session.run_context.redact.cut(page.text, 10_000)
        record.screenshot = session.folder.keep("missing.jpg", await session.photograph())


async def _take(search: Search, action: ActionRecord, found: Found, act: Act) -> None:
    session, candidate = search.session, found.candidate
    options = session.run_context.options
    action.draft, action.heal = None, None
    if action.locked is None or action.locked.element is None or found.changed:
        action.draft = await search.entry_for(candidate)
    if found.changed:
        action.heal = await _heal(
            session, action, Guess(candidate, "words", "has the step's own words")
        )
    elif options.trace or (options.portraits and action.draft):
        element = _element(action.draft or action.locked)
        if element:
            name = portrait_name(action.step[0], action.record.title, element)
            EvidenceFolder(session.run_context.out, PORTRAITS).keep(
                name, await _picture(session, candidate)
            )
    await _perform(session, action, candidate, act)
    if action.heal:
        action.record.status = "healed"
        session.outcome.heals.append(action.heal)


async def _try(
    session: Session, action: ActionRecord, pin: Pin, candidate: Candidate, act: Act
) -> None:
    assert pin.heal is not None
    if session.plan.guarded:
        await start_guard(session)
    action.draft, action.guessed = pin.entries[action.step], True
    action.heal = pin.heal.model_copy(
        deep=True, update={"step": action.record.number, "vetoed": False}
    )
    del action.heal.evidence[1:]
    session.outcome.guesses[action.step] = Pin(pin.entries, action.heal)
    old, new = action.locked and action.locked.element, action.draft.element
    if old and new and identity(old, new):
        session.renamed[session.variables.expand(action.record.words).lower()] = action.draft
    await _perform(session, action, candidate, act)
    action.record.status = "healed"


class _Redrawn(Exception):
    """The element was replaced before anything was done to it, so it is safe to look again."""


async def _perform(session: Session, action: ActionRecord, candidate: Candidate, act: Act) -> None:
    action.started, action.url = time.monotonic(), session.page.url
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
    survey = await session.look(session.inspector.survey(Query(query.within, within=query.within)))
    anchors = [c for c in survey.candidates if c.match <= Match.TEXT and not c.behind]
    if anchors:
        await _hover(session, min(anchors, key=lambda anchor: anchor.tag == "input"))


async def _hover(session: Session, candidate: Candidate) -> None:
    with suppress(Error):
        await session.inspector.locator(candidate.frame, candidate.surface).hover(
            force=True, timeout=1000
        )


async def _heal(session: Session, action: ActionRecord, guess: Guess) -> Heal:
    new, record, model = guess.candidate.element(), action.record, session.run_context.model
    picture = await _picture(session, guess.candidate)
    new.picture = session.folder.keep(f"element-{record.number}.jpg", picture)
    return Heal(
        step=record.number,
        title=record.title,
        file=record.file,
        line=record.line,
        old=_element(action.locked),
        new=new,
        found_by=guess.found_by,
        evidence=[f"it {guess.reason}"],
        model=model.usage.model if model and guess.found_by == "model" else None,
        tokens=guess.tokens,
    )


async def _picture(session: Session, candidate: Candidate) -> bytes | None:
    return await session.photograph(session.inspector.locator(candidate.frame, candidate.surface))


def _element(entry: LockEntry | None) -> Element | None:
    old = entry and entry.element
    return Element(role=old.role, name=old.name, section=old.section) if old else None
