"""Reads a style sheet as rules, each with the tokens that a page needs for it to apply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tinycss2

MAX_CHARACTERS = 1_000_000
_GROUPS = ("media", "supports", "container")
_REUSES_RULES = re.compile(r"@apply|@extend|composes\s*:|:not\([^)]*&|@at-root|&[\w-]")
"""With these, a rule can apply to elements that its own selector does not match."""


@dataclass(frozen=True)
class Rule:
    text: str
    """With the conditions around it, and without comments."""
    selectors: tuple[frozenset[str], ...] = (frozenset(),)
    """The tokens that each selector needs. One that needs none may apply to any page."""


def rules_of(file: str, text: str) -> list[Rule] | None:
    """Return None unless the file is plain CSS, whose selectors reach the page as written."""
    is_plain = file.endswith(".css") and not _REUSES_RULES.search(text)
    if not is_plain or len(text) > MAX_CHARACTERS:
        return None
    try:
        nodes = tinycss2.parse_stylesheet(text.removeprefix("\ufeff"), True, True)
        return list(_rules(nodes, ""))
    except (ValueError, TypeError, RecursionError):
        return None


def classes_in(text: str) -> set[str]:
    """Return the class names in a style sheet's selectors, each with its dot."""
    parts = re.findall(r"([^{};]*)([{};]|$)", re.sub(r"(?s)/\*.*?(\*/|$)", "", text))
    selectors = (part for part, end in parts if end == "{" and not part.lstrip().startswith("@"))
    return {name for selector in selectors for name in re.findall(r"\.[^\W\d][\w-]*", selector)}


def _rules(nodes: list[Any], around: str) -> Iterator[Rule]:
    for node in nodes:
        if node.type == "error":
            raise ValueError(node.message)
        if node.type == "qualified-rule":
            yield Rule(around + node.serialize(), tuple(_selectors(node.prelude)))
        elif node.lower_at_keyword in _GROUPS and node.content is not None:
            condition = f"@{node.at_keyword}{tinycss2.serialize(node.prelude)}"
            yield from _rules(
                tinycss2.parse_rule_list(node.content, True, True), around + condition
            )
        else:
            yield Rule(around + node.serialize())


def _selectors(prelude: list[Any]) -> Iterator[frozenset[str]]:
    """Whatever stands in brackets, as in `:not(.open)`, is not needed."""
    needed: set[str] = set()
    before = " "
    for token in prelude:
        if token == ",":
            yield frozenset(needed)
            needed = set()
        elif token.type == "hash":
            needed.add(f"#{token.value}")
        elif token.type == "ident" and before == ".":
            needed.add(f".{token.value}")
        elif token.type == "ident" and before != ":":
            needed.add(token.value)
        elif token == "|":  # what came before it was a namespace, and no tag
            needed = set()
        before = token.value if token.type == "literal" else " "
    yield frozenset(needed)
