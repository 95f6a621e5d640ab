"""What a page is waiting for, and which of it a run has found to be polls and streams."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pending:
    """A request, or a message on a WebSocket, that is not fully answered yet."""

    name: str
    """For messages to the user, such as `GET /api/events`."""
    kind: Hashable
    """The same for each round of a poll, in this visit and in later ones."""
    started: float
    since: float
    """When the first of the back-to-back requests began, if this one continues a series."""
    owed: bool
    """The app owes an answer to it. Otherwise it may be a poll or a stream that never ends."""


@dataclass
class LongPolls:
    """What a run has learnt about the kinds of `Pending`. What is owed is awaited regardless."""

    late: set[Hashable] = field(default_factory=set)
    """No action waits for these again."""
    endless: Counter[Hashable] = field(default_factory=Counter)
    """In how many visits an absence gave up on each, since it last came to an end."""
    heartbeats: set[Hashable] = field(default_factory=set)
    """Messages that the page repeats by itself although nothing answers them."""
    prompt: set[Hashable] = field(default_factory=set)
    """Requests that have been answered within a second."""
    repeated: set[Hashable] = field(default_factory=set)
    """Requests that a page has sent again by itself."""

    def is_ordinary(self, signature: Hashable) -> bool:
        """Whether the run has shown that such a request is answered, and is no long poll."""
        return signature in self.prompt and signature not in self.repeated


def shape_of(content: str | bytes) -> int:
    """A hash that ignores numbers and ids, in which the rounds of a poll differ."""
    text = content if isinstance(content, str) else content.decode("latin-1")
    return hash(re.sub(r"\b(?=\w*\d)\w+|\b[a-f]{4}\b", "0", text[:2_000]))
