"""Gathers what an attempt observed into its record."""

import asyncio
from contextlib import suppress
from itertools import pairwise
from zipfile import BadZipFile

from playwright.async_api import Error

from runner.app.outgoing import NOT_STUBBED
from runner.app.scratch import temporary_folder
from runner.browser.inspector import BadSelector, Query
from runner.browser.traffic import CALLS, Exchange
from runner.evidence.contrast import keep_layout
from runner.evidence.pictures import photograph
from runner.evidence.secrets import learn_tokens, stored_tokens, tokens_in
from runner.evidence.trace import scrub_trace
from runner.result import Control, Request, StepRecord, UserEvidence
from runner.steps.mail import subject_of
from runner.steps.session import HUNG_SECONDS, Session, StepFailed
from runner.steps.user_browser import UserBrowser

MOST_REQUESTS = 300
MOST_CONTROLS = 240
MAX_REPORTED_CONTROLS = 60
LOG_OF_A_PASSING_STEP = 1_000


async def picture_step(session: Session, record: StepRecord) -> None:
    """In a traced attempt, keep what the page shows after a step."""
    await session.arrive()
    text = (await session.look(session.inspector.read())).text
    record.text = session.run_context.redact.cut(text, 10_000)
    survey = await session.look(session.inspector.survey(Query("", everything=MOST_CONTROLS)))
    record.controls = [Control(**each.model_dump()) for each in survey.candidates if each.seen]
    record.screenshot = session.folder.keep(f"step-{record.number}.jpg", await session.photograph())
    await _keep_layout(session, record)


async def _keep_layout(session: Session, record: StepRecord) -> None:
    out, purpose = session.run_context.out, session.attempt.purpose
    await keep_layout(session.page, session.photograph, out, record, purpose)


async def at_failure(session: Session, failed: StepFailed) -> None:
    attempt, failure = session.attempt, failed.failure
    record = failed.at or session.record
    record.status = "failed"
    failure.step, failure.file, failure.line = record.number, record.file, record.line
    attempt.failure, session.failed_user = failure, session.user
    if failure.kind == "browser":
        return
    await _learn_tokens(session)
    with suppress(Error, TimeoutError, BadSelector):
        async with asyncio.timeout(HUNG_SECONDS):
            record.text = session.run_context.redact.cut(
                (await session.inspector.read()).text, 10_000
            )
            survey = await session.inspector.survey(Query("", everything=MOST_CONTROLS))
            front = sorted(survey.candidates, key=lambda c: (c.behind, c.region != "dialog"))
            record.controls = [Control(**c.model_dump()) for c in front if c.seen]
            failure.controls = [c.element() for c in front if c.seen][:MAX_REPORTED_CONTROLS]
    picture = session.folder.keep("failure.jpg", await session.photograph())
    attempt.screenshot = record.screenshot = picture
    for user in session.users:
        if user is not session.user and user.page.url != "about:blank":
            await _picture_other(session, user)
    if session.run_context.options.trace:
        await _keep_layout(session, record)
        # An answer that comes too late is the best evidence there is.
        await session.traffic.settle(2 * session.run_context.timeout)


async def _picture_other(session: Session, user: UserBrowser) -> None:
    picture = await photograph(user.page, user.inspector, session.run_context.redact)
    name = f"user-{session.users.index(user) + 1}.jpg"
    _evidence_of(session, user).screenshot = session.folder.keep(name, picture)


def _evidence_of(session: Session, user: UserBrowser) -> UserEvidence:
    name, others = user.name or "the first visitor", session.attempt.users
    if all(other.name != name for other in others):
        others.append(UserEvidence(name=name))
    return next(other for other in others if other.name == name)


async def collect(session: Session) -> None:
    """Put the requests, consoles, log and traces of all users into the attempt."""
    attempt, redact = session.attempt, session.run_context.redact
    traced = session.run_context.options.trace
    await _learn_tokens(session)
    exchanges = [exchange for user in session.users for exchange in user.traffic.exchanges]
    if len(exchanges) > MOST_REQUESTS:
        kept = [e for e in exchanges if _matters(e)][-MOST_REQUESTS:]
        attempt.requests_left_out, exchanges = len(exchanges) - len(kept), kept
    made = [_request(session, exchange) for exchange in exchanges]
    attempt.network = sorted([*made, *attempt.network], key=lambda request: request.step)
    if session.test.reads_outgoing:  # otherwise other tests add to it
        _collect_sent(session)
    lines = [line for user in session.users for line in user.tabs.console]
    attempt.console = sorted(lines, key=lambda line: line.step)
    for line in attempt.console:
        line.text = redact.cut(line.text, 4_000)
    log = session.run_context.app.log
    marks = [*map(log.line_start, session.log_marks[1:]), log.size()]
    for record, (start, end) in zip(attempt.steps, pairwise(marks), strict=False):
        if end > start:
            text = redact(log.read(start, end))
            if attempt.passed and not traced and len(text) > LOG_OF_A_PASSING_STEP:
                text = "…" + text[-LOG_OF_A_PASSING_STEP:]
            record.app_log = text
    if traced:
        attempt.screenshot = attempt.screenshot or next(
            (record.screenshot for record in reversed(attempt.steps) if record.screenshot), None
        )
        await _keep_traces(session)


def _collect_sent(session: Session) -> None:
    attempt, redact = session.attempt, session.run_context.redact
    for message, step in list(session.outbox.messages.items())[:MOST_REQUESTS]:
        to, subject = ", ".join(message.recipients), subject_of(message)
        sent = Request(step=step, method="MAIL", url=redact.cut(to, 500), kind="mail", own=False)
        sent.body = redact.cut(subject, 1_000)
        sent.error = "refused for its size" if message.content is None else None
        attempt.sent.append(sent)
    for request in session.outbox.requests[:MOST_REQUESTS]:
        path = request.url.removeprefix(session.run_context.outgoing.stub_url or "")
        redact.add_tokens(tokens_in(f"{path} {request.body}"))
        url, step, status = redact.cut(path, 500), request.step, request.answer.status
        sent = Request(step=step, method=request.method, url=url, kind="stub", own=False)
        sent.status, sent.error = status, None if status else "offline"
        sent.body = redact.cut(request.body, 1_000) or None
        attempt.sent.append(sent)
        route = f"{request.method} {url.partition('?')[0]}"
        warning = f"step {step}: no `stub` answers {route}, so the app got {status}"
        if request.answer is NOT_STUBBED and warning not in attempt.warnings:
            attempt.warnings.append(warning)
    attempt.sent.sort(key=lambda sent: sent.step)


async def _learn_tokens(session: Session) -> None:
    redact = session.run_context.redact
    for call in session.attempt.network:
        redact.add_tokens(tokens_in(call.answer or ""))
    for user in session.users:
        exchanges = user.traffic.exchanges
        for answer in (e.answer for e in exchanges if e.answer and e.answer.done()):
            redact.add_tokens(tokens_in(answer.result()))
        ended = [e.response for e in exchanges if e.response and e.ended]
        await learn_tokens(user.context, ended, redact)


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


async def _keep_traces(session: Session) -> None:
    """The attempt's own trace is that of the user in whose browser it failed or ended."""
    attempt = session.attempt
    main = session.failed_user or session.user
    for number, user in enumerate(session.users, 1):
        if user is main:
            attempt.trace = await _keep_trace(session, user, "trace.zip")
        elif user.traffic.exchanges:
            trace = await _keep_trace(session, user, f"trace-{number}.zip")
            _evidence_of(session, user).trace = trace


async def _keep_trace(session: Session, user: UserBrowser, name: str) -> str | None:
    redact, warn = session.run_context.redact, session.attempt.warnings.append
    try:
        with temporary_folder() as private:
            raw, clean = private / "raw.zip", private / "clean.zip"
            async with asyncio.timeout(3 * HUNG_SECONDS):
                await user.context.tracing.stop(path=raw)
                state = await user.context.storage_state()
            stored = [item for origin in state["origins"] for item in origin["localStorage"]]
            redact.add_tokens(stored_tokens((item["name"], item["value"]) for item in stored))
            if await asyncio.to_thread(scrub_trace, raw, clean, redact):
                return session.folder.keep(name, clean.read_bytes())
            warn("the trace is withheld: a secret could not be removed")
    except (Error, TimeoutError, BadZipFile):
        warn("there is no trace: the browser did not give it")
    except OSError as error:
        warn(f"there is no trace: {error.strerror}")
    return None
