"""From a recorded step's selectors to the element on the page."""

import re
from contextlib import suppress

from playwright.async_api import Error, Frame, Locator

from intently.recording.recorded import Recorded
from runner.browser.inspector import Candidate, Match, Query
from runner.heal.locate import Found, by_words
from runner.steps.session import Session

MARK = "data-intently-recorded"
_MARK_CONTROL = f"""(el) => {{
  const control = el.closest(`a[href], button, summary, label, [contenteditable=true], [role=tab],
    [role=button], [role=link], [role=option], [role^=menuitem], [role=checkbox], [role=switch]`);
  const own = el.matches("input, select, textarea");
  const meant = own ? el : (control?.control ?? control ?? el.closest("svg") ?? el);
  meant.setAttribute("{MARK}", "");
  return meant;
}}"""
_VISIBLE_AROUND = """(el) => {
  const shown = () => el.checkVisibility({ visibilityProperty: true });
  while (el.parentElement && !shown()) el = el.parentElement;
  return el;
}"""


async def find_recorded(session: Session, step: Recorded) -> Candidate | None:
    """A path may lead to another record's button on other data, so a recorded name must agree."""
    async for _ in session.polling():
        if step.name and (named := await _by_name(session, step.name)):
            return named
        for chain in step.selectors:
            with suppress(Error, IndexError):
                found = await _by_chain(session, step.frame, chain)
                if found and _agrees(found, step.name):
                    return found
    return None


async def _by_name(session: Session, name: str) -> Candidate | None:
    survey = await session.look(session.inspector.survey(Query(name)))
    found = by_words(survey)
    exact = isinstance(found, Found) and found.candidate.match == Match.NAME and not survey.loading
    return found.candidate if isinstance(found, Found) and exact else None


async def _by_chain(session: Session, frames: list[int], chain: list[str]) -> Candidate | None:
    frame = session.page.main_frame
    for index in frames:
        frame = frame.child_frames[index]
    locator = _locator(frame, chain)
    if locator is None or await locator.count() != 1:
        return None
    element = await locator.evaluate_handle(_MARK_CONTROL)
    try:
        survey = await session.look(session.inspector.survey(Query("", selector=f"[{MARK}]")))
    finally:
        await element.evaluate(f'(el) => el.removeAttribute("{MARK}")')
    if survey.candidates and not survey.loading:
        return survey.candidates[0]
    # The Recorder notes no hover, and a row may show its buttons only under the pointer.
    if around := (await element.evaluate_handle(_VISIBLE_AROUND)).as_element():
        await around.hover(force=True, timeout=1000)
    return None


def _locator(frame: Frame, chain: list[str]) -> Locator | None:
    found: Locator | None = None
    for part in chain:
        kind, _, rest = part.partition("/")
        if kind == "aria":
            return None
        ways = {"xpath": f"xpath={rest}", "pierce": f"css={rest}"}
        inside = found or frame
        found = (
            inside.get_by_text(rest)
            if kind == "text"
            else inside.locator(ways.get(kind, f"css={part}"))
        )
    return found


def _agrees(found: Candidate, name: str) -> bool:
    """Loosely: Chrome and we differ over icons, punctuation and what a label includes."""
    ours, theirs = (set(re.findall(r"[^\W_]+", text.casefold())) for text in (found.name, name))
    return ours <= theirs or theirs <= ours
