"""Who is reached by a change to a source file, statement by statement.

Imports, top-level definitions and new routes are compared first, and each is followed to its users.
The lines that still differ then reach the tests that ran their function, or that loaded the file.
"""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from runner.coverage.syntax.outline import Definition, Import, Outline, indentation
from triage.selection.imports import ImportEffects
from triage.selection.map import Map
from triage.selection.names import Names
from triage.selection.tree import SourceTree
from triage.selection.uses import Use, loaders, of_hunks, of_route
from triage.vcs.diff import Hunk


class CodeChange:
    def __init__(self, known: Map, tree: SourceTree, path: str, old: Outline, new: Outline) -> None:
        self._map, self._tree, self._names = known, tree, Names(known, tree)
        self._path, self._old, self._new = path, old, new
        self._old_rest, self._new_rest = set(old.code), set(new.code)
        """The lines that no comparison has accounted for yet."""

    def uses(self) -> Iterator[Use]:
        yield from self._imports()
        yield from self._routes()
        yield from self._definitions()
        yield from of_hunks(self._path, self._map.files[self._path], self._remaining_hunks())

    def _imports(self) -> Iterator[Use]:
        path, old, new = self._path, self._old, self._new
        before, after = ([each for each in side.imports if each.lines] for side in (old, new))
        self._old_rest.difference_update(*(each.lines for each in before))
        self._new_rest.difference_update(*(each.lines for each in after))
        if _shared_modules(before, after) != _shared_modules(after, before):
            yield loaders(self._map, path)
        for side, ours, others in ((old, before, after), (new, after, before)):
            effects = ImportEffects(self._map, self._tree, path, others, added=side is new)
            for each in (each for each in ours if each not in others):
                yield from effects.of(path, side, each)
                if each.member == "*":
                    yield loaders(self._map, path)
                elif each.name:
                    yield from self._names.added_or_removed(path, each, new, added=side is new)

    def _routes(self) -> Iterator[Use]:
        """Only new routes are understood, since any page may have a link to an old one."""
        before = [list(self._old.heading(route.lines).values()) for route in self._old.routes]
        for route in self._new.routes:
            if list(self._new.heading(route.lines).values()) not in before:
                self._new_rest.difference_update(route.lines)
                yield of_route(self._map, self._path, route)
                if route.name:
                    yield from self._names.mentions(self._path, route.name)

    def _definitions(self) -> Iterator[Use]:
        before, after = _by_name(self._old), _by_name(self._new)
        for name in sorted(before.keys() | after.keys()):
            was, now = before.get(name), after.get(name)
            if was and now:
                yield from self._redefined(was, now)
            elif only := was or now:
                (self._old_rest if was else self._new_rest).difference_update(only.lines)
                if only.kind != "type":
                    yield from self._names.added_or_removed(
                        self._path, only, self._new, added=was is None
                    )

    def _redefined(self, was: Definition, now: Definition) -> Iterator[Use]:
        """Follow a changed value, or a function's changed parameters. Bodies are compared later."""
        old_heading = self._old.heading(was.lines)
        # A table of routes has not changed if it only gained some.
        new_heading = {n: x for n, x in self._new.heading(now.lines).items() if n in self._new_rest}
        if list(old_heading.values()) == list(new_heading.values()):
            return
        self._old_rest.difference_update(old_heading)
        self._new_rest.difference_update(new_heading)
        if was.kind == now.kind == "type":
            return
        if was.public != now.public:
            yield from self._names.added_or_removed(
                self._path, now if now.public else was, self._new, added=now.public
            )
        callers = self._callers(was) if was.kind == now.kind == "function" else None
        if callers is None:
            yield from self._names.users(self._path, was)
        else:
            yield Use(callers, f"runs {self._path}:{was.lines.start}")

    def _callers(self, function: Definition) -> int | None:
        body = next((each for each in self._old.bodies if each.lines[0] in function.lines), None)
        # Of an expression, only the lines of an inner function may have been measured.
        if body is None or not body.is_block or body.lines[-1] < function.lines[-1] - 1:
            return None
        mapped = self._map.files[self._path].functions
        return next((x.ran for x in mapped if range(x.first, x.last + 1) == body.lines), None)

    def _remaining_hunks(self) -> Iterator[Hunk]:
        old, new = sorted(self._old_rest), sorted(self._new_rest)
        old_text, new_text = [self._old.lines[n] for n in old], [self._new.lines[n] for n in new]
        differences = SequenceMatcher(None, old_text, new_text).get_opcodes()
        for kind, first, stop, new_first, new_stop in differences:
            added = tuple(new_text[new_first:new_stop])
            if kind == "insert":
                # Lines may be left out around it, so it joins the neighbour in its own block.
                joins_next = stop < len(old) and indentation(old_text[stop]) == indentation(
                    added[0]
                )
                previous = old[first - 1] if first else 0
                yield Hunk(old[stop] if joins_next else previous + 1, new[new_first], (), added)
            elif kind != "equal":
                removed = tuple(self._old.lines[old[first] : old[stop - 1] + 1])
                yield Hunk(old[first], 0, removed, added)


def _by_name(outline: Outline) -> dict[str, Definition]:
    """A name that is defined twice is left out, so its lines count as any others."""
    counts = Counter(each.name for each in outline.definitions)
    return {each.name: each for each in outline.definitions if counts[each.name] == 1}


def _shared_modules(ours: list[Import], others: list[Import]) -> list[str]:
    """Return the modules that both lists have, in the order in which `ours` loads them."""
    shared = {each.module for each in others}
    return list(dict.fromkeys(each.module for each in ours if each.module in shared))
