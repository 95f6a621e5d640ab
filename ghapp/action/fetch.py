"""Finds the job's checkout, and brings into it the commits that a check needs."""

import re
from contextlib import suppress
from dataclasses import dataclass
from os import geteuid
from pathlib import Path

from ghapp.action.context import Workflow
from ghapp.github import git_credentials
from runner.errors import UserError
from triage.vcs.git import GitError, Repo

DEPTHS = ("--depth=20", "--depth=500", "--unshallow")
RECENT = "--depth=100"
CHECKOUTS = (".git", "*/.git", "*/*/.git", "*/*/*/.git")
"""Where actions/checkout may have put the repository, with or without its `path`."""


def open_checkout(workflow: Workflow, config: Path | None) -> Repo:
    folder = _find_checkout(workflow, config)
    try:
        return Repo.open(folder)
    except GitError:
        if folder.stat().st_uid == geteuid():
            raise
    except UserError:
        raise UserError("there is no checkout. Add an actions/checkout step first") from None
    # In a `container:` job the runner's user owns the files, and git refuses another's checkout.
    Repo(Path("/")).run("config", "--global", "--add", "safe.directory", str(folder))
    return Repo.open(folder)


def _find_checkout(workflow: Workflow, config: Path | None) -> Path:
    """Prefer a checkout of this repository, and among those the one that holds `config`."""
    workspace = workflow.workspace.resolve()
    settings = workspace / (config or "")
    origin = re.compile(rf"[/:]{re.escape(workflow.repository)}(\.git)?$", re.I | re.M)

    def rank(git: Path) -> tuple[bool, bool]:
        remotes = git / "config"
        is_ours = remotes.is_file() and origin.search(remotes.read_text(errors="replace"))
        return bool(is_ours), settings.is_relative_to(git.parent)

    found = [git for pattern in CHECKOUTS for git in sorted(workspace.glob(pattern))]
    return max(found, key=rank).parent if found else workspace


@dataclass(frozen=True)
class Fetcher:
    """Fetches commits. No branch moves, and the working tree stays as it is."""

    repo: Repo
    workflow: Workflow

    def commit(self, name: str) -> str:
        """The id of a commit, or of a ref as the remote has it now."""
        if not name.startswith("refs/"):
            with suppress(UserError):
                return self.repo.resolve(name)
        self._fetch("--depth=1", name)
        return self.repo.resolve("FETCH_HEAD")

    def join(self, base: str, head: str) -> None:
        """Deepen the history until the two commits meet."""
        for depth in DEPTHS:
            with suppress(UserError):
                self.repo.merge_base(base, head)
                return
            if self._is_shallow():
                self._fetch(depth, base, head)
        self.repo.merge_base(base, head)

    def past(self, head: str) -> None:
        """Fetch the recent history of `head`.

        With no base, triage looks through recent commits for the one that broke a test.
        """
        if self._is_shallow():
            self._fetch(RECENT, head)

    def _is_shallow(self) -> bool:
        return self.repo.line("rev-parse", "--is-shallow-repository") == "true"

    def _fetch(self, depth: str, *names: str) -> None:
        url, token = self.workflow.url, self.workflow.token
        limit = [depth] if self._is_shallow() else []  # a depth would cut a whole clone short
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", *limit]
        # actions/checkout keeps its own header under the server's address.
        env = git_credentials(f"{self.workflow.server_url}/", token) if token else {}
        try:
            self.repo.run("fetch", *options, "--end-of-options", url, *names, env=env)
        except GitError as error:
            mend = "Check that the token has `contents: read`"
            raise UserError(f"{names[0]} could not be fetched. {mend}. {error}") from None
