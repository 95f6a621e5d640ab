"""Finds suspects: stack frames and changed lines, confirmed by reverting them."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from runner.result import Attempt, Suspect
from runner.vocabulary import readings
from triage.diagnose.credentials import swaps_only
from triage.diagnose.facts import Culprit, Facts
from triage.diagnose.frames import Frame, Locator
from triage.diagnose.search import narrow
from triage.diagnose.units import (
    RevertUnit,
    announced_figure,
    changed_figures,
    changes_records,
    cut,
    edit_in_moved_code,
    rank,
)
from triage.fix.source import Source
from triage.observed.records import may_be_unread
from triage.observed.signals import failing_step, signals
from triage.policy.wording import numbers, says, words
from triage.vcs.comparison import Comparison

MAX_SUSPECTS = 5
MAX_SINGLE_REVERTS = 6
_CALLS_OUT = re.compile(
    r"\b(?:fetch|urlopen|axios|httpx|aiohttp|HttpClient|Net::HTTP|requests\.\w+)\b"
    r"|\bhttps?\.(?:get|request)\b|\.(?:open|get|post|request)\((?:url|endpoint)\b",
    re.IGNORECASE,
)

Trial = Callable[[list[RevertUnit]], Awaitable[bool]]
"""Runs the test with some units reverted, and tells whether that helped."""


@dataclass(frozen=True)
class Blame:
    comparison: Comparison
    facts: Facts
    units: list[RevertUnit]
    """The parts of the change, the likeliest first."""
    frames: list[Frame]
    """Those of the errors that are new."""
    unused: Collection[str] = ()
    """Changed files that the app was seen not to read."""
    credentials: Collection[str] = field(default=(), repr=False)
    """What the test types to sign in."""

    @classmethod
    def of(
        cls,
        comparison: Comparison,
        facts: Facts,
        unused: Collection[str],
        credentials: Collection[str],
    ) -> "Blame":
        frames = Locator(comparison.head).frames(_error_text(facts))
        clues = " ".join([*facts.repair.faults, *map(str, facts.differences)])
        units = rank(cut(comparison.app_changes), facts.furthest, frames, clues, unused)
        return cls(comparison, facts, units, frames, unused, credentials)

    @property
    def frame_in_change(self) -> bool:
        return any(unit.holds(frame) for unit in self.units for frame in self.frames)

    async def one_unit(self, helps: Trial) -> list[RevertUnit]:
        """The hunk, or else the file, without which the updated test gets further.

        They are tried singly, since the updated test needs the rest of the change.
        """
        units = [unit for unit in self.units if self._is_read(unit)]
        units.sort(key=lambda unit: (self._is_harmless(unit), self._is_explained(unit)))
        units = [u for u in units if not (u.only_wording and self._is_explained(u))]
        for unit in units[:MAX_SINGLE_REVERTS]:
            if await helps([unit]):
                return [unit]
        rest = [unit for unit in units if not self._is_explained(unit)]
        for file in list(dict.fromkeys(unit.file for unit in rest))[:3]:
            whole = [unit for unit in rest if unit.file == file]
            is_new = whole[1:] or whole[0] not in units[:MAX_SINGLE_REVERTS]
            if is_new and await helps(whole):
                return await _fewest(whole, helps)
        return []

    async def narrow(self, passes: Trial, found: list[RevertUnit]) -> None:
        """Put the fewest units without which the test passes into `found`.

        Files are narrowed first, then their hunks. What is known when time runs out still counts.
        """

        def of_files(files: list[str]) -> list[RevertUnit]:
            return [unit for unit in self.units if unit.file in files]

        explained = [passage.file for passage in self.facts.repair.partial.passages]
        changed = [unit.file for unit in self.units]
        files = list(dict.fromkeys(file for file in (*explained, *changed) if file in changed))
        found[:] = of_files(await narrow(files, lambda some: passes(of_files(some))))
        found[:] = await _fewest(list(found), passes)

    def culprit(
        self, confirmed: Sequence[RevertUnit] = (), redesign: Collection[RevertUnit] = ()
    ) -> Culprit:
        """`redesign` are the units that the updated test was seen to need."""
        telling = [unit for unit in confirmed if not self._is_harmless(unit)]
        unexplained = [u for u in telling if not self._is_explained(u) and u not in redesign]
        guilty = unexplained or telling or list(confirmed)
        read = [unit for unit in self.units if self._is_read(unit)]
        likely = guilty or read
        # A frame on a changed line that the reverts cleared only lay on the error's way.
        pool = [unit for unit in self.units if not guilty or unit in guilty or _is_new_code(unit)]
        hits = {f: unit for f in self.frames for unit in pool if unit.holds(f)}
        proven = "the test passes with it reverted" + (", among others" if confirmed[1:] else "")
        framed = [
            self._suspect(
                unit,
                f"in the stack, and {proven}" if unit in guilty else "a changed line in the stack",
                frame.line,
            )
            for frame, unit in hits.items()
        ]
        stack = [Suspect(file=f.file, line=f.line, reason="in the stack") for f in self.frames[:2]]
        innermost = next(iter(hits.values()), None)
        suspects = [
            *framed[:1],
            *self._in_moved_code(read, guilty),
            *(self._last_control(confirmed) if confirmed and not unexplained else ()),
            *(self._suspect(unit, proven) for unit in guilty if unit is not innermost),
            *framed[1:],
            *(self._suspect(u, "changed here; not confirmed") for u in likely[:3] if not guilty),
            *stack,
        ]
        unique = {(s.file, s.line): s for s in reversed(suspects)}
        removed = self._removed_words()
        return Culprit(
            suspects=[s for s in suspects if unique[s.file, s.line] is s][:MAX_SUSPECTS],
            in_the_stack=stack,
            frame=next(iter(framed), None),
            reverted=list(dict.fromkeys(map(str, confirmed)))[:MAX_SUSPECTS],
            changes=self._changes(likely, guilty),
            removes_it=removed is not None,
            announced=announced_figure(guilty, self.comparison.story) or self._announced(removed),
            calls_out=any(map(self._calls_out, self.frames[:1])),
            adds_a_call=any(
                _CALLS_OUT.search(u.added) and not _CALLS_OUT.search(u.removed) for u in guilty
            ),
        )

    def _in_moved_code(
        self, units: Sequence[RevertUnit], guilty: Sequence[RevertUnit]
    ) -> list[Suspect]:
        moved = edit_in_moved_code(units, guilty)
        reason = "the reverted code has moved here, and this line changed on the way"
        return [self._suspect(moved[0], reason, moved[1])] if moved else []

    def _last_control(self, confirmed: Sequence[RevertUnit]) -> list[Suspect]:
        """For a fault inside a redesign: the hunk that adds the last control that was used."""
        edits = [edit for edit in self.facts.repair.partial.edits if not edit.only_looks]
        passage = edits[-1].passage if edits else None
        return [
            self._suspect(unit, "it adds the control after which the updated test fails")
            for unit in self.units
            if passage and unit.file == passage.file and unit.overlaps(passage.hunk)
            if unit not in confirmed and not self._is_harmless(unit)
        ]

    def _changes(
        self, likely: Sequence[RevertUnit], guilty: Sequence[RevertUnit]
    ) -> Literal["records", "wording", "figures", "code"]:
        head, started = self.comparison.head, self.facts.failure.kind != "app"
        if likely and all(changes_records(unit, head, started=started) for unit in likely):
            return "records"
        if guilty and all(swaps_only(self.credentials, u.removed, u.added) for u in guilty):
            return "records"
        if guilty and all(unit.only_wording for unit in guilty):
            return "wording"
        return "figures" if changed_figures(guilty) else "code"

    def _removed_words(self) -> str | None:
        """What the failing step looks for, if the change took that out of the app's source."""
        failure, source = self.facts.failure, Source(self.comparison)
        wanted = failure.expected if failure.kind in ("missing", "expectation") else None
        is_gone = bool(wanted and failure.key != "no_text" and source.removing(wanted))
        # An earlier commit may have removed a field. Other words may have been those of a record.
        step = failing_step(self.facts.furthest)
        if step and failure.key is None and not self.facts.base_passes:
            is_gone |= step.verb in ("fill", "select")
        wanted = wanted and readings(wanted)[-1].name
        return wanted if wanted and is_gone and not source.has(wanted) else None

    def _announced(self, removed: str | None) -> str | None:
        """The removed words or the new figure, if a commit message or the documents name them."""
        story, repair = self.comparison.story, self.facts.repair
        edits = [e for e in repair.passing.edits if e.doubt] if repair.passing else []
        dropped = [e.rewrite.step.words for e in edits if e.rewrite.removed and e.rewrite.step.acts]
        for label in filter(None, [removed, *dropped]):
            if any(len(word) > 3 and says(story, word) for word in words(label)):
                return f'"{label}"'
        for edit in edits:
            record = edit.record()
            came = set(numbers(record.new)) - set(numbers(record.old))
            is_told = came and all(len(n) > 1 and n in numbers(story) for n in came)
            if is_told if edit.doubt == "number" else says(story, record.new):
                return f'"{record.old}" to "{record.new}"'
        return None

    def _is_read(self, unit: RevertUnit) -> bool:
        return unit.file not in self.unused and not may_be_unread(unit.file)

    def _is_harmless(self, unit: RevertUnit) -> bool:
        return unit.only_wording or unit.is_inert

    def _is_explained(self, unit: RevertUnit) -> bool:
        """Whether an edit to the test follows this unit."""
        return any(
            passage.file == unit.file and unit.overlaps(passage.hunk)
            for passage in self.facts.repair.partial.passages
        )

    def _suspect(self, unit: RevertUnit, reason: str, line: int | None = None) -> Suspect:
        diff = unit.as_diff(self.comparison.head.text(unit.file), line or unit.line)
        return Suspect(file=unit.file, line=line or unit.line, reason=reason, diff=diff)

    def _calls_out(self, frame: Frame) -> bool:
        lines = self.comparison.head.text(frame.file).splitlines()
        return any(map(_CALLS_OUT.search, lines[max(frame.line - 10, 0) : frame.line]))


async def _fewest(enough: list[RevertUnit], helps: Trial) -> list[RevertUnit]:
    """The fewest of some units that are known to help together."""

    async def suffice(some: list[RevertUnit]) -> bool:
        return len(some) == len(enough) or await helps(some)

    return await narrow(enough, suffice)


def _is_new_code(unit: RevertUnit) -> bool:
    """Whether it adds a block of code. Reverting that code's caller does not clear it."""
    return not unit.removed and len(unit.added.splitlines()) > 2


def _error_text(facts: Facts) -> str:
    """The console entries and stretches of log in which a signal is new."""
    fresh, attempt = {signal.key for signal in facts.fresh}, facts.furthest

    def is_new(part: Attempt) -> bool:
        return any(signal.key in fresh for signal in signals(part))

    entries = [
        f"{line.text}\n{line.source or ''}"
        for line in attempt.console
        if is_new(Attempt(console=[line.model_copy(update={"step": 0})]))
    ]
    logs = [step.app_log for step in attempt.steps] + [attempt.app_log]
    started = facts.failure.kind != "app"
    return "\n".join([*(x for x in logs if not started or is_new(Attempt(app_log=x))), *entries])
