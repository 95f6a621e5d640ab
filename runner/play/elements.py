"""Expectations on one element: what a field holds, a state, a count."""

from runner.heal.locate import Found, Tie, by_words
from runner.page.answers import Candidate, Match
from runner.page.lens import Query
from runner.play.find import Search, ambiguous, no_scope
from runner.play.session import Session, StepFailed, unmet
from runner.play.stage import StepId
from runner.play.values import is_secret
from runner.suite.steps import Condition, Remember


def where(session: Session, step: Condition | Remember) -> str:
    return f' in "{session.expand(step.within)}"' if step.within else ""


def field_search(session: Session, step: Condition | Remember) -> Search:
    words = session.expand(step.field) or ""
    selector = session.expand(step.selector) if isinstance(step, Condition) else None
    query = Query(words, "field", session.expand(step.within), selector, exact=True)
    entry = session.renamed.get(words.lower()) or session.locked((step.place.file, step.key))
    return Search(session, query, session.generaliser(step), entry)


async def the_field(search: Search) -> Candidate | StepFailed:
    survey = await search.survey()
    found = search.among(survey)
    if found is None and (memory := search.memory(survey)):
        found = memory.elsewhere()
        if isinstance(found, Found) and memory.has_left(found.candidate):
            found = None
    if isinstance(found, Tie):
        return ambiguous(search.query, found)
    return found.candidate if found else await search.missing()


async def value_problem(session: Session, step: Condition) -> StepFailed | None:
    field = await the_field(field_search(session, step))
    if isinstance(field, StepFailed):
        return field
    wanted = session.expand(step.value) or ""
    actual = (
        str(field.checked).lower() if field.role in ("checkbox", "radio", "switch") else field.value
    )
    if actual == wanted or (field.tag != "input" and actual.split() == wanted.split()):
        return None
    if is_secret(session, field, wanted):
        return unmet("value", f"The {field} holds another value", wanted, "another value")
    return unmet("value", f'The {field} holds "{actual}", not "{wanted}"', wanted, actual)


async def lock_field(session: Session, step: Condition, name: StepId) -> None:
    if step.field is None:
        return
    search, outcome = field_search(session, step), session.outcome
    locked = session.locked(name)
    if search.entry is not locked or locked is None:
        field = await the_field(search)
        if isinstance(field, Candidate):
            (outcome.healed if locked else outcome.entries)[name] = await search.entry_for(field)


async def element_problem(session: Session, step: Condition) -> StepFailed | None:
    words = session.expand(step.element) or ""
    within, selector = session.expand(step.within), session.expand(step.selector)
    # An absence fails on a doubt: what is under a cover, or what a person might call by that role.
    absence = step.count == 0 or step.state == "hidden"
    query = Query(words, "any", within, selector, exact=not absence, closely=True)
    survey = await session.look(session.lens.survey(query))
    if survey.loading and (step.count is not None or step.state == "hidden"):
        return StepFailed("navigation", "The page did not finish loading")
    if not survey.scoped:
        return no_scope(query.within)
    # With a selector, only it counts: the words would find other things once it matches nothing.
    best = Match.SELECTOR if step.selector else Match.TEXT
    survey.candidates = [c for c in survey.candidates if c.match <= best and c.seen]
    if not absence:
        survey.candidates = [c for c in survey.candidates if not c.covered]
    count = survey.count if survey.candidates else 0
    what = f'"{words}"{where(session, step)}'
    unmatched = ""
    if selector and not survey.candidates:
        unmatched = f": the selector `{selector}` matches nothing that is visible"
    if step.count is not None:
        # Neither the number in sight nor the number on the page may differ.
        count = count - survey.covered if count == step.count and not absence else count
        message = f"There are {count} of {what}, not {step.count}{unmatched}"
        return None if count == step.count else unmet("count", message, step.count, count)
    state = step.state or "visible"
    if state in ("visible", "hidden"):
        actual = "visible" if survey.candidates else "hidden"
        message = f"{what} is {actual}{unmatched}"
        return None if actual == state else unmet("state", message, state, actual)
    if unmatched:
        return StepFailed("missing", f"Found no {what}{unmatched}", expected=words)
    found = by_words(survey)
    if isinstance(found, Tie):
        return ambiguous(query, found)
    if found is None:
        return await Search(session, query, session.generaliser(step)).missing()
    if _states(found.candidate)[state]:
        return None
    return unmet("state", f"The {found.candidate} is not {state}", state, f"not {state}")


def _states(element: Candidate) -> dict[str, bool]:
    """An open dialog makes all else inert, which does not show that the app has disabled it."""
    return {
        "enabled": not element.disabled and not element.inert,
        "disabled": element.disabled or (element.inert and not element.under_dialog),
        "checked": element.checked,
        "unchecked": not element.checked,
        "selected": element.selected,
        "focused": element.focused,
    }
