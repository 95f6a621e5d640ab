"""Writes GitHub's Markdown, in which others' text cannot mention, link, close or be HTML."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import quote

from runner.report.plain_text import JOINER, clip, line, unlinked

T = TypeVar("T")

_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|^[-+=]|!$")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# GitHub finds these in the rendered page, where a backslash is already gone.
_REFERENCES = re.compile(r"#(?=\d)|GH(?=-\d)|:(?=[\w+-]+:)", re.IGNORECASE)


def prose(text: str, size: int = 400) -> str:
    """Escape text and put it on one line. The only markup that survives is a pair of backticks."""
    parts = _SPAN.split(line(text, size))
    return "".join(code(part, size) if n % 2 else _escape(part) for n, part in enumerate(parts))


def _escape(text: str) -> str:
    inert = _REFERENCES.sub(rf"\g<0>{JOINER}", unlinked(text))
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", inert))


def code(text: str, size: int = 300) -> str:
    text = line(text, size).strip() or " "
    ticks = _more_backticks(text, 1)
    gap = " " if "`" in text else ""
    if len(ticks) > 2:  # at the start of a line, three would open a block
        return code(text.replace("`", "'"), size)
    return f"{ticks}{gap}{text}{gap}{ticks}"


def block(text: str, language: str = "text", size: int = 1500) -> str:
    text = clip(text, size).removesuffix("\n")
    fence = _more_backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _more_backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def link(label: str, url: str | None) -> str:
    """Make a link, if there is an address. `label` is already Markdown."""
    return f"[{label}]({quote(url, safe=':/?#&=%+@,;~')})" if url else label


def folded(title: str, body: str) -> str:
    """Make a section that starts closed. `title` is not escaped, so it must be our own words."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def some(items: Sequence[T], show: Callable[[T], str], size: int, gap: str = "\n") -> str:
    """Show as many of `items` as fit in about `size` bytes, and say how many did not."""
    shown: list[str] = []
    for text in map(show, items):
        size -= len(text.encode()) + len(gap)
        if size < 0:
            break
        shown.append(text)
    left_out = len(items) - len(shown)
    rest = f"… and {left_out:,} more, which the report lists." if left_out else None
    return paragraphs(gap.join(shown), rest)


def bullets(items: Sequence[T], show: Callable[[T], str], size: int = 2000) -> str:
    return some(items, lambda item: f"- {show(item)}", size)
