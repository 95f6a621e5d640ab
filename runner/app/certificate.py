"""Makes the browser accept the app's self-signed certificate, and no other."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Browser, Error

from runner.app.lifecycle import App
from runner.errors import UserError

_running: list[App] = []
"""Chromium asks only one of its listeners, so each has to answer for every app."""


@asynccontextmanager
async def accepting_certificate(browser: Browser, app: App) -> AsyncIterator[None]:
    """Have the browser accept the app's certificate while the block runs.

    Playwright's own switch accepts any site's certificate, so this goes through DevTools.
    """
    if not app.self_signed:
        yield
        return
    if browser.browser_type.name != "chromium":
        raise UserError("`app.self_signed` needs `browser.engine: chromium`")
    session = await browser.new_browser_cdp_session()

    async def decide(event: dict[str, Any]) -> None:
        is_ours = any(each.trusts(event["requestURL"]) for each in _running)
        answer = {"eventId": event["eventId"], "action": "continue" if is_ours else "cancel"}
        with suppress(Error):  # the page may have left
            await session.send("Security.handleCertificateError", answer)

    session.on("Security.certificateError", decide)
    await session.send("Security.enable")
    await session.send("Security.setOverrideCertificateErrors", {"override": True})
    _running.append(app)
    try:
        yield
    finally:
        _running.remove(app)
        with suppress(Error):
            await session.detach()
