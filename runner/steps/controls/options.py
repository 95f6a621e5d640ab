"""Looks for an option in an open list: by waiting, by typing a search, and by scrolling."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from runner.steps import scrolling
from runner.steps.controls import keyboard
from runner.steps.controls.confirm import held_by
from runner.steps.controls.handle import Handle
from runner.steps.session import StepFailed
from runner.text import tidy

PATH = " / "
LISTING_SECONDS = 0.25
"""How long a list is given to show an option before the next search is typed."""
MOST_LABELS = 12


class Option(BaseModel):
    ref: str
    surface: str
    """What to click."""
    text: str
    marked: bool
    has_state: bool
    has_role: bool
    disabled: bool
    shows_children: bool
    """It is an open node of a tree, where a click would choose it."""


class Listing(BaseModel):
    """What an open list shows."""

    name: str | None = None
    """Which of the names that were asked for the matches have."""
    matches: list[Option] = []
    labels: list[str] = []
    search: str | None = None
    scroller: str | None = None


def is_among(text: str, others: Iterable[str]) -> bool:
    return tidy(text).casefold() in (tidy(other).casefold() for other in others)


def no_option(control: Handle, option: str, labels: list[str]) -> StepFailed:
    has = ", ".join(labels[:MOST_LABELS]) or "none"
    if len(labels) > MOST_LABELS:
        has += ", …"
    message = f'The {control.target} has no option "{option}". It has: {has}'
    return StepFailed("missing", message, key="option", expected=option, actual="\n".join(labels))


@dataclass
class OptionSearch:
    control: Handle
    names: list[str]
    """The option, and then the first part of it if it may be a path."""
    parent: Option | None = None
    is_leaf: bool = True
    listing: Listing = field(default_factory=Listing)
    labels: dict[str, None] = field(default_factory=dict)
    """The options that the list has shown, in their order."""
    query: str = ""
    """What stands in the list's search field."""

    async def is_listed(self) -> bool:
        after = self.parent and self.parent.ref
        answer = await self.control.ask("options", names=self.names, after=after, leaf=self.is_leaf)
        self.listing = Listing.model_validate(answer)
        if not self.query or not self.labels:
            self.labels |= dict.fromkeys(self.listing.labels)
        return bool(self.listing.matches)

    async def find(self, chips: Iterable[str] = ()) -> Option | None:
        """None if the list leaves the option out because the field has it among its `chips`."""
        name = self.names[0]
        # A search may know an option only by its first word, or by something else than its text.
        queries = [] if self.parent else [name, "", *name.split()[:-1][:1], name]
        may_type_at = time.monotonic() + LISTING_SECONDS
        has_typed, swept = False, set[str]()
        async for last in self.control.session.polling():
            if await self.is_listed() or last:
                if len(self.listing.matches) == 1:
                    break
                continue
            listing = self.listing
            if listing.labels and not has_typed and is_among(name, chips):
                return None
            can_type = listing.search and queries
            if listing.scroller and (has_typed or not can_type) and not swept >= {*listing.labels}:
                seconds = self.control.session.navigation_timeout
                await scrolling.sweep(self.control.at(listing.scroller), self.is_listed, seconds)
                swept |= {*self.labels, *listing.labels}
            elif listing.search and queries and time.monotonic() > may_type_at:
                await self._type(self.control.at(listing.search), queries.pop(0))
                has_typed, may_type_at = True, time.monotonic() + LISTING_SECONDS
        if len(self.listing.matches) != 1:
            raise self._failure()
        return self.listing.matches[0]

    async def _type(self, box: Handle, query: str) -> None:
        way = (await box.ask("enter", value=query)).get("way")
        if way in keyboard.TYPED:
            self.query = query
            await keyboard.send(box, query, way)
            if held := await held_by(box, query):
                keyboard.await_debounce(box, held)
            await box.session.traffic.settle(box.session.timeout)

    def _failure(self) -> StepFailed:
        if not self.listing.matches:
            lists_paths = any(PATH in label for label in self.labels)
            name = self.names[0] if lists_paths else self.names[-1]
            return no_option(self.control, name, list(self.labels))
        name = self.listing.name or self.names[0]
        message = (
            f'The {self.control.target} has several options "{name}". '
            f"Give the whole text of one, or its group as in `Group{PATH}{name}`"
        )
        actual = "\n".join(match.text for match in self.listing.matches)
        return StepFailed("ambiguous", message, key="option", expected=name, actual=actual)
