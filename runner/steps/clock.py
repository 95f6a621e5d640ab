"""The `clock` step. All of a test's browsers keep the same time."""

import time
from datetime import datetime, timedelta

from playwright.async_api import Error

from runner.browser.playwright_errors import reason_of
from runner.steps.session import Session, StepFailed
from runner.suite.steps import Clock, parse_clock

LONGEST_TIMER = timedelta(days=24)
"""A browser's timer counts milliseconds in 31 bits, and so does a jump of Playwright's clock."""


async def set_clock(session: Session, step: Clock) -> None:
    text = session.variables.expand(step.words)
    try:
        value = parse_clock(text)
    except ValueError as error:
        raise StepFailed("variable", f'`clock` is "{text}", but {error}') from None
    if isinstance(value, datetime):
        await _shift(session, await _timestamp(session, value) - time.time())
        return
    with_timers = min(value, LONGEST_TIMER)
    if value > with_timers:
        await _shift(session, session.clock_offset + (value - with_timers).total_seconds())
    await _fast_forward(session, with_timers.total_seconds())


async def _timestamp(session: Session, moment: datetime) -> float:
    """A time without an offset is read in the browser's time zone."""
    asked = session.page.evaluate("text => new Date(text).getTime()", moment.isoformat())
    return float(await session.look(asked)) / 1000


async def _shift(session: Session, offset: float) -> None:
    session.clock_offset = offset
    for user in session.users:
        await session.look(user.context.clock.set_system_time(time.time() + offset))


async def _fast_forward(session: Session, seconds: float) -> None:
    """Jump ahead, as after a computer's sleep: each timer that is due fires once."""
    session.clock_offset += seconds
    for user in session.users:
        if not user.has_clock:  # only in a walk, whose steps are not known ahead
            session.warn("timers that the page has already set do not jump until it is reloaded")
            user.has_clock = True
        try:
            await session.look(user.context.clock.fast_forward(round(seconds * 1000)))
        except Error as error:
            raise StepFailed("error", f"A timer of the page threw {reason_of(error)}") from None
