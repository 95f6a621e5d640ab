"""Reads the file that the app's processes print to."""

import re
from dataclasses import dataclass
from pathlib import Path

LOG_LIMIT = 40_000
TAIL_LINES = 15
COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
_LONG_STACK = re.compile(r"^((?:[ \t]+at .*\n){3})(?:[ \t]+at .*\n?)+", re.MULTILINE)


@dataclass(frozen=True)
class Log:
    path: Path

    def size(self) -> int:
        return self.path.stat().st_size

    def line_start(self, size: int) -> int:
        """Where the line begins that was being written at this size. A cut could halve a secret."""
        with self.path.open("rb") as file:
            start = file.seek(max(size - LOG_LIMIT, 0))
            return start + file.read(size - start).rfind(b"\n") + 1

    def read(self, start: int = 0, end: int | None = None) -> str:
        """The stretch between two sizes; of a long one, its last whole lines."""
        end = self.size() if end is None else end
        with self.path.open("rb") as file:
            if end - start > LOG_LIMIT:
                file.seek(end - LOG_LIMIT)
                file.readline()
            else:
                file.seek(start)
            return COLOUR.sub(b"", file.read(max(end - file.tell(), 0))).decode(errors="replace")


def tail(log: str) -> list[str]:
    """Return the last lines of a log, which are likely to say what went wrong.

    Node and Java print an error before its stack, so only the top of such a stack is kept.
    """
    return _LONG_STACK.sub(r"\1", log).splitlines()[-TAIL_LINES:]
