"""Reads Playwright's errors, which differ only in their text."""

import re

from playwright.async_api import Error


def reason_of(error: Error) -> str:
    """The first line of an error, without the name of the call that raised it."""
    line = error.message.partition("\n")[0]
    return line.partition(": ")[2] or line


def bad_browser_setting(error: Error) -> str | None:
    """What is wrong with a time zone, locale or permission, if that is what the error is about."""
    if re.search("timezone|locale|permission", error.message, re.IGNORECASE):
        return reason_of(error).rpartition("): ")[2]
    return None


def is_browser_missing(error: Error) -> bool:
    return "Executable doesn't exist" in error.message
