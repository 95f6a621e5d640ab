"""Chooses an option of a drop-down, a menu or a group, confirms the choice, and closes the list."""

import re
import time
from dataclasses import dataclass

from pydantic import BaseModel

from runner.steps.controls.confirm import Reaction, not_taken
from runner.steps.controls.handle import Handle, turns
from runner.steps.controls.options import PATH, Option, OptionSearch, is_among
from runner.steps.session import StepFailed
from runner.text import has_phrase

CLOSING_SECONDS = 0.8


class Opening(BaseModel):
    """A control as it is before its list opens."""

    way: str
    opener: str | None = None
    """What to click, unless the list is open."""
    is_field: bool = False
    """It should show the choice afterwards, as the button of a menu need not."""
    shown: list[str] = []
    chips: list[str] = []
    """What it shows beside its input's own text."""


class Outcome(Reaction):
    """A control and its list after a click on an option."""

    shown: list[str]
    option_gone: bool
    marked: bool
    multiple: bool
    open: bool
    floats: bool
    has_buttons: bool
    expanded: bool | None = None


async def choose(control: Handle, opening: Opening, option: str) -> None:
    if len(opening.chips) > 1 and is_among(option, opening.chips):
        return
    if opening.opener:
        await control.at(opening.opener).click("bare")
    first, *rest = option.split(PATH)
    search = OptionSearch(control, [option, first] if rest else [option])
    item = await search.find(opening.chips)
    for number, name in enumerate(rest if search.listing.name != option else [], 1):
        if item is None:
            break
        search = OptionSearch(control, [name], item, is_leaf=number == len(rest))
        await _open_branch(control, item, search)
        item = await search.find()
    if item is None:
        await _dismiss(control, await outcome_of(control))
    else:
        await _Choice(control, opening, search, item).make()


async def _open_branch(control: Handle, branch: Option, children: OptionSearch) -> None:
    """The heading of a group and an open node need no click, and a click may close a submenu."""
    if branch.shows_children if branch.has_role else await children.is_listed():
        return
    await control.at(branch.surface).hover()
    await control.let_page_catch_up()
    says_open = (await control.at(branch.ref).ask("expansion")).get("open")
    if not (says_open and await children.is_listed()):
        await control.at(branch.surface).click()


@dataclass(frozen=True)
class _Choice:
    control: Handle
    opening: Opening
    search: OptionSearch
    item: Option

    @property
    def name(self) -> str:
        return self.search.names[0]

    async def make(self) -> None:
        control, item, opening = self.control, self.item, self.opening
        if item.disabled:
            message = f'The option "{self.name}" of the {control.target} is disabled'
            raise StepFailed("blocked", message, key="option", expected=self.name)
        # A second click would take the choice back. A mark alone may only be the list's cursor.
        kept = opening.shown if opening.opener else opening.chips
        if item.marked and (opening.way == "group" or self._is_in(kept)):
            return await _dismiss(control, await outcome_of(control))
        clicked = time.monotonic()
        await control.at(item.surface).click("bare" if opening.way == "group" else 0.5)
        async for last in control.session.polling():
            outcome = await outcome_of(control.at(item.ref))
            if outcome is None or self._is_taken(outcome, clicked):
                break
            if last:
                raise not_taken(control, self.name, ", ".join(self._held(outcome)))
        # An open list would cover the page, and its options would pass for the page's text.
        stays_open = outcome and outcome.multiple and outcome.expanded is not False
        return await _dismiss(
            control, outcome if stays_open else await when_closed(control, outcome)
        )

    def _is_in(self, texts: list[str]) -> bool:
        """Whether a control's texts name the option, alone, in a list or at the end of a path."""
        parts = [part for text in texts for part in (text, *re.split(rf", |{PATH}", text))]
        return is_among(self.name, parts) or is_among(self.item.text, parts)

    def _held(self, outcome: Outcome) -> list[str]:
        """What the control shows. Our own search in a list that is still open is no choice."""
        return [text for text in outcome.shown if not (outcome.open and text == self.search.query)]

    def _is_taken(self, outcome: Outcome, since: float) -> bool:
        if self.opening.way == "group":
            return outcome.marked or outcome.option_gone or not self.item.has_state
        held = self._held(outcome)
        if self._is_in(held):
            return True
        if new := [text for text in held if text not in self.opening.shown]:
            return not any(map(self._names_another, new))  # a summary or a short form will do
        if self.item.marked and any(has_phrase(self.item.text, text) for text in held):
            return True
        is_command = not self.opening.is_field and not outcome.open
        is_ticked = outcome.marked and outcome.multiple
        return is_command or is_ticked or outcome.shows_use(self.control, since)

    def _names_another(self, text: str) -> bool:
        others = [each for each in self.search.labels if not self._is_in([each])]
        if is_among(text, others):
            return True
        before = " ".join(self.opening.shown)
        return not has_phrase(text, self.name) and any(
            has_phrase(text, other) and not has_phrase(before, other) and not other.isdecimal()
            for other in others
        )


async def outcome_of(option: Handle) -> Outcome | None:
    """None if the control is gone."""
    answer = await option.ask("chosen")
    return Outcome.model_validate(answer) if answer else None


async def when_closed(control: Handle, outcome: Outcome | None) -> Outcome | None:
    """Wait for a popup to close. Returns its state if it stays open."""
    async for _ in turns(CLOSING_SECONDS):
        if outcome is None or not outcome.floats:
            return None
        outcome = await outcome_of(control)
    return outcome


async def _dismiss(control: Handle, outcome: Outcome | None) -> None:
    """Close a popup, unless it has buttons of its own, such as Apply, for the test to press."""
    if not outcome or not outcome.floats or outcome.has_buttons or outcome.expanded is False:
        return
    if await control.ask("leaveList") and not await when_closed(control, outcome):
        return
    await control.press("Escape")
    await when_closed(control, outcome)
