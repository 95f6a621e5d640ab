"""Expectations on what the last action set off: requests, a native dialog, a download."""

import asyncio
import json
import re
import time
from pathlib import Path

from playwright.async_api import Error

from runner.app.running import LARGEST_OUTPUT
from runner.browser.traffic import CALLS, Exchange
from runner.heal.effect import fields_of
from runner.play.matching import is_route, json_difference, nearest_passage, split_route, wildcard
from runner.play.session import Session, StepFailed, unmet
from runner.requests import is_write
from runner.suite.steps import Condition, ExpectedRequest, Probe
from runner.text import has_phrase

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
    return is_route(route, exchange.request.method, exchange.request.url, session.stage.app.url)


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
    difference = json_difference(wanted, sent, session.stage.redact, typed=_is_json(exchange.body))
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
    phrase, said = session.expand(step.dialog_text) or "", session.tabs.happenings.dialogs
    if any(has_phrase(message, phrase) for message in said):
        return None
    return unmet(
        "dialog_text", f'No native dialog said "{phrase}"', phrase, "\n".join(said) or "no dialog"
    )


async def download(session: Session, step: Condition) -> StepFailed | None:
    pattern, downloads = session.expand(step.download) or "", session.tabs.happenings.downloads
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
            nearest = nearest_passage(session.stage.redact(output), phrase)
            return unmet(key, message, phrase, nearest)
    return None
