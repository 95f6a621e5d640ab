"""Candidates that take a step which the change put in the user's way.

An added step can hide a fault: a click on Refresh gets past a list that no longer updates. So a
step is tried only where the app has not yet done what it did on base, and is waiting for it.
"""

import re
from collections.abc import Iterator

from runner.result import Attempt, Element, FixEdit
from runner.suite.steps import Action, Targeted
from triage.fix.edits import add_key, insert_step
from triage.fix.rewording import has_label
from triage.fix.site import FailureSite, Located, ProposedEdit
from triage.observed.requests import key, writes
from triage.observed.signals import failed_after_acting, failing_step, last_action, normalize
from triage.policy.wording import says
from triage.vcs.source import SourceHunk

_AGAIN = re.compile(r"\b(?:refresh|reload|retry|again|sync|resend)\b", re.IGNORECASE)
_BACKS_OUT = re.compile(r"^(?:no|cancel|back|close|keep|dismiss|stay)\b", re.IGNORECASE)
_TOGGLES = ("checkbox", "radio", "switch")
_CLICKABLE = ("button", "link", "tab", "menuitem", "summary")
NEARBY_LINES = 12


def additions(site: FailureSite, *, refused: bool) -> Iterator[ProposedEdit]:
    """`refused`: the app turned a request down, which only a new field of the form can mend."""
    failed = site.locate(failing_step(site.attempt))
    action = site.locate(last_action(site.attempt))
    if not failed:
        return
    if action and not refused:
        yield from _accept_dialog(site, action)
    new = sorted(_new_controls(site), key=lambda found: bool(_BACKS_OUT.match(found[0].name)))
    blocked = site.failure.kind == "blocked"
    submit = failed if blocked else action if _is_waiting(site) else None
    for control, passage in new:
        if submit and submit.step.verb in ("click", "press") and not _comes_late(site, control):
            for step in _answers(site, control, failed):
                yield from _insert(submit, step, control, passage)
    if site.failure.kind == "effect":  # whatever asks first comes after the step that wrote
        later = site.attempt.steps[failed.record.number :]
        if not (failed := site.locate(next(iter(later), None))):
            return
    for control, passage in [] if refused else [*new, *_openers(site, failed)]:
        if control.role in _CLICKABLE and _may_click(site, failed, control):
            for within in _places(site, control, failed):
                step = {"click": control.name} | ({"in": within} if within else {})
                yield from _insert(failed, step, control, passage)


def _accept_dialog(site: FailureSite, action: Located) -> Iterator[ProposedEdit]:
    since = [step for step in site.attempt.steps if step.number >= action.record.number]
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


def _new_controls(site: FailureSite) -> Iterator[tuple[Element, SourceHunk]]:
    seen = set()
    for control in site.failure.controls:
        if not control.name or control.name in seen or _AGAIN.search(control.name):
            continue
        seen.add(control.name)
        for passage in site.diff:
            came = says(passage.added, control.name) or has_label(passage.added, control.name)
            if came and not has_label(passage.removed, control.name):
                yield control, passage
                break


def _openers(site: FailureSite, failed: Located) -> Iterator[tuple[Element, SourceHunk]]:
    """Where the target was moved in the source: the menus and tabs that stand near it there."""
    if site.failure.kind != "missing" or site.failure.key == "in":
        return
    for passage in site.diff:
        if has_label(passage.added, site.name_of(failed, failed.step.words)):
            lines = site.comparison.head.text(passage.file).splitlines()
            start = passage.hunk.new_start
            above = "\n".join(lines[max(start - NEARBY_LINES, 0) : start])
            for control in site.failure.controls:
                if has_label(above, control.name) and not _AGAIN.search(control.name):
                    yield control, passage


def _is_waiting(site: FailureSite) -> bool:
    """Base had saved something or moved on by now, and head has not."""
    ours, theirs = failing_step(site.attempt), site.base_step
    if not site.base or not ours or not theirs:
        return False
    until = theirs.number - (ours.verb != "expect" and not failed_after_acting(site.attempt))
    before = next((step for step in site.base.steps if step.number == until), theirs)
    unsaved = _saved(site.base, until) - _saved(site.attempt, ours.number)
    return bool(unsaved) or normalize(before.url or "") != normalize(ours.url or "")


def _saved(attempt: Attempt, until: int) -> set[tuple[str, int | None]]:
    return {(key(request), request.status) for request in writes(attempt, until)}


def _comes_late(site: FailureSite, control: Element) -> bool:
    """Whether the last action brought the control up, on the page where it was taken."""
    action, failed = last_action(site.attempt), failing_step(site.attempt)
    before = next((s for s in site.attempt.steps if action and s.number == action.number - 1), None)
    if not before or not failed or before.text is None or site.failure.kind == "blocked":
        return False
    return (
        before.url == failed.url and not says(before.text, control.name) and _shown(site, control)
    )


def _shown(site: FailureSite, control: Element) -> bool:
    failed = failing_step(site.attempt)
    return bool(failed and says(failed.text or "", control.name))


def _may_click(site: FailureSite, failed: Located, control: Element) -> bool:
    if isinstance(failed.step, Targeted) and site.failure.key != "in":
        return True  # the target is out of reach, and the rest of the test has yet to judge it
    return _is_waiting(site) or _comes_late(site, control)


def _places(site: FailureSite, control: Element, failed: Located) -> list[str | None]:
    steps = [step for script in site.test.scripts for step in script.all_steps()]
    if any(isinstance(step, Targeted) and says(step.words, control.name) for step in steps):
        return [control.section or None]
    row = failed.step.within if isinstance(failed.step, Targeted) else None
    return [row, None] if row and site.failure.kind == "missing" else [None]


def _answers(site: FailureSite, control: Element, failed: Located) -> Iterator[dict[str, str]]:
    if control.role in _TOGGLES:
        yield {"check": control.name}
    elif control.role in ("textbox", "spinbutton"):  # never a fix, but it shows the cause
        mail = "mail" in control.name.lower()
        yield {"fill": control.name, "with": "someone@example.com" if mail else "12345"}
    elif control.role == "combobox":
        lines = [line.strip() for line in (failed.record.text or "").splitlines()]
        added = "\n".join(passage.added for passage in site.diff)
        options = [x for x in lines if x and x != control.name and has_label(added, x)]
        for option in options[1:2] + options[:1]:  # the first is often "Choose…"
            yield {"select": control.name, "option": option}


def _insert(
    before: Located, step: dict[str, str], control: Element, passage: SourceHunk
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
