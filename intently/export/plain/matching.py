"""How names, text, addresses and JSON are compared. Each pattern works in the browser too."""

import json
import re
from typing import Any
from urllib.parse import unquote, unquote_plus, urlsplit

_DECORATION = "[\\s*:«»‹›\u2190-\u2bff\ue000-\uf8ff]*"
_LETTER = "[0-9A-Za-z\u00c0-\u024f\u0370-\u052f]"
_QUOTES = {"'": "['‘’]", '"': '["“”]'}


class Untyped(str):
    """Text from a form or a variable, which may stand for a number, `true`, `false` or `null`."""


def named(name: str) -> re.Pattern[str]:
    """A whole name, whatever its case and its icons. `*` matches anything."""
    pieces = (_loosely(piece, r"\s*") for piece in name.split("*"))
    return re.compile(f"^{_DECORATION}{'.*'.join(pieces)}{_DECORATION}$", re.IGNORECASE)


def phrase(text: str, *, capture: bool = False) -> re.Pattern[str]:
    """Text that is not part of a longer word or number. With `capture`, `*` is a value."""
    text = text.strip()
    start, star, end = text.partition("*") if capture else (text, "", "")
    value = ("(.+?)" if start and end else r"(\S+)") if star else ""
    before = f"(?<!{_LETTER})" if re.match(_LETTER, text) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, text[-1:]) else ""
    if text[:1].isdigit():
        before += r"(?<!\d[.,])"
    if text[-1:].isdigit():
        after += r"(?![.,]\d)"
    middle = _loosely(start, r"\s+") + value + _loosely(end, r"\s+")
    return re.compile(before + middle + after, re.IGNORECASE)


def like(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """The whole of a text. `*` matches anything."""
    return re.compile("^" + "(.*)".join(map(re.escape, pattern.split("*"))) + "$", flags)


def match_address(pattern: str, url: str, app_url: str) -> re.Match[str] | None:
    """The path from the app's address on, and the site, query or hash where `pattern` has one."""
    parts, prefix = urlsplit(url), unquote(urlsplit(app_url).path)
    shown = unquote(parts.path)
    if "://" in pattern[:8]:
        shown = f"{parts.scheme}://{parts.netloc}{shown}"
    elif f"{shown}/".startswith(f"{prefix}/") and not f"{pattern}/".startswith(f"{prefix}/"):
        shown = shown.removeprefix(prefix) or "/"
    if "?" in pattern.partition("#")[0] and parts.query:
        shown += f"?{unquote_plus(parts.query)}"
    if "#" in pattern and parts.fragment:
        shown += f"#{unquote(parts.fragment)}"
    path, mark, query = pattern.partition("?")
    return like(unquote(path) + mark + unquote_plus(query)).match(shown)


def is_route(route: str, method: str, url: str, app_url: str) -> bool:
    """`route` is a path, with or without a method before it."""
    found = re.fullmatch(r"(?:([A-Z]+) +)?(.*)", route)
    return bool(found and found[1] in (None, method) and match_address(found[2], url, app_url))


def has_fields(actual: Any, expected: Any) -> bool:
    """An object may have more fields than expected. 1 is not "1", unless that is `Untyped`."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(key in actual and has_fields(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(actual) == len(expected) and all(map(has_fields, actual, expected))
    if isinstance(actual, Untyped) or isinstance(expected, Untyped):
        actual, expected = (v if isinstance(v, str) else json.dumps(v) for v in (actual, expected))
    return bool(actual == expected) and isinstance(actual, bool) == isinstance(expected, bool)


def check_output(
    output: Any, text: str | None = None, no_text: str | None = None, **expected: Any
) -> None:
    """Check a text, or any other value as JSON. `json=` gives the fields that it must have."""
    output = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
    assert not text or phrase(text).search(output), f"{text!r} is not in {output[:500]!r}"
    assert not no_text or not phrase(no_text).search(output), f"{no_text!r} is in {output[:500]!r}"
    if "json" in expected:
        assert has_fields(json.loads(output), expected["json"]), f"It is {output[:500]}"


def _loosely(text: str, space: str) -> str:
    straight = text.translate(str.maketrans("‘’“”", "''\"\""))
    chars = re.sub(r"\s+", " ", straight)
    return "".join(space if c == " " else _QUOTES.get(c) or re.escape(c) for c in chars)
