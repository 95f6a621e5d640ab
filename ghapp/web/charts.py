"""Lays out the charts as rectangles, which the templates draw as SVG. All are 100 units high."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ghapp.store.outcomes import POINTS, Bar, Point, TestRow
from runner.report.plain_text import duration, moment
from runner.result import Status

LOWEST = 12
"""The least height of a run's bar, so that its colour shows."""
STACK: tuple[Status, ...] = ("failed", "flaky", "healed", "passed")


class Rectangle(NamedTuple):
    slot: int
    top: float
    height: float
    state: str
    run: int
    title: str


def longest(rows: Sequence[TestRow]) -> float:
    """The time that a full bar stands for, in every row of the table."""
    return max((point.seconds for row in rows for point in row.outcomes), default=0) or 1


def latest_runs(points: Sequence[Point], scale: float) -> Iterator[Rectangle]:
    """A bar for each run, as tall as it took, with the newest in the last slot."""
    for slot, point in enumerate(points, POINTS - len(points)):
        height = round(max(LOWEST, 100 * point.seconds / scale))
        title = f"Run {point.run}: {point.state}, {duration(point.seconds)}"
        yield Rectangle(slot, 100 - height, height, point.state, point.run, title)


def outcomes(bars: Sequence[Bar]) -> Iterator[Rectangle]:
    """Each bar is split by its runs' outcomes, with the worst at the bottom."""
    for slot, bar in enumerate(bars):
        counts = {status: bar.statuses[status] for status in STACK if status in bar.statuses}
        title = f"{moment(bar.first.at)}: " + ", ".join(f"{n} {s}" for s, n in counts.items())
        top = 100.0
        for status, count in counts.items():
            height = 100 * count / sum(counts.values())
            top -= height
            yield Rectangle(slot, round(top, 1), round(height, 1), status, bar.first.run, title)


def slowest(bars: Sequence[Bar]) -> float:
    return max(bar.median_seconds or 0 for bar in bars) or 1


def times(bars: Sequence[Bar]) -> Iterator[Rectangle]:
    scale = slowest(bars)
    for slot, bar in enumerate(bars):
        if bar.median_seconds is not None:
            height = round(100 * bar.median_seconds / scale, 1)
            title = f"{moment(bar.first.at)}: {duration(bar.median_seconds)}"
            yield Rectangle(slot, 100 - height, height, "time", bar.first.run, title)
