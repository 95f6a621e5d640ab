"""Watches a run of the tests, and notes the locators of the elements that each step uses."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace

from playwright.async_api import Error

from intently.export.chains import Chain, link, texts_of
from intently.export.locators import MOST_SCOPES, Locating
from runner.browser.inspector import Candidate, Query
from runner.steps.context import StepId
from runner.steps.expectations import field_search, the_field
from runner.steps.session import Session
from runner.steps.targets import Search, query_for
from runner.suite import steps as verbs
from runner.text import has_phrase
from runner.vocabulary import readings

_SELECTED_BY = """el => ["aria-selected", "aria-pressed", "aria-current"]
  .map((name) => [name, el.getAttribute(name)]).find(([, value]) => value && value !== "false")"""


@dataclass
class Used:
    """What one step used, over all the times that it ran."""

    locators: dict[str, list[Chain]] = field(default_factory=dict)
    """For each of `target`, `in`, `hover` and `to`, those that were right every time."""
    element: Candidate | None = None
    selected_by: list[str] | None = None
    """The attribute and value that show the element to be selected."""
    opens_tab: bool = False

    def narrow(self, part: str, found: list[Chain]) -> None:
        self.locators[part] = [way for way in self.locators.get(part, found) if way in found]


class Replay:
    """Collects the locators that each step of a run uses.

    Its two methods are the run's `on_target` and `after_step`. Tests must run one at a time.
    """

    def __init__(self) -> None:
        self.steps: defaultdict[StepId, Used] = defaultdict(Used)
        self._tabs = 0

    async def on_target(self, session: Session, element: Candidate) -> None:
        step = session.step
        assert isinstance(step, verbs.Targeted) and session.action
        used = self.steps[session.action.step]
        used.element, self._tabs = element, len(session.tabs.pages)
        locating = Locating(session, step.words, step.within, step.selector, step.nth)
        by_keyboard = isinstance(step, verbs.Fill | verbs.Upload) or element.tag == "select"
        ref = element.ref if by_keyboard else element.surface
        used.narrow("target", await locating.of_element(element, ref))
        # Some controls are only shown while the pointer is over their row.
        row = await locating.scope_around(element)
        if row and not by_keyboard and await row.evaluate("el => el.matches(':hover')"):
            used.narrow("hover", await locating.of_scope(row))
        if isinstance(step, verbs.Drag):
            query = Query(session.variables.expand(step.to))
            if end := await Search(session, query, session.normalizer(step)).glance():
                ways = Locating(session, step.to).of_element(end.candidate, end.candidate.surface)
                used.narrow("to", await ways)

    async def after_step(self, session: Session, name: StepId) -> None:
        step, used = session.step, self.steps[name]
        if isinstance(step, verbs.Targeted) and used.element:
            used.opens_tab |= len(session.tabs.pages) > self._tabs and not step.optional
        elif isinstance(step, verbs.Condition | verbs.Remember):
            with suppress(Error):  # the page has moved on, and the step is then named
                await _note_scope(session, step, used)
                await _note_checked_element(session, step, used)


async def _note_scope(session: Session, step: verbs.Condition | verbs.Remember, used: Used) -> None:
    locating = Locating(session, "", step.within)
    roots = await locating.scope_roots()
    if 0 < len(roots) <= MOST_SCOPES:
        first, *others = [await locating.of_scope(root) for root in roots]
        for ways in others:
            first = [way + link("or_", other) for way in first for other in ways[:1]]
        used.narrow("in", first)


async def _note_checked_element(
    session: Session, step: verbs.Condition | verbs.Remember, used: Used
) -> None:
    if step.field:
        words, element = step.field, await the_field(field_search(session, step))
    elif isinstance(step, verbs.Condition) and step.element:
        query = replace(query_for(session, step, step.element, "any"), exact=True)
        found = await Search(session, query, session.normalizer(step)).glance()
        if found is None:
            return
        words, element = step.element, found.candidate
    else:
        return
    if not isinstance(element, Candidate):
        return
    selector = step.selector if isinstance(step, verbs.Condition) else None
    locating = Locating(session, words, step.within, selector, step.nth)
    ways = await locating.of_element(element, element.ref)
    # A test id would still be found once the words that the step checks are gone.
    names = [way.name for way in readings(words) if way.name]
    shown = [name for name in names if has_phrase(element.name, session.variables.expand(name))]
    if shown and not step.field and not selector:
        ways = [way for way in ways if has_phrase(" ".join(texts_of(way)), shown[-1])]
    used.element = element
    used.narrow("target", ways)
    if isinstance(step, verbs.Condition) and step.state == "selected":
        locator = session.inspector.locator(element.frame, element.ref)
        used.selected_by = await locator.evaluate(_SELECTED_BY)
