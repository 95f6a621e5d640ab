"""What a walk's page does not show: console, network, the app's log and what its server sent."""

from collections.abc import Iterator

from runner.browser.traffic import CALLS, Exchange
from runner.report.plain_text import capped
from runner.report.view import is_trouble
from runner.result import Request
from runner.steps.mail import subject_of
from runner.steps.session import Session

MOST_LINES = 30
MOST_TROUBLES = 5
LOG_CHARACTERS = 4_000


def console(session: Session) -> str:
    cut = session.run_context.redact.cut
    lines = [
        f"{line.level}: {cut(line.text, 600)}"
        + (f" ({session.traffic.relative(line.source)})" if line.source else "")
        for line in session.tabs.console[-MOST_LINES:]
    ]
    return "\n".join(lines) or "The console is empty."


def network(session: Session) -> str:
    """The page's latest requests, without their bodies, which hold typed passwords."""
    exchanges = [
        exchange
        for exchange in session.traffic.exchanges
        if exchange.request.resource_type in CALLS or _failed(exchange)
    ]
    lines = [_line(session, exchange) for exchange in exchanges[-MOST_LINES:]]
    return "\n".join(lines) or "The page made no request."


def log(session: Session) -> str:
    text = session.run_context.redact(session.run_context.app.log.read())
    return text[-LOG_CHARACTERS:] or "The app printed nothing."


def sent(session: Session, after: int = -1) -> list[str]:
    """The mail and the requests that the app's server sent, since the step numbered `after`."""
    outbox, base = session.outbox, session.run_context.outgoing.stub_url or ""
    lines = [
        f'The app sent mail to {", ".join(message.recipients)}: "{subject_of(message)}"'
        for message, step in outbox.messages.items()
        if step > after
    ]
    lines += [
        f"The app sent {request.method} {request.url.removeprefix(base)} to the stub server "
        f"→ {request.answer.status or 'offline'} {request.body}"
        for request in outbox.requests
        if request.step > after
    ]
    return [session.run_context.redact.cut(line.strip(), 300) for line in lines[-MOST_LINES:]]


def troubles(session: Session, after: int) -> list[str]:
    """What went wrong out of sight, since the step with the number `after`."""
    return capped(list(dict.fromkeys(_troubles(session, after))), MOST_TROUBLES, rest="")


def _troubles(session: Session, after: int) -> Iterator[str]:
    for line in session.tabs.console:
        if line.step > after and line.level == "exception":
            thrown = session.run_context.redact.cut(line.text, 300).splitlines()[0]
            yield f"The page threw: {thrown}"
    for exchange in session.traffic.exchanges:
        if exchange.step > after and _failed(exchange):
            yield f"A request failed (a bug, unless the app means it): {_line(session, exchange)}"


def _failed(exchange: Exchange) -> bool:
    """Whether a request has failed. One without an answer has not, since it may still get one."""
    sent, status, error = exchange.request, exchange.status, exchange.error
    record = Request(
        step=exchange.step,
        method=sent.method,
        url=sent.url,
        kind=sent.resource_type,
        status=status,
        error=error,
    )
    return bool(status or error) and is_trouble(record)


def _line(session: Session, exchange: Exchange) -> str:
    cut = session.run_context.redact.cut
    address = cut(session.traffic.relative(exchange.request.url), 150)
    line = f"{exchange.request.method} {address} → {exchange.status or exchange.error or 'waiting'}"
    # An answer that succeeded may hold a session's token.
    if _failed(exchange) and exchange.answer and exchange.answer.done():
        line += f" {cut(' '.join(exchange.answer.result().split()), 200)}"
    return line
