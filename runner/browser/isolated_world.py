"""Runs our script in an isolated world of a frame, out of reach of the page's own globals.

Playwright offers such a world only to selector engines, and loads its large helper script into
each document that uses one. Chromium's top documents, which get nearly all questions, therefore
have a world of their own through the DevTools protocol.
"""

import asyncio
import json
import re
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from playwright.async_api import CDPSession, Error, Frame, Page

STALE = "intently: stale"


def _source(*parts: str) -> str:
    """Join scripts, without indentation and comment lines, and in ASCII.

    Every document is sent this text, and one other character would make that three times slower.
    """
    text = "\n".join((files(__package__) / f"js/{part}.js").read_text("utf-8") for part in parts)
    text = re.sub(r"(?m)^[ ]*(//.*\n)?", "", text)
    return re.sub(r"[^\0-\x7f]", lambda char: json.dumps(char[0])[1:-1], text)


_FIRST = ("dom", "phrases", "view", "sight", "names", "scope", "describe", "questions")
"""The parts that others use as they load. The rest follow, and may add questions of their own."""
_APART = ("engine", "properties", "clipboard")
_ALL = {f.name[:-3] for f in (files(__package__) / "js").iterdir() if f.name.endswith(".js")}
_PARTS = (*_FIRST, *sorted(_ALL.difference(_FIRST, _APART)))
SOURCE = _source(*_PARTS)
_START = f"() => {{ {SOURCE}\n return {{ ask, askLater }}; }}"
_INSTALLED = 'globalThis[Symbol.for("intently")]'
_INSTALL = f'{_INSTALLED} ??= ({_START})(); ""'
"""Its text never varies, so Chromium compiles it once for all the documents of a tab."""

SELECTOR_ENGINE = f"({_source('engine')})({_START}, {json.dumps(STALE)})"
PAGE_SCRIPT = _source("properties")
"""Reports what an isolated world cannot read. It runs in the page's world, before its scripts."""
CLIPBOARD_SCRIPT = _source("clipboard")


class DocumentGone(Exception):
    """The frame's document went away before it answered."""


async def ask_through_playwright(frame: Frame, question: str) -> str:
    """The answer of any frame in any browser. Question and answer are JSON."""
    carrier = frame.locator(f"intently=ask:{quote(question, safe='')}")
    try:
        return await carrier.get_attribute("data-answer", timeout=0) or ""
    except Error as error:
        if "navigat" in error.message or frame.is_detached() or frame.page.is_closed():
            raise DocumentGone from None
        raise


class TopWorld:
    """Our world in the top document of one Chromium tab."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._connecting = asyncio.Lock()
        self._connection: tuple[CDPSession, dict[str, str]] | None = None
        self._context: int | None = None
        self._crashed = asyncio.get_running_loop().create_future()
        page.on("domcontentloaded", self._forget)
        page.once("crash", self._crashed.set_result)

    async def ask(self, question: str) -> str:
        """The document's answer. Question and answer are JSON."""
        call = f"askLater({json.dumps(question)})"
        if self._context is not None:
            # After a navigation the number names no context, or one without our script.
            try:
                if answer := await self._evaluate(f"{_INSTALLED}?.{call}", self._context):
                    return answer
            except DocumentGone:
                pass
        world = {"frameId": (await self._connect())[1]["targetId"], "worldName": "intently"}
        context = (await self._send("Page.createIsolatedWorld", world))["executionContextId"]
        await self._evaluate(_INSTALL, context)
        if not (answer := await self._evaluate(f"{_INSTALLED}?.{call}", context)):
            raise DocumentGone
        self._context = context
        return answer

    async def allow_copying(self) -> None:
        """Let pages write to the clipboard, as they may in Chromium unless it is headless.

        Playwright's own `permissions` would deny all others, which a page can see.
        """
        session, target = await self._connect()
        allowed = {"permission": {"name": "clipboard-write"}, "setting": "granted"}
        context = {"browserContextId": target["browserContextId"]}
        await session.send("Browser.setPermission", allowed | context)

    def _forget(self, _: Page) -> None:
        self._context = None

    async def _connect(self) -> tuple[CDPSession, dict[str, str]]:
        """The tab's DevTools session, and the ids of the tab and its browser context."""
        async with self._connecting:
            if self._connection is None:
                try:
                    session = await self._page.context.new_cdp_session(self._page)
                    target = await session.send("Target.getTargetInfo")
                except Error:
                    if self._page.is_closed():
                        raise DocumentGone from None
                    raise
                self._connection = session, target["targetInfo"]
            return self._connection

    async def _evaluate(self, expression: str, context: int) -> str:
        options = {"contextId": context, "awaitPromise": True, "userGesture": True}
        reply = await self._send("Runtime.evaluate", {"expression": expression, **options})
        if "exceptionDetails" in reply:
            raise Error(f"Our script failed: {reply['result'].get('description')}")
        answer: str = reply["result"].get("value", "")
        return answer

    async def _send(self, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
        session, _ = await self._connect()
        sending = asyncio.ensure_future(session.send(method, parameters))
        try:
            # A crashed tab leaves its messages unanswered.
            await asyncio.wait([sending, self._crashed], return_when=asyncio.FIRST_COMPLETED)
            if not sending.done():
                raise Error("The tab crashed")
        finally:
            sending.cancel()
        try:
            return sending.result()
        except Error:
            raise DocumentGone from None
