"""Asks each visible frame of a page a question with the scripts in `js/`, and joins the answers."""

import asyncio
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Any, Literal

from playwright.async_api import Error, Frame, Locator, Page
from pydantic import BaseModel

from runner.browser.isolated_world import (
    DocumentGone,
    TopWorld,
    ask_through_playwright,
)
from runner.result import Element
from runner.vocabulary import LEAD_INS, readings

Nth = int | Literal["last"]


class Match(IntEnum):
    """How an element answers to a target, best first."""

    SELECTOR = 0
    NAME = 1
    HINT = 2
    """A caption, a tooltip, a part of its text, or its role alone."""
    PROXY = 3
    """The words are on its caption or group, or it is only the second best kind for the verb."""
    TEXT = 4
    """Text that is not a control."""
    LOCK = 5
    """Not by the target's words, but by the locked locator."""
    NONE = 6


class Outline(BaseModel):
    """What an element is, and where it stands."""

    role: str
    name: str
    pattern: str = ""
    """The words with a `*` that its name fits, if it was found by those."""
    tag: str = ""
    attributes: dict[str, str] = {}
    section: str = ""
    outer: list[str] = []
    """The titles of the sections around its section, and the last one of a list before it."""
    region: str = ""
    position: int = 0

    def element(self) -> Element:
        return Element(role=self.role, name=self.name, section=self.section)


class Candidate(Outline):
    """An element that a search found, with its state and how well it matches."""

    ref: str
    surface: str
    """The reference of what the pointer must hit: itself, or the label that it hides behind."""
    frame: int = 0
    match: Match = Match.NONE
    off_role: bool = False
    reading: int = 0
    exact_scope: bool = True
    in_opened_menu: bool = False
    unfit: bool = False
    """The verb is meant for another kind of control, as `click` is not meant for a text field."""
    order: list[int] = []
    """Its place in the page: that of each frame around it, and then its own."""
    icon_word: str = ""
    """For a control with no name, a word of its id or class."""
    peers: list[Outline] = []
    control: bool = True
    css: str = ""
    destination: str = ""
    """Where it leads, for a link that leads somewhere."""
    row: str = ""
    row_title: str = ""
    """The first words of its row, by which `in` can name it."""
    value: str = ""
    seen: bool = True
    covered: bool = False
    """Something opaque lies over it. Only a survey that looks `closely` tells."""
    behind: bool = False
    disabled: bool = False
    inert: bool = False
    """It is inert or takes no pointer."""
    under_dialog: bool = False
    """It is inert while a dialog is open, which may be the only reason."""
    readonly: bool = False
    checked: bool = False
    selected: bool = False
    focused: bool = False
    takes_text: bool = False
    new_tab: bool = False
    invalid: bool = False
    """Its form would refuse what it holds."""
    opens: bool = False
    """Pressing it shows more: a menu, a panel or another tab."""
    options: list[str] = []
    """The labels of the first options that a native drop-down offers."""

    @property
    def rank(self) -> tuple[int, ...]:
        """Lower is better. Two candidates of one rank are equally good."""
        worded = self.match <= Match.TEXT
        on_role = worded and not self.off_role
        return (
            not worded,
            self.match != Match.SELECTOR,
            self.behind,
            not self.seen,
            not on_role,
            self.match,
            self.reading,
            not self.in_opened_menu,
            self.unfit,
            not self.exact_scope,
        )

    @property
    def hint(self) -> str:
        """Words that find a control with no name, or nothing if its code offers none."""
        return f"the {self.icon_word} icon" if self.icon_word else ""

    def __str__(self) -> str:
        css = "" if self.name else f" ({self.css})"
        return f"{self.element()}{css}" + (f' (row "{self.row}")' if self.row else "")


class SearchResult(BaseModel):
    """What a `Query` found in all frames, best first."""

    candidates: list[Candidate] = []
    nth: Nth | None = None
    """Which of the equal matches the query asked for."""
    count: int = 0
    """How many visible elements share the best rank, however many are described."""
    covered: int = 0
    """How many of those are under a cover."""
    scoped: bool = False
    """Something on the page has the text of `in`."""
    titles: list[str] = []
    hidden: bool = False
    """A control with the words is in the document and not displayed."""
    loading: bool = False


class VisibleText(BaseModel):
    """The text of a page or scope, and whether a phrase is in it."""

    scoped: bool = False
    found: bool = False
    obscured: bool = False
    """The phrase is there, but covered, clipped away or in its background's colour."""
    value: str | None = None
    text: str = ""
    loading: bool = False


Wants = Literal["any", "text", "choice", "field", "list", "file"]
Answers = list[tuple[Frame, dict[str, Any]]]

CHILD_FRAME_SECONDS = 2
TEXT_LIMIT = 20_000


class BadSelector(Exception):
    """A step's `selector` is not valid CSS."""


@dataclass(frozen=True)
class Query:
    """What to search the page for."""

    words: str
    wants: Wants = "any"
    within: str | None = None
    selector: str | None = None
    locked_name: str | None = None
    """A regular expression."""
    locked_selector: str | None = None
    everything: int = 0
    """Describe up to this many controls, whether or not they answer to the words."""
    exact: bool = False
    """A role word must be right, so that a link does not pass for a button."""
    closely: bool = False
    """Check each match for being covered, clipped away or in its background's colour."""
    wild: bool = False
    """The test wrote a `*` in the words. One that a variable brings is plain text."""
    nth: Nth | None = None
    acting: bool = False
    """A step will act on the element, so it prefers the kind of control that fits its verb."""


def _readings(words: str) -> list[dict[str, Any]]:
    return [asdict(reading) for reading in readings(words)] if words else []


class PageInspector:
    """Asks questions of the current tab."""

    def __init__(self, page: Callable[[], Page]) -> None:
        self._page = page
        self._frames: list[Frame] = []
        self._worlds: dict[Page, TopWorld] = {}
        self.silent_frames: list[str] = []
        """The addresses of the frames that gave no answer to the last question."""

    def locator(self, frame: int, ref: str) -> Locator:
        return self._frames[frame].locator(f"intently={ref}")

    async def survey(self, query: Query) -> SearchResult:
        """Find the elements that match a query, in every visible frame."""
        details = asdict(query) | {"readings": _readings(query.words), "lead_ins": LEAD_INS}
        answers, loading = await self.ask_all("survey", details)
        whole = SearchResult(loading=loading, nth=query.nth)
        parts = {}
        for frame, answer in answers:
            part = SearchResult.model_validate(answer)
            for candidate in part.candidates:
                candidate.frame = frame
                candidate.unfit = query.acting and query.wants == "any" and candidate.takes_text
            whole.candidates += part.candidates
            whole.titles += part.titles
            whole.scoped |= part.scoped
            whole.hidden |= part.hidden
            parts[frame] = part
        whole.candidates.sort(key=lambda candidate: candidate.rank)
        visible = [candidate for candidate in whole.candidates if candidate.seen]
        for frame in {c.frame for c in visible if c.rank == visible[0].rank}:
            whole.count += parts[frame].count
            whole.covered += parts[frame].covered
        return whole

    async def read(
        self,
        phrase: str | None = None,
        within: str | None = None,
        *,
        wild: bool = False,
        most: int = TEXT_LIMIT,
        doubtful: bool = False,
    ) -> VisibleText:
        """The visible text, and whether `phrase` is in it.

        An absence asks with `doubtful`, so that text under a cover counts as found.
        """
        details = {"phrase": phrase, "within": within, "wild": wild, "most": most}
        answers, loading = await self.ask_all("read", details | {"doubtful": doubtful})
        parts = [VisibleText.model_validate(answer) for _, answer in answers]
        joined = VisibleText(
            scoped=any(part.scoped for part in parts),
            obscured=any(part.obscured for part in parts),
            text=" ".join(part.text for part in parts if part.text),
            loading=loading,
        )
        return next((part for part in parts if part.found), joined)

    async def exists(self, element: Candidate) -> bool:
        """Whether an element is still on the page."""
        return bool((await self.ask(element.frame, "exists", ref=element.ref)).get("exists"))

    async def showing(self, find: Callable[[str], Iterable[str]]) -> list[Locator]:
        """The elements that spell out what `find` finds. A frame is told only what it has."""
        locators = []
        for index, answer in (await self.ask_all("spelled", {"within": None}))[0]:
            if phrases := sorted(set(find(answer["text"]))):
                shown = await self.ask(index, "showing", phrases=phrases)
                locators += [self.locator(index, ref) for ref in shown.get("refs", ())]
        return locators

    async def ask(self, frame: int, question: str, **details: Any) -> dict[str, Any]:
        """One frame's answer, or none if its document went away before it gave one."""
        try:
            return await self._ask(self._frames[frame], question, details)
        except DocumentGone:
            return {}

    async def ask_all(
        self, question: str, details: dict[str, Any]
    ) -> tuple[list[tuple[int, dict[str, Any]]], bool]:
        """Each frame's answer, and whether the page is between documents or still loading."""
        main, self.silent_frames = self._page().main_frame, []
        try:
            answers = [(main, await self._ask(main, question, details))]
        except DocumentGone:
            return [], True
        answers += await self._ask_children(main, question, details)
        for frame, _ in answers:
            if frame not in self._frames:
                self._frames.append(frame)
        indexed = [(self._frames.index(frame), answer) for frame, answer in answers]
        return indexed, any(answer["loading"] for _, answer in answers)

    async def _ask_children(self, parent: Frame, question: str, details: dict[str, Any]) -> Answers:
        """The answers of the visible frames inside `parent`. Those that give none are noted."""
        answers: Answers = []
        for child in parent.child_frames:
            try:
                gate = await self._admit(parent, child, details["within"])
                if not gate["visible"]:
                    continue
                inner = details | {"covered": details.get("covered") or gate["covered"]}
                inner["path"] = [*details.get("path", ()), gate["order"]]
                if gate["inside"]:
                    inner["within"] = None
                async with asyncio.timeout(CHILD_FRAME_SECONDS):
                    answers.append((child, await self._ask(child, question, inner)))
            except (TimeoutError, DocumentGone, Error):
                # A lazy frame has no address until it loads, and shows nothing.
                if child.url and not child.is_detached():
                    self.silent_frames.append(child.url)
            else:
                answers += await self._ask_children(child, question, inner)
        return answers

    async def _admit(self, parent: Frame, child: Frame, within: str | None) -> dict[str, Any]:
        """What the parent says of a child frame's element, which it is shown the first time."""
        if child not in self._frames:
            self._frames.append(child)
        details = {"within": within, "key": str(self._frames.index(child))}
        async with asyncio.timeout(CHILD_FRAME_SECONDS if parent.parent_frame else None):
            gate = await self._ask(parent, "admit", details)
        if not gate["known"]:
            async with asyncio.timeout(CHILD_FRAME_SECONDS):
                element = await child.frame_element()
                await element.query_selector(f"intently=frame:{details['key']}")
            async with asyncio.timeout(CHILD_FRAME_SECONDS if parent.parent_frame else None):
                gate = await self._ask(parent, "admit", details)
        if not gate["known"]:  # it is in a closed shadow root
            return {"visible": False}
        return gate

    def world_of(self, frame: Frame) -> TopWorld | None:
        """Our own connection to a frame, which only the top frame of a Chromium tab has."""
        page, browser = frame.page, frame.page.context.browser
        if frame != page.main_frame or not browser or browser.browser_type.name != "chromium":
            return None
        if page not in self._worlds:
            self._worlds[page] = TopWorld(page)
        return self._worlds[page]

    async def _ask(self, frame: Frame, question: str, details: dict[str, Any]) -> dict[str, Any]:
        if details.get("within"):
            details = details | {"within": _readings(details["within"])}
        text, world = json.dumps(details | {"question": question}), self.world_of(frame)
        reply = await (world.ask(text) if world else ask_through_playwright(frame, text))
        answer: dict[str, Any] = json.loads(reply)
        if "bad_selector" in answer:
            raise BadSelector(answer["bad_selector"])
        return answer
