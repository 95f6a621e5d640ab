"""A step waits for what it names. A look at the whole page has to wait for the page to rest."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Error

from runner.steps.expectations import answered
from runner.steps.session import Session

RESTLESS_SECONDS = 1.5
"""How long a page that keeps moving, as one with a clock does, is waited for."""
BLANK_SECONDS = 3
PAUSE = 0.05
_MOVING = """() => document.getAnimations().some(
  (each) => each.playState === "running" && each.effect?.getComputedTiming().endTime < 2000)"""


async def come_to_rest(session: Session) -> None:
    """Until requests are answered, fades have ended, and the text stays the same."""
    await answered(session)
    started, earlier = time.monotonic(), None
    while True:
        passage = await session.look(session.inspector.read())
        moving = True
        with suppress(Error):  # between documents
            moving = await session.look(session.page.evaluate(_MOVING))
        shown = bool(passage.text) and not passage.loading
        timeouts = RESTLESS_SECONDS if shown else min(BLANK_SECONDS, session.run_context.timeout)
        if (shown and not moving and passage.text == earlier) or (
            time.monotonic() - started > timeouts
        ):
            return
        earlier = passage.text
        await asyncio.sleep(PAUSE)
