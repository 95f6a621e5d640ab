"""Which values are secret, and keeping them out of a test's steps."""

from collections.abc import Mapping
from typing import Any

from intently.authoring.walk import Written
from runner.browser.inspector import Candidate
from runner.evidence.secrets import declared_names
from runner.suite.project import Project
from runner.vocabulary import SECRET_FIELD

SHORTEST_VALUE = 8
"""A shorter one is replaced only where it is a key's whole value: it may be an ordinary word."""


def declared_secrets(project: Project) -> list[str]:
    """The names in the settings and in any test, valid or not."""
    return sorted(declared_names(project))


def takes_secret(field: Candidate) -> bool:
    """Also by its name: a password that is being shown is in a plain text field."""
    return field.attributes.get("type") == "password" or bool(SECRET_FIELD.search(field.name))


def with_names(written: Written, values: Mapping[str, str]) -> Written:
    """With `${name}` for each of the `values`."""

    def general(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: general(item) for key, item in value.items()}
        if isinstance(value, list):
            return [general(item) for item in value]
        for name, known in values.items() if isinstance(value, str) else ():
            if value == known or len(known) >= SHORTEST_VALUE:
                value = value.replace(known, "${" + name + "}")
        return value

    return {key: general(value) for key, value in written.items()}
