"""Proposes checks that would tell a run with a broken step from a healthy one."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from playwright.async_api import Error

from runner.browser.inspector import Query
from runner.requests import is_own, is_write
from runner.steps.session import Session, StepFailed
from runner.steps.settle import route_of, settle
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Test
from runner.suite.steps import Block, Use
from triage.gaps.snapshots import body_fields

LONGEST_PHRASE = 6
"""In words."""
MOST_PAGES = 3
MOST_FIELDS = 100

Written = dict[str, Any]
"""A step's keys and values, as in a test file."""


@dataclass(frozen=True)
class Candidate:
    """Steps to add to a test, after the first `position` of its steps."""

    position: int
    steps: list[Written]


@dataclass(frozen=True)
class Reading:
    """What a check could look at, at one point of a test."""

    text: str
    values: dict[str, str]
    """What each field holds, by its name."""
    switches: dict[str, bool]
    """Whether each checkbox, radio button or switch is on, by its name."""
    writes: dict[str, dict[str, Any]]
    """The fields that the last action sent, by route."""


class Readings(dict[int, Reading]):
    """One attempt's readings, by how many of the test's top-level steps had run."""

    async def take(self, session: Session) -> None:
        record, action = session.record, session.last_action
        for position, step in enumerate(session.test.script.steps, 1):
            here = (step.place.file, step.place.line) == (record.file, record.line)
            if here and action and not isinstance(step, Block | Use):
                with suppress(Error, StepFailed):
                    self[position] = await _read(session, action.number)


async def _read(session: Session, action_number: int) -> Reading:
    await settle(session)
    unique, app_url = session.variables.expand("${unique}"), session.run_context.app.url

    def as_written(text: str) -> str:
        return session.run_context.redact(text).replace("${", "$${").replace(unique, "${unique}")

    survey = await session.inspector.survey(Query("", everything=MOST_FIELDS))
    controls = [control for control in survey.candidates if control.seen and control.name]
    return Reading(
        as_written((await session.inspector.read()).text),
        {c.name: as_written(c.value) for c in controls if c.takes_text or c.value},
        {c.name: c.checked for c in controls if c.role in ("checkbox", "radio", "switch")},
        {
            f"{each.request.method} {route_of(each.request.url)}": body_fields(
                as_written(each.body)
            )
            for each in session.traffic.exchanges
            if each.step >= action_number and is_write(each.request.method)
            if is_own(each.request.url, app_url)
        },
    )


def second_looks(session: Session) -> list[Written]:
    """Steps that load the test's pages again, and so show what the server has kept."""
    documents = [each.request for each in session.traffic.exchanges if each.navigates]
    visited = [step.url for step in reversed(session.attempt.steps) if step.url]
    # An address with an id in it would not last, and reloading a form's answer sends it again.
    paths = [
        path for path in dict.fromkeys(visited) if path[0] == "/" and "*" not in route_of(path)
    ]
    looks: list[Written] = [{"open": path} for path in paths]
    if documents and not is_write(documents[-1].method):
        looks = [{"go": "reload"}, *(look for look in looks if look["open"] != visited[0])]
    return looks[:MOST_PAGES]


def with_steps(test: Test, candidate: Candidate) -> Test:
    document = dict(test.script.document.value)
    steps, at = document["steps"], candidate.position
    document["steps"] = [*steps[:at], *candidate.steps, *steps[at:]]
    text = json.dumps(document, indent=1, ensure_ascii=False)  # JSON is YAML
    return replace(test, script=parse_script(TestFile, text.encode(), test.file))


def candidates(
    healthy: Readings, broken: Readings, step_count: int, looks: Sequence[Written]
) -> list[Candidate]:
    """The readings are of the test's `step_count` steps, followed by `looks`.

    A check of what the page shows at the end comes first, and a check of a request last.
    """
    own = range(step_count, 0, -1)
    later = range(step_count + 1, step_count + len(looks) + 1)
    shown, sent = [], []
    for position in (p for p in (*own[:1], *later, *own[1:]) if p in healthy and p in broken):
        first = [looks[position - step_count - 1]] if position > step_count else []
        at = min(position, step_count)
        good, bad = healthy[position], broken[position]
        checks = [*_text_checks(good.text, bad.text), *_field_checks(good, bad)]
        shown += [Candidate(at, [*first, check]) for check in checks[:2]]
        sent += [Candidate(at, [check]) for check in _request_checks(good.writes, bad.writes)]
    return [*shown[:3], *sent[:1]]


def _text_checks(healthy: str, broken: str) -> list[Written]:
    present = [{"expect": f"The page shows {p}", "text": p} for p in _only_in(healthy, broken)]
    absent = [{"expect": f"The page lacks {p}", "no_text": p} for p in _only_in(broken, healthy)]
    return [*present, *absent]


def _only_in(text: str, other: str) -> list[str]:
    """Short phrases of `text` that `other` lacks. Those with digits, as times have, come last."""
    words, phrases = text.split(), []
    for tag, start, end, _, _ in SequenceMatcher(None, words, other.split()).get_opcodes():
        if tag in ("replace", "delete"):
            end = min(end, start + LONGEST_PHRASE)
            ways = (" ".join(words[max(start - more, 0) : end]) for more in range(3))
            phrases += [way for way in ways if way not in other and any(map(str.isalpha, way))][:1]
    return sorted(phrases, key=lambda phrase: any(map(str.isdigit, phrase)))


def _field_checks(healthy: Reading, broken: Reading) -> Iterator[Written]:
    for name, on in healthy.switches.items():
        if broken.switches.get(name, on) != on:
            state = "checked" if on else "unchecked"
            yield {"expect": f"{name} is {state}", "element": name, "state": state}
    for name, value in healthy.values.items():
        if broken.values.get(name, value) != value:
            yield {"expect": f"{name} holds its value", "field": name, "value": value}


def _request_checks(
    healthy: Mapping[str, Written], broken: Mapping[str, Written]
) -> Iterator[Written]:
    for route, fields in healthy.items():
        if route not in broken:
            yield request_check(route)
        else:
            for name in (name for name in fields if fields[name] != broken[route].get(name)):
                yield request_check(route, body={name: fields[name]})


def request_check(route: str, **more: Any) -> Written:
    return {"expect": f"The app sends {route}", "requests": [{"request": route, **more}]}
