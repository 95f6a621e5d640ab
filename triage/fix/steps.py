"""What a fix may do to the steps of one test or flow."""

from collections.abc import Sequence
from typing import assert_never

from runner.suite.files import Script
from runner.suite.steps import Action, Check, Click, Expect, Select, Step, Targeted
from runner.vocabulary import readings
from triage.stepdiff import (
    WORDING,
    Added,
    KeyChanged,
    Moved,
    Nested,
    Removed,
    as_written,
    diff_steps,
)
from triage.wording import NUMBER, Passage, find_swap, says, words


class FixRefused(Exception):
    """The fix does something that could hide a regression."""


def compare_scripts(old: Script, new: Script, diff: Sequence[Passage]) -> bool:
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


def _allow_added(step: Step, targets: Sequence[Targeted], diff: Sequence[Passage]) -> Targeted:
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


def _allow_key(edit: KeyChanged, diff: Sequence[Passage]) -> None:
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
