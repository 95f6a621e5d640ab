"""Refuses a fix that touches anything but tests, or that could weaken a test."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, assert_never

from runner.errors import UserError
from runner.result import FixFile
from runner.suite.files import Flow, StepFile, TestFile, is_flow, is_yaml, lock_file, parse_script
from runner.suite.lock import Lock, parse_lock
from runner.suite.settings import FILE_NAME
from runner.suite.steps import (
    Action,
    Call,
    Click,
    Expect,
    Fill,
    Hover,
    Mock,
    Open,
    Press,
    Remember,
    Step,
    Stub,
    Tab,
    Targeted,
)
from runner.suite.variables import references
from runner.vocabulary import readings
from triage.change import read_settings
from triage.policy.step_diff import (
    WORDING,
    Added,
    FlatStep,
    KeyChanged,
    Moved,
    Nested,
    Recast,
    Removed,
    StepEdit,
    as_written,
    diff_steps,
)
from triage.policy.wording import count_label, find_swap, gained, numbers, says, words
from triage.vcs.diff import changed_files
from triage.vcs.git import FILE, LINK, SUBMODULE, Repo
from triage.vcs.source import SourceHunk, passages

_ENTER = re.compile(r"""["'`]Enter["'`]|\bkey(?:up|down|press)\.enter\b|(?:keyCode|which)\W+13\b""")
"""How a page's code tests for the Enter key."""


class FixRefused(Exception):
    """The fix does something that could hide a regression."""

    def __init__(self, rule: str, place: object = None) -> None:
        super().__init__(f"{place}: {rule}" if place else rule)
        self.rule = rule


def compare_scripts(old: StepFile, new: StepFile, diff: Sequence[SourceHunk]) -> bool:
    """Raise `FixRefused`, or return whether the change needs to be a draft."""
    sections = set(old.sections())
    if old.model_dump(exclude=sections) != new.model_dump(exclude=sections):
        raise FixRefused("a fix may change steps, and nothing else in a test", old.file)
    before, after = as_written(old), as_written(new)
    edits = diff_steps(before, after).edits
    added = [edit.new for edit in edits if isinstance(edit, Added)]
    targets: list[Targeted] = [step for step in old.all_steps() if isinstance(step, Targeted)]
    by_enter = _sent_by_enter(edits, before, after, diff)
    draft = bool(by_enter)
    for edit in (edit for edit in edits if edit not in by_enter):
        match edit:
            case Removed():
                _allow_removed(edit.old, before, diff)
            case Moved() | Nested():
                raise FixRefused("a fix may not replace or reorder steps", edit.new.step.place)
            case Added():
                targets.append(_allow_added(edit.new.step, targets, diff))
            case Recast():
                pass  # it makes the same choice
            case KeyChanged() if isinstance(edit.old.step, Targeted) and _is_target(edit):
                _allow_retargeted(edit.old.step, edit.new.step, targets, diff)
                continue
            case KeyChanged():
                if not _moves_to_added_step(edit, after, added):
                    _allow_key(edit, diff)
            case _:
                assert_never(edit)
        draft = True
    return draft


def _sent_by_enter(
    edits: Sequence[StepEdit],
    before: list[FlatStep],
    after: list[FlatStep],
    diff: Sequence[SourceHunk],
) -> list[StepEdit]:
    """The two edits by which Enter, in a field that is new, replaces the click that sent a form.

    Enter also sends a form whose button was lost by mistake, so the diff has to handle that key.
    """
    if sum(len(_ENTER.findall(p.added)) - len(_ENTER.findall(p.removed)) for p in diff) <= 0:
        return []
    removed = {edit.old: edit for edit in edits if isinstance(edit, Removed)}
    added = {edit.new: edit for edit in edits if isinstance(edit, Added)}
    for field in (edit for edit in edits if isinstance(edit, KeyChanged) and _is_target(edit)):
        old, new = before[before.index(field.old) + 1 :], after[after.index(field.new) + 1 :]
        is_new_field = isinstance(field.new.step, Fill) and gained(_name(field.new.step), diff) > 0
        if is_new_field and any(step.judges and not step.in_teardown for step in new[1:]):
            was_click = old[0] in removed and isinstance(old[0].step, Click) if old else False
            if was_click and new[0] in added and new[0].keys == {Press.verb: "Enter"}:
                return [removed[old[0]], added[new[0]]]
    return []


def _is_target(edit: KeyChanged) -> bool:
    return edit.key == edit.old.step.verb


def _name(step: Step) -> str:
    """A step's target, without article and role."""
    names = [way.name for way in readings(step.words) if way.name]
    return " ".join(words(min(names, key=len)))


def _allow_removed(flat: FlatStep, steps: Sequence[FlatStep], diff: Sequence[SourceHunk]) -> None:
    """Allow the removal of a click whose control is gone, if a check still follows it."""
    checked = any(
        later.judges and not later.in_teardown for later in steps[steps.index(flat) + 1 :]
    )
    if not isinstance(flat.step, Click | Hover) or not checked:
        raise FixRefused("a fix may not remove or replace this step", flat.step.place)
    if gained(_name(flat.step), diff) >= 0:
        why = "unless the pull request removed its control"
        raise FixRefused(f"a fix may not remove a step {why}", flat.step.place)


def _allow_added(step: Step, targets: Sequence[Targeted], diff: Sequence[SourceHunk]) -> Targeted:
    if not isinstance(step, Targeted) or step.optional or step.timeout or step.nth:
        raise FixRefused("a fix may only add a plain action on a control", step.place)
    if isinstance(step, Fill):
        if gained(_name(step), diff) <= 0:
            raise FixRefused("a fix may only add a value for a field that is new", step.place)
        typed = {name for other in targets for name in references(other.written().get("with"))}
        if not set(references(step.value)) <= typed:
            raise FixRefused("a fix may only add a variable that the test types", step.place)
    elif not step.fix_may_add:
        raise FixRefused("a fix may only add a click, check, select or fill", step.place)
    _allow_selector(step, diff)
    twins = [other for other in targets if _name(other) == _name(step)]
    if twins and not _is_another_control(step, twins, diff):
        raise FixRefused("a fix may not repeat a step", step.place)
    return step


def _allow_selector(step: Targeted, diff: Sequence[SourceHunk]) -> None:
    """Refuse a selector unless it names a class or id that the change adds."""
    names = re.findall(r"""[.#"]([\w-]+)""", step.selector or "")
    if step.selector and not any(says(p.added, name) for p in diff for name in names):
        raise FixRefused("a fix may only add a `selector` for a changed control", step.place)


def _is_another_control(step: Step, twins: Sequence[Targeted], diff: Sequence[SourceHunk]) -> bool:
    """Whether a click is on a namesake, such as the Delete in a new "Are you sure?" dialog."""
    if not isinstance(step, Click):
        return False
    label = _name(step)
    if sum(count_label(p.added, label) - count_label(p.removed, label) for p in diff) > 0:
        return True
    if step.within is None or any(other.within == step.within for other in twins):
        return False
    is_dialog = any(not way.name and "dialog" in way.roles for way in readings(step.within))
    is_new = gained(step.within, diff) > 0 and not any(says(p.removed, step.within) for p in diff)
    return is_dialog or is_new


def _allow_retargeted(
    old: Step, new: Step, targets: Sequence[Targeted], diff: Sequence[SourceHunk]
) -> None:
    """Refuse a target that takes another step's words, unless the app gave both one name."""
    twins = [step for step in targets if _name(step) == _name(new) != _name(old)]
    if twins and not find_swap(_name(old), _name(new), diff):
        raise FixRefused("a fix may not reorder or repeat steps", new.place)


def _moves_to_added_step(edit: KeyChanged, steps: list[FlatStep], added: list[FlatStep]) -> bool:
    """Whether a step gives up a key because a click that was added beside it does that job.

    The click before it opens the row's menu, or the one after it answers the app's own dialog.
    """
    if edit.after is not None or not isinstance(edit.new.step, Targeted):
        return False
    index = steps.index(edit.new)
    clicks = [flat for flat in added if isinstance(flat.step, Click)]
    if edit.key == "in":
        return any(steps.index(c) == index - 1 and c.keys.get("in") == edit.before for c in clicks)
    return edit.key == "dialog" and any(steps.index(click) == index + 1 for click in clicks)


def _allow_key(edit: KeyChanged, diff: Sequence[SourceHunk]) -> None:
    step, key = edit.new.step, edit.key
    if isinstance(step, Action) and edit.before is None and key in ("dialog", "in"):
        return
    if isinstance(step, Targeted) and edit.before is None and key == "selector":
        _allow_selector(step, diff)
        return
    phrases = list(_changed_phrases(key, edit.before, edit.after))
    if not phrases or not all(_holds_wording(step, name) for name, _, _ in phrases):
        raise FixRefused(f"a fix may not change `{key}`", step.place)
    for _, before, after in phrases:
        if numbers(before) != numbers(after):
            raise FixRefused(f"a fix may not change a number in `{key}`", step.place)
        if not find_swap(before, after, diff):
            why = "unless the pull request made the same swap"
            raise FixRefused(f"a fix may not reword `{key}` {why}", step.place)


def _changed_phrases(key: str, before: Any, after: Any) -> Iterator[tuple[str, str, str]]:
    """Each text that differs, with the key that holds it. Any other difference has no key."""
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for old, new in zip(before, after, strict=True):
            yield from _changed_phrases(key, old, new)
    elif isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        for name in before:
            yield from _changed_phrases(f"{key}.{name}", before[name], after[name])
    elif repr(before) != repr(after):
        are_texts = before and after and isinstance(before, str) and isinstance(after, str)
        yield (key, before, after) if are_texts else ("", "", "")


def _holds_wording(step: Step, key: str) -> bool:
    """Whether a key holds words or a path of the app, which a fix may follow."""
    if isinstance(step, Expect | Remember):
        return key in (*WORDING, "in", "items", "requests.request")
    if isinstance(step, Open | Tab | Call | Mock | Stub):
        return key == step.verb
    return isinstance(step, Targeted) and key in ("option", "in")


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
            raise FixRefused("a fix may not delete or rename a file", path)
        if new.mode != (old.mode if old else FILE) or new.mode in (LINK, SUBMODULE):
            raise FixRefused("a fix may not touch a link or change a file's mode", path)
        try:
            if path.endswith(".lock.json"):
                draft |= _check_lock(path, before, new)
            elif is_yaml(path) and old:
                draft |= compare_scripts(_script(path, old), _script(path, new), diff)
            else:
                raise FixRefused("a fix may only change tests that exist, and their locks", path)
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
    diff += earlier_changes(git, [file.path for file in files], start, folder)
    return guard(before, {file.path: _kept(file, before) for file in files}, folder, diff)


def earlier_changes(
    git: Repo, paths: Sequence[str], base: str | None, tests_folder: str
) -> list[SourceHunk]:
    """What happened to the app on base since these tests' locks were last written.

    A test that was already stale on base has to follow those changes too.
    """
    locks = [lock_file(path) for path in paths if is_yaml(path)] if base else []
    recorded = {git.line("log", "-1", "--format=%H", base or "", "--", lock) for lock in locks}
    return [
        passage
        for commit in sorted(recorded - {"", base})
        for passage in passages(changed_files(git, commit, base), tests_folder)
    ]


def _kept(file: FixFile, before: Mapping[str, Blob]) -> Blob:
    return Blob(file.content, before[file.path].mode if file.path in before else FILE)


def _check_path(path: str, before: Mapping[str, Blob], tests_folder: str) -> None:
    parts = path.split("/")
    plain = not _ODD.search(path) and not {"", ".", "..", ".git"} & {p.lower() for p in parts}
    if not plain or not path.startswith(f"{tests_folder}/") or parts[-1].startswith("."):
        raise FixRefused(f"a fix may only touch files below {tests_folder}/", path)
    if any("/".join(parts[:depth]) in before for depth in range(1, len(parts))):
        raise FixRefused("a folder on its way is a link or a submodule", path)


def _script(path: str, blob: Blob) -> StepFile:
    return parse_script(Flow if is_flow(path) else TestFile, blob.data, path)


def _check_lock(path: str, before: Mapping[str, Blob], new: Blob) -> bool:
    """Check a lock, and return whether it changes a `do` step's actions, which needs a draft."""
    if not any(is_yaml(other) and lock_file(other) == path for other in before):
        raise FixRefused("there is no test that this is the lock of", path)
    lock = parse_lock(new.data, path)
    old = parse_lock(before[path].data, path) if path in before else Lock()
    return any(
        entry.actions and key in lock.steps and lock.steps[key].actions != entry.actions
        for key, entry in old.steps.items()
    )
