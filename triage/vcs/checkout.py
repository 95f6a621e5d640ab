"""Copies a commit, or the working tree, into a folder that the app can be started in.

Files are written from the object store, not by a checkout or an archive, so no hook, filter or
`export-ignore` attribute has a say in what is tested.
"""

import os
import posixpath
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runner.app.copy import open_copy
from runner.errors import UserError
from runner.suite.loader import Loader, Test
from runner.suite.project import Project, load_project
from triage.policy.wording import is_prose
from triage.vcs.git import EXECUTABLE, LINK, SUBMODULE, GitError, Repo
from triage.vcs.ignored import IgnoredFiles

MAX_BYTES = 5_000_000_000
MAX_FILES = 500_000


def export_commit(repo: Repo, commit: str, folder: Path) -> None:
    entries = repo.entries(commit)
    if len(entries) > MAX_FILES:
        raise UserError(f"the commit is over the limit of {MAX_FILES:,} files")
    folder.mkdir(parents=True, exist_ok=True)
    links, total = {}, 0
    with repo.popen("cat-file", "--batch") as git:
        assert git.stdin and git.stdout
        for path, entry in entries.items():
            target = _place(folder, path)
            if entry.mode == SUBMODULE:
                _export_submodule(repo.path / path, entry.oid, target)
                continue
            git.stdin.write(f"{entry.oid}\n".encode())
            git.stdin.flush()
            _, kind, *size = git.stdout.readline().split()
            if kind != b"blob":
                raise UserError(f"git does not have the content of {path}. Fetch {commit} in full")
            if (total := total + int(size[0])) > MAX_BYTES:
                raise UserError(f"the commit is over the limit of {MAX_BYTES:,} bytes")
            data = git.stdout.read(int(size[0]) + 1)[:-1]
            if entry.mode == LINK:
                links[path] = data
            else:
                write_file(folder, path, entry.mode, data)
    for path, data in links.items():
        write_file(folder, path, LINK, data)


def export_working_tree(repo: Repo, folder: Path) -> list[str]:
    """Copy and list tracked files as they are now, and untracked ones that are not ignored."""
    folder.mkdir(parents=True, exist_ok=True)
    copied = []
    for path in dict.fromkeys(repo.names("ls-files", "--cached", "--others", "--exclude-standard")):
        source = repo.path / path
        if source.is_symlink() or source.is_file():
            shutil.copy2(source, _place(folder, path), follow_symlinks=False)
            copied.append(path)
        elif (source / ".git").exists():
            export_working_tree(Repo(source), folder / path)
    return copied


def write_file(folder: Path, path: str, mode: str, data: bytes | None) -> None:
    """Replace one file of an export, or with no `data` remove it. No link is written through."""
    target = _place(folder, path)
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    if data is not None and mode == LINK:
        target.symlink_to(os.fsdecode(data))
    elif data is not None:
        target.write_bytes(data)
        target.chmod(0o755 if mode == EXECUTABLE else 0o644)


def _place(folder: Path, path: str) -> Path:
    """Where `path` goes, with its folders made. A crafted commit can name any path at all."""
    *parents, name = parts = path.split("/")
    if any(part.lower() in ("", ".", "..", ".git") for part in parts):
        raise UserError(f"the commit holds the path {path!r}, which no checkout can have")
    for part in parents:
        folder /= part
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        folder.mkdir(exist_ok=True)
    return folder / name


def _export_submodule(checkout: Path, commit: str, folder: Path) -> None:
    """One that was never fetched stays an empty folder, as it does in a clone."""
    folder.mkdir(exist_ok=True)
    if (checkout / ".git").exists():
        with suppress(GitError):
            export_commit(Repo(checkout), commit, folder)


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
            ignored_files = IgnoredFiles(self.repo, copy, self.out)
            ignored_files.lend(paths, sources, built=commit is None, packages=not installs)
        files = frozenset(posixpath.relpath(f"/{path}", f"/{self.folder}") for path in paths)
        return Checkout(commit, top, project, files)


@contextmanager
def open_checkouts(repo: Repo, config: str, out: Path, *, local: bool) -> Iterator[Checkouts]:
    checkouts = Checkouts(repo, config, out, local=local)
    try:
        yield checkouts
    finally:
        checkouts.close()
