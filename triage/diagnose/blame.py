"""Suspects: stack frames and changed lines, confirmed by reverting them until the test passes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.result import Attempt, Suspect
from runner.runner import Options
from runner.suite.loader import Test
from triage.diagnose.experiments import CannotRun, Experiments
from triage.diagnose.facts import Facts
from triage.diagnose.frames import Frame, Locator
from triage.diagnose.revert import (
    RevertUnit,
    announced_figure,
    changes_records,
    cut,
    rank,
    reverted,
)
from triage.diagnose.search import narrow
from triage.observed.signals import signals
from triage.policy.wording import says
from triage.vcs.comparison import Comparison
from triage.vcs.source import is_prose

MAX_SUSPECTS = 5
_CALLS_OUT = re.compile(
    r"\b(?:fetch|urlopen|axios|httpx|aiohttp|HttpClient|Net::HTTP|requests\.\w+)\b"
    r"|\bhttps?\.(?:get|request)\b|\.(?:open|get|post|request)\((?:url|endpoint)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Blame:
    """The pieces of a change, the likeliest first, and the frames of the errors that are new."""

    comparison: Comparison
    units: list[RevertUnit]
    frames: list[Frame]

    @classmethod
    def of(cls, comparison: Comparison, facts: Facts) -> "Blame":
        frames = Locator(comparison.head).frames(_error_text(facts))
        return cls(comparison, rank(cut(comparison.app_changes), facts.furthest, frames), frames)

    async def confirm(
        self, experiments: Experiments, facts: Facts, tests: Sequence[Test]
    ) -> list[RevertUnit]:
        """Files first, then their hunks. What is known when the time runs out still counts."""
        # One pass says little about a fault that shows only now and then.
        rate = facts.head_failures / len(facts.head)
        runs = next((n for n in range(1, 5) if (1 - rate) ** n < 0.1), 5)
        options = Options(purpose="revert", guess=False, timeout=timeouts(facts, self.comparison))

        async def passes(units: list[RevertUnit]) -> bool:
            files = ", ".join(dict.fromkeys(unit.file for unit in units[:3]))
            with reverted(self.comparison, units, experiments.runner) as project:
                for _ in range(runs):
                    attempt = await experiments.attempt(
                        f"Reverting {files}", project, tests, options
                    )
                    if not attempt.passed:
                        return False
            return True

        def of_files(files: list[str]) -> list[RevertUnit]:
            return [unit for unit in self.units if unit.file in files]

        explained = [passage.file for passage in facts.mend.passages] if facts.mend else []
        files = list(dict.fromkeys([*explained, *(unit.file for unit in self.units)]))
        found: list[RevertUnit] = []
        try:
            found = whole = of_files(await narrow(files, lambda some: passes(of_files(some))))

            async def suffice(some: list[RevertUnit]) -> bool:
                return len(some) == len(whole) or await passes(some)

            found = await narrow(whole, suffice)
        except CannotRun as why:
            facts.not_run.append(str(why))
        return found

    def record(self, facts: Facts, confirmed: Sequence[RevertUnit] = ()) -> None:
        head, started = self.comparison.head, facts.failure.kind != "app"
        explained = [passage.hunk for passage in facts.mend.passages] if facts.mend else []
        harmless = [p for p in confirmed if p.only_wording or p.hunk in explained]
        guilty = [unit for unit in confirmed if unit not in harmless] or harmless
        likely = guilty or [unit for unit in self.units if not is_prose(unit.file)]
        facts.reverted = [str(unit) for unit in confirmed[:MAX_SUSPECTS]]
        facts.only_records = bool(likely) and all(
            changes_records(unit, head, started=started) for unit in likely
        )
        facts.only_wording = bool(confirmed) and all(unit.only_wording for unit in confirmed)
        facts.announced = announced_figure(guilty, self.comparison.story)
        facts.calls_out = any(map(self._calls_out, self.frames[:1]))
        facts.adds_a_call = any(
            _CALLS_OUT.search(p.added) and not _CALLS_OUT.search(p.removed) for p in guilty
        )
        facts.adds_a_twin = facts.failure.kind == "ambiguous" and any(
            says(unit.added, facts.failure.expected or "") for unit in guilty
        )
        # A frame on a changed line that the reverts cleared only lay on the error's way.
        pool = [p for p in self.units if not guilty or p in guilty or _is_new_code(p)]
        hits = [frame for frame in self.frames if any(unit.holds(frame) for unit in pool)]
        framed = [
            Suspect(file=f.file, line=f.line, reason="a changed line in the stack") for f in hits
        ]
        facts.frame = next(iter(framed), None)
        proven = "the test passes with it reverted" + (", among others" if confirmed[1:] else "")
        suspects = [
            *framed[:1],
            *(_suspect(unit, proven) for unit in guilty if not hits or not unit.holds(hits[0])),
            *framed[1:],
            *(_suspect(p, "changed here; not confirmed") for p in likely[:3] if not guilty),
            *(Suspect(file=f.file, line=f.line, reason="in the stack") for f in self.frames[:2]),
        ]
        if framed and any(unit.holds(hits[0]) for unit in guilty):
            suspects[0] = framed[0].model_copy(update={"reason": f"in the stack, and {proven}"})
        unique = {(s.file, s.line): s for s in reversed(suspects)}
        facts.suspects = [s for s in suspects if unique[s.file, s.line] is s][:MAX_SUSPECTS]

    def _calls_out(self, frame: Frame) -> bool:
        lines = self.comparison.head.text(frame.file).splitlines()
        return any(map(_CALLS_OUT.search, lines[max(frame.line - 10, 0) : frame.line]))


def timeouts(facts: Facts, comparison: Comparison) -> float:
    """How long a step waits in a search, where most trials are meant to fail."""
    passing = [attempt for attempt in (*facts.base, *facts.head) if attempt.passed]
    slowest = max((step.seconds for attempt in passing for step in attempt.steps), default=600)
    return min(comparison.head.project.settings.timeout, max(2, 3 * slowest))


def _suspect(unit: RevertUnit, reason: str) -> Suspect:
    return Suspect(file=unit.file, line=unit.line, reason=reason)


def _is_new_code(unit: RevertUnit) -> bool:
    """Reverting its caller passes too, without saying anything about it."""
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
