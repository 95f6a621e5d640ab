"""A copy of one commit, or of the working tree, that the app can be started in."""

import posixpath
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from runner.app.copy import open_copy
from runner.errors import UserError
from runner.suite.loader import Loader, Test
from runner.suite.project import Project, load_project
from triage.copies import export_commit, export_working_tree
from triage.git import Repo
from triage.ignored import Lender
from triage.wording import is_prose

MAX_SOURCE_BYTES = 30_000_000


@dataclass(frozen=True)
class Checkout:
    commit: str | None
    """None for the working tree."""
    top: Path
    """The root of the repository. The project may be a folder below it."""
    project: Project
    files: frozenset[str]
    """What git knows or would add, relative to the project, unlike what the app builds."""

    def tests(self, file: str) -> list[Test]:
        """This commit's version of a test: none, if it has no such test or a broken one."""
        try:
            return Loader(self.project, rebuild_locks=True).tests(file)
        except UserError:
            return []

    def version_of(self, test: Test, file: str | None = None) -> Test | None:
        versions = self.tests(file or test.file)
        return next((v for v in versions if v.row == test.row), versions[0] if versions else None)

    def read(self, file: str) -> bytes | None:
        """A regular file. The app's commands may have left links that lead anywhere."""
        path = self.project.root / file
        inside = not path.is_symlink() and path.resolve().is_relative_to(self.top)
        if inside and path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES:
            return path.read_bytes()
        return None

    def text(self, file: str) -> str:
        return (self.read(file) or b"").decode(errors="replace")


class Checkouts:
    """Makes each copy once. `local` lends them what git ignores in the working tree."""

    def __init__(self, repo: Repo, config: str, out: Path, *, local: bool) -> None:
        self.repo = repo
        self.config = config
        self.folder = posixpath.dirname(config)
        self.out = out
        self.local = local
        self.made: dict[str | None, Checkout] = {}
        self._copies = ExitStack()
        self._making = threading.Lock()
        self._closing = threading.Event()

    def at(self, commit: str | None) -> Checkout:
        with self._making:
            if self._closing.is_set():
                raise UserError("the check has ended")
            if commit not in self.made:
                self.made[commit] = self._make(commit)
            return self.made[commit]

    def close(self) -> None:
        """Remove the copies. After Ctrl-C, a thread may still be making one."""
        self._closing.set()
        with self._making:
            self._copies.close()

    def git_path(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, file))

    def _make(self, commit: str | None) -> Checkout:
        copy = self._copies.enter_context(open_copy(self._closing))
        top = copy.top
        if commit:
            export_commit(self.repo, commit, top)
            paths = list(self.repo.entries(commit))
        else:
            paths = export_working_tree(self.repo, top)
        config = top / self.config
        if not config.is_file() or not config.resolve().is_relative_to(top):
            where = f"commit {commit[:7]}" if commit else "the working tree, or git ignores it"
            raise UserError(f"{self.config} is not in {where}. `intently init` writes one")
        project = load_project(config)
        if self.local:
            installs = project.settings.app.install is not None
            tests = f"{self.git_path(project.settings.tests)}/"
            sources = [
                path
                for path in paths
                if not (path.startswith((tests, ".")) or path == self.config)
                and ("/" in path or not is_prose(path))  # further down, Markdown may be a page
            ]
            lender = Lender(self.repo, copy, self.out)
            lender.lend(paths, sources, built=commit is None, packages=not installs)
        files = frozenset(posixpath.relpath(f"/{path}", f"/{self.folder}") for path in paths)
        return Checkout(commit, top, project, files)


@contextmanager
def open_checkouts(repo: Repo, config: str, out: Path, *, local: bool) -> Iterator[Checkouts]:
    checkouts = Checkouts(repo, config, out, local=local)
    try:
        yield checkouts
    finally:
        checkouts.close()
