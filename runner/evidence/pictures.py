"""Takes screenshots with secrets painted over, and says where pictures and traces go."""

import asyncio
import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Error, FloatRect, Locator, Page

from runner.browser.inspector import PageInspector
from runner.evidence.redact import Redactor
from runner.result import Element

EVIDENCE = "evidence"
MARKER = ".intently"
"""A file in each attempt's folder. A later run removes only the folders that have it."""
PORTRAITS = "elements"
"""Pictures of locked elements. They outlast a run, so that a heal can show what was there."""


@dataclass(frozen=True)
class EvidenceFolder:
    """The folder for one attempt's pictures and trace. It is made when the first is kept."""

    out: Path
    name: str

    @classmethod
    def for_attempt(cls, out: Path, file: str) -> "EvidenceFolder":
        slug = re.sub(r"[^A-Za-z0-9]+", "-", Path(file).stem)[:40].strip("-") or "test"
        return cls(out, f"{EVIDENCE}/{slug}-{secrets.token_hex(4)}")

    def place(self, name: str) -> tuple[str, Path]:
        (self.out / self.name).mkdir(parents=True, exist_ok=True)
        (self.out / self.name / MARKER).touch()
        return f"{self.name}/{name}", self.out / self.name / name

    def keep(self, name: str, data: bytes | None) -> str | None:
        """Write a file and return its name for the result, or None if the disk refuses it."""
        if data is None:
            return None
        try:
            relative, path = self.place(name)
            path.write_bytes(data)
        except OSError:
            with suppress(OSError):
                (self.out / self.name / name).unlink()
            return None
        return relative


def portrait_name(file: str, title: str, element: Element) -> str:
    key = "\0".join((file, title, element.role, element.name))
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16] + ".jpg"


SECONDS = 8
MARGIN_X, MARGIN_Y = 90, 36


async def photograph(
    page: Page, inspector: PageInspector, redact: Redactor, around: Locator | None = None
) -> bytes | None:
    """The viewport, or one element in its surroundings. None if the page cannot be pictured."""
    try:
        async with asyncio.timeout(SECONDS):
            clip = await _surroundings(around) if around else None
            mask = await elements_to_mask(inspector, redact)
            return await page.screenshot(
                type="jpeg", quality=70, scale="css", caret="initial", clip=clip, mask=mask
            )
    except (Error, TimeoutError):
        return None


async def elements_to_mask(inspector: PageInspector, redact: Redactor) -> list[Locator]:
    """The elements that spell out a secret, which every screenshot paints over."""
    return await inspector.showing(redact.find) if redact.secrets or redact.tokens else []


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
