"""A repository and its pull requests, with what people can do to them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.github.bare import Bare


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login) -> dict:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class Repo(Bare):
    def __init__(self, github, name, private):
        self.github, self.name, self.private = github, name, private
        self.id = next(github.ids)
        super().__init__(github.folder / f"{self.id}.git")
        self.html_url = f"{github.origin}/{name}"
        self.clone_url = f"{self.html_url}.git"
        self.checks: list[dict] = []
        """As the API shows them, plus `annotations`, `actions` and every title in `titles`."""
        self.pulls: list[Pull] = []
        self.deployments: list[dict] = []
        self.artifacts: list[dict] = []
        self.actions_may_open_pulls = True
        self.has_drafts = True

    def commit(self, branch, files, *, author="ada", start="main", message="Change") -> str:
        """Commit a whole folder, or a map from path to content (None deletes), to a branch."""
        with self.github.lock:
            ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
            parent = self.sha(ref) or self.sha(start)
            if isinstance(files, Path):
                tree = self.write_tree(parent, folder=files)
            else:
                entries = [("100644", self._blob(text), path) for path, text in files.items()]
                tree = self.write_tree(parent, entries)
            sha = self.write_commit(tree, [parent] if parent else [], message, author)
            self.move(ref, sha)
            return sha

    def _blob(self, content):
        if content is None:
            return None
        return self.write_blob(content if isinstance(content, bytes) else content.encode())

    def move(self, ref, sha):
        """Point `ref` at `sha`, or delete it. Open pull requests follow."""
        self.git("update-ref", *((ref, sha) if sha else ("-d", ref)))
        for pull in self.pulls:
            if pull.state == "open" and not pull.fork and ref == f"refs/heads/{pull.branch}":
                if sha:
                    self.git("update-ref", pull.ref, sha)
                else:
                    pull.close(by=None)

    def open_pull(self, branch, base="main", *, fork=False, **more) -> "Pull":
        """A fork's branch leaves this repository: push to it with `commit(pull.ref, ...)`."""
        with self.github.lock:
            number = len(self.pulls) + 1
            self.git("update-ref", f"refs/pull/{number}/head", f"refs/heads/{branch}")
            pull = Pull(self, number, branch, base, fork, **more)
            if fork:
                self.git("update-ref", "-d", f"refs/heads/{branch}")
            self.pulls.append(pull)
            return pull

    def rename(self, name):
        with self.github.lock:
            self.github.repos[name] = self.github.repos.pop(self.name)
            self.name, self.html_url = name, f"{self.github.origin}/{name}"
            self.clone_url = f"{self.html_url}.git"

    def deploy(self, sha, url, state="success", **facts) -> dict:
        """Record a deployment, and return its `deployment_status` event."""
        deployment = {"id": len(self.deployments), "sha": sha, **facts}
        status = {"state": state, "environment_url": url}
        self.deployments.append(deployment | {"statuses": [status]})
        return self.event("created", deployment=deployment, deployment_status=status)

    def json(self) -> dict:
        owner, name = self.name.split("/")
        return {
            "id": self.id,
            "name": name,
            "full_name": self.name,
            "owner": {"login": owner},
            "private": self.private,
            "default_branch": "main",
            "html_url": self.html_url,
            "clone_url": self.clone_url,
        }

    def event(self, action=None, *, sender="ada", **fields) -> dict:
        """A webhook's payload: what every event has, and `fields`."""
        return {
            **({"action": action} if action else {}),
            "repository": self.json(),
            "installation": {"id": self.github.installation_id},
            "sender": user(sender),
            **fields,
        }

    def push_event(self, branch="main") -> dict:
        before = self.sha(f"{branch}^") or "0" * 40
        ref = f"refs/heads/{branch}"
        return self.event(ref=ref, before=before, after=self.sha(ref), deleted=False)


@dataclass
class Pull:
    repo: Repo
    number: int
    branch: str
    base: str
    fork: bool = False
    title: str = "A change"
    body: str = ""
    author: str = "ada"
    draft: bool = False
    state: str = "open"
    merged: bool = False
    closed_by: str | None = None

    def __post_init__(self):
        self.created_at = now()
        self.events = []
        self.stale_answers = []
        """What the API answers before it catches up: an earlier `json()`, or None for a 404."""
        self._seen = (None, None)
        self._updated_at = datetime.now(UTC)
        self._base_sha = None
        self.json()

    @property
    def ref(self) -> str:
        return f"refs/pull/{self.number}/head"

    @property
    def sha(self) -> str:
        return self.repo.sha(self.ref)

    @property
    def url(self) -> str:
        return f"{self.repo.html_url}/pull/{self.number}"

    @property
    def files(self) -> list[str]:
        return self.repo.changed(self.base, self.ref)

    def label(self, name, by, on=True):
        what = {"event": "labeled" if on else "unlabeled", "label": {"name": name}}
        when = {"id": len(self.events), "created_at": datetime.now(UTC).isoformat()}
        self.events.append({**what, **when, "actor": user(by)})

    def close(self, by="ada"):
        self.state, self.closed_by = "closed", by

    def test_merge(self) -> str:
        """Write `refs/pull/N/merge`, which a workflow checks out."""
        parents = [self.repo.sha(self.base), self.sha]
        tree = self.repo.git("merge-tree", "--write-tree", *parents)
        sha = self.repo.write_commit(tree, parents, f"Merge {self.branch}", "ada")
        self.repo.git("update-ref", f"refs/pull/{self.number}/merge", sha)
        return sha

    def merge(self):
        """A person merges it."""
        self.repo.move(f"refs/heads/{self.base}", self.test_merge())
        self.close()
        self.merged = True

    def json(self) -> dict:
        home, sha = self.repo.json(), self.sha
        if (seen := (sha, self.base, self.state, self.draft)) != self._seen:
            if seen[:2] != self._seen[:2]:  # `base.sha` does not follow the base branch
                self._base_sha = self.repo.sha(self.base) or "0" * 40
            self._seen, self._updated_at = seen, self._updated_at + timedelta(seconds=1)
        fork = {**home, "id": 1, "full_name": f"{self.author}/{home['name']}"}
        return {
            "number": self.number,
            "state": self.state,
            "title": self.title,
            "body": self.body or None,
            "draft": self.draft,
            "user": user(self.author),
            "html_url": self.url,
            "created_at": self.created_at,
            "updated_at": self._updated_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "merged_at": self.created_at if self.merged else None,
            "head": {"ref": self.branch, "sha": sha, "repo": fork if self.fork else home},
            "base": {"ref": self.base, "sha": self._base_sha, "repo": home},
        }

    def event(self, action="opened", **fields) -> dict:
        return self.repo.event(action, number=self.number, pull_request=self.json(), **fields)
