"""Helpers that make untrusted text safe to print, cut it to size, and word numbers."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

JOINER = "\u2060"
"""An invisible character. Put inside an address or a mention, it stops that from being a link."""

# Colour codes, the marks that reorder what a reader sees, and the first half of a Windows line end.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\u202a-\u202e\u2066-\u2069]|\r(?=\n)")
# Control characters, halves of surrogate pairs, and the two characters that XML also forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LINKS = re.compile(r"@(?=\w)|:(?=//)|www(?=\.)|\](?=\()", re.IGNORECASE)


def printable(text: str) -> str:
    """Remove or replace the characters that could steer a terminal or break an XML file."""
    return _UNPRINTABLE.sub("\ufffd", _INVISIBLE.sub("", text))


def clip(text: str, size: int) -> str:
    """Cut printable text to `size` bytes of UTF-8, which also fits a limit in characters."""
    data = printable(text).encode()
    return data.decode() if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def line(text: str, size: int = 300) -> str:
    """Put text on one line of at most `size` bytes."""
    return clip(" ".join(text.split()), size)


def unlinked(text: str) -> str:
    """Return text that looks the same, in which no address is a link and no `@name` a mention."""
    return _LINKS.sub(rf"\g<0>{JOINER}", text)


def capped(lines: Sequence[str], most: int, rest: str = "in the report") -> list[str]:
    """Return the first `most` lines, and then a line that says how many are left out."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], f"… and {len(lines) - most:,} more {rest}".rstrip()]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def moment(at: datetime) -> str:
    """Such as "3 Mar 2027, 09:00", in UTC."""
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M}"


def duration(seconds: float) -> str:
    if round(seconds, 1) < 10:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
