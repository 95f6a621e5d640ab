"""What an app needs from the working tree that git ignores: packages, `.env`, keys, built files.

All of it is copied, never linked, so that no command can write through to the user's files.
"""

import os
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from runner.app.copy import Copy
from runner.app.install import PACKAGES
from runner.evidence.secrets import dotenv_secrets, is_dotenv
from triage.vcs.builds import DATA, Builds, LeftOut
from triage.vcs.git import GitError, Repo

CACHES = {
    *("__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".tox"),
    *(".cache", ".vite", ".intently", ".git", ".turbo", ".parcel-cache", ".angular"),
    *("htmlcov", "lcov-report", "playwright-report", ".nyc_output"),
}
"""Folders of tools' caches and reports, which no app needs."""
MAX_COPIED_BYTES = 100_000_000
"""Of the ignored files below one top folder, smallest first. Named files come on top."""
LEAST_BYTES = 4096
MOST_NAMES = 200
MAX_SETTINGS_BYTES = 200_000
EDITABLE = re.compile(r"__editable__|\.(pth|egg-link)$")
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/etc", "/nix", "/snap", "/System", "/Applications")
DEVICES = ("/dev", "/proc", "/sys")
PATH_IN_DOTENV = re.compile(
    r"""(?P<before>=[ \t]*(?P<quote>["'])?(?:(?:[\w+]+:)*(?:sqlite|file|h2)[\w+]*:/{0,3}?|[\w ]+=)?)
    (?P<path>(?:~|\$HOME|\$\{HOME\})?/(?!/)(?(quote)[^"'\r\n?;]|[^\s"'?;\#])+)""",
    re.VERBOSE,
)
"""An absolute path as a value, by itself or as the address of a database."""


@dataclass
class IgnoredFiles:
    """Fills one copy from the working tree."""

    repo: Repo
    copy: Copy
    out: Path
    builds: Builds
    commit: str | None
    """What the copy is of. None for the working tree."""
    _packages: list[Path] = field(default_factory=list)
    _dotenvs: list[Path] = field(default_factory=list)
    """Those that git tracks."""
    _links: dict[Path, Path] = field(default_factory=dict)
    """Each link in the copy, with the place of its original."""

    def lend(self, paths: Collection[str], repos: Iterable[Repo], *, packages: bool) -> None:
        """Add the ignored files of `repos` to a copy that holds git's `paths`.

        Without `packages`, folders such as `node_modules` are left to the install command.
        """
        self._links = {self.copy.top / path: self.repo.path / path for path in paths}
        self._dotenvs = [file for file in self._links if is_dotenv(file)]
        by_top_folder: defaultdict[Path, list[Path]] = defaultdict(list)
        left_out: list[LeftOut] = []
        for folder, files in self._ignored(repos, packages).items():
            unfit = self.builds.unfit(files, for_working_tree=self.commit is None)
            top_folder = self.repo.path.joinpath(*folder.relative_to(self.repo.path).parts[:1])
            by_top_folder[top_folder] += set(files).difference(*(each.files for each in unfit))
            left_out += unfit
        for folder, files in by_top_folder.items():
            self._copy_some(folder, files)
        for each in left_out:
            self._note_left_out(each)
        self._lead_inwards()
        self.copy.before_start = self._before_start

    def _before_start(self) -> None:
        """Copy the packages. That is slow, so a check that starts no app never does it."""
        self._lead_inwards()  # again, since a revert may have written a link or a `.env`
        while self._packages:
            self._copy_packages(self._packages.pop())
            self._turn_links_inwards()

    def _lead_inwards(self) -> None:
        for file in self._dotenvs:
            self._adapt(file)
        self._turn_links_inwards()

    def _ignored(self, repos: Iterable[Repo], packages: bool) -> dict[Path, list[Path]]:
        """The ignored files, by the folder that git ignores, or that they lie in."""
        listing = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        listed: list[Path] = []
        found: defaultdict[Path, list[Path]] = defaultdict(list)
        seen = set()
        for entry in (repo.path / name for repo in repos for name in repo.names(*listing)):
            for file in self._files(entry, listed):
                if file not in seen:  # git may list a folder and its files as well
                    seen.add(file)
                    found[entry if file != entry else entry.parent].append(file)
        if packages:
            self._packages += set(listed)
        return found

    def _files(self, path: Path, packages: list[Path] | None = None) -> Iterator[Path]:
        """Files, links and empty folders. Folders of packages are put into `packages` instead."""
        if path.name in CACHES or path == self.out.resolve() or self.copy.closing.is_set():
            return
        with suppress(PermissionError, FileNotFoundError):
            if packages is not None and _holds_packages(path):
                packages.append(path)
            elif path.is_symlink() or path.is_file():
                yield path
            elif path.is_dir():
                inner = list(path.iterdir())
                if not inner:
                    yield path
                for each in inner:
                    yield from self._files(each, packages)

    def _note_left_out(self, left_out: LeftOut) -> None:
        if self.commit:
            where = f"the copy of commit {self.commit[:7]}"
            advice = "If the app needs it, have `app.build` make it"
        else:
            where = "the check"
            advice = "If the app needs it, build it again, or have `app.build` make it"
        text = (
            f"{self._shown(left_out.files)} was left out of {where}: git ignores it, and "
            f"{left_out.why}. {advice}"
        )
        place = self._place(min(left_out.files))
        missing = [path for path in (place, *place.parents) if not path.exists()]
        self.copy.left_out[text] = missing[-1] if missing else None

    def _copy_some(self, folder: Path, files: list[Path]) -> None:
        room, left = MAX_COPIED_BYTES, []
        for size, file in sorted((_size(file), file) for file in files):
            if (room := room - size) >= 0 or is_dotenv(file):
                self._copy_file(file, adapt=True)
            else:
                left.append(file)
        named = self._named(left[-MOST_NAMES:]) if left else set()
        for file in named:
            self._copy_file(file)
        if missing := set(left) - named:
            text = (
                f"{len(missing):,} of the files in {self._shown([folder])} were left out of the "
                f"check, such as {min(missing).name}: together they are over "
                f"{MAX_COPIED_BYTES // 1_000_000} MB. Name one in the settings to have it copied"
            )
            self.copy.left_out[text] = self._place(min(missing))

    def _named(self, files: list[Path]) -> set[Path]:
        """Those of `files` that a tracked file or a `.env` names."""
        search = ["grep", "--untracked", "-I", "-F", "-o", "-h", "--no-color"]
        search += ["--no-line-number", "--no-column"]
        search += [part for file in files for part in ("-e", file.name)]
        try:
            anywhere = ("--", ".", ":(exclude,glob)**/.gitignore")
            found = self.repo.run(*search, *anywhere, env={"GIT_LITERAL_PATHSPECS": "0"})
        except GitError:  # which is how it says that there is none
            found = b""
        dotenvs = [f for f in self.repo.path.iterdir() if is_dotenv(f) and f.is_file()]
        text = os.fsdecode(b"\n".join([found, *(file.read_bytes() for file in dotenvs)]))
        return {file for file in files if file.name in text}

    def _copy_packages(self, folder: Path) -> None:
        place = self._place(folder)
        if folder.is_symlink():
            self._copy_file(folder)
        elif place.resolve() == place:
            self._copy_tree(folder, place)

    def _copy_tree(self, source: Path, target: Path) -> None:
        """Copy a folder of packages. It skips `_copy_file`'s checks, which are slow."""
        with suppress(FileNotFoundError, PermissionError, FileExistsError):
            target.mkdir(parents=True, exist_ok=True)
            there = {entry.name for entry in os.scandir(target)}
            for entry in list(os.scandir(source)):
                name = entry.name
                if name in CACHES or self.copy.closing.is_set():
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if name not in there or not (target / name).is_symlink():
                        self._copy_tree(source / name, target / name)
                # A virtual environment's scripts and editable installs name the working tree.
                elif entry.is_symlink() or source.name in ("bin", ".bin") or EDITABLE.search(name):
                    self._copy_file(source / name, adapt=True)
                elif entry.is_file() and name not in there:
                    with suppress(FileNotFoundError, PermissionError):
                        shutil.copy2(entry, f"{target}/{name}")

    def _copy_file(self, source: Path, *, adapt: bool = False) -> None:
        target = self._place(source)
        if os.path.lexists(target) or target.parent.resolve() != target.parent:
            return
        # The file may be gone, or be one that a container made for another user.
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError, FileExistsError):
            if self.copy.closing.is_set():
                return
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink():
                target.mkdir()
                return
            if is_dotenv(source) and source.is_file():
                shutil.copy2(source, target)
            else:
                shutil.copy2(source, target, follow_symlinks=False)
            if target.is_symlink():
                self._links[target] = source
            elif adapt:
                self._adapt(target)

    def _adapt(self, file: Path) -> None:
        """Make the absolute paths in a copied text file lead to the copy."""
        if file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_SETTINGS_BYTES:
            return
        if b"\0" in (data := file.read_bytes()):
            return
        ours = re.escape(str(self.repo.path)) + r"(?![\w.-])"
        text = re.sub(ours, lambda _: str(self.copy.top), os.fsdecode(data))
        if is_dotenv(file):
            self.copy.secrets |= dotenv_secrets(data)
            text = PATH_IN_DOTENV.sub(self._moved, text)
        if os.fsencode(text) != data:
            mode = file.stat().st_mode
            file.unlink()  # it may be read-only
            file.write_bytes(os.fsencode(text))
            file.chmod(mode)

    def _moved(self, found: re.Match[str]) -> str:
        path = Path(os.path.expandvars(found["path"])).expanduser()
        # `/api` and `/home/news` are more likely to be a page's path than a file's.
        is_new = len(path.parts) > (2 if path.suffix else 3) and os.path.lexists(path.parent)
        if found["before"].endswith("://"):  # to SQLAlchemy, `sqlite:///var/a.db` is relative
            is_new = False
        if len(path.parts) <= 2 or not (os.path.lexists(path) or is_new):
            return found[0]
        stand_in = self._stand_in(path.resolve())
        slash = "/" if found["path"].endswith("/") else ""
        return f"{found['before']}{stand_in}{slash}" if stand_in else found[0]

    def _turn_links_inwards(self) -> None:
        done: set[Path] = set()
        while links := self._links.keys() - done:  # a stand-in may bring more
            done |= links
            for link in filter(Path.is_symlink, links):
                leads_to = Path(os.path.normpath(link.parent / link.readlink()))
                if self._is_copied(leads_to) or link.parent.resolve() != link.parent:
                    continue
                original = Path(os.path.realpath(self._links[link].parent / link.readlink()))
                link.unlink()
                link.symlink_to(self._stand_in(original) or original)

    def _stand_in(self, path: Path) -> Path | None:
        """What the copy has in place of a file or folder. None for programs and devices."""
        if self._is_copied(path):
            return path
        place = self._place(path)
        if path.is_relative_to(self.repo.path) or os.path.lexists(place):
            return place
        if _is_part_of_the_machine(path):
            return None
        place.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():
            for file in (path, Path(f"{path}-wal")):  # SQLite keeps the newest rows beside it
                self._copy_file(file, adapt=True)
        elif path.is_dir():
            place.mkdir()
            if _holds_packages(path):
                self._copy_packages(path)
            elif not any(inner.is_relative_to(path) for inner in (self.repo.path, self.copy.top)):
                packages: list[Path] = []
                self._copy_some(path, list(self._files(path, packages)))
                self._packages += packages
        return place

    def _place(self, path: Path) -> Path:
        if path.is_relative_to(self.repo.path):
            return self.copy.top / path.relative_to(self.repo.path)
        return self.copy.outside / path.relative_to("/")

    def _is_copied(self, path: Path) -> bool:
        return path.is_relative_to(self.copy.top) or path.is_relative_to(self.copy.outside)

    def _shown(self, files: Collection[Path]) -> str:
        path = Path(os.path.commonpath(list(files)))
        if path == self.repo.path and path not in files:
            path = min(files)
        return str(path.relative_to(self.repo.path) if self.repo.path in path.parents else path)


def _holds_packages(path: Path) -> bool:
    return path.is_dir() and (path.name in PACKAGES or (path / "pyvenv.cfg").exists())


def _is_part_of_the_machine(path: Path) -> bool:
    if any(map(path.is_relative_to, DEVICES)):
        return True
    try:
        mode = path.stat().st_mode
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    if stat.S_ISDIR(mode):
        is_tool = (path / "bin").is_dir() and not _holds_packages(path)
        return is_tool or any(map(path.is_relative_to, SYSTEM))
    return not stat.S_ISREG(mode) or (bool(mode & stat.S_IXUSR) and path.suffix not in DATA)


def _size(path: Path) -> int:
    """The room that it takes on a disk, where even an empty file takes some."""
    return max(path.lstat().st_size if os.path.lexists(path) else 0, LEAST_BYTES)
