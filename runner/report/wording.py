"""The old home of these names, until their importers have moved."""

from runner.report.plain_text import capped, printable
from runner.report.view import HOW_TO_ACCEPT, failing_attempt, is_trouble, request_line, standing
from runner.report.view import cause_line as verdict

__all__ = [
    "HOW_TO_ACCEPT",
    "capped",
    "failing_attempt",
    "is_trouble",
    "printable",
    "request_line",
    "standing",
    "verdict",
]
