"""Reads the calls that a test made from a Playwright trace."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from runner.errors import Place, UserError

MAX_BYTES = 200_000_000
"""Of a trace's events once they are unpacked. Its pictures are never read."""
MAX_CALLS = 2_000
LONGEST_ANSWER = 2_000
"""The most bytes of an API's answer that are worth writing into a test."""
HOW_TO_RECORD = "Record one with `playwright test --trace on` or `pytest --tracing on`"
ASSERTION = "assert"
"""The method that we give to an `expect` on a plain value, which never reaches the browser."""


@dataclass
class Call:
    """One call of Playwright's API."""

    method: str
    params: dict[str, Any]
    started: float
    owner: str
    """Playwright's class, such as `Frame`."""
    browser: str
    """The part of the trace that it is in. Each browser context has its own."""
    title: str = ""
    number: int = 0
    result: Any = None
    """What it returned. For a request to an API, the answer if that is short JSON."""
    status: int | None = None
    """Of a request to an API."""
    failed: bool = False
    dialog: dict[str, str] = field(default_factory=dict)
    """How the test answered the dialog that the call raised, as a step's keys."""

    @property
    def selector(self) -> str:
        return str(self.params.get("selector", ""))

    def __str__(self) -> str:
        """Without a value or a selector, since either may spell a password."""
        what = self.params.get("expression") if self.method == "expect" else self.method
        return f"call {self.number} ({self.title if self.method == ASSERTION else what})"


@dataclass
class Trace:
    title: str
    test: str
    """What tells its test from others of the same title, and is the same for each run of it."""
    calls: list[Call]
    options: dict[str, Any]
    """Those of its browser context, such as `baseURL` and `viewport`."""

    def address(self, url: str) -> str:
        return urljoin(self.options.get("baseURL") or "", url)


def read_trace(path: Path) -> Trace:
    try:
        with ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if part.filename.endswith(".trace")]
            if not parts and any(name.endswith(".zip") for name in archive.namelist()):
                problem = "this is an archive of traces. Unpack it, and import the folder"
                raise UserError(problem, Place(str(path)))
            if sum(part.file_size for part in parts) > MAX_BYTES:
                raise UserError(f"it is over the limit of {MAX_BYTES:,} bytes", Place(str(path)))
            events = {
                part.filename: [json.loads(line) for line in archive.read(part).splitlines()]
                for part in parts
            }
            trace = _trace_of(events, path)
            for call in (call for call in trace.calls if call.status):
                call.result = _answer(archive, call)
    except OSError as error:
        raise UserError(f"{path}: it cannot be read: {error.strerror}") from None
    except (BadZipFile, ZlibError, ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"this is no whole trace. {HOW_TO_RECORD}", Place(str(path))) from None
    if not trace.calls:
        raise UserError(f"it holds no calls of a test. {HOW_TO_RECORD}", Place(str(path)))
    if len(trace.calls) > MAX_CALLS:
        raise UserError(f"it is over the limit of {MAX_CALLS:,} calls", Place(str(path)))
    return trace


def _trace_of(events: dict[str, list[dict[str, Any]]], path: Path) -> Trace:
    calls = [call for part, own in events.items() for call in _calls(part, own)]
    calls = _with_dialogs(sorted(calls, key=lambda call: call.started))
    # The test runner notes every `expect`. One that asks the page is there twice.
    asked = {event.get(key) for own in events.values() for event in own for key in _ids(event)}
    calls = [call for call in calls if call.params.get("id") not in asked - {None}]
    for number, call in enumerate(calls, 1):
        call.number = number
    first = next((call.browser for call in calls if call.owner == "Frame"), None)
    heading = next((e for e in events.get(first or "", []) if e["type"] == "context-options"), {})
    # Playwright Test's title is "file:line › group › name". Pytest's is a slug.
    test = re.sub(r"-(?:chromium|firefox|webkit)\b", "", str(heading.get("title") or ""))
    title = " ".join(re.sub(r"^.*-py-(?:test-)?", "", test.rpartition(" › ")[2]).split())
    folder = path.resolve().parent.name if path.stem == "trace" else path.stem
    return Trace(title or folder, test or str(path), calls, dict(heading.get("options") or {}))


def _answer(archive: ZipFile, request: Call) -> Any:
    """The JSON that a request got, or None if it is long, of another type or not in the trace."""
    with suppress(KeyError, ValueError, StopIteration):
        lines = archive.open(request.browser.removesuffix(".trace") + ".network")
        exchanges = (json.loads(line)["snapshot"] for line in lines)
        content = next(
            exchange["response"]["content"]
            for exchange in exchanges
            if exchange["_monotonicTime"] >= request.started
            and exchange.keys() & {"_apiRequest", "_apiRequestRef"}
        )
        file = archive.getinfo(content.get("_file") or f"resources/{content['_sha1']}")
        if file.file_size <= LONGEST_ANSWER:
            return json.loads(archive.read(file))
    return None


def _ids(event: dict[str, Any]) -> tuple[str, ...]:
    """The keys by which a page's `expect` names the test runner's note of it."""
    asks_page = event.get("method") == "expect" and event.get("class") != "Test"
    return ("callId", "stepId") if asks_page else ()


def _calls(part: str, events: list[dict[str, Any]]) -> Iterator[Call]:
    ends = {event["callId"]: event for event in events if event["type"] == "after"}
    for event in (event for event in events if event["type"] == "before"):
        method, params, owner = event["method"], dict(event.get("params") or {}), event["class"]
        title = str(event.get("title") or event.get("apiName") or "")
        if owner == "Test":
            if method != "expect" and not title.startswith("expect"):
                continue
            method, params = ASSERTION, {"id": event["callId"]}
        call, end = (
            Call(method, params, event["startTime"], owner, part, title),
            ends.get(event["callId"], {}),
        )
        result = end.get("result") or {}
        call.result, call.failed = result.get("value"), "error" in end
        if method == "fetch":
            call.status = result.get("response", {}).get("status")
        yield call


def _with_dialogs(calls: list[Call]) -> list[Call]:
    """A dialog's answer belongs to the call before it."""
    kept: list[Call] = []
    for call in calls:
        if call.owner != "Dialog":
            kept.append(call)
        elif cause := next((c for c in reversed(kept) if c.owner in ("Frame", "Page")), None):
            answer = call.params.get("promptText")
            cause.dialog = {"dialog": call.method} | ({"answer": answer} if answer else {})
    return kept


def unpack(value: Any) -> Any:
    """A JavaScript value from the form in which Playwright sends it. `undefined` is None."""
    match value:
        case {"value": inner, "handles": []}:
            return unpack(inner)
        case {"s": plain} | {"n": plain} | {"b": plain}:
            return plain
        case {"v": "undefined" | "null"} | None:
            return None
        case {"a": items}:
            return [unpack(item) for item in items]
        case {"o": entries}:
            return {entry["k"]: unpack(entry["v"]) for entry in entries}
    raise ValueError("it passes a value that is not JSON")
