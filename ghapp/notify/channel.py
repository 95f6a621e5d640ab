"""A chat message in plain text, the interface of a channel, and retries for sending to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self, TypeVar

from pydantic import BaseModel
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
)

from ghapp.github import Timeouts
from runner.report.plain_text import line, unlinked

MOST_LINES = 7
LINE_BYTES = 240


class Link(NamedTuple):
    label: str
    url: str


@dataclass(frozen=True)
class Section:
    heading: str
    """Our own words, which a channel may set in bold."""
    lines: Sequence[str] = ()
    links: Sequence[Link] = ()


@dataclass(frozen=True)
class Message:
    title: str
    sections: Sequence[Section] = ()
    links: Sequence[Link] = ()
    subtitle: str = ""
    most_sections: int = 6

    def fitted(self) -> "Message":
        """Cut the message to a size that fits any channel, saying what is left out."""
        sections = [
            replace(section, lines=_first_lines(section.lines))
            for section in self.sections[: self.most_sections]
        ]
        if left_out := len(self.sections) - len(sections):
            sections.append(Section(f"… and {left_out:,} more, which the report lists"))
        return Message(_inert(self.title), sections, self.links, _inert(self.subtitle))

    def __str__(self) -> str:
        message = self.fitted()
        parts = [[s.heading, *s.lines, *_link_lines(s.links)] for s in message.sections]
        paragraphs = [[message.title, message.subtitle], *parts, _link_lines(message.links)]
        return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs if lines)


def _first_lines(lines: Sequence[str]) -> list[str]:
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 1], f"… and {len(lines) - MOST_LINES + 1:,} more"]
    return [_inert(text) for text in lines]


def _inert(text: str) -> str:
    return line(unlinked(line(text)), LINE_BYTES)


def _link_lines(links: Sequence[Link]) -> list[str]:
    return [f"{link.label}: {link.url}" for link in links]


T = TypeVar("T")


class Posted(BaseModel):
    """Where a message is, on a channel that can edit it and reply to it."""

    channel: str
    ts: str


class Channel(Protocol):
    def post(self, message: Message, key: str, under: Posted | None = None) -> Posted | None:
        """Send a message, unless one with this `key` was sent already."""

    def edit(self, posted: Posted, message: Message) -> bool:
        """Replace a message. Return False if it is gone, or the channel cannot edit."""


class ChatError(Exception):
    """A channel refused a message, or could not be reached."""

    def __init__(
        self, message: str, *, retry_after: float | None = None, maybe_sent: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds to wait before the next try. None if trying again cannot help."""
        self.maybe_sent = maybe_sent
        self.code = ""
        """The service's own name for the error, if it gave one."""

    @classmethod
    def of_status(cls, status: int, said: str, retry_after: str | None = None) -> Self:
        if status == 429:
            wait = float(retry_after) if retry_after and retry_after.isdigit() else 0
            return cls("it kept asking us to slow down", retry_after=wait)
        if status >= 500:
            return cls(f"it answered {status}", retry_after=0, maybe_sent=True)
        return cls(said or f"it answered {status}")

    @classmethod
    def of_network(cls, error: Exception, connected: bool) -> Self:
        # Only the error's kind is told: its text may hold a webhook's address, which is a secret.
        what = "it did not answer" if connected else "it could not be reached"
        return cls(f"{what} ({type(error).__name__})", retry_after=0, maybe_sent=connected)


def retrying(send: Callable[[], T], timeouts: Timeouts, *, repeatable: bool) -> T:
    """Call `send` until it succeeds. Unless `repeatable`, stop if it may have arrived."""

    def worth_repeating(error: BaseException) -> bool:
        if not isinstance(error, ChatError) or error.retry_after is None:
            return False
        return repeatable or not error.maybe_sent

    def wait(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None) or 0
        return float(max(asked, timeouts.first_wait * 2 ** (state.attempt_number - 1)))

    stop = stop_after_attempt(timeouts.attempts) | stop_before_delay(timeouts.total)
    retry = retry_if_exception(worth_repeating)
    return Retrying(retry=retry, wait=wait, stop=stop, reraise=True)(send)
