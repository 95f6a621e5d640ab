"""Brings a missing element out by hovering over its row or icons, or scrolling."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error

from runner.browser.inspector import Candidate, Match, Query, SearchResult
from runner.heal.fingerprint import name_likeness
from runner.steps import scrolling
from runner.steps.session import Session
from runner.suite.lock import LockEntry
from runner.suite.steps import VERBS
from runner.vocabulary import readings

PATIENCE_SECONDS = 1
"""How long an element may be missing before icons are tried. It is usually just late."""
TOOLTIP_SECONDS = 0.9
"""How long the pointer rests on an icon. The slowest common delay of a tooltip is 0.7 s."""
FADE_SECONDS = 0.5


class Icon(Candidate):
    """A control that shows no words."""

    look: str
    """The same for icons that are drawn alike."""


class Revealer:
    """Tries to reveal one step's target."""

    def __init__(
        self,
        session: Session,
        query: Query,
        is_there: Callable[[], Awaitable[bool]],
        entry: LockEntry | None = None,
    ) -> None:
        self._session = session
        self._query = query
        self._is_there = is_there
        self._locked = entry.element if entry else None
        self._started = time.monotonic()
        self._misses = 0
        self._tried: set[str] = set()
        self._page_has_tooltips = False

    async def reveal(self, survey: SearchResult, last: bool) -> bool:
        """Try the next thing after a search that found nothing. True means: search again."""
        if survey.loading:
            return False
        self._misses += 1
        if self._misses % 6 == 3 and not last:
            if survey.scoped and await self._hover_scope():
                return True
            if await scrolling.reveal(self._session, self._is_there):
                return True
        return survey.scoped and await self.try_an_icon()

    async def _hover_scope(self) -> bool:
        """Hover over the text of `in`, since a row may show its buttons only under the pointer."""
        session, within = self._session, self._query.within
        if within is None:
            return False
        survey = await session.look(session.inspector.survey(Query(within, within=within)))
        anchors = [c for c in survey.candidates if c.match <= Match.TEXT and not c.behind]
        if anchors:
            await hover(session, min(anchors, key=lambda anchor: anchor.tag == "input"))
        return bool(anchors)

    async def try_an_icon(self) -> bool:
        """Read the tooltip of the next icon. False if there is none to try, or not now."""
        if not self._is_time_for_icons() or not (icons := await self._untried_icons()):
            return False
        if await self._read_tooltip(icons[0]) and await self._is_there():
            # An icon that looks the same may have the same tooltip, and then the words are a tie.
            twins = [icon for icon in icons[1:] if icon.look == icons[0].look]
            for twin in twins if self._query.nth else twins[:2]:
                await self._read_tooltip(twin)
        return True

    def _is_time_for_icons(self) -> bool:
        session, query = self._session, self._query
        # Moving the pointer would close what the last step's hovering has opened.
        earlier = (record.verb for record in reversed(session.attempt.steps[:-1]))
        hovering = next((verb for verb in earlier if VERBS[verb].acts), None) == "hover"
        if query.wants not in ("any", "file") or query.selector or (hovering and not query.within):
            return False
        waited = time.monotonic() - self._started
        if waited > session.timeout:
            return self._page_has_tooltips
        was_unnamed = self._locked is not None and not self._locked.name
        return was_unnamed or waited >= min(PATIENCE_SECONDS, session.timeout / 4)

    async def _untried_icons(self) -> list[Icon]:
        """The icons in scope, the likeliest first."""
        session, name = self._session, readings(self._query.words)[-1].name
        asking = session.inspector.ask_all("icons", {"within": self._query.within})
        answers, _ = await session.look(asking)
        icons = [Icon(**icon, frame=frame) for frame, part in answers for icon in part["icons"]]

        def priority(icon: Icon) -> tuple[bool, float, bool]:
            old = self._locked
            as_locked = old and (old.position, old.section) == (icon.position, icon.section)
            return not as_locked, -name_likeness(name, icon.name or icon.icon_word), bool(icon.name)

        untried = (icon for icon in icons if icon.ref not in self._tried and not icon.behind)
        return sorted(untried, key=priority)

    async def _read_tooltip(self, icon: Icon) -> bool:
        """Hover over an icon until it shows a tooltip, which the page's script then keeps."""
        session = self._session
        self._tried.add(icon.ref)
        await self._move_away()
        await self._ask_until(icon, "beforeHover", "ready", FADE_SECONDS)
        await hover(session, icon)
        shown = await self._ask_until(icon, "tooltip", "text", TOOLTIP_SECONDS)
        await self._move_away()
        if not shown:  # it may have opened a menu, whose items the step must not catch as it fades
            await self._ask_until(icon, "afterHover", "ready", FADE_SECONDS)
        self._page_has_tooltips |= shown
        return shown

    async def _ask_until(self, icon: Icon, question: str, key: str, seconds: float) -> bool:
        session, deadline = self._session, time.monotonic() + seconds
        while True:
            last = time.monotonic() > deadline
            answer = await session.look(session.inspector.ask(icon.frame, question, ref=icon.ref))
            if answer.get(key) or last:
                return bool(answer.get(key))
            await asyncio.sleep(0.05)

    async def _move_away(self) -> None:
        await self._session.look(self._session.page.mouse.move(-1, -1))


async def hover(session: Session, candidate: Candidate) -> None:
    """Move the pointer over an element, if it is still there."""
    with suppress(Error):
        surface = session.inspector.locator(candidate.frame, candidate.surface)
        await surface.hover(force=True, timeout=session.timeout * 1000)
