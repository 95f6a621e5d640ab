"""What a clone has beyond its commit's files: a `.git`, and the work of git's filters."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from runner.app.scratch import temporary_folder
from triage.vcs.git import GitError, Repo

DETACHED = "intently-check"
"""The copy's branch, where the repository is on none."""
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\n"
)
_LONGEST_POINTER = 1024
_CONVERSIONS = ("filter", "eol", "ident", "working-tree-encoding")


def add_git_folder(repo: Repo, commit: str, top: Path) -> Path:
    """Make `top` a repository at `commit`, for apps that ask git for their version.

    It has its own index and refs, and only reads the objects of `repo`, whose folder is returned.
    It has no hooks and no credentials.
    """
    branch = f"refs/heads/{repo.branch() or DETACHED}"
    config = "[core]\nrepositoryformatversion = 0\n"
    if len(commit) == 64:
        config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    with suppress(GitError):
        origin = re.sub(r"(?<=://)[^/]*@", "", repo.line("config", "remote.origin.url"))
        if not set(origin) & set('"\\\n'):
            config += f'[remote "origin"]\nurl = "{origin}"\n'
    known = ("refs/heads", "refs/remotes", "refs/tags")
    files = {
        "HEAD": os.fsencode(f"ref: {branch}\n"),
        branch: f"{commit}\n".encode(),
        "config": os.fsencode(config),
        "packed-refs": repo.run("for-each-ref", "--format=%(objectname) %(refname)", *known),
        "objects/info/alternates": os.fsencode(f"{repo.git_folder / 'objects'}\n"),
    }
    for name in ("shallow", "info/exclude"):
        if (repo.git_folder / name).is_file():
            files[name] = (repo.git_folder / name).read_bytes()
    for name, content in files.items():
        (top / ".git" / name).parent.mkdir(parents=True, exist_ok=True)
        (top / ".git" / name).write_bytes(content)
    with suppress(GitError):  # git refuses some names, such as `git~1`
        Repo(top).run("read-tree", commit)
    return repo.git_folder / "objects"


def lfs_object(repo: Repo, data: bytes) -> Path | None:
    """Where Git LFS keeps the content that `data` points to, or None if it is no pointer."""
    if not (found := _POINTER.match(data[:_LONGEST_POINTER])):
        return None
    oid = found[1].decode()
    return repo.git_folder / "lfs/objects" / oid[:2] / oid[2:4] / oid


def convert(repo: Repo, commit: str, paths: Collection[str], top: Path) -> set[str]:
    """Rewrite exported files as `.gitattributes` has a checkout write them. Returns those changed.

    This runs the filters that the user has set up, so it is only for a repository of their own.
    """
    with temporary_folder() as scratch:
        env = {"GIT_INDEX_FILE": str(scratch / "index")}
        repo.run("read-tree", commit, env=env)
        asking = ("check-attr", "--cached", "-z", "--stdin", *_CONVERSIONS)
        rows = os.fsdecode(repo.run(*asking, env=env, input=_separated(paths))).split("\0")
        values = zip(rows[::3], rows[2::3], strict=False)
        wanted = {path for path, value in values if value not in ("unspecified", "unset", "lf")}
        with suppress(GitError):  # a filter that fails leaves the file as git stores it
            writing = ("checkout-index", "-z", "--stdin", f"--prefix={scratch}/files/")
            repo.run(*writing, env=env, input=_separated(wanted))
        changed = set()
        for path in wanted:
            new, old = scratch / "files" / path, top / path
            if new.is_file() and not new.is_symlink() and not old.is_symlink():
                changed |= {path} if new.stat().st_size != old.stat().st_size else set()
                shutil.move(new, old)
        return changed


def _separated(paths: Collection[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
