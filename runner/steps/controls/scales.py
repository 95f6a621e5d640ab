"""Sets sliders and ratings."""

import re

from pydantic import BaseModel

from runner.steps.controls.confirm import not_taken, refused
from runner.steps.controls.handle import Handle, turns

MOST_PRESSES = 500
ANSWER_SECONDS = 1
"""A slider that has not moved this long after a key or a drag does not respond to it."""


class Slider(BaseModel):
    ref: str
    native: bool
    vertical: bool
    value: float | None
    least: float
    most: float
    length: float
    """The length of its track in pixels, or 0 if it has no handle to drag."""


def numbers_in(value: str) -> list[float]:
    """The numbers of `70`, `$1,200` or `20 - 80`. A dash after a number is no sign."""
    found = re.findall(
        r"(?:(?<![\d ])-|(?<=[^\d] )-)?\d*\.?\d+", re.sub(r",(?=\d{3}\b)", "", value)
    )
    return [float(number) for number in found]


async def _sliders_of(control: Handle) -> list[Slider]:
    return [Slider.model_validate(each) for each in (await control.require("sliders"))["sliders"]]


async def slide(control: Handle, value: str) -> None:
    """Move a slider's handle to a number, or the two handles of a range to two numbers."""
    sliders, numbers = await _sliders_of(control), numbers_in(value)
    if len(numbers) != len(sliders):
        takes = "one number" if len(sliders) == 1 else "a number for each handle, as in `20 - 80`"
        raise refused(control, value, f"is a slider, and takes {takes}")
    if any(slider.value is None for slider in sliders):
        raise refused(control, value, "does not say where it stands: it has no `aria-valuenow`")
    least, most = sliders[0].least, sliders[-1].most
    if not all(least <= number <= most for number in numbers):
        raise refused(control, value, f"goes from {least:g} to {most:g}, not to {value}")
    order = list(range(len(sliders)))
    if numbers[0] >= (sliders[-1].value or 0):  # handles cannot pass each other
        order.reverse()
    for index in order:
        await _move(control.at(sliders[index].ref), numbers[index])
    async for last in control.session.polling():
        answer = await control.ask("sliders")
        values = [each["value"] for each in answer.get("sliders", ())]
        if not answer or all(map(_is_same, values, numbers)):
            return
        if last:
            raise not_taken(control, value, " - ".join(f"{each or 0:g}" for each in values))


def _is_same(one: float | None, other: float) -> bool:
    return one is not None and abs(one - other) < 1e-6


async def _move(handle: Handle, number: float) -> None:
    """Drag the handle, and make up the rest with arrow keys."""
    [slider, *_] = await _sliders_of(handle)
    if _is_same(slider.value, number):
        return
    if slider.native:
        await handle.ask("assign", value=str(number))
        return
    value = slider.value or 0
    if slider.length and slider.most > slider.least:
        await _drag(handle, slider, (number - value) / (slider.most - slider.least))
        value = await _next_value(handle, value)
    await handle.ask("focus")
    keys = ["ArrowDown", "ArrowUp"] if slider.vertical else ["ArrowLeft", "ArrowRight"]
    for presses in range(MOST_PRESSES):
        if _is_same(value, number):
            return
        await handle.press(keys[number > value])
        before, value = value, await _next_value(handle, value)
        if presses == 0 and (value - before) * (number - before) < 0:
            keys.reverse()  # it runs from right to left
        elif value == before or (value - number) * (before - number) < 0:
            return


async def _drag(handle: Handle, slider: Slider, share: float) -> None:
    await handle.locator.scroll_into_view_if_needed()
    if box := await handle.locator.bounding_box():
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        distance, mouse = share * slider.length, handle.session.page.mouse
        await mouse.move(x, y)
        await mouse.down()
        await mouse.move(*((x, y - distance) if slider.vertical else (x + distance, y)), steps=3)
        await mouse.up()


async def _next_value(handle: Handle, before: float) -> float:
    async for _ in turns(ANSWER_SECONDS):
        value = (await _sliders_of(handle))[0].value
        if value is not None and value != before:
            return value
    return before


async def rate(control: Handle, value: str) -> None:
    """Click the star that gives a rating, or the left half of one for a half."""
    rating, numbers = await control.require("stars"), numbers_in(value)
    stars = {star["worth"]: star["ref"] for star in rating["stars"]}
    number = numbers[0] if numbers else 0
    is_half = number not in stars and number + 0.5 in stars
    if number not in stars and not is_half:
        raise refused(control, value, f"is a rating, and takes a number from 1 to {max(stars):g}")
    if rating["value"] == number:  # a second click would clear it
        return
    await control.at(stars[number + 0.5 if is_half else number]).click(0.25 if is_half else 0.75)
    async for last in control.session.polling():
        held = (await control.ask("stars")).get("value")
        if held is None or held in (number, number + 0.5 * is_half):
            return
        if last:
            raise not_taken(control, value, f"{held:g}")
