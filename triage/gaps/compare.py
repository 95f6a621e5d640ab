"""Runs a check's passing tests on base too, and lists where they see something else on head.

Head's snapshots come from the check's own run. If anything differs from base's, the tests that
first saw each change run once more on base, and then on head if a change is left. Only what
differs in the same way each time counts.
"""

import asyncio
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from runner.app.scratch import temporary_folder
from runner.errors import UserError
from runner.evidence.pictures import EvidenceFolder
from runner.result import BeforeAfter, Difference
from runner.runner import Options, Runner
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.project import Project
from triage.change import CheckOptions
from triage.diagnose.same_signature import TestRun
from triage.gaps.changes import Change, Kind, Pair, repeated, steady_tiles
from triage.gaps.pixels import marked
from triage.gaps.snapshots import Moment, Snapshots
from triage.vcs.comparison import Comparison

MOST_CHANGES = 20
"""How many of its changes one entry spells out."""
LONGEST_EXCERPT = 300

Changes = dict[Moment, list[Change]]
Sightings = dict[Hashable, list[Moment]]
"""For each change's identity, the moments that show it, in the order of running."""


@dataclass(frozen=True)
class Compared:
    differences: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Comparer:
    """Compares one check. Give `on_head.take` to the check's own run as `observe`."""

    def __init__(
        self, runner: Runner, comparison: Comparison, options: CheckOptions, scratch: Path
    ) -> None:
        self._runner, self._comparison, self._options = runner, comparison, options
        self._scratch = scratch
        self.on_head = Snapshots(scratch)

    async def compare(self, runs: Sequence[TestRun], new_locks: Mapping[str, Lock]) -> Compared:
        """The differences that passing tests saw. If base cannot run, a warning says why."""
        tests = [run.test for run in runs if run.result.status in ("passed", "healed")]
        try:
            return await self._compare(tests, new_locks) if tests else Compared()
        except UserError as problem:
            base = self._comparison.base_name
            return Compared(warnings=[f"Nothing was compared with {base}: {problem}"])

    async def _compare(self, tests: list[Test], new_locks: Mapping[str, Lock]) -> Compared:
        comparison = self._comparison
        head = comparison.head.project
        if self._options.url or head.settings.app.url:
            raise UserError("the tests ran at a given address, and only `app.start` can start base")
        assert comparison.base
        base = (await asyncio.to_thread(comparison.checkouts.at, comparison.base)).project
        first = _pairs(await self._record("Comparing with base", base, tests), self.on_head)
        changes = await asyncio.to_thread(lambda: {m: pair.changes() for m, pair in first.items()})

        # Base goes first this time. Data that piles up from run to run then differs the other way.
        on_base = await self._record("Looking for noise on base", base, tests, _earliest(changes))
        left = await asyncio.to_thread(_repeated, first, _pairs(on_base, self.on_head))
        healed = [test.with_locks(new_locks) for test in tests]
        on_head = await self._record("Looking for noise on head", head, healed, _earliest(left))
        entries = self._entries(first, _pairs(on_base, on_head), _sightings(changes))

        # A test that the change has edited may well not fit base.
        fitting = {test.file for test in tests if not comparison.edits(test)}
        unpaired = {moment.test_file for moment in self.on_head.keys() - first.keys()} & fitting
        warnings = [
            f"{file} was compared only in part: base runs it otherwise" for file in unpaired
        ]
        return Compared(await asyncio.to_thread(list, entries), sorted(warnings))

    async def _record(
        self, what: str, project: Project, tests: Sequence[Test], only: set[Moment] | None = None
    ) -> Snapshots:
        """Run the tests for their snapshots, or `only` those tests that have some moments."""
        snapshots = Snapshots(self._scratch, only)
        if only is not None:
            wanted = {moment.test for moment in only}
            tests = [test for test in tests if (test.file, test.name) in wanted]
        if not tests:
            return snapshots
        if self._options.note:
            self._options.note(what)
        # On fresh data a test can type the same again, which leaves less to be told from noise.
        uniques = self.on_head.uniques if project.settings.app.is_reset else {}
        options = Options("base", guess=False, observe=snapshots.take, uniques=uniques)
        for result in (await self._runner.run(project, tests, options)).tests:
            if result.failure and result.failure.kind == "app":
                raise UserError(result.failure.message)
        return snapshots

    def _entries(
        self, first: Mapping[Moment, Pair], second: Mapping[Moment, Pair], sightings: Sightings
    ) -> Iterator[Difference]:
        """One entry for each kind of change that a step is the first to show."""
        told: set[Hashable] = set()
        for moment, steady in _repeated(first, second).items():
            new = [change for change in steady if change.identity not in told]
            told.update(change.identity for change in new)
            for kind in dict.fromkeys(change.kind for change in new):
                changes = [change for change in new if change.kind == kind]
                entry = self._entry(moment, first[moment], kind, changes)
                files = (seen.test_file for c in changes for seen in sightings[c.identity])
                entry.also_in = sorted(set(files) - {entry.file})
                if kind != "request":
                    self._keep_pictures(entry, first[moment], second[moment])
                yield entry

    def _entry(self, moment: Moment, pair: Pair, kind: Kind, changes: list[Change]) -> Difference:
        step, cut = pair.head.step, self._runner.redactor.cut
        by_identity = {c.identity: c for c in reversed(changes) if not c.is_pixels}
        shown = dict.fromkeys((c.before, c.after) for c in reversed(by_identity.values()))
        return Difference(
            file=moment.test_file,
            step=step.number,
            kind=kind,
            line=step.line if step.file == moment.test_file else 1,
            title=step.title,
            changes=[
                BeforeAfter(before=cut(before, LONGEST_EXCERPT), after=cut(after, LONGEST_EXCERPT))
                for before, after in list(shown)[:MOST_CHANGES]
            ],
        )

    def _keep_pictures(self, entry: Difference, first: Pair, second: Pair) -> None:
        """Text that changed outside the viewport has no pictures."""
        if tiles := steady_tiles(first, second):
            folder = EvidenceFolder.for_attempt(self._runner.out, entry.file)
            entry.before = folder.keep("before.png", first.base.picture.read_bytes())
            entry.after = folder.keep("after.png", first.head.picture.read_bytes())
            entry.marked = folder.keep("marked.png", marked(first.head.picture, tiles))


@contextmanager
def open_comparer(
    runner: Runner, comparison: Comparison, options: CheckOptions
) -> Iterator[Comparer | None]:
    """None, unless the check has a base and is asked to compare."""
    if comparison.base and (options.compare or comparison.head.project.settings.compare):
        with temporary_folder() as scratch:
            yield Comparer(runner, comparison, options, scratch)
    else:
        yield None


def _pairs(base: Snapshots, head: Snapshots) -> dict[Moment, Pair]:
    return {moment: Pair(base[moment], head[moment]) for moment in head if moment in base}


def _repeated(first: Mapping[Moment, Pair], second: Mapping[Moment, Pair]) -> Changes:
    return {moment: repeated(first[moment], second[moment]) for moment in first if moment in second}


def _sightings(changes: Changes) -> Sightings:
    found: Sightings = {}
    for moment, seen in changes.items():
        for change in seen:
            found.setdefault(change.identity, []).append(moment)
    return found


def _earliest(changes: Changes) -> set[Moment]:
    """The moments that are worth another look: the first of each change, in one test."""
    witnesses = {moments[0].test for moments in _sightings(changes).values()}
    first_seen = {
        (change.identity, change.old, change.new): moment
        for moment in reversed(changes)
        if moment.test in witnesses
        for change in changes[moment]
    }
    return set(first_seen.values())
