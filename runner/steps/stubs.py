"""The `stub` step and the `sent` key, for what the app's server asks of its third parties."""

import asyncio
import time

from runner.app.outgoing import STUB_URL, Answer
from runner.requests import is_write
from runner.steps.matching import is_route
from runner.steps.request_checks import REPEAT_SECONDS, Made, request_problem
from runner.steps.session import Session, StepFailed
from runner.suite.steps import Condition, Stub


def not_served(what: str, variable: str) -> StepFailed:
    return StepFailed(
        "variable",
        f"`{what}` needs ${variable}, which an app that already runs was not given. "
        "Set it to the same value for that app and for this run, or use `app.start`",
    )


async def stub(session: Session, step: Stub) -> None:
    base, route = _stub_url(session, "stub"), session.variables.expand(step.words)
    body, kind = session.variables.expand_body("" if step.body is None else step.body)
    answer = Answer(None if step.status == "offline" else step.status, body, kind)
    session.outbox.stubs.append((lambda method, url: is_route(route, method, url, base), answer))


async def sent_problem(session: Session, step: Condition) -> StepFailed | None:
    """What is wrong with `sent`. Where nothing is, it first gives a repeat the time to come."""
    if problem := _problem(session, step):
        return problem
    moments = [session.acted_at, *(request.at for request in session.outbox.requests)]
    writes = [e for e in session.traffic.since(session.acted_at) if is_write(e.request.method)]
    moments += [exchange.ended or 0 for exchange in writes]
    await asyncio.sleep(max(moments) + REPEAT_SECONDS - time.monotonic())
    return _problem(session, step)


def _problem(session: Session, step: Condition) -> StepFailed | None:
    made = [
        Made(request.method, request.url, request.body, request.answer.status, "offline")
        for request in session.outbox.requests
        if request.at >= session.acted_at
    ]
    return request_problem(session, "sent", step.sent or [], made, _stub_url(session, "sent"))


def _stub_url(session: Session, what: str) -> str:
    if url := session.run_context.outgoing.stub_url:
        return url
    raise not_served(what, STUB_URL)
