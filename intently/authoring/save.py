"""Saves a draft as a test file, once it has passed from a clean start."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from intently.authoring.walk import Draft
from runner.errors import UserError
from runner.locking import write_locks
from runner.result import TestResult
from runner.runner import Options, Runner
from runner.suite.files import is_flow, is_yaml, lock_file
from runner.suite.lock import Lock
from runner.suite.project import Project

LONGEST_NAME = 60


def file_for(project: Project, name: str, *, or_folder: bool = False) -> str:
    """The file of the test that `name` means.

    `name` is relative to the project or to its tests folder, and may leave out its ending.
    With `or_folder`, it may name a folder of tests too. A test of the same name comes first.
    """
    tests, path = project.settings.tests, Path(name)
    storable = name.isprintable() and all(len(part.encode()) <= 200 for part in path.parts)
    if not storable or path.name.startswith("."):
        raise UserError(f"{name!r} is no name for a test. Use one such as `checkout`")
    if path.is_absolute() and path.is_relative_to(project.root):
        path = path.relative_to(project.root)
    given = posixpath.normpath(path if path.is_relative_to(tests) else tests / path)
    files = [given] if is_yaml(given) else [f"{given}.yaml", f"{given}.yml"]
    file = next((each for each in files if (project.root / each).is_file()), files[0])
    targets = [file, lock_file(file)]
    means_folder = or_folder and (name.endswith("/") or not (project.root / file).is_file())
    if means_folder and (project.root / given).is_dir():
        file, targets = given, [given]
    folder = project.tests_folder.resolve()
    inside = folder.is_relative_to(project.root) and Path(file).is_relative_to(tests)
    if not inside or not all((project.root / t).resolve().is_relative_to(folder) for t in targets):
        raise UserError(f"{name} is outside {tests}/, which is where tests are kept")
    return file


def slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.lower()))[:LONGEST_NAME].strip("-") or "test"


async def save_draft(
    runner: Runner, project: Project, draft: Draft, url: str | None = None, preface: str = ""
) -> TestResult:
    """Replay the draft on fresh apps. Unless it fails, write it and the locks that it made.

    The second replay has those locks, as every later run will, and catches many a lucky race.
    """
    unskipped = replace(draft, heading={k: v for k, v in draft.heading.items() if k != "skip"})
    tests, options = unskipped.load_all(project), Options(url=url, guess=False)
    suite = await runner.run(project, tests, options)
    if failed := next((test for test in suite.tests if test.failure), None):
        return failed
    again = await runner.run(project, [test.with_locks(suite.locks) for test in tests], options)
    for test in again.tests:
        if test.failure:
            test.failure.message += (
                ". The replay before passed, so it races the app or needs fresh data"
            )
            return test
    if is_flow(draft.file):  # whoever uses a flow has signed in
        draft = replace(draft, heading={k: v for k, v in draft.heading.items() if k == "name"})
    write(project, draft, preface)
    write_locks(project, {draft.file: Lock(steps=draft.lock.steps)} | suite.locks)
    return suite.tests[0]


def write(project: Project, draft: Draft, preface: str) -> None:
    path = project.root / draft.file
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((preface + draft.text()).encode())
    except OSError as error:
        raise UserError(f"{draft.file} cannot be written: {error.strerror}") from None
