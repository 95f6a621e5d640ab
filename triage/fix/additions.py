"""Candidates that take a step which the change put in the user's way.

An added step can hide a fault: a click on Refresh gets past a list that no longer updates. So a
step is tried only where the app has not yet done what it did on base, and is waiting for it.
"""

import re
from collections.abc import Iterator

from runner.result import Attempt, Element, FixEdit
from runner.suite.steps import Action, Targeted
from triage.diagnose.requests import key, writes
from triage.diagnose.signals import failed_after_acting, failing_step, last_action, steady
from triage.fix.edits import add_key, insert_step
from triage.fix.rewording import has_label
from triage.fix.site import Located, ProposedEdit, Scene
from triage.policy.wording import Passage, says

_AGAIN = re.compile(r"\b(?:refresh|reload|retry|again|sync|resend)\b", re.IGNORECASE)
_BACKS_OUT = re.compile(r"^(?:no|cancel|back|close|keep|dismiss|stay)\b", re.IGNORECASE)
_TOGGLES = ("checkbox", "radio", "switch")
_CLICKABLE = ("button", "link", "tab", "menuitem", "summary")
NEARBY_LINES = 12


def additions(scene: Scene, *, refused: bool) -> Iterator[ProposedEdit]:
    """`refused`: the app turned a request down, which only a new field of the form can mend."""
    failed = scene.locate(failing_step(scene.attempt))
    action = scene.locate(last_action(scene.attempt))
    if not failed:
        return
    if action and not refused:
        yield from _accept_dialog(scene, action)
    new = sorted(_new_controls(scene), key=lambda found: bool(_BACKS_OUT.match(found[0].name)))
    blocked = scene.failure.kind == "blocked"
    submit = failed if blocked else action if _is_waiting(scene) else None
    for control, passage in new:
        if submit and submit.step.verb in ("click", "press") and not _comes_late(scene, control):
            for step in _answers(scene, control, failed):
                yield from _insert(submit, step, control, passage)
    if scene.failure.kind == "effect":  # whatever asks first comes after the step that wrote
        later = scene.attempt.steps[failed.record.number :]
        if not (failed := scene.locate(next(iter(later), None))):
            return
    for control, passage in [] if refused else [*new, *_openers(scene, failed)]:
        if control.role in _CLICKABLE and _may_click(scene, failed, control):
            for within in _places(scene, control, failed):
                step = {"click": control.name} | ({"in": within} if within else {})
                yield from _insert(failed, step, control, passage)


def _accept_dialog(scene: Scene, action: Located) -> Iterator[ProposedEdit]:
    since = [step for step in scene.attempt.steps if step.number >= action.record.number]
    raised = any(step.dismissed == "confirm" for step in since)
    if raised and isinstance(action.step, Action) and action.step.dialog is None:
        path = (*action.path, action.step.verb)
        if document := add_key(action.script.document, path, "dialog", "accept"):
            what = f"`{action.step.title}` gets `dialog: accept`"
            because = f"step {action.record.number} now raises a dialog"
            place = action.step.place
            edit = FixEdit(
                file=place.file, line=place.line, what=what, new="dialog: accept", because=because
            )
            yield ProposedEdit(document, edit)


def _new_controls(scene: Scene) -> Iterator[tuple[Element, Passage]]:
    seen = set()
    for control in scene.failure.controls:
        if not control.name or control.name in seen or _AGAIN.search(control.name):
            continue
        seen.add(control.name)
        for passage in scene.diff:
            came = says(passage.added, control.name) or has_label(passage.added, control.name)
            if came and not has_label(passage.removed, control.name):
                yield control, passage
                break


def _openers(scene: Scene, failed: Located) -> Iterator[tuple[Element, Passage]]:
    """Where the target was moved in the source: the menus and tabs that stand near it there."""
    if scene.failure.kind != "missing" or scene.failure.key == "in":
        return
    for passage in scene.diff:
        if has_label(passage.added, scene.name_of(failed, failed.step.words)):
            lines = scene.comparison.head.text(passage.file).splitlines()
            start = passage.hunk.new_start
            above = "\n".join(lines[max(start - NEARBY_LINES, 0) : start])
            for control in scene.failure.controls:
                if has_label(above, control.name) and not _AGAIN.search(control.name):
                    yield control, passage


def _is_waiting(scene: Scene) -> bool:
    """Base had saved something or moved on by now, and head has not."""
    ours, theirs = failing_step(scene.attempt), scene.base_step
    if not scene.base or not ours or not theirs:
        return False
    until = theirs.number - (ours.verb != "expect" and not failed_after_acting(scene.attempt))
    before = next((step for step in scene.base.steps if step.number == until), theirs)
    unsaved = _saved(scene.base, until) - _saved(scene.attempt, ours.number)
    return bool(unsaved) or steady(before.url or "") != steady(ours.url or "")


def _saved(attempt: Attempt, until: int) -> set[tuple[str, int | None]]:
    return {(key(request), request.status) for request in writes(attempt, until)}


def _comes_late(scene: Scene, control: Element) -> bool:
    """Whether the last action brought the control up, on the page where it was taken."""
    action, failed = last_action(scene.attempt), failing_step(scene.attempt)
    before = next(
        (s for s in scene.attempt.steps if action and s.number == action.number - 1), None
    )
    if not before or not failed or before.text is None or scene.failure.kind == "blocked":
        return False
    return (
        before.url == failed.url and not says(before.text, control.name) and _shown(scene, control)
    )


def _shown(scene: Scene, control: Element) -> bool:
    failed = failing_step(scene.attempt)
    return bool(failed and says(failed.text or "", control.name))


def _may_click(scene: Scene, failed: Located, control: Element) -> bool:
    if isinstance(failed.step, Targeted) and scene.failure.key != "in":
        return True  # the target is out of reach, and the rest of the test has yet to judge it
    return _is_waiting(scene) or _comes_late(scene, control)


def _places(scene: Scene, control: Element, failed: Located) -> list[str | None]:
    steps = [step for script in scene.test.scripts for step in script.all_steps()]
    if any(isinstance(step, Targeted) and says(step.words, control.name) for step in steps):
        return [control.section or None]
    row = failed.step.within if isinstance(failed.step, Targeted) else None
    return [row, None] if row and scene.failure.kind == "missing" else [None]


def _answers(scene: Scene, control: Element, failed: Located) -> Iterator[dict[str, str]]:
    if control.role in _TOGGLES:
        yield {"check": control.name}
    elif control.role in ("textbox", "spinbutton"):  # never a fix, but it shows the cause
        mail = "mail" in control.name.lower()
        yield {"fill": control.name, "with": "someone@example.com" if mail else "12345"}
    elif control.role == "combobox":
        lines = [line.strip() for line in (failed.record.text or "").splitlines()]
        added = "\n".join(passage.added for passage in scene.diff)
        options = [x for x in lines if x and x != control.name and has_label(added, x)]
        for option in options[1:2] + options[:1]:  # the first is often "Choose…"
            yield {"select": control.name, "option": option}


def _insert(
    before: Located, step: dict[str, str], control: Element, passage: Passage
) -> Iterator[ProposedEdit]:
    if document := insert_step(before.script.document, before.path, step):
        new = ", ".join(f"{name}: {value}" for name, value in step.items())
        edit = FixEdit(
            file=before.script.file,
            line=before.step.place.line,
            what=f"adds `{new}` before `{before.step.title}`",
            new=new,
            because=f"`{passage}` puts the {control} in the way",
        )
        yield ProposedEdit(document, edit, passage)
