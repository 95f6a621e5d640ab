"""The steps of a test, with one class for each verb."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    JsonValue,
    PrivateAttr,
    Tag,
    model_validator,
)

from runner.errors import Place
from runner.suite.model import Name, Words, Written


def _route(text: str) -> str:
    if not re.fullmatch(r"((GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +)?([/*$]|https?://).*", text):
        raise ValueError("must be a method and a path, such as `POST /api/orders`")
    return text


Route = Annotated[Words, AfterValidator(_route)]
HttpStatus = Annotated[int, Field(ge=100, le=599)]


class Step(Written):
    verb: ClassVar[str]
    words: str
    _place: Place = PrivateAttr(Place(""))
    _key: str = PrivateAttr("")

    @property
    def place(self) -> Place:
        return self._place

    @property
    def key(self) -> str:
        """Its name in the lock: verb, words and `in` as written, and its count among its like."""
        return self._key

    @property
    def title(self) -> str:
        within = getattr(self, "within", None)
        return f"{self.verb}: {self.words}" + (f" (in: {within})" if within else "")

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
    selector: Words | None = None
    """A CSS selector as a first hint, for an element that no words single out."""
    optional: bool = False
    """The step may find no target."""


class Open(Action):
    """Go to a path of the app, or a URL."""

    verb = "open"
    words: Annotated[Words, AfterValidator(_address)] = Field(alias="open")


class Click(Targeted):
    """Click the target."""

    verb = "click"
    words: Words = Field(alias="click")


class DoubleClick(Targeted):
    """Double-click the target."""

    verb = "double_click"
    words: Words = Field(alias="double_click")


class Hover(Targeted):
    """Move the pointer over the target."""

    verb = "hover"
    words: Words = Field(alias="hover")


class Check(Targeted):
    """Turn a checkbox, radio button or switch on."""

    verb = "check"
    words: Words = Field(alias="check")


class Uncheck(Targeted):
    """Turn a checkbox or switch off."""

    verb = "uncheck"
    words: Words = Field(alias="uncheck")


class Fill(Targeted):
    """Replace what a field or rich-text editor holds."""

    verb = "fill"
    words: Words = Field(alias="fill")
    value: str = Field(alias="with")
    """What to type."""


class Select(Targeted):
    """Choose from a native or custom drop-down."""

    verb = "select"
    words: Words = Field(alias="select")
    option: Words
    """The option's visible text."""


class Upload(Targeted):
    """Give a file to a file field, or to the button that opens one."""

    verb = "upload"
    words: Words = Field(alias="upload")
    file: Words
    """Relative to the test, and below the tests folder."""


class Drag(Targeted):
    """Drag the target onto another element."""

    verb = "drag"
    words: Words = Field(alias="drag")
    to: Words
    """Where to drop it."""


class Press(Action):
    """Send a key, as Playwright names it, to the focused element."""

    verb = "press"
    words: Words = Field(alias="press")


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


class Condition(Step):
    """A step that looks at the page."""

    within: Words | None = Field(None, alias="in")
    """Narrows the step to the row, item, card, form, section or dialog with this text or name."""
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
    """Any element, with `state` or `count`. On its own, it must be visible."""
    selector: Words | None = None
    """A CSS selector for `field` or `element`."""
    state: State | None = None
    """The state of `element`."""
    count: Annotated[int, Field(ge=0)] | None = None
    """How many of `element` are visible."""
    requests: Annotated[list[ExpectedRequest], Field(min_length=1)] | None = None
    """Requests that the page made since the last action, in this order."""
    dialog_text: Words | None = None
    """Text in the native dialog that the last action raised."""
    download: Words | None = None
    """The name of a file that the last action downloaded. `text` then looks into the file."""

    @property
    def checks(self) -> dict[str, Any]:
        page = ("text", "no_text", "url", "title", "field", "value", "element", "state", "count")
        return self._given(*page, "requests", "dialog_text", "download")

    @model_validator(mode="after")
    def _keys_come_in_pairs(self) -> Self:
        given = self.written()
        needs = {"field": "value", "value": "field", "state": "element", "count": "element"}
        for key, partner in needs.items():
            if key in given and partner not in given:
                raise ValueError(f"has `{key}` without `{partner}`. Add it")
        if self.selector and not (self.field or self.element):
            raise ValueError("has `selector` without `element` or `field`. Add one")
        if (self.field and self.element) or (self.state and self.count is not None):
            raise ValueError("checks two things about elements. Split it into two steps")
        return self


class Expect(Condition):
    """What must be true. Only where there is no exact key does a model judge the sentence."""

    verb = "expect"
    words: Words = Field(alias="expect")


class Remember(Step):
    """Keep a value from the page for later steps."""

    verb = "remember"
    words: Words = Field(alias="remember")
    name: Name = Field(alias="as")
    """Later steps use it as `${name}`."""
    within: Words | None = Field(None, alias="in")
    """Narrows the step to the row, item, card, form, section or dialog with this text or name."""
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
        if not self.field and (self.text or self.url or "").count("*") != 1:
            raise ValueError("needs one `*` where the value stands, as in `text: Order *`")
        return self


class Probe(Step):
    """A step that looks behind the page."""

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
    words: Words = Field(alias="run")
    status: Annotated[int, Field(ge=0, le=255)] = 0
    """The exit status that it must have."""


class Mock(Step):
    """From here on, answer the page's matching requests instead of the server."""

    verb = "mock"
    words: Route = Field(alias="mock")
    status: HttpStatus | Literal["offline"] = 200
    """The status to answer with, or `offline` for a connection that fails."""
    body: JsonValue = None
    """What to answer: text as it is, anything else as JSON."""


class Block(Condition):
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


VERBS: dict[str, type[Step]] = {
    kind.verb: kind
    for kind in (
        *(Open, Click, DoubleClick, Hover, Check, Uncheck, Fill, Select, Upload, Drag, Press, Do),
        *(Expect, If, While, Use, Remember, Call, Run, Mock),
    )
}


def verb_of(step: Any) -> str | None:
    if isinstance(step, Step):
        return step.verb
    return next((key for key in step if key in VERBS), None) if isinstance(step, dict) else None


AnyStep = Annotated[
    Annotated[Open, Tag("open")]
    | Annotated[Click, Tag("click")]
    | Annotated[DoubleClick, Tag("double_click")]
    | Annotated[Hover, Tag("hover")]
    | Annotated[Check, Tag("check")]
    | Annotated[Uncheck, Tag("uncheck")]
    | Annotated[Fill, Tag("fill")]
    | Annotated[Select, Tag("select")]
    | Annotated[Upload, Tag("upload")]
    | Annotated[Drag, Tag("drag")]
    | Annotated[Press, Tag("press")]
    | Annotated[Do, Tag("do")]
    | Annotated[Expect, Tag("expect")]
    | Annotated[If, Tag("if")]
    | Annotated[While, Tag("while")]
    | Annotated[Use, Tag("use")]
    | Annotated[Remember, Tag("remember")]
    | Annotated[Call, Tag("call")]
    | Annotated[Run, Tag("run")]
    | Annotated[Mock, Tag("mock")],
    Discriminator(verb_of),
]


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps and those nested in them, in the order of the file."""
    for step in steps:
        yield step
        if isinstance(step, Block):
            yield from walk(step.steps)


__all__ = [
    "VERBS",
    "Action",
    "AnyStep",
    "Block",
    "Call",
    "Check",
    "Click",
    "Condition",
    "Do",
    "DoubleClick",
    "Drag",
    "Expect",
    "ExpectedRequest",
    "Fill",
    "Hover",
    "If",
    "Mock",
    "Open",
    "Press",
    "Probe",
    "Remember",
    "Run",
    "Select",
    "Step",
    "Targeted",
    "Uncheck",
    "Upload",
    "Use",
    "While",
    "verb_of",
    "walk",
]
