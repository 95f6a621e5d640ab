"""Screenshots, with anything that spells out a secret painted over."""

import asyncio

from playwright.async_api import Error, FloatRect, Locator, Page

from runner.evidence.redact import Redactor
from runner.page.lens import Lens

SECONDS = 8
MARGIN_X, MARGIN_Y = 90, 36


async def photograph(
    page: Page, lens: Lens, redact: Redactor, around: Locator | None = None
) -> bytes | None:
    """The viewport, or one element in its surroundings. None if the page cannot be pictured."""
    try:
        async with asyncio.timeout(SECONDS):
            clip = await _surroundings(around) if around else None
            mask = await lens.showing(redact.find) if redact.secrets or redact.tokens else []
            return await page.screenshot(
                type="jpeg", quality=70, scale="css", caret="initial", clip=clip, mask=mask
            )
    except (Error, TimeoutError):
        return None


async def _surroundings(element: Locator) -> FloatRect | None:
    await element.evaluate("e => e.scrollIntoView({block: 'nearest', behavior: 'instant'})")
    box = await element.bounding_box()
    if box is None:
        return None
    return FloatRect(
        x=max(box["x"] - MARGIN_X, 0),
        y=max(box["y"] - MARGIN_Y, 0),
        width=min(box["width"], 500) + 2 * MARGIN_X,
        height=min(box["height"], 200) + 2 * MARGIN_Y,
    )
