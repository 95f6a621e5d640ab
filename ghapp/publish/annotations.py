"""Notes on the lines of a change: the failing step, the suspect line, heals and weakened tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ghapp.publish.subject import Subject
from runner.report.plain_text import clip, line
from runner.report.view import faults
from runner.result import Result, TestResult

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
    """The most useful first, since few are shown. `level` is that of a blocking failure."""
    found = (Annotation.on(subject, *note) for note in _notes(result, level))
    places: dict[tuple[str, int, str], Annotation] = {}
    for note in found:  # a broken step of a shared flow is noted once, not once for each test
        if not note.path.startswith(("../", "/")):
            places.setdefault((note.path, note.line, note.message), note)
    return list(places.values())


_Note = tuple[str, int | None, Level, str, str]


def _notes(result: Result, level: Level) -> Iterator[_Note]:
    for fault in faults(result):
        finding = fault.finding
        step = _at_failure(fault.tests[0], level, "Failed")
        for suspect in finding.suspects[:1]:
            if (suspect.file, suspect.line) != step[:2]:
                message = fault.verdict + (
                    f" Why this line: {suspect.reason}." * bool(suspect.reason)
                )
                yield suspect.file, suspect.line, level, f"Suspect: {finding.title}", message
        yield step
    for weak in result.weakened:
        yield weak.file, None, level if weak.blocks else "warning", "Weakened", weak.what
    for test in result.tests:
        if test.blocks:
            yield _at_failure(test, level, "Failed")
        elif test.status in ("failed", "flaky"):
            yield _at_failure(test, "warning", "Quarantined" if test.quarantine else "Flaky")
    for test in result.having("healed"):
        for heal in test.heals:
            message = f"It is now {heal.new}" + (f", and was {heal.old}" if heal.old else "")
            yield heal.file, heal.line, "notice", f"Healed: {heal.title}", message


def _at_failure(test: TestResult, level: Level, word: str) -> _Note:
    title = f"{word} ({test.cause}): {test.name}" if test.cause else f"{word}: {test.name}"
    if failure := test.failure:
        return failure.file or test.file, failure.line, level, title, failure.message
    return test.file, None, level, title, ""
