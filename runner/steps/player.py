"""Runs steps in order: flows, conditions and loops, with a record of each."""

import json
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, assert_never

from playwright.async_api import Error

from runner.browser.inspector import BadSelector
from runner.browser.playwright_errors import reason_of
from runner.errors import Place, UserError
from runner.evidence.redact import MASK
from runner.model import ModelError
from runner.steps import actions, clock, evidence, expectations, mail, model_steps, probes, stubs
from runner.steps.context import StepId
from runner.steps.effects import close_action
from runner.steps.session import Session, StepFailed, unmet
from runner.steps.settle import await_fades
from runner.steps.users import switch_user
from runner.suite import steps as verbs
from runner.suite.loader import beside
from runner.suite.lock import LockEntry
from runner.suite.steps import Step, Verb
from runner.suite.variables import UnsetVariable, Variables, references
from runner.vocabulary import SECRET_FIELD

MOST_STEPS = 20_000
LONGEST_VALUE = 200
_MAY_BE_PRIVATE = ("with", "value", "answer", "headers", "body", "js")
"""Keys that a record shows as written, since a variable in them may hold a password."""
_NEVER_BLANK = (
    *("text", "no_text", "dialog_text", "within", "element"),
    *("shows", "column", "clipboard", "subject"),
)

Direct = verbs.AnyAction | verbs.Do | verbs.Expect | verbs.Remember
"""The steps that use the page as a person does."""
Indirect = verbs.AnyProbe | verbs.Mock | verbs.Stub | verbs.Mail | verbs.Clock
"""The steps that go around its controls."""


async def play(session: Session, steps: Sequence[Verb]) -> None:
    """Run the steps in order. Raises `StepFailed` at the first that fails."""
    for step in steps:
        if isinstance(step, verbs.Use):
            await _use(session, step)
        elif isinstance(step, verbs.Block):
            await _block(session, step)
        elif isinstance(step, verbs.User):
            await _user(session, step)
        else:
            name = (step.place.file, step.key)
            async with _recorded(session, step, name) as left_out:
                if not left_out:
                    await _perform(session, step, name)


async def _perform(session: Session, step: Direct | Indirect, name: StepId) -> None:
    """Hand a step to the handler of its verb."""
    match step:
        case verbs.Action():
            if not await mail.leave_mail(session, step):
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
        case _:
            await _perform_when_settled(session, step)


async def _perform_when_settled(session: Session, step: Indirect) -> None:
    """Let the last action's requests finish, then hand the step to the handler of its verb."""
    await close_action(session)
    if "no_text" in step.checks and (doubt := await expectations.answered(session)):
        raise doubt
    match step:
        case verbs.Call():
            await probes.call(session, step)
        case verbs.Run():
            await probes.run(session, step)
        case verbs.Script():
            await probes.script(session, step)
        case verbs.Mock():
            await probes.mock(session, step)
        case verbs.Stub():
            await stubs.stub(session, step)
        case verbs.Mail():
            await mail.open_mail(session, step)
        case verbs.Clock():
            await clock.set_clock(session, step)
        case _:
            assert_never(step)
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
    looks = most + 1 if isinstance(step, verbs.While) else 1
    for done in range(looks):
        async with _recorded(session, step, (step.place.file, step.key)):
            await await_fades(session)
            holds = await expectations.holds(session, step)
            session.note("yes" if holds else "no")
            if holds and done == most:
                raise unmet("max", f"It still holds after {most} rounds", f"{most} rounds", "more")
        if not holds:
            return
        await play(session, step.steps)


async def _user(session: Session, step: verbs.User) -> None:
    """Switch users between two records, since a login's steps have records of their own."""
    async with _recorded(session, step, (step.place.file, step.key)):
        await close_action(session)
        session.record.user = name = session.variables.expand(step.words)
    with _as_failures(step.place), session.deadline(step.timeout):
        await switch_user(session, name, play)


async def observe(session: Session) -> None:
    """Let `Options.observe` look at what the steps so far have left."""
    watch = session.run_context.options.observe
    if watch and session.observed and session.attempt.steps:
        with _as_failures(Place(session.record.file, session.record.line)):
            await watch(session)


def describe(step: Step, variables: Variables | None = None) -> dict[str, Any]:
    """The fields of a step's record that come from its file."""
    values = {}
    for key, value in step.written().items():
        if key not in (step.verb, "in", "nth", "steps"):
            values[key] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    for key, text in values.items():
        if key not in _MAY_BE_PRIVATE and variables:
            with suppress(UnsetVariable):
                values[key] = variables.expand(text)
        elif key in ("with", "value") and "${" not in text and _names_secret_field(step):
            values[key] = MASK
    words = {"verb": step.verb, "words": step.words, "title": step.title, "values": values}
    return words | {"file": step.place.file, "line": step.place.line}


def _names_secret_field(step: Step) -> bool:
    return bool(SECRET_FIELD.search(getattr(step, "field", None) or step.words))


@asynccontextmanager
async def _recorded(session: Session, step: Step, name: StepId) -> AsyncIterator[bool]:
    """Record and time a step, and turn its errors into failures. Yields whether it is left out."""
    if session.number() >= MOST_STEPS:
        raise UserError(f"the test ran more than {MOST_STEPS:,} steps. Lower `max`", step.place)
    if isinstance(step, verbs.Action):
        await observe(session)
    status = "skipped" if name == session.plan.omit else "passed"
    record = session.begin_record(**describe(step, session.variables), status=status)
    redact, traced = session.run_context.redact, session.run_context.options.trace
    record.values = {key: redact.cut(text, LONGEST_VALUE) for key, text in record.values.items()}
    if isinstance(step, verbs.Action) and session.observed:
        session.last_action = record
    session.outcome.numbers.setdefault(name, record.number)
    session.step, started = step, time.monotonic()
    try:
        with _as_failures(step.place), session.deadline(step.timeout):
            await _make_codes(session, step)
            _refuse_blanks(session, step)
            async with _trace_group(session) if traced else nullcontext():
                yield record.status == "skipped"
                if after_step := session.run_context.options.after_step:
                    await after_step(session, name)
                if traced:
                    await evidence.picture_step(session, record)
    finally:
        record.seconds = round(time.monotonic() - started, 3)
        record.url = session.traffic.relative(session.page.url)


@contextmanager
def _as_failures(place: Place) -> Iterator[None]:
    try:
        yield
    except UnsetVariable as error:
        raise StepFailed("variable", str(error)) from None
    except ModelError as error:
        raise StepFailed("model", f"No usable answer: {error}") from None
    except BadSelector as error:
        raise UserError(f"{error}. Mend it, or leave `selector` out", place) from None
    except Error as error:
        raise StepFailed("browser", f"The browser failed: {reason_of(error)}") from None


@asynccontextmanager
async def _trace_group(session: Session) -> AsyncIterator[None]:
    """Put what the browser does for a step under that step's title in the trace."""
    tracing = session.context.tracing
    await tracing.group(f"{session.number()}. {session.record.title}")
    try:
        yield
    finally:
        with suppress(Error):  # the browser has died, which the step reports
            await tracing.group_end()


async def _make_codes(session: Session, step: Step) -> None:
    """A flow gets a code's name, and makes the code in the step that types it."""
    written = {} if isinstance(step, verbs.Use) else step.written() | {"steps": None}
    session.code_names = set(filter(None, map(session.variables.code_name, references(written))))
    await session.renew_codes()


def _refuse_blanks(session: Session, step: Step) -> None:
    """CI gives a missing value as an empty one, which must not switch a check off."""
    for key in _NEVER_BLANK:
        if (written := getattr(step, key, None)) and not session.variables.expand(written).strip():
            raise UnsetVariable(f"{written} is empty, so there is nothing to look for")
