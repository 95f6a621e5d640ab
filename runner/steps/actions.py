"""What each action does in the page: opening, clicking, typing, choosing and dragging."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from playwright.async_api import Error, Locator, Response
from playwright.async_api import TimeoutError as BrowserTimeout

from runner.browser.inspector import Candidate, Held, Match, Query, Wants
from runner.browser.tabs import ActionEvents
from runner.errors import UserError
from runner.heal.locate import Tie, best
from runner.steps.action_record import ActionRecord
from runner.steps.context import StepId
from runner.steps.effects import conclude
from runner.steps.matching import is_formatted, is_rest_of, is_secret
from runner.steps.session import NAVIGATION_SECONDS, Session, StepFailed
from runner.steps.targets import Search, act_on_target, ambiguous
from runner.steps.write_guard import start_guard
from runner.suite import steps
from runner.suite.loader import beside
from runner.suite.lock import LockEntry


async def act(session: Session, step: steps.Action, name: StepId, locked: LockEntry | None) -> None:
    await conclude(session)
    if session.plan.guarded and session.plan.omit:
        await start_guard(session)
    session.tabs.events = ActionEvents(step.dialog, session.expand(step.answer))
    session.acted_at = time.monotonic()
    if isinstance(step, steps.Open):
        await _open(session, step)
    else:
        action = ActionRecord(
            name,
            session.record,
            session.normalizer(step),
            session.page.url,
            locked,
            session.timeout,
        )
        action.varies = bool(session.test.row or session.variables.params)
        session.action = action
        try:
            if isinstance(step, steps.Targeted):
                wants, perform = TARGETED[step.verb]
                await act_on_target(
                    session, step, action, wants, partial(_guarded, perform, session, step)
                )
            else:
                action.draft = None if locked else LockEntry()
                await _press(session, step)
        except StepFailed:
            session.action = None
            raise
        action.ended = time.monotonic()
    if step.dialog and session.record.status != "skipped":
        await _await_dialog(session)


async def _guarded(
    perform: Callable[..., Awaitable[None]],
    session: Session,
    step: steps.Targeted,
    target: Candidate,
) -> None:
    tabs = len(session.tabs.pages)
    if session.action:
        session.action.idle = _changes_nothing(session, step, target)
    await session.before_gesture()
    try:
        await perform(session, step, target)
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
        return target.checked == isinstance(step, steps.Check)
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


async def _open(session: Session, step: steps.Action) -> None:
    url = session.run_context.app.address(session.variables.expand_address(step.words))
    try:
        response = await session.page.goto(
            url, wait_until="domcontentloaded", timeout=NAVIGATION_SECONDS * 1000
        )
    except Error as error:
        if "Download is starting" in error.message or "interrupted by another" in error.message:
            return
        if isinstance(error, BrowserTimeout):
            why = f"no answer in {NAVIGATION_SECONDS} s"
        elif code := re.search(r"net::\w+|NS_ERROR\w+", error.message):
            why = code[0]
        else:
            raise
        raise StepFailed(
            "navigation", f"{session.traffic.relative(url)} did not load: {why}"
        ) from None
    if response and response.status >= 500 and not _may_show_error(session, response):
        raise StepFailed(
            "error",
            f"{session.traffic.relative(response.url)} answered with {response.status}. "
            "If the test is meant to look at that error page, give it `errors: warn`",
            expected="a page",
            actual=str(response.status),
        )


def _may_show_error(session: Session, response: Response) -> bool:
    """Whether the test asked for an error page, with `errors: warn` or with a `mock`."""
    policy = session.test.script.errors or session.run_context.project.settings.errors
    exchanges = session.traffic.since(session.acted_at)
    return policy == "warn" or any(e.mocked and e.request == response.request for e in exchanges)


async def _press(session: Session, step: steps.Action) -> None:
    async for _ in session.polling():
        if not (await session.look(session.inspector.read(most=0))).loading:
            break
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


OPTION_ROLES = ("option", "menuitem", "treeitem", "radio", "checkbox")


def _surface(session: Session, target: Candidate) -> Locator:
    return session.inspector.locator(target.frame, target.surface)


def _itself(session: Session, target: Candidate) -> Locator:
    return session.inspector.locator(target.frame, target.ref)


async def _click(session: Session, step: steps.Targeted, target: Candidate) -> None:
    await click(session, target)


async def _double_click(session: Session, step: steps.Targeted, target: Candidate) -> None:
    await _surface(session, target).dblclick()


async def _hover(session: Session, step: steps.Targeted, target: Candidate) -> None:
    await _surface(session, target).hover()


async def _toggle(session: Session, step: steps.Targeted, target: Candidate) -> None:
    wanted = step.verb == "check"
    if target.checked == wanted:
        return
    await click(session, target)
    async for _ in session.polling():
        if await session.look(session.inspector.is_checked(target.frame, target.ref)) in (
            wanted,
            None,
        ):
            return
    raise StepFailed("blocked", f"The {target} did not change when clicked", expected=step.words)


async def _fill(session: Session, step: steps.Fill, target: Candidate) -> None:
    value, started = session.variables.expand(step.value), time.monotonic()
    try:
        entered = await session.look(session.inspector.enter(target.frame, target.ref))
        if entered and value:
            await session.look(session.page.keyboard.insert_text(value))
        else:
            await _itself(session, target).fill(value)
    except Error as error:
        if "Malformed value" in error.message or "Cannot type text" in error.message:
            kind = target.attributes.get("type")
            message = f'The {target} is a {kind} field, and does not take "{value}"'
            raise StepFailed("blocked", message, key="with", expected=value) from None
        raise
    session.typed.append(value)
    async for last in session.polling():
        held = await session.look(session.inspector.held(target.frame, target.ref))
        if held.gone or _took_text(target, value, held):
            return
        # A tag field or a scanner's field hands its text on, and keeps none or only the end.
        if is_rest_of(value, held.value) and _has_reacted(session, held, started):
            return
        if last:
            raise _not_taken(session, target, "with", value, held.value)


def _took_text(target: Candidate, value: str, held: Held) -> bool:
    if target.tag not in ("input", "textarea") and held.value.split() != target.value.split():
        return bool(held.value.strip()) or not value.strip()  # an editor turns marks into formats
    spread = bool(held.value) and (held.value + held.following).startswith(value) and bool(value)
    return is_formatted(value, held.value, target.value) or (spread and value not in held.value)


def _has_reacted(session: Session, held: Held, since: float) -> bool:
    """Whether the app did something with a value that the control no longer holds."""
    return not held.invalid and (held.page_changed or any(session.traffic.since(since)))


def _not_taken(session: Session, target: Candidate, key: str, value: str, held: str) -> StepFailed:
    if is_secret(session, target, value):
        return StepFailed("blocked", f"The {target} did not take the value", key=key)
    holds = f'It holds "{held}"' if held else "It is empty"
    message = f'The {target} did not take "{value}". {holds}'
    return StepFailed("blocked", message, key=key, expected=value, actual=held)


async def _select(session: Session, step: steps.Select, target: Candidate) -> None:
    option = session.variables.expand(step.option)
    if target.tag != "select":
        return await _select_custom(session, option, target)
    async for last in session.polling():
        started = time.monotonic()
        choice = await session.look(session.inspector.choose(target.frame, target.ref, option))
        if choice.chosen is not None:
            break
        if last:
            raise _no_option(option, target, choice.labels)
    async for last in session.polling():
        held = await session.look(session.inspector.held(target.frame, target.ref))
        # A menu of commands goes back to its placeholder once it has acted.
        acted = not held.value and _has_reacted(session, held, started)
        if held.gone or acted or choice.chosen in held.options:
            break
        if last:
            raise _not_taken(session, target, "option", option, ", ".join(held.options))
    return None


async def _select_custom(session: Session, option: str, target: Candidate) -> None:
    query = Query(option)
    before = {
        c.ref for c in (await session.look(session.inspector.survey(query))).candidates if c.seen
    }
    await session.look(session.inspector.watch(target.frame, target.ref))
    if target.role not in ("radiogroup", "listbox"):  # those are always open
        await click(session, target)
    can_type, turns = target.takes_text and not target.readonly, 0
    async for last in session.polling():
        survey = await session.look(session.inspector.survey(query))
        worded = [c for c in survey.candidates if c.match <= Match.TEXT and c.ref != target.ref]
        listed = [c for c in worded if c.role in OPTION_ROLES]
        options = best(listed or [c for c in worded if c.ref not in before])
        if len(options) == 1 and options[0].seen:
            return await _pick(session, option, target, options[0])
        if len(options) > 1 and last:
            raise ambiguous(query, Tie(options))
        if can_type and (turns := turns + 1) == 4:  # it lists its options as one types
            await _itself(session, target).fill(option)
    survey = await session.look(session.inspector.survey(Query("", everything=300)))
    raise _no_option(
        option, target, [c.name for c in survey.candidates if c.role in OPTION_ROLES[:2]]
    )


async def _pick(session: Session, option: str, target: Candidate, item: Candidate) -> None:
    """Click an option, and confirm it where the roles say how a choice shows."""
    started = time.monotonic()
    await click(session, item)
    if item.checked or item.selected or (item.role != "radio" and target.role != "combobox"):
        return
    async for last in session.polling():
        chosen = await session.look(session.inspector.held(item.frame, item.ref))
        held = await session.look(session.inspector.held(target.frame, target.ref))
        if held.gone or chosen.checked or chosen.selected:
            return
        if item.role == "radio":
            if chosen.gone:
                return
        elif is_formatted(option, held.value, "") or _has_reacted(session, held, started):
            return
        if last:
            message = f'The {target} did not take "{option}" when that was clicked'
            raise StepFailed("blocked", message, key="option", expected=option)


def _no_option(option: str, target: Candidate, labels: list[str]) -> StepFailed:
    message = f'The {target} has no option "{option}". It has: {", ".join(labels[:12]) or "none"}'
    return StepFailed("missing", message, key="option", expected=option, actual="\n".join(labels))


async def _upload(session: Session, step: steps.Upload, target: Candidate) -> None:
    project = session.run_context.project
    file = beside(step.place.file, session.variables.expand(step.file))
    path = (project.root / file).resolve()
    if not path.is_file() or not path.is_relative_to(project.tests_folder):
        message = f"{file} is not a regular file below {project.settings.tests}/"
        raise StepFailed("missing", message, key="file", expected=file)
    if target.role == "file":
        return await _itself(session, target).set_input_files(path)
    async with session.page.expect_file_chooser() as opened:
        await click(session, target)
    return await (await opened.value).set_files(path)


async def _drag(session: Session, step: steps.Drag, target: Candidate) -> None:
    search = Search(session, Query(session.variables.expand(step.to)), session.normalizer(step))
    async for found in search.sightings():
        # Pointer-based libraries start a drag only after several moves.
        return await _surface(session, target).drag_to(_surface(session, found.candidate), steps=12)
    raise await search.missing()


TARGETED: dict[str, tuple[Wants, Callable[[Session, Any, Candidate], Awaitable[None]]]] = {
    "click": ("any", _click),
    "double_click": ("any", _double_click),
    "hover": ("any", _hover),
    "check": ("choice", _toggle),
    "uncheck": ("choice", _toggle),
    "fill": ("text", _fill),
    "select": ("list", _select),
    "upload": ("file", _upload),
    "drag": ("any", _drag),
}


LEAVING_SECONDS = 1
"""A page that says it leaves may stay after all, as for a `mailto:` link."""


async def click(session: Session, target: Candidate) -> None:
    if not await _click_directly(session, target):
        await session.inspector.locator(target.frame, target.surface).click()


async def _click_directly(session: Session, target: Candidate) -> bool:
    """False where the app has seen no click."""
    page, inspector = session.page, session.inspector
    point = await session.look(inspector.aim(target.frame, target.surface))
    if point is None:
        return False
    clicked = time.monotonic()
    try:
        await session.look(page.mouse.click(*point))
    except Error:
        if page.is_closed():  # the button closed its tab
            return True
        raise
    landing = await session.look(inspector.landing(target.frame))
    while landing.leaving and time.monotonic() < clicked + LEAVING_SECONDS:
        if any(exchange.navigates for exchange in session.traffic.since(clicked)):
            break
        await asyncio.sleep(0.005)
    await session.arrive()
    return not landing.missed
