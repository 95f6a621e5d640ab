"""The experiment that tells a stale test from a broken app: update the test, and run it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from runner.errors import UserError
from runner.result import Attempt, FixEdit, Heal
from runner.runner import Options
from runner.suite.loader import Test
from runner.suite.yamlfile import Document
from triage.diagnose.experiments import Experiments
from triage.fix.additions import additions
from triage.fix.rewording import moved_page, swaps
from triage.fix.site import FailureSite, ProposedEdit, edited
from triage.observed.records import is_records
from triage.observed.requests import saves_the_same
from triage.observed.signals import Signal, signals
from triage.policy.guard import FixRefused, compare_scripts
from triage.vcs.comparison import Comparison
from triage.vcs.source import SourceHunk, is_prose

MAX_EDITS = 6
MAX_TRIES = 4
"""For each failing step."""


@dataclass(frozen=True)
class FixCandidate:
    documents: Mapping[str, Document] = field(default_factory=dict)
    edits: tuple[FixEdit, ...] = ()
    passages: tuple[SourceHunk, ...] = ()
    passes: bool = False
    """If not, the edits took the test further, to a failure that they do not explain."""
    stopped: Attempt | None = None
    """That failure."""
    refusal: str | None = None
    """Why the guard would not let these edits be a fix. They still show the cause."""

    def plus(self, candidate: ProposedEdit) -> "FixCandidate":
        documents = {**self.documents, candidate.document.file: candidate.document}
        passages = (*self.passages, *filter(None, [candidate.passage]))
        return FixCandidate(documents, (*self.edits, candidate.edit), passages)


@dataclass(frozen=True)
class FixSearch:
    experiments: Experiments
    comparison: Comparison
    test: Test
    preceding_tests: Sequence[Test]
    """The tests whose records it needs."""
    base: Sequence[Attempt]
    """Runs that passed on base, a traced one first."""
    noise: frozenset[str]
    heals: Sequence[Heal]
    untried: list[FixEdit] = field(default_factory=list)
    """The edit that `mend` would have tried first, had the data been disposable."""

    def site(self, mend: FixCandidate, attempt: Attempt) -> FailureSite:
        head = self.comparison.head
        files = {passage.file for passage in self.comparison.passages}
        source = {file for file in files if not is_prose(file) and not is_records(file, head)}
        diff = [passage for passage in self.comparison.passages if passage.file in source]
        test, base = edited(self.test, mend.documents), next(iter(self.base), None)
        return FailureSite(test, attempt, base, self.comparison, diff)

    @property
    def may_guess(self) -> bool:
        """Whether an edit may change what a step does, which could make an unasked write."""
        return self.comparison.head.project.settings.app.may_be_damaged(self.experiments.url)

    def candidates(self, mend: FixCandidate, attempt: Attempt) -> Iterator[ProposedEdit]:
        """The edits that may be tried on this app's data."""
        return (
            edit for edit in self._suggested(mend, attempt) if edit.only_looks or self.may_guess
        )

    def _suggested(self, mend: FixCandidate, attempt: Attempt) -> Iterator[ProposedEdit]:
        """None where the app reports an error that it did not have: no edit explains that."""
        errors = self._errors(attempt)
        if not attempt.failure or attempt.failure.kind in ("error", "inconclusive"):
            return
        if any(signal.kind != "refusal" for signal in errors):
            return
        site = self.site(mend, attempt)
        vetoed = any(
            (heal.file, heal.line) == (site.failure.file, site.failure.line) and heal.vetoed
            for heal in self.heals
        )
        found = moved_page(site)
        if not errors and not vetoed:
            found = chain(found, swaps(site))
        found = chain(found, additions(site, refused=bool(errors)))
        seen = set()
        for candidate in found:
            if candidate.document.text not in seen:
                seen.add(candidate.document.text)
                yield candidate

    async def mend(self, attempt: Attempt) -> FixCandidate | None:
        """Edit after edit, for as long as each takes the test further."""
        mend = FixCandidate()
        while len(mend.edits) < MAX_EDITS:
            for candidate in islice(self.candidates(mend, attempt), MAX_TRIES):
                tried = await self.run(mend.plus(candidate))
                if tried and _reach(tried) > _reach(attempt) + (not candidate.edit.old):
                    mend, attempt = mend.plus(candidate), tried
                    break
            else:
                break
            if attempt.passed:
                return self.judged(mend, attempt)
        if not mend.edits and not self.may_guess:
            self.untried.extend(each.edit for each in islice(self._suggested(mend, attempt), 1))
        return replace(mend, stopped=attempt) if mend.edits else None

    async def run(self, mend: FixCandidate) -> Attempt | None:
        try:
            test = edited(self.test, mend.documents)
        except UserError:
            return None
        what = f"Running {self.test.file} with an edit"
        options = Options(purpose="edit", guess=False, trace=True)
        tests = [*(edited(other, mend.documents) for other in self.preceding_tests), test]
        return await self.experiments.attempt(what, self.comparison.head.project, tests, options)

    def judged(self, mend: FixCandidate, attempt: Attempt) -> FixCandidate:
        """Passing is not enough: the app has to save what it saved on base, with no new error."""
        errors = [signal for signal in self._errors(attempt) if signal.kind == "crash"]
        passes = attempt.passed and not errors and saves_the_same(attempt, self.base)
        return replace(mend, passes=passes, refusal=self.refusal(mend))

    def refusal(self, mend: FixCandidate) -> str | None:
        try:
            for old, new in zip(
                self.test.scripts, edited(self.test, mend.documents).scripts, strict=True
            ):
                compare_scripts(old, new, self.comparison.passages)
        except (FixRefused, UserError) as refused:
            return str(refused).partition(": ")[2]
        return None

    def _errors(self, attempt: Attempt) -> list[Signal]:
        usual = self.noise | {signal.key for run in self.base for signal in signals(run)}
        return [s for s in signals(attempt) if s.key not in usual and s.kind != "hang"]


def _reach(attempt: Attempt) -> float:
    """How far the test got. A lost write is only noticed once every step has passed."""
    if attempt.failure is None:
        return float("inf")
    if attempt.failure.kind == "effect":
        return len(attempt.steps) + 1
    return attempt.failure.step or 0
