"""Reverts parts of a change in head's copy, and puts them back."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runner.app.copy import touch
from runner.app.scratch import remove_tree, temporary_folder
from runner.errors import UserError
from runner.suite.project import Project, load_project
from triage.diagnose.units import RevertUnit
from triage.vcs.checkout import place_of
from triage.vcs.comparison import Comparison
from triage.vcs.diff import FileChange, Hunk


@contextmanager
def reverted(comparison: Comparison, units: Iterable[RevertUnit]) -> Iterator[Project]:
    """Head's project without `units`. It is edited in place, so that its packages are kept."""
    head, files = comparison.head, _files(comparison, units)
    paths = [head.top / path for path in files]
    with temporary_folder() as aside, ExitStack() as undo:
        undo.callback(head.copy.edited, paths)
        for number, path in enumerate(sorted(files)):
            undo.enter_context(_replaced(comparison, path, files[path], aside / str(number)))
        head.copy.edited(paths)
        yield _project(comparison, files)


def _files(comparison: Comparison, units: Iterable[RevertUnit]) -> dict[str, list[Hunk]]:
    """The files to take from base, by git's path. Where hunks are given, only those are taken."""
    git_path = comparison.checkouts.git_path
    changes: dict[str, FileChange] = {}
    hunks: defaultdict[str, list[Hunk]] = defaultdict(list)
    for unit in units:
        changes[unit.file] = unit.change
        hunks[unit.file] += [unit.hunk] if unit.hunk else []
    files: dict[str, list[Hunk]] = {}
    for file, change in changes.items():
        for path in map(git_path, change.paths):
            if path in comparison.submodules:
                files |= {inner: [] for inner in comparison.submodules[path]}
            else:
                files[path] = hunks[file] if len(hunks[file]) < len(change.hunks) else []
    return files


@contextmanager
def _replaced(comparison: Comparison, path: str, hunks: list[Hunk], aside: Path) -> Iterator[None]:
    """Put base's version of a file in place of head's, which waits at `aside`."""
    top, old = comparison.head.top, comparison.old_files.folder / path
    target = top / path
    has_old = path in comparison.old_files.files and old.parent.resolve() == old.parent
    # The app may have left a link in place of a folder, which must not be followed.
    has_new = target.parent.resolve() == target.parent and os.path.lexists(target)
    made = [folder for folder in target.parents if not folder.is_dir()]
    stamp = target.lstat().st_mtime if has_new else 0
    if has_new:
        target.rename(aside)
    try:
        if has_old:
            shutil.copy2(old, place_of(top, path), follow_symlinks=False)
            if hunks and not old.is_symlink() and aside.is_file() and not aside.is_symlink():
                target.write_bytes(_applied(old.read_bytes(), aside.read_bytes(), hunks))
            touch(target, after=stamp)
            stamp = target.lstat().st_mtime
        yield
    finally:
        if has_old or has_new:
            remove_tree(place_of(top, path))
        if has_old and made:
            remove_tree(made[-1])
        if has_new:
            touch(aside.rename(place_of(top, path)), after=stamp)


def _project(comparison: Comparison, files: Iterable[str]) -> Project:
    project = comparison.head.project
    if comparison.checkouts.config not in files:
        return project
    try:
        return load_project(project.root / project.document.file)
    except UserError:  # half of an edit to the settings
        return project


def _applied(old: bytes, new: bytes, reverted: list[Hunk]) -> bytes:
    before, after = (re.findall(rb"[^\n]*\n|[^\n]+", data) for data in (old, new))
    for hunk in sorted(reverted, key=lambda hunk: hunk.new_start, reverse=True):
        lines = before[hunk.old_lines.start - 1 : hunk.old_lines.stop - 1]
        after[hunk.new_lines.start - 1 : hunk.new_lines.stop - 1] = lines
    return b"".join(after)
