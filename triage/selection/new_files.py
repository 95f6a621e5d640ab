"""Who can find a file that the map's commit does not have.

The changed lines that import or name it reach their own tests. Unchanged code can find it in three
ways: by a name that it always looked for, by listing its folder, or by a request for its address.
"""

import posixpath

from runner.coverage.reads import folder_of
from runner.coverage.syntax import PARSED
from triage.selection.map import Map
from triage.selection.tree import SourceTree
from triage.selection.uses import Use


def finders(known: Map, tree: SourceTree, path: str) -> list[Use] | None:
    """Return who can find the file without running a changed line, or None if anyone may."""
    name = posixpath.basename(path)
    requests = Use(known.having([f"/{name}"]), f"requests {name}, which is new")
    if tree.importers(path, old=True):  # it takes the place of another module
        return None
    if _is_imported(known, tree, path, {path}):
        return [requests]
    folder = folder_of(path)
    while folder not in known.files and folder != "./":
        folder = folder_of(folder)
    if folder not in known.files:
        return None
    # A tool may look for a name of its own, as for its settings or a template to override.
    is_aside = path.endswith(PARSED) and folder != "./" and _is_unused(known, folder)
    if is_aside or _is_named(known, tree, path, {path}):
        return [requests, Use(known.files[folder].loaded, f"lists {folder} and finds {name}")]
    return None


def _is_unused(known: Map, folder: str) -> bool:
    """Whether the app uses nothing in a folder, such as that of the unit tests."""
    return not any(file.loaded for name, file in known.files.items() if name.startswith(folder))


def _is_imported(known: Map, tree: SourceTree, path: str, visited: set[str]) -> bool:
    importers = [file for file, _ in tree.importers(path)]
    return any(_is_in_use(known, tree, file, visited) for file in importers)


def _is_named(known: Map, tree: SourceTree, path: str, visited: set[str]) -> bool:
    """Whether the change has an end of the path, such as `cart/row.html`, that no file had."""
    parts = path.split("/")
    for ending in ("/".join(parts[first:]) for first in range(len(parts))):
        if any(_is_in_use(known, tree, file, visited) for file in tree.changes_that_add(ending)):
            return not tree.old_files_with(ending)
    return False


def _is_in_use(known: Map, tree: SourceTree, path: str, visited: set[str]) -> bool:
    """A unit test or a changelog that names a file does not show how the app finds it."""
    if path in visited:
        return False
    if tree.is_new(path):
        visited.add(path)
        return _is_imported(known, tree, path, visited) or _is_named(known, tree, path, visited)
    return path in known.files and bool(known.files[path].loaded)
