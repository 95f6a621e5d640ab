"""What base's settings decide, so that a change cannot grant it to itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from runner.result import TestResult
from runner.suite.project import Project
from runner.suite.settings import Settings, stricter


def with_trusted(project: Project, trusted: Settings) -> Project:
    """Head says how to start its app. Where tests and headers are sent is base's to say."""
    app = project.settings.app
    if app.url and not trusted.app.url:
        app = trusted.app
    elif app.url:
        app = app.model_copy(update={"url": trusted.app.url})
    app = app.model_copy(update=trusted.app.model_dump(include={"headers", "disposable"}))
    errors = stricter(project.settings.errors, trusted.errors)
    update = {"app": app, "model": trusted.model, "errors": errors}
    return replace(project, settings=project.settings.model_copy(update=update))


def quarantine(results: Sequence[TestResult], trusted: Settings, today: date) -> Iterator[str]:
    """Mark the tests that do not block, and warn of each quarantine that has ended."""
    for entry in trusted.quarantine:
        names = (entry.test.removeprefix("./"), f"{trusted.tests}/{entry.test}")
        covered = [result for result in results if result.file in names]
        if today <= entry.until:
            for result in covered:
                result.quarantine = f"{entry.reason} (until {entry.until})"
        elif covered:
            yield f"The quarantine of {covered[0].file} ended on {entry.until}, so it blocks again"
