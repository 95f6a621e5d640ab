"""Compares the entries of `requests` or `sent` with the requests that were made."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from runner.heal.effects import fields_of
from runner.steps.matching import is_route, json_difference
from runner.steps.session import Session, StepFailed, unmet
from runner.suite.steps import ExpectedRequest

REPEAT_SECONDS = 0.6
"""How long after a request a second one is watched for, as a retry or a debounce sends."""
MOST_LISTED = 20


@dataclass(frozen=True)
class Made:
    method: str
    url: str
    body: str
    status: int | None
    error: str | None = None
    listed: bool = True
    """A failure shows it. A picture or a style sheet would only be in the way."""

    @property
    def route(self) -> str:
        return f"{self.method} {urlsplit(self.url).path}"


def request_problem(
    session: Session, key: str, entries: Sequence[ExpectedRequest], made: Sequence[Made], base: str
) -> StepFailed | None:
    """The first entry whose count or place in the order is wrong. Paths count from `base`."""
    after = -1
    for expected in entries:
        route = session.variables.expand(expected.request)
        routed = [i for i, each in enumerate(made) if is_route(route, each.method, each.url, base)]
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
        lines = [f"{e.route} → {e.status or e.error or 'no answer'}" for e in made if e.listed]
        return unmet(key, message, route, "\n".join(lines[:MOST_LISTED]) or "no request")
    return None


def _flaw(session: Session, expected: ExpectedRequest, made: Made) -> str | None:
    if expected.status and made.status != expected.status:
        return f"got {made.status or 'no answer'}, not {expected.status}"
    if expected.body is None:
        return None
    wanted, sent = session.variables.expand_all(expected.body), fields_of(made.body)
    redact = session.run_context.redact
    difference = json_difference(wanted, sent, redact, typed=_is_json(made.body))
    return difference and f"in its body {difference}"


def _is_json(body: str) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
