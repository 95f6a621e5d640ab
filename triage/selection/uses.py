"""Who used a changed line, style rule or route, according to the map."""

import sys
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from runner.coverage.styles import Rule
from runner.coverage.syntax.outline import Route, indentation
from runner.coverage.tokens import ANY_PATH, route_tokens
from triage.selection.map import Map, MappedFile, innermost
from triage.vcs.diff import Hunk


class Use(NamedTuple):
    who: int
    what: str
    """What they do, such as "runs shop/cart.py:41"."""


def loaders(known: Map, path: str) -> Use:
    file = known.files[path]
    return Use(file.loaded, f"{'loads' if file.measured else 'reads'} {path}")


def of_hunks(path: str, file: MappedFile, hunks: Iterable[Hunk]) -> Iterator[Use]:
    """For each hunk, yield who ran the innermost function that holds it, or who loaded the file."""
    for hunk in hunks:
        lines = hunk.old_lines
        least = min((indentation(line) for line in hunk.added if line.strip()), default=sys.maxsize)
        function = innermost(
            each
            for each in file.functions
            if each.first <= lines.start and lines.stop <= each.last + 1 and least > each.indent
        )
        if function:
            yield Use(function.ran, f"runs {path}:{hunk.old_start}")
        else:
            yield Use(file.loaded, f"loads {path}")


def of_rules(known: Map, path: str, old: list[Rule], new: list[Rule]) -> Iterator[Use]:
    """Yield who had elements that an added, removed or moved style rule can match."""
    for kind, first, stop, new_first, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            continue
        for rule in old[first:stop] + new[new_first:new_stop]:
            for tokens in rule.selectors:
                shown = " ".join(sorted(tokens)) or "a page"
                yield Use(known.having(tokens), f"shows {shown}, which {path} styles")


def of_route(known: Map, path: str, route: Route) -> Use:
    who = known.having(route_tokens(route.path)) | known.having([ANY_PATH])
    return Use(who, f"may request {route.path}, a new route in {path}")
