"""The `mail` step: it waits for a message, and opens it in a tab of its own."""

import re
from urllib.parse import unquote

from runner.app.outgoing import LARGEST_MESSAGE, SMTP_PORT, Message
from runner.evidence.secrets import WORDS, tokens_in
from runner.steps.effects import close_action
from runner.steps.mail_page import HEADERS, header, links_in, page_of
from runner.steps.matching import wildcard
from runner.steps.session import Session, StepFailed, unmet
from runner.steps.stubs import not_served
from runner.suite.steps import Action, Go, Mail, Open
from runner.text import tidy

ORIGIN = "http://mail.invalid"
MOST_LISTED = 20
TOKEN = re.compile(r"(?<=[/=])[\w.:~%+-]{16,}(?=[/?&#\"']|$)")
"""A part of a link that is long enough to be a key to something."""


async def open_mail(session: Session, step: Mail) -> None:
    """Open the newest message that fits and that no earlier step has opened."""
    if session.run_context.outgoing.smtp_port is None:
        raise not_served("mail", SMTP_PORT)
    outbox = session.outbox
    to, subject = session.variables.expand(step.to), session.expand(step.subject)
    async for _ in session.polling():
        for message in reversed(outbox.messages):
            if message not in outbox.opened and _fits(message, to, subject):
                outbox.opened[message] = session.number()
                return await _show(session, message)
    raise _not_received(session, to, subject)


def _fits(message: Message, to: str, subject: str | None) -> bool:
    return (
        message.content is not None
        and any(wildcard(to, address, re.IGNORECASE) for address in message.recipients)
        and bool(wildcard(tidy(subject or "*"), tidy(subject_of(message)), re.IGNORECASE))
    )


def subject_of(message: Message) -> str:
    return header(message.content or b"", "subject")


def _not_received(session: Session, to: str, subject: str | None) -> StepFailed:
    outbox, lines = session.outbox, []
    for message in list(outbox.messages)[-MOST_LISTED:]:
        line = f'"{subject_of(message)}"' if message.content is not None else "a refused message"
        if message.recipients:
            line += f" to {', '.join(message.recipients)}"
        if message in outbox.opened:
            line += f", which step {outbox.opened[message]} opened"
        lines.append(line)
    wanted = f'to {to} with the subject "{subject}"' if subject else f"to {to}"
    is_second = any(_fits(message, to, subject) for message in outbox.opened)
    problem = f"No {'further ' if is_second else ''}mail {wanted} came in {session.timeout:g} s"
    if any(message.content is None for message in outbox.messages):
        problem += f". The server refused one over the limit of {LARGEST_MESSAGE:,} bytes"
    return unmet("mail", problem, f"mail {wanted}", "\n".join(lines) or "no mail")


async def _show(session: Session, message: Message) -> None:
    html = page_of(message.content or b"")
    _learn_tokens(session, html)
    session.note(f'"{subject_of(message)}"')
    if _is_showing(session):
        await session.page.close()
    page, url = await session.context.new_page(), f"{ORIGIN}/{len(session.outbox.opened)}"
    body = html.encode(errors="replace")
    await page.route(url, lambda route: route.fulfill(headers=HEADERS, body=body))
    await page.goto(url)


def _learn_tokens(session: Session, html: str) -> None:
    """Keep the keys in a message's links out of the evidence, and out of the lock.

    A host's name and a mail address are long too, but are no keys.
    """
    for link in links_in(html):
        long = [part for part in TOKEN.findall(link) if not WORDS.fullmatch(part)]
        keys = [part for part in long if f"//{part}" not in link and "%40" not in part]
        keys += tokens_in(link)
        session.run_context.redact.add_tokens([*keys, *map(unquote, keys)])
        session.typed += keys


def _is_showing(session: Session) -> bool:
    return session.page.url.startswith(f"{ORIGIN}/")


async def leave_mail(session: Session, step: Action) -> bool:
    """Close a message's tab before a step that can only be meant for the app.

    Returns whether that was all that the step asked for, as it is for `go: back`.
    """
    back = isinstance(step, Go) and step.words == "back"
    if not _is_showing(session) or not (back or step.sets_field or isinstance(step, Open)):
        return False
    await close_action(session)
    if not _is_showing(session):  # the last click has led to the app by now
        return False
    await session.page.close()
    return back
