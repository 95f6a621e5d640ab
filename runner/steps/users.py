"""Logins, and the `user` step. A login runs once, and later tests start with its session."""

from collections.abc import Awaitable, Callable, Sequence

from runner.steps.context import Login
from runner.steps.effects import close_action
from runner.steps.session import Session
from runner.steps.write_guard import start_guard
from runner.suite.files import Flow
from runner.suite.steps import Verb

Play = Callable[[Session, Sequence[Verb]], Awaitable[None]]


async def switch_user(session: Session, name: str, play: Play) -> None:
    """Act in the browser of `name` from here on. The first time, open it and sign in."""
    if known := next((user for user in session.users if user.name == name), None):
        session.user = known
        await _keep_guard(session)
    elif name not in session.test.logins:
        await session.add_user(name)
        await _keep_guard(session)
    else:
        flow = session.test.flows[session.test.logins[name]]
        login = session.run_context.logins[flow.file]
        async with login.turn:
            if login.state is None:
                await session.add_user(name)
                await _keep_guard(session)
                return await sign_in(session, flow, login, play)
        await session.add_user(name, login.state)
        await _keep_guard(session)
        record_reused(session, login)
    return None


async def _keep_guard(session: Session) -> None:
    """After a guess on data that is not disposable, every browser's writes are guarded."""
    if session.outcome.guarded:
        await start_guard(session)


async def sign_in(session: Session, flow: Flow, login: Login, play: Play) -> None:
    """Play a login in the current browser, and keep its session. Raises `StepFailed`.

    It leaves the attempt as a reused login would, so that no test depends on being the first.
    """
    first, typed, acted_at = session.number(), list(session.typed), session.acted_at
    observed, session.observed = session.observed, False
    earlier_mail, stubs = set(session.outbox.messages), list(session.outbox.stubs)
    try:
        await play(session, flow.steps)
        await close_action(session, last=True)
    finally:
        session.observed = observed
    if not session.clock_offset:  # a session from another time may not be valid now
        login.state = await session.user.login_state()
        login.steps = [record.model_copy() for record in session.attempt.steps[first:]]
    await session.page.goto("about:blank")
    session.typed[:], session.outbox.stubs[:] = typed, stubs
    session.acted_at = acted_at
    for message in session.outbox.messages.keys() - earlier_mail:
        session.outbox.opened.setdefault(message, session.number())


def record_reused(session: Session, login: Login) -> None:
    """List a reused login's steps as skipped, so that a step has one number in every attempt."""
    for record in login.steps:
        step = record.model_dump(include={"verb", "words", "title", "file", "line"})
        session.begin_record(**step, status="skipped", note="an earlier test's login is reused")
