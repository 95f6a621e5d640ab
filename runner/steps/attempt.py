"""One attempt at one test: its login, its steps, its teardown, and the evidence."""

import asyncio
import copy
import time
from collections.abc import Awaitable, Sequence
from contextlib import AsyncExitStack, suppress

from playwright.async_api import Error

from runner.browser import errors as app_errors
from runner.browser.playwright_errors import reason_of
from runner.requests import is_own
from runner.result import AppError, Attempt, Failure, StepRecord
from runner.steps import evidence
from runner.steps.context import AttemptPlan, LoginState, Outcome, RunContext
from runner.steps.effects import close_action
from runner.steps.player import describe, observe, play
from runner.steps.session import Session, StepFailed
from runner.steps.users import record_reused, sign_in
from runner.suite.loader import Test
from runner.suite.steps import Verb
from runner.suite.variables import UnsetVariable

LINGER = 0.5
"""Seconds after a test's last action for which an error that would fail it is still awaited."""


async def attempt_test(run_context: RunContext, test: Test, plan: AttemptPlan) -> Outcome:
    started = time.monotonic()
    try:
        async with AsyncExitStack() as stack:
            session = await begin(stack, run_context, test, plan)
            if isinstance(session, Outcome):
                return session
            if session.attempt.passed:
                await _play_own_steps(session)
                await _teardown(session)
            await _judge_the_app(session)
            await _collect(session)
            outcome = session.outcome
    except Error as error:
        failure = Failure(kind="browser", message=f"The browser failed: {reason_of(error)}")
        outcome = Outcome(Attempt(purpose=plan.purpose, failure=failure))
    outcome.attempt.seconds = round(time.monotonic() - started, 3)
    return outcome


async def begin(
    stack: AsyncExitStack, run_context: RunContext, test: Test, plan: AttemptPlan
) -> Session | Outcome:
    """A session with the test's variables and login, or how that login failed.

    The first test that needs a login performs it, and later ones start with its session.
    """
    if test.login is None:
        return await _open(stack, run_context, test, plan)
    login = run_context.logins[test.login.file]
    async with login.turn:
        if login.failed:
            return copy.deepcopy(login.failed)
        if login.state is None:
            session = await _open(stack, run_context, test, plan)
            if not session.attempt.passed:
                return session
            await _until_failure(session, sign_in(session, test.login, login, play))
            if session.attempt.passed:
                return session
            await _judge_the_app(session)
            await _collect(session)
            login.failed = session.outcome
            return copy.deepcopy(login.failed)
    session = await _open(stack, run_context, test, plan, login.state)
    if session.attempt.passed:
        record_reused(session, login)
    return session


async def _open(
    stack: AsyncExitStack,
    run_context: RunContext,
    test: Test,
    plan: AttemptPlan,
    login: LoginState | None = None,
) -> Session:
    session = Session(stack, run_context, test, plan)
    await session.add_user(test.script.login, login)
    try:
        for written in (run_context.project.settings.vars, test.row, test.script.vars):
            session.variables.define(written)
    except UnsetVariable as error:
        session.attempt.failure = Failure(
            kind="variable", message=str(error), file=test.file, line=1
        )
    return session


async def _play_own_steps(session: Session) -> None:
    """Play the test's steps, and list those that a failure kept from running."""
    steps, attempt, first = session.test.script.steps, session.attempt, session.number()
    session.observed = True
    await play_section(session, steps)
    session.observed = False
    if not attempt.passed:
        ran = {(record.file, record.line, record.title) for record in attempt.steps[first:]}
        left = [step for step in steps if (step.place.file, step.place.line, step.title) not in ran]
        attempt.not_reached = [
            StepRecord(number=number, status="skipped", **describe(step))
            for number, step in enumerate(left, session.number() + 1)
        ]


async def play_section(session: Session, steps: Sequence[Verb]) -> None:
    """Play `steps`. A failure is put into the session's attempt, with what the page showed."""
    await _until_failure(session, _play_to_the_end(session, steps))


async def _play_to_the_end(session: Session, steps: Sequence[Verb]) -> None:
    await play(session, steps)
    current = session.user
    for user in [current, *(user for user in session.users if user is not current)]:
        session.user = user
        await close_action(session, last=True)
    session.user = current
    await observe(session)


async def _until_failure(session: Session, playing: Awaitable[None]) -> None:
    try:
        await playing
    except StepFailed as failed:
        cause = failed
        if session.action and session.action.heal and failed.failure.kind != "browser":
            try:  # a veto says more than the check that failed after it
                await close_action(session)
            except StepFailed as veto:
                cause = veto
        session.action = None
        await _fail(session, cause)


async def _judge_the_app(session: Session) -> None:
    """Fail the test if the app has died, or had an error that the settings forbid."""
    run_context, attempt = session.run_context, session.attempt
    if not attempt.steps:
        return
    strict = (session.test.script.errors or run_context.project.settings.errors) == "fail"
    if attempt.passed:
        await _listen(session, LINGER if strict else run_context.options.linger)
    death = await run_context.app.died()
    if death and attempt.failure:
        message = f"{death}\n{attempt.failure.message}"
        update = {"kind": "error", "key": app_errors.DIED, "message": message}
        attempt.failure = attempt.failure.model_copy(update=update)
        session.outcome.wants_a_try = False
    elif death:
        await _fail(session, StepFailed("error", death, key=app_errors.DIED))
    elif attempt.passed and strict and (errors := _errors(session)):
        failed = StepFailed("error", "", at=attempt.steps[errors[0].step - 1])
        failed.failure = app_errors.failure_of(errors[0])
        await _fail(session, failed)


async def _fail(session: Session, failed: StepFailed) -> None:
    await evidence.at_failure(session, failed)
    if pause := session.run_context.options.pause:
        await pause(failed.failure)


async def _listen(session: Session, seconds: float) -> None:
    """Wait until `seconds` after the last action, and for what the page has reported by then."""
    if (left := session.acted_at + seconds - time.monotonic()) > 0:
        await asyncio.sleep(left)
        await session.traffic.settle(session.run_context.timeout)
    for user in session.users:
        with suppress(Error, TimeoutError):  # events come in order, so the answer follows them
            await asyncio.wait_for(user.page.evaluate("0"), 1)


def _errors(session: Session) -> list[AppError]:
    app_url, redact = session.run_context.app.url, session.run_context.redact
    thrown = [
        AppError(step=each.step, kind="exception", text=each.headline)
        for user in session.users
        for each in user.tabs.uncaught.values()
        if app_errors.is_own_exception(each.stack, each.thrown_at, app_url)
    ]
    answered = [
        app_errors.server_error(each.step, each.request.method, each.request.url, each.status)
        for user in session.users
        for each in user.traffic.exchanges
        if each.status and each.status >= 500
        if not each.mocked and is_own(each.request.url, app_url)
    ]
    for error in (*answered, *thrown):
        error.step = max(error.step, 1)
        error.text = redact.cut(redact(error.text).strip().partition("\n")[0], 300)
    return app_errors.distinct([*answered, *thrown])


async def _collect(session: Session) -> None:
    attempt = session.attempt
    attempt.errors = _errors(session)
    attempt.warnings += [f"step {error.step}: {error}" for error in attempt.errors]
    dismissed = {step: kind for user in session.users for step, kind in user.tabs.dismissed.items()}
    for record in attempt.steps:
        record.dismissed = dismissed.get(record.number)
        if len(session.users) == 1:
            record.user = None
    await evidence.collect(session)
    for request in attempt.network:
        request.own = request.own or is_own(request.url, session.run_context.app.url)


async def _teardown(session: Session) -> None:
    attempt, steps = session.attempt, session.test.script.teardown
    if attempt.passed:
        return await play_section(session, steps) if steps else None
    wanted = session.outcome.wants_a_try
    for step in steps:  # each gets its turn, since the test may have made only some of its data
        try:
            await play(session, [step])
        except StepFailed as failed:
            session.record.status = "failed"
            session.warn(f"the teardown failed too: {failed}")
    with suppress(StepFailed):
        await close_action(session)
    session.outcome.wants_a_try = wanted
    return None
