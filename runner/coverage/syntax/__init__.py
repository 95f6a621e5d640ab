"""Parses Python, JavaScript and TypeScript into what selection needs to know of a file."""

from runner.coverage.syntax.javascript import JAVASCRIPT, outline_javascript
from runner.coverage.syntax.outline import Outline
from runner.coverage.syntax.python import outline_python

PARSED = (".py", *JAVASCRIPT)
MAX_CHARACTERS = 500_000


def outline_of(file: str, text: str) -> Outline | None:
    """Return None for another language, a very large file, or one with a syntax error."""
    if not file.endswith(PARSED) or len(text) > MAX_CHARACTERS:
        return None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return outline_python(text) if file.endswith(".py") else outline_javascript(file, text)
