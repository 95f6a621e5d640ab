"""Types into a text field, an editor, or the segments and boxes of a compound field."""

import asyncio
import re
import time

from pydantic import BaseModel, TypeAdapter

from runner.steps.controls.confirm import Held, held_by, not_taken, refused
from runner.steps.controls.handle import FRAME_SECONDS, Handle, turns
from runner.steps.matching import is_formatted, is_rest_of

TYPED = ("text", "keys", "slow keys", "boxes")
"""The ways in which a field that `enter` has focused takes its text."""
MOST_KEYS = 200
"""Of a longer text, the beginning is inserted at once."""
RETYPE_SECONDS = 0.3


async def send(field: Handle, value: str, way: str) -> None:
    """Replace what the focused field holds. Single keys are sent only where the page listens."""
    session, keyboard = field.session, field.session.page.keyboard
    if not value:
        await field.press("Delete")
    elif way == "text":
        await session.look(keyboard.insert_text(value))
    elif way == "boxes":
        await _type_box_by_box(field, value)
    else:
        delay = 0 if way == "keys" else FRAME_SECONDS
        if delay:
            await asyncio.sleep(3 * delay)
            await field.ask("focus")
        # As keys, Enter would send the form and Tab would leave the field.
        start = max(len(value) - MOST_KEYS, *(value.rfind(char) + 1 for char in "\r\n\t"))
        if start:
            await session.look(keyboard.insert_text(value[:start]))
        await session.look(keyboard.type(value[start:], delay=delay * 1000))


async def _type_box_by_box(field: Handle, value: str) -> None:
    """Leave the page time after each key to move the focus to its next box."""
    for char in filter(str.isprintable, value):
        await field.session.look(field.session.page.keyboard.type(char))
        await field.let_page_catch_up()


async def type_text(field: Handle, value: str, way: str) -> None:
    """Type into a field that `enter` has prepared, and confirm that it took the text."""
    session, started = field.session, time.monotonic()
    if way in TYPED:
        await send(field, value, way)
    else:
        await field.locator.fill(value)
    async for last in session.polling():
        held = await held_by(field, value)
        if held is None:
            return
        await_debounce(field, held)
        if _has_taken(field, value, held):
            return
        # A tag field or a scanner's field hands its text on, and keeps none or only the end.
        if is_rest_of(value, held.value) and held.shows_use(field, started):
            return
        is_garbled = held.value not in ("", field.target.value)
        if way == "text" and is_garbled and time.monotonic() > started + RETYPE_SECONDS:
            way = "slow keys"  # some masks can only add one character at a time
            await send(field, value, way)
        elif last:
            raise not_taken(field, value, held.value)


def _has_taken(field: Handle, value: str, held: Held) -> bool:
    target = field.target
    if target.tag not in ("input", "textarea") and held.value.split() != target.value.split():
        return bool(held.value.strip()) or not value.strip()  # an editor turns marks into formats
    code = re.sub(r"[\s-]", "", value).casefold()
    boxes = (held.value + held.following).casefold()
    is_spread = 0 < len(held.value) < len(code) and boxes.startswith(code)
    return is_spread or is_formatted(value, held.value, target.value)


def await_debounce(field: Handle, held: Held) -> None:
    """Have the next action or absence wait for the timers that typing has started."""
    if not held.debounce:
        return
    action, due = field.session.action, time.monotonic() + held.debounce

    async def wait() -> None:
        async for _ in turns(held.debounce + field.session.timeout):
            if not (await field.ask("debouncing")).get("pending"):
                break
        await asyncio.sleep(FRAME_SECONDS)
        if action:  # what the timer sends is the typing's effect
            action.ended = max(action.ended, min(due, time.monotonic()))

    field.session.traffic.debounce = wait


class Part(BaseModel):
    """A segment of a date or time, or a box of a code."""

    ref: str
    is_segment: bool
    length: int
    """How many characters a box takes, or 0 if it does not say."""
    most: float | None
    value: str
    number: float | None

    def holds(self, text: str) -> bool:
        if self.is_segment and text.isdecimal():
            shown = int(self.value) if self.value.isdecimal() else self.number
            return shown == int(text)
        return is_formatted(text, self.value, "") and (bool(text) or self.number is None)


async def _parts_of(group: Handle) -> list[Part]:
    return TypeAdapter(list[Part]).validate_python((await group.ask("parts")).get("parts", []))


async def type_parts(group: Handle, value: str) -> None:
    """Type each piece of a value into its own segment or box."""
    session, started = group.session, time.monotonic()
    parts = await _parts_of(group)
    pieces = split_value(value, parts)
    if len(pieces) > len(parts):
        reason = f"has {len(parts)} parts, and the value has {len(pieces)}"
        raise refused(group, value, reason)
    for index, piece in enumerate(pieces):
        if index >= len(parts := await _parts_of(group)):
            raise not_taken(group, value, "".join(part.value for part in parts))
        part = group.at(parts[index].ref)
        await (part.click() if parts[index].is_segment else part.ask("focus"))
        await (_type_box_by_box(part, piece) if piece else part.press("Backspace"))
    async for last in session.polling():
        parts, held = await _parts_of(group), await held_by(group)
        if held is None:
            return
        await_debounce(group, held)
        if all(part.holds(piece) for part, piece in zip(parts, pieces, strict=False)):
            return
        # An app that has checked a code may empty its boxes.
        if not any(part.value for part in parts) and held.shows_use(group, started):
            return
        if last:
            raise not_taken(group, value, " ".join(part.value for part in parts).strip())


def split_value(value: str, parts: list[Part]) -> list[str]:
    """The piece of `value` for each part, from the first."""
    if not value.strip():
        return [""] * len(parts)
    if any(part.is_segment for part in parts):
        pieces = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)T(?=\d)", " ", value))
        return _in_order_of(parts, pieces) if re.match(r"\d{4}-\d\d-\d\d", value) else pieces
    pieces = re.findall(r"\w+", value)
    text = "".join(pieces)
    if len(pieces) == len(parts) or not (len(text) == len(parts) or parts[0].length):
        return pieces
    pieces = []
    for part in parts:
        size = 1 if len(text) + len(pieces) == len(parts) else part.length or len(text)
        pieces.append(text[:size])
        text = text[size:]
    return [piece for piece in (*pieces, text) if piece]


def _in_order_of(segments: list[Part], pieces: list[str]) -> list[str]:
    """Put an ISO date's year, month and day in the order of the segments, told by their limits."""
    limits = [segment.most or 0 for segment in segments[:3]]
    places = [0 if most > 31 else 2 if most > 12 else 1 for most in limits]
    if sorted(places) != [0, 1, 2]:
        return pieces
    return [*(pieces[place] for place in places), *pieces[3:]]
