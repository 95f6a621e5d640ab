"""The life of a fix pull request: opened, updated in place, left to a person, or withdrawn."""

import asyncio
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ghapp.github import GitHubError, Pull, Repository
from ghapp.publish import fix_text
from ghapp.publish.offer import (
    WITHDRAWN,
    Offer,
    identity,
    mark_of,
    marked,
    may_have_fix_pull,
    outdates_earlier_fix,
    without_pushing,
)
from ghapp.publish.subject import OWN_BRANCHES, Links, Subject
from runner.result import Fix, Result
from triage.policy.guard import FixRefused, guard_commit
from triage.vcs.git import EXECUTABLE, Repo


async def offer_fix(
    result: Result, subject: Subject, remote: Repository | None, git: Path, links: Links
) -> Offer:
    """Open, update or withdraw the fix pull request. A failure becomes part of the offer."""
    settled = without_pushing(result, subject)
    if not remote:
        return settled or Offer("patch", "Fix pull requests are turned off.")
    if subject.default:
        with suppress(GitHubError):  # the next run will try again
            await _close_orphans(remote, subject)
    try:
        if settled is None:
            return await _propose(result, subject, remote, git, links)
        obsolete = may_have_fix_pull(subject) and outdates_earlier_fix(result, subject)
        if obsolete and settled.state != "patch":
            await _withdraw(remote, subject, f"{subject.sha[:7]} does not need it", if_current=True)
        return settled
    except FixRefused as refusal:
        return Offer("refused", f"The fix was not pushed: {refusal}.", problem=True)
    except GitHubError as error:
        if settled and error.status == 403 and not error.transient:
            return settled  # a token that cannot close a fix has most likely opened none
        return Offer(settled.state if settled else "patch", _advice(error), problem=True)


async def close_fix(remote: Repository, subject: Subject) -> None:
    """Close the fix of a pull request that has closed."""
    if may_have_fix_pull(subject):
        await _withdraw(remote, subject, "the pull request that it was for is closed")


async def _close_orphans(remote: Repository, subject: Subject) -> None:
    """Close the fixes of closed pull requests. A workflow does not hear of a closing."""
    for fix in await open_fixes(remote):
        if number := re.match(rf"{OWN_BRANCHES}fix-(\d+)", fix.branch):
            parent = await remote.pulls.get(int(number[1]))
            if parent.state == "closed":
                await close_fix(remote, subject.model_copy(update={"pull": parent}))


async def open_fixes(remote: Repository) -> list[Pull]:
    pulls = await remote.pulls.open()
    return [p for p in pulls if p.branch.startswith(OWN_BRANCHES) and not p.from_fork]


@dataclass(frozen=True)
class _Branch:
    """Our branch for one subject, as GitHub has it now."""

    tip: str | None
    pulls: list[Pull]
    taken: bool
    """It has a person's commit that is not merged."""

    @property
    def open_pull(self) -> Pull | None:
        return next((pull for pull in self.pulls if pull.state == "open"), None)

    @classmethod
    async def read(cls, remote: Repository, name: str) -> "_Branch":
        tip, pulls = await remote.branches.tip(name), await remote.pulls.from_branch(name)
        merged = any(pull.merged_at and pull.sha == tip for pull in pulls)
        return cls(tip, pulls, bool(tip and not merged and not await remote.branches.is_ours(tip)))


async def _propose(
    result: Result, subject: Subject, remote: Repository, git: Path, links: Links
) -> Offer:
    assert result.fix
    base = result.commits.base if result.commits else None
    arguments = (git, result.fix.files, subject.sha, base, subject.config)
    draft = await asyncio.to_thread(guard_commit, *arguments)
    fix = result.fix.model_copy(update={"draft": draft or result.fix.draft})
    branch = await _Branch.read(remote, subject.fix_branch)
    if branch.taken:
        why = f"A person has committed to `{subject.fix_branch}`, so it is left alone."
        return Offer("patch", why, branch.open_pull)
    for pull in branch.pulls:
        if pull.state == "closed" and not pull.merged_at and mark_of(pull) == identity(fix):
            return Offer("patch", "A person closed the pull request with this same fix.", pull)
    if not await _is_current(remote, subject):
        return Offer("patch", "The branch has moved on or closed since this commit.")
    title = fix_text.title(fix, subject)
    if not (branch.tip and await _holds(remote, subject, branch.tip, fix)):
        await _push(remote, subject, git, fix, title, branch.tip)
    body = marked(fix_text.body(fix, subject, links), identity(fix))
    target = subject.pull.branch if subject.pull else subject.branch
    pull = await remote.pulls.ensure(subject.fix_branch, target, title, body, fix.draft)
    if (pull.title, pull.body) != (title, body):
        await remote.pulls.edit(pull.number, title, body)
    return Offer("open", pull=pull)


async def _push(
    remote: Repository, subject: Subject, git: Path, fix: Fix, title: str, tip: str | None
) -> None:
    files = {file.path: file.content for file in fix.files}
    entries = await asyncio.to_thread(Repo(git).entries, subject.sha, *files)
    executable = {path for path, entry in entries.items() if entry.mode == EXECUTABLE}
    commit = await remote.branches.commit(subject.sha, files, title, executable)
    await remote.branches.move(subject.fix_branch, tip, commit)


async def _holds(remote: Repository, subject: Subject, tip: str, fix: Fix) -> bool:
    """Whether the branch already adds just this fix, so that a push would only rerun its checks."""
    blobs = {file.path: _blob_id(file.content) for file in fix.files}
    return await remote.branches.changes(subject.sha, tip) == blobs


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


async def _withdraw(
    remote: Repository, subject: Subject, why: str, if_current: bool = False
) -> None:
    branch = await _Branch.read(remote, subject.fix_branch)
    if not branch.tip or branch.taken or (if_current and not await _is_current(remote, subject)):
        return
    if pull := branch.open_pull:
        # The mark tells this from a person's closing it, after which the fix would not come back.
        await remote.pulls.close(pull.number, marked(f"Closed: {why}.", WITHDRAWN))
    await remote.branches.move(subject.fix_branch, branch.tip, None)


async def _is_current(remote: Repository, subject: Subject) -> bool:
    """Whether the commit is still the newest. A slow run must not undo what a newer one did."""
    if not subject.pull:
        return await remote.branches.tip(subject.branch) == subject.sha
    now = await remote.pulls.get(subject.pull.number)
    return now.state == "open" and now.sha == subject.sha


def _advice(error: GitHubError) -> str:
    if "not permitted to create" in str(error):
        return (
            "To get fixes as pull requests, turn on “Allow GitHub Actions to create and approve"
            " pull requests” in Settings → Actions → General."
        )
    if error.status == 403 and "not accessible" in str(error):
        return (
            "To get fixes as pull requests, give the token these permissions:"
            " `contents: write` and `pull-requests: write`."
        )
    return f"The fix pull request could not be brought up to date. {error}"
