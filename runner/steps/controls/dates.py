"""Picks a date from the calendar of a field that takes no typing."""

import asyncio
import re
import time
from datetime import date

from pydantic import BaseModel

from runner.steps.controls.confirm import not_taken, refused
from runner.steps.controls.handle import Handle, turns
from runner.steps.controls.lists import Opening, outcome_of, when_closed

TURN_SECONDS = 1.5
"""How long a calendar is given to open, or to show another month."""
SLIDE_SECONDS = 0.4
"""The month before may still be sliding out, with the same day numbers."""


class Calendar(BaseModel):
    year: int
    month: int
    days: list[str | None]
    """The reference of each day from the first, or None for one that is disabled."""
    arrows: list[str]

    def months_to(self, day: date) -> int:
        return (day.year - self.year) * 12 + day.month - self.month

    def arrow_towards(self, day: date) -> str | None:
        """Of four arrows, the outer two turn the year. Of three, the first opens another view."""
        months = self.months_to(day)
        if len(self.arrows) == 4:
            back, forth = self.arrows[::3] if abs(months) >= 12 else self.arrows[1:3]
        elif len(self.arrows) >= 2:
            back, forth = self.arrows[-2:]
        else:
            return next(iter(self.arrows), None)
        return forth if months > 0 else back


async def _calendar(field: Handle, unlike: Calendar | None = None) -> Calendar | None:
    async for _ in turns(TURN_SECONDS):
        if answer := await field.ask("calendar"):
            shown = Calendar.model_validate(answer)
            if unlike is None or (shown.year, shown.month) != (unlike.year, unlike.month):
                return shown
    return None


async def _turn(field: Handle, value: str, shown: Calendar, day: date) -> Calendar:
    while months := shown.months_to(day):
        if arrow := shown.arrow_towards(day):
            await field.at(arrow).click()
        turned = await _calendar(field, unlike=shown)
        if turned is None or abs(turned.months_to(day)) >= abs(months):
            reason = f"has a calendar that does not turn to {day:%Y-%m}"
            raise refused(field, value, f"{reason}. It shows {shown.year}-{shown.month:02}")
        shown = turned
    await asyncio.sleep(SLIDE_SECONDS)
    return await _calendar(field) or shown


async def pick_date(field: Handle, value: str, day: date) -> bool:
    """Returns False if the field opens no calendar."""
    opening = Opening.model_validate(await field.require("choose", name=value))
    if opening.opener:
        await field.at(opening.opener).click("bare")
    if (shown := await _calendar(field)) is None:
        return False
    if must_turn := shown.months_to(day) != 0:
        shown = await _turn(field, value, shown, day)
    if day.day > len(shown.days) or (cell := shown.days[day.day - 1]) is None:
        raise refused(field, value, f"does not allow {value}: that day is disabled")
    clicked = time.monotonic()
    await field.at(cell).click()
    async for last in field.session.polling():
        if (outcome := await outcome_of(field.at(cell))) is None:
            break
        text = " ".join(outcome.shown)
        is_current = outcome.shown != opening.shown or not must_turn
        if is_current and day.day in map(int, re.findall(r"\d+", text)):
            break
        # It may wait for its OK button, or hand the date on.
        is_kept = outcome.marked if outcome.open else outcome.shows_use(field, clicked)
        if outcome.shown == opening.shown and is_kept:
            break
        if last:
            raise not_taken(field, value, text)
    await when_closed(field, outcome)
    return True
