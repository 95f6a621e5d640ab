"""How the requests of a failing run differ from those of runs that pass."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from runner.requests import is_write
from runner.result import Attempt, Request
from runner.suite.steps import VERBS
from runner.suite.variables import without_uniques
from triage.observed.signals import failed_after_acting, failing_step, normalize, route

_DENIED = (401, 403)
_CHANGING = re.compile(r"(?:^|\.|_)(?:id|at|time|date|token)$|[a-z](?:Id|At)$")
_PART = re.compile(r'; name="([^"]*)"\r\n\r\n(.*?)\r\n--', re.DOTALL)
MAX_FIELDS = 3


@dataclass(frozen=True)
class Difference:
    step: int
    text: str
    is_fault: bool = False
    """A write or a value is lost, changed or doubled, or a request is now refused."""

    def __str__(self) -> str:
        return f"step {self.step}: {self.text}"


def calls(attempt: Attempt, until: int | None = None) -> list[Request]:
    """The page's requests for pages and data, and what the app sent to its mail server and stub."""
    own = [
        request
        for request in attempt.network
        if request.own
        and (is_write(request.method) or request.kind in ("document", "fetch", "xhr", "call"))
    ]
    made = sorted([*own, *attempt.sent], key=lambda request: request.step)
    return [request for request in made if until is None or request.step <= until]


def writes(attempt: Attempt, until: int | None = None) -> list[Request]:
    return [request for request in calls(attempt, until) if is_write(request.method)]


def key(request: Request) -> str:
    """What a request has in common with itself in another run."""
    return "mail" if request.kind == "mail" else normalize(route(request))


def counterpart(head: Attempt, base: Attempt) -> int | None:
    """The number, in `base`, of the step at which `head` failed."""
    failed = failing_step(head)
    alike = [step.number for step in base.steps if failed and step.title == failed.title]
    return min(alike, key=lambda n: abs(n - failed.number)) if failed and alike else None


def differences(head: Sequence[Attempt], base: Sequence[Attempt]) -> list[Difference]:
    """Compare the first run of each side. The others show which values change on every run."""
    failed, until = failing_step(head[0]), counterpart(head[0], base[0])
    if not failed or not until:
        return []
    if not VERBS[failed.verb].judges and not failed_after_acting(head[0]):
        until -= 1  # head never did what base did in that step
    ours, theirs = calls(head[0], failed.number), calls(base[0], until)
    found = list(_side_effects(writes(head[0], failed.number), writes(base[0], until)))
    volatile = volatile_fields(head) | volatile_fields(base)
    waiting = list(theirs)
    for request in ours:
        if twin := next((other for other in waiting if key(other) == key(request)), None):
            waiting.remove(twin)
            found += _pair(request, twin, volatile)
    return sorted(dict.fromkeys(found), key=lambda difference: difference.step)


def sent_alike(one: Attempt, other: Attempt) -> bool:
    """Whether two runs made the same writes before they failed, and got the same answers."""
    ran = ({s.file for s in attempt.steps if s.status != "skipped"} for attempt in (one, other))
    shared = set.intersection(*ran)

    def made(attempt: Attempt) -> list[Request]:
        """Its writes, without those of a login that only one of the two had to perform."""
        numbers = {step.number for step in attempt.steps if step.file in shared}
        found = writes(attempt, attempt.failure.step if attempt.failure else None)
        return sorted((request for request in found if request.step in numbers), key=key)

    ours, theirs = made(one), made(other)
    return len(ours) == len(theirs) and all(
        key(a) == key(b) and (a.status == b.status or not a.status or not b.status)
        for a, b in zip(ours, theirs, strict=True)
    )


def _side_effects(ours: list[Request], theirs: list[Request]) -> Iterator[Difference]:
    now, before = Counter(map(key, ours)), Counter(map(key, theirs))
    for name, request in {key(request): request for request in theirs + ours}.items():
        what = f"`{route(request)}`"
        if not now[name] or not before[name]:
            verb = "is now sent, and was not" if now[name] else "is no longer sent"
            is_lost = not now[name] and now.keys() <= before.keys()  # and not just renamed
            yield Difference(request.step, f"{what} {verb}", is_lost)
        elif now[name] != before[name]:
            kind = "a repeated side effect: " if now[name] > before[name] else ""
            text = f"{kind}{what} is sent {now[name]}×, was {before[name]}×"
            yield Difference(request.step, text, is_fault=True)
    if now == before:
        for request, other in zip(ours, theirs, strict=True):
            if key(request) != key(other):
                text = f"the order differs: `{route(request)}` now comes before `{route(other)}`"
                yield Difference(request.step, text)
                break


def _pair(ours: Request, theirs: Request, volatile: set[tuple[str, str]]) -> Iterator[Difference]:
    what = f"`{route(ours)}`"
    sends, sent = sent_fields(ours), sent_fields(theirs)
    steady_fields = {name for name in sends | sent if (key(ours), name) not in volatile}
    if changed := _changed(sends, sent, steady_fields):
        is_fault = bool(_changed(sends, sent, sent.keys() & steady_fields))
        yield Difference(ours.step, f"the parameters differ: {what} sends {changed}", is_fault)
    if ours.status and theirs.status and ours.status != theirs.status:
        denied = (ours.status in _DENIED) != (theirs.status in _DENIED)
        kind = "the permission differs: " if denied else ""
        if 304 not in (ours.status, theirs.status):
            text = f"{kind}{what} gave {ours.status}, was {theirs.status}"
            yield Difference(ours.step, text, denied or ours.status >= 500)
    elif (now := _fields(ours.answer)) and (before := _fields(theirs.answer)):
        # There is one traced answer a side, so what may change by itself is left out.
        names = {
            name
            for name in now | before
            if not _CHANGING.search(name) and not (name in now and now[name].startswith('"'))
        }
        if changed := _changed(now, before, names):
            yield Difference(ours.step, f"{what} answers {changed}")


def _changed(now: dict[str, str], before: dict[str, str], names: set[str]) -> str:
    differing = [
        name for name in now | before if name in names and now.get(name) != before.get(name)
    ]
    return ", ".join(
        f"{name} = {now.get(name, 'nothing')[:60]} (was {before.get(name, 'nothing')[:60]})"
        for name in differing[:MAX_FIELDS]
    )


def volatile_fields(attempts: Sequence[Attempt]) -> set[tuple[str, str]]:
    """Fields whose values are not the same in two runs of one commit."""
    seen: dict[tuple[str, int, str], set[str]] = {}
    for attempt in attempts:
        count: Counter[str] = Counter()
        for request in calls(attempt):
            count[key(request)] += 1
            for name, value in sent_fields(request).items():
                seen.setdefault((key(request), count[key(request)], name), set()).add(value)
    return {(name, field) for (name, _, field), values in seen.items() if len(values) > 1}


def sent_fields(request: Request) -> dict[str, str]:
    """The values in a request's query, and in its JSON, form or multipart body."""
    url, body = without_uniques(request.url), without_uniques(request.body or "")
    if request.kind == "mail":  # its subject is wording, and may change
        return {"to": url}
    form = dict(_PART.findall(body))
    if not body.lstrip().startswith(("{", "[", "--")):
        form = dict(parse_qsl(body, keep_blank_values=True))
    return dict(parse_qsl(urlsplit(url).query)) | (_fields(body) or form)


def _fields(text: str | None) -> dict[str, str]:
    try:
        return dict(_leaves(json.loads(text or ""), ""))
    except (ValueError, RecursionError):
        return {}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and value:
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}.{name}" if path else str(name))
    else:
        yield path or "body", json.dumps(value, ensure_ascii=False)
