"""The exact keys of `expect`, `if` and `while`. A failed one is final: nothing here heals."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error

from runner.play import happenings
from runner.play.elements import element_problem, lock_field, value_problem, where
from runner.play.find import no_scope
from runner.play.matching import address_as, has_left_prefix, match_page, nearest_passage, wildcard
from runner.play.session import Session, StepFailed, unmet
from runner.play.stage import StepId
from runner.requests import is_own
from runner.suite.steps import Condition
from runner.text import tidy

ANSWER_FACTOR = 3
"""An absence waits this many step timeouts for the requests under way."""
FRAME_SECONDS = 0.03
"""Time for a page to draw what it was answered."""

Check = Callable[[Session, Condition], Awaitable[StepFailed | None]]


def sees_something(step: Condition) -> bool:
    """False for a step that a blank page would pass."""
    absent = step.state == "hidden" or step.count == 0
    keys = step.checks.keys() - {"no_text"} - ({"element", "state", "count"} if absent else set())
    if step.requests and not any(request.count for request in step.requests):
        keys -= {"requests"}
    return bool(keys)


def _needs_answers(step: Condition) -> bool:
    counts = step.count is not None or step.requests is not None
    return counts or step.no_text is not None or step.state == "hidden"


async def expect(session: Session, step: Condition, name: StepId) -> None:
    problem = None
    async for _ in session.polling():
        problem = await _problem(session, step)
        # What is not there yet may be on its way.
        if problem is None and _needs_answers(step):
            problem, doubt = await _look_when_answered(session, step)
            if problem is None and doubt:
                raise doubt
        if problem is None:
            return await lock_field(session, step, name)
    assert problem is not None
    raise problem


async def holds(session: Session, step: Condition) -> bool:
    """For `if` and `while`: one look, at a page that has its answers."""
    async for _ in session.polling():
        if not (await session.look(session.lens.read(most=0))).loading:
            break
    problem, doubt = await _look_when_answered(session, step)
    if problem and problem.failure.kind in ("ambiguous", "navigation", "inconclusive"):
        raise problem
    if doubt and (problem or _needs_answers(step)):
        raise doubt
    return problem is None


async def answered(session: Session) -> StepFailed | None:
    """Wait for what the page has asked for. Returns a failure if the app still owes an answer."""
    seconds = ANSWER_FACTOR * session.stage.timeout

    async def pause() -> None:
        await asyncio.sleep(FRAME_SECONDS)
        await session.arrive()
        # A page that is busy with an answer replies only once it has sent what follows from it.
        with suppress(Error):  # between documents
            await session.look(session.page.evaluate("0"))

    for pending in await session.traffic.wait_for_answers(seconds, pause):
        if pending.owed:
            message = f"Could not tell: {pending.name} was still not answered in full"
            return _inconclusive(f"{message} after {seconds:g} s", "an answer")
        session.warn(
            f"{pending.name} did not come to an end in {seconds:g} s, "
            "and is taken for a poll or a stream"
        )
    return None


async def _look_when_answered(
    session: Session, step: Condition
) -> tuple[StepFailed | None, StepFailed | None]:
    """What is wrong once the page has its answers, and why that look may have missed something."""
    doubt = await answered(session)
    if doubt is None and await happenings.linger(session, step):
        doubt = await answered(session)
    problem, silent, own = None, set[str](), []
    async for _ in session.polling():
        silent.clear()
        problem = await _problem(session, step, silent)
        own = [url for url in sorted(silent) if _is_apps_frame(session, url)]
        if doubt or not own:
            break
    for address in sorted(silent.difference(own)):
        session.warn(f"the frame {address} gave no answer, so its content was not checked")
    if own and doubt is None:
        message = f"Could not tell: the frame {session.traffic.relative(own[0])} gave no answer"
        doubt = _inconclusive(message, "an answer from every frame of the app")
    return problem, doubt


def _is_apps_frame(session: Session, url: str) -> bool:
    """A frame with no web address, such as `about:srcdoc`, is filled by the page around it."""
    return not url.startswith("http") or is_own(url, session.stage.app.url)


def _inconclusive(message: str, expected: str) -> StepFailed:
    return StepFailed("inconclusive", message, expected=expected, actual="none")


async def _problem(
    session: Session, step: Condition, silent: set[str] | None = None
) -> StepFailed | None:
    """The first key that does not hold. Frames that did not answer are added to `silent`."""
    given = step.written()
    for key, check in CHECKS.items():
        if key not in given or (key in ("text", "no_text") and step.download):
            continue
        problem = await check(session, step)
        if silent is not None and key in ("text", "no_text", "field", "element"):
            silent.update(session.lens.silent_frames)
        if problem:
            return problem
    return None


async def _text(session: Session, step: Condition) -> StepFailed | None:
    phrase, within = session.expand(step.text) or "", session.expand(step.within)
    passage = await session.look(session.lens.read(phrase, within))
    if passage.found:
        return None
    if within and not passage.scoped:
        return no_scope(within)
    nearest = nearest_passage(session.stage.redact(passage.text), phrase)
    message = f'"{phrase}" is not visible{where(session, step)}'
    if passage.obscured:
        message += ": it is on the page, but covered, clipped away or in its background's colour"
    return unmet("text", message, phrase, nearest)


async def _no_text(session: Session, step: Condition) -> StepFailed | None:
    phrase, within = session.expand(step.no_text) or "", session.expand(step.within)
    passage = await session.look(session.lens.read(phrase, within, doubtful=True))
    if passage.loading and not passage.found:
        return StepFailed("navigation", "The page did not finish loading")
    if not passage.scoped:
        return no_scope(within)
    if not passage.found:
        return None
    nearest = nearest_passage(session.stage.redact(passage.text), phrase)
    return unmet("no_text", f'"{phrase}" is visible{where(session, step)}', phrase, nearest)


async def _url(session: Session, step: Condition) -> StepFailed | None:
    pattern = session.expand(step.url) or ""
    url, app_url = session.page.url, session.stage.app.url
    if match_page(pattern, url, app_url):
        return None
    actual = address_as(pattern, url, app_url)
    if has_left_prefix(url, app_url):
        actual += f" (outside {app_url})"
    return unmet("url", f"The address is {actual}, not {pattern}", pattern, actual)


async def _title(session: Session, step: Condition) -> StepFailed | None:
    pattern, title = session.expand(step.title_) or "", await session.look(session.page.title())
    if wildcard(tidy(pattern), tidy(title), re.IGNORECASE):
        return None
    return unmet("title", f'The title is "{title}", not "{pattern}"', pattern, title)


CHECKS: dict[str, Check] = {
    "url": _url,
    "title": _title,
    "text": _text,
    "field": value_problem,
    "element": element_problem,
    "dialog_text": happenings.dialog_text,
    "download": happenings.download,
    "requests": happenings.requests,
    "no_text": _no_text,
}
