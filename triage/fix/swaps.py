"""Candidates that put the app's new words in place of a step's old ones."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from runner.heal.meaning import changed_meaning
from runner.result import FixEdit
from runner.suite.files import step_paths
from runner.suite.steps import Open, Targeted
from runner.suite.yamlfile import Document
from triage.fix.edits import set_value
from triage.fix.rewording import (
    as_written,
    paths_in_place_of,
    reworded,
    texts_from_the_diff,
    texts_in_place_of,
)
from triage.fix.scene import Located, ProposedEdit, Scene
from triage.observed.signals import failing_step, last_action
from triage.wording import Passage, find_swap, only_wording, says

_PATH = re.compile(r"(?<![\w<])/[\w/-]+")
_CHECKS = ("text", "url", "title", "value", "dialog_text", "field", "element")
_SAME_KIND = {"text": ("text", "no_text"), "no_text": ("text", "no_text")}


def swaps(scene: Scene) -> Iterator[ProposedEdit]:
    failed = scene.locate(failing_step(scene.attempt))
    if not failed:
        return
    key = scene.failure.key
    if key in ("text", "url", "title", "value", "dialog_text", "option", "in"):
        yield from _new_wording(scene, failed, key)
    elif scene.failure.kind == "missing" or key == "state":
        names = (failed.step.verb,) if isinstance(failed.step, Targeted) else ("field", "element")
        for name in failed.step.written().keys() & names:
            yield from _new_name(scene, failed, name)


def _new_wording(scene: Scene, failed: Located, key: str) -> Iterator[ProposedEdit]:
    written = failed.step.written().get(key)
    if not isinstance(written, str):
        return
    expected, actual = scene.failure.expected or written, scene.failure.actual or ""
    page = failed.record.text or ""
    base_page = (scene.base_step and scene.base_step.text) or ""
    found: Iterable[str]
    if key == "url":
        found = paths_in_place_of(expected, actual)
    elif key in ("text", "in"):
        found = chain(
            texts_in_place_of(expected, page, base_page), texts_from_the_diff(expected, scene.diff)
        )
    else:
        found = actual.splitlines()
    for new in dict.fromkeys(as_written(text, written, expected) for text in found):
        if passage := reworded(written, new, scene.diff, scene.comparison):
            yield from _swap(failed, key, new, passage, f'rewords "{written}" as "{new}"')


def _new_name(scene: Scene, failed: Located, key: str) -> Iterator[ProposedEdit]:
    written = failed.step.written()[key]
    locked, old = scene.locked(failed), scene.name_of(failed, written)
    # A control of the same kind is the likelier heir.
    controls = sorted(scene.failure.controls, key=lambda c: bool(locked and c.role != locked.role))
    for name in dict.fromkeys(control.name for control in controls):
        passage = find_swap(old, name, scene.diff)
        if passage and not changed_meaning(old, name) and _can_be_judged(scene, passage):
            new = written.replace(old, name) if old in written else name
            yield from _swap(failed, key, new, passage, f'renames "{old}" to "{name}"')


def _can_be_judged(scene: Scene, passage: Passage) -> bool:
    """Where more than a label changed, an absence cannot tell Archive from Delete."""
    steps = [step for script in scene.test.scripts for step in script.all_steps()]
    place = scene.failure.file, scene.failure.line or 0
    later = [s for s in steps if s.place.file != place[0] or s.place.line >= place[1]]
    sees = any(step.checks.keys() - {"no_text"} for step in later)
    return sees or only_wording(passage.removed, passage.added)


def moved_page(scene: Scene) -> Iterator[ProposedEdit]:
    action = scene.locate(last_action(scene.attempt))
    if not action or not isinstance(action.step, Open):
        return
    old = action.step.words
    for passage in scene.diff:
        if old in _PATH.findall(passage.removed):
            for new in dict.fromkeys(_PATH.findall(passage.added)):
                if not says(passage.removed, new) and reworded(
                    old, new, [passage], scene.comparison
                ):
                    yield from _swap(action, "open", new, passage, f"moves {old} to {new}")


def _swap(at: Located, key: str, new: str, passage: Passage, did: str) -> Iterator[ProposedEdit]:
    """Later steps that use the same words get the new ones too: an absence has to stay a check."""
    old = at.step.written()[key]
    document: Document | None = at.script.document
    for path, step in step_paths(at.script.steps, ("steps",)):
        for name in _SAME_KIND.get(key, (key,)):
            later = step.place.line >= at.step.place.line
            if document and later and step.written().get(name) == old:
                document = set_value(document, (*path, name), new)
    if document:
        edit = FixEdit(
            file=at.script.file,
            line=at.script.document.place((*at.path, key)).line,
            what=f"`{key}: {old}` becomes `{key}: {new}`",
            old=old,
            new=new,
            because=f"`{passage}` {did}",
        )
        yield ProposedEdit(document, edit, passage, only_looks=key in _CHECKS)
