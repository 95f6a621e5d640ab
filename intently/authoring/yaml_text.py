"""Writes YAML as a person would: in order, indented, and quoted only where it has to be."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.errors import UserError
from runner.suite.yamlfile import JSON_KEYS, parse_yaml

_UNREADABLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_TAKEN_FOR_NOTHING = ("~", "null", "Null", "NULL")
"""We would read these as text, and an editor would not."""


def yaml_text(document: Mapping[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _lines(document, in_step=False))


def one_line(step: Mapping[str, Any]) -> str:
    """A step, for a list in a message."""
    return " | ".join(
        f"{key}: {_inline(value) if key in JSON_KEYS else _value(value)}"
        for key, value in step.items()
    )


def _lines(mapping: Mapping[str, Any], *, in_step: bool) -> Iterator[str]:
    for key, value in mapping.items():
        name = _scalar(key)
        if in_step and key in JSON_KEYS:  # only here do quotes tell "1" from 1
            yield f"{name}: {_inline(value)}"
        elif isinstance(value, dict) and value:
            yield f"{name}:"
            yield from (f"  {line}" for line in _lines(value, in_step=False))
        elif isinstance(value, list) and value and all(isinstance(v, dict) and v for v in value):
            yield f"{name}:"
            for item in value:
                first, *rest = _lines(item, in_step=key != "data")
                yield from (f"  - {first}", *(f"    {line}" for line in rest))
        elif isinstance(value, str) and _is_block(value):
            yield f"{name}: |"
            yield from (f"  {line}" for line in value.splitlines())
        else:
            yield f"{name}: {_value(value)}"


def _is_block(text: str) -> bool:
    """Whether a text is whole lines, which read the same when they are indented below `|`."""
    *lines, rest = text.split("\n")
    is_plain = all(line.isprintable() and line.strip() for line in lines)
    return bool(lines) and not rest and is_plain and not text.startswith(" ")


def _value(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(v, str) and v.isalnum() for v in value):
        return f"[{', '.join(value)}]"
    if value is None:
        return '""'
    return _scalar(value) if isinstance(value, str) else _inline(value)


def _scalar(text: str) -> str:
    if text.isprintable() and text not in ("", "<<", *_TAKEN_FOR_NOTHING):
        try:
            if parse_yaml(f"{text}: {text}".encode(), "").value == {text: text}:
                return text
        except UserError:
            pass
    return _inline(text)


def _inline(value: Any) -> str:
    text = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    return _UNREADABLE.sub(lambda char: f"\\u{ord(char[0]):04x}", text)
