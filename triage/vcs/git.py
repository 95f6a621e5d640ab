"""Runs git. Nothing here changes the repository, and most of it works on a bare one."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runner.app.process import without_repository
from runner.errors import UserError, did_you_mean

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

TRUNKS = ("main", "master", "trunk")

_QUIET = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.splitIndex=false"),
)


class GitError(UserError):
    """A git command failed. The message is git's own."""


@dataclass(frozen=True)
class TreeEntry:
    mode: str
    oid: str


@dataclass(frozen=True)
class Repo:
    path: Path
    """The top of the working tree, or the folder of a bare repository."""

    @classmethod
    def open(cls, inside: Path) -> "Repo":
        """The repository that holds the folder `inside`."""
        probe = cls(inside)
        try:
            bare = probe.line("rev-parse", "--is-bare-repository") == "true"
            top = probe.line("rev-parse", "--absolute-git-dir" if bare else "--show-toplevel")
        except GitError as error:
            if "not a git repository" not in error.message:
                raise
            mend = "Run `git init` and commit, or use `intently run`, which needs no history"
            raise UserError(f"{inside} is not in a git repository. {mend}") from None
        return cls(Path(top).resolve())

    def popen(self, *args: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        inherited = without_repository(os.environ)
        own = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
        try:
            return subprocess.Popen(
                ["git", "-C", str(self.path), *_QUIET, *args],
                env={**inherited, **own, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise UserError("git is not on PATH. Install it") from None

    def run(self, *args: str, env: Mapping[str, str] | None = None, input: bytes = b"") -> bytes:
        with self.popen(*args, env=env) as git:
            output, complaint = git.communicate(input)
        if git.returncode:
            raise GitError(f"git {args[0]}: {' '.join(os.fsdecode(complaint).split())}")
        return output

    def line(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).removesuffix("\n")

    def names(self, command: str, *args: str) -> list[str]:
        """The output of a command that takes `-z`."""
        return os.fsdecode(self.run(command, "-z", *args)).split("\0")[:-1]

    @cached_property
    def git_folder(self) -> Path:
        """The one that holds the objects, which linked work trees share."""
        return (self.path / self.line("rev-parse", "--git-common-dir")).resolve()

    def branch(self) -> str | None:
        """The branch that is checked out, if any."""
        return self.line("branch", "--show-current") or None

    def has_changes(self) -> bool:
        """Whether the working tree differs from HEAD, by an untracked file too."""
        return bool(self.run("status", "--porcelain", "--untracked-files=normal"))

    def resolve(self, ref: str) -> str:
        """The id of the commit that `ref` names."""
        try:
            return self.line("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            known = self.line("for-each-ref", "--format=%(refname:short)").split()
        if not known:
            raise UserError("the repository has no commit yet. Commit first")
        trunks = TRUNKS if ref in TRUNKS else ()
        meant = next((name for name in known if name.endswith(f"/{ref}") or name in trunks), None)
        otherwise = "Name a branch, tag or commit, and fetch it if it is only on the remote"
        mend = f"Did you mean `{meant}`?" if meant else did_you_mean(ref, known, otherwise)
        raise UserError(f"git knows no commit `{ref}`. {mend}")

    def merge_base(self, base: str, head: str = "HEAD") -> str:
        commits = self.resolve(base), self.resolve(head)
        try:
            return self.line("merge-base", *commits)
        except GitError:
            shallow = self.line("rev-parse", "--is-shallow-repository") == "true"
        mend = (
            "The clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
            if shallow
            else "Name the branch that this one was started from"
        )
        raise UserError(f"`{base}` and `{head}` have no commit in common. {mend}")

    def entries(self, commit: str, *paths: str) -> dict[str, TreeEntry]:
        """The files, links and submodules of a commit: all, or those at or below `paths`."""
        found = {}
        for row in self.names("ls-tree", "-r", "--full-tree", commit, "--", *paths):
            facts, _, path = row.partition("\t")
            mode, _, oid = facts.split()
            found[path] = TreeEntry(mode, oid)
        return found

    def read(self, commit: str, path: str) -> bytes | None:
        """A file as it was committed, or None if the commit has no regular file there."""
        entry = self.entries(commit, path).get(path)
        if entry is None or entry.mode not in (FILE, EXECUTABLE):
            return None
        return self.run("cat-file", "blob", entry.oid)

    def messages(self, base: str, head: str) -> str:
        """What the authors of the commits after `base` said about them."""
        return self.run("log", "--format=%B", f"{base}..{head}", "--").decode(errors="replace")
