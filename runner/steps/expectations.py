"""Checks the exact keys of `expect`, `if` and `while`, and runs `remember`. Nothing here heals."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from playwright.async_api import Error

from runner.app.lifecycle import LARGEST_OUTPUT
from runner.browser.inspector import Candidate, Match, SearchResult, Wants
from runner.browser.traffic import CALLS, Exchange
from runner.evidence.redact import well_formed
from runner.heal.fingerprint import same_words
from runner.heal.locate import Found, Tie, by_words
from runner.requests import is_own, is_write
from runner.steps import lists
from runner.steps.aria import aria_problem
from runner.steps.context import StepId
from runner.steps.matching import (
    LONGEST_VALUE,
    address_as,
    has_left_prefix,
    is_route,
    is_secret,
    match_page,
    nearest_passage,
    split_route,
    wildcard,
)
from runner.steps.request_checks import REPEAT_SECONDS, Made, request_problem
from runner.steps.reveal import Revealer
from runner.steps.session import Session, StepFailed, unmet
from runner.steps.stubs import sent_problem
from runner.steps.targets import Search, no_scope, query_for
from runner.suite.steps import Condition, Probe, Remember
from runner.text import has_phrase, tidy

_FIELD_STATES: dict[str, Wants] = {
    "enabled": "field",
    "disabled": "field",
    "checked": "choice",
    "unchecked": "choice",
}
"""The states that only a field has, and the kind of field."""


def where(session: Session, step: Condition | Remember) -> str:
    return f' in "{session.expand(step.within)}"' if step.within else ""


def field_search(session: Session, step: Condition | Remember) -> Search:
    query = replace(query_for(session, step, step.field or "", "field"), exact=True)
    locked = session.locked((step.place.file, step.key))
    entry = session.renamed.get(query.words.lower()) or locked
    return Search(session, query, session.normalizer(step), entry)


async def the_field(search: Search) -> Candidate | StepFailed:
    """The field that a check names, wherever on the page its words now find it."""
    survey = await search.survey()
    found = search.among(survey)
    if found is None and (locked := search.remembered(survey)):
        found = None if search.lacks_selector(survey) else locked.elsewhere()
    if isinstance(found, Tie):
        return await search.ambiguous(found)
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


def _is_absence(step: Condition) -> bool:
    return step.count == 0 or step.state == "hidden"


def _element_search(session: Session, step: Condition) -> Search:
    # An absence fails on a doubt: what is under a cover, or what a person might call by that role.
    query = query_for(session, step, step.element or "", "any")
    query = replace(query, exact=not _is_absence(step), closely=True)
    return Search(session, query, session.normalizer(step))


async def element_problem(session: Session, step: Condition) -> StepFailed | None:
    """Check `element` with its `state`, `count`, `shows`, `attribute` and `aria`."""
    search, absence = _element_search(session, step), _is_absence(step)
    query, survey = search.query, await search.survey()
    if survey.loading and (step.count is not None or step.state == "hidden"):
        return StepFailed("navigation", "The page did not finish loading")
    if not survey.scoped:
        return no_scope(query.within)
    # With a selector, only it counts: the words would find other things once it matches nothing.
    best = Match.SELECTOR if step.selector else Match.TEXT
    survey.candidates = [c for c in survey.candidates if c.match <= best]
    if step.nth:
        found = by_words(survey)
        survey = SearchResult(candidates=[found.candidate] if isinstance(found, Found) else [])
    survey.candidates = [c for c in survey.candidates if c.seen and (absence or not c.covered)]
    count = survey.count if survey.candidates else 0
    what = f'"{query.words}"{where(session, step)}'
    if step.nth:
        what += f" (nth: {step.nth})"
    unmatched = ""
    if query.selector and not survey.candidates:
        unmatched = f": the selector `{query.selector}` matches nothing that is visible"
    if step.count is not None:
        # Neither the number in sight nor the number on the page may differ.
        count = count - survey.covered if count == step.count and not absence else count
        message = f"There are {count} of {what}, not {step.count}{unmatched}"
        return None if count == step.count else unmet("count", message, step.count, count)
    state = step.state or "visible"
    if state in ("visible", "hidden") and not step.looks_inside:
        actual = "visible" if survey.candidates else "hidden"
        message = f"{what} is {actual}{unmatched}"
        return None if actual == state else unmet("state", message, state, actual)
    if unmatched:
        return StepFailed("missing", f"Found no {what}{unmatched}", expected=query.words)
    return await _detail_problem(search, step, by_words(survey))


async def _detail_problem(
    search: Search, step: Condition, found: Found | Tie | None
) -> StepFailed | None:
    """Check the keys that are about one particular element."""
    session, state = search.session, step.state or "visible"
    if isinstance(found, Tie) and step.shows:
        found = _labelled_one(found)
    if isinstance(found, Tie):
        return await search.ambiguous(found)
    if found is None:
        return await search.missing()
    element = found.candidate
    if element.role == "text" and not element.control and state in _FIELD_STATES:
        element = await _captioned(search, state) or element
    if not _states(element)[state]:
        return unmet("state", f"The {element} is not {state}", state, f"not {state}")
    return (
        await _shows(session, step, element)
        or await _attributes(session, step, element)
        or await aria_problem(session, step, element)
    )


async def _captioned(search: Search, state: str) -> Candidate | None:
    """The field after a caption that no markup ties to it. Plain text is always enabled."""
    found = await replace(search, query=replace(search.query, wants=_FIELD_STATES[state])).glance()
    return found.candidate if found else None


def _labelled_one(tie: Tie) -> Found | Tie:
    """Of a label and the element that it names, the second is the one that shows something."""
    labelled = [c for c in tie.candidates if not same_words(c.value, c.name)]
    return Found(labelled[0]) if len(labelled) == 1 and len(tie.candidates) == 2 else tie


async def _shows(session: Session, step: Condition, element: Candidate) -> StepFailed | None:
    if (phrase := session.expand(step.shows)) is None:
        return None
    asking = session.inspector.ask(element.frame, "shows", ref=element.ref, phrase=phrase)
    answer = await session.look(asking)
    if answer.get("found"):
        return None
    nearest = nearest_passage(session.run_context.redact(answer.get("text", "")), phrase)
    return unmet("shows", f'The {element} does not show "{phrase}"', phrase, nearest)


async def _attributes(session: Session, step: Condition, element: Candidate) -> StepFailed | None:
    if step.attribute is None:
        return None
    names = [session.variables.expand(name) for name in step.attribute]
    asking = session.inspector.ask(element.frame, "attributes", ref=element.ref, names=names)
    values = (await session.look(asking)).get("values") or [None for _ in names]
    for name, written, actual in zip(names, step.attribute.values(), values, strict=True):
        wanted = session.variables.expand(written)
        if actual is None:
            return unmet("attribute", f"The {element} has no `{name}`", wanted, "no such attribute")
        if not (wildcard(wanted, actual) if "*" in written else wanted == actual):
            shown = session.run_context.redact.cut(actual, LONGEST_VALUE)
            message = f'The {element} has {name}="{shown}", not "{wanted}"'
            return unmet("attribute", message, wanted, shown)
    return None


def _states(element: Candidate) -> dict[str, bool]:
    """Which states an element is in. Inertness behind an open dialog is not `disabled`."""
    return {
        "visible": True,
        "enabled": not element.disabled and not element.inert,
        "disabled": element.disabled or (element.inert and not element.under_dialog),
        "checked": element.checked,
        "unchecked": not element.checked,
        "selected": element.selected,
        "focused": element.focused,
    }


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
    made = [
        Made(
            exchange.request.method,
            exchange.request.url,
            exchange.body,
            exchange.status,
            exchange.error,
            listed=exchange.request.resource_type in CALLS,
        )
        for exchange in session.traffic.since(session.acted_at)
    ]
    app_url = session.run_context.app.url
    return request_problem(session, "requests", step.requests or [], made, app_url)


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
    """Check `text` and `no_text` on a file, an answer or what a command printed."""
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
WATCH_SECONDS = 0.05
"""The pause between two looks while `for` runs."""

Check = Callable[[Session, Condition], Awaitable[StepFailed | None]]


def sees_something(step: Condition) -> bool:
    """Whether a step checks that something is there, and not only that something is absent."""
    keys = step.checks.keys() - {"no_text"}
    if _is_absence(step):
        keys -= {"element", "state", "count"}
    if step.items == []:
        keys -= {"items", "column"}
    if step.reloaded is False:
        keys -= {"reloaded"}
    for key, entries in (("requests", step.requests), ("sent", step.sent)):
        if entries and not any(entry.count for entry in entries):
            keys -= {key}
    return bool(keys)


def _needs_answers(step: Condition) -> bool:
    """Whether the step could hold only because something has not happened yet."""
    keys = (step.count, step.requests, step.sent, step.no_text, step.items, step.aria, step.for_)
    return any(key is not None for key in keys) or step.state == "hidden" or step.reloaded is False


async def expect(session: Session, step: Condition, name: StepId) -> None:
    """Wait until all of a step's keys hold at one moment, and fail at the deadline."""
    problem, search = None, _element_search(session, step)
    tooltips = Revealer(session, search.query, search.is_there)
    async for _ in session.polling():
        problem = await first_unmet(session, step)
        if problem and step.element and step.count is None and step.state != "hidden":
            while not await search.is_there() and await tooltips.try_an_icon():
                problem = await first_unmet(session, step)
        # What is not there yet may be on its way.
        if problem is None and _needs_answers(step):
            problem, doubt = await _look_when_answered(session, step)
            if problem is None and doubt:
                raise doubt
        if problem is None:
            if lapse := await _lapse(session, step):
                raise lapse
            return await lock_field(session, step, name)
    assert problem is not None
    raise problem


async def _lapse(session: Session, step: Condition) -> StepFailed | None:
    """Watch keys that hold for the seconds of `for`. Returns the first that stops holding."""
    if step.for_ is None:
        return None
    started, problem = time.monotonic(), None
    while problem is None and time.monotonic() < started + step.for_:
        await asyncio.sleep(WATCH_SECONDS)
        problem = await first_unmet(session, step)
        if problem and problem.failure.kind == "navigation":
            problem = None  # the last look decides, once the page has loaded
    if problem is None:
        await _await_document(session)
        problem, doubt = await _look_when_answered(session, step)
        if problem is None:
            return doubt
    held = min(time.monotonic() - started, step.for_)
    problem.failure.message += f", after it had held for {held:.1f} of {step.for_:g} s"
    return problem


async def _await_document(session: Session) -> None:
    async for _ in session.polling():
        if not (await session.look(session.inspector.read(most=0))).loading:
            return


async def holds(session: Session, step: Condition) -> bool:
    """Decide an `if` or `while` by one look, once the page's requests are answered."""
    await _await_document(session)
    problem, doubt = await _look_when_answered(session, step)
    if problem is None and doubt is None:
        problem = await _lapse(session, step)
    if problem and problem.failure.kind in ("ambiguous", "navigation", "inconclusive", "variable"):
        raise problem
    if doubt and (problem or _needs_answers(step)):
        raise doubt
    return problem is None


async def answered(session: Session) -> StepFailed | None:
    """Wait for what the page has asked for. Returns a failure if the app still owes an answer."""
    seconds = ANSWER_FACTOR * session.timeout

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
    """Check a step once the page's requests are answered.

    Returns the key that does not hold, and the reason why the check may have missed something.
    """
    doubt = await answered(session)
    if doubt is None and await linger(session, step):
        doubt = await answered(session)
    problem, silent, own = None, set[str](), []
    async for _ in session.polling():
        silent.clear()
        problem = await first_unmet(session, step, silent)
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
    """Whether a frame is the app's. One with no web address, such as `about:srcdoc`, is."""
    return not url.startswith("http") or is_own(url, session.run_context.app.url)


def _inconclusive(message: str, expected: str) -> StepFailed:
    return StepFailed("inconclusive", message, expected=expected, actual="none")


async def first_unmet(
    session: Session, step: Condition, silent: set[str] | None = None
) -> StepFailed | None:
    """The first key that does not hold. Frames that did not answer are added to `silent`."""
    given = step.written()
    for key, check in CHECKS.items():
        if key not in given or (key in ("text", "no_text") and step.download):
            continue
        problem = await check(session, step)
        if silent is not None and key in ("text", "no_text", "field", "element", "items", "column"):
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


async def _reloaded(session: Session, step: Condition) -> StepFailed | None:
    await session.arrive()
    began = time.time() - (time.monotonic() - session.acted_at)
    answers, _ = await session.look(session.inspector.ask_all("arrival", {"within": None}))
    reloaded = not answers or answers[0][1]["at"] > began
    if reloaded == step.reloaded:
        return None
    message = f"{'A' if reloaded else 'No'} new document has loaded since the last action"
    return unmet("reloaded", message, str(step.reloaded).lower(), str(reloaded).lower())


async def _clipboard(session: Session, step: Condition) -> StepFailed | None:
    phrase, copied = session.expand(step.clipboard) or "", session.clipboard.text
    if copied is None:
        return unmet("clipboard", "Nothing was copied in this test", phrase, "nothing")
    if has_phrase(copied, phrase, data=True):
        return None
    nearest = nearest_passage(session.run_context.redact(copied), phrase)
    return unmet("clipboard", f'The clipboard does not have "{phrase}"', phrase, nearest)


CHECKS: dict[str, Check] = {
    "reloaded": _reloaded,
    "url": _url,
    "title": _title,
    "text": _text,
    "field": value_problem,
    "element": element_problem,
    "items": lists.items_problem,
    "column": lists.cell_problem,
    "clipboard": _clipboard,
    "dialog_text": dialog_text,
    "download": download,
    "requests": requests,
    "sent": sent_problem,
    "no_text": _no_text,
}
"""The check for each key, in the order in which they are made. A key's partners have none."""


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
