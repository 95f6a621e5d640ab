"""ARIA snapshots, in Playwright's notation: a YAML list of roles with their names and children."""

import re
from typing import Any

from runner.errors import UserError
from runner.suite.variables import UnsetVariable, Variables, references, substitute
from runner.suite.yamlfile import parse_yaml


def snapshot_items(snapshot: str) -> list[Any]:
    """Return a snapshot's outermost items. Raises `ValueError` if it is not a list of some."""
    try:
        items = parse_yaml(snapshot.encode(), "").value
    except UserError as error:
        raise ValueError(f"is no ARIA snapshot: {error.message}") from None
    if not isinstance(items, list) or not items or not all(items):
        raise ValueError('must be a list of roles and names, such as `- heading "Orders"`')
    return items


def expanded(node: Any, variables: Variables) -> Any:
    """Fill in the variables, so that no value is read as a quote or as a regular expression.

    A backslash escapes a character both in a quoted name and in a regular expression. An element's
    plain text has no escapes, so with a variable it becomes a regular expression for all of it.
    """

    def value_of(name: str) -> str:
        if value := _escape(variables.value(name)):
            return value
        # To Playwright, an empty name matches any element.
        raise UnsetVariable(f"${{{name}}} is empty, so there is nothing to look for")

    def content(value: Any) -> Any:
        if not isinstance(value, str) or re.fullmatch("/.+/", value):
            return expanded(value, variables)
        text = variables.expand(value)
        return f"/^{_escape(text)}$/" if any(references(value)) else text

    if isinstance(node, list):
        return [expanded(item, variables) for item in node]
    if isinstance(node, dict):
        return {substitute(role, value_of): content(value) for role, value in node.items()}
    return substitute(node, value_of)


def _escape(text: str) -> str:
    return re.sub(r"[!-/:-@[-^`{-~]", r"\\\g<0>", " ".join(text.split()))
