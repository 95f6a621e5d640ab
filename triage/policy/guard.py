"""Refuses a fix that touches anything but tests, or that could weaken a test."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from runner.errors import UserError
from runner.result import FixFile
from runner.suite.files import Flow, StepFile, TestFile, is_flow, is_yaml, lock_file, parse_script
from runner.suite.lock import Lock, parse_lock
from runner.suite.settings import FILE_NAME
from runner.suite.steps import Action, Check, Click, Expect, Select, Step, Targeted
from runner.vocabulary import readings
from triage.change import read_settings
from triage.policy.step_diff import (
    WORDING,
    Added,
    KeyChanged,
    Moved,
    Nested,
    Removed,
    as_written,
    diff_steps,
)
from triage.policy.wording import NUMBER, find_swap, says, words
from triage.vcs.diff import changed_files
from triage.vcs.git import FILE, LINK, SUBMODULE, Repo
from triage.vcs.source import SourceHunk, passages


class FixRefused(Exception):
    """The fix does something that could hide a regression."""


def compare_scripts(old: StepFile, new: StepFile, diff: Sequence[SourceHunk]) -> bool:
    """Raise `FixRefused`, or return whether the change needs to be a draft."""
    sections = set(old.sections())
    if old.model_dump(exclude=sections) != new.model_dump(exclude=sections):
        raise FixRefused(f"{old.file}: a fix may change steps, and nothing else in a test")
    targets: list[Targeted] = [step for step in old.all_steps() if isinstance(step, Targeted)]
    draft = False
    for edit in diff_steps(as_written(old), as_written(new)).edits:
        match edit:
            case Removed():
                raise FixRefused(f"{edit.old.step.place}: a fix may not remove or replace a step")
            case Moved() | Nested():
                raise FixRefused(f"{edit.new.step.place}: a fix may not replace or reorder steps")
            case Added():
                targets.append(_allow_added(edit.new.step, targets, diff))
                draft = True
            case KeyChanged() if isinstance(edit.old.step, Targeted) and _is_target(edit):
                _allow_retargeted(edit.old.step, edit.new.step, targets)
            case KeyChanged():
                _allow_key(edit, diff)
                draft = True
            case _:
                assert_never(edit)
    return draft


def _is_target(edit: KeyChanged) -> bool:
    return edit.key == edit.old.step.verb


def _target(step: Step) -> list[str]:
    """Its words without article and role."""
    return words(min((way.name for way in readings(step.words) if way.name), key=len))


def _allow_added(step: Step, targets: Sequence[Targeted], diff: Sequence[SourceHunk]) -> Targeted:
    if not isinstance(step, Click | Check | Select) or step.optional or step.selector:
        raise FixRefused(f"{step.place}: a fix may only add a plain click, check or select")
    twins = [other for other in targets if _target(other) == _target(step)]
    # The Delete of a new "Are you sure?" is not the Delete that opened it.
    elsewhere = step.within is not None and (
        all(other.within != step.within for other in twins)
        and any(says(p.added, step.within) for p in diff)
        and not any(says(p.removed, step.within) for p in diff)
    )
    if twins and not elsewhere:
        raise FixRefused(f"{step.place}: a fix may not repeat a step")
    return step


def _allow_retargeted(old: Step, new: Step, targets: Sequence[Targeted]) -> None:
    """Taking another step's words is reordering or repeating under another name."""
    if _target(new) in [_target(step) for step in targets if _target(step) != _target(old)]:
        raise FixRefused(f"{new.place}: a fix may not reorder or repeat steps")


def _allow_key(edit: KeyChanged, diff: Sequence[SourceHunk]) -> None:
    step, key, before, after = edit.new.step, edit.key, edit.before, edit.after
    if isinstance(step, Action) and key == "dialog" and before is None:
        return
    if not (
        before and after and (key == "option" or (isinstance(step, Expect) and key in WORDING))
    ):
        raise FixRefused(f"{step.place}: a fix may not change `{key}`")
    if NUMBER.findall(before) != NUMBER.findall(after):
        raise FixRefused(f"{step.place}: a fix may not change a number in `{key}`")
    if not find_swap(before, after, diff):
        why = "unless the pull request made the same swap"
        raise FixRefused(f"{step.place}: a fix may not reword `{key}` {why}")


__all__ = ["Blob", "FixRefused", "guard", "guard_commit"]

_ODD = re.compile(r"[\\\x00-\x1f\x7f]")


@dataclass(frozen=True)
class Blob:
    data: bytes
    mode: str = FILE


def guard(
    before: Mapping[str, Blob],
    after: Mapping[str, Blob | None],
    tests_folder: str,
    diff: Sequence[SourceHunk] = (),
) -> bool:
    """Raise `FixRefused` unless the fix is allowed; return whether it has to be a draft.

    `before` is the tests folder and any link on the way to it, `after` is what the fix writes
    (None deletes), and `diff` is what the pull request did to the app. Paths are git's.
    """
    draft = False
    for path, new in after.items():
        _check_path(path, before, tests_folder)
        old = before.get(path)
        if new is None:
            raise FixRefused(f"{path}: a fix may not delete or rename a file")
        if new.mode != (old.mode if old else FILE) or new.mode in (LINK, SUBMODULE):
            raise FixRefused(f"{path}: a fix may not touch a link or change a file's mode")
        try:
            if path.endswith(".lock.json"):
                draft |= _check_lock(path, before, new)
            elif is_yaml(path) and old:
                draft |= compare_scripts(_script(path, old), _script(path, new), diff)
            else:
                raise FixRefused(f"{path}: a fix may only change tests that exist, and their locks")
        except UserError as error:
            raise FixRefused(str(error)) from None
    return draft


def guard_commit(
    repo: Path,
    files: Sequence[FixFile],
    head: str,
    base: str | None = None,
    config: str = FILE_NAME,
) -> bool:
    """`guard`, for writing `files` on top of the commit `head`. Call it just before pushing.

    The tests folder is the one that `base` names. With no `base`, no wording counts as swapped.
    """
    git = Repo(repo)
    head = git.resolve(head)
    start = git.merge_base(base, head) if base else None
    settings = (base and read_settings(repo, base, config)) or read_settings(repo, head, config)
    if not settings:
        raise FixRefused(f"there is no {config} to say where the tests are")
    folder = posixpath.join(posixpath.dirname(config), settings.tests)
    written = {file.path for file in files}
    before = {
        path: Blob((path in written and git.read(head, path)) or b"", entry.mode)
        for path, entry in git.entries(head).items()
    }
    diff = passages(changed_files(git, start, head), folder) if start else []
    return guard(before, {file.path: _kept(file, before) for file in files}, folder, diff)


def _kept(file: FixFile, before: Mapping[str, Blob]) -> Blob:
    return Blob(file.content, before[file.path].mode if file.path in before else FILE)


def _check_path(path: str, before: Mapping[str, Blob], tests_folder: str) -> None:
    parts = path.split("/")
    plain = not _ODD.search(path) and not {"", ".", "..", ".git"} & {p.lower() for p in parts}
    if not plain or not path.startswith(f"{tests_folder}/") or parts[-1].startswith("."):
        raise FixRefused(f"{path}: a fix may only touch files below {tests_folder}/")
    if any("/".join(parts[:depth]) in before for depth in range(1, len(parts))):
        raise FixRefused(f"{path}: a folder on its way is a link or a submodule")


def _script(path: str, blob: Blob) -> StepFile:
    return parse_script(Flow if is_flow(path) else TestFile, blob.data, path)


def _check_lock(path: str, before: Mapping[str, Blob], new: Blob) -> bool:
    """A lock is free to change, but what a `do` step was compiled to is steps by another name."""
    if not any(is_yaml(other) and lock_file(other) == path for other in before):
        raise FixRefused(f"{path}: there is no test that this is the lock of")
    lock = parse_lock(new.data, path)
    old = parse_lock(before[path].data, path) if path in before else Lock()
    return any(
        entry.actions and key in lock.steps and lock.steps[key].actions != entry.actions
        for key, entry in old.steps.items()
    )
