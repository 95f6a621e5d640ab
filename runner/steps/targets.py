"""Finds the element that a step acts on: by its lock, by its words, by a guess or by the model."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest

from playwright.async_api import Error

from runner import model as questions
from runner.browser.inspector import Candidate, Match, Query, SearchResult, Wants
from runner.browser.isolated_world import STALE
from runner.evidence.pictures import PORTRAITS, EvidenceFolder, portrait_name
from runner.heal import guess as guessing
from runner.heal.fingerprint import Normalizer, identity, likeness, name_likeness, spelling_likeness
from runner.heal.guess import Guess
from runner.heal.locate import Found, LockedElement, Tie, by_words, equal_matches, new_entry
from runner.heal.meaning import changed_meaning
from runner.model import ModelError
from runner.result import Element, Heal
from runner.steps.action_record import ActionRecord
from runner.steps.context import Pin
from runner.steps.evidence import MAX_REPORTED_CONTROLS
from runner.steps.reveal import Revealer, hover
from runner.steps.session import Session, StepFailed
from runner.steps.write_guard import start_guard, why_unguardable
from runner.suite.lock import LockEntry
from runner.suite.steps import Condition, Hover, Remember, ScrollTo, Targeted
from runner.suite.variables import references
from runner.vocabulary import readings

MAX_CANDIDATES = 150
MAX_LISTED = 5
ADVICE_SECONDS = 5
"""How long a failure's advice may take to work out. Only a huge page needs that long."""

Reveal = Callable[[SearchResult, bool], Awaitable[bool]]
"""Does something that may bring a missing element out, given the last search and whether the
deadline has passed. Returns whether to search again at once."""


def query_for(
    session: Session, step: Targeted | Condition | Remember, words: str, wants: Wants
) -> Query:
    """The search for a step's target. `words` are as the test wrote them."""
    return Query(
        session.variables.expand(words),
        wants,
        session.expand(step.within),
        None if isinstance(step, Remember) else session.expand(step.selector),
        wild="*" in words,
        nth=step.nth,
        acting=step.acts,
    )


@dataclass(frozen=True)
class Search:
    """The search for one target, with its lock entry if it has one."""

    session: Session
    query: Query
    general: Normalizer
    entry: LockEntry | None = None
    varies: bool = False
    """Its words come from a data row or a parameter, so the lock may describe another element."""

    async def sightings(self, reveal: Reveal | None = None) -> AsyncIterator[Found]:
        """Yield the element each time that it is seen, until the deadline. A lasting tie fails."""
        # A new lock entry needs all of the page's controls. Asking at once spares a second search.
        everything = self.query.acting and self.entry is None
        async for last in self.session.polling():
            found = self.among(survey := await self.survey(everything=everything))
            if everything and isinstance(found, Found):
                found = replace(found, page=survey)
            everything = False
            while found is None and reveal and await reveal(survey, last):
                found = self.among(survey := await self.survey())
            if isinstance(found, Tie) and last:
                raise await self.ambiguous(found)
            if isinstance(found, Found) and (last or not survey.loading):
                yield found

    async def glance(self) -> Found | None:
        """The element, if it is there right now."""
        found = self.among(await self.survey())
        return found if isinstance(found, Found) else None

    async def is_there(self) -> bool:
        """Whether anything matches right now, even if it ties with another element."""
        return self.among(await self.survey()) is not None

    def among(self, survey: SearchResult) -> Found | Tie | None:
        """Pick the element from a search's candidates: by the lock, or else by the words."""
        if self.lacks_selector(survey):
            return None
        remembered, worded = self.remembered(survey), by_words(survey)
        if remembered is None or (self.varies and isinstance(worded, Found)):
            return worded
        return remembered.locate()

    def lacks_selector(self, survey: SearchResult) -> bool:
        """Whether the step has a selector that matches nothing."""
        matches = (candidate.match == Match.SELECTOR for candidate in survey.candidates)
        return self.query.selector is not None and not any(matches)

    async def survey(self, *, everything: bool = False) -> SearchResult:
        query = replace(self.query, everything=MAX_CANDIDATES if everything else 0)
        if self.entry and self.entry.element:
            name = self.general.pattern(self.entry.element.name)
            query = replace(query, locked_name=name, locked_selector=self.entry.selector)
        return await self.session.look(self.session.inspector.survey(query))

    def remembered(self, survey: SearchResult) -> LockedElement | None:
        """What the lock knows of the element. `nth` goes by the page's order alone."""
        if self.entry is None or self.entry.element is None or self.query.nth:
            return None
        return LockedElement(
            self.entry, self.entry.element, survey, self.general, bool(self.query.within)
        )

    async def entry_for(self, candidate: Candidate, page: SearchResult | None = None) -> LockEntry:
        return new_entry(candidate, page or await self.survey(everything=True), self.general)

    async def after_the_deadline(self, *, may_guess: bool) -> Found | Guess | None:
        """Look for the locked element outside its place, and then guess at its successor."""
        remembered = self.remembered(survey := await self.survey(everything=True))
        if remembered:
            found = remembered.locate() or remembered.elsewhere()
            if isinstance(found, Tie):
                raise await self.ambiguous(found)
            if found:
                found = replace(found, changed=found.changed or self.lacks_selector(survey))
                in_place = remembered.is_in_place(found.candidate)
                return found if in_place else guessing.moved(remembered, found.candidate) or found
        if not may_guess or self.query.nth or (self.query.selector and not remembered):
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
        """The failure for an element that was not found, with what is nearest to it."""
        query, found = self.query, await self.survey()
        if not found.scoped:
            return no_scope(query.within)
        where = f' in "{query.within}"' if query.within else ""
        if query.nth and not self.lacks_selector(found) and (count := len(equal_matches(found))):
            message = f'Found only {count} of "{query.words}"{where}, and `nth` is {query.nth}'
            return StepFailed("missing", message, key="nth", expected=query.words)
        everything = Query(query.words, within=query.within, everything=MAX_CANDIDATES)
        survey = await self.session.look(self.session.inspector.survey(everything))
        names = self._nearest(survey.candidates)
        message = f'Found no "{query.words}"{_WANTED.get(query.wants, "")}{where}.'
        if self.lacks_selector(found):
            message += f" The selector `{query.selector}` matches nothing that is visible."
        if self.entry and (old := self.entry.element):
            message += f' It was a {old.role} "{old.name}"' if old.name else f" It was a {old.role}"
            message += f' in "{old.section}".' if old.section else "."
        if isinstance(worded := by_words(found), Found) and self.among(found) is None:
            message += f" The {worded.candidate} has these words, but may be another element."
        elif survey.hidden:
            message += " The page has it, but hidden: is it in a menu or tab that is not open?"
        if names:
            message += f" Nearest: {', '.join(names)}"
        return StepFailed("missing", message, expected=query.words, actual="\n".join(names))

    def _nearest(self, candidates: list[Candidate]) -> list[str]:
        """Name the controls that the step most likely meant."""
        reading = readings(self.query.words)[-1]
        old = self.entry and self.entry.element
        roles = reading.roles or _ROLES_FOR.get(self.query.wants)

        def score(c: Candidate) -> float:
            name = c.name or c.icon_word
            alike = max(name_likeness(reading.name, name), spelling_likeness(reading.name, name))
            fits = roles is None or c.role in roles
            locked = likeness(old, self.general.fingerprint(c)) / 10 if old else 0
            return alike + locked + (0.5 if fits else 0) - (0.4 if c.behind or not c.seen else 0)

        near = sorted((c for c in candidates if c.name or c.hint), key=score, reverse=True)
        named = (str(c.element()) if c.name else f'{c.role} "{c.hint}"' for c in near)
        return list(dict.fromkeys(named))[:MAX_LISTED]

    async def ambiguous(self, tie: Tie) -> StepFailed:
        """The failure for a tie. It advises only an `in` that singles an element out."""
        scopes, deadline = [], time.monotonic() + ADVICE_SECONDS
        for candidate in tie.candidates[:MAX_LISTED]:
            scopes.append(await self._scope_for(candidate))
            if time.monotonic() > deadline:
                break
        return ambiguous(self.query, tie, scopes)

    async def _scope_for(self, candidate: Candidate) -> str | None:
        """A value for `in` with which the step's words find this element and no other."""
        session = self.session
        asking = session.inspector.ask(candidate.frame, "titlesAround", ref=candidate.ref)
        around = (await session.look(asking)).get("titles", [])
        titles = dict.fromkeys([candidate.row_title, candidate.section, *around, *candidate.outer])
        usable = [title for title in titles if 0 < len(title) <= 80 and title != candidate.name]
        for title in usable[:4]:
            survey = await session.look(session.inspector.survey(replace(self.query, within=title)))
            if (
                isinstance(found := by_words(survey), Found)
                and found.candidate.ref == candidate.ref
            ):
                return title
        return None


_WANTED = {"text": " to type into", "choice": " to check", "field": " that is a field"}
_ROLES_FOR = {
    "text": ("textbox", "combobox", "slider"),
    "choice": ("checkbox", "radio", "switch"),
    "list": ("combobox", "listbox", "radiogroup"),
    "field": ("textbox", "combobox", "slider", "checkbox", "radio", "switch"),
    "file": ("file", "button"),
}


def no_scope(within: str | None) -> StepFailed:
    message = f'Found no row, item, card, form, section or dialog with "{within}"'
    return StepFailed("missing", message, key="in", expected=within)


def ambiguous(query: Query, tie: Tie, scopes: Sequence[str | None] = ()) -> StepFailed:
    """The failure for a tie. `scopes` has an `in` for each of the first elements."""
    listed = [
        f"{candidate}, with `in: {scope}`" if scope else str(candidate)
        for candidate, scope in zip_longest(tie.candidates, scopes)
    ]
    message = f'"{query.words}" matches several elements equally well: '
    message += "; ".join(listed[:MAX_LISTED])
    if len(listed) > MAX_LISTED:
        message += "; and more"
    ways = ["that `in`"] if any(scopes) else []
    if len({candidate.role for candidate in tie.candidates}) > 1:
        ways.append("a word for its role")
    message += f". Choose one with {', '.join([*ways, '`nth`'])} or `selector`"
    return StepFailed("ambiguous", message, expected=query.words, actual="\n".join(listed))


Act = Callable[[Candidate], Awaitable[None]]


async def act_on_target(
    session: Session, step: Targeted, action: ActionRecord, wants: Wants, act: Act
) -> None:
    """Find a step's element, wait until it can be used, and call `act` on it."""
    pin = session.plan.pins.get(action.step)
    entry = pin.entries[action.step] if pin else action.locked
    query = query_for(session, step, step.words, wants)
    varies = action.varies and not pin and bool(references(f"{step.words} {step.within}"))
    search = Search(session, query, action.general, entry, varies)
    obstacle = None
    async for found in search.sightings(Revealer(session, query, search.is_there, entry).reveal):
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
        raise StepFailed("blocked", obstacle, expected=query.words)
    if step.optional and not isinstance(await _moved(search), Found):
        session.record.status, session.action = "skipped", None
        return session.note("optional, and not on the page")
    return await _last_resort(search, action, act)


async def _moved(search: Search) -> Found | Guess | None:
    """The locked element, if the step's words now find it in another place."""
    return await search.after_the_deadline(may_guess=False) if search.entry else None


async def _last_resort(search: Search, action: ActionRecord, act: Act) -> None:
    """Act on an element that has moved, or on a guess where that is safe. Otherwise fail."""
    session = search.session
    late = await search.after_the_deadline(may_guess=session.run_context.options.guess)
    with suppress(_Redrawn):
        if isinstance(late, Found):
            # The search went by the guess's entry, so what it finds is still that guess.
            if (pin := session.plan.pins.get(action.step)) and pin.heal:
                return await _try(session, action, pin, late.candidate, act)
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
    """Act on an element that needed no guess."""
    session, candidate = search.session, found.candidate
    options = session.run_context.options
    action.draft, action.heal = None, None
    if action.locked is None or action.locked.element is None or found.changed:
        action.draft = await search.entry_for(candidate, found.page)
    if found.changed:
        reason = "has the step's own words"
        if search.query.selector and candidate.match != Match.SELECTOR:
            reason += f", though the selector `{search.query.selector}` matches nothing"
        action.heal = await _heal(session, action, Guess(candidate, "words", reason))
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
    """Act on a guess, which counts only once it is verified."""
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
        if on_target := session.run_context.options.on_target:
            await on_target(session, candidate)
        await act(candidate)
    except Error as error:
        if STALE in error.message or "detached" in error.message.splitlines()[0]:
            raise _Redrawn from None
        raise


async def _obstacle(session: Session, step: Targeted, candidate: Candidate) -> str | None:
    """Say why the element cannot take the action yet, or return None if it can."""
    if isinstance(step, Hover | ScrollTo):
        return None
    if candidate.disabled:
        return f"The {candidate} is disabled"
    if not candidate.seen and candidate.role != "file":
        await hover(session, candidate)
        return f"The {candidate} is transparent, also under the pointer"
    return None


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
