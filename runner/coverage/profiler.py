"""Takes V8's function coverage from one tab, across its navigations."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error, Page

# V8 forgets a document's counts when the page leaves it, so stop the page just before.
_PAUSE_ON_LEAVING = "addEventListener('beforeunload', () => { debugger })"


@dataclass(frozen=True)
class ScriptCoverage:
    """What one script ran since V8 was last asked."""

    url: str
    text: str
    digest: str
    functions: list[dict[str, Any]]


class Profiler:
    def __init__(self, session: CDPSession, texts: dict[str, str]) -> None:
        self._session = session
        self._texts = texts
        self._parsed: dict[str, dict[str, Any]] = {}
        self._unseen: list[dict[str, Any]] = []
        self._turn = asyncio.Lock()
        self.ran: list[ScriptCoverage] = []
        self.complete = True

    @classmethod
    async def attach(cls, page: Page, texts: dict[str, str], *, blocks: bool) -> "Profiler":
        """Start counting calls, and with `blocks` also the branches inside each function.

        `texts` keeps scripts by their hash, so that each is fetched from the browser once.
        """
        session = await page.context.new_cdp_session(page)
        profiler = cls(session, texts)
        session.on("Debugger.scriptParsed", profiler._on_parsed)
        session.on("Debugger.paused", profiler._on_paused)
        await session.send("Debugger.enable")
        await session.send("Profiler.enable")
        await session.send("Profiler.startPreciseCoverage", {"callCount": True, "detailed": blocks})
        await page.add_init_script(_PAUSE_ON_LEAVING)
        return profiler

    @property
    def unobserved(self) -> set[str]:
        """The addresses of scripts that were loaded, and gone before they could be counted."""
        return {script["url"] for script in self._unseen}

    async def take(self) -> None:
        async with self._turn:
            try:
                taken = await self._session.send("Profiler.takePreciseCoverage")
                for entry in taken["result"]:
                    if script := self._parsed.get(entry["scriptId"]):
                        text = await self._text(script)
                        self.ran.append(
                            ScriptCoverage(script["url"], text, script["hash"], entry["functions"])
                        )
                        self._unseen = [other for other in self._unseen if other is not script]
            except Error:
                self.complete = False

    def _on_parsed(self, script: dict[str, Any]) -> None:
        if script["url"] or script.get("sourceMapURL"):
            self._parsed[script["scriptId"]] = script
            self._unseen.append(script)

    async def _on_paused(self, _: object) -> None:
        await self.take()
        with suppress(Error):
            await self._session.send("Debugger.resume")

    async def _text(self, script: dict[str, Any]) -> str:
        if script["hash"] not in self._texts:
            wanted = {"scriptId": script["scriptId"]}
            answer = await self._session.send("Debugger.getScriptSource", wanted)
            self._texts[script["hash"]] = answer["scriptSource"]
        return self._texts[script["hash"]]
