"""Records what the pages of one test copy.

The browser has one clipboard for all tests. Reading that would let a test pass on what another
test, or its own last attempt, has copied.
"""

from playwright.async_api import BrowserContext

from runner.browser.isolated_world import CLIPBOARD_SCRIPT
from runner.evidence.redact import well_formed


class Clipboard:
    def __init__(self) -> None:
        self.text: str | None = None
        """What was copied last, or None if nothing was."""

    async def watch(self, context: BrowserContext) -> None:
        """Follow the copying in every page of a context. Call it before the first page opens."""
        await context.expose_function("__intentlyCopied", self._copied)
        await context.add_init_script(CLIPBOARD_SCRIPT)

    def _copied(self, text: object) -> None:
        self.text = well_formed(str(text))
