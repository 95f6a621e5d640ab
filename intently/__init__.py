"""Plain-language browser tests whose green can be trusted and whose red comes with evidence.

The names in `__all__` are the Python API. Each function does what the command of its name does.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from intently.api.auditing import audit
    from intently.api.checking import check
    from intently.api.reading import lint, select
    from intently.api.running import run
    from runner.errors import UserError
    from runner.result import Result, TestResult

__all__ = ["Result", "TestResult", "UserError", "audit", "check", "lint", "run", "select"]

# Imported when first used, so that `intently --help` does not wait for Playwright.
_HOMES = {
    "run": "intently.api.running",
    "check": "intently.api.checking",
    "audit": "intently.api.auditing",
    "select": "intently.api.reading",
    "lint": "intently.api.reading",
    "Result": "runner.result",
    "TestResult": "runner.result",
    "UserError": "runner.errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'intently' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
