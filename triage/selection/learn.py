"""Makes the map of a commit."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

from runner.app.host import Host
from runner.app.local import LocalHost
from runner.app.scratch import temporary_folder
from runner.coverage.bodies import bodies
from runner.coverage.sources import Coverage, Sources
from runner.errors import UserError
from runner.result import TestResult
from runner.runner import open_runner
from runner.suite.loader import load_tests
from runner.suite.project import Project, load_project
from triage.change import Change
from triage.copies import export_commit
from triage.git import Repo
from triage.selection.choose import files_of
from triage.selection.map import Function, Map, MappedFile
from triage.selection.survey import IDLE, NoMap, Survey

__all__ = ["Made", "NoMap", "learn", "measurable"]


@dataclass(frozen=True)
class Made:
    map: Map
    warnings: list[str]


async def learn(
    change: Change,
    host: Host | None = None,
    progress: Callable[[TestResult], None] | None = None,
) -> Made:
    """Measure the tests of `change.head` in an export. Raises `NoMap` if none can be measured."""
    repo, host = Repo(change.repo), host or LocalHost()
    commit = repo.resolve(change.head or "HEAD")
    if repo.read(commit, change.config) is None:
        raise UserError(f"{change.config} is not in commit {commit[:7]}. Commit it first")

    def report(result: TestResult) -> None:
        if progress and result.file != IDLE:
            progress(result)

    with temporary_folder() as top, temporary_folder() as out:
        await asyncio.to_thread(export_commit, repo, commit, top)
        project = measurable(load_project(top / change.config))
        runnable = [test for test in load_tests(project) if not test.script.skip]
        by_file = [list(rows) for _, rows in groupby(runnable, key=lambda test: test.file)]
        files = files_of(repo, commit, change.folder)
        sources = await asyncio.to_thread(Sources, top, project.root, files)
        async with open_runner(project.settings, out, host, report) as runner:
            survey = Survey(runner, host, project, top, sources)
            try:
                await survey.measure(by_file)
            except NoMap as error:
                raise NoMap(runner.redact(str(error))) from None
            warnings = [runner.redact(warning) for warning in survey.warnings]
        known = Map(
            version=2,
            commit=commit,
            config=change.config,
            tests=survey.tests,
            dependent=survey.dependent,
            files=_files(survey.coverage, sources),
        )
        return Made(known, warnings)


def measurable(project: Project) -> Project:
    """The project, with its app started by `coverage.start` if it has that."""
    settings = project.settings
    if settings.app.start is None and (settings.coverage.start or settings.coverage.lcov):
        place = project.document.place(("coverage",))
        raise UserError("only an app that we start can be measured. Set `app.start`", place)
    app = settings.app.model_copy(update={"start": settings.coverage.start or settings.app.start})
    return replace(project, settings=settings.model_copy(update={"app": app}))


def _files(coverage: Coverage, sources: Sources) -> dict[str, MappedFile]:
    files = {}
    for file, usage in sorted(coverage.items()):
        if usage.loaded and (text := sources.text(file)) is not None:
            functions = [
                Function(body.first, body.last, body.indent, body.who)
                for body in bodies(file, text, usage)
            ]
            files[file] = MappedFile(loaded=usage.loaded, functions=functions)
    return files
