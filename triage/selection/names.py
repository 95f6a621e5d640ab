"""Who uses a top-level name.

Uses are found by searching for the word, so a template's count too. That misses code which finds a
name without spelling it, such as a framework that reads its settings. Where a file may be used
like that, its names count as used by all who load it.
"""

import posixpath
import re
from collections.abc import Iterator

from runner.coverage.reads import folder_of
from runner.coverage.syntax import PARSED
from runner.coverage.syntax.outline import Definition, Import, Outline
from triage.selection.map import Map
from triage.selection.tree import SourceTree, module_word
from triage.selection.uses import Use, loaders

_LISTS_OWN_NAMES = re.compile(r"\b(globals|locals|vars|eval)\(|sys\.modules|_object\(__name__")
_COMPOSED_NAME = re.compile(r"""[}*"'`]\.json\b""")
_IMPORT_LINE = re.compile(r"\s*(from|import)\s")


class Names:
    """Follows each name of each file once, so one instance serves one changed file."""

    def __init__(self, known: Map, tree: SourceTree) -> None:
        self._map, self._tree = known, tree
        self._followed: set[tuple[str, str]] = set()

    def added_or_removed(
        self, path: str, named: Definition | Import, new: Outline, *, added: bool
    ) -> Iterator[Use]:
        """Yield who is reached by a name that comes or goes, besides lines that change too."""
        name = named.name
        yield from self._everywhere(name) if new.is_global else self.mentions(path, name)
        if new.is_global or not named.public:
            return
        imported = any(
            _takes(each, name, self._tree.new_text(file))
            for file, each in self._tree.importers(path)
        )
        used = imported or any(line not in named.lines for line in new.mentions(name))
        if added and used:
            is_understood = not self._is_used_whole(path)
        else:
            is_understood = not imported and self._is_used_by_name(path)
        if not is_understood:
            yield Use(
                self._map.files[path].loaded, f"loads {path}, where `{name}` may be looked up"
            )

    def users(self, path: str, named: Definition) -> Iterator[Use]:
        """Yield who ran old code that uses a definition."""
        outline = self._tree.old_outline(path)
        if not named.public:
            yield from self.mentions(path, named.name)
        elif named.name == "default" or named.name.startswith("__") or outline is None:
            yield loaders(self._map, path)
        elif outline.is_global or self._is_used_by_name(path):
            yield from self._everywhere(named.name)
        else:
            yield loaders(self._map, path)

    def users_of_data(self, path: str) -> list[Use] | None:
        """Return who uses a JSON file that scripts import, or None if it may be found otherwise."""
        importers, folder = (
            self._tree.importers(path, old=True),
            self._map.files.get(folder_of(path)),
        )
        if not importers or not all(each.name and each.lines for _, each in importers):
            return None
        lines = (line for found in self._tree.old_files_with("json").values() for line in found)
        if folder is None or folder.loaded or any(map(_COMPOSED_NAME.search, lines)):
            return None
        uses = list(self._everywhere(posixpath.basename(path)))
        for file, each in importers:
            if outline := self._tree.old_outline(file):
                uses += self._through_import(file, outline, each)
        return uses

    def mentions(self, path: str, name: str) -> Iterator[Use]:
        """Yield who ran an old line of the file that has the name, or code that depends on one."""
        if (path, name) in self._followed:
            return
        self._followed.add((path, name))
        file = self._map.files.get(path)
        is_code = file and file.measured and path.endswith(PARSED)
        if not file or not is_code or not (outline := self._tree.old_outline(path)):
            yield Use(file.loaded if file else self._map.every_test, f"may use `{name}` in {path}")
            return
        for line in outline.mentions(name):
            imports = [each for each in outline.imports if line in each.lines]
            around = next((each for each in outline.definitions if line in each.lines), None)
            if function := file.function_at(line):
                yield Use(function.ran, f"uses `{name}` at {path}:{line}")
            elif imports:
                for each in (each for each in imports if each.member == name):
                    yield from self._through_import(path, outline, each)
            elif around is None:
                yield Use(file.loaded, f"uses `{name}` at {path}:{line}")
            elif around.name != name and around.kind != "type":
                yield from self.users(path, around)

    def _everywhere(self, name: str) -> Iterator[Use]:
        for file in self._tree.old_files_with(name):
            yield from self.mentions(file, name)

    def _through_import(self, path: str, outline: Outline, imported: Import) -> Iterator[Use]:
        """A file that imports a name and does not use it hands it on, perhaps to a framework."""
        yield from self.mentions(path, imported.name)
        if imported.public and set(outline.mentions(imported.name)) <= set(imported.lines):
            yield loaders(self._map, path)

    def _is_used_by_name(self, path: str) -> bool:
        """Whether other code seems to reach the file's names only by spelling them.

        A framework's settings and pages do not pass. Either no file imports them, or they have
        values that nothing mentions.
        """
        outline, importers = self._tree.old_outline(path), self._tree.importers(path, old=True)
        if outline is None or self._is_used_whole(path):
            return False
        has_views = any(outline.lines[each.lines[0]].strip()[0] == "@" for each in outline.routes)
        values = [each for each in outline.definitions if each.kind == "value" and each.public]
        return bool(importers or has_views) and all(
            value.name.startswith("__")
            or any(line not in value.lines for line in outline.mentions(value.name))
            or any(_takes(each, value.name, self._tree.old_text(file)) for file, each in importers)
            for value in values
        )

    def _is_used_whole(self, path: str) -> bool:
        """Whether code can go through all of the file's names, as `getattr(module, name)` does."""
        return bool(_LISTS_OWN_NAMES.search(self._tree.old_text(path))) or any(
            each.member == "*"
            or (each.member in ("", module_word(path)) and self._passes_on(file, each.name))
            for file, each in self._tree.importers(path, old=True)
        )

    def _passes_on(self, path: str, module: str) -> bool:
        """Whether a file has the name of a module other than in `module.name`."""
        outline = self._tree.old_outline(path)
        if outline is None or not module:
            return False
        alone = re.compile(rf"""(?<![\w."'/]){re.escape(module)}(?![\w"'/]|\.(?!__)\w)""")
        lines = (outline.lines[number] for number in outline.mentions(module))
        return any(alone.search(line) and not _IMPORT_LINE.match(line) for line in lines)


def _takes(imported: Import, name: str, text: str) -> bool:
    """Whether an import in `text` takes the name, or a module in which the text looks it up."""
    return imported.member == name or f"{imported.name}.{name}" in text
