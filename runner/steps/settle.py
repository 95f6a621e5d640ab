"""Waits for a page to come to rest, before its content is shown or compared."""

import asyncio
import re
import time
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error

from runner.steps.expectations import answered
from runner.steps.session import Session

RECORD = re.compile(r"(?<=/)(\d+|[0-9a-f-]{16,})(?=/|$)")


def route_of(url: str) -> str:
    """An address's path with `*` for ids, and a single-page app's route after `#`."""
    parts = urlsplit(url)
    inner = f"#{parts.fragment.partition('?')[0]}" if parts.fragment[:1] in ("/", "!") else ""
    return RECORD.sub("*", unquote((parts.path or "/") + inner))


RESTLESS_SECONDS = 1.5
"""How long a page that keeps moving, as one with a clock does, is waited for."""
BLANK_SECONDS = 3
PAUSE = 0.05
_MOVING = """() => document.getAnimations().some(
  (each) => each.playState === "running" && each.effect?.getComputedTiming().endTime < 2000)"""


async def settle(session: Session) -> None:
    """Wait until requests are answered, fades have ended, and the text stays the same."""
    await answered(session)
    started, earlier = time.monotonic(), None
    while True:
        passage = await session.look(session.inspector.read())
        moving = await _is_moving(session)
        shown = bool(passage.text) and not passage.loading
        longest = RESTLESS_SECONDS if shown else min(BLANK_SECONDS, session.timeout)
        if (shown and not moving and passage.text == earlier) or (
            time.monotonic() - started > longest
        ):
            return
        earlier = passage.text
        await asyncio.sleep(PAUSE)


async def await_fades(session: Session) -> None:
    """Wait for short animations to end, so that what is fading out no longer counts."""
    deadline = time.monotonic() + RESTLESS_SECONDS
    while await _is_moving(session) and time.monotonic() < deadline:
        await asyncio.sleep(PAUSE)


async def _is_moving(session: Session) -> bool:
    try:
        return bool(await session.look(session.page.evaluate(_MOVING)))
    except Error:  # between documents
        return True
