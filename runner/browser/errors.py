"""The app's errors: uncaught exceptions in its own scripts, and its 5xx answers."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from runner.requests import is_own
from runner.result import AppError, Failure

KEY = "errors"
"""The `key` of a failure that the `errors` setting caused."""
DIED = "app.start"
"""The `key` of a failure that the app's death caused."""

_FRAME = re.compile(r"^(?:\s+at .*?|[^\s@]*@)((?:blob:)?https?://\S+?):\d+:\d+\)?$", re.MULTILINE)
"""A frame of a stack, as Chromium writes it, or as Firefox and WebKit do."""
_CHANGING = re.compile(
    r"""
    https?://[^/\s]+                            # an origin
    | \?[^\s'")]+=[^\s'")]*                     # a query
    | (?<=[-.])[\w-]{8,}(?=\.(?:m?js|css)\b)    # a bundle's hash
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | \b(?=\w*\d)\w+                            # a number, or an id that has a digit
    | (?<![\w$'"/.])[A-Za-z_$][\w$]?(?=[.(]|\ is\ (?:not|undefined|null))  # a minified name
    """,
    re.VERBOSE,
)


def fingerprint(text: str) -> str:
    """An error's text, without the parts that differ between runs and between commits."""
    return _CHANGING.sub("#", text)


def is_own_exception(stack: str, thrown_at: str, app_url: str) -> bool:
    """Whether a script of the app is in the stack. One that names no script counts as the app's."""
    scripts = _FRAME.findall(stack) or [thrown_at]
    return any(is_own(url, app_url) or not _is_web_address(url) for url in scripts)


def _is_web_address(url: str) -> bool:
    return url.removeprefix("blob:").startswith(("http://", "https://"))


def server_error(step: int, method: str, url: str, status: int) -> AppError:
    return AppError(step=step, kind="5xx", text=f"{method} {urlsplit(url).path} answered {status}")


def distinct(errors: Iterable[AppError]) -> list[AppError]:
    """The first of each, in the order of the steps."""
    first: dict[str, AppError] = {}
    for error in sorted(errors, key=lambda error: error.step):
        first.setdefault(fingerprint(error.text), error)
    return list(first.values())


def failure_of(error: AppError) -> Failure:
    message = str(error)
    return Failure(
        kind="error", message=message[0].upper() + message[1:], key=KEY, actual=error.text
    )
