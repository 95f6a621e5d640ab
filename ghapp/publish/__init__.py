"""Turns a result into what a team sees: the check, the fix pull request and the chat message."""

from ghapp.publish.check import ACCEPT, APPROVE, RERUN, RUN_ALL, Check
from ghapp.publish.fix_pull import close_fix, open_fixes
from ghapp.publish.publisher import Destinations, Published, publish, tell_of_no_result
from ghapp.publish.subject import Links, Subject

__all__ = [
    "ACCEPT",
    "APPROVE",
    "RERUN",
    "RUN_ALL",
    "Check",
    "Destinations",
    "Links",
    "Published",
    "Subject",
    "close_fix",
    "open_fixes",
    "publish",
    "tell_of_no_result",
]
