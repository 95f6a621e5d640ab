"""Brings the commits that a check needs into a checkout that has only one."""

from contextlib import suppress
from dataclasses import dataclass

from ghapp.action.context import Workflow
from ghapp.github import git_credentials
from runner.errors import UserError
from triage.vcs.git import GitError, Repo

DEPTHS = ("--depth=20", "--depth=500", "--unshallow")
RECENT = "--depth=100"


def open_checkout(workflow: Workflow) -> Repo:
    try:
        return Repo.open(workflow.workspace)
    except UserError as error:
        if isinstance(error, GitError):
            raise
        raise UserError("there is no checkout. Add an actions/checkout step first") from None


@dataclass(frozen=True)
class Fetcher:
    """Adds objects only: no branch moves, and the working tree stays as it is."""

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
        """With no base, triage looks through recent commits for the one that broke a test."""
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
