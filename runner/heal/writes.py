"""Decides whether a step that wrote when it was locked still makes a write that succeeds."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from runner.suite.lock import Write


@dataclass(frozen=True)
class Sent:
    """A write of the page to the app, over HTTP or on a WebSocket."""

    write: Write
    at: float
    state: Literal["succeeded", "failed", "pending"] = "succeeded"
    answer: str = ""
    """What came of it, as the end of a sentence."""
    step: int | None = None
    """The number of the action that set it off. None if a timer or a loading page sent it."""
    expected: bool = False
    """That action made it when it was locked too, or has no lock to tell by."""
    incidental: bool = False
    """It is a beacon, or a page sent it while loading."""
    shape: int = 0
    """Tells the kinds of message on one WebSocket apart."""
    broken: bool = False
    """It got a 5xx or no answer, which no input of a test is meant to cause."""


@dataclass(frozen=True)
class ExpectedWrites:
    """The writes that succeeded when one step was locked."""

    writes: Sequence[Write]
    step: int
    started: float
    merged_with: Collection[int] = ()
    """Later steps whose write may hold this one's too, as a debounced write does."""

    def made(self, sent: Sequence[Sent]) -> Sent | None:
        """One of the locked writes that succeeded, in this step or moved out of it."""
        for each in sent:
            if each.state != "succeeded" or not self._is_locked(each):
                continue
            if each.step == self.step or not each.expected or each.step in self.merged_with:
                return each
        return None

    def replaced(self, sent: Sequence[Sent], steps_waiting: int = 1) -> Sent | None:
        """Another write that succeeded and that nothing else accounts for.

        What the page sends by itself does not count. That is whatever it sent unprompted before
        the step, or more often than the `steps_waiting` for a write could explain.
        """
        since = [each for each in sent if each.at >= self.started]
        refused = {each.write.request for each in since if each.state == "failed"}
        if all(write.request in refused for write in self.writes):
            return None  # what succeeds after a refusal is an error report, not the write
        times = Counter(_kind(each) for each in since)
        background = {
            _kind(each)
            for each in sent
            if each.step is None
            and (each.at < self.started or each.incidental or times[_kind(each)] > steps_waiting)
        }
        for each in since:
            counts = each.state == "succeeded" and not each.incidental
            if counts and _kind(each) not in background and self._may_be_ours(each):
                return each
        return None

    def attempts(self, sent: Sequence[Sent]) -> list[Sent]:
        """The writes since the step began that may be its own and have not succeeded."""
        return [
            each
            for each in sent
            if each.at >= self.started and each.state != "succeeded"
            if each.step == self.step or (self._is_locked(each) and self._may_be_ours(each))
        ]

    def _may_be_ours(self, sent: Sent) -> bool:
        return sent.step == self.step or not sent.expected

    def _is_locked(self, sent: Sent) -> bool:
        """Outside the step, the choices must agree too: one route may serve many commands."""
        now = sent.write.choices
        return any(
            was.request == sent.write.request
            and (sent.step == self.step or all(now.get(k, v) == v for k, v in was.choices.items()))
            for was in self.writes
        )


def _kind(sent: Sent) -> tuple[str, int]:
    return sent.write.request, sent.shape
