"""Whether what a field holds is the value that was typed, allowing for masks and formatting."""

import re
import unicodedata
from decimal import Decimal

from runner.page.answers import Candidate
from runner.play.session import Session

_NUMBER = re.compile(r"[^\w(+]*?([-−]?)[^\w(+]*?(\d(?:[\d.,'\s]*\d)?)[^\d]*")
_DOTS = "•●*"
_PHONE_DIGITS = 7
"""From this length on, digits may be a phone number, whose prefix a mask adds or drops."""


def is_secret(session: Session, field: Candidate, value: str) -> bool:
    """Whether a message must leave out what the field holds: a part of a secret is not masked."""
    return field.attributes.get("type") == "password" or session.stage.redact(value) != value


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
