"""The signs of trouble in one attempt, and what makes two failures the same fault.

A sign proves nothing. It counts only beside an experiment that shows whether base has it too.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import zip_longest
from typing import Literal
from urllib.parse import urlsplit

from runner.browser.errors import DIED, KEY, failure_of, fingerprint
from runner.result import Attempt, Request, StepRecord, TestResult
from runner.suite.steps import VERBS
from runner.suite.variables import without_uniques

Kind = Literal["outside", "crash", "refusal", "hang"]

OUTSIDE = re.compile(
    r"\bE(?:CONN(?:REFUSED|RESET|ABORTED)|TIMEDOUT|NOTFOUND|AI_AGAIN|(?:HOST|NET)UNREACH|NOSPC)\b"
    r"|connection (?:was )?(?:refused|timed out)|could not (?:connect|resolve)|socket hang up"
    r"|getaddrinfo|name or service not known|name resolution|no such host|unreachable"
    r"|fetch failed|failed to fetch|net::ERR_(?!ABORTED)|urlopen error|ConnectError|AbortError"
    r"|timed out|Timeout(?:Error|Exception)|(?:due to|read|connect) timeout|operation was aborted"
    r"|deadline exceeded|certificate (?:verify|has expired)|no space left|out of memory"
    r"|too many requests|rate.?limit|bad gateway|service unavailable|gateway time.?out"
    r"|(?:HTTP|status|code|error|answered|responded|returned|replied|said|got|with)\W{1,3}"
    r"(?:429|50[234])\b|unexpected token '?<|<!doctype|<html",
    re.IGNORECASE,
)
"""How runtimes and HTTP clients say that the other side failed, or sent a page in place of data."""
_ERROR = re.compile(r"\w(?:Error|Exception)\b|\b(?i:error|exception|fatal|panic|failed)\b")
_NOT_A_MESSAGE = re.compile(r"\s|Traceback \(|During handling|The above exception")
_STOPPED = re.compile(r"ABORTED|BLOCKED_BY_CLIENT", re.IGNORECASE)
"""The page moved on, or we stopped a request of a guess."""
_STACK_LINE = re.compile(r"\s+(?:at|from) \S.*:\d+")
_VOLATILE = re.compile(
    r"""
    (?<=/) (?=[\w-]{8}) (?=[\w-]*\d | (?:[a-z_-]*[A-Z]){6}) [\w-]+ (?![\w.-])  # an id in a path
    | [0-9a-f]{8} (?:-[0-9a-f]{4}){3} -[0-9a-f]{12}
    | (?<![A-Za-z0-9]) (?=[A-Za-z]*\d) [A-Za-z0-9]{8,}
    | [0-9a-f]{8,} | \d+
    """,
    re.VERBOSE,
)
_EXPORT = re.compile(r"(?:file://)?(?:/[\w.-]+){0,8}/intently-\w{8}/")
_GATEWAY = (429, 502, 503, 504)


@dataclass(frozen=True)
class Signal:
    step: int
    kind: Kind
    source: Literal["request", "third party", "console", "log"]
    text: str
    key: str
    """Its text without what differs from run to run."""
    is_asset: bool = False
    """It is about a picture, a font, a style sheet or a missing script, and not about data."""

    def __str__(self) -> str:
        label = {"console": "the console has ", "log": "the app logged "}.get(self.source)
        said = f"{label}`{self.text}`" if label else self.text
        return f"step {self.step}: {said}" if self.step else said


def normalize(text: str) -> str:
    """The text without the ports, times and ids that differ from run to run."""
    return _VOLATILE.sub("#", without_uniques(text))


def route(request: Request) -> str:
    return f"{request.method} {without_uniques(request.url.partition('?')[0])}"


def failing_step(attempt: Attempt) -> StepRecord | None:
    number = attempt.failure.step if attempt.failure else None
    return next((step for step in attempt.steps if step.number == number), None)


def failed_after_acting(attempt: Attempt) -> bool:
    """Whether the failing step is an action that was carried out, and failed by what followed."""
    failure, step = attempt.failure, failing_step(attempt)
    if not failure or not step:
        return False
    return failure.kind in ("effect", "error") and VERBS[step.verb].acts


def last_action(attempt: Attempt) -> StepRecord | None:
    """The step whose outcome the failing one was waiting for."""
    failed = failing_step(attempt)
    if failed and (VERBS[failed.verb].bypasses_page or failed_after_acting(attempt)):
        return failed
    earlier = [s for s in attempt.steps if failed and s.number < failed.number]
    return next((s for s in reversed(earlier) if VERBS[s.verb].acts), None)


def signals(attempt: Attempt) -> list[Signal]:
    """The attempt's signals up to its failure. One that repeats is given at its last step."""
    found = [*filter(None, map(_of_request, attempt.network)), *_of_log(attempt.app_log, 0)]
    for step in attempt.steps:
        found += _of_log(step.app_log, step.number)
    for line in attempt.console:
        first = line.text.strip().partition("\n")[0]
        # The browser repeats each failed request in its console.
        if line.level in ("error", "exception") and not first.startswith("Failed to load resource"):
            found.append(_said(line.step, "console", first))
    end = (attempt.failure and attempt.failure.step) or len(attempt.steps)
    return list({signal.key: signal for signal in found if signal.step <= end}.values())


def _of_request(request: Request) -> Signal | None:
    status, what = request.status, f"`{route(request)}`"
    # Another local port may hold the app's API or a third party's stand-in. If it is down or
    # overloaded, that is a service outside the app's own server either way.
    own = request.own and (request.url.startswith("/") or _is_api_error(status))
    kind: Kind
    if request.error:
        if _STOPPED.search(request.error):
            return None
        kind, what = "crash" if own else "outside", f"{what} failed: {request.error}"
    elif status is None:
        if request.kind in ("websocket", "eventsource"):
            return None
        kind, what = "hang" if own else "outside", f"{what} got no answer"
    elif status >= 400 and not urlsplit(request.url).path.endswith("/favicon.ico"):
        kind, what = _kind_of(status, request, own=own), f"{what} gave {status}"
    elif not own and (request.answer or "").lstrip().lower().startswith(("<!doc", "<html")):
        kind, what = "outside", f"{what} answered with a web page"
    else:
        return None
    source: Literal["request", "third party"] = "request" if own else "third party"
    is_asset = request.kind in ("image", "font", "stylesheet", "media", "manifest")
    is_asset |= request.kind == "script" and kind == "refusal"
    key = f"{normalize(route(request))} {status}"
    return Signal(request.step, kind, source, what, key, is_asset)


def _is_api_error(status: int | None) -> bool:
    return status is not None and status >= 400 and status not in _GATEWAY


def _kind_of(status: int, request: Request, *, own: bool) -> Kind:
    if not own:
        return "refusal" if status in (401, 403) else "outside"
    if status in _GATEWAY or (status >= 500 and _passes_on(request.answer or "")):
        return "outside"
    return "crash" if status >= 500 else "refusal"


def _passes_on(answer: str) -> bool:
    return not answer.lstrip().startswith("<") and OUTSIDE.search(answer) is not None


def _of_log(log: str, step: int) -> Iterator[Signal]:
    lines = [line[:1000] for line in log.splitlines()]
    in_traceback = False
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        is_message = bool(line) and not _NOT_A_MESSAGE.match(line)
        # An exception is known by its place beside a stack, whatever its class is called.
        is_exception = is_message and (in_traceback or _STACK_LINE.match(following))
        in_traceback = "Traceback (most recent call last)" in line or (
            in_traceback and not is_message
        )
        nested = line.lstrip().startswith(("[cause]", "cause:", "code:", "Caused by"))
        if is_exception or (
            (nested or is_message) and (_ERROR.search(line) or OUTSIDE.search(line))
        ):
            yield _said(step, "log", line.strip())


def _said(step: int, source: Literal["console", "log"], text: str) -> Signal:
    kind: Kind = "outside" if OUTSIDE.search(text) else "crash"
    text = _EXPORT.sub("", text)
    return Signal(step, kind, source, text[:200].replace("`", "'"), normalize(text[:200]))


def errors_in(attempts: Iterable[Attempt]) -> set[str]:
    """The fingerprints of all their errors."""
    return {fingerprint(error.text) for attempt in attempts for error in attempt.errors}


def fatal_error(attempt: Attempt) -> str | None:
    """The fingerprint of the error that failed the attempt, if one did."""
    failure = attempt.failure
    return fingerprint(failure.actual or "") if failure and failure.key == KEY else None


def last_pass(result: TestResult) -> Attempt | None:
    """The attempt that a passed, healed or flaky result rests on."""
    on_head = [a for a in result.attempts if a.purpose != "control"]
    if result.status == "flaky":
        on_head = [attempt for attempt in on_head if attempt.purpose == "rerun"]
    passed = [attempt for attempt in on_head if attempt.passed]
    return passed[-1] if passed and result.status != "failed" else None


def fail_on(result: TestResult, forbidden: Collection[str]) -> bool:
    """Fail a result that passed with one of these errors. Returns whether it had one."""
    attempt = last_pass(result)
    error = attempt and next((e for e in attempt.errors if fingerprint(e.text) in forbidden), None)
    if not attempt or not error:
        return False
    step = attempt.steps[error.step - 1]
    step.status = "failed"
    place = {"step": step.number, "file": step.file, "line": step.line}
    result.failure = attempt.failure = failure_of(error).model_copy(update=place)
    result.status = "failed"
    return True


def decisive(result: TestResult) -> Attempt:
    """The attempt that the result rests on. A control run is meant to fail, and is never that."""
    real = [attempt for attempt in result.attempts if attempt.purpose != "control"]
    matching = [attempt for attempt in real if attempt.failure == result.failure]
    return matching[-1] if matching else Attempt(failure=result.failure)


def fails_alike(one: Attempt, other: Attempt) -> bool:
    """Whether both fail at the same step, or by the same error."""
    if not one.failure or not other.failure:
        return False
    ours, theirs = fatal_error(one), fatal_error(other)
    if ours or theirs:  # an error may come a step sooner or later
        return bool(ours) and theirs in errors_in([one])
    a, b = failing_step(one), failing_step(other)
    if (one.failure.key == DIED) != (other.failure.key == DIED):
        return False
    if a and b and one.failure.key != DIED:
        return a.title == b.title or (a.file, a.line) == (b.file, b.line)
    return one.failure.kind == other.failure.kind


def noise_of(results: Sequence[TestResult]) -> frozenset[str]:
    """Signals that passing tests have. One test that provokes a refusal does not make it usual."""
    passing = [decisive(result) for result in results if result.status in ("passed", "healed")]
    found = [signal for attempt in passing for signal in signals(attempt)]
    tests = Counter(signal.key for signal in found)
    return frozenset(s.key for s in found if s.kind != "refusal" or tests[s.key] > 1)


def signature(attempt: Attempt, noise: Collection[str] = ()) -> str:
    """An id for the failure, which all tests that break on one request or step share."""
    failure, step, action = attempt.failure, failing_step(attempt), last_action(attempt)
    assert failure
    requests = sorted(
        signal.key
        for signal in signals(attempt)
        if action and signal.step >= action.number and signal.source == "request"
        if signal.key not in noise
    )
    if error := fatal_error(attempt):
        parts = [failure.kind, error]
    elif action and requests:
        parts = [action.verb, action.words, *requests]
    elif step:
        parts = [step.title, failure.kind, failure.key or ""]
    else:
        parts = [failure.kind]
    return sha256(normalize("\n".join(parts)).encode()).hexdigest()[:12]
