"""Makes the fix that a check offers: it passes the guard, then a run, and is written as a patch."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runner.app.scratch import temporary_folder
from runner.report import PATCH
from runner.result import Fix, FixEdit, FixFile, TestResult
from runner.runner import Options, Runner
from runner.suite.files import is_yaml, lock_file
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.yamlfile import Document
from triage.fix.candidates import FixCandidate, content, edited
from triage.policy.guard import Blob, FixRefused, earlier_changes, guard
from triage.vcs.checkout import write_file
from triage.vcs.comparison import Comparison
from triage.vcs.git import EXECUTABLE, FILE, LINK, Repo


@dataclass(frozen=True)
class FixMaker:
    comparison: Comparison
    tests_folder: str
    """As base names it, and as git does."""
    before: Mapping[str, Blob]

    @classmethod
    def prepare(cls, comparison: Comparison, tests_folder: str) -> "FixMaker":
        """Read the tests now, before any of the repository's commands could change one."""
        head, git_path, before = comparison.head, comparison.checkouts.git_path, {}
        for file in head.files:
            if file.startswith(f"{tests_folder}/") and (is_yaml(file) or file.endswith(".json")):
                data, path = head.read(file), head.project.root / file
                mode = LINK if data is None else EXECUTABLE if os.access(path, os.X_OK) else FILE
                before[git_path(file)] = Blob(data or b"", mode)
        return cls(comparison, git_path(tests_folder), before)

    async def make(
        self,
        runner: Runner,
        url: str | None,
        ran: Sequence[tuple[Test, TestResult]],
        fix: FixCandidate,
        mended: Sequence[Test],
        locks: Mapping[str, Lock],
        out: Path,
    ) -> Fix | None:
        """`locks` are those of the first run, with its heals. Raises `FixRefused`."""
        healed = [result for _, result in ran if result.status == "healed"]
        heals = {(h.file, h.line): h for result in healed for h in result.heals if h.verified}
        files = {file for file, _ in heals} | set(fix.documents)
        locks = {file: lock for file, lock in locks.items() if file in files}
        if not locks and not fix.documents:
            return None
        self._guard(self._files(fix, locks))
        # Every test that the fix touches and that is not failing for a reason of its own.
        tests = [
            edited(test.with_locks(_of(test, locks)), fix.documents)
            for test, result in ran
            if files & test.inputs
            if result.status in ("passed", "healed") or any(test is other for other in mended)
        ]
        locks |= await self._verify(runner, url, tests, [test for test, _ in ran], files)
        written = self._files(fix, locks)
        draft = self._guard(written)
        (out / PATCH).write_bytes(make_patch(self.before, self._blobs(written)))
        edits = [
            FixEdit(
                file=heal.file,
                line=heal.line,
                what=f"`{heal.title}` is locked to the {heal.new}",
                old=str(heal.old or ""),
                new=str(heal.new),
                because="; ".join(heal.evidence),
            )
            for heal in heals.values()
        ]
        verified = list(dict.fromkeys(test.file for test in tests))
        return Fix(
            patch=PATCH,
            files=written,
            edits=[*(edit.record() for edit in fix.edits), *edits],
            draft=draft,
            verified_tests=verified,
        )

    async def _verify(
        self, runner: Runner, url: str | None, tests: list[Test], ran: list[Test], files: set[str]
    ) -> dict[str, Lock]:
        """Run the fixed tests with no guessing: alone, then after the tests before them."""
        options = Options(purpose="fix", url=url, guess=False, update=True)
        fixed = {(test.file, test.name): test for test in tests}
        ordered = [fixed.get((test.file, test.name), test) for test in ran]
        while ordered and (ordered[-1].file, ordered[-1].name) not in fixed:
            ordered.pop()
        for chosen in [tests, ordered] if len(ordered) > len(tests) else [tests]:
            suite = await runner.run(self.comparison.head.project, chosen, options)
            failed = [r for r in suite.tests if r.status == "failed" and (r.file, r.name) in fixed]
            if not failed:
                return {file: lock for file, lock in suite.locks.items() if file in files}
        raise FixRefused(f"{failed[0].file} does not pass with it")

    def _files(self, fix: FixCandidate, locks: Mapping[str, Lock]) -> list[FixFile]:
        git_path = self.comparison.checkouts.git_path
        files = [
            FixFile(path=git_path(file), text=document.text, encoding=document.encoding)
            for file, document in fix.documents.items()
        ]
        for file, lock in locks.items():
            path = git_path(lock_file(file))
            windows = path in self.before and b"\r\n" in self.before[path].data
            files.append(
                FixFile(path=path, text=lock.text().replace("\n", "\r\n" if windows else "\n"))
            )
        return sorted(files, key=lambda file: file.path)

    def _blobs(self, files: list[FixFile]) -> dict[str, Blob]:
        return {f.path: replace(self.before.get(f.path, Blob(b"")), data=f.content) for f in files}

    def _guard(self, files: list[FixFile]) -> bool:
        repo, base = self.comparison.checkouts.repo, self.comparison.base
        earlier = earlier_changes(repo, [file.path for file in files], base, self.tests_folder)
        diff = [*self.comparison.passages, *earlier]
        return guard(self.before, self._blobs(files), self.tests_folder, diff)


def _of(test: Test, locks: Mapping[str, Lock]) -> dict[str, Lock]:
    return {file: lock for file, lock in locks.items() if file in test.locks}


def patch_for(comparison: Comparison, documents: Mapping[str, Document]) -> bytes:
    """The patch that turns head's test files into `documents`."""
    git_path, head = comparison.checkouts.git_path, comparison.head
    before = {git_path(file): Blob(head.read(file) or b"") for file in documents}
    return make_patch(before, {git_path(f): Blob(content(new)) for f, new in documents.items()})


def make_patch(before: Mapping[str, Blob], after: Mapping[str, Blob]) -> bytes:
    """Have git write the patch, so that it can read odd names, line ends and UTF-16 back."""
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with temporary_folder() as folder:
        repo, trees = Repo(folder), []
        repo.run("init", "--quiet", "--template=", env=env)
        for files in ({path: before[path] for path in after if path in before}, after):
            for path, blob in files.items():
                write_file(repo.path, path, blob.mode, blob.data)
            repo.run("add", "--all", "--force", env=env)
            trees.append(repo.run("write-tree", env=env).decode().strip())
        return repo.run("diff-tree", "--patch", "--binary", *trees, env=env)
