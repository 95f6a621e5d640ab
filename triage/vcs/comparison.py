"""Two commits, and what lies between them."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runner.suite.loader import Test
from triage.vcs.checkout import Checkout, Checkouts, Export
from triage.vcs.diff import FileChange, changed_files
from triage.vcs.git import GitError
from triage.vcs.source import SourceHunk, is_prose, passages


@dataclass(frozen=True)
class Comparison:
    checkouts: Checkouts
    head: Checkout
    base: str | None
    """A commit, which is exported only if an experiment needs it."""
    base_name: str
    changes: list[FileChange]
    """With paths that are relative to the project."""

    @classmethod
    def between(
        cls, checkouts: Checkouts, base: str | None, head: str | None, base_name: str
    ) -> "Comparison":
        changes = changed_files(checkouts.repo, base, head) if base else []
        if head is None:
            checkouts.changes = changes
        local = [change.relative_to(checkouts.folder) for change in changes]
        return cls(checkouts, checkouts.at(head), base, base_name, local)

    @property
    def tests_folder(self) -> str:
        return self.head.project.settings.tests

    @cached_property
    def paths(self) -> set[str]:
        return {path for change in self.changes for path in change.paths}

    @cached_property
    def app_changes(self) -> list[FileChange]:
        """The changes outside the tests folder."""
        return [c for c in self.changes if not c.path.startswith(f"{self.tests_folder}/")]

    @cached_property
    def passages(self) -> list[SourceHunk]:
        return passages(self.changes, self.tests_folder)

    @cached_property
    def story(self) -> str:
        """What the authors say that they meant: commit messages, and lines added to documents."""
        head = self.head.commit or "HEAD"
        messages = self.checkouts.repo.messages(self.base, head) if self.base else ""
        return "\n".join([messages, *(p.added for p in self.passages if is_prose(p.file))])

    @cached_property
    def old_files(self) -> Export:
        """Base's version of each changed file."""
        assert self.base
        return self.checkouts.export(self.base, set(map(self.checkouts.git_path, self.paths)))

    @cached_property
    def submodules(self) -> dict[str, list[str]]:
        """The files that differ within each changed submodule, all by git's path."""
        old, top, git_path = self.old_files, self.head.top, self.checkouts.git_path
        files = old.files | set(map(git_path, self.head.files))
        found = {}
        for path in set(map(git_path, self.paths)) - files:
            inner = [file for file in files if file.startswith(f"{path}/")]
            same = filecmp.cmpfiles(old.folder, top, inner, shallow=False)[0]
            found[path] = [] if path in old.unfetched else sorted(set(inner) - set(same))
        return found

    @contextmanager
    def watching(self) -> Iterator[set[str]]:
        """Find the changed files that a run on head does not use.

        The set is filled at the end, with those that neither app, install nor build opened.
        """
        root, unused = self.head.project.root, set[str]()
        files = {
            Path(os.path.normpath(root / change.path)): change.path
            for change in self.app_changes
            # A file that is gone leaves no trace, and we read the settings ourselves.
            if change.new_path == (change.old_path or change.new_path)
            and change.path != self.head.project.document.file
        }
        with self.head.copy.watching(files) as used:
            yield unused
        unused |= {file for path, file in files.items() if path not in used}

    def old_name(self, file: str) -> str:
        return next((c.old_path for c in self.changes if c.new_path == file and c.old_path), file)

    def edits(self, test: Test) -> bool:
        return bool(test.inputs & self.paths)

    def base_says(self, text: str) -> list[str]:
        """The lines of base's app that hold `text`."""
        if not self.base:
            return []
        search = ("grep", "-I", "-z", "--no-color", "--no-line-number", "--no-column", "-F")
        try:
            found = self.checkouts.repo.run(*search, "-e", text, self.base, "--")
        except GitError:  # which is how it says that there is none
            return []
        tests = f"{self.base}:{self.checkouts.git_path(self.tests_folder)}/"
        rows = (row.partition("\0") for row in found.decode(errors="replace").split("\n"))
        return [line for file, _, line in rows if not file.startswith(tests) and not is_prose(file)]
