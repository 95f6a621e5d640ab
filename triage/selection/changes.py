"""Sorts changed files by how they decide which tests run."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from runner.suite.files import is_flow, is_yaml
from runner.suite.loader import Test
from runner.suite.project import Project
from runner.suite.steps import Run, Upload
from triage.selection.patterns import ANY_FILE, matching, may_match_below
from triage.vcs.diff import FileChange

_NAMES = """
    package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml bun.lockb
    deno.json .npmrc .nvmrc .node-version
    pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt requirements*.in constraints*.txt
    pylock*.toml environment.yml .python-version
    Gemfile *.gemspec .ruby-version go.mod go.sum Cargo.toml composer.json mix.exs
    pom.xml *.gradle *.gradle.kts gradle.lockfile libs.versions.toml
    *.csproj packages.lock.json Directory.Packages.props
    *.lock .tool-versions mise.toml .gitmodules
    Dockerfile Dockerfile.* *.Dockerfile compose*.y*ml docker-compose*.y*ml
""".split()  # noqa: SIM905
_PATTERN = re.compile("|".join(map(translate, _NAMES)))


def is_dependency_file(path: str) -> bool:
    *folders, name = path.split("/")
    in_requirements = folders[-1:] == ["requirements"] and name.endswith((".txt", ".in"))
    return in_requirements or _PATTERN.match(name) is not None


@dataclass(frozen=True)
class ClassifiedChanges:
    paths: frozenset[str]
    """Every changed path. A renamed file is there under both its names."""
    everything: str | None
    """Why every test is affected, if the settings or a dependency changed."""
    app: dict[str, FileChange]
    """The app's changes: all but ignored files, tests, locks and the uploads that tests name."""
    beside_tests: list[str]
    """Other files below the tests folder."""

    @cached_property
    def folders(self) -> list[str]:
        """The submodules and linked folders that changed."""
        return sorted(p.removesuffix(ANY_FILE) for p in self.paths if p.endswith(ANY_FILE))

    def own_reason(self, test: Test) -> str | None:
        """Return why the test is affected regardless of what it covers or runs, if it is."""
        if test.file in self.paths:
            return "the test changed"
        for file in sorted(test.inputs & self.paths):
            if file.endswith(".lock.json"):
                return f"its lock {file} changed"
            return f"{'uses' if is_flow(file) else 'uploads'} {file}, which changed"
        for folder in self.folders:
            if any(file.startswith(f"{folder}/") for file in test.inputs):
                return f"is made of files in {folder}, which changed"
        if named := sorted(self.paths & _named_in_commands(test)):
            return f"runs {named[0]}, which changed"
        if self.beside_tests and _reads_unnamed_files(test):
            return f"may read {self.beside_tests[0]}, which changed"
        return self.everything


def sort_changes(
    project: Project, tests: Sequence[Test], changes: Sequence[FileChange]
) -> ClassifiedChanges:
    by_path = {path: change for change in changes for path in sorted(change.paths)}
    inputs = {file for test in tests for file in test.inputs}
    ignored = _ignored(project, list(by_path))
    folder = f"{project.settings.tests}/"
    heeded = [
        path
        for path in by_path
        if is_dependency_file(path) or not (path.startswith(folder) and _is_script_or_lock(path))
        if path not in ignored
    ]
    everything = None
    if project.document.file in by_path or project.real_name(project.document.file) in by_path:
        everything = f"the settings in {project.document.file} changed"
    elif dependency := next(filter(is_dependency_file, heeded), None):
        everything = f"the dependencies in {dependency} changed"
    return ClassifiedChanges(
        frozenset(by_path),
        everything,
        app={path: by_path[path] for path in heeded if path not in inputs},
        beside_tests=[
            path
            for path in by_path
            if path.startswith(folder) and path not in ignored
            # YAML that no test is made of may be a script's data.
            if not _is_script_or_lock(path) or (_is_no_test(path) and path not in inputs)
        ],
    )


def _ignored(project: Project, paths: list[str]) -> set[str]:
    """Return the paths that `ignore` hides.

    A dependency file is hidden only by its own name or its folder's, and not by `*.txt`.
    """
    patterns, place = project.settings.ignore, project.document.place(("ignore",))
    ignored = set(matching(patterns, paths, place))
    named = {posixpath.basename(pattern) for pattern in patterns}
    for path in [path for path in ignored if is_dependency_file(path)]:
        folder, name = posixpath.split(path)
        if name not in named and not matching(patterns, [posixpath.join(folder, "_")], place):
            ignored.remove(path)
    exceptions = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return ignored - {
        path
        for path in ignored
        if path.endswith(ANY_FILE)
        and any(may_match_below(each, path.removesuffix(ANY_FILE)) for each in exceptions)
    }


def _is_script_or_lock(path: str) -> bool:
    return is_yaml(path) or path.endswith(".lock.json")


def _is_no_test(path: str) -> bool:
    return is_yaml(path) and posixpath.basename(path).startswith(("_", "."))


def _reads_unnamed_files(test: Test) -> bool:
    return any(
        isinstance(step, Run) or (isinstance(step, Upload) and "${" in step.file)
        for script in test.scripts
        for step in script.all_steps()
    )


def _named_in_commands(test: Test) -> set[str]:
    steps = (step for script in test.scripts for step in script.all_steps())
    commands = " ".join(step.words for step in steps if isinstance(step, Run))
    return set(map(posixpath.normpath, re.findall(r"[\w@+./-]+", commands)))
