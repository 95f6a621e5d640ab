"""Cuts a change into units that can be reverted, and ranks them as suspects."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.result import Attempt
from triage.diagnose.frames import Frame
from triage.observed.records import STRUCTURED, TABLES, is_records
from triage.observed.signals import failing_step, last_action, signals
from triage.policy.wording import only_wording, words
from triage.vcs.checkout import Checkout
from triage.vcs.diff import FileChange, Hunk
from triage.vcs.source import is_prose

_INERT = re.compile(r"\s*(?:$|#|//|/?\*|<!--|(?:import|from|using|use)\s|.*= require\()")
_STYLES = (".css", ".scss", ".less", ".svg", ".png", ".jpg")


@dataclass(frozen=True)
class RevertUnit:
    change: FileChange
    hunk: Hunk | None = None
    """None for a whole file: one that was added, deleted or renamed, or is not text."""

    @property
    def file(self) -> str:
        return self.change.path

    @property
    def hunks(self) -> Sequence[Hunk]:
        return [self.hunk] if self.hunk else self.change.hunks

    @property
    def removed(self) -> str:
        return "\n".join(line for hunk in self.hunks for line in hunk.removed)

    @property
    def added(self) -> str:
        return "\n".join(line for hunk in self.hunks for line in hunk.added)

    @property
    def line(self) -> int | None:
        """Its first line that does something."""
        if not self.hunks or not self.change.new_path:
            return None
        hunk = self.hunks[0]
        live = (n for n, x in zip(hunk.new_lines, hunk.added, strict=True) if not _INERT.match(x))
        return next(live, hunk.new_start)

    def holds(self, frame: Frame) -> bool:
        return frame.file == self.file and any(frame.line in h.new_lines for h in self.hunks)

    @property
    def only_wording(self) -> bool:
        return bool(self.hunk) and only_wording(self.removed, self.added)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def cut(changes: Iterable[FileChange]) -> list[RevertUnit]:
    units = []
    for change in changes:
        in_place = change.old_path == change.new_path and change.hunks
        units += (
            [RevertUnit(change, hunk) for hunk in change.hunks]
            if in_place
            else [RevertUnit(change)]
        )
    return units


def rank(
    units: Sequence[RevertUnit], attempt: Attempt, frames: Sequence[Frame]
) -> list[RevertUnit]:
    """A guess, by stack frames and by words that a piece shares with the failure.

    It orders the experiments. It stands as the answer only where none could run.
    """
    near, far = _vocabulary(attempt)
    terms = [_terms(f"{unit.removed}\n{unit.added}") for unit in units]
    spread = Counter(term for each in terms for term in each)

    def score(index: int) -> float:
        unit, named = units[index], _terms(units[index].file.rpartition(".")[0])
        stack = sum(
            (20 if unit.holds(frame) else 4) / (1 + depth / 4)
            for depth, frame in enumerate(frames)
            if frame.file == unit.file
        )
        shared = sum((2 if term in near else 0.5) / spread[term] for term in terms[index] & far)
        lines = f"{unit.removed}\n{unit.added}".split("\n")
        dull = unit.file.endswith(_STYLES) or all(map(_INERT.match, lines))
        total = 1 + stack + min(shared, 8) + 3 * len(named & near) + len(named & far)
        return 0 if is_prose(unit.file) else total / (4 if dull and not stack else 1)

    return [units[index] for index in sorted(range(len(units)), key=score, reverse=True)]


def _vocabulary(attempt: Attempt) -> tuple[set[str], set[str]]:
    """The words of the failure itself, and those of the whole test."""
    steps = [step for step in (failing_step(attempt), last_action(attempt)) if step]
    since = min((step.number for step in steps), default=0)
    near = [step.title for step in steps] + [signal.text for signal in signals(attempt)]
    near += [r.url for r in attempt.network if r.step >= since and r.kind in ("fetch", "xhr")]
    near.append((attempt.failure and attempt.failure.expected) or "")
    far = [f"{step.title} {step.file} {step.url}" for step in attempt.steps]
    return _terms(" ".join(near)), _terms(" ".join(near + far))


def _terms(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:20_000])
    return {word.removesuffix("s") for word in words(spaced) if len(word) > 2} - {"the", "and"}


_SCHEMA = re.compile(r"\b(?:create|alter|drop)\s+(?:unique\s+)?(?:table|index|view)\b", re.I)
_ROW = re.compile(r"\binsert\s+into\b[^?$:]*\bvalues\s*\([^?$]*\)", re.I)
_FIGURE = re.compile(r"(?<![\w.])\d[\d_]*(?:[.,]\d+)?")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*|/\*.*?\*/", re.MULTILINE)


def changes_records(unit: RevertUnit, head: Checkout, *, started: bool) -> bool:
    """A script that seeds is code too: where it keeps the app from starting, the code is wrong."""
    lines = [line for line in f"{unit.removed}\n{unit.added}".split("\n") if line.strip()]
    if unit.file == head.project.document.file:  # a test is now given another credential
        return started and "${secrets." in unit.added
    if any(map(_SCHEMA.search, lines)):
        return False
    if not started and not unit.file.endswith(TABLES + STRUCTURED):
        return False
    return is_records(unit.file, head) or (bool(lines) and all(map(_ROW.search, lines)))


def announced_figure(units: Sequence[RevertUnit], story: str) -> str | None:
    """Such as "21 to 28", if the pieces change nothing but figures and `story` names each new one.

    Units do not matter (0.25 is "25%"), so a figure that only changes its unit is not announced.
    """
    told = set(map(_digits, _FIGURE.findall(story)))
    swaps = []
    for unit in units:
        old, new = _COMMENT.sub("", unit.removed), _COMMENT.sub("", unit.added)
        if _FIGURE.sub("0", old).split() != _FIGURE.sub("0", new).split():
            return None
        pairs = zip(_FIGURE.findall(old), _FIGURE.findall(new), strict=False)
        swaps += [(a, b) for a, b in pairs if a != b]
    if swaps and all(_digits(a) != _digits(b) and _digits(b) in told for a, b in swaps):
        return ", ".join(dict.fromkeys(f"{a} to {b}" for a, b in swaps))
    return None


def _digits(figure: str) -> str:
    return re.sub(r"\D", "", figure).strip("0")
