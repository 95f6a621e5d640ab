"""Chooses an option of a drop-down, a menu or a group, and confirms the choice."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from runner.steps import scrolling
from runner.steps.controls import keyboard
from runner.steps.controls.confirm import Reaction, held_by, not_taken
from runner.steps.controls.handle import Handle, turns
from runner.steps.session import StepFailed
from runner.text import has_phrase, tidy

PATH = " / "
LISTING_SECONDS = 0.25
"""How long a list is given to show an option before the next way to find it is tried."""
CLOSING_SECONDS = 0.8
MOST_LABELS = 12


class Opening(BaseModel):
    """A control as it is before its list opens."""

    way: str
    opener: str | None = None
    """What to click, unless the list is open."""
    is_field: bool = False
    """It should show the choice afterwards, as the button of a menu need not."""
    shown: list[str] = []
    chips: list[str] = []


class Option(BaseModel):
    ref: str
    surface: str
    text: str
    marked: bool
    has_state: bool
    disabled: bool
    has_role: bool
    shows_children: bool
    """It is an open node of a tree, where a click would choose it."""


class Listing(BaseModel):
    name: str | None = None
    """Which of the names that were asked for the matches have."""
    matches: list[Option] = []
    labels: list[str] = []
    search: str | None = None
    scroller: str | None = None


class Outcome(Reaction):
    """The control and its list after a click on an option."""

    shown: list[str]
    option_gone: bool
    marked: bool
    multiple: bool
    open: bool
    floats: bool
    has_buttons: bool
    expanded: bool | None = None


def no_option(control: Handle, option: str, labels: list[str]) -> StepFailed:
    has = ", ".join(labels[:MOST_LABELS]) or "none"
    if len(labels) > MOST_LABELS:
        has += ", …"
    message = f'The {control.target} has no option "{option}". It has: {has}'
    return StepFailed("missing", message, key="option", expected=option, actual="\n".join(labels))


@dataclass
class Chooser:
    """One choice from one list."""

    control: Handle
    opening: Opening
    labels: dict[str, None] = field(default_factory=dict)
    """The options that were listed, in their order."""
    query: str = ""
    """What was typed to search the list."""

    async def choose(self, option: str) -> None:
        if len(self.opening.chips) > 1 and _is_among(option, self.opening.chips):
            return
        if self.opening.opener:
            await self.control.at(self.opening.opener).click("bare")
        first, *rest = option.split(PATH)
        listing = await self._find([option, first] if rest else [option])
        if listing is None:
            return
        item = listing.matches[0]
        for number, name in enumerate(rest if listing.name != option else [], 1):
            if not await self._shows_child(item, name):
                await self.control.at(item.surface).click()
            self.labels.clear()
            listing = await self._find([name], after=item.ref, leaf=number == len(rest))
            assert listing is not None
            item = listing.matches[0]
        await self._pick(item, listing.name or option)

    async def _shows_child(self, item: Option, name: str) -> bool:
        """Whether a part of a path needs no click, as the heading of a group does not."""
        if item.has_role:
            return item.shows_children
        answer = await self.control.ask("options", names=[name], after=item.ref, leaf=False)
        return bool(answer.get("matches"))

    async def _find(
        self, names: list[str], after: str | None = None, *, leaf: bool = True
    ) -> Listing | None:
        """Wait for an option, and search and scroll for it. None if it was chosen already."""
        session, name, listing = self.control.session, names[0], Listing()

        async def is_listed() -> bool:
            nonlocal listing
            answer = await self.control.ask("options", names=names, after=after, leaf=leaf)
            listing = Listing.model_validate(answer)
            if not self.query or not self.labels:
                self.labels |= dict.fromkeys(listing.labels)
            return bool(listing.matches)

        # A search may know an option only by its first word, or by something else than its text.
        queries = [] if after else [name, "", *name.split()[:-1][:1], name]
        swept: set[str] = set()
        next_try = time.monotonic() + LISTING_SECONDS
        async for last in session.polling():
            if await is_listed():
                if len(listing.matches) == 1:
                    return listing
                if last:
                    raise self._ambiguous(name, listing.matches)
            elif not after and listing.labels and self._has_chip(name, listing):
                await self._close(await self.outcome(self.control.ref))
                return None
            elif not last and (time.monotonic() > next_try or (listing.labels and not self.query)):
                may_sweep = self.query or not queries or not listing.search or queries[0] != name
                if listing.scroller and may_sweep and not swept.issuperset(listing.labels):
                    scroller = self.control.at(listing.scroller)
                    await scrolling.sweep(scroller, is_listed, session.navigation_timeout)
                    swept |= {*self.labels, *listing.labels}
                elif listing.search and queries and time.monotonic() > next_try:
                    await self._search(self.control.at(listing.search), queries.pop(0))
                    next_try = time.monotonic() + LISTING_SECONDS
        if len(listing.matches) == 1:
            return listing
        missing = names[-1] if _is_a_path(names, self.labels) else name
        raise no_option(self.control, missing, list(self.labels))

    def _has_chip(self, name: str, listing: Listing) -> bool:
        """Some lists leave out what is chosen, and the field shows it as a chip."""
        return not self.query and listing.scroller is None and _is_among(name, self.opening.chips)

    async def _search(self, box: Handle, query: str) -> None:
        way = (await box.ask("enter", value=query)).get("way")
        if way in keyboard.TYPED:
            self.query = query
            await keyboard.send(box, query, way)
            if held := await held_by(box, query):
                keyboard.await_debounce(box, held)
            await box.session.traffic.settle(box.session.timeout)

    async def _pick(self, item: Option, name: str) -> None:
        control, started = self.control, time.monotonic()
        if item.disabled:
            message = f'The option "{name}" of the {control.target} is disabled'
            raise StepFailed("blocked", message, key="option", expected=name)
        is_group = self.opening.way == "group"
        # A second click would take the choice back. A mark alone may only be the list's cursor.
        kept = self.opening.shown if self.opening.opener else self.opening.chips
        if item.marked and (is_group or any(has_phrase(text, name) for text in kept)):
            return await self._close(await self.outcome(item.ref))
        await control.at(item.surface).click("bare" if is_group else 0.5)
        async for last in control.session.polling():
            outcome = await self.outcome(item.ref)
            if outcome is None or self._is_taken(item, name, outcome, started):
                return await self._close(outcome, item.ref)
            if last:
                raise not_taken(control, name, ", ".join(self._held(outcome)))
        return None

    async def outcome(self, ref: str) -> Outcome | None:
        answer = await self.control.at(ref).ask("chosen")
        return Outcome.model_validate(answer) if answer else None

    def _held(self, outcome: Outcome) -> list[str]:
        """What the control shows. Our own search in a list that is still open is no choice."""
        return [text for text in outcome.shown if not (outcome.open and text == self.query)]

    def _is_taken(self, item: Option, name: str, outcome: Outcome, since: float) -> bool:
        if self.opening.way == "group":
            return outcome.marked or outcome.option_gone or not item.has_state
        others = [label for label in self.labels if not _is_among(label, [item.text, name])]
        held = self._held(outcome)
        if any(has_phrase(text, name) and not _is_among(text, others) for text in held):
            return True
        new = [text for text in held if text not in self.opening.shown]
        before = " ".join(self.opening.shown)
        for other in others:
            is_named = any(has_phrase(text, other) for text in new) and not has_phrase(
                before, other
            )
            if _is_among(other, new) or (is_named and not other.isdecimal()):
                return False
        # It may show a summary or a short form, or hand the choice on.
        if new or not self.opening.is_field or (outcome.marked and outcome.multiple):
            return True
        return outcome.shows_use(self.control, since)

    async def _close(self, outcome: Outcome | None, ref: str | None = None) -> None:
        """See the list closed, so that its options neither cover the page nor pass for its text.

        One with buttons of its own, such as Apply, is left to the test.
        """
        if (outcome and (outcome.multiple or ref is None) and outcome.expanded is not False) or (
            outcome := await self.when_closed(outcome)
        ):
            await self._dismiss(outcome)

    async def when_closed(self, outcome: Outcome | None) -> Outcome | None:
        """Wait for the list to close. Returns its state if it stays open."""
        async for _ in turns(CLOSING_SECONDS):
            if outcome is None or not outcome.floats:
                return None
            outcome = await self.outcome(self.control.ref)
        return outcome

    async def _dismiss(self, outcome: Outcome) -> None:
        if not outcome.floats or outcome.has_buttons or outcome.expanded is False:
            return
        if await self.control.ask("leaveList") and not await self.when_closed(outcome):
            return
        await self.control.press("Escape")
        await self.when_closed(outcome)

    def _ambiguous(self, name: str, matches: list[Option]) -> StepFailed:
        message = (
            f'The {self.control.target} has several options "{name}". '
            f"Give the whole text of one, or its group as in `Group{PATH}{name}`"
        )
        actual = "\n".join(match.text for match in matches)
        return StepFailed("ambiguous", message, key="option", expected=name, actual=actual)


def _is_among(text: str, others: Iterable[str]) -> bool:
    return tidy(text).casefold() in (tidy(other).casefold() for other in others)


def _is_a_path(names: list[str], labels: Iterable[str]) -> bool:
    return len(names) > 1 and not any(PATH in label for label in labels)
