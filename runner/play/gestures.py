"""What each verb does to its element, once that is found."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import Error, Locator

from runner.heal.locate import Tie, best
from runner.page.answers import Candidate, Held, Match
from runner.page.lens import Query, Wants
from runner.play.find import Search, ambiguous
from runner.play.pointer import click
from runner.play.session import Session, StepFailed
from runner.play.values import is_formatted, is_rest_of, is_secret
from runner.suite import steps
from runner.suite.load import beside

OPTION_ROLES = ("option", "menuitem", "treeitem", "radio", "checkbox")


def _surface(session: Session, target: Candidate) -> Locator:
    return session.lens.locator(target.frame, target.surface)


def _itself(session: Session, target: Candidate) -> Locator:
    return session.lens.locator(target.frame, target.ref)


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
        if await session.look(session.lens.is_checked(target.frame, target.ref)) in (wanted, None):
            return
    raise StepFailed("blocked", f"The {target} did not change when clicked", expected=step.words)


async def _fill(session: Session, step: steps.Fill, target: Candidate) -> None:
    value, started = session.variables.expand(step.value), time.monotonic()
    try:
        entered = await session.look(session.lens.enter(target.frame, target.ref))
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
        held = await session.look(session.lens.held(target.frame, target.ref))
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
        choice = await session.look(session.lens.choose(target.frame, target.ref, option))
        if choice.chosen is not None:
            break
        if last:
            raise _no_option(option, target, choice.labels)
    async for last in session.polling():
        held = await session.look(session.lens.held(target.frame, target.ref))
        # A menu of commands goes back to its placeholder once it has acted.
        acted = not held.value and _has_reacted(session, held, started)
        if held.gone or acted or choice.chosen in held.options:
            break
        if last:
            raise _not_taken(session, target, "option", option, ", ".join(held.options))
    return None


async def _select_custom(session: Session, option: str, target: Candidate) -> None:
    query = Query(option)
    before = {c.ref for c in (await session.look(session.lens.survey(query))).candidates if c.seen}
    await session.look(session.lens.watch(target.frame, target.ref))
    if target.role not in ("radiogroup", "listbox"):  # those are always open
        await click(session, target)
    can_type, turns = target.takes_text and not target.readonly, 0
    async for last in session.polling():
        survey = await session.look(session.lens.survey(query))
        worded = [c for c in survey.candidates if c.match <= Match.TEXT and c.ref != target.ref]
        listed = [c for c in worded if c.role in OPTION_ROLES]
        options = best(listed or [c for c in worded if c.ref not in before])
        if len(options) == 1 and options[0].seen:
            return await _pick(session, option, target, options[0])
        if len(options) > 1 and last:
            raise ambiguous(query, Tie(options))
        if can_type and (turns := turns + 1) == 4:  # it lists its options as one types
            await _itself(session, target).fill(option)
    survey = await session.look(session.lens.survey(Query("", everything=300)))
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
        chosen = await session.look(session.lens.held(item.frame, item.ref))
        held = await session.look(session.lens.held(target.frame, target.ref))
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
    project = session.stage.project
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
    search = Search(session, Query(session.variables.expand(step.to)), session.generaliser(step))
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
