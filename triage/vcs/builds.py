"""Which ignored files were made from the sources, and from which version of them.

A copy must not get a build of other code than its own. A file's content shows best where it came
from. Where that says nothing, its name and its age decide.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.evidence.secrets import is_dotenv
from triage.vcs.diff import FileChange
from triage.vcs.git import GitError, Repo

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
MOST_SWAPS = 100
MOST_SEARCHED_BYTES = 20_000_000
"""Of one folder's files, smallest first."""
SHORTEST_LINE = 12
_TEXT = re.compile(r"""(["'`>])([^"'`<>{}\\]*)(?:\1|<)""")
"""A string, or the text between two tags. Both outlive a compiler and a minifier."""
SHORTEST_TEXT = 8


@dataclass(frozen=True)
class Swap:
    """Pieces of text that one hunk took out of a source, and those that it put in their place."""

    source: str
    old: set[bytes]
    new: set[bytes]


@dataclass(frozen=True)
class LeftOut:
    files: Collection[Path]
    why: str
    """Completes "git ignores it, and ..."."""


class Builds:
    def __init__(self, repo: Repo, sources: Collection[str], changes: Iterable[FileChange]) -> None:
        self._repo = repo
        by_age = sorted((repo.path / source for source in sources), key=_modified)
        self._newest = by_age[-1] if by_age else None
        self._data = {source.stem: source for source in by_age if source.suffix not in CODE}
        """The sources that are not code, by stem: `menu.json` may be made from `menu.csv`."""
        self._swaps = _swaps(change for change in changes if change.path in sources)

    def unfit(self, files: Sequence[Path], *, for_working_tree: bool) -> list[LeftOut]:
        """Those of one folder's ignored files that a copy must not get."""
        built = {file for file in files if _is_built(file.relative_to(self._repo.path), file)}
        stale, fresh = self._by_content(files, built)
        found = []
        if not for_working_tree:
            found.append(LeftOut(built | fresh, "it may have been built from the working tree"))
        elif stale:
            why = f"it has text that this change took out of {min(stale.values())}"
            found.append(LeftOut(stale.keys() | (built if built & stale.keys() else set()), why))
        newest = self._newest if for_working_tree and not built & stale.keys() else None
        if built and newest and max(map(_modified, built)) < _modified(newest):
            found.append(LeftOut(built, self._older_than(newest)))
        for file in (file for file in files if file not in built):
            source = self._data.get(file.stem)
            if source and _may_be_made(file) and _modified(file) < _modified(source):
                found.append(LeftOut([file], self._older_than(source)))
        return [each for each in found if each.files]

    def _older_than(self, source: Path) -> str:
        return f"it is older than {source.relative_to(self._repo.path)}"

    def _by_content(
        self, files: Sequence[Path], built: set[Path]
    ) -> tuple[dict[Path, str], set[Path]]:
        """The files with a source's old text, each with that source, and those with its new."""
        with_old: dict[tuple[int, bytes], list[Path]] = {}
        with_new: dict[int, set[Path]] = {}
        room = MOST_SEARCHED_BYTES if self._swaps else -1
        made = (file for file in files if _may_be_made(file) or (file in built and file.is_file()))
        for size, file in sorted((file.stat().st_size, file) for file in made):
            if (room := room - size) < 0:
                break
            with suppress(OSError):
                data = file.read_bytes()
                for index, swap in enumerate(self._swaps):
                    if any(text in data for text in swap.new):
                        with_new.setdefault(index, set()).add(file)
                    for text in (text for text in swap.old if text in data):
                        with_old.setdefault((index, text), []).append(file)
        # A build folder keeps old bundles beside new ones, and another source may say the same.
        gone = [(index, text) for index, text in with_old if index not in with_new]
        still_said = self._said([text for _, text in gone])
        stale = {
            file: self._swaps[index].source
            for index, text in gone
            if text not in still_said
            for file in with_old[index, text]
        }
        return stale, set().union(*with_new.values())

    def _said(self, texts: Sequence[bytes]) -> bytes:
        """The lines of the working tree's sources that have one of `texts`."""
        with suppress(GitError):  # which is how it says that there is none
            search = ("grep", "--untracked", "-I", "-F", "-h", "--no-color", "-f", "-")
            return self._repo.run(*search, input=b"\n".join(texts)) if texts else b""
        return b""


def _swaps(changes: Iterable[FileChange]) -> list[Swap]:
    swaps = []
    for change in changes:
        for hunk in change.hunks:
            for pieces in (_lines, _texts):
                old, new = pieces(hunk.removed), pieces(hunk.added)
                before, after = "\n".join(hunk.removed), "\n".join(hunk.added)
                taken = {text.encode() for text in sorted(old)[:5] if text not in after}
                given = {text.encode() for text in sorted(new)[:5] if text not in before}
                if taken and given:
                    swaps.append(Swap(change.path, taken, given))
    return swaps[:MOST_SWAPS]


def _lines(lines: Iterable[str]) -> set[str]:
    return {line.strip() for line in lines if len(line.strip()) >= SHORTEST_LINE}


def _texts(lines: Iterable[str]) -> set[str]:
    """Only ASCII, since a compiler may write anything else as an escape."""
    found = (text.strip() for line in lines for _, text in _TEXT.findall(line[:1000]))
    return {text for text in found if len(text) >= SHORTEST_TEXT and text.isascii()}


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


def _modified(path: Path) -> int:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else 0
