"""An element that a step acts on: the questions that its scripts answer, and clicks on it."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from playwright.async_api import Error, Locator

from runner.browser.inspector import Candidate
from runner.browser.isolated_world import STALE
from runner.steps.session import Session

LEAVING_SECONDS = 1
"""A page that says it leaves may stay after all, as for a `mailto:` link."""
HANDLER_SECONDS = 3
"""How long an element that nothing listens to is given for a timer to bring its handler."""
FRAME_SECONDS = 0.02
"""Time for a page to draw the outcome of a key or a scroll."""

Across = float | Literal["bare"]
"""Where to click: at a share of the width, or on a spot that is free of buttons and chips."""


async def turns(seconds: float) -> AsyncIterator[None]:
    """Turns of a short wait whose end is no failure."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        await asyncio.sleep(FRAME_SECONDS)
        yield


@dataclass(frozen=True)
class Handle:
    session: Session
    target: Candidate
    """The step's target, which messages name. The element may be a part or an option of it."""
    ref: str

    def at(self, ref: str) -> "Handle":
        """Another element in the same frame."""
        return replace(self, ref=ref)

    @property
    def locator(self) -> Locator:
        return self.session.inspector.locator(self.target.frame, self.ref)

    async def ask(self, question: str, **details: Any) -> dict[str, Any]:
        """The answer of `js/controls_*.js`, which is empty if the element is gone."""
        asking = self.session.inspector.ask(self.target.frame, question, ref=self.ref, **details)
        answer = await self.session.look(asking)
        answer.pop("loading", None)
        return answer

    async def require(self, question: str, **details: Any) -> dict[str, Any]:
        """As `ask`, but the step looks for its target again if the element is gone."""
        if answer := await self.ask(question, **details):
            return answer
        raise Error(STALE)

    async def ask_when_heard(self, question: str, **details: Any) -> dict[str, Any]:
        """Ask a question that begins a gesture, once no timer may still bring the handler."""
        answer = await self.ask(question, patient=True, **details)
        if not answer.get("early"):
            return answer
        session = self.session
        async for _ in turns(HANDLER_SECONDS):
            if not (await self.ask("awaitsHandler")).get("early"):
                break
        # The timer may have asked for a script or opened a socket.
        await session.traffic.settle(session.timeout, quiet=FRAME_SECONDS)
        await session.before_gesture()
        if session.action:
            session.action.started = time.monotonic()
        return await self.ask(question, **details)

    async def click(self, across: Across = 0.5, **options: Any) -> None:
        """`options` are the `button` and `click_count` of Playwright's clicks."""
        if not await self._click_directly(across, options):
            await self.locator.click(position=await self._position(across), **options)

    async def hover(self) -> None:
        if point := (await self.ask("aim", across=0.5, mayWait=self._may_wait)).get("point"):
            await self.session.look(self.session.page.mouse.move(*point))
            await self.ask("landed")
        else:
            await self.locator.hover(position=await self._position(0.5))

    async def _position(self, across: Across) -> Any:
        """Where Playwright should point, or None for the middle."""
        return (await self.ask("offset", across=across)).get("position")

    @property
    def _may_wait(self) -> bool:
        """Only in Chromium can an answer wait for the next frame."""
        browser = self.session.context.browser
        return browser is not None and browser.browser_type.name == "chromium"

    async def _click_directly(self, across: Across, options: dict[str, Any]) -> bool:
        """Returns False where the app has seen no click."""
        session, page = self.session, self.session.page
        # A right click has listeners of its own kind, which nothing here watches.
        ask = self.ask if "button" in options else self.ask_when_heard
        point = (await ask("aim", across=across, mayWait=self._may_wait)).get("point")
        if point is None:
            return False
        clicked = time.monotonic()
        try:
            await session.look(page.mouse.click(*point, **options))
        except Error:
            if page.is_closed():  # the button closed its tab
                return True
            raise
        landing = await self.ask("landed")
        while landing.get("leaving") and time.monotonic() < clicked + LEAVING_SECONDS:
            if any(exchange.navigates for exchange in session.traffic.since(clicked)):
                break
            await asyncio.sleep(0.005)
        await session.arrive()
        return not landing.get("missed")

    async def let_page_catch_up(self) -> None:
        """Wait a frame, and then for the tasks that the page has queued meanwhile."""
        await asyncio.sleep(FRAME_SECONDS)
        await self.ask("landed")

    async def press(self, key: str) -> None:
        await self.session.look(self.session.page.keyboard.press(key))
