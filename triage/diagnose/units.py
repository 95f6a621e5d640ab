"""Cuts a change into units that can be reverted, and ranks them as suspects."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from runner.result import Attempt
from triage.diagnose.frames import Frame
from triage.observed.records import STRUCTURED, TABLES, is_records, may_be_unread
from triage.observed.signals import failing_step, last_action, signals
from triage.policy.wording import only_wording, words
from triage.vcs.checkout import Checkout
from triage.vcs.diff import FileChange, Hunk

_INERT = re.compile(r"\s*(?:$|#|//|/?\*|<!--|(?:import|from|using|use)\s|.*= require\()")
_STYLES = (".css", ".scss", ".less", ".svg", ".png", ".jpg")
DIFF_LINES = 40
CONTEXT_LINES = 3
MOVED_LINES = 2
"""Code has moved if this many lines that one unit removes are added by another."""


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
        """Its first line that does something new: not a comment, a moved line or new wording."""
        if not self.hunks or not self.change.new_path:
            return None
        hunk = self.hunks[0]
        old = [line.strip() for line in hunk.removed[:200]]

        def dullness(line: str) -> tuple[bool, ...]:
            is_edited = any(SequenceMatcher(None, was, line).quick_ratio() > 0.85 for was in old)
            is_reworded = any(only_wording(was, line) for was in old)
            return bool(_INERT.match(line)), line in old, is_reworded, not is_edited

        lines = zip(hunk.new_lines, hunk.added[:200], strict=False)
        return min(((dullness(x.strip()), n) for n, x in lines), default=((), hunk.new_start))[1]

    @property
    def is_inert(self) -> bool:
        """Whether it changes only comments, imports and blank lines."""
        return bool(self.hunk) and all(
            map(_INERT.match, f"{self.removed}\n{self.added}".split("\n"))
        )

    def overlaps(self, other: Hunk) -> bool:
        return any(
            set(hunk.new_lines) & set(other.new_lines) or set(hunk.old_lines) & set(other.old_lines)
            for hunk in self.hunks
        )

    def as_diff(self, text: str, line: int | None) -> str:
        """Its first hunk as a unified diff, cut to the part round `line`. `text` is the file."""
        if not self.hunks:
            return ""
        hunk, lines = self.hunks[0], text.removesuffix("\n").split("\n")
        skipped = max((line or 0) - hunk.new_start - DIFF_LINES // 2, 0)
        removed = () if skipped else hunk.removed[: DIFF_LINES // 2]
        added = hunk.added[skipped : skipped + DIFF_LINES - len(removed)]
        start, end = hunk.new_start - 1, hunk.new_lines.stop - 1
        above = [] if skipped else lines[max(start - CONTEXT_LINES, 0) : start]
        below = lines[end : end + CONTEXT_LINES] if skipped + len(added) == len(hunk.added) else []
        context = len(above) + len(below)
        old = f"{hunk.old_start - len(above)},{context + len(removed)}"
        new = f"{hunk.new_start + skipped - len(above)},{context + len(added)}"
        signed = zip(" -+ ", (above, removed, added, below), strict=True)
        body = [sign + row.rstrip()[:300] for sign, rows in signed for row in rows]
        return "\n".join([f"@@ -{old} +{new} @@", *body])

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
        if change.old_path == change.new_path and change.hunks:
            finer = replace(change, hunks=tuple(p for hunk in change.hunks for p in _parts(hunk)))
            units += [RevertUnit(finer, hunk) for hunk in finer.hunks]
        else:
            units.append(RevertUnit(change))
    return units


def _parts(hunk: Hunk) -> Iterator[Hunk]:
    """Part the lines that are only reworded from the lines beside them that change code."""
    if len(hunk.removed) != len(hunk.added) or not hunk.added:
        yield hunk
        return
    start = 0
    for _, run in groupby(map(only_wording, hunk.removed, hunk.added)):
        end = start + len(list(run))
        lines = hunk.removed[start:end], hunk.added[start:end]
        yield Hunk(hunk.old_start + start, hunk.new_start + start, *lines)
        start = end


def edit_in_moved_code(
    units: Iterable[RevertUnit], guilty: Sequence[RevertUnit]
) -> tuple[RevertUnit, int] | None:
    """Find a line that changed while code moved out of the `guilty` units and into another.

    Reverting confirms only the place that such code left, though the fault is where it went.
    """
    found = []
    for unit in units:
        left = {line.strip() for u in guilty if u is not unit for line in u.removed.split("\n")}
        numbered = (pair for h in unit.hunks for pair in zip(h.new_lines, h.added, strict=True))
        came = {number: line.strip() for number, line in numbered if _is_code(line)}
        if len(left & {*came.values()}) < MOVED_LINES:
            continue
        lost = left - {*came.values()}
        for number, line in came.items():
            near = None if line in left else extractOne(line, lost, scorer=ratio, score_cutoff=70)
            found += [(near[1], unit, number)] if near else []
    return max(found, key=lambda each: each[0])[1:] if found else None


def _is_code(line: str) -> bool:
    return len(line.strip()) > 5 and not _INERT.match(line)


def rank(
    units: Sequence[RevertUnit],
    attempt: Attempt,
    frames: Sequence[Frame],
    clues: str = "",
    unused: Collection[str] = (),
) -> list[RevertUnit]:
    """Order the units by stack frames, and by the words that they share with the failure.

    This is a guess that orders the experiments. It is the answer only where none could run.
    """
    near, far = (terms | _terms(clues) for terms in _vocabulary(attempt))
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
        dull = unit.file.endswith(_STYLES) or unit.is_inert
        total = 1 + stack + min(shared, 8) + 3 * len(named & near) + len(named & far)
        if not stack and (unit.file in unused or may_be_unread(unit.file)):
            return 0
        return total / (4 if dull and not stack else 1)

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
    """Whether the unit changes seed data. A seed script that stops the app is wrong code."""
    lines = [line for line in f"{unit.removed}\n{unit.added}".split("\n") if line.strip()]
    if unit.file == head.project.document.file:  # a test is now given another credential
        return started and "${secrets." in unit.added
    if any(map(_SCHEMA.search, lines)):
        return False
    if not started and not unit.file.endswith(TABLES + STRUCTURED):
        return False
    return is_records(unit.file, head) or (bool(lines) and all(map(_ROW.search, lines)))


def changed_figures(units: Sequence[RevertUnit]) -> list[tuple[str, str]]:
    """Each old figure with its new one, if the units change nothing else."""
    swaps = []
    for unit in units:
        old, new = _COMMENT.sub("", unit.removed), _COMMENT.sub("", unit.added)
        if _FIGURE.sub("0", old).split() != _FIGURE.sub("0", new).split():
            return []
        pairs = zip(_FIGURE.findall(old), _FIGURE.findall(new), strict=False)
        swaps += [(a, b) for a, b in pairs if a != b]
    return swaps


def announced_figure(units: Sequence[RevertUnit], story: str) -> str | None:
    """Such as "21 to 28", if the units change nothing but figures and `story` names each new one.

    Only digits count (0.25 is "25%"), so a figure that only changes its scale is not announced.
    """
    told, swaps = set(map(_digits, _FIGURE.findall(story))), changed_figures(units)
    if swaps and all(_digits(a) != _digits(b) and _digits(b) in told for a, b in swaps):
        return ", ".join(dict.fromkeys(f"{a} to {b}" for a, b in swaps))
    return None


def _digits(figure: str) -> str:
    return re.sub(r"\D", "", figure).strip("0")
