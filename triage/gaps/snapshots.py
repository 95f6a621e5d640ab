"""Records what each action of a test led to: the page's text, its requests and its look."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from playwright.async_api import Error

from runner.browser.traffic import CALLS, Exchange
from runner.evidence.pictures import elements_to_mask
from runner.evidence.secrets import RANDOM, UUID
from runner.requests import is_own, is_write
from runner.result import StepRecord
from runner.steps.session import Session, StepFailed
from runner.steps.settle import route_of

SECONDS = 20
"""A page that takes longer to settle and be pictured has no snapshot."""
RESTLESS = 1
"""Seconds for which a page that keeps changing, as one with a clock does, is waited for."""
POLL_SECONDS = 0.25
"""A read that comes again this much later, with no action between, is the round of a poll."""
_TOKEN = re.compile(rf"(?i:{UUID.pattern})|(?<![\w+/.-])[\w+/.-]{{0,99}}?{RANDOM.pattern}[\w+/.-]*")
"""A random id or token differs in every run, so only its presence is compared."""


@dataclass(frozen=True)
class StyledElement:
    tag: str
    text: str
    styles: dict[str, str]


@dataclass(frozen=True)
class Snapshot:
    """The page as an action left it, just before the next action or the end of the test."""

    step: StepRecord
    text: str
    requests: list[str]
    """Each request to the app since the last snapshot, and each field of its body, sorted."""
    elements: list[StyledElement]
    picture: Path


@dataclass(frozen=True)
class Moment:
    """One run of one action of one test. It is the same on base and on head."""

    test_file: str
    test_name: str
    step_file: str
    line: int
    earlier_runs: int

    @property
    def test(self) -> tuple[str, str]:
        return self.test_file, self.test_name


class Snapshots(dict[Moment, Snapshot]):
    """The snapshots of one run of a suite. Give `take` to the runner as `observe`."""

    def __init__(self, folder: Path, only: Container[Moment] | None = None) -> None:
        self._folder, self._only = folder, only
        self.uniques: dict[tuple[str, str], str] = {}
        """By a test's file and name, its value of `${unique}`."""

    async def take(self, session: Session) -> None:
        """Keep a snapshot of the session's page. Whatever goes wrong here never fails the test."""
        step = session.last_action
        if step is None or session.plan.omit:
            return
        moment = _moment(session, step)
        self.uniques[moment.test] = session.variables.value("unique")
        with suppress(Error, StepFailed, TimeoutError):
            async with asyncio.timeout(SECONDS):
                if self._only is None or moment in self._only:
                    self[moment] = await self._snapshot(session, step)
                else:  # its requests must not be taken for the next action's
                    await session.traffic.settle(session.timeout)

    async def _snapshot(self, session: Session, step: StepRecord) -> Snapshot:
        inspector, redact = session.inspector, session.run_context.redact
        picture, deadline = self._folder / f"{uuid.uuid4().hex}.png", time.monotonic() + RESTLESS
        while True:  # taking the picture is the pause in which a restless page shows itself
            await session.traffic.settle(session.timeout)
            before, sent = await inspector.read(), len(session.traffic.exchanges)
            (styles, _), _ = await asyncio.gather(
                inspector.ask_all("styles", {"within": None}), _photograph(session, picture)
            )
            text = (await inspector.read()).text
            at_rest = text == before.text and sent == len(session.traffic.exchanges)
            if (at_rest and text and not before.loading) or time.monotonic() > deadline:
                break
        elements = [StyledElement(**each) for _, frame in styles for each in frame["elements"]]
        requests = _describe_requests(session, step.number)
        return Snapshot(step, redact(text), sorted(map(redact, requests)), elements, picture)


async def _photograph(session: Session, file: Path) -> None:
    """A lossless picture, with animations and the caret stopped and secrets painted over."""
    mask = await elements_to_mask(session.inspector, session.run_context.redact)
    await session.page.screenshot(path=file, scale="css", animations="disabled", mask=mask)


def _moment(session: Session, step: StepRecord) -> Moment:
    earlier = session.attempt.steps[: step.number - 1]
    runs = sum((other.file, other.line) == (step.file, step.line) for other in earlier)
    return Moment(session.test.file, session.test.name, step.file, step.line, runs)


def _describe_requests(session: Session, first_step: int) -> Iterator[str]:
    """Scripts, styles and pictures count only where they fail, since builds rename them."""
    exchanges = session.traffic.exchanges
    for exchange in exchanges:
        request = exchange.request
        if exchange.step < first_step or not is_own(request.url, session.run_context.app.url):
            continue
        failed = (exchange.status or 0) >= 400 and not request.url.endswith("/favicon.ico")
        if (request.resource_type in CALLS or failed) and not _is_poll(exchange, exchanges):
            route = f"{request.method} {route_of(request.url)}"
            yield f"{route} → {exchange.status}" if exchange.status else route
            for name, value in body_fields(exchange.body).items():
                written = json.dumps(value, ensure_ascii=False)
                yield f"{route} with {name}={_TOKEN.sub('…', written)}"


def _is_poll(exchange: Exchange, exchanges: Sequence[Exchange]) -> bool:
    return not is_write(exchange.request.method) and any(
        (other.signature, other.period) == (exchange.signature, exchange.period)
        and exchange.started - other.started > POLL_SECONDS
        for other in exchanges
    )


def body_fields(body: str) -> dict[str, Any]:
    """The fields of a JSON object or a form. Any other body has none."""
    with suppress(ValueError):
        fields = json.loads(body)
        return fields if isinstance(fields, dict) else {}
    return {} if any(map(str.isspace, body)) else dict(parse_qsl(body))
