"""The verbs that look at the page."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    model_validator,
)

from runner.suite.model import Name, Words, Written
from runner.suite.steps.base import HttpStatus, Route, Step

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
