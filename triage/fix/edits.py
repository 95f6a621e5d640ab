"""Edits to a YAML file that leave its comments, quotes, encoding and line ends as they are.

Each is checked by parsing what it made. One that would do anything else, as in a file that uses
anchors, gives None.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from itertools import chain
from typing import Any

from runner.errors import UserError
from runner.suite.yamlfile import LINE_BREAK, Document, KeyPath, parse_yaml


def set_value(document: Document, path: KeyPath, value: str) -> Document | None:
    span = document.scalars.get(path)
    if span is None:
        return None
    wanted = deepcopy(document.value)
    _at(wanted, path[:-1])[path[-1]] = value
    text = document.text
    start, end = (
        _offset(text, span.line, span.column),
        _offset(text, span.end_line, span.end_column),
    )
    end = start + len(text[start:end].rstrip())  # a block scalar takes in its last line break
    spellings = _spellings(value, quote=text[start : start + 1])
    return _first_right(document, wanted, (text[:start] + s + text[end:] for s in spellings))


def add_key(document: Document, after: KeyPath, key: str, value: str) -> Document | None:
    """Add `key: value` to the step whose verb is at `after`."""
    span = document.scalars.get(after)
    if span is None:
        return None
    wanted = deepcopy(document.value)
    _at(wanted, after[:-1])[key] = value
    text, end = document.text, _offset(document.text, span.end_line, span.end_column)
    indent = " " * _key_column(text, document.lines[after])
    found = LINE_BREAK.search(text, end)
    line_end = found.start() if found else len(text)

    def written(word: str) -> Iterator[str]:
        yield f"{text[:line_end]}{_newline(text)}{indent}{key}: {word}{text[line_end:]}"
        yield f"{text[:end]}, {key}: {word}{text[end:]}"

    return _first_right(document, wanted, chain(written(value), written(_quoted(value))))


def remove_key(document: Document, path: KeyPath) -> Document | None:
    """Remove a key that has a single value and is not the first of its step."""
    span = document.scalars.get(path)
    if span is None:
        return None
    wanted = deepcopy(document.value)
    del _at(wanted, path[:-1])[path[-1]]
    text, end = document.text, _offset(document.text, span.end_line, span.end_column)
    block = (
        text[: _offset(text, document.lines[path], 0)] + text[_offset(text, span.end_line + 1, 0) :]
    )
    comma = text.rfind(",", 0, _offset(text, span.line, span.column))
    return _first_right(document, wanted, [block, text[:comma] + text[end:]])


def insert_step(document: Document, at: KeyPath, step: Mapping[str, str]) -> Document | None:
    """Insert a step at this place in its list. It goes above the comments of the next step."""
    wanted = deepcopy(document.value)
    _at(wanted, at[:-1]).insert(at[-1], dict(step))
    previous = (*at[:-1], int(at[-1]) - 1)
    neighbour = at if at in document.lines else previous
    if neighbour not in document.lines:
        return None
    text, lines, line = document.text, LINE_BREAK.split(document.text), document.lines[neighbour]
    dash = re.match(r" *- +", lines[line - 1])
    if not dash:
        return None
    if neighbour == previous:
        line = _last_line(document, previous) + 1
    while neighbour == at and lines[line - 2].lstrip().startswith("#"):
        line -= 1
    offset, newline = _offset(text, line, 0), _newline(text)
    above = text[:offset] if text[:offset].endswith(("\n", "\r")) else text[:offset] + newline

    def written(values: Iterable[str]) -> str:
        pairs = (f"{key}: {value}" for key, value in zip(step, values, strict=True))
        return above + dash[0] + (newline + " " * dash.end()).join(pairs) + newline + text[offset:]

    spellings = [step.values(), map(_quoted, step.values())]
    return _first_right(document, wanted, map(written, spellings))


def remove_step(document: Document, at: KeyPath) -> Document | None:
    """Remove the lines of a step. Comments above it stay."""
    if at not in document.lines:
        return None
    wanted = deepcopy(document.value)
    del _at(wanted, at[:-1])[at[-1]]
    text = document.text
    start, end = (_offset(text, n, 0) for n in (document.lines[at], _last_line(document, at) + 1))
    return _first_right(document, wanted, [text[:start] + text[end:]])


def _last_line(document: Document, step: KeyPath) -> int:
    spans = (span for path, span in document.scalars.items() if path[: len(step)] == step)
    # A block scalar ends at the start of the line after it.
    return max((s.end_line - (s.end_column == 0) for s in spans), default=document.lines[step])


def _first_right(document: Document, wanted: Any, texts: Iterable[str]) -> Document | None:
    for text in texts:
        try:
            edited = parse_yaml(text.encode(document.encoding), document.file)
        except UserError:
            continue
        if edited.value == wanted:
            return edited
    return None


def _spellings(value: str, quote: str) -> Iterator[str]:
    if quote == "'":
        yield "'" + value.replace("'", "''") + "'"
    elif quote != '"':
        yield value
    yield _quoted(value)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _at(value: Any, path: KeyPath) -> Any:
    for part in path:
        value = value[part]
    return value


def _offset(text: str, line: int, column: int) -> int:
    starts = [int(text.startswith("\ufeff")), *(m.end() for m in LINE_BREAK.finditer(text))]
    return starts[line - 1] + column if line <= len(starts) else len(text)


def _key_column(text: str, line: int) -> int:
    row = LINE_BREAK.split(text)[line - 1]
    return len(row) - len(row.lstrip(" -"))


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
