"""What the operator gives one repository's commands and tests."""

from pathlib import Path
from typing import Literal

from runner.suite.model import Name, Written
from runner.suite.validation import validate
from runner.suite.yamlfile import parse_yaml


class Variables(Written):
    version: Literal["1"] = "1"
    env: dict[Name, str] = {}
    secrets: dict[Name, str] = {}
    """As `env`, but kept out of every output."""
    notify: dict[Name, str] = {}
    """The secrets that the `notify` settings name. No command or test gets these."""


def find_file(home: Path, *names: str) -> Path | None:
    """Return `repositories/OWNER/NAME.yaml` for the first name that has one, in any letter case."""
    files = (home / "repositories").glob("*/*.yaml")
    by_name = {f"{file.parent.name}/{file.stem}".lower(): file for file in files}
    return next((by_name[name.lower()] for name in names if name.lower() in by_name), None)


def read_variables(home: Path, *names: str) -> Variables:
    file = find_file(home, *names)
    return validate(Variables, parse_yaml(file.read_bytes(), str(file))) if file else Variables()
