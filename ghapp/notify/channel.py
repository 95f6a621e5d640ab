"""What every kind of channel can do, and when a failed send may be repeated."""

from collections.abc import Callable
from typing import Protocol, Self, TypeVar

from pydantic import BaseModel
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
)

from ghapp.github import Timeouts
from ghapp.notify.message import Message

T = TypeVar("T")


class Posted(BaseModel):
    """Where a message is, on a channel that can edit it and reply to it."""

    channel: str
    ts: str


class Channel(Protocol):
    def post(self, message: Message, key: str, under: Posted | None = None) -> Posted | None:
        """Send it once. `key` is the same whenever the same thing is being said."""

    def edit(self, posted: Posted, message: Message) -> bool:
        """False if there is no such message to edit."""


class ChatError(Exception):
    def __init__(
        self, message: str, *, retry_after: float | None = None, maybe_sent: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """None: trying again cannot help."""
        self.maybe_sent = maybe_sent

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
    """What is not `repeatable` is sent again only if it surely did not arrive."""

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
