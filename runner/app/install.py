"""Runs `app.install` once for each distinct set of its inputs, and keeps what it made.

The inputs are found by watching it: the files that it read, the folders that it listed, and the
variables that those files or the command name. A copy of another commit that has the same inputs
gets the kept files in place of a second install.
"""

import hashlib
import operator
import os
import platform
import posixpath
import re
import shutil
import stat
import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from runner.app.files import Entry, State, forget_reads, read_since, walk
from runner.app.scratch import remove_tree

PACKAGES = {"node_modules", "bower_components", "vendor", ".venv", "venv", ".bundle", ".yarn"}
FOLDER = "folder"
"""Stands for the digest of a folder."""
RECORD, FILES = "install.json", "files"
MOST_KEPT = 3
KEPT_SECONDS = 7 * 24 * 3600
"""Without a lock file, the same inputs fetch newer packages as time passes."""
LARGEST_SEARCHED = 64_000_000
"""Of a file in which variables' names, or the copy's path, are looked for."""
RUNTIMES = ("node", "bun", "python3", "ruby", "php")
_VARIABLE = re.compile(rb"(?<![\w+/])[A-Z][A-Z0-9_]{1,60}(?![\w+/])")
_STAYS_INSIDE = re.compile(
    r"""(?: test\ | cd\ (?![/~$])
        | npm\ (?:ci|install|i)\b | (?:pnpm|yarn|bun)(?:\ install\b|$) | composer\ install\b
        | uv\ sync\b | python[\d.]*\ -m\ venv\ \.?\w | \.?venv/bin/(?:pip|python\ -m\ pip)\b )
        (?!.*\ (?:-g|--global|--user|--prefix|--target|--modules-folder)\b)""",
    re.VERBOSE,
)
"""Commands that are known to put all that the app needs into the project's folder."""
_GOES_OUTSIDE = re.compile(r"\b(?:pip3?|docker|podman|gem|bundle|apt|apt-get|playwright)\b| -g\b")
"""Words of other commands which show that they install for the whole user or machine."""
_EDITABLE = re.compile(r" (?:-e|--editable)\b")
_INSTALLERS_OWN = re.compile(r"NODE_ENV$|(?:NPM_CONFIG|PNPM|YARN|BUN|PIP|UV|COMPOSER)_", re.I)
"""Variables that installers read though no file names them."""

Sources = dict[str, str]
"""The digest of each file, link and folder, by its path from the top of the copy."""


@dataclass(frozen=True)
class InstallCommand:
    text: str
    folder: str
    """Where it runs, from the top of the copy."""
    variables: Mapping[str, str]
    has_build: bool

    @property
    def stays_inside(self) -> bool:
        """Whether the files that it leaves in the copy are all that another copy needs.

        With `app.build`, the settings say so. Otherwise the command has to be a known one.
        """
        return not self._unknown_parts or (self.has_build and not self.goes_outside)

    @property
    def goes_outside(self) -> bool:
        return any(map(_GOES_OUTSIDE.search, self._unknown_parts))

    @property
    def _unknown_parts(self) -> list[str]:
        parts = (part.strip() for part in re.split(r"[&|;()\n]", self.text))
        return [part for part in parts if part and not _STAYS_INSIDE.match(part)]

    def key(self, names: Iterable[str]) -> str:
        """A digest of the command, the machine, and the values of the variables in `names`."""
        runtimes = [Path(found).resolve() for found in map(shutil.which, RUNTIMES) if found]
        machine = platform.machine(), platform.libc_ver(), [(p, p.stat().st_size) for p in runtimes]
        names = sorted({*names, *filter(_INSTALLERS_OWN.match, self.variables)})
        values = [(name, self.variables.get(name)) for name in names]
        return _digest(ascii((self.text, self.folder, machine, values)).encode())


class Inputs(BaseModel):
    """What one run of the install command depended on."""

    key: str
    variables: list[str]
    files: dict[str, str | None]
    """The digest of each file that it read. None for a path at which there was nothing."""
    listed: dict[str, list[str]]
    """The names in each folder that it listed."""
    nearby: dict[str, list[str]]
    """The names in the folders that it worked in.

    Looking for a file that is not there leaves no trace, so any new name there may be one.
    """

    def match(self, command: InstallCommand, sources: Sources, *, in_place: bool = False) -> bool:
        """Whether the command and the sources are the same as when these inputs were recorded.

        For a revert `in_place`, a listed folder may have lost files that were never read.

        Python lists the folder it starts in, and reverting a new module is no cause to install.
        """
        names, fits = _names(sources), operator.le if in_place else operator.eq
        return (
            all(sources.get(path) == digest for path, digest in self.files.items())
            and all(fits(names[folder], set(then)) for folder, then in self.listed.items())
            and all(names[folder] <= set(then) for folder, then in self.nearby.items())
            and self.key == command.key(self.variables)
        )


class KeptInstall(BaseModel):
    version: Literal[1] = 1
    inputs: Inputs
    top: str
    """Where the copy was. Virtual environments and linked packages have that path in them."""
    stamp: str
    """Shows whether the kept files are still whole."""


@dataclass
class InstallStore:
    """Folders of kept installs. All are read, and only the first is written to."""

    folders: Sequence[Path]
    lasting: bool
    """It outlives the check. Otherwise packages are hard links, which take no time to make."""
    latest: "Installation | None" = None
    """The one whose command ran last in this check."""

    def candidates(self) -> Iterator[tuple[Path, KeptInstall]]:
        for folder in self.folders:
            for place in _newest_first(folder):
                with suppress(OSError, ValueError):
                    yield (
                        place / FILES,
                        KeptInstall.model_validate_json((place / RECORD).read_bytes()),
                    )

    def add(self, top: Path, made: Collection[Path], inputs: Inputs) -> None:
        """Keep the files that an install made.

        A store that is full or cannot be written to only costs a later install.
        """
        place = self.folders[0] / f"{int(time.time())}-{uuid.uuid4().hex}"
        try:
            for entry in (entry for entry in walk(top) if entry.path in made):
                self._keep(entry, place / FILES, entry.path.relative_to(top))
            kept = KeptInstall(inputs=inputs, top=str(top), stamp=_stamp(place / FILES))
            (place / RECORD).write_text(kept.model_dump_json())
        except (OSError, ValueError):
            remove_tree(place)
        if self.lasting:
            for old in set(self.folders[0].glob("*-*")) - set(
                _newest_first(place.parent)[:MOST_KEPT]
            ):
                remove_tree(old)

    def _keep(self, entry: Entry, files: Path, name: Path) -> None:
        target = files / name
        (target if entry.state.is_folder else target.parent).mkdir(parents=True, exist_ok=True)
        if stat.S_ISREG(entry.state.mode) and not self.lasting and PACKAGES & set(name.parts):
            os.link(name.name, target, src_dir_fd=entry.folder, follow_symlinks=False)
        elif not entry.state.is_folder:
            entry.copy_to(target)


@dataclass
class Installation:
    """What is installed in one copy, and whether it still fits the sources."""

    top: Path
    store: InstallStore | None = None
    inputs: Inputs | None = None
    """Of what is installed now."""
    unproven: bool = False
    """Its files came from the store, and no app has started on them yet."""
    _sources: Sources = field(default_factory=dict)
    _read: set[str] = field(default_factory=set)
    """By any install here. A later one finds work done, and may read less than it depends on."""
    _added: set[Path] = field(default_factory=set)
    _before: dict[Path, State] = field(default_factory=dict)
    _is_first: bool = True
    _may_borrow: bool = True

    def edited(self, paths: Iterable[Path]) -> None:
        """Take note of sources that were rewritten or removed."""
        for path in paths if self._sources else ():
            for each in (path, *path.parents[: len(path.parts) - len(self.top.parts) - 1]):
                self._sources.pop(name := self._name(each), None)
                if os.path.lexists(each):
                    self._sources[name] = _digest_of(each)

    def reuse(self, command: InstallCommand) -> bool:
        """Whether the install can be skipped, being in place or taken from the store."""
        if not self._sources:
            self._sources = {self._name(e.path): _digest_of(e.path) for e in walk(self.top)}
        if self._was_overwritten(command):
            return False
        if self.inputs and self.inputs.match(command, self._sources, in_place=True):
            return True
        self.inputs, self.unproven = None, False
        for files, kept in self.store.candidates() if self.store and self._may_borrow else ():
            # A path can be replaced in a binary file only by one of the same length.
            fits = len(kept.top) == len(str(self.top)) and kept.inputs.match(command, self._sources)
            if fits and self._borrow(files, kept):
                self.inputs, self.unproven = kept.inputs, True
                self._read |= {name for name, digest in kept.inputs.files.items() if digest}
                return True
        return False

    def _was_overwritten(self, command: InstallCommand) -> bool:
        """Whether another copy has since installed something else into a place that both use."""
        other = self.store.latest if self.store else None
        if not self.inputs or not other or other is self:
            return False
        if self._added and not command.goes_outside:
            return False
        is_same = other.inputs and other.inputs.match(command, self._sources)
        return not is_same or (command.goes_outside and bool(_EDITABLE.search(command.text)))

    def reject(self) -> None:
        """Remove borrowed files on which the app did not start, and borrow no more."""
        self._clear()
        self.inputs, self.unproven, self._may_borrow = None, False, False

    def begin(self) -> None:
        """Note the files as they are before the command runs. Call `finish` after it."""
        self.inputs = None
        if self.store:
            self.store.latest = self
        self._before = {entry.path: entry.state for entry in walk(self.top)}
        sources = [self.top / name for name in self._sources]
        forget_reads([self.top, *sources])
        self._before |= {path: State.of(path.lstat()) for path in sources if path in self._before}

    def finish(self, command: InstallCommand, *, passed: bool, keep: bool) -> None:
        """Record what the command read and made since `begin`."""
        # First, since the walk below lists every folder.
        read = read_since([self.top, *(self.top / name for name in self._sources)])
        now = {entry.path: entry.state for entry in walk(self.top)}
        made = {path for path, state in now.items() if self._before.get(path) != state}
        added = made - self._before.keys()
        self._added |= {path for path in added if path.parent not in added}
        self._read |= set(map(self._name, read | (made - added))) & {"", *self._sources}
        self._read |= self._cloned({path: now[path].size for path in made})
        is_whole, self._is_first = self._is_first and self._before.keys() <= now.keys(), False
        if passed:
            self.inputs = self._inputs(command)
            if self.store and keep and is_whole and made and command.stays_inside:
                self.store.add(self.top, made, self.inputs)

    def _cloned(self, sizes: Mapping[Path, int]) -> set[str]:
        """The sources that have a namesake of the same size among the files that were made.

        Btrfs, XFS and APFS can copy a file without reading it.
        """
        made = {(path.name, size) for path, size in sizes.items() if size}
        return {
            self._name(path)
            for path, state in self._before.items()
            if (path.name, state.size) in made and self._name(path) in self._sources
        }

    def _inputs(self, command: InstallCommand) -> Inputs:
        sources, names = self._sources, _names(self._sources)
        listed = {name for name in self._read if sources.get(name, FOLDER) == FOLDER}
        # `test -f`, `chmod` and `ln` depend on a file without reading it.
        words = re.findall(r"[\w@./-]+", command.text)
        named = {posixpath.normpath(posixpath.join(command.folder, word)) for word in words}
        files = (self._read - listed) | named | set(map(self._name, self._added))
        nearby = {command.folder, *(p for f in self._read - listed for p in _parents(f))}
        variables = set(_VARIABLE.findall(os.fsencode(command.text)))
        for entry in walk(self.top, skip=PACKAGES):
            is_small_file = stat.S_ISREG(entry.state.mode) and entry.state.size < LARGEST_SEARCHED
            if is_small_file and self._name(entry.path) in self._read:
                with suppress(OSError), entry.open() as file:
                    variables.update(_VARIABLE.findall(file.read()))
        used = sorted(name.decode() for name in variables)
        return Inputs(
            key=command.key(used),
            variables=used,
            files={name: sources.get(name) for name in files},
            listed={folder: sorted(names[folder]) for folder in listed},
            nearby={folder: sorted(names[folder]) for folder in nearby},
        )

    def _borrow(self, files: Path, kept: KeptInstall) -> bool:
        if _stamp(files) != kept.stamp:  # an app has written to a hard link
            return False
        self._clear()
        self._is_first = False
        old, new = os.fsencode(kept.top), os.fsencode(self.top)
        try:
            for entry in walk(files):
                target = self.top / entry.path.relative_to(files)
                in_sources = target.parent == self.top or self._name(target.parent) in self._sources
                if in_sources and self._name(target) not in self._sources:
                    self._added.add(target)
                _put(entry, target, old, new)
            if _stamp(files) == kept.stamp:  # another check may have pruned it meanwhile
                return True
        except OSError:
            pass
        self._clear()
        return False

    def _clear(self) -> None:
        for path in self._added:
            if path.parent.resolve() == path.parent and self._name(path) not in self._sources:
                remove_tree(path)
        self._added, self._is_first = set(), True

    def _name(self, path: Path) -> str:
        return str(path)[len(str(self.top)) + 1 :]


def _put(entry: Entry, target: Path, old: bytes, new: bytes) -> None:
    """Copy a kept file, with the path `old` in it replaced by `new`."""
    if entry.state.is_folder:
        if target.is_symlink() or not target.is_dir():
            target.unlink(missing_ok=True)
            target.mkdir()
    elif stat.S_ISLNK(entry.state.mode):
        remove_tree(target)
        target.symlink_to(os.fsdecode(os.fsencode(entry.path.readlink()).replace(old, new)))
    elif entry.state.size > LARGEST_SEARCHED:
        entry.copy_to(target)
    else:
        target.unlink(missing_ok=True)
        target.write_bytes(entry.path.read_bytes().replace(old, new))
        target.chmod(entry.state.mode & 0o777)
        os.utime(target, ns=(entry.state.modified, entry.state.modified))


def _newest_first(folder: Path) -> list[Path]:
    """The installs in a folder that are not too old. Each name starts with its time."""
    oldest = str(int(time.time()) - KEPT_SECONDS)
    return sorted((place for place in folder.glob("[0-9]*-*") if place.name > oldest), reverse=True)


def _stamp(files: Path) -> str:
    if not files.is_dir():
        return ""
    found = [
        (str(entry.path)[len(str(files)) :], entry.state.size, entry.state.modified)
        for entry in walk(files)
        if stat.S_ISREG(entry.state.mode)
    ]
    return _digest(ascii(sorted(found)).encode())


def _names(sources: Sources) -> defaultdict[str, set[str]]:
    """The names in each folder. The top is the empty string."""
    names = defaultdict(set)
    for path in sources:
        folder, _, name = path.rpartition("/")
        names[folder].add(name)
    return names


def _parents(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))


def _digest_of(path: Path) -> str:
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return FOLDER
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.stat().st_mode & 0o100}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
