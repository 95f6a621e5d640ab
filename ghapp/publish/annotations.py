"""Notes on the lines of a change: the failing step, the suspect line, heals and weakened tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ghapp.publish.subject import Subject
from runner.report.plain_text import clip, line
from runner.report.view import TestView, View, line_list, line_ranges
from runner.result import Result

Level = Literal["failure", "warning", "notice"]


@dataclass(frozen=True)
class Annotation:
    level: Level
    path: str
    line: int
    title: str
    message: str

    @classmethod
    def on(
        cls, subject: Subject, file: str, at: int | None, level: Level, title: str, message: str
    ) -> "Annotation":
        title = line(title, 200)
        message = clip(message, 2000).strip() or title
        return cls(level, line(subject.path(file), 1000), max(at or 1, 1), title, message)


def annotations(result: Result, subject: Subject, level: Level) -> list[Annotation]:
    """The result's annotations, the most useful first. `level` is that of a blocking failure."""
    found = (Annotation.on(subject, *note) for note in _notes(View(result), level))
    places: dict[tuple[str, int, str], Annotation] = {}
    for note in found:  # a broken step of a shared flow is noted once, not once for each test
        if not note.path.startswith(("../", "/")):
            places.setdefault((note.path, note.line, note.message), note)
    return list(places.values())


_Note = tuple[str, int | None, Level, str, str]


def _notes(view: View, level: Level) -> Iterator[_Note]:
    for fault in view.faults:
        finding, first = fault.finding, fault.tests[0]
        for suspect in finding.suspects[:1]:
            if (suspect.file, suspect.line) != first.place:
                why = f" Why this line: {suspect.reason}." if suspect.reason else ""
                title = f"Suspect: {finding.title}"
                yield suspect.file, suspect.line, level, title, fault.verdict + why
        yield _at_failure(first, level)
    for weak in view.weakenings:
        yield weak.file, None, level if weak.blocks else "warning", "Weakened", weak.what
    for test in view.tests:
        if test.state in ("failed", "quarantined", "flaky"):
            yield _at_failure(test, level if test.state == "failed" else "warning")
    for heal in view.heals(verified=True):
        message = f"It is now {heal.new}" + (f", and was {heal.old}" if heal.old else "")
        yield heal.file, heal.line, "notice", f"Healed: {heal.title}", message
    for step in view.result.weak:
        yield step.file, step.line, "warning", "This step can break unnoticed", step.what
    for untested in view.result.untested:
        for start, end in line_ranges(untested.lines):
            lines = line_list(list(range(start, end + 1)))
            yield untested.file, start, "notice", "Untested", f"No test ran {lines}."


def _at_failure(test: TestView, level: Level) -> _Note:
    cause = f" ({test.test.cause})" if test.test.cause else ""
    title = f"{test.state.capitalize()}{cause}: {test.test.name}"
    return *test.place, level, title, test.failure.message if test.failure else ""
