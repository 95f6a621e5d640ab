"""The ladder: the locked locator, the step's own words, the nearest fingerprint, the model."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace

from runner.heal import guess as guessing
from runner.heal.fingerprint import Generaliser
from runner.heal.guess import Guess
from runner.heal.likeness import name_likeness
from runner.heal.locate import Found, Memory, Tie, by_words, new_entry
from runner.heal.meaning import changed_meaning
from runner.model import ModelError, questions
from runner.page.answers import Candidate, Match, Survey
from runner.page.lens import Query
from runner.play.session import Session, StepFailed
from runner.suite.lock import Entry

MOST_CONTROLS = 150


@dataclass(frozen=True)
class Search:
    """One target, with what is known of it."""

    session: Session
    query: Query
    general: Generaliser
    entry: Entry | None = None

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

    def among(self, survey: Survey) -> Found | Tie | None:
        """What the lock knows outranks the words."""
        memory = self.memory(survey)
        return memory.locate() if memory else by_words(survey)

    async def survey(self, *, everything: bool = False) -> Survey:
        query = replace(self.query, everything=MOST_CONTROLS if everything else 0)
        if self.entry and self.entry.element:
            name = self.general.pattern(self.entry.element.name)
            query = replace(query, locked_name=name, locked_selector=self.entry.selector)
        return await self.session.look(self.session.lens.survey(query))

    def memory(self, survey: Survey) -> Memory | None:
        if self.entry is None or self.entry.element is None:
            return None
        return Memory(self.entry, self.entry.element, survey, self.general, bool(self.query.within))

    async def entry_for(self, candidate: Candidate) -> Entry:
        return new_entry(candidate, await self.survey(everything=True), self.general)

    async def after_the_deadline(self, *, may_guess: bool) -> Found | Guess | None:
        memory = self.memory(survey := await self.survey(everything=True))
        if memory:
            found = memory.elsewhere()
            if isinstance(found, Tie):
                raise ambiguous(self.query, found)
            if found:
                return guessing.moved(memory, found.candidate) or found
        if not may_guess:
            return None
        return (guessing.nearest(memory) if memory else None) or await self._ask(survey, memory)

    async def _ask(self, survey: Survey, memory: Memory | None) -> Guess | None:
        model = self.session.stage.model
        offered = guessing.admissible(memory) if memory else survey.candidates
        if model is None or not offered:
            return None
        before = model.usage.tokens
        old = f'{memory.old.role} "{memory.old.name}" in "{memory.old.section}"' if memory else None
        try:
            candidate, reason = await questions.pick(model, self.session.record.title, old, offered)
        except ModelError as error:
            self.session.warn(f"no help from the model: {error}")
            return None
        if candidate is None:
            self.session.note(f"the model says that it is gone: {reason}")
            return None
        if memory:
            objection = guessing.objection(memory, candidate)
        else:
            change = changed_meaning(self.query.words, candidate.name)
            objection = change and f"its name changes {change}"
        return Guess(
            candidate, "model", f"was picked: {reason}", objection, model.usage.tokens - before
        )

    async def missing(self) -> StepFailed:
        query = self.query
        survey = await self.session.look(
            self.session.lens.survey(
                Query(query.words, within=query.within, everything=MOST_CONTROLS)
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
