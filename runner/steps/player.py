"""Runs steps in order: flows, conditions and loops, with a record of each."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar, assert_never

from playwright.async_api import Error

from runner.browser.inspector import BadSelector
from runner.errors import UserError
from runner.model import ModelError
from runner.result import StepRecord
from runner.steps import actions, expectations, model_steps, probes
from runner.steps.context import StepId
from runner.steps.effects import conclude
from runner.steps.session import Session, StepFailed, unmet
from runner.suite import steps as verbs
from runner.suite.loader import beside
from runner.suite.lock import LockEntry
from runner.suite.steps import Step, Verb
from runner.suite.variables import UnsetVariable

MOST_STEPS = 20_000

S = TypeVar("S", bound=Step)


async def play(session: Session, steps: Sequence[Verb]) -> None:
    """Run the steps in order. Raises `StepFailed` at the first that fails."""
    for step in steps:
        if isinstance(step, verbs.Use):
            await _use(session, step)
        elif isinstance(step, verbs.Block):
            await _block(session, step)
        else:
            name = (step.place.file, step.key)
            async with _recorded(session, step, name) as left_out:
                if not left_out:
                    await _perform(session, step, name)


async def _perform(session: Session, step: Verb, name: StepId) -> None:
    """Hand a step to the handler of its verb."""
    match step:
        case verbs.Action():
            await actions.act(session, step, name, session.locked(name))
        case verbs.Expect() if step.checks:
            await expectations.expect(session, step, name)
            session.outcome.checks[session.number()] = expectations.sees_something(step)
        case verbs.Expect():
            await model_steps.judge(session, step)
        case verbs.Remember():
            await expectations.remember(session, step)
        case verbs.Do():
            await model_steps.do(session, step, name, partial(_part_of_do, session))
        case verbs.Call():
            await _probe(session, step, probes.call)
        case verbs.Run():
            await _probe(session, step, probes.run)
        case verbs.Mock():
            await _probe(session, step, probes.mock)
        case verbs.Use() | verbs.Block():
            raise AssertionError("`play` runs the steps that hold other steps")
        case _:
            assert_never(step)


async def _probe(
    session: Session, step: S, handler: Callable[[Session, S], Awaitable[None]]
) -> None:
    """Run a step that goes around the page, once the last action's requests have finished."""
    await conclude(session)
    if "no_text" in step.checks and (doubt := await expectations.answered(session)):
        raise doubt
    await handler(session, step)
    if step.checks:
        session.outcome.checks[session.number()] = step.checks.keys() != {"no_text"}


async def _part_of_do(
    session: Session, step: verbs.AnyAction, name: StepId, entry: LockEntry | None
) -> None:
    async with _recorded(session, step, name) as left_out:
        if not left_out:
            await actions.act(session, step, name, entry)


async def _use(session: Session, step: verbs.Use) -> None:
    outer = session.variables
    async with _recorded(session, step, (step.place.file, step.key)):
        session.variables = outer.inside_flow(step.values)
    try:
        with session.deadline(step.timeout):
            await play(session, session.test.flows[beside(step.place.file, step.words)].steps)
    finally:
        session.variables = outer


async def _block(session: Session, step: verbs.Block) -> None:
    most = step.max if isinstance(step, verbs.While) else 1
    for done in range(most + isinstance(step, verbs.While)):
        async with _recorded(session, step, (step.place.file, step.key)):
            holds = await expectations.holds(session, step)
            session.note("yes" if holds else "no")
            if holds and done == most:
                raise unmet("max", f"It still holds after {most} rounds", f"{most} rounds", "more")
        if not holds:
            return
        await play(session, step.steps)


@asynccontextmanager
async def _recorded(session: Session, step: Step, name: StepId) -> AsyncIterator[bool]:
    """Times a step and turns its errors into failures. Yields whether a control run omits it."""
    if session.number() >= MOST_STEPS:
        raise UserError(f"the test ran more than {MOST_STEPS:,} steps. Lower `max`", step.place)
    record = StepRecord(
        number=session.number() + 1,
        verb=step.verb,
        words=step.words,
        title=step.title,
        file=step.place.file,
        line=step.place.line,
        status="skipped" if name == session.plan.omit else "passed",
    )
    session.attempt.steps.append(record)
    session.outcome.numbers.setdefault(name, record.number)
    session.log_marks.append(session.run_context.app.log.size())
    started = time.monotonic()
    try:
        _refuse_blanks(session, step)
        with session.deadline(step.timeout):
            yield record.status == "skipped"
        if session.run_context.options.trace:
            await _picture_step(session, record)
    except UnsetVariable as error:
        raise StepFailed("variable", str(error)) from None
    except ModelError as error:
        raise StepFailed("model", f"No usable answer: {error}") from None
    except BadSelector as error:
        raise UserError(f"{error}. Mend it, or leave `selector` out", step.place) from None
    except Error as error:
        problem = error.message.splitlines()[0].partition(": ")[2] or error.message
        raise StepFailed("browser", f"The browser failed: {problem}") from None
    finally:
        record.seconds = round(time.monotonic() - started, 3)
        record.url = session.traffic.relative(session.page.url)


def _refuse_blanks(session: Session, step: Step) -> None:
    """CI gives a missing value as an empty one, which must not switch a check off."""
    for key in (
        "text",
        "no_text",
        "dialog_text",
        "within",
        "element",
        "shows",
        "column",
        "clipboard",
    ):
        if (written := getattr(step, key, None)) and not session.variables.expand(written).strip():
            raise UnsetVariable(f"{written} is empty, so there is nothing to look for")


async def _picture_step(session: Session, record: StepRecord) -> None:
    await session.arrive()
    text = (await session.look(session.inspector.read())).text
    record.text = session.run_context.redact.cut(text, 10_000)
    record.screenshot = session.folder.keep(f"step-{record.number}.jpg", await session.photograph())
