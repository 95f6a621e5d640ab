"""The steps of a test. Each verb is a class that declares its keys and its traits."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    PrivateAttr,
    Tag,
    model_validator,
)

from runner.errors import Place
from runner.suite.aria import snapshot_items
from runner.suite.model import Name, Words, Written


def _route(text: str) -> str:
    if not re.fullmatch(r"((GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +)?([/*$]|https?://).*", text):
        raise ValueError("must be a method and a path, such as `POST /api/orders`")
    return text


def _position(value: Any) -> Any:
    if not re.fullmatch(r"last|[1-9][0-9]{0,8}", str(value)):
        raise ValueError("must be `last`, or a whole number. The first match is 1")
    return value


def _snapshot(text: str) -> str:
    snapshot_items(text)
    return text


Nth = Annotated[Annotated[int, Field(ge=1)] | Literal["last"], BeforeValidator(_position)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
Route = Annotated[Words, AfterValidator(_route)]
HttpStatus = Annotated[int, Field(ge=100, le=599)]


class Step(Written):
    """One step. Its traits tell the rest of the program what its verb can do.

    A trait's default is the careful answer, so a new verb is trusted with nothing.
    """

    verb: ClassVar[str]
    acts: ClassVar[bool] = True
    """It can change the page, the app's data or what later steps see. Otherwise it only looks."""
    judges: ClassVar[bool] = False
    """It states something that must be true."""
    only_moves: ClassVar[bool] = False
    """It is an action that moves about in the app, and is not meant to change anything."""
    sets_field: ClassVar[bool] = False
    """It changes a form's control, whose value may only be sent by a later step."""
    bypasses_page: ClassVar[bool] = False
    """It reaches the app without the page, so the browser can neither see nor stop its writes."""
    fix_may_add: ClassVar[bool] = False
    """A fix may add it to a test."""
    model_may_use: ClassVar[bool] = False
    """A model may use it to carry out a `do` step."""

    words: str
    timeout: Seconds | None = None
    """Seconds that each wait of this step may take, instead of the settings' `timeout`."""
    _place: Place = PrivateAttr(Place(""))
    _key: str = PrivateAttr("")

    @property
    def place(self) -> Place:
        return self._place

    @property
    def key(self) -> str:
        """Its name in the lock: its title, numbered if an earlier step has the same one."""
        return self._key

    @property
    def title(self) -> str:
        title = f"{self.verb}: {self.words}"
        for key, attribute in (("in", "within"), ("nth", "nth")):
            if value := getattr(self, attribute, None):
                title += f" ({key}: {value})"
        return title

    @property
    def checks(self) -> dict[str, Any]:
        """The exact keys that must hold for the step to pass."""
        return {}

    def written(self) -> dict[str, Any]:
        """Its keys and values, as they would stand in a test file."""
        return self.model_dump(by_alias=True, exclude_unset=True, serialize_as_any=True)

    def _given(self, *keys: str) -> dict[str, Any]:
        return {key: value for key, value in self.written().items() if key in keys}


def _address(text: str) -> str:
    if re.match(r"(?!https?://)[a-z][a-z0-9+.-]*:", text, re.IGNORECASE):
        raise ValueError("must be a path of the app, or start with http:// or https://")
    return text


class Action(Step):
    """A step that does something in the page."""

    dialog: Literal["accept", "dismiss"] | None = None
    """What to do with the native dialog that the step raises."""
    answer: str | None = None
    """With `dialog: accept`: what to type into a prompt."""


class Targeted(Action):
    """An action on the element that `words` names."""

    within: Words | None = Field(None, alias="in")
    """Narrows the step to the row, item, card, form, section or dialog with this text or name."""
    nth: Nth | None = None
    """Which of several equal matches is meant, in page order: a number from 1, or `last`."""
    selector: Words | None = None
    """A CSS selector as a first hint, for an element that no words single out."""
    optional: bool = False
    """The step may find no target."""


class Open(Action):
    """Go to a path of the app, or a URL."""

    verb = "open"
    only_moves = True
    words: Annotated[Words, AfterValidator(_address)] = Field(alias="open")


class Click(Targeted):
    """Click the target."""

    verb = "click"
    fix_may_add = model_may_use = True
    words: Words = Field(alias="click")


class DoubleClick(Targeted):
    """Double-click the target."""

    verb = "double_click"
    model_may_use = True
    words: Words = Field(alias="double_click")


class RightClick(Targeted):
    """Click the target with the right button, as for a context menu."""

    verb = "right_click"
    words: Words = Field(alias="right_click")


class Hover(Targeted):
    """Move the pointer over the target."""

    verb = "hover"
    only_moves = True
    model_may_use = True
    words: Words = Field(alias="hover")


class Check(Targeted):
    """Turn a checkbox, radio button or switch on."""

    verb = "check"
    sets_field = fix_may_add = model_may_use = True
    words: Words = Field(alias="check")


class Uncheck(Targeted):
    """Turn a checkbox or switch off."""

    verb = "uncheck"
    sets_field = model_may_use = True
    words: Words = Field(alias="uncheck")


class Fill(Targeted):
    """Replace what a field or editor holds, or set a slider, a rating or a date."""

    verb = "fill"
    sets_field = model_may_use = True
    words: Words = Field(alias="fill")
    value: str = Field(alias="with")
    """What to type."""


class Select(Targeted):
    """Choose from a native or custom drop-down."""

    verb = "select"
    sets_field = fix_may_add = model_may_use = True
    words: Words = Field(alias="select")
    option: Words
    """The option's visible text, or a path such as `Asia / Japan` for a cascading choice."""


class Upload(Targeted):
    """Give a file to a file field, or to the button that opens one."""

    verb = "upload"
    sets_field = True
    words: Words = Field(alias="upload")
    file: Words
    """Relative to the test, and below the tests folder."""


class Drag(Targeted):
    """Drag the target onto another element."""

    verb = "drag"
    words: Words = Field(alias="drag")
    to: Words
    """Where to drop it."""


class ScrollTo(Targeted):
    """Scroll the page or the list until the target is in view."""

    verb = "scroll_to"
    only_moves = True
    words: Words = Field(alias="scroll_to")


class Press(Action):
    """Send a key, as Playwright names it, to the focused element."""

    verb = "press"
    model_may_use = True
    words: Words = Field(alias="press")


class Go(Action):
    """Use the browser's own buttons: `back`, `forward` or `reload`."""

    verb = "go"
    only_moves = True
    words: Literal["back", "forward", "reload"] = Field(alias="go")


class Tab(Action):
    """Switch to the open tab with this title or path; `*` matches anything."""

    verb = "tab"
    only_moves = True
    words: Words = Field(alias="tab")


class Do(Step):
    """Any instruction. A model or coding agent turns it into actions once; they are replayed."""

    verb = "do"
    words: Words = Field(alias="do")


State = Literal[
    "visible", "hidden", "enabled", "disabled", "checked", "unchecked", "selected", "focused"
]


class ExpectedRequest(Written):
    request: Route
    """A method and a path; `*` matches anything."""
    body: JsonValue = None
    """Fields that its JSON or form body must have."""
    status: HttpStatus | None = None
    """The status that it must get."""
    count: Annotated[int, Field(ge=0)] = 1
    """How many times it is made."""


EXACT_KEYS = (
    *("text", "no_text", "url", "title", "field", "value", "element", "state", "count", "shows"),
    *("attribute", "items", "column", "requests", "dialog_text", "download", "clipboard"),
    *("reloaded", "sent", "aria"),
)
"""The keys of a condition that check something. The others say where, or for how long."""

_PARTNERS = {
    "field": ("value",),
    "value": ("field",),
    "state": ("element",),
    "count": ("element",),
    "attribute": ("element",),
    "aria": ("element",),
    "shows": ("element", "column"),
    "column": ("shows", "items"),
    "selector": ("element", "field"),
    "nth": ("element", "field"),
}
"""Keys of a condition that mean nothing without one of these others."""

_RIVALS = (
    ("field", "element"),
    ("state", "count"),
    ("shows", "count"),
    ("attribute", "count"),
    ("aria", "count"),
    ("nth", "count"),
    ("column", "element"),
)
"""Keys of a condition that cannot stand in one step."""


class Condition(Step):
    """A step that looks at the page."""

    acts = False
    within: Words | None = Field(None, alias="in")
    """Narrows the step to the row, item, card, form, section or dialog with this text or name."""
    nth: Nth | None = None
    """Which of several equal matches is meant, in page order: a number from 1, or `last`."""
    text: Words | None = None
    """Text that a person can see."""
    no_text: Words | None = None
    """Text that nobody can see, once the page has the answers that it asked for."""
    url: Words | None = None
    """The page's path, and its query if one is given; `*` matches anything."""
    title_: Words | None = Field(None, alias="title")
    """The page's title; `*` matches anything."""
    field: Words | None = None
    """A form field, with `value`."""
    value: str | None = None
    """What `field` holds."""
    element: Words | None = None
    """Any element, with `state`, `count`, `shows`, `attribute` or `aria`. Alone, it is visible."""
    selector: Words | None = None
    """A CSS selector for `field` or `element`."""
    state: State | None = None
    """The state of `element`."""
    count: Annotated[int, Field(ge=0)] | None = None
    """How many of `element` are visible."""
    shows: Words | None = None
    """Text that `element` itself shows, or the cell that `column` and `in` name."""
    attribute: Annotated[dict[Words, str], Field(min_length=1)] | None = None
    """Attributes that `element` has; `*` matches anything."""
    aria: Annotated[str, AfterValidator(_snapshot)] | None = None
    """The roles and names inside `element`, in order, as one of Playwright's ARIA snapshots."""
    items: list[str] | None = None
    """A text for each row of the list, table or grid in scope, in order. It has no other rows."""
    column: Words | None = None
    """A column's heading. With `in` and `shows` it names one cell, and with `items` all of them."""
    requests: Annotated[list[ExpectedRequest], Field(min_length=1)] | None = None
    """Requests that the page made since the last action, in this order."""
    sent: Annotated[list[ExpectedRequest], Field(min_length=1)] | None = None
    """As `requests`, for what the app's server sent to `$INTENTLY_STUB_URL`."""
    dialog_text: Words | None = None
    """Text in the native dialog that the last action raised."""
    download: Words | None = None
    """The name of a file that the last action downloaded. `text` then looks into the file."""
    clipboard: Words | None = None
    """Text that the clipboard has."""
    reloaded: bool | None = None
    """Whether a new document has loaded since the last action began."""
    for_: Seconds | None = Field(None, alias="for")
    """Seconds for which the other keys must go on holding."""

    @property
    def checks(self) -> dict[str, Any]:
        return self._given(*EXACT_KEYS)

    @property
    def looks_inside(self) -> bool:
        """Whether it checks what one particular element has."""
        return bool(self.shows or self.attribute or self.aria)

    @model_validator(mode="after")
    def _keys_come_in_pairs(self) -> Self:
        given = self.written()
        for key, partners in _PARTNERS.items():
            if key in given and given.keys().isdisjoint(partners):
                names = " or ".join(f"`{partner}`" for partner in partners)
                mend = "Add it" if len(partners) == 1 else "Add one"
                raise ValueError(f"has `{key}` without {names}. {mend}")
        if any(one in given and other in given for one, other in _RIVALS):
            raise ValueError("checks two things about elements. Split it into two steps")
        if self.state == "hidden" and self.looks_inside:
            raise ValueError("looks into an element that must be hidden. Remove `state`")
        if self.column and self.shows and not self.within:
            raise ValueError("has `column` and `shows` without `in`. Add it, to name the row")
        if self.for_ and given.keys().isdisjoint(EXACT_KEYS):
            raise ValueError("has `for` without an exact key, such as `no_text`. Add one")
        return self


class Expect(Condition):
    """What must be true. Only where there is no exact key does a model judge the sentence."""

    verb = "expect"
    judges = True
    words: Words = Field(alias="expect")


class Remember(Step):
    """Keep a value from the page for later steps."""

    verb = "remember"
    acts = False
    words: Words = Field(alias="remember")
    name: Name = Field(alias="as")
    """Later steps use it as `${name}`."""
    within: Words | None = Field(None, alias="in")
    """Narrows the step to the row, item, card, form, section or dialog with this text or name."""
    nth: Nth | None = None
    """Which of several equal matches is meant, in page order: a number from 1, or `last`."""
    text: Words | None = None
    """Visible text, with one `*` where the value stands."""
    url: Words | None = None
    """The page's path, with one `*` where the value stands."""
    field: Words | None = None
    """A form field that holds the value."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(self._given("text", "url", "field")) != 1:
            raise ValueError("needs exactly one of `text`, `url` and `field`")
        if self.nth and not self.field:
            raise ValueError("has `nth` without `field`. Use `in` to narrow a text")
        if not self.field and (self.text or self.url or "").count("*") != 1:
            raise ValueError("needs one `*` where the value stands, as in `text: Order *`")
        return self


class Probe(Step):
    """A step that asks the app for output, and checks that output."""

    judges = True
    text: Words | None = None
    """Text that the output must have."""
    no_text: Words | None = None
    """Text that the output must not have."""
    json_: JsonValue = Field(None, alias="json")
    """Fields that the output must have, as JSON."""

    @property
    def checks(self) -> dict[str, Any]:
        return self._given("status", "text", "no_text", "json")


class Call(Probe):
    """Call the app's API with the browser's session."""

    verb = "call"
    bypasses_page = True
    words: Route = Field(alias="call")
    body: JsonValue = None
    """What to send, as JSON."""
    headers: dict[Words, str] = {}
    """More headers to send."""
    status: HttpStatus | None = None
    """The status that it must get. Without it, any from 200 to 299."""


class Run(Probe):
    """Run a shell command beside the app, with its `$PORT` and `$INTENTLY_DATA`."""

    verb = "run"
    bypasses_page = True
    words: Words = Field(alias="run")
    status: Annotated[int, Field(ge=0, le=255)] = 0
    """The exit status that it must have."""


class Script(Probe):
    """Run JavaScript in the page, for what no other step can do. Its value is the output."""

    verb = "script"
    words: Words = Field(alias="script")
    js: Words
    """An expression, statements or a function. A promise is waited for, and a throw fails."""


class Mock(Step):
    """From here on, answer the page's matching requests instead of the server."""

    verb = "mock"
    words: Route = Field(alias="mock")
    status: HttpStatus | Literal["offline"] = 200
    """The status to answer with, or `offline` for a connection that fails."""
    body: JsonValue = None
    """What to answer: text as it is, anything else as JSON."""


class Stub(Step):
    """From here on, answer the matching requests of the app's server to `$INTENTLY_STUB_URL`."""

    verb = "stub"
    words: Route = Field(alias="stub")
    status: Annotated[int, Field(ge=200, le=599)] | Literal["offline"] = 200
    """The status to answer with, or `offline` for a connection that fails."""
    body: JsonValue = None
    """What to answer: text as it is, anything else as JSON."""


class Mail(Step):
    """Wait for a message that came during this test, and open it as a page."""

    verb = "mail"
    judges = True
    words: Words = Field(alias="mail")
    to: Words
    """One of the message's recipients; `*` matches anything."""
    subject: Words | None = None
    """The message's subject; `*` matches anything."""

    @property
    def checks(self) -> dict[str, Any]:
        return self._given("to", "subject")


class User(Step):
    """From here on, act in this login's own browser. Any other name is a new visitor."""

    verb = "user"
    words: Words = Field(alias="user")


_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def parse_clock(text: str) -> datetime | timedelta:
    """The time to set, or the duration to jump. Raises `ValueError`."""
    if re.fullmatch(r"\+( *[0-9]{1,5} ?[smhd]){1,4}", text):
        parts = re.findall(r"(\d+) ?([smhd])", text)
        return sum((timedelta(**{_UNITS[unit]: int(n)}) for n, unit in parts), timedelta())
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).year > 1970:
            return moment
    raise ValueError(
        "must be a time after 1970, such as `2027-03-01 09:00`, "
        "or a jump in s, m, h or d, such as `+30m`"
    )


def _clock(text: str) -> str:
    if "${" not in text:
        parse_clock(text)
    return text


class Clock(Step):
    """Set the browser's clock, which then runs on, or jump ahead as in `+30m`."""

    verb = "clock"
    words: Annotated[Words, AfterValidator(_clock)] = Field(alias="clock")


class Block(Condition):
    """A condition that decides whether its own steps run."""

    steps: Annotated[list["AnyStep"], Field(min_length=1)]
    """The steps to run."""

    @model_validator(mode="after")
    def _is_exact(self) -> Self:
        if not super().checks:
            raise ValueError("needs an exact key, such as `text`, to decide by")
        return self

    @property
    def checks(self) -> dict[str, Any]:
        return {}


class If(Block):
    """Run `steps` if the exact keys hold, once the requests under way are answered."""

    verb = "if"
    words: Words = Field(alias="if")


class While(Block):
    """Repeat `steps` while the exact keys hold. Needing more than `max` rounds is a failure."""

    verb = "while"
    words: Words = Field(alias="while")
    max: Annotated[int, Field(ge=1, le=1000)] = 20
    """The most rounds."""


class Use(Step):
    """Run a shared flow, named relative to this file."""

    verb = "use"
    words: Words = Field(alias="use")
    values: dict[Name, str] = Field({}, alias="with")
    """A value for each of the flow's `params`."""


AnyTargeted = (
    Click
    | DoubleClick
    | RightClick
    | Hover
    | Check
    | Uncheck
    | Fill
    | Select
    | Upload
    | Drag
    | ScrollTo
)
AnyAction = Open | AnyTargeted | Press | Go | Tab
AnyProbe = Call | Run | Script
Verb = (
    AnyAction
    | Do
    | Expect
    | If
    | While
    | Use
    | Remember
    | AnyProbe
    | Mock
    | Stub
    | Mail
    | User
    | Clock
)
"""Every kind of step. End a `match` over it in `assert_never`, so that mypy finds a new verb."""

VERBS: dict[str, type[Verb]] = {kind.verb: kind for kind in get_args(Verb)}


def verb_of(step: Any) -> str | None:
    """The verb of a step, parsed or as it is written."""
    if isinstance(step, Step):
        return step.verb
    return next((key for key in step if key in VERBS), None) if isinstance(step, dict) else None


if TYPE_CHECKING:
    AnyStep = Verb
else:  # the same union, with the tags by which pydantic picks a class
    AnyStep = Annotated[
        reduce(or_, (Annotated[kind, Tag(verb)] for verb, kind in VERBS.items())),
        Discriminator(verb_of),
    ]


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps and those nested in them, in the order of the file."""
    for step in steps:
        yield step
        if isinstance(step, Block):
            yield from walk(step.steps)
