"""Drags one element onto another, at a pace that drag-and-drop libraries can follow."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error

from runner.browser.isolated_world import STALE
from runner.steps.controls.handle import Handle

START_PIXELS = 12
"""A library takes a shorter move for a click."""
SORTING_SECONDS = 0.25
"""A sortable list ignores the pointer while it animates its last change."""


async def drag(source: Handle, goal: Handle) -> None:
    session, mouse = source.session, source.session.page.mouse

    async def move(x: float, y: float, steps: int = 1) -> None:
        await session.look(mouse.move(x, y, steps=steps))
        await source.let_page_catch_up()

    await source.locator.hover()
    (x, y), (to_x, to_y) = await _middle_of(source), await _middle_of(goal)
    await session.look(mouse.down())
    try:
        share = min(START_PIXELS / max(abs(to_x - x), abs(to_y - y), 1), 1)
        await move(x + (to_x - x) * share, y + (to_y - y) * share, steps=3)
        with suppress(Error):  # the start of a drag may redraw the goal where it was
            await goal.locator.scroll_into_view_if_needed()
            to_x, to_y = await _middle_of(goal)
        await move(to_x, to_y + 1, steps=4)
        await asyncio.sleep(SORTING_SECONDS)
        await move(to_x + 1, to_y)
        await move(to_x, to_y)
    finally:
        await session.look(mouse.up())


async def _middle_of(element: Handle) -> tuple[float, float]:
    box = await element.locator.bounding_box()
    if box is None:
        raise Error(STALE)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
