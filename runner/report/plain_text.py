"""Plain text of a bounded size, in which nothing is a link."""

import re

JOINER = "\u2060"
"""Invisible, and enough to stop a renderer from recognising what it splits."""

_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Control characters, halves of surrogate pairs, and the marks that reorder what a reader sees.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_LINKS = re.compile(r"@(?=\w)|:(?=//)|www(?=\.)|\](?=\()", re.IGNORECASE)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", _COLOURS.sub("", text))


def clip(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8: no service says that it counts anything larger."""
    data = printable(text).encode()
    return data.decode() if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def line(text: str, size: int = 300) -> str:
    return clip(" ".join(text.split()), size)


def unlinked(text: str) -> str:
    """Looks the same, but no address in it is clickable and no `@name` is a mention."""
    return _LINKS.sub(rf"\g<0>{JOINER}", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def duration(seconds: float) -> str:
    if round(seconds, 1) < 10:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
