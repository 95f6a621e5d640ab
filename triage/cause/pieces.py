"""A change, cut into pieces that can be reverted, with the likeliest culprit first."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.result import Attempt
from triage.cause.frames import Frame
from triage.diff import FileChange, Hunk
from triage.observed.signals import failing_step, last_action, signals
from triage.wording import is_prose, only_wording, words

_INERT = re.compile(r"\s*(?:$|#|//|/?\*|<!--|(?:import|from|using|use)\s|.*= require\()")
_STYLES = (".css", ".scss", ".less", ".svg", ".png", ".jpg")


@dataclass(frozen=True)
class Piece:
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


def cut(changes: Iterable[FileChange]) -> list[Piece]:
    pieces = []
    for change in changes:
        in_place = change.old_path == change.new_path and change.hunks
        pieces += [Piece(change, hunk) for hunk in change.hunks] if in_place else [Piece(change)]
    return pieces


def rank(pieces: Sequence[Piece], attempt: Attempt, frames: Sequence[Frame]) -> list[Piece]:
    """A guess, by stack frames and by words that a piece shares with the failure.

    It orders the experiments. It stands as the answer only where none could run.
    """
    near, far = _vocabulary(attempt)
    terms = [_terms(f"{piece.removed}\n{piece.added}") for piece in pieces]
    spread = Counter(term for each in terms for term in each)

    def score(index: int) -> float:
        piece, named = pieces[index], _terms(pieces[index].file.rpartition(".")[0])
        stack = sum(
            (20 if piece.holds(frame) else 4) / (1 + depth / 4)
            for depth, frame in enumerate(frames)
            if frame.file == piece.file
        )
        shared = sum((2 if term in near else 0.5) / spread[term] for term in terms[index] & far)
        lines = f"{piece.removed}\n{piece.added}".split("\n")
        dull = piece.file.endswith(_STYLES) or all(map(_INERT.match, lines))
        total = 1 + stack + min(shared, 8) + 3 * len(named & near) + len(named & far)
        return 0 if is_prose(piece.file) else total / (4 if dull and not stack else 1)

    return [pieces[index] for index in sorted(range(len(pieces)), key=score, reverse=True)]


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
