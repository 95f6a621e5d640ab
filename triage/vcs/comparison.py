"""Two commits, and what lies between them."""

from dataclasses import dataclass
from functools import cached_property

from runner.suite.loader import Test
from triage.policy.wording import SourceHunk, is_prose, passages
from triage.vcs.checkout import Checkout, Checkouts
from triage.vcs.diff import FileChange, changed_files
from triage.vcs.git import GitError


@dataclass(frozen=True)
class Comparison:
    checkouts: Checkouts
    head: Checkout
    base: str | None
    """A commit, which is exported only if an experiment needs it."""
    base_name: str
    changes: list[FileChange]
    """Relative to the project."""

    @classmethod
    def between(
        cls, checkouts: Checkouts, base: str | None, head: str | None, base_name: str
    ) -> "Comparison":
        changes = changed_files(checkouts.repo, base, head) if base else []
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
        """Those outside the tests folder."""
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
