"""Compares what a step did to the app with what it did when it was locked."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from runner.heal.fingerprint import VALUE, Normalizer
from runner.requests import is_write
from runner.suite.lock import Effect, Write
from runner.vocabulary import CREDENTIAL

CHOICE = re.compile(r"[^\W\d]{1,16}(-[^\W\d]{1,16})?")
MOST_CHOICES = 12


def fields_of(body: str) -> Any:
    """A request's body as JSON would have it, be it JSON, a form or a multipart form."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        parts = re.findall(r'form-data; name="([^"]*)"\r\n\r\n(.*?)\r\n--', body, re.DOTALL)
        return dict(parts or parse_qsl(body, keep_blank_values=True))


def path_pattern(url: str, general: Normalizer) -> str:
    """An address's path for a lock, with the route that a single-page app keeps after `#`."""
    parts = urlsplit(url)
    route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment[:1] in ("/", "!") else ""
    return general(unquote(parts.path + route))


def write_of(method: str, url: str, body: str, general: Normalizer) -> Write | None:
    """Describe a request for a lock, or return None if it only reads."""
    if not is_write(method):
        return None
    request = f"{method} {path_pattern(url, general)}"
    fields = fields_of(body)
    if isinstance(fields, dict) and "{" in (query := str(fields.get("query", ""))):
        mutation = re.match(r"\s*mutation\b\s*(\w*)[^{]*\{\s*(\w*)", query)
        if not mutation:
            return None
        request += f" {mutation[1] or mutation[2]}"
        fields = fields.get("variables")
    choices = dict(sorted(_choices(fields, "", general))[:MOST_CHOICES])
    choices |= dict(sorted(_choices(dict(parse_qsl(urlsplit(url).query)), "?", general))[:3])
    return Write(request=request, choices=choices)


def is_rejection(answer: Any) -> bool:
    """Whether a GraphQL answer has errors and no data."""
    if not isinstance(answer, dict) or not answer.get("errors"):
        return False
    data = answer.get("data")
    return not isinstance(data, dict) or all(value is None for value in data.values())


def _choices(value: Any, path: str, general: Normalizer) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not CREDENTIAL.search(key) and path.count(".") < 3:
                yield from _choices(item, f"{path}.{key}".lstrip(".").replace("?.", "?"), general)
    elif isinstance(value, str | int) and path:
        text = value if isinstance(value, str) else json.dumps(value)
        if text in general.typed or general(text) == VALUE:
            yield general(path), VALUE
        elif CHOICE.fullmatch(text):
            yield general(path), general(text)


def difference(old: Effect, new: Effect, *, fields: bool = False) -> str | None:
    """Say how a guess's effect differs from the locked one, or return None if it does not.

    With `fields`, it must also still send every field that `old` sent.
    """
    fetched = old.read.partition(" ")[2] if old.read else old.led_to
    if not old.writes and [w.request.partition(" ")[2] for w in new.writes if not w.refused] == [
        fetched
    ]:
        old = new.model_copy(update={"led_to": old.led_to})  # a GET that was made a POST
    if _requests(old) != _requests(new):
        return f"it sends {_listed(new)}, where the locked element sent {_listed(old)}"
    for was in old.writes:
        now = [write for write in new.writes if write.request == was.request]
        problems = [_write_difference(was, write, fields) for write in now]
        if all(problems):
            return problems[0]
    if old.led_to != new.led_to:
        is_at, was_at = (effect.led_to or "no other page" for effect in (new, old))
        return f"it leads to {is_at}, where the locked element led to {was_at}"
    if old.read and old.read != new.read:
        return f"it fetches {new.read or 'nothing'}, where the locked element fetched {old.read}"
    return None


def change(old: Effect, new: Effect) -> str | None:
    """Say how the effect of a step that needed no guess has changed, for a warning.

    Reads and a missing navigation are left out, since a locked run does not wait for them.
    """
    if _requests(old) != _requests(new):
        return f"it sends {_listed(new)}; when it was locked, it sent {_listed(old)}"
    for was in old.writes:
        now = [write for write in new.writes if write.request == was.request]
        problems = [_write_difference(was, write, fields=False) for write in now]
        if all(problems):
            return problems[0]
    if old.led_to and new.led_to and old.led_to != new.led_to:
        return f"it leads to {new.led_to}; when it was locked, it led to {old.led_to}"
    return None


def describe(effect: Effect) -> str:
    return (effect.read or _listed(effect)) + (
        f" and leads to {effect.led_to}" if effect.led_to else ""
    )


def _write_difference(was: Write, now: Write, fields: bool) -> str | None:
    if now.refused != was.refused:
        return f"{now.request} is now " + ("refused" if now.refused else "accepted")
    for key, value in was.choices.items():
        if now.choices.get(key, None if fields else value) != value:
            return f"{now.request} sends {key}={now.choices.get(key, 'nothing')}, not {value}"
    return None


def _requests(effect: Effect) -> list[str]:
    return sorted({write.request for write in effect.writes})


def _listed(effect: Effect) -> str:
    return ", ".join(_requests(effect)) or "no write"


@dataclass(frozen=True)
class Sent:
    """A write of the page to the app, over HTTP or on a WebSocket."""

    write: Write
    at: float
    state: Literal["succeeded", "failed", "pending"] = "succeeded"
    answer: str = ""
    """What came of it, as the end of a sentence."""
    step: int | None = None
    """The number of the action that set it off. None if a timer or a loading page sent it."""
    expected: bool = False
    """That action made it when it was locked too, or has no lock to tell by."""
    incidental: bool = False
    """It is a beacon, or a page sent it while loading."""
    shape: int = 0
    """Tells the kinds of message on one WebSocket apart."""
    broken: bool = False
    """It got a 5xx or no answer, which no input of a test is meant to cause."""


@dataclass(frozen=True)
class ExpectedWrites:
    """The writes that succeeded when one step was locked."""

    writes: Sequence[Write]
    step: int
    started: float
    merged_with: Collection[int] = ()
    """Later steps whose write may hold this one's too, as a debounced write does."""

    def made(self, sent: Sequence[Sent]) -> Sent | None:
        """One of the locked writes that succeeded, in this step or moved out of it."""
        for each in sent:
            if each.state != "succeeded" or not self._is_locked(each):
                continue
            if each.step == self.step or not each.expected or each.step in self.merged_with:
                return each
        return None

    def replaced(self, sent: Sequence[Sent], steps_waiting: int = 1) -> Sent | None:
        """Another write that succeeded and that nothing else accounts for.

        What the page sends by itself does not count. That is whatever it sent unprompted before
        the step, or more often than the `steps_waiting` for a write could explain.
        """
        since = [each for each in sent if each.at >= self.started]
        refused = {each.write.request for each in since if each.state == "failed"}
        if all(write.request in refused for write in self.writes):
            return None  # what succeeds after a refusal is an error report, not the write
        times = Counter(_kind(each) for each in since)
        background = {
            _kind(each)
            for each in sent
            if each.step is None
            and (each.at < self.started or each.incidental or times[_kind(each)] > steps_waiting)
        }
        for each in since:
            counts = each.state == "succeeded" and not each.incidental
            if counts and _kind(each) not in background and self._may_be_ours(each):
                return each
        return None

    def attempts(self, sent: Sequence[Sent]) -> list[Sent]:
        """The writes since the step began that may be its own and have not succeeded."""
        return [
            each
            for each in sent
            if each.at >= self.started and each.state != "succeeded"
            if each.step == self.step or (self._is_locked(each) and self._may_be_ours(each))
        ]

    def _may_be_ours(self, sent: Sent) -> bool:
        return sent.step == self.step or not sent.expected

    def _is_locked(self, sent: Sent) -> bool:
        """Whether it is a locked write. If another step sent it, its choices must agree too."""
        now = sent.write.choices
        return any(
            was.request == sent.write.request
            and (sent.step == self.step or all(now.get(k, v) == v for k, v in was.choices.items()))
            for was in self.writes
        )


def _kind(sent: Sent) -> tuple[str, int]:
    return sent.write.request, sent.shape
