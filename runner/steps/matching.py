"""How an expected address, JSON or field value is compared with the one that was seen."""

import json
import re
import unicodedata
from decimal import Decimal
from typing import Any
from urllib.parse import unquote, urlsplit

from rapidfuzz import fuzz

from runner.browser.headers import origin_of
from runner.browser.inspector import Candidate
from runner.evidence.redact import Redactor
from runner.requests import is_own
from runner.steps.session import Session
from runner.suite.variables import Untyped
from runner.text import tidy

CONTEXT = 40
LONGEST_VALUE = 200


def nearest_passage(text: str, phrase: str) -> str:
    """What stands where the phrase was expected: the likest stretch, with some words around it."""
    text = tidy(text[:200_000])
    if len(text) <= 2 * CONTEXT + len(phrase):
        return text or "no text"
    alike = fuzz.partial_ratio_alignment(tidy(phrase).lower(), text.lower(), score_cutoff=60)
    start, end = (
        (alike.dest_start - CONTEXT, alike.dest_end + CONTEXT) if alike else (0, 5 * CONTEXT)
    )
    start = text.rfind(" ", max(start - 15, 0), max(start, 0)) + 1 or max(start, 0)
    end = text.find(" ", end, end + 15) if " " in text[end : end + 15] else end
    return ("… " if start > 0 else "") + text[start:end] + (" …" if end < len(text) else "")


def wildcard(pattern: str, text: str, flags: int = 0) -> re.Match[str] | None:
    return re.fullmatch("(.*)".join(map(re.escape, pattern.split("*"))), text, flags | re.DOTALL)


def address_as(pattern: str, url: str, app_url: str) -> str:
    """As much of `url` as `pattern` speaks of: the path, and the site, query or hash if given.

    A path counts from the app's address, as it does for `open`.
    """
    parts = urlsplit(url)
    if _has_site(pattern):
        return _spelled(pattern, url, f"{parts.scheme}://{parts.netloc}{parts.path}")
    return _spelled(pattern, url, _below_prefix(url, app_url) or parts.path)


def match_address(pattern: str, url: str, app_url: str) -> re.Match[str] | None:
    """Match `url`, with or without the app's prefix if the pattern spells that out."""
    path, mark, query = pattern.partition("?")
    plain = unquote(path + mark + query.replace("+", " "))
    found = wildcard(plain, address_as(pattern, url, app_url))
    if found is None and (prefix := _prefix(app_url)) and prefix in plain:
        return wildcard(plain, _spelled(pattern, url, urlsplit(url).path))
    return found


def match_page(pattern: str, url: str, app_url: str) -> re.Match[str] | None:
    """Match a tab's address. A path never names a page beside the prefix: that is another app's."""
    if pattern.startswith("/") and has_left_prefix(url, app_url):
        return None
    return match_address(pattern, url, app_url)


def has_left_prefix(url: str, app_url: str) -> bool:
    return origin_of(url) == origin_of(app_url) and _below_prefix(url, app_url) is None


def _prefix(app_url: str) -> str:
    return unquote(urlsplit(app_url).path).rstrip("/")


def _below_prefix(url: str, app_url: str) -> str | None:
    """The path of `url` after the app's prefix, or None if it does not lie below that."""
    prefix, path = _prefix(app_url).split("/"), urlsplit(url).path.split("/")
    if not is_own(url, app_url) or list(map(unquote, path[: len(prefix)])) != prefix:
        return None
    return "/" + "/".join(path[len(prefix) :])


def _has_site(pattern: str) -> bool:
    return bool(re.match(r"(https?|\*)://", pattern))


def _spelled(pattern: str, url: str, path: str) -> str:
    parts = urlsplit(url)
    query = f"?{parts.query}" if "?" in pattern.partition("#")[0] and parts.query else ""
    fragment = f"#{parts.fragment}" if "#" in pattern and parts.fragment else ""
    return unquote(path) + unquote(query.replace("+", " ")) + unquote(fragment)


def split_route(route: str) -> tuple[str | None, str]:
    found = re.fullmatch(r"([A-Z]+) +(.*)", route)
    return (found[1], found[2]) if found else (None, route)


def is_route(route: str, method: str, url: str, app_url: str) -> bool:
    wanted, pattern = split_route(route)
    return wanted in (None, method) and match_address(pattern, url, app_url) is not None


def json_difference(
    expected: Any, actual: Any, redact: Redactor, *, typed: bool = True, path: str = ""
) -> str | None:
    """The first difference, in words. Objects may have more fields, but lists no more items.

    Types count, except where there are none: in a form, for which `typed` is false, and in a
    value that a variable filled in.
    """
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            inner = f"{path}.{key}".lstrip(".")
            if key not in actual:
                return f"{inner} is missing"
            if difference := json_difference(value, actual[key], redact, typed=typed, path=inner):
                return difference
        return None
    if isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            return f"{path or 'it'} has {len(actual)} items, not {len(expected)}"
        found = (
            json_difference(one, other, redact, typed=typed, path=f"{path}[{i}]")
            for i, (one, other) in enumerate(zip(expected, actual, strict=True))
        )
        return next(filter(None, found), None)
    if _equal(expected, actual):
        return None
    if isinstance(expected, Untyped) and _spells(expected, actual):
        return None
    if not typed and isinstance(actual, str) and _spells(actual, expected):
        return None
    shown, wanted = (
        redact.cut(json.dumps(value, ensure_ascii=False), LONGEST_VALUE)
        for value in (actual, expected)
    )
    return f"{path or 'it'} is {shown}, not {wanted}"


def _equal(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _spells(text: str, value: Any) -> bool:
    """Whether `text` is how JSON writes `value`, which is not itself text."""
    try:
        return not isinstance(value, str) and _equal(json.loads(text), value)
    except (ValueError, RecursionError):
        return False


_NUMBER = re.compile(r"[^\w(+]*?([-−]?)[^\w(+]*?(\d(?:[\d.,'\s]*\d)?)[^\d]*")
_DOTS = "•●*"
_PHONE_DIGITS = 7
"""From this length on, digits may be a phone number, whose prefix a mask adds or drops."""


def is_secret(session: Session, field: Candidate, value: str) -> bool:
    """Whether a message must leave out what the field holds: a part of a secret is not masked."""
    return field.attributes.get("type") == "password" or session.run_context.redact(value) != value


def is_formatted(typed: str, held: str, before: str) -> bool:
    """Whether `held` is `typed` as a mask or a format shows it. `before` is what it held before."""
    if typed.split() == held.split():
        return True
    wanted, actual = _essence(typed), _essence(held)
    if not typed.strip():
        return held != before or not actual.strip("0")  # a mask leaves its frame
    if not wanted:
        return "".join(typed.split()) in held
    dotted = "".join("." if char in _DOTS else _essence(char) for char in held)
    if "." in dotted and re.fullmatch(dotted, wanted):
        return True
    if _is_same_phone(typed, wanted, actual):
        return True
    if wanted.isdecimal() and (values := _values(typed)) and (shown := _values(held)):
        by_digits = typed.isdecimal() and wanted.lstrip("0") == actual.lstrip("0")  # cents first
        return by_digits or any(_rounds_to(one, other) for one in values for other in shown)
    if wanted == actual:
        return True
    if held == before:
        return False
    remaining = iter(actual)
    return all(char in remaining for char in wanted)


def is_rest_of(typed: str, held: str) -> bool:
    """Whether the field is empty, or holds only what came after the last separator."""
    return held.strip() in ("", re.split(r"[,;\s]", typed)[-1], re.split(r"[,;]\s*", typed)[-1])


def _essence(text: str) -> str:
    """Its letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _is_same_phone(typed: str, wanted: str, actual: str) -> bool:
    if not wanted.isdecimal() or min(len(wanted), len(actual)) < _PHONE_DIGITS or typed[0] == "-":
        return False
    dropped = typed.startswith("+") and wanted.endswith(actual.lstrip("0"))
    return dropped or actual.endswith(wanted.lstrip("0"))


def _values(text: str) -> set[Decimal]:
    """The numbers that a text can mean, with either a point or a comma as its decimal mark."""
    number = _NUMBER.fullmatch(text.strip())
    if number is None or re.search(r"[.,]$", text.strip()[: number.start(2)]):
        return set()
    sign = "-" if number[1] else ""
    values = set()
    for mark, group in (".,", ",."):
        whole, _, fraction = number[2].partition(mark)
        grouped = re.fullmatch(
            rf"\d+|\d{{1,3}}(?:[{group}'\s]\d{{2,3}})*[{group}'\s]\d{{3}}", whole
        )
        if grouped and (fraction.isdecimal() or not fraction):
            values.add(Decimal(f"{sign}{_essence(whole)}.{fraction}0"))
    return values


def _rounds_to(typed: Decimal, shown: Decimal) -> bool:
    return abs(typed - shown) <= Decimal("0.005")
