"""Headers for the app's own origin, such as a protected preview's token."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, Error

from runner.errors import UserError


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    return f"{parts.scheme}://{host.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


@asynccontextmanager
async def sending_headers(
    browser: Browser, url: str, headers: Mapping[str, str]
) -> AsyncIterator[None]:
    """Add `headers` to each request to the origin of `url`.

    This uses DevTools, because Playwright's routes carry headers along a redirect to another site.
    """
    if not headers:
        yield
        return
    if browser.browser_type.name != "chromium":
        raise UserError("`app.headers` needs `browser.engine: chromium`")
    session = await browser.new_browser_cdp_session()
    ours = {name.lower(): value for name, value in headers.items()}

    async def add(event: dict[str, Any]) -> None:
        theirs = {name.lower(): value for name, value in event["request"]["headers"].items()}
        merged = [{"name": name, "value": value} for name, value in (theirs | ours).items()]
        with suppress(Error):  # the page may have left
            await session.send(
                "Fetch.continueRequest", {"requestId": event["requestId"], "headers": merged}
            )

    session.on("Fetch.requestPaused", add)
    await session.send("Fetch.enable", {"patterns": [{"urlPattern": f"{origin_of(url)}/*"}]})
    try:
        yield
    finally:
        with suppress(Error):
            await session.detach()
