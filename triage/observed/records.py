"""Guesses from a file's name what it is for: seed data, a document or a unit test."""

import posixpath
import re

from triage.policy.wording import words
from triage.vcs.checkout import Checkout
from triage.vcs.source import is_prose

TABLES = (".csv", ".tsv", ".ndjson", ".jsonl", ".sqlite", ".sqlite3", ".db")
STRUCTURED = (".json", ".yaml", ".yml", ".toml", ".xml", ".sql", ".txt", ".json5")
_SEEDS = {"seed", "seeder", "fixture", "factory", "factorie", "testdata"}
_STORES = {"data", "db", "database", "record", "dump", "mock", "sample", "demo"}
_NOT_RECORDS = {"locale", "i18n", "translation", "lang", "config", "setting", "schema", "package"}


_TEST_FILE = re.compile(r"(?:^|[/._-])(?:tests?|specs?|e2e|stories)[/._-]|^\.git", re.IGNORECASE)


def may_be_unread(file: str) -> bool:
    """Whether a file is named like a document or a unit test. Only a revert makes it a suspect."""
    return is_prose(file) or _TEST_FILE.search(file) is not None


def is_records(file: str, head: Checkout) -> bool:
    """Whether a file holds the data that the app starts with."""
    named = {word.removesuffix("s") for word in words(file)}
    if named & _NOT_RECORDS:
        return False
    if file.endswith(TABLES) or named & _SEEDS or file in _seeders(head):
        return True
    if named & {"sample", "demo", "mock"} and "data" in named:
        return True
    loaders = [head.project.settings.app.reset or "", *map(head.text, _seeders(head))]
    loaded = any(posixpath.basename(file) in loader for loader in loaders)
    return file.endswith(STRUCTURED) and (loaded or bool(named & _STORES))


def _seeders(head: Checkout) -> set[str]:
    """The files that `reset` names and `start` does not."""
    app = head.project.settings.app
    reset, start = (
        {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", command or "")}
        for command in (app.reset, app.start)
    )
    return (reset - start) & head.files
