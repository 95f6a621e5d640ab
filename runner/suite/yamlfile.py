"""YAML as plain values that remember their lines. Every scalar is the text that was typed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from runner.errors import Place, UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_VALUES = 50_000
"""Counted with aliases written out, which is what stops an alias bomb."""
TOO_DEEP = f"this is nested deeper than the limit of {MAX_DEPTH} levels"

JSON_KEYS = ("body", "json")
"""Below these keys, an unquoted number, `true`, `false` or `null` means what it does in JSON."""
JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9]\d{0,99})(\.\d+)?")
LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")

STRAYS = {
    "<<<<<<< ": "this is a merge conflict. Resolve it",
    "\ufeff?```": "this is a Markdown code fence. Remove it, and the one at the end",
    r"[ -]*\w+:\xa0": "a non-breaking space follows the colon. Type a plain one",
}
"""Lines that make a file invalid in ways that the parser's own message does not explain."""

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Span:
    """Where a scalar stands. Lines count from 1 and columns from 0."""

    line: int
    column: int
    end_line: int
    end_column: int
    plain: bool


@dataclass
class Document:
    file: str
    text: str
    """With any byte-order mark, so that `text.encode(encoding)` gives the file back."""
    encoding: str
    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    scalars: dict[KeyPath, Span] = field(default_factory=dict)

    def place(self, path: KeyPath) -> Place:
        """The line of `path`, or of the nearest thing around it that the file has."""
        while path and path not in self.lines:
            path = path[:-1]
        return Place(self.file, self.lines.get(path, 1))


def encoding_of(data: bytes) -> str:
    """The encoding in which the parser reads a file. Raises `ReaderError` if it is not text."""
    return str(yaml.reader.Reader(data).encoding)


def parse_yaml(data: bytes, file: str) -> Document:
    if len(data) > MAX_BYTES:
        raise UserError(f"the file is over the limit of {MAX_BYTES:,} bytes. Split it", Place(file))
    try:
        encoding = encoding_of(data)
        document = Document(file, data.decode(encoding), encoding)
        _Builder(document, yaml.parse(data, yaml.CSafeLoader)).build()
    except yaml.reader.ReaderError as error:
        place = Place(file, data.count(b"\n", 0, error.position) + 1)
        raise UserError("this is not UTF-8 or UTF-16 text. Save it as UTF-8", place) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, document) from None
    if document.value in (None, ""):
        raise UserError("the file is empty. Fill it in, or delete it", Place(file))
    return document


def _syntax_error(error: yaml.MarkedYAMLError, document: Document) -> UserError:
    lines = LINE_BREAK.split(document.text)
    for number, text in enumerate(lines, 1):
        for pattern, message in STRAYS.items():
            if re.match(pattern, text):
                return UserError(message, Place(document.file, number))
    if "nesting depth" in (error.problem or ""):  # the parser looks ahead, and has its own limit
        return UserError(
            TOO_DEEP, Place(document.file, error.problem_mark.line + 1 if error.problem_mark else 1)
        )
    unfinished = "quoted scalar" in (error.context or "") or "simple key" in (error.context or "")
    mark = error.context_mark if unfinished else error.problem_mark
    line = min(mark.line, len(lines) - 1) if mark else 0
    if re.match(r" *[\t\xa0]", lines[line]):
        mend = "Indent with plain spaces, not tabs or non-breaking spaces"
    else:
        mend = "Check the indentation, and quote a value that holds `: ` or starts with punctuation"
    return UserError(f"not valid YAML: {error.problem}. {mend}", Place(document.file, line + 1))


class _Builder:
    """Builds values from the parser's events, so that limits apply before much is built."""

    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self.document = document
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def build(self) -> None:
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self.value(next(self.events), ())
                if self.document.value and value:
                    raise self.error(event, "a second document starts here. Give it its own file")
                self.document.value = self.document.value or value

    def value(self, event: Any, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            raise self.error(event, TOO_DEEP)
        self.document.lines.setdefault(path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if event.tag:
            raise self.error(event, "YAML tags are not read. Quote a value that starts with `!`")
        before = self.count
        self.spend(event, 1)
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event, path)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, (*path, i)) for i, item in enumerate(self.children())]
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, "this alias has no anchor. Quote a value that starts with `*`")
        value, size = self.anchors[event.anchor]
        self.spend(event, size)
        return value

    def scalar(self, event: Any, path: KeyPath) -> Any:
        start, end, plain = event.start_mark, event.end_mark, not event.style
        span = Span(start.line + 1, start.column, end.line + 1, end.column, plain)
        self.document.scalars[path] = span
        self.spend(event, len(event.value) // 100)
        if plain and _is_json(path) and JSON_LITERAL.fullmatch(event.value):
            return json.loads(event.value)
        return event.value

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self.error(key, "a key must be text. Quote a value that starts with `{`")
            if key.value in own:
                first = self.document.lines[(*path, key.value)]
                mend = "Remove one, or start a new step with `- `"
                raise self.error(key, f"`{key.value}` is already given on line {first}. {mend}")
            self.document.lines[(*path, key.value)] = key.start_mark.line + 1  # type: ignore[union-attr]
            value = self.value(next(self.events), (*path, key.value))
            if key.value == "<<" and isinstance(value, dict):
                merged |= value
            else:
                own[key.value] = value
        return merged | own

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def spend(self, event: Any, values: int) -> None:
        self.count += values
        if self.count > MAX_VALUES:
            limit = f"the limit of {MAX_VALUES:,} values, with aliases written out"
            raise self.error(event, f"the file is over {limit}. Split it")

    def error(self, event: Any, message: str) -> UserError:
        return UserError(message, Place(self.document.file, event.start_mark.line + 1))


def _is_json(path: KeyPath) -> bool:
    """A step's own `body` or `json`, as opposed to a variable or data column of that name."""
    return path[:1] != ("data",) and any(
        key in JSON_KEYS and isinstance(path[i], int) for i, key in enumerate(path[1:])
    )
