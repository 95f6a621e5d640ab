"""Gathers what the rules of selection need from git and the map."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from runner.coverage.syntax.javascript import JAVASCRIPT
from runner.errors import UserError
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.selection.impact import Learned
from triage.selection.map import START_UP, Map, UnusableMap, read_map
from triage.selection.patterns import ANY_FILE, matching, may_match_below
from triage.selection.rules import Choice, select
from triage.selection.tree import SourceTree
from triage.vcs.diff import FileChange, changed_files
from triage.vcs.git import SUBMODULE, Repo, TreeEntry

_PROGRAMS = (*JAVASCRIPT, ".py", ".rb", ".php", ".go", ".rs", ".java", ".kt", ".cs", ".ex", ".sh")


def choose(
    project: Project,
    tests: Sequence[Test],
    changes: Sequence[FileChange],
    *,
    repo: Repo,
    config: str,
    head: str | None,
    map_file: Path | None,
    base: str | None = None,
    deployed: bool = False,
) -> Choice:
    """Decide which tests a change affects.

    `changes` are relative to the project, and `config` is the settings' file as git names it. With
    no `head`, head is the working tree. Naming the `base` of `changes` can save a second diff.
    `deployed` says that the tests will run against a preview, and not against `app.start`.
    """
    folder = posixpath.dirname(config)
    entries = _entries(repo, head or "HEAD", folder)
    submodules = {path for path, entry in entries.items() if entry.mode == SUBMODULE}
    if base and any(change.new_path is None for change in changes):
        submodules |= {p for p, e in _entries(repo, base, folder).items() if e.mode == SUBMODULE}
    changes = _with_folders(changes, project, submodules)
    learned, warnings = None, []
    try:
        if map_file:
            known = read_map(map_file)
            if known.config != config:
                raise UnusableMap(f"it was made for other settings than {config}")
            since = changes if known.commit == base else _since(known, repo, head)
            if known.version == 1:
                known = _upgraded(known, project, list(entries))
            if deployed:  # a deployment may use files that the measured app did not
                used = {name: file for name, file in known.files.items() if file.loaded}
                known = known.model_copy(update={"files": used})
            tree = SourceTree(repo, known.commit, folder, since, entries)
            learned = Learned(known, _with_folders(since, project, submodules), tree)
    except UnusableMap as why:
        warnings.append(f"The map was not used: {why}. `intently map` makes a new one.")
    if any(test.script.covers for test in tests):
        files = {change.path for change in changes}.union(entries)
        warnings += _idle_covers(tests, list(files), submodules)
    return replace(select(project, tests, changes, learned), warnings=warnings)


def files_of(repo: Repo, commit: str, folder: str) -> list[str]:
    """Return a commit's files, relative to one of its folders."""
    return list(_entries(repo, commit, folder))


def _entries(repo: Repo, commit: str, folder: str) -> dict[str, TreeEntry]:
    entries = repo.entries(commit).items()
    return {FileChange(path, None).relative_to(folder).path: entry for path, entry in entries}


def _with_folders(
    changes: Sequence[FileChange], project: Project, submodules: Collection[str]
) -> list[FileChange]:
    """Mark each changed submodule or link to a folder, since any file in it may have changed."""

    def named(path: str | None) -> str | None:
        is_folder = path and (path in submodules or (project.root / path).is_dir())
        return f"{path}{ANY_FILE}" if is_folder else path

    return [replace(c, old_path=named(c.old_path), new_path=named(c.new_path)) for c in changes]


def _upgraded(known: Map, project: Project, files: Sequence[str]) -> Map:
    """Fill in which tests ran unmeasured code, which a map of version 1 does not say.

    Every test may have, unless the map knows each program in the repository.
    """
    if any(file.loaded & START_UP for file in known.files.values()):  # only a server has that
        return known
    ignored = matching(project.settings.ignore, files, project.document.place(("ignore",)))
    for file in sorted(set(files) - known.files.keys() - set(ignored)):
        if file.endswith(_PROGRAMS) and not file.startswith(f"{project.settings.tests}/"):
            unseen = f"an older release made it, and did not look whether a server runs {file}"
            tests = [test.model_copy(update={"unseen": unseen}) for test in known.tests]
            return known.model_copy(update={"tests": tests})
    return known


def _since(known: Map, repo: Repo, head: str | None) -> list[FileChange]:
    try:
        since = changed_files(repo, repo.resolve(known.commit), head)
    except UserError:
        raise UnusableMap(f"its commit {known.commit[:7]} is not in this clone") from None
    return [change.relative_to(posixpath.dirname(known.config)) for change in since]


def _idle_covers(
    tests: Sequence[Test], files: list[str], submodules: Collection[str]
) -> Iterator[str]:
    """Warn of each `covers` pattern that matches no file, as happens after a rename."""
    places = {
        pattern: test.script.document.place(("covers", index))
        for test in reversed(tests)
        for index, pattern in enumerate(test.script.covers)
        if not pattern.startswith("!")
    }
    for pattern, place in reversed(places.items()):
        hidden = any(may_match_below(pattern, folder) for folder in submodules)
        if not hidden and not matching([pattern], files, place):
            yield f"{place}: `{pattern}` in `covers` matches no file. Correct or remove it."
