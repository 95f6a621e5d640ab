"""Runs a check's passing tests on base too, and lists where they see something else on head.

Head's snapshots come from the check's own run. If anything differs from base's, the tests that
first saw each change run once more on both sides, and only what differs in the same way counts.
"""

import asyncio
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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

Sightings = dict[Hashable, list[Moment]]
"""For each change's identity, the moments that show it, in the order of running."""


class Comparer:
    """Compares one check. Give `on_head.take` to the check's own run as `observe`."""

    def __init__(
        self, runner: Runner, comparison: Comparison, options: CheckOptions, scratch: Path
    ) -> None:
        self._runner, self._comparison, self._options = runner, comparison, options
        self._scratch = scratch
        self.on_head = Snapshots(scratch)

    async def differences(
        self, runs: Sequence[TestRun], new_locks: Mapping[str, Lock], warnings: list[str]
    ) -> list[Difference]:
        """The differences that passing tests saw. If base cannot run, a warning says why."""
        tests = [run.test for run in runs if run.result.status in ("passed", "healed")]
        try:
            return await self._compare(tests, new_locks, warnings) if tests else []
        except UserError as problem:
            warnings.append(f"Nothing was compared with {self._comparison.base_name}: {problem}")
            return []

    async def _compare(
        self, tests: list[Test], new_locks: Mapping[str, Lock], warnings: list[str]
    ) -> list[Difference]:
        comparison = self._comparison
        head = comparison.head.project
        if self._options.url or head.settings.app.url:
            raise UserError("the tests ran at a given address, and only `app.start` can start base")
        assert comparison.base
        base = (await asyncio.to_thread(comparison.checkouts.at, comparison.base)).project
        first = _pairs(await self._record("Comparing with base", base, tests), self.on_head)
        # A test that the change has edited may well not fit base.
        fitting = {test.file for test in tests if not comparison.edits(test)}
        unpaired = {moment.test_file for moment in self.on_head.keys() - first.keys()} & fitting
        warnings += [
            f"{file} was compared only in part: base runs it otherwise" for file in sorted(unpaired)
        ]
        sightings = await asyncio.to_thread(_sightings, first)
        witnesses = {(seen[0].test_file, seen[0].test_name) for seen in sightings.values()}
        again = [test for test in tests if (test.file, test.name) in witnesses]
        if not again:
            return []
        # Base goes first this time. Data that piles up from run to run then differs the other way.
        on_base = await self._record("Looking for noise on base", base, again)
        healed = [test.with_locks(new_locks) for test in again]
        second = _pairs(on_base, await self._record("Looking for noise on head", head, healed))
        return await asyncio.to_thread(list, self._entries(first, second, sightings))

    async def _record(self, what: str, project: Project, tests: Sequence[Test]) -> Snapshots:
        if self._options.note:
            self._options.note(what)
        snapshots = Snapshots(self._scratch)
        options = Options("base", guess=False, observe=snapshots.take)
        for result in (await self._runner.run(project, tests, options)).tests:
            if result.failure and result.failure.kind == "app":
                raise UserError(result.failure.message)
        return snapshots

    def _entries(
        self, first: Mapping[Moment, Pair], second: Mapping[Moment, Pair], sightings: Sightings
    ) -> Iterator[Difference]:
        """One entry for each kind of change that a step is the first to show."""
        told: set[Hashable] = set()
        for moment in (moment for moment in first if moment in second):
            new = [c for c in repeated(first[moment], second[moment]) if c.identity not in told]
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


def _sightings(pairs: Mapping[Moment, Pair]) -> Sightings:
    found: Sightings = {}
    for moment, pair in pairs.items():
        for change in pair.changes():
            found.setdefault(change.identity, []).append(moment)
    return found
