"""Runs an action: closes the record of the one before, finds the target, and acts on it."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, assert_never

from playwright.async_api import Error
from playwright.async_api import TimeoutError as BrowserTimeout

from runner.browser.inspector import Candidate, Query, Wants
from runner.browser.tabs import ActionEvents
from runner.errors import UserError
from runner.steps import navigation, scrolling
from runner.steps.action_record import ActionRecord
from runner.steps.context import StepId
from runner.steps.controls import fields
from runner.steps.controls.dragging import drag
from runner.steps.controls.handle import Handle
from runner.steps.effects import close_action
from runner.steps.session import Session, StepFailed
from runner.steps.targets import Search, act_on_target, query_for
from runner.steps.write_guard import start_guard
from runner.suite import steps
from runner.suite.loader import beside
from runner.suite.lock import LockEntry


async def act(
    session: Session, step: steps.AnyAction, name: StepId, locked: LockEntry | None
) -> None:
    await close_action(session)
    if session.plan.guarded and session.plan.omit:
        await start_guard(session)
    session.tabs.events = ActionEvents(step.dialog, session.expand(step.answer))
    session.acted_at = time.monotonic()
    match step:
        case steps.Open():
            await navigation.open_page(session, step)
        case steps.Go():
            await navigation.go(session, step)
        case steps.Tab():
            await navigation.switch_tab(session, step)
        case steps.Targeted() | steps.Press():
            await _act_and_record(session, step, name, locked)
        case _:
            assert_never(step)
    if step.dialog and session.record.status != "skipped":
        await _await_dialog(session)


async def _act_and_record(
    session: Session, step: steps.Targeted | steps.Press, name: StepId, locked: LockEntry | None
) -> None:
    general, url = session.normalizer(step), session.page.url
    action = ActionRecord(name, session.record, general, url, locked, session.timeout)
    action.varies = bool(session.test.row or session.variables.params)
    session.action = action
    try:
        if isinstance(step, steps.ScrollTo):
            await _scroll_until_drawn(session, step)
        if isinstance(step, steps.Targeted):
            wants, perform = TARGETED[step.verb]
            await act_on_target(
                session, step, action, wants, partial(_perform, perform, session, step)
            )
        else:
            action.draft = None if locked else LockEntry()
            await _press(session, step)
    except StepFailed:
        session.action = None
        raise
    action.ended = time.monotonic()


async def _perform(
    perform: "Perform",
    session: Session,
    step: steps.Targeted,
    target: Candidate,
) -> None:
    tabs = len(session.tabs.pages)
    if session.action:
        session.action.idle = _changes_nothing(session, step, target)
    await session.before_gesture()
    try:
        await perform(Handle(session, target, target.ref), step)
    except BrowserTimeout as error:
        # The action itself may be done, and only the next page slow.
        if "action done" not in error.message:
            cover = re.findall(r"- (<.*?) intercepts pointer events", error.message)
            why = f"is covered by {cover[-1][:200]}" if cover else "did not become ready for it"
            raise StepFailed("blocked", f"The {target} {why}", expected=step.words) from None
    if target.new_tab and step.verb == "click":
        async for _ in session.polling():
            if len(session.tabs.pages) > tabs or session.tabs.events.downloads:
                break


def _changes_nothing(session: Session, step: steps.Targeted, target: Candidate) -> bool:
    """Whether the control is already as the step wants it, or the step calls its action off."""
    if isinstance(step, steps.Check | steps.Uncheck):
        return fields.is_on(target) == isinstance(step, steps.Check)
    if isinstance(step, steps.Fill):
        return target.value == session.variables.expand(step.value)
    if isinstance(step, steps.Select):
        return target.value == session.variables.expand(step.option)
    return step.dialog == "dismiss"


async def _await_dialog(session: Session) -> None:
    async for _ in session.polling():
        if dialogs := session.tabs.events.dialogs:
            return session.note(f'it asked "{dialogs[0]}"')
    message = "The step raised no native dialog"
    raise StepFailed("expectation", message, key="dialog", expected="a dialog", actual="none")


async def _until_loaded(session: Session) -> None:
    async for _ in session.polling():
        if not (await session.look(session.inspector.read(most=0))).loading:
            break


async def _press(session: Session, step: steps.Action) -> None:
    await _until_loaded(session)
    await session.before_gesture()
    try:
        await session.look(session.page.keyboard.press(session.variables.expand(step.words)))
    except Error as error:
        if "Unknown key" in error.message:
            mend = "Use a name such as `Enter`, `Escape`, `ArrowDown` or `Control+a`"
            raise UserError(f"unknown key `{step.words}`. {mend}", step.place) from None
        if not session.page.is_closed():
            raise
    # A key does not wait for the form that it sends, so give that a turn to start.
    await session.look(session.inspector.read(most=0))


def _surface(control: Handle) -> Handle:
    return control.at(control.target.surface)


async def _click(control: Handle, step: steps.Click) -> None:
    # The middle of a drop-down's box may be a chip, and that of a checkbox's label a link.
    await _surface(control).click(0.5 if control.target.surface == control.ref else "bare")


async def _double_click(control: Handle, step: steps.DoubleClick) -> None:
    await _surface(control).click(click_count=2)


async def _right_click(control: Handle, step: steps.RightClick) -> None:
    await _surface(control).click(button="right")


async def _hover(control: Handle, step: steps.Hover) -> None:
    await _surface(control).hover()


async def _toggle(control: Handle, step: steps.Check | steps.Uncheck) -> None:
    await fields.toggle(control, wanted=isinstance(step, steps.Check))


async def _fill(control: Handle, step: steps.Fill) -> None:
    value = control.session.variables.expand(step.value)
    control.session.typed.append(value)
    await fields.fill(control, value)


async def _select(control: Handle, step: steps.Select) -> None:
    await fields.select(control, control.session.variables.expand(step.option))


async def _scroll_until_drawn(session: Session, step: steps.ScrollTo) -> None:
    """Scroll until the target exists, also where a list has to load more at its end."""
    search = Search(session, query_for(session, step, step.words, "any"), session.normalizer(step))
    await _until_loaded(session)
    if not await search.is_there():
        await scrolling.reveal(session, search.is_there, everywhere=True)


async def _scroll_to(control: Handle, step: steps.ScrollTo) -> None:
    await _surface(control).require("bringIntoView")


async def _upload(control: Handle, step: steps.Upload) -> None:
    session = control.session
    project = session.run_context.project
    file = beside(step.place.file, session.variables.expand(step.file))
    path = (project.root / file).resolve()
    if not path.is_file() or not path.is_relative_to(project.tests_folder):
        message = f"{file} is not a regular file below {project.settings.tests}/"
        raise StepFailed("missing", message, key="file", expected=file)
    if control.target.role == "file":
        return await control.locator.set_input_files(path)
    async with session.page.expect_file_chooser() as opened:
        await _surface(control).click()
    return await (await opened.value).set_files(path)


async def _drag(control: Handle, step: steps.Drag) -> None:
    session = control.session
    search = Search(session, Query(session.variables.expand(step.to)), session.normalizer(step))
    async for found in search.sightings():
        goal = Handle(session, found.candidate, found.candidate.surface)
        return await drag(_surface(control), goal)
    raise await search.missing()


Perform = Callable[[Handle, Any], Awaitable[None]]

TARGETED: dict[str, tuple[Wants, Perform]] = {
    "click": ("any", _click),
    "double_click": ("any", _double_click),
    "right_click": ("any", _right_click),
    "hover": ("any", _hover),
    "scroll_to": ("any", _scroll_to),
    "check": ("choice", _toggle),
    "uncheck": ("choice", _toggle),
    "fill": ("text", _fill),
    "select": ("list", _select),
    "upload": ("file", _upload),
    "drag": ("any", _drag),
}
"""For each verb with a target: the kind of element that it wants, and what it does."""
