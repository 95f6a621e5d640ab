"""One repository's check runs, pull requests and branches.

The models hold only the fields that we read, since githubkit's own reject many real payloads.
Commits are written through the API, so that GitHub signs them.
"""

from base64 import b64encode
from collections.abc import Container, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, ConfigDict, Field

from ghapp.github.client import Api, GitHubError

TREE_TRAILER = "Intently-Tree: "


def is_bot(login: str) -> bool:
    """Whether a login is an App's. No person's can hold a bracket."""
    return login.endswith("[bot]")


class _Payload(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True)


class Pull(_Payload):
    """A pull request, from the API or from an event's `pull_request`."""

    number: int
    title: str = ""
    body: str | None = None
    state: Literal["open", "closed"] = "open"
    draft: bool = False
    created_at: datetime | None = None
    updated_at: datetime | None = None
    merged_at: datetime | None = None
    url: str = Field(validation_alias="html_url")
    author: str = Field("ghost", validation_alias=AliasPath("user", "login"))
    branch: str = Field(validation_alias=AliasPath("head", "ref"))
    sha: str = Field(validation_alias=AliasPath("head", "sha"))
    source: str | None = Field(None, validation_alias=AliasPath("head", "repo", "full_name"))
    """The repository of its branch; none if that was a fork and is deleted."""
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    base_sha: str = Field(validation_alias=AliasPath("base", "sha"))
    repository: str = Field(validation_alias=AliasPath("base", "repo", "full_name"))

    @property
    def from_fork(self) -> bool:
        return self.source != self.repository

    @property
    def revision(self) -> str:
        """A text that changes whenever something that a check depends on does."""
        return f"{self.sha} {self.base} {self.state} {self.draft}"


class CheckRun(_Payload):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    external_id: str | None = None
    url: str | None = Field(None, validation_alias="html_url")
    annotations: int = Field(0, validation_alias=AliasPath("output", "annotations_count"))


@dataclass(frozen=True)
class Checks:
    api: Api
    path: str

    async def on(self, sha: str, name: str) -> list[CheckRun]:
        """A commit's check runs of that name, newest first."""
        path = f"{self.path}/commits/{sha}/check-runs"
        found = await self.api.pages(path, "check_runs", check_name=name, filter="all")
        return [CheckRun.model_validate(check) for check in found]

    async def ensure(self, sha: str, name: str, external_id: str, **fields: Any) -> CheckRun:
        """The check run with this `external_id`, made with `fields` if there is none."""

        async def find_or_create() -> CheckRun:
            for check in await self.on(sha, name):
                if check.external_id == external_id:
                    return check
            body = {"name": name, "head_sha": sha, "external_id": external_id, **fields}
            what = f"start the check on {sha[:7]}"
            made = await self.api.write_once("POST", f"{self.path}/check-runs", body, what)
            return CheckRun.model_validate(made)

        return await self.api.retrying(find_or_create)

    async def update(self, check: int, what: str, **fields: Any) -> None:
        """Update a check run. GitHub appends annotations, so they are sent only if it has none."""
        path = f"{self.path}/check-runs/{check}"

        async def send() -> None:
            body, output = fields, fields.get("output", {})
            annotating = output.get("annotations")
            if annotating and CheckRun.model_validate(await self.api.get(path)).annotations:
                body = {**fields, "output": {**output, "annotations": []}}
            await self.api.write_once("PATCH", path, body, what)

        await self.api.retrying(send)


@dataclass(frozen=True)
class Pulls:
    api: Api
    path: str

    async def get(self, number: int) -> Pull:
        return Pull.model_validate(await self.api.get(f"{self.path}/pulls/{number}"))

    async def open(self) -> list[Pull]:
        return await self._list("pulls", state="open")

    async def from_branch(self, branch: str) -> list[Pull]:
        """The open and closed pull requests from a branch, newest first."""
        owner = self.path.split("/")[2]
        return await self._list("pulls", head=f"{owner}:{branch}", state="all")

    async def at(self, sha: str) -> list[Pull]:
        """The open pull requests whose head is this commit."""
        pulls = await self._list(f"commits/{sha}/pulls")
        return [pull for pull in pulls if pull.state == "open" and pull.sha == sha]

    async def ensure(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """The open pull request from `branch`, made if there is none."""

        async def find_or_create() -> Pull:
            for pull in await self.from_branch(branch):
                if pull.state == "open":
                    return pull
            fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
            what = f"open a pull request from {branch}"
            made = await self.api.write_once("POST", f"{self.path}/pulls", fields, what)
            return Pull.model_validate(made)

        try:
            return await self.api.retrying(find_or_create)
        except GitHubError as error:
            if draft and "Draft pull requests are not supported" in str(error):
                return await self.ensure(branch, base, title, body, draft=False)
            if "already exists" in str(error):  # another worker was quicker
                return await self.api.retrying(find_or_create)
            raise

    async def edit(self, number: int, title: str, body: str) -> None:
        await self._update(number, "update", title=title, body=body)

    async def close(self, number: int, body: str) -> None:
        await self._update(number, "close", state="closed", body=body)

    async def _update(self, number: int, verb: str, **fields: str) -> None:
        what = f"{verb} pull request {number}"
        await self.api.write("PATCH", f"{self.path}/pulls/{number}", fields, what)

    async def _list(self, where: str, **query: str) -> list[Pull]:
        found = await self.api.pages(f"{self.path}/{where}", None, 1000, **query)
        return [Pull.model_validate(pull) for pull in found]


@dataclass(frozen=True)
class Branches:
    api: Api
    path: str

    async def tip(self, branch: str) -> str | None:
        ref = await self.api.find(f"{self.path}/git/ref/heads/{quote(branch)}")
        return ref["object"]["sha"] if ref else None

    async def changes(self, base: str, head: str) -> dict[str, str]:
        """The first 300 files that `head` changed since it left `base`, with their blobs' ids."""
        comparison = await self.api.get(f"{self.path}/compare/{base}...{head}")
        return {file["filename"]: file["sha"] for file in comparison.get("files", [])}

    async def commit(
        self, parent: str, files: Mapping[str, bytes], title: str, executable: Container[str] = ()
    ) -> str:
        """Store a commit and return its id. No branch moves, so this is safe to repeat."""
        base = (await self.api.get(f"{self.path}/git/commits/{parent}"))["tree"]["sha"]
        entries = [await self._entry(path, files[path], path in executable) for path in files]
        tree = await self._store("tree", {"base_tree": base, "tree": entries})
        message = f"{title}\n\n{TREE_TRAILER}{tree}"
        return await self._store("commit", {"message": message, "tree": tree, "parents": [parent]})

    async def is_ours(self, sha: str) -> bool:
        """Whether the commit is one of ours, as we made it.

        Its message names its own tree, so amending it shows, whatever account the token has.
        """
        commit = await self.api.get(f"{self.path}/git/commits/{sha}")
        return bool(commit["message"].rstrip().endswith(TREE_TRAILER + commit["tree"]["sha"]))

    async def move(self, branch: str, old: str | None, new: str | None) -> None:
        """Make, move or delete a branch, provided that it is still at `old`."""
        refs = f"{self.path}/git/refs"
        own = f"{refs}/heads/{quote(branch)}"

        async def move_if_unchanged() -> None:
            tip = await self.tip(branch)
            if tip == new:
                return
            if tip != old:
                raise GitHubError(f"Someone else has just changed {branch}")
            if new is None:
                await self.api.write_once("DELETE", own, None, f"delete {branch}")
            elif tip is None:
                made = {"ref": f"refs/heads/{branch}", "sha": new}
                await self.api.write_once("POST", refs, made, f"create {branch} at {new[:7]}")
            else:
                moved = {"sha": new, "force": True}
                await self.api.write_once("PATCH", own, moved, f"move {branch} to {new[:7]}")

        await self.api.retrying(move_if_unchanged)

    async def _entry(self, path: str, content: bytes, executable: bool) -> dict[str, str]:
        entry = {"path": path, "mode": "100755" if executable else "100644", "type": "blob"}
        try:  # inline, since GitHub allows only 80 writes a minute
            return {**entry, "content": content.decode()}
        except UnicodeDecodeError:
            blob = {"content": b64encode(content).decode(), "encoding": "base64"}
            return {**entry, "sha": await self._store("blob", blob)}

    async def _store(self, kind: str, body: object) -> str:
        stored = await self.api.write("POST", f"{self.path}/git/{kind}s", body, f"store a {kind}")
        sha: str = stored["sha"]
        return sha


class Repository:
    def __init__(self, api: Api, name: str) -> None:
        self.api = api
        self.name = name
        self.path = f"/repos/{name}"
        self.checks = Checks(api, self.path)
        self.pulls = Pulls(api, self.path)
        self.branches = Branches(api, self.path)

    async def has_file(self, path: str, ref: str) -> bool:
        return await self.api.find(f"{self.path}/contents/{quote(path)}", ref=ref) is not None

    async def is_writer(self, login: str | None) -> bool:
        """Whether `login` is a person, and not a bot, with write access."""
        if not login or is_bot(login):
            return False
        try:
            role = await self.api.get(f"{self.path}/collaborators/{quote(login)}/permission")
        except GitHubError as error:
            if error.transient:
                raise
            return False
        return role["permission"] in ("admin", "write")


def git_credentials(url: str, token: str) -> dict[str, str]:
    """Variables with which git sends `token` to `url` only, with no trace on disk or in `ps`."""
    basic = b64encode(f"x-access-token:{token}".encode()).decode()
    return {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_COUNT": "2",
        # The empty value drops a header that actions/checkout left: GitHub refuses two.
        "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_0": "",
        "GIT_CONFIG_KEY_1": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_1": f"Authorization: Basic {basic}",
    }
