"""Scrolls a page and its lists to find what they draw only when it is scrolled to."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from pydantic import BaseModel

from runner.browser.inspector import Candidate
from runner.steps.controls.handle import FRAME_SECONDS, Handle, turns
from runner.steps.session import Session

DRAWING_SECONDS = 0.2
"""How long a list is given to draw the rows that it was scrolled to, or to add more at its end."""
MOST_STALLS = 3
"""A virtual list may put its position back while it redraws, so one scroll in vain is no end."""

IsThere = Callable[[], Awaitable[bool]]


class Position(BaseModel):
    top: float
    page: float
    most: float
    blank: bool
    """A good part of what is in view has nothing drawn in it."""


async def reveal(session: Session, is_there: IsThere, *, everywhere: bool = False) -> bool:
    """Scroll until `is_there` holds. Whatever did not bring that about is scrolled back.

    Only lists with undrawn rows are scrolled, unless it is to look `everywhere`, which also makes
    lists load more at their ends.
    """
    seconds = session.navigation_timeout if everywhere else session.timeout
    deadline = time.monotonic() + seconds
    asking = session.inspector.ask_all("scrollers", {"undrawn": not everywhere, "within": None})
    for frame, answer in (await session.look(asking))[0]:
        for ref in answer["refs"]:
            list_ = Candidate(role="list", name="", ref=ref, surface=ref, frame=frame)
            if await sweep(Handle(session, list_, ref), is_there, deadline - time.monotonic()):
                return True
    return False


async def sweep(scroller: Handle, is_there: IsThere, seconds: float) -> bool:
    """Scroll one element a page at a time, down to its end and then up to its start."""
    deadline = time.monotonic() + seconds
    if (start := await _scroll(scroller)) is None:
        return False
    for direction in (1, -1):
        at: Position | None = start
        stalls = 0
        while at and stalls < MOST_STALLS and time.monotonic() < deadline:
            if not (at.top > 0 if direction < 0 else at.top < at.most - 1):
                at = await _when_grown(scroller, at) if direction > 0 else None
                continue
            before, at = at, await _scroll(scroller, at.top + direction * 0.9 * at.page)
            if at and await is_there():
                return await _stay_if_needed(scroller, is_there, start, at)
            stalls = stalls + 1 if at and at.top == before.top else 0
        await _scroll(scroller, start.top)
    return False


async def _stay_if_needed(
    scroller: Handle, is_there: IsThere, start: Position, found_at: Position
) -> bool:
    """The target may have come by itself meanwhile, and then the list belongs where it was."""
    await _scroll(scroller, start.top)
    if not await is_there():
        await _scroll(scroller, found_at.top)
        await is_there()
    return True


async def _scroll(scroller: Handle, top: float | None = None) -> Position | None:
    """Scroll to `top`, and wait for the rows there. None if the element is gone."""
    answer = await scroller.ask("scroll", top=top)
    if top is not None:
        await asyncio.sleep(FRAME_SECONDS)
        async for _ in turns(DRAWING_SECONDS):
            if not (answer := await scroller.ask("scroll", top=None)).get("blank"):
                break
    return Position.model_validate(answer) if answer else None


async def _when_grown(scroller: Handle, end: Position) -> Position | None:
    """The position once a list has added rows at its end, or None if it adds none."""
    session = scroller.session
    for _ in range(2):
        async for _ in turns(DRAWING_SECONDS):
            at = await _scroll(scroller)
            if at is None or at.most > end.most + 1:
                return at
        await session.traffic.settle(session.timeout)
    return None
