"""What changed between a commit and another, or the working tree."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.app.scratch import temporary_folder
from triage.vcs.git import Repo

_HUNK = re.compile(r"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n((?:[-+\\].*\n)*)", re.MULTILINE)
_FORMAT = (
    *("--raw", "-z", "--patch", "--unified=0", "--inter-hunk-context=0", "--find-renames"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--submodule=short"),
    *("--ignore-submodules=untracked", f"-O{os.devnull}"),
)
"""The diff's options. All are given, so that no git setting changes what is parsed."""


@dataclass(frozen=True)
class Hunk:
    """Lines that were replaced, with no context. Lines count from 1.

    Where a side has no lines, its start is the line before which the other side's would stand.
    """

    old_start: int
    new_start: int
    removed: tuple[str, ...]
    added: tuple[str, ...]

    @property
    def old_lines(self) -> range:
        return range(self.old_start, self.old_start + len(self.removed))

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + len(self.added))


@dataclass(frozen=True)
class FileChange:
    old_path: str | None
    """None for a file that was added."""
    new_path: str | None
    """None for a file that was deleted."""
    hunks: tuple[Hunk, ...] = ()
    """Empty for a binary file, and where only the name or the mode changed."""

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def paths(self) -> set[str]:
        return {path for path in (self.old_path, self.new_path) if path}

    def relative_to(self, folder: str) -> "FileChange":
        """As seen from a folder of the repository. A file outside it starts with `../`."""
        if not folder:
            return self
        old, new = (
            path and posixpath.relpath(f"/{path}", f"/{folder}")
            for path in (self.old_path, self.new_path)
        )
        return replace(self, old_path=old, new_path=new)


def changed_files(repo: Repo, base: str, head: str | None = None) -> list[FileChange]:
    """The changes from `base` to `head`, by git's paths.

    With no `head`, it is the working tree, untracked files included.
    """
    if head:
        return list(_parse(repo.run("diff", *_FORMAT, base, head, "--")))
    with temporary_folder() as scratch:
        index = repo.path / repo.line("rev-parse", "--git-path", "index")
        env = {"GIT_INDEX_FILE": str(scratch / "index")}
        if index.exists():
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        # A repository inside this one that has no commit cannot be added; the rest still is.
        with repo.popen("add", "--intent-to-add", "--ignore-errors", ".", env=env) as git:
            git.communicate()
        return list(_parse(repo.run("diff", *_FORMAT, base, "--", env=env)))


def _parse(output: bytes) -> Iterator[FileChange]:
    """Read git's raw list, which quotes no name, and the patches that follow in its order."""
    raw, _, patch = output.partition(b"\0\0")
    patches = iter(re.split(r"(?m)^diff --git ", patch.decode(errors="replace"))[1:])
    fields = iter(os.fsdecode(raw).split("\0") if raw else [])
    for facts in fields:
        status, old = facts.split()[-1][0], next(fields)
        new = next(fields) if status in "RC" else old
        hunks = tuple(_hunks(next(patches, "")))
        if status == "T":  # a file that became a link is shown as one deleted and one added
            next(patches)
            hunks = ()
        yield FileChange(None if status in "AC" else old, None if status == "D" else new, hunks)


def _hunks(patch: str) -> Iterator[Hunk]:
    for old, new, body in _HUNK.findall(patch):
        lines = [line.removesuffix("\r") for line in body.split("\n")]
        removed, added = (tuple(x[1:] for x in lines if x.startswith(sign)) for sign in "-+")
        yield Hunk(int(old) + (not removed), int(new) + (not added), removed, added)
