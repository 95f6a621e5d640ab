"""What a frame reports."""

from enum import IntEnum

from pydantic import BaseModel

from runner.result.attempt import Element


class Match(IntEnum):
    """How an element answers to a target, best first."""

    SELECTOR = 0
    NAME = 1
    HINT = 2
    """A caption, a tooltip, a part of its text, or its role alone."""
    TEXT = 3
    """Text that is not a control."""
    LOCK = 4
    """Not by the target's words, but by the locked locator."""
    NONE = 5


class Outline(BaseModel):
    role: str
    name: str
    tag: str = ""
    attributes: dict[str, str] = {}
    section: str = ""
    outer: list[str] = []
    """The titles of the sections around its section."""
    region: str = ""
    position: int = 0

    def element(self) -> Element:
        return Element(role=self.role, name=self.name, section=self.section)


class Candidate(Outline):
    ref: str
    surface: str
    """The reference of what the pointer must hit: itself, or the label that it hides behind."""
    frame: int = 0
    match: Match = Match.NONE
    off_role: bool = False
    reading: int = 0
    exact_scope: bool = True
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
            not self.exact_scope,
        )

    def __str__(self) -> str:
        css = "" if self.name else f" ({self.css})"
        return f"{self.element()}{css}" + (f' (row "{self.row}")' if self.row else "")


class Survey(BaseModel):
    candidates: list[Candidate] = []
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


class Passage(BaseModel):
    scoped: bool = False
    found: bool = False
    obscured: bool = False
    """The phrase is there, but covered, clipped away or in its background's colour."""
    value: str | None = None
    text: str = ""
    loading: bool = False


class Landing(BaseModel):
    """What came of a click."""

    missed: bool = False
    """Another element had come under the pointer, and the click was kept from it."""
    leaving: bool = False


class Held(BaseModel):
    """What a control holds after it was given a value."""

    gone: bool = False
    value: str = ""
    options: list[str] = []
    """The labels of a native drop-down's chosen options."""
    following: str = ""
    """The values of the next fields, joined, over which a code may have been spread."""
    checked: bool = False
    selected: bool = False
    invalid: bool = False
    page_changed: bool = False
    """The page's text is not what it was before."""


class Choice(BaseModel):
    """What came of choosing in a native drop-down."""

    chosen: str | None
    """The option's label, or None if there is none such."""
    labels: list[str]
