"""Shows where two runs of one step differ: in a few words, and in two marked pictures.

While a step is traced, nobody knows yet what the other run will show. So `keep_layout` notes where
each piece of text is, and pictures the parts of the page that may matter. `mark` then compares the
two notes, picks the picture on each side that holds the difference, and outlines it.
"""

import asyncio
import hmac
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from playwright.async_api import Error, JSHandle, Page
from pydantic import BaseModel, ValidationError
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Prefix

from runner.evidence.pictures import SECONDS
from runner.result import Divergence, Purpose, Side, StepRecord

SCRIPT = Path(__file__).with_name("layout.js").read_text("utf-8")
MOST_PIECES, MOST_SCREENS = 5000, 12
MOST_LINES, WIDTH, CONTEXT = 4, 160, 4
OUTLINE = "#e11d8f"
_KEY = secrets.token_bytes(16)
"""Text is kept only as digests, under a key that dies with the process, so no secret is stored."""

Box = tuple[float, float, float, float]


class _Screen(BaseModel):
    picture: str
    boxes: dict[int, Box]
    """Where the pieces that this picture shows are, by their index."""


class _Layout(BaseModel):
    digests: list[str]
    sought: int | None = None
    """The piece that the step looked for."""
    screens: list[_Screen] = []


def differing_lines(base: str, head: str) -> tuple[list[str], list[str]]:
    """The first places where two pages' texts differ, each with a few words round it."""
    old, new = base.split(), head.split()
    groups = list(islice(SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT), MOST_LINES))
    pairs = [
        (" ".join(old[group[0][1] : group[-1][2]]), " ".join(new[group[0][3] : group[-1][4]]))
        for group in groups
    ]
    return [_excerpt(a, b) for a, b in pairs if a], [_excerpt(b, a) for a, b in pairs if b]


def _excerpt(line: str, other: str) -> str:
    """Cut a long line round its first difference. Some scripts have no spaces to split at."""
    start = max(Prefix.similarity(line, other) - WIDTH // 3, 0) if len(line) > WIDTH else 0
    end = start + WIDTH
    return ("…" if start else "") + line[start:end] + ("…" if line[end:] else "")


async def keep_layout(
    page: Page,
    photograph: Callable[[], Awaitable[bytes | None]],
    out: Path,
    step: StepRecord,
    purpose: Purpose,
) -> None:
    """Note the page's layout beside the step's picture, in the runs that triage compares.

    After a failure the whole page is pictured. A test that goes on is disturbed as little as can
    be: the page scrolls only to text that the step checked out of view, and then back.
    """
    if not step.screenshot or purpose not in ("rerun", "base"):
        return
    picture = out / step.screenshot
    with suppress(Error, TimeoutError, OSError, ValidationError):
        async with asyncio.timeout(2 * SECONDS):
            pieces = await page.evaluate_handle(f"() => {{{SCRIPT} return layout({MOST_PIECES})}}")
            texts = await pieces.evaluate("pieces => pieces.texts")
            layout = _Layout(digests=list(map(_digest, texts)), sought=_sought(step, texts))
            layout.screens.append(_Screen(picture=picture.name, boxes=await _boxes(pieces)))
            wanted = [] if layout.sought is None else [layout.sought]
            if step.status == "failed":
                wanted += range(len(texts))
            seen = set(layout.screens[0].boxes)
            for _ in range(MOST_SCREENS):
                if (index := next((i for i in wanted if i not in seen), None)) is None:
                    break
                block = "center" if index == layout.sought else "start"
                await pieces.evaluate("(pieces, to) => pieces.scrollTo(...to)", [index, block])
                boxes = await _boxes(pieces)
                seen |= {index, *boxes}
                if index in boxes and (data := await photograph()):
                    name = f".{picture.stem}-{len(layout.screens)}.jpg"
                    picture.with_name(name).write_bytes(data)
                    layout.screens.append(_Screen(picture=name, boxes=boxes))
            await pieces.evaluate("pieces => pieces.scrollBack()")
            _note_of(picture).write_text(layout.model_dump_json())


def mark(divergence: Divergence, out: Path) -> None:
    """Replace the two pictures by ones that show the difference and outline it.

    Where the pages look the same, both sides get one picture.
    """
    base, head = divergence.base, divergence.head
    if not (base.screenshot and head.screenshot):
        return
    with suppress(OSError, ValidationError):  # the plain pictures stay
        pictures = [out / base.screenshot, out / head.screenshot]
        old, new = (_Layout.model_validate_json(_note_of(each).read_bytes()) for each in pictures)
        changes = [
            (range(old_start, old_end), range(new_start, new_end))
            for kind, old_start, old_end, new_start, new_end in SequenceMatcher(
                None, old.digests, new.digests
            ).get_opcodes()
            if kind != "equal"
        ]
        if changes:
            main = next((change for change in changes if old.sought in change[0]), changes[0])
            for n, (side, layout) in enumerate([(base, old), (head, new)]):
                differing = {index for change in changes for index in change[n]}
                _outline(side, pictures[n], layout, main[n], differing)
        elif pictures[0].read_bytes() == pictures[1].read_bytes():
            base.screenshot = head.screenshot


def _outline(side: Side, picture: Path, layout: _Layout, main: range, differing: set[int]) -> None:
    from PIL import Image, ImageDraw

    # A side that only lacks something shows the place where it would be.
    place = layout.sought if layout.sought in main else min(main.start, len(layout.digests) - 1)
    screen = next((each for each in layout.screens if place in each.boxes), layout.screens[0])
    with Image.open(picture.with_name(screen.picture)) as image:
        pen = ImageDraw.Draw(image)
        for index in differing & screen.boxes.keys():
            left, top, right, bottom = screen.boxes[index]
            pen.rounded_rectangle((left - 6, top - 4, right + 6, bottom + 4), 5, None, OUTLINE, 3)
        name = f"{picture.stem}-marked.jpg"
        image.save(picture.with_name(name), quality=85)
    side.screenshot = str(Path(side.screenshot or "").with_name(name))


def _sought(step: StepRecord, texts: list[str]) -> int | None:
    """The piece of text that is most like what the step checked."""
    words = next(filter(None, map(step.values.get, ("text", "shows", "value", "element"))), "")
    if step.verb != "expect" or not words:
        return None
    holding = (i for i, text in enumerate(texts) if words.casefold() in text.casefold())
    nearest = process.extractOne(words, texts, scorer=fuzz.WRatio, score_cutoff=60)
    return next(holding, nearest[2] if nearest else None)


async def _boxes(pieces: JSHandle) -> dict[int, Box]:
    boxes = await pieces.evaluate("pieces => pieces.boxes()")
    return {index: box for index, box in enumerate(boxes) if box}


def _digest(text: str) -> str:
    return hmac.digest(_KEY, text.encode(errors="replace"), "sha256")[:6].hex()


def _note_of(picture: Path) -> Path:
    """Return the file that holds the layout of a picture's page.

    A name that starts with a dot keeps a working file out of uploads.
    """
    return picture.with_name(f".{picture.stem}.json")
