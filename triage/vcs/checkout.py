"""Copies a commit, or the working tree, into a folder that the app can be started in.

Files are written from the object store, not by a checkout or an archive, so no hook or
`export-ignore` attribute has a say in what is tested. Filters run only in a local check.
"""

import os
import posixpath
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from runner.app.copy import Copy, open_copy
from runner.app.install import InstallStore
from runner.app.scratch import temporary_folder
from runner.errors import UserError
from runner.suite.loader import Loader, Test
from runner.suite.project import Project, load_project
from triage.vcs.builds import Builds
from triage.vcs.diff import FileChange
from triage.vcs.git import EXECUTABLE, LINK, SUBMODULE, GitError, Repo
from triage.vcs.ignored import IgnoredFiles
from triage.vcs.source import is_prose
from triage.vcs.surroundings import add_git_folder, convert, lfs_object

MAX_BYTES = 5_000_000_000
MAX_FILES = 500_000
MAX_SOURCE_BYTES = 30_000_000


@dataclass
class Export:
    """What was written into a folder. Paths are from that folder."""

    folder: Path
    files: set[str] = field(default_factory=set)
    """Those of submodules too."""
    repos: dict[str, tuple[Repo, str]] = field(default_factory=dict)
    """The repository and the commit of the folder itself, and of each submodule."""
    unfetched: set[str] = field(default_factory=set)
    """Submodules that stayed empty."""
    pointers: set[str] = field(default_factory=set)
    """Files of Git LFS whose content is not on this machine."""

    def include(self, path: str, inner: "Export") -> None:
        self.files |= {f"{path}/{file}" for file in inner.files}
        self.repos |= {f"{path}/{each}".rstrip("/"): repo for each, repo in inner.repos.items()}
        self.unfetched |= {f"{path}/{each}" for each in inner.unfetched}
        self.pointers |= {f"{path}/{file}" for file in inner.pointers}

    def add_git_folders(self) -> list[Path]:
        """Give it and its submodules a `.git`. Returns the folders of objects that they read."""
        top = self.folder.resolve()
        return [
            add_git_folder(repo, commit, top / path)
            for path, (repo, commit) in self.repos.items()
            if (top / path).resolve() == top / path  # a crafted commit can put it behind a link
        ]


def export_commit(
    repo: Repo,
    commit: str,
    folder: Path,
    *,
    only: Collection[str] | None = None,
    filters: bool = False,
) -> Export:
    """Write a commit's files, or `only` some. With `filters`, as a checkout would write them."""
    entries = repo.entries(commit)
    if len(entries) > MAX_FILES:
        raise UserError(f"the commit is over the limit of {MAX_FILES:,} files")
    folder.mkdir(parents=True, exist_ok=True)
    export, links, plain, total = Export(folder, repos={"": (repo, commit)}), {}, [], 0
    with repo.popen("cat-file", "--batch") as git:
        assert git.stdin and git.stdout
        for path, entry in entries.items():
            if only is not None and path not in only:
                continue
            target = place_of(folder, path)
            if entry.mode == SUBMODULE:
                _export_submodule(repo, path, entry.oid, export, filters)
                continue
            git.stdin.write(f"{entry.oid}\n".encode())
            git.stdin.flush()
            _, kind, *size = git.stdout.readline().split()
            if kind != b"blob":
                raise UserError(f"git does not have the content of {path}. Fetch {commit} in full")
            if (total := total + int(size[0])) > MAX_BYTES:
                raise UserError(f"the commit is over the limit of {MAX_BYTES:,} bytes")
            data = git.stdout.read(int(size[0]) + 1)[:-1]
            export.files.add(path)
            if entry.mode == LINK:
                links[path] = data
                continue
            write_file(folder, path, entry.mode, data)
            large = lfs_object(repo, data)
            if large and large.is_file():
                shutil.copyfile(large, target)
                continue
            plain.append(path)
            if large:
                export.pointers.add(path)
    if filters and any(posixpath.basename(path) == ".gitattributes" for path in entries):
        export.pointers -= convert(repo, commit, plain, folder)
    for path, data in links.items():
        write_file(folder, path, LINK, data)
    return export


def export_working_tree(repo: Repo, folder: Path) -> Export:
    """Copy tracked files as they are now, and untracked ones that are not ignored."""
    folder.mkdir(parents=True, exist_ok=True)
    export = Export(folder)
    with suppress(UserError):  # a repository inside this one may have no commit yet
        export.repos[""] = repo, repo.resolve("HEAD")
    for path in dict.fromkeys(repo.names("ls-files", "--cached", "--others", "--exclude-standard")):
        source = repo.path / path
        if source.is_symlink() or source.is_file():
            shutil.copy2(source, place_of(folder, path), follow_symlinks=False)
            export.files.add(path)
        elif (source / ".git").exists():
            export.include(path.rstrip("/"), export_working_tree(Repo(source), folder / path))
        elif source.is_dir():  # a submodule that was never fetched
            place_of(folder, path).mkdir(exist_ok=True)
    return export


def write_file(folder: Path, path: str, mode: str, data: bytes | None) -> None:
    """Replace one file of an export, or with no `data` remove it. No link is written through."""
    target = place_of(folder, path)
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    if data is not None and mode == LINK:
        target.symlink_to(os.fsdecode(data))
    elif data is not None:
        target.write_bytes(data)
        target.chmod(0o755 if mode == EXECUTABLE else 0o644)


def place_of(folder: Path, path: str) -> Path:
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


def _export_submodule(repo: Repo, path: str, commit: str, export: Export, filters: bool) -> None:
    """Write a submodule's files. One that was never fetched stays empty, as in a clone."""
    (folder := export.folder / path).mkdir(exist_ok=True)
    checkout = repo.path / path
    # One that the change removed or moved is still in git's own folder.
    source = checkout if (checkout / ".git").exists() else repo.git_folder / "modules" / path
    if source.is_dir():
        with suppress(GitError):
            export.include(path, export_commit(Repo(source), commit, folder, filters=filters))
            return
    export.unfetched.add(path)


@dataclass(frozen=True)
class Checkout:
    commit: str | None
    """None for the working tree."""
    copy: Copy
    project: Project
    files: frozenset[str]
    """What git knows or would add, relative to the project, unlike what the app builds."""

    @property
    def top(self) -> Path:
        """The root of the repository. The project may be a folder below it."""
        return self.copy.top

    @property
    def lacks(self) -> list[str]:
        """Sentences on what this copy does not have, though a developer's checkout would."""
        return self.copy.warnings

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
        """A regular file's content, or None. The app may have left links that lead anywhere."""
        path = self.project.root / file
        inside = not path.is_symlink() and path.resolve().is_relative_to(self.top)
        if inside and path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES:
            return path.read_bytes()
        return None

    def text(self, file: str) -> str:
        return (self.read(file) or b"").decode(errors="replace")


class Checkouts:
    """Makes each copy once. `local` lends them what git ignores in the working tree."""

    def __init__(
        self, repo: Repo, config: str, out: Path, *, local: bool, installs: Sequence[Path] = ()
    ) -> None:
        self.repo = repo
        self.config = config
        self.folder = posixpath.dirname(config)
        self.out = out
        self.local = local
        self.changes: Sequence[FileChange] = ()
        """From base to the working tree, with git's paths. They show which builds are stale."""
        self.made: dict[str | None, Checkout] = {}
        self._copies = ExitStack()
        self._making = threading.Lock()
        self._closing = threading.Event()
        folders = installs or [self._copies.enter_context(temporary_folder())]
        self._installs = InstallStore(folders, lasting=bool(installs))

    def at(self, commit: str | None) -> Checkout:
        with self._making:
            if self._closing.is_set():
                raise UserError("the check has ended")
            if commit not in self.made:
                self.made[commit] = self._make(commit)
            return self.made[commit]

    def export(self, commit: str, paths: Collection[str]) -> Export:
        """Some of a commit's files, in a folder that lasts as long as the copies."""
        with self._making:
            folder = self._copies.enter_context(temporary_folder())
            return export_commit(self.repo, commit, folder, only=paths, filters=self.local)

    def close(self) -> None:
        """Remove the copies. After Ctrl-C, a thread may still be making one."""
        self._closing.set()
        with self._making:
            self._copies.close()

    def git_path(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, file))

    def _make(self, commit: str | None) -> Checkout:
        copy = self._copies.enter_context(open_copy(self._closing, self._installs))
        top = copy.top
        if commit:
            export = export_commit(self.repo, commit, top, filters=self.local)
        else:
            export = export_working_tree(self.repo, top)
        config = top / self.config
        where = f"commit {commit[:7]}" if commit else "the working tree"
        if not config.is_file() or not config.resolve().is_relative_to(top):
            where += "" if commit else ", or git ignores it"
            raise UserError(f"{self.config} is not in {where}. `intently init` writes one")
        project = load_project(config)
        copy.borrowed = export.add_git_folders()
        copy.left_out |= _unfetched(export, where)
        if self.local:
            tests = f"{self.git_path(project.settings.tests)}/"
            sources = {
                path
                for path in export.files
                if not (path.startswith((tests, ".")) or path == self.config)
                and ("/" in path or not is_prose(path))  # further down, Markdown may be a page
            }
            builds = Builds(self.repo, sources, self.changes)
            ignored = IgnoredFiles(self.repo, copy, self.out, builds, commit)
            repos = [repo for repo, _ in export.repos.values() if (repo.path / ".git").exists()]
            ignored.lend(export.files, repos, packages=project.settings.app.install is None)
        files = frozenset(posixpath.relpath(f"/{path}", f"/{self.folder}") for path in export.files)
        return Checkout(commit, copy, project, files)


def _unfetched(export: Export, where: str) -> dict[str, Path | None]:
    """A sentence for each kind of content that a clone has to fetch, and this one has not."""
    found: dict[str, Path | None] = {}
    for path in sorted(export.unfetched):
        text = (
            f"The submodule {path} is empty in the copy of {where}: its commit has not been "
            "fetched. Run `git submodule update --init --recursive` and fetch its history"
        )
        found[text] = export.folder / path / ".git"
    if export.pointers:
        text = (
            f"In the copy of {where}, {min(export.pointers)} is only a pointer: Git LFS has not "
            "fetched its content. Run `git lfs fetch` for that commit"
        )
        found[text] = None
    return found


@contextmanager
def open_checkouts(
    repo: Repo, config: str, out: Path, *, local: bool, installs: Sequence[Path] = ()
) -> Iterator[Checkouts]:
    """`installs` are folders that keep the results of `app.install` from check to check."""
    checkouts = Checkouts(repo, config, out, local=local, installs=installs)
    try:
        yield checkouts
    finally:
        checkouts.close()
