"""What an app needs from the working tree that git ignores: packages, `.env`, keys, built files.

All of it is copied, never linked, so that no command can write through to the user's files.
"""

import os
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from runner.app.copy import PACKAGES, Copy
from runner.evidence.secrets import dotenv_secrets, is_dotenv
from triage.vcs.git import GitError, Repo

CACHES = {
    *("__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".tox"),
    *(".cache", ".vite", ".intently", ".git"),
}
MAX_COPIED_BYTES = 100_000_000
"""Of one folder's ignored files, smallest first. Those that the repository names come on top."""
MOST_NAMES = 200
MAX_SETTINGS_BYTES = 200_000
BUILD_FOLDERS = {
    *("dist", "build", "out", "target", "obj", "_build", "_site", "generated", "compiled"),
    *(".next", ".nuxt", ".output", ".svelte-kit", "staticfiles"),
}
CODE = {
    *(".html", ".htm", ".css", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".map", ".wasm"),
    *(".py", ".pyc", ".php", ".rb", ".go", ".class", ".jar", ".war", ".dll", ".so", ".node", ".mo"),
}
DATA = {".db", ".sqlite", ".sqlite3", ".log", ".key", ".pem", ".crt", ".env"}
SETTINGS = re.compile(r"(?<![a-z])(env|local|config|settings|secrets?|credentials)(?![a-z])", re.I)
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
    _packages: list[Path] = field(default_factory=list)
    _data: dict[str, Path] = field(default_factory=dict)
    """The sources that are not code, by stem: `menu.json` may have been made from `menu.csv`."""
    _links: dict[Path, Path] = field(default_factory=dict)
    """Each link in the copy, with the place of its original."""

    def lend(
        self, paths: Collection[str], sources: Collection[str], *, built: bool, packages: bool
    ) -> None:
        """Add the ignored files to a copy that holds git's `paths`.

        What was `built` from the working tree is head's code, so no other commit may have it, and
        head only if it is newer than all `sources`. An install command fetches its own `packages`.
        """
        self._links = {self.copy.top / path: self.repo.path / path for path in paths}
        by_age = sorted((self.repo.path / source for source in sources), key=_modified)
        self._data = {source.stem: source for source in by_age if source.suffix not in CODE}
        newest = by_age[-1] if built and by_age else None
        for folder, files in self._ignored(packages).items():
            self._copy_some(folder, self._without_stale(files, newest))
        for path in paths:
            if is_dotenv(file := self.copy.top / path):
                self._adapt(file)
        self._turn_links_inwards()
        self.copy.before_start = self._before_start

    def _before_start(self) -> None:
        """Packages are the slow part, so a check that starts no app does without them."""
        self._turn_links_inwards()  # again, since a revert may have written one
        while self._packages:
            self._copy_packages(self._packages.pop())
            self._turn_links_inwards()

    def _ignored(self, packages: bool) -> dict[Path, list[Path]]:
        """The ignored files, by the folder that git ignores, or that they lie in."""
        listing = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        listed: list[Path] = []
        found: defaultdict[Path, list[Path]] = defaultdict(list)
        seen = set()
        for entry in (self.repo.path / name for name in self.repo.names(*listing)):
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

    def _without_stale(self, files: list[Path], newest: Path | None) -> list[Path]:
        """Leave out a build that is older than the `newest` source, or any if there is none."""
        built = {file for file in files if _is_built(file.relative_to(self.repo.path), file)}
        if built and newest and max(map(_modified, built)) >= _modified(newest):
            return files
        if built and newest:
            self._warn_of_stale(built, newest)
        kept = []
        for file in (file for file in files if file not in built):
            source = self._data.get(file.stem)
            if source and _may_be_made(file) and _modified(file) < _modified(source):
                self._warn_of_stale([file], source)
            else:
                kept.append(file)
        return kept

    def _warn_of_stale(self, files: Collection[Path], source: Path) -> None:
        self.copy.warnings.append(
            f"{self._shown(files)} was left out of the check: git ignores it, and it is older than "
            f"{self._shown([source])}. If the app needs it, build it again, or in `app.install`"
        )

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
            self.copy.warnings.append(
                f"{len(missing):,} of the files in {self._shown([folder])} were left out of the "
                f"check, such as {min(missing).name}: together they are over "
                f"{MAX_COPIED_BYTES // 1_000_000} MB. Name one in the settings to have it copied"
            )

    def _named(self, files: list[Path]) -> set[Path]:
        """Those whose names stand in a file of the repository."""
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
        """Without `_copy_file`'s checks of each path, which take longer than the copying."""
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


def _is_built(name: Path, file: Path) -> bool:
    """Whether an ignored file is code, or lies in a build's folder. `name` is from the root."""
    if is_dotenv(name) or name.suffix in DATA:
        return False
    if BUILD_FOLDERS & set(name.parts if file.is_dir() else name.parts[:-1]):
        return True
    is_program = not name.suffix and os.access(file, os.X_OK)
    return _may_be_made(file) and (is_program or name.suffix in CODE)


def _may_be_made(file: Path) -> bool:
    """Whether it may have been made from a source, unlike a database or a developer's settings."""
    return file.is_file() and file.suffix not in DATA and not SETTINGS.search(file.name)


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


def _modified(path: Path) -> int:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else 0


def _size(path: Path) -> int:
    return path.lstat().st_size if os.path.lexists(path) else 0
