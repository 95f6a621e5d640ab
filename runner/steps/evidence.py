"""Gathers what an attempt observed into its record."""

import asyncio
from contextlib import suppress
from itertools import pairwise
from zipfile import BadZipFile

from playwright.async_api import Error

from runner.app.scratch import temporary_folder
from runner.browser.inspector import BadSelector, Query
from runner.browser.traffic import CALLS, Exchange
from runner.evidence.secrets import learn_tokens, stored_tokens, tokens_in
from runner.evidence.trace import scrub_trace
from runner.result import Request
from runner.steps.session import HUNG_SECONDS, Session, StepFailed

MOST_REQUESTS = 300
MAX_REPORTED_CONTROLS = 60
LOG_OF_A_PASSING_STEP = 1_000


async def at_failure(session: Session, failed: StepFailed) -> None:
    attempt, failure = session.attempt, failed.failure
    record = failed.at or session.record
    record.status = "failed"
    failure.step, failure.file, failure.line = record.number, record.file, record.line
    attempt.failure = failure
    if failure.kind == "browser":
        return
    await _learn_tokens(session)
    with suppress(Error, TimeoutError, BadSelector):
        async with asyncio.timeout(HUNG_SECONDS):
            record.text = session.run_context.redact.cut(
                (await session.inspector.read()).text, 10_000
            )
            survey = await session.inspector.survey(Query("", everything=4 * MAX_REPORTED_CONTROLS))
            front = sorted(survey.candidates, key=lambda c: (c.behind, c.region != "dialog"))
            failure.controls = [c.element() for c in front if c.seen][:MAX_REPORTED_CONTROLS]
    picture = session.folder.keep("failure.jpg", await session.photograph())
    attempt.screenshot = record.screenshot = picture
    if (
        session.run_context.options.trace
    ):  # an answer that comes too late is the best evidence there is
        await session.traffic.settle(2 * session.run_context.timeout)


async def collect(session: Session) -> None:
    attempt, redact, traced = (
        session.attempt,
        session.run_context.redact,
        session.run_context.options.trace,
    )
    await _learn_tokens(session)
    exchanges = session.traffic.exchanges
    if len(exchanges) > MOST_REQUESTS:
        exchanges = [e for e in exchanges if _matters(e)][-MOST_REQUESTS:]
    made = [_request(session, exchange) for exchange in exchanges]
    attempt.network = sorted([*made, *attempt.network], key=lambda request: request.step)
    attempt.console = session.tabs.console
    for line in attempt.console:
        line.text = redact.cut(line.text, 4_000)
    log = session.run_context.app.log
    marks = [*map(log.line_start, session.log_marks[1:]), log.size()]
    for record, (start, end) in zip(attempt.steps, pairwise(marks), strict=False):
        if end > start:
            text = redact(log.read(start, end))
            record.app_log = text if traced or not attempt.passed else text[-LOG_OF_A_PASSING_STEP:]
    if traced:
        attempt.screenshot = attempt.screenshot or next(
            (record.screenshot for record in reversed(attempt.steps) if record.screenshot), None
        )
        await _keep_trace(session)


async def _learn_tokens(session: Session) -> None:
    redact, exchanges = session.run_context.redact, session.traffic.exchanges
    answers = [e.answer.result() for e in exchanges if e.answer and e.answer.done()]
    for text in (*answers, *(call.answer or "" for call in session.attempt.network)):
        redact.add_tokens(tokens_in(text))
    ended = [e.response for e in exchanges if e.response and e.ended]
    await learn_tokens(session.context, ended, redact)


def _matters(exchange: Exchange) -> bool:
    fine = (exchange.status or 599) < 400
    return not fine or exchange.request.resource_type in CALLS


def _request(session: Session, exchange: Exchange) -> Request:
    request, redact = exchange.request, session.run_context.redact
    kind = request.resource_type
    record = Request(
        step=exchange.step,
        method=request.method,
        url=redact.cut(session.traffic.relative(request.url), 500),
        kind=kind,
        status=exchange.status,
        error=exchange.error,
        body=redact.cut(exchange.body, 1_000) if request.method != "GET" else None,
        seconds=round(exchange.ended - exchange.started, 3) if exchange.ended else None,
    )
    if exchange.answer and exchange.answer.done():
        record.answer = redact.cut(exchange.answer.result(), 2_000)
    return record


async def _keep_trace(session: Session) -> None:
    redact, warn = session.run_context.redact, session.attempt.warnings.append
    try:
        with temporary_folder() as private:
            raw, clean = private / "raw.zip", private / "clean.zip"
            async with asyncio.timeout(3 * HUNG_SECONDS):
                await session.context.tracing.stop(path=raw)
                state = await session.context.storage_state()
            stored = [item for origin in state["origins"] for item in origin["localStorage"]]
            redact.add_tokens(stored_tokens((item["name"], item["value"]) for item in stored))
            if await asyncio.to_thread(scrub_trace, raw, clean, redact):
                session.attempt.trace = session.folder.keep("trace.zip", clean.read_bytes())
            else:
                warn("the trace is withheld: a secret could not be removed")
    except (Error, TimeoutError, BadZipFile):
        warn("there is no trace: the browser did not give it")
    except OSError as error:
        warn(f"there is no trace: {error.strerror}")
