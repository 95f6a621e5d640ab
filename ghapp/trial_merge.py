"""Tests a pull request as it would be merged, and reports on its own head.

A change can pass alone and break what its base has gained since. So the tests run on a merge
commit that exists only here. The check and the fix belong to the pull request's branch, so the
result's lines and its fix are then moved onto that.
"""

import asyncio
import difflib
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from runner.errors import UserError
from runner.result import Fix, FixFile, Result
from triage.change import Change, CheckOptions, read_settings
from triage.fix.offer import make_patch
from triage.pipeline import check
from triage.policy.guard import Blob, FixRefused, guard_commit
from triage.vcs.git import GitError, Repo

OLDEST_GIT = (2, 38)
"""The first that merges without a working tree."""
AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "intently"), ("EMAIL", "intently@localhost"))
}


def git_can_merge() -> bool:
    numbers = re.findall(r"\d+", Repo(Path("/")).line("version"))
    return tuple(map(int, numbers[:2])) >= OLDEST_GIT


@dataclass(frozen=True)
class TrialMerge:
    change: Change
    """As it was pushed."""
    commit: str | None
    """The merge. It is head itself where nothing is merged, and None if there is a conflict."""

    @classmethod
    def unmerged(cls, change: Change) -> Self:
        """Test a commit as it is, with no merge, such as one that a preview serves."""
        return cls(change, change.head)

    @classmethod
    def of(cls, change: Change) -> Self:
        git, base, head = Repo(change.repo), change.base, change.head
        if not (base and head) or git.merge_base(base, head) == git.resolve(base):
            return cls.unmerged(change)
        with git.popen("merge-tree", "--write-tree", "--no-messages", base, head) as merging:
            output, complaint = merging.communicate()
        if merging.returncode == 1 and output:
            return cls(change, None)
        if merging.returncode:
            raise UserError(f"git could not merge the change: {complaint.decode(errors='replace')}")
        arguments = (output.decode().strip(), "-p", base, "-p", head, "-m", "Merge")
        return cls(change, git.run("commit-tree", *arguments, env=AUTHOR).decode().strip())

    @property
    def tested(self) -> Change:
        return replace(self.change, head=self.commit or self.change.head)

    def why_untestable(self) -> str | None:
        """Explain that the branch is older than the settings, if no merge can make up for that."""
        if self.tested == self.change and predates_settings(self.change):
            return f"No test ran. {self._too_old()} to have it tested."
        return None

    def may_pass_untested(self, opened: datetime | None) -> bool:
        """Whether an untestable pull request, opened at that time, gets a neutral check.

        Neutral satisfies a required check, so starting from an old commit must not be enough.
        """
        change = self.change
        assert change.base
        with suppress(UserError):
            settings = read_settings(change.repo, change.base, change.config)
            if settings and settings.trial:
                return True
        log = ("log", "--first-parent", "--format=%cI", change.base, "--", change.config)
        added = datetime.fromisoformat(Repo(change.repo).line(*log).split()[-1])
        cannot_be_merged = not self.commit
        return cannot_be_merged or (opened is not None and opened <= added)

    async def check(self, out: Path, options: CheckOptions) -> Result:
        result = await check(self.tested, out, options)
        if not self.commit:
            base = self._base_name
            result.warnings.append(f"This branch conflicts with {base}, so it was tested unmerged")
        elif self.tested != self.change:
            await asyncio.to_thread(self._move_onto_head, result, out)
        return result

    @property
    def _base_name(self) -> str:
        return self.change.base_name or "its base"

    def _too_old(self) -> str:
        return f"This branch is older than {self.change.config}: merge {self._base_name} into it"

    def _move_onto_head(self, result: Result, out: Path) -> None:
        assert self.commit and self.change.head and result.commits
        base = self._base_name
        result.commits.head = self.change.head
        _move_lines(result, self.change, self.commit)
        if predates_settings(self.change):
            result.warnings.append(f"{self._too_old()} to run the tests yourself")
        elif result.conclusion == "failure":
            note = f"The tests ran on this branch merged with {base}"
            result.warnings.append(f"{note}. To reproduce or edit them, merge {base} first")
        if result.fix:
            try:
                _move_fix(result.fix, self.change, self.commit, out)
            except FixRefused:
                (out / result.fix.patch).unlink()
                result.fix = None
                why = f"{base} has changed the same tests. To get one, merge {base} into the branch"
                result.warnings.append(f"No fix is offered: {why}")


def predates_settings(change: Change) -> bool:
    """Whether a branch lacks the settings only because it left its base before they came."""
    git, config = Repo(change.repo), change.config
    if not (change.base and change.head) or git.entries(change.head, config):
        return False
    start = git.merge_base(change.base, change.head)
    return bool(git.entries(change.base, config)) and not git.entries(start, config)


def _move_lines(result: Result, change: Change, merge: str) -> None:
    """Number the lines that the result names as head does. One that head lacks gets the nearest."""
    git, head = Repo(change.repo), change.head or "HEAD"
    differing = set(
        git.names("diff", "--name-only", "--no-renames", "--diff-filter=M", head, merge)
    )

    @cache
    def numbers(file: str) -> dict[int, int]:
        path = posixpath.normpath(posixpath.join(change.folder, file))
        if path not in differing:
            return {}
        merged, own = ((git.read(commit, path) or b"").splitlines() for commit in (merge, head))
        return {
            start + offset + 1: max(1, min(own_start + offset + 1, own_end))
            for _, start, end, own_start, own_end in difflib.SequenceMatcher(
                None, merged, own
            ).get_opcodes()
            for offset in range(end - start)
        }

    def moved(file: str, line: int) -> int:
        return numbers(file).get(line, line)

    for place in {id(model): model for model in _models(result)}.values():
        if (file := getattr(place, "file", None)) and getattr(place, "line", None):
            place.line = moved(file, place.line)
    for untested in result.untested:
        untested.lines = sorted({moved(untested.file, line) for line in untested.lines})
    for finding in result.findings:
        finding.reasons = [
            re.sub(r"([^\s`]+):(\d+)", lambda at: f"{at[1]}:{moved(at[1], int(at[2]))}", reason)
            for reason in finding.reasons
        ]


def _models(value: object) -> Iterator[Any]:
    """Yield every model in a result."""
    if isinstance(value, BaseModel):
        yield value
        value = list(vars(value).values())
    if isinstance(value, list):
        for item in value:
            yield from _models(item)


def _move_fix(fix: Fix, change: Change, merge: str, out: Path) -> None:
    """Make the fix's edits in head's version of each file, or raise `FixRefused`."""
    git, head = Repo(change.repo), change.head or "HEAD"
    for file in fix.files:
        merged, own = git.read(merge, file.path), git.read(head, file.path)
        if merged != own:
            file.text = _merge_file(git, file, merged, own)
    guard_commit(change.repo, fix.files, head, change.base, change.config)
    entries = git.entries(head, *(file.path for file in fix.files))
    before = {path: Blob(git.read(head, path) or b"", entries[path].mode) for path in entries}
    after = {f.path: replace(before.get(f.path, Blob(b"")), data=f.content) for f in fix.files}
    (out / fix.patch).write_bytes(make_patch(before, after))


def _merge_file(git: Repo, fixed: FixFile, merged: bytes | None, own: bytes | None) -> str:
    if merged is None or own is None:
        raise FixRefused(f"{fixed.path} is not on both branches")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("own", "merged", "fixed")]
        try:
            for path, data in zip(paths, (own, merged, fixed.content), strict=True):
                path.write_bytes(data.decode(fixed.encoding).encode())  # git does not merge UTF-16
            return git.run("merge-file", "--stdout", *map(str, paths)).decode()
        except (GitError, UnicodeError):
            raise FixRefused(f"{fixed.path} has conflicting changes") from None
