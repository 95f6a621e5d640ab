"""Who notices that an import is added or removed, because of what loading the module does."""

import sys
from collections.abc import Iterator

from runner.coverage.styles import rules_of
from runner.coverage.syntax.outline import Import, Outline
from triage.selection.map import START_UP, Map
from triage.selection.tree import SourceTree
from triage.selection.uses import Use, loaders, of_route, of_rules

_ASSETS = (".json", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".woff2")
"""Importing one of these runs no code."""


class ImportEffects:
    """Follows the imports that only one version of the file at `path` has."""

    def __init__(
        self, known: Map, tree: SourceTree, path: str, kept: list[Import], *, added: bool
    ) -> None:
        self._map, self._tree, self._added = known, tree, added
        self._path, self._loaders = path, loaders(known, path)
        self._kept_modules = {each.module for each in kept}
        self._followed = {path, *(file for each in kept for file in tree.resolve(path, each))}

    def of(self, importer: str, outline: Outline, imported: Import) -> Iterator[Use]:
        files = self._tree.resolve(importer, imported)
        if not files and not self._is_for_its_name(importer, outline, imported):
            yield Use(self._loaders.who, f"loads {self._path}, which imports {imported.module}")
        for file in files:
            if file not in self._followed and not self._is_loaded_anyway(file):
                self._followed.add(file)
                yield from self._loading(file)

    def _is_for_its_name(self, importer: str, outline: Outline, imported: Import) -> bool:
        """A library cannot be read. One whose name is never used is there for its effects."""
        package = imported.module.partition(".")[0]
        if importer.endswith(".py") and package in sys.stdlib_module_names:
            return True
        uses = outline.mentions(imported.name) if imported.name else []
        return imported.module in self._kept_modules or not set(uses) <= set(imported.lines)

    def _is_loaded_anyway(self, path: str) -> bool:
        file = self._map.files.get(path)
        if not self._added or file is None or not file.measured:
            return False
        return bool(file.loaded & START_UP) or not self._loaders.who & ~file.loaded

    def _loading(self, path: str) -> Iterator[Use]:
        if path.endswith(_ASSETS):
            return
        if (rules := rules_of(path, self._tree.new_text(path))) is not None:
            yield from of_rules(self._map, path, [], rules)
            return
        outline = self._tree.new_outline(path)
        if outline is None or not outline.only_declares():
            yield Use(self._loaders.who, f"loads {self._path}, which imports {path}")
            return
        yield from (of_route(self._map, path, route) for route in outline.routes)
        for each in outline.imports:
            if each.lines:
                yield from self.of(path, outline, each)
