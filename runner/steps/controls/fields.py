"""`fill`, `select` and `check`: each asks what kind of control it has, and operates that kind."""

import time
from datetime import date

from playwright.async_api import Error

from runner.browser.inspector import Candidate
from runner.browser.isolated_world import STALE
from runner.steps.controls import dates, keyboard, scales
from runner.steps.controls.confirm import held_by, not_taken, refused
from runner.steps.controls.handle import Handle, turns
from runner.steps.controls.lists import Opening, choose
from runner.steps.controls.options import no_option
from runner.steps.matching import is_secret
from runner.steps.session import StepFailed

UNLOCK_SECONDS = 0.2
"""How long a read-only field that has the focus is given to become one that takes text."""


async def fill(control: Handle, value: str) -> None:
    if control.target.tag == "select":
        return await select(control, value)
    way = await _enter(control, value)
    if way in ("list", "read-only"):
        return await _fill_closed(control, value, way)
    return await _give(control, value, way)


async def _enter(control: Handle, value: str) -> str:
    secret = is_secret(control.session, control.target, value)
    if answer := await control.ask_when_heard("enter", value=value, secret=secret):
        return str(answer["way"])
    raise Error(STALE)


async def _give(control: Handle, value: str, way: str) -> None:
    match way:
        case "slider":
            await scales.slide(control, value)
        case "rating":
            await scales.rate(control, value)
        case "parts":
            await keyboard.type_parts(control, value)
        case "assigned":
            await _assign(control, value)
        case _:
            await keyboard.type_text(control, value, way)


async def _fill_closed(control: Handle, value: str, way: str) -> None:
    """A field that takes no text may come to, or it may open a calendar or a list."""
    if control.target.takes_text:
        async for _ in turns(UNLOCK_SECONDS):
            if (now := await _enter(control, value)) != way:
                return await _give(control, value, now)
    day = (await control.ask("date", value=value)).get("date")
    if day and await dates.pick_date(control, value, date.fromisoformat(day)):
        return None
    if way == "list" and value:
        return await select(control, value)
    async for _ in control.session.polling():
        if (now := await _enter(control, value)) != way:
            return await _give(control, value, now)
    raise StepFailed("blocked", f"The {control.target} is read-only", expected=value)


async def _assign(field: Handle, value: str) -> None:
    assigned = (await field.require("assign", value=value))["assigned"]
    if assigned is None:
        kind = field.target.attributes.get("type")
        raise refused(field, value, f'is a {kind} field, and does not take "{value}"')
    started = time.monotonic()
    async for last in field.session.polling():
        held = await held_by(field, assigned)
        if held is None or held.value == assigned:
            return
        if not held.value and held.shows_use(field, started):
            return
        if last:
            raise not_taken(field, value, held.value)


async def select(control: Handle, option: str) -> None:
    async for last in control.session.polling():
        started = time.monotonic()
        answer = await control.ask_when_heard("choose", name=option)
        match answer.get("way"):
            case None:
                raise Error(STALE)
            case "slider" | "rating":
                return await _give(control, option, answer["way"])
            case "native" if answer["chosen"] is not None:
                return await _confirm_native(control, answer["chosen"], started)
            case "suggestions" if option in answer["labels"]:
                return await fill(control, option)
            case "group" | "popup":
                return await choose(control, Opening.model_validate(answer), option)
        if last:
            raise no_option(control, option, answer["labels"])
    return None


async def _confirm_native(control: Handle, label: str, started: float) -> None:
    async for last in control.session.polling():
        held = await held_by(control, label)
        if held is None or label in held.options:
            return
        # A menu of commands goes back to its placeholder once it has acted.
        if not held.value and held.shows_use(control, started):
            return
        if last:
            raise not_taken(control, label, ", ".join(held.options))


def is_on(target: Candidate) -> bool:
    return target.checked or (target.role == "option" and target.selected)


async def toggle(control: Handle, *, wanted: bool) -> None:
    """Turn a checkbox, radio button, switch or option on or off."""
    target, surface = control.target, control.at(control.target.surface)
    if is_on(target) == wanted:
        held = None if wanted else await held_by(control)
        if held is None or not held.mixed:
            return
        await surface.click("bare")  # a box that is partly on first turns fully on
        if not ((held := await held_by(control)) and held.checked):
            return
    await surface.click(0.5 if target.surface == target.ref else "bare")
    async for _ in control.session.polling():
        held = await held_by(control, target.value)
        if held is None or (held.checked or (target.role == "option" and held.selected)) == wanted:
            return
    message = f"The {target} did not change when clicked"
    raise StepFailed("blocked", message, expected=control.session.record.words)
