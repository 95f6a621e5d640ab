"""What can be told from the files alone, with no browser."""

from pathlib import Path

from intently.api import FilePath, as_path
from runner.result import Result
from runner.suite import lint as linting
from runner.suite.loader import load_tests
from runner.suite.project import load_project
from triage.change import Change
from triage.policy.weakening import idle_patterns
from triage.selection import choose, kept_map
from triage.vcs.diff import changed_files
from triage.vcs.git import Repo


def lint(*paths: FilePath, config: FilePath | None = None) -> linting.Findings:
    """The `errors` and `warnings` in the settings and tests, and how many `tests` are valid."""
    project = load_project(as_path(config))
    findings = linting.lint(project, [Path(path) for path in paths])
    files = project.test_files()
    idle = idle_patterns(
        project, project.settings.protected, [*files, *map(project.real_name, files)]
    )
    findings.warnings += [f"{project.document.place(('protected',))}: warning: {w}" for w in idle]
    return findings


def select(
    base: str, *, map_file: FilePath | None = None, config: FilePath | None = None
) -> Result:
    """Which tests the working tree's change affects. Only `selection` and `warnings` are filled."""
    project = load_project(as_path(config))
    change = Change.of(project, base)
    repo = Repo(change.repo)
    fork = repo.merge_base(base)
    choice = choose(
        project,
        load_tests(project),
        [file.relative_to(change.folder) for file in changed_files(repo, fork)],
        repo=repo,
        config=change.config,
        base=fork,
        head=None,
        map_file=as_path(map_file) or kept_map(project.root),
    )
    return Result(selection=choice.selection, warnings=choice.warnings)
