"""The repository's source files at the map's commit and at head, and the imports between them."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from runner.coverage.syntax import PARSED, outline_of
from runner.coverage.syntax.outline import Import, Outline, whole_word
from triage.vcs.diff import FileChange
from triage.vcs.git import Repo

_GREP = ("grep", "-zIwF", "--full-name", "--no-color", "--no-line-number", "--no-column")
_MAY_IMPORT = re.compile(r"""\b(import|from|require)\b|^[\w\s,()"'./@~$\\-]*(#.*)?$""")
"""A line of an import, or one that may continue an import."""

MAX_LOOK_UPS = 300
"""Each takes a git process. A larger change is not worth the time, since it affects most tests."""


class CannotRead(Exception):
    """Git failed, or the change needs more than `MAX_LOOK_UPS` files and searches."""


class SourceTree:
    """Reads files only when asked. "Old" is the map's commit, and paths are the project's."""

    def __init__(
        self,
        repo: Repo,
        commit: str,
        folder: str,
        changes: Sequence[FileChange],
        files: Iterable[str],
    ) -> None:
        self._repo, self._commit, self._folder = repo, commit, folder
        self.changes = {change.path: change for change in changes}
        self._files = {*files, *(path for change in changes for path in change.paths)}
        self._look_ups = 0
        self.old_text = cache(self._read)
        self.old_files_with = cache(self._search)
        self.old_outline = cache(lambda path: outline_of(path, self.old_text(path)))
        self._changed_outline = cache(lambda path: outline_of(path, self.new_text(path)))

    def is_new(self, path: str) -> bool:
        return path in self.changes and self.changes[path].old_path is None

    def new_text(self, path: str) -> str:
        lines = self.old_text(path).split("\n")
        for hunk in reversed(self.changes[path].hunks if path in self.changes else ()):
            lines[hunk.old_start - 1 : hunk.old_lines.stop - 1] = hunk.added
        return "\n".join(lines)

    def new_outline(self, path: str) -> Outline | None:
        return self._changed_outline(path) if path in self.changes else self.old_outline(path)

    def changes_that_add(self, word: str) -> list[str]:
        """Return the changed files whose added lines have the word."""
        pattern = whole_word(word)
        return [path for path, text in self._added.items() if word in text and pattern.search(text)]

    def importers(self, path: str, *, old: bool = False) -> list[tuple[str, Import]]:
        """Return each import that may lead to the file, with the file that it stands in."""
        word = module_word(path)
        found = self.old_files_with(word).items()
        candidates = {file for file, lines in found if any(map(_MAY_IMPORT.search, lines))}
        candidates.update(() if old else self.changes_that_add(word))
        outline_at = self.old_outline if old else self.new_outline
        return [
            (file, each)
            for file in sorted(candidates - {path})
            if file.endswith(PARSED) and (outline := outline_at(file))
            for each in outline.imports
            if path in self.resolve(file, each)
        ]

    def resolve(self, importer: str, imported: Import) -> list[str]:
        """Return every file that an import may load. A library has none.

        The search paths and aliases are not known, so a name is matched with the ends of paths.
        """
        folder, module = posixpath.dirname(importer), imported.module
        if importer.endswith(".py"):
            dots = len(module) - len(module.lstrip("."))
            parts = [part for part in (*module.split("."), imported.member) if part]
            names = ["/".join(parts[:end]) for end in range(0 if dots else 1, len(parts) + 1)]
            start = posixpath.join(folder, *[".."] * (dots - 1)) if dots else None
        else:
            is_relative = module.startswith(".")
            name = module.partition("?")[0]
            names = [name if is_relative else re.sub(r"^([@~$#][\w-]*)?/|^#", "", name)]
            start = folder if is_relative else None
        found = [file for name in names for file in self._named(_module_name(name), start)]
        return [file for file in found if file.endswith(".py") == importer.endswith(".py")]

    def _named(self, name: str, start: str | None) -> list[str]:
        if start is not None:
            name = posixpath.normpath(posixpath.join(start, name))
        return [
            file
            for module, file in self._modules.get(posixpath.basename(name), ())
            if module == name or (start is None and module.endswith(f"/{name}"))
        ]

    @cached_property
    def _modules(self) -> dict[str, list[tuple[str, str]]]:
        """Each file with the name that imports it, by the last part of that name."""
        modules = defaultdict(list)
        for file in sorted(self._files):
            # An import of `./Cart` may also load Cart.vue or Cart.json.
            for name in {_module_name(file), _module_name(posixpath.splitext(file)[0] + ".js")}:
                modules[posixpath.basename(name)].append((name, file))
        return modules

    @cached_property
    def _added(self) -> dict[str, str]:
        return {
            path: "\n".join(line for hunk in change.hunks for line in hunk.added)
            for path, change in self.changes.items()
        }

    def _read(self, path: str) -> str:
        if self.is_new(path):
            return ""
        name = posixpath.normpath(posixpath.join(self._folder, path))
        data = self._git("cat-file", "blob", f"{self._commit}:{name}")
        return data.decode(errors="replace").replace("\r\n", "\n")

    def _search(self, word: str) -> dict[str, list[str]]:
        """Return the old text files that have the word, each with the lines that have it."""
        output = os.fsdecode(self._git(*_GREP, "-e", word, self._commit, "--"))
        found = defaultdict(list)
        for name, line in re.findall(r"\w+:([^\0]+)\0(.*)\n", output):
            found[FileChange(name, None).relative_to(self._folder).path].append(line)
        return found

    def _git(self, *args: str) -> bytes:
        self._look_ups += 1
        if self._look_ups > MAX_LOOK_UPS:
            raise CannotRead("the change is too large to follow")
        with self._repo.popen(*args) as git:
            output, complaint = git.communicate()
        if git.returncode and complaint:  # a search that finds nothing fails without one
            raise CannotRead(os.fsdecode(complaint).strip())
        return output


def module_word(path: str) -> str:
    """Return the word that an import of the file has, such as `cart` for shop/cart/index.ts."""
    return posixpath.basename(_module_name(path))


def _module_name(path: str) -> str:
    """Return `shop/cart` for shop/cart.py, shop/cart/__init__.py and shop/cart/index.ts."""
    if not path.endswith(PARSED):
        return path
    return re.sub(r"/(index|__init__)$", "", posixpath.splitext(path)[0])
