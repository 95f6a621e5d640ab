"""Words that every renderer uses for the same thing."""

import re
import shlex
from collections.abc import Sequence

from runner.result import Attempt, Finding, Heal, Request, TestResult, Weakening

UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
HOW_TO_ACCEPT = "a person can accept it with `intently check --accept-weakened`"
FOUND_BY = {
    "words": "its own words",
    "fingerprint": "the nearest fingerprint",
    "model": "the model",
}


def printable(text: str) -> str:
    """A page's text must not steer a terminal or break an XML file."""
    return UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def verdict(finding: Finding) -> str:
    if finding.confidence == "low":
        return f"not sure, perhaps {finding.cause}"
    return f"{finding.cause}, {finding.confidence} confidence"


def standing(weakening: Weakening) -> str:
    """Whether a weakening blocks, and why, or who accepted it."""
    if weakening.accepted:
        return f"accepted by {weakening.accepted_by}" if weakening.accepted_by else "accepted"
    facts = ["protected"] if weakening.protected else []
    if weakening.base_status:
        facts.append(f"base's version {weakening.base_status} here")
    return ", ".join([*facts, "blocks" if weakening.blocks else "does not block"])


def capped(lines: Sequence[str], most: int, rest: str = "in the report") -> list[str]:
    """The first `most` lines, and then how many are left out."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], f"… and {len(lines) - most:,} more {rest}".rstrip()]


def found_by(heal: Heal) -> str:
    used = f" ({heal.model}, {heal.tokens:,} tokens)" if heal.model else ""
    return FOUND_BY[heal.found_by] + used


def request_line(request: Request) -> str:
    return f"{request.method} {request.url} → {request.status or request.error or 'no answer'}"


def is_trouble(request: Request) -> bool:
    left = "ABORTED" in (request.error or "") or request.url.endswith("/favicon.ico")
    return not left and (request.status or 599) >= 400


def failing_attempt(test: TestResult) -> Attempt | None:
    return next((attempt for attempt in test.attempts if attempt.failure), None)


def rerun_command(test: TestResult) -> str:
    return shlex.join(["intently", "run", test.file, "--trace"])
