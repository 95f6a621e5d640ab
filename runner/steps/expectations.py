"""The exact keys of `expect`, `if` and `while`, and `remember`. Nothing here heals."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error

from runner.app.lifecycle import LARGEST_OUTPUT
from runner.browser.inspector import Candidate, Match, Query
from runner.browser.traffic import CALLS, Exchange
from runner.evidence.redact import well_formed
from runner.heal.effects import fields_of
from runner.heal.locate import Found, Tie, by_words
from runner.requests import is_own, is_write
from runner.steps.context import StepId
from runner.steps.matching import (
    address_as,
    has_left_prefix,
    is_route,
    is_secret,
    json_difference,
    match_page,
    nearest_passage,
    split_route,
    wildcard,
)
from runner.steps.session import Session, StepFailed, unmet
from runner.steps.targets import Search, ambiguous, no_scope
from runner.suite.steps import Condition, ExpectedRequest, Probe, Remember
from runner.text import has_phrase, tidy


def where(session: Session, step: Condition | Remember) -> str:
    return f' in "{session.expand(step.within)}"' if step.within else ""


def field_search(session: Session, step: Condition | Remember) -> Search:
    words = session.expand(step.field) or ""
    selector = session.expand(step.selector) if isinstance(step, Condition) else None
    query = Query(words, "field", session.expand(step.within), selector, exact=True)
    entry = session.renamed.get(words.lower()) or session.locked((step.place.file, step.key))
    return Search(session, query, session.normalizer(step), entry)


async def the_field(search: Search) -> Candidate | StepFailed:
    survey = await search.survey()
    found = search.among(survey)
    if found is None and (memory := search.remembered(survey)):
        found = memory.elsewhere()
        if isinstance(found, Found) and memory.has_left(found.candidate):
            found = None
    if isinstance(found, Tie):
        return ambiguous(search.query, found)
    return found.candidate if found else await search.missing()


async def value_problem(session: Session, step: Condition) -> StepFailed | None:
    field = await the_field(field_search(session, step))
    if isinstance(field, StepFailed):
        return field
    wanted = session.expand(step.value) or ""
    actual = (
        str(field.checked).lower() if field.role in ("checkbox", "radio", "switch") else field.value
    )
    if actual == wanted or (field.tag != "input" and actual.split() == wanted.split()):
        return None
    if is_secret(session, field, wanted):
        return unmet("value", f"The {field} holds another value", wanted, "another value")
    return unmet("value", f'The {field} holds "{actual}", not "{wanted}"', wanted, actual)


async def lock_field(session: Session, step: Condition, name: StepId) -> None:
    if step.field is None:
        return
    search, outcome = field_search(session, step), session.outcome
    locked = session.locked(name)
    if search.entry is not locked or locked is None:
        field = await the_field(search)
        if isinstance(field, Candidate):
            (outcome.healed if locked else outcome.entries)[name] = await search.entry_for(field)


async def element_problem(session: Session, step: Condition) -> StepFailed | None:
    words = session.expand(step.element) or ""
    within, selector = session.expand(step.within), session.expand(step.selector)
    # An absence fails on a doubt: what is under a cover, or what a person might call by that role.
    absence = step.count == 0 or step.state == "hidden"
    query = Query(words, "any", within, selector, exact=not absence, closely=True)
    survey = await session.look(session.inspector.survey(query))
    if survey.loading and (step.count is not None or step.state == "hidden"):
        return StepFailed("navigation", "The page did not finish loading")
    if not survey.scoped:
        return no_scope(query.within)
    # With a selector, only it counts: the words would find other things once it matches nothing.
    best = Match.SELECTOR if step.selector else Match.TEXT
    survey.candidates = [c for c in survey.candidates if c.match <= best and c.seen]
    if not absence:
        survey.candidates = [c for c in survey.candidates if not c.covered]
    count = survey.count if survey.candidates else 0
    what = f'"{words}"{where(session, step)}'
    unmatched = ""
    if selector and not survey.candidates:
        unmatched = f": the selector `{selector}` matches nothing that is visible"
    if step.count is not None:
        # Neither the number in sight nor the number on the page may differ.
        count = count - survey.covered if count == step.count and not absence else count
        message = f"There are {count} of {what}, not {step.count}{unmatched}"
        return None if count == step.count else unmet("count", message, step.count, count)
    state = step.state or "visible"
    if state in ("visible", "hidden"):
        actual = "visible" if survey.candidates else "hidden"
        message = f"{what} is {actual}{unmatched}"
        return None if actual == state else unmet("state", message, state, actual)
    if unmatched:
        return StepFailed("missing", f"Found no {what}{unmatched}", expected=words)
    found = by_words(survey)
    if isinstance(found, Tie):
        return ambiguous(query, found)
    if found is None:
        return await Search(session, query, session.normalizer(step)).missing()
    if _states(found.candidate)[state]:
        return None
    return unmet("state", f"The {found.candidate} is not {state}", state, f"not {state}")


def _states(element: Candidate) -> dict[str, bool]:
    """An open dialog makes all else inert, which does not show that the app has disabled it."""
    return {
        "enabled": not element.disabled and not element.inert,
        "disabled": element.disabled or (element.inert and not element.under_dialog),
        "checked": element.checked,
        "unchecked": not element.checked,
        "selected": element.selected,
        "focused": element.focused,
    }


REPEAT_SECONDS = 0.6
"""How long after a write's answer a second one is watched for, as a retry or a debounce sends."""


async def linger(session: Session, step: Condition) -> bool:
    """Give a write that `requests` counts the time to be sent again. Returns whether it waited."""
    routes = [session.variables.expand(expected.request) for expected in step.requests or []]
    writes = [route for route in routes if is_write(split_route(route)[0] or "POST")]
    if not writes:
        return False
    moments = [
        exchange.ended or exchange.answered or exchange.started
        for exchange in session.traffic.since(session.acted_at)
        if is_write(exchange.request.method) and any(_goes_to(session, r, exchange) for r in writes)
    ]
    left = max([session.traffic.period, *moments]) + REPEAT_SECONDS - time.monotonic()
    await asyncio.sleep(max(left, 0))
    return left > 0


def _goes_to(session: Session, route: str, exchange: Exchange) -> bool:
    return is_route(
        route, exchange.request.method, exchange.request.url, session.run_context.app.url
    )


async def requests(session: Session, step: Condition) -> StepFailed | None:
    made = session.traffic.since(session.acted_at)
    after = -1
    for expected in step.requests or []:
        route = session.variables.expand(expected.request)
        routed = [i for i, e in enumerate(made) if _goes_to(session, route, e)]
        flaws = {i: _flaw(session, expected, made[i]) for i in routed}
        matching = [i for i in routed if flaws[i] is None]
        if len(matching) != expected.count:
            flaw = next(filter(None, flaws.values()), None) if expected.count else None
            times = f"was made {_times(len(matching))}, not {_times(expected.count)}"
            message = f"{route} " + (f"was made, but {flaw}" if flaw and not matching else times)
        elif matching and matching[0] < after:
            message = f"{route} was made before {made[after].route}, not after it"
        else:
            after = max([after, *matching])
            continue
        calls = [e for e in made if e.request.resource_type in CALLS]
        actual = "\n".join(f"{e.route} → {e.status or e.error or 'no answer'}" for e in calls[:20])
        return unmet("requests", message, route, actual or "no request")
    return None


def _flaw(session: Session, expected: ExpectedRequest, exchange: Exchange) -> str | None:
    if expected.status and exchange.status != expected.status:
        return f"got {exchange.status or 'no answer'}, not {expected.status}"
    if expected.body is None:
        return None
    wanted, sent = session.variables.expand_all(expected.body), fields_of(exchange.body)
    difference = json_difference(
        wanted, sent, session.run_context.redact, typed=_is_json(exchange.body)
    )
    return difference and f"in its body {difference}"


def _is_json(body: str) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


async def dialog_text(session: Session, step: Condition) -> StepFailed | None:
    phrase, said = session.expand(step.dialog_text) or "", session.tabs.events.dialogs
    if any(has_phrase(message, phrase) for message in said):
        return None
    return unmet(
        "dialog_text", f'No native dialog said "{phrase}"', phrase, "\n".join(said) or "no dialog"
    )


async def download(session: Session, step: Condition) -> StepFailed | None:
    pattern, downloads = session.expand(step.download) or "", session.tabs.events.downloads
    named = [d for d in downloads if wildcard(pattern, d.suggested_filename, re.IGNORECASE)]
    if not named:
        names = "\n".join(d.suggested_filename for d in downloads) or "no download"
        return unmet("download", f"No file named {pattern} was downloaded", pattern, names)
    try:
        path = Path(await session.look(named[-1].path()))
    except Error:
        return unmet("download", f"The download of {pattern} failed", pattern, "a failed download")
    with path.open("rb") as file:
        content = file.read(LARGEST_OUTPUT + 1)
    return output_problem(session, named[-1].suggested_filename, content, step)


def output_problem(
    session: Session, what: str, content: bytes, step: Condition | Probe
) -> StepFailed | None:
    """`text` and `no_text`, on a file, an answer or what a command printed."""
    if len(content) > LARGEST_OUTPUT and (step.text or step.no_text):
        limit = f"{LARGEST_OUTPUT:,} bytes"
        return unmet("text", f"{what} is over the limit of {limit}", limit, "more")
    output = content.decode(errors="replace")
    if step.no_text and {"\0", "\ufffd"} & set(output):
        message = f"{what} is not UTF-8 text, so nothing shows what it lacks"
        return unmet("no_text", message, "text", "other bytes")
    for key, written, wanted in (("text", step.text, True), ("no_text", step.no_text, False)):
        if (phrase := session.expand(written)) and has_phrase(output, phrase, data=True) != wanted:
            message = f'{what} {"does not have" if wanted else "has"} "{phrase}"'
            nearest = nearest_passage(session.run_context.redact(output), phrase)
            return unmet(key, message, phrase, nearest)
    return None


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
        if not (await session.look(session.inspector.read(most=0))).loading:
            break
    problem, doubt = await _look_when_answered(session, step)
    if problem and problem.failure.kind in ("ambiguous", "navigation", "inconclusive"):
        raise problem
    if doubt and (problem or _needs_answers(step)):
        raise doubt
    return problem is None


async def answered(session: Session) -> StepFailed | None:
    """Wait for what the page has asked for. Returns a failure if the app still owes an answer."""
    seconds = ANSWER_FACTOR * session.run_context.timeout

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
    if doubt is None and await linger(session, step):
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
    return not url.startswith("http") or is_own(url, session.run_context.app.url)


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
            silent.update(session.inspector.silent_frames)
        if problem:
            return problem
    return None


async def _text(session: Session, step: Condition) -> StepFailed | None:
    phrase, within = session.expand(step.text) or "", session.expand(step.within)
    passage = await session.look(session.inspector.read(phrase, within))
    if passage.found:
        return None
    if within and not passage.scoped:
        return no_scope(within)
    nearest = nearest_passage(session.run_context.redact(passage.text), phrase)
    message = f'"{phrase}" is not visible{where(session, step)}'
    if passage.obscured:
        message += ": it is on the page, but covered, clipped away or in its background's colour"
    return unmet("text", message, phrase, nearest)


async def _no_text(session: Session, step: Condition) -> StepFailed | None:
    phrase, within = session.expand(step.no_text) or "", session.expand(step.within)
    passage = await session.look(session.inspector.read(phrase, within, doubtful=True))
    if passage.loading and not passage.found:
        return StepFailed("navigation", "The page did not finish loading")
    if not passage.scoped:
        return no_scope(within)
    if not passage.found:
        return None
    nearest = nearest_passage(session.run_context.redact(passage.text), phrase)
    return unmet("no_text", f'"{phrase}" is visible{where(session, step)}', phrase, nearest)


async def _url(session: Session, step: Condition) -> StepFailed | None:
    pattern = session.expand(step.url) or ""
    url, app_url = session.page.url, session.run_context.app.url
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
    "dialog_text": dialog_text,
    "download": download,
    "requests": requests,
    "no_text": _no_text,
}


async def remember(session: Session, step: Remember) -> None:
    pattern = session.expand(step.text or step.url) or ""
    problem = unmet(
        "text" if step.text else "url",
        f'Nothing matches "{pattern}"{where(session, step)}',
        pattern,
        "",
    )
    async for _ in session.polling():
        value = None
        if step.text:
            within = session.expand(step.within)
            value = (await session.look(session.inspector.read(pattern, within, wild=True))).value
        elif step.url:
            found = match_page(pattern, session.page.url, session.run_context.app.url)
            value = found[1] if found else None
        elif isinstance(field := await the_field(field_search(session, step)), Candidate):
            value, problem = field.value, unmet("field", f"The {field} is empty", "a value", "")
        else:
            problem = field
        if value:
            # A value at the end of a sentence does not include the full stop.
            value = value.rstrip(".,;:!?") if step.text and pattern.endswith("*") else value
            value = session.variables.values[step.name] = well_formed(value)
            return session.note(f"{step.name} = {value}")
    raise problem
