"""Looks into history for a failure that base has too: for the commit that brought it, and a fix.

A lock is written only by a run that passed, so the commit that last changed it is one at which
the test worked. If it still does there, the commit that broke it lies in between.
"""

import asyncio
import posixpath
from dataclasses import dataclass, field, replace

from runner.result import Attempt
from runner.runner import Options
from runner.suite.files import lock_file
from runner.vocabulary import readings
from triage.diagnose.experiments import CannotRun
from triage.diagnose.facts import Facts, Origin
from triage.diagnose.investigation import Investigation
from triage.fix.candidates import FixCandidate
from triage.fix.source import Source
from triage.observed.signals import fails_alike
from triage.vcs.comparison import Comparison
from triage.vcs.diff import changed_files
from triage.vcs.git import GitError

RECENT_COMMITS = 300
"""How far back to look for the commit that took the failing step's words out of the source."""


async def look_back(case: Investigation) -> None:
    """Study a steady failure for which base, if there is one, is no passing run to compare with."""
    try:
        await _History(case).study()
    except CannotRun as why:
        case.not_run.append(str(why))
    if not case.has_searched and not case.facts.origin and case.facts.test_edit != "at fault":
        await case.search_for_fix(case.fix_search())
    repair = case.facts.repair
    if not repair.passing and not case.facts.base_passes:  # nothing shows that its edits are right
        repair.partial, repair.stopped, repair.faults = FixCandidate(), None, []


@dataclass
class _History:
    case: Investigation
    runs: dict[str, Attempt] = field(default_factory=dict)
    """What the test did at each commit that was tried."""

    async def study(self) -> None:
        case, facts, checkouts = self.case, self.case.facts, self.case.comparison.checkouts
        broken = case.comparison.base if facts.compared else case.comparison.head.commit
        runs = facts.base if facts.compared else facts.head
        if not broken or not runs or runs[0].passed:
            return
        self.runs[broken] = runs[0]
        lock = checkouts.git_path(lock_file(case.comparison.old_name(case.test.file)))
        good = checkouts.repo.line("log", "-1", "--format=%H", broken, "--", lock)
        is_the_same = facts.base_shares or not facts.compared
        if good and (await self._run_at(good, trace=not is_the_same)).passed:
            if is_the_same:
                await self._bisect(good, broken)
            else:
                await case.search_since(self._source_since(good), [self.runs[good]])
            return
        if good and is_the_same and fails_alike(self.runs[good], facts.first):
            facts.failed_at_last_good = good
        # The lock may be missing, or have been recorded on a branch that lacked a later change.
        if commit := await asyncio.to_thread(self._removal, broken, runs[0]):
            facts.removed_by = commit if is_the_same else None
            await case.search_since(self._source_since(f"{commit}^"))

    async def _run_at(self, commit: str, *, guess: bool = False, trace: bool = False) -> Attempt:
        case = self.case
        if commit not in self.runs:
            checkout = await case.experiments.checkout(case.comparison, commit)
            file = case.comparison.old_name(case.test.file)
            what = f"Running {file} at {commit[:7]}"
            if not (test := checkout.version_of(case.test, file)):
                raise CannotRun(f"{what}: that commit has no such test")
            options = Options("history", guess=guess, trace=trace)
            attempt = await case.experiments.attempt(what, checkout.project, [test], options)
            self.runs[commit] = attempt
        return self.runs[commit]

    async def _bisect(self, good: str, broken: str) -> None:
        """Find the first commit at which the test fails, and study it as a change of its own."""
        case, checkouts = self.case, self.case.comparison.checkouts
        later = checkouts.repo.line("rev-list", "--first-parent", "--reverse", f"{good}..{broken}")
        commits = [good, *later.split()]
        low, high = 0, len(commits) - 1
        while high - low > 1:
            middle = (low + high) // 2
            passes = (await self._run_at(commits[middle], guess=True)).passed
            low, high = (middle, high) if passes else (low, middle)
        bad, parent = commits[high], commits[low]
        await case.experiments.checkout(case.comparison, bad)
        comparison = Comparison.between(checkouts, parent, bad, parent[:7])
        test = comparison.head.version_of(case.test, case.comparison.old_name(case.test.file))
        if not test:
            return
        then = Facts([self.runs[bad]], base_name=parent[:7], noise=case.facts.noise)
        earlier = Investigation(
            case.experiments, comparison, test, then, known_edits=case.known_edits
        )
        await earlier.study()
        case.not_run += earlier.not_run
        if then.steady and (then.base_passes or then.test_edit == "at fault"):
            subject = checkouts.repo.line("log", "-1", "--format=%s", bad, "--")
            case.facts.origin = Origin(bad, subject, then)
        if then.repair.passing:  # those edits are tried first, and later commits may need more
            case.known_edits = [*then.repair.passing.edits, *case.known_edits]
            await case.search_since(self._source_since(parent), then.base)

    def _source_since(self, commit: str) -> Source:
        """All that has happened to the app between `commit` and head."""
        checkouts, head = self.case.comparison.checkouts, self.case.comparison.head
        commit = checkouts.repo.resolve(commit)
        since = Comparison.between(checkouts, commit, head.commit, commit[:7])
        return Source(replace(since, head=head))

    def _removal(self, tip: str, failed: Attempt) -> str | None:
        """The commit that took what the failing step looks for out of the app's code.

        Words that were never in the code are those of a record, and their loss is no redesign.
        """
        failure, comparison = failed.failure, self.case.comparison
        if not failure or not failure.expected or failure.key not in (None, "text", "option", "in"):
            return None
        wanted = failure.expected if failure.key else readings(failure.expected)[-1].name
        checkouts = comparison.checkouts
        try:
            recent = checkouts.repo.run("rev-list", "--no-merges", f"-{RECENT_COMMITS}", tip, "--")
            search = ("log", "--stdin", "--no-walk", "--format=%H %P", f"-S{wanted}")
            found = checkouts.repo.run(*search, input=recent)
        except GitError:  # a partial clone may lack the files of old commits
            return None
        for commit, *parents in map(str.split, found.decode().splitlines()[:10]):
            for parent in parents:
                changes = changed_files(checkouts.repo, parent, commit)
                local = [change.relative_to(checkouts.folder) for change in changes]
                source = Source(replace(comparison, changes=local))
                # A catalogue of translations may keep words long after the page has lost them.
                kinds = {posixpath.splitext(p.file)[1] for p in source.removals(wanted)}
                if source.gained(wanted) < 0 and not all(source.has(wanted, k) for k in kinds):
                    return commit
        return None
