"""Proposes the steps that a change put in the user's way.

An added step can hide a fault: a click on Refresh gets past a list that no longer updates. So a
step is added before a check only where the app is still waiting for it, or has just asked for it.
"""

from collections.abc import Iterator, Sequence

from runner.result import Attempt, Control
from runner.suite.steps import Action, Click, Fill, Press, Targeted
from runner.vocabulary import AGAIN, BACKS_OUT
from triage.fix.candidates import Doubt, NewStep, ProposedEdit, Rewrite
from triage.fix.retargeting import CLICKABLE, FIELDS, LISTS, TOGGLES
from triage.fix.site import FailureSite, Located, called, distinct, label, target
from triage.fix.source import has_label, has_whole
from triage.observed.requests import key, writes
from triage.observed.signals import failed_after_acting, normalize
from triage.vcs.source import SourceHunk

_ANY_VALUE = {
    "email": "someone@example.com",
    "url": "https://example.com/",
    "tel": "5550100123",
    "number": "1",
    "date": "2030-01-15",
    "time": "10:00",
    "datetime-local": "2030-01-15 10:00",
}
"""A value that a field of each type accepts."""
NEARBY_LINES = 12
_FRAME = ("nav", "header", "footer")
"""The regions round a page. A form's field does not move into their menus."""


def additions(site: FailureSite, *, refused: bool) -> Iterator[ProposedEdit]:
    """`refused` says that the app turned a request down, which only a new field can mend."""
    failed = site.failed
    if not failed:
        return
    yield from _fields(site, failed)
    if not refused:
        yield from _accept_dialog(site)
        yield from _clicks(site, failed)


def _accept_dialog(site: FailureSite) -> Iterator[ProposedEdit]:
    action = site.action
    if action and isinstance(action.step, Action) and action.step.dialog is None:
        number = action.record.number
        if any(step.dismissed == "confirm" for step in site.attempt.steps[number - 1 :]):
            rewrite = Rewrite(action.step, {("dialog",): "accept"})
            yield ProposedEdit(rewrite, f"step {number} now raises a dialog")


def _clicks(site: FailureSite, failed: Located) -> Iterator[ProposedEdit]:
    """A click that answers a new question, or that opens the menu, tab or page of the target."""
    step = failed.step
    asks_in_the_page = site.failure.key == "dialog"
    has_acted = asks_in_the_page or failed_after_acting(site.attempt)
    out_of_reach = isinstance(step, Targeted) and not has_acted and site.failure.key != "in"
    backs_out = asks_in_the_page and step.written().get("dialog") == "dismiss"
    row = step.written().get("in") or (site.action and site.action.step.written().get("in"))
    waiting, moves = _is_waiting(site), _moves(site, failed) if out_of_reach else []
    for control in distinct(site.controls):
        if control.role not in CLICKABLE or control.disabled or AGAIN.search(control.name):
            continue
        passage = _hunk_behind(site, control)
        # A fault that leads to the wrong page shows controls that base did not, but adds none.
        is_new = passage is not None and site.is_new(control)
        asked = is_new and (site.comes_late(control) or asks_in_the_page)
        if is_new and (out_of_reach or waiting or asked or control.opens):
            likely = control.opens or control.region == "dialog" or (asked and waiting)
            cost = (0 if likely else 1) + (0 if passage else 1)
        elif _is_just_above(site, moves, control):
            cost = 1
        elif moves and control.opens and not (step.sets_field and control.region in _FRAME):
            cost = 3
        else:
            continue
        cost += 3 * (bool(BACKS_OUT.match(control.name)) != backs_out)
        cost += bool(out_of_reach and row and not control.row_title and not asked)
        click = [target(site, control, "click", row or None)]
        rewrite = Rewrite(step, after=click) if has_acted else Rewrite(step, before=click)
        if asks_in_the_page:
            rewrite = Rewrite(step, {("dialog",): None}, after=click)
        where = f"`{passage}`" if passage else "the change"
        yield ProposedEdit(rewrite, f"{where} puts the {called(control)} in the way", passage, cost)


def _hunk_behind(site: FailureSite, control: Control) -> SourceHunk | None:
    """The hunk that adds the control, or the title of the dialog that holds it."""
    names = [control.name or control.attributes.get("class", ""), label(control)]
    names += [control.section] if control.region == "dialog" else []
    return next(filter(None, map(site.source.adding, names)), None)


def _moves(site: FailureSite, failed: Located) -> list[SourceHunk]:
    """The hunks that write the step's target anew. Without one, only a fault can have hidden it."""
    name, diff = site.name_of(failed.step, failed.step.words), site.source.diff
    moved = [c for c in site.codes_of(failed.step) if any(has_whole(p.removed, c) for p in diff)]
    return [
        passage
        for passage in diff
        if has_label(passage.added, name)
        or any(has_whole(passage.added, c) and not has_whole(passage.removed, c) for c in moved)
    ]


def _is_just_above(site: FailureSite, moves: Sequence[SourceHunk], control: Control) -> bool:
    """Whether the change moved the target, in the source, to just below the control."""
    for passage in moves if control.name else ():
        lines, start = site.source.text(passage.file).splitlines(), passage.hunk.new_start
        if has_label("\n".join(lines[max(start - NEARBY_LINES, 0) : start]), control.name):
            return True
    return False


def _is_waiting(site: FailureSite) -> bool:
    """Whether base had saved something or moved on by now, and head has not."""
    ours, theirs = site.failed, site.base_step
    if not site.base or not ours or not theirs:
        return site.owes_a_write
    until = theirs.number - (ours.step.acts and not failed_after_acting(site.attempt))
    before = next((step for step in site.base.steps if step.number == until), theirs)
    unsaved = _saved(site.base, until) - _saved(site.attempt, ours.record.number)
    return bool(unsaved) or normalize(before.url or "") != normalize(ours.record.url or "")


def _saved(attempt: Attempt, until: int) -> set[tuple[str, int | None]]:
    return {(key(request), request.status) for request in writes(attempt, until)}


def _fields(site: FailureSite, failed: Located) -> Iterator[ProposedEdit]:
    """Answers to the empty fields that hold a form back: the required ones, all, then each."""
    empty = [c for c in distinct(site.controls) if _is_unanswered(c, site.controls)]
    new = [control for control in empty if site.is_new(control)]
    required = [control for control in empty if control.invalid]
    blocked = site.failure.kind == "blocked"
    if failed.step.sets_field and site.failure.kind == "missing" and not _has_submitted(site):
        return
    if not (blocked or _is_waiting(site) or any(control in new for control in required)):
        return
    groups = [required, new, *([control] for control in new if new[1:])]
    for cost, group in enumerate(groups):
        submit = failed if blocked or any(map(site.comes_late, group)) else site.action
        if (
            not group
            or not submit
            or not (submit is failed or isinstance(submit.step, Click | Press))
        ):
            continue
        # A field that was always there and is required now may be so by mistake.
        doubt: Doubt | None = None if all(control in new for control in group) else "meaning"
        passage = site.source.adding(group[0].name)
        where = f"`{passage}`" if passage else "the change"
        because = f"{where} asks for the {' and the '.join(map(called, group))}"
        for choice in range(2):
            steps = [_answer(site, control, choice) for control in group]
            if all(steps):
                has_acted = submit is failed and failed_after_acting(site.attempt)
                is_after = has_acted and any(map(site.comes_late, group))
                rewrite = (
                    Rewrite(submit.step, after=steps)
                    if is_after
                    else Rewrite(submit.step, before=steps)
                )
                yield ProposedEdit(
                    rewrite, because, passage, min(cost, 2) + 2 * choice - 0.5, doubt
                )


def _has_submitted(site: FailureSite) -> bool:
    """Whether the last action may have tried to send a form, and has not just opened one."""
    action = site.action
    return bool(
        action and not action.step.sets_field and not any(map(site.comes_late, site.controls))
    )


def _is_unanswered(control: Control, others: Sequence[Control]) -> bool:
    if control.disabled or not control.name:
        return False
    if control.role == "radio":  # the first of a group stands for it
        name = control.attributes.get("name")
        group = [c for c in others if c.role == "radio" and c.attributes.get("name") == name]
        return control is group[0] and not any(button.checked for button in group)
    if control.role in TOGGLES:
        return not control.checked
    if control.role in LISTS and control.options:
        return control.value not in control.options
    return control.role in FIELDS and not control.value


def _answer(site: FailureSite, control: Control, choice: int) -> NewStep:
    """A step that gives the field a value. `choice` 1 is for a field that refuses the first."""
    if control.role in TOGGLES:
        return target(site, control, "check", None)
    if control.options:
        return target(site, control, "select", None) | {"option": control.options[-choice]}
    kind = "number" if control.role == "spinbutton" else control.attributes.get("type", "text")
    value = _ANY_VALUE.get(kind, "12345" if choice else "Example")
    if kind == "password" or (kind == "email" and choice):  # it may ask for one to be repeated
        value = _typed_before(site, kind) or value
    return target(site, control, "fill", None) | {"with": value}


def _typed_before(site: FailureSite, kind: str) -> str | None:
    """What the test last typed into a field of this type."""
    for at in filter(None, map(site.locate, reversed(site.attempt.steps[: site.failure.step]))):
        locked = site.locked(at.step)
        if isinstance(at.step, Fill) and locked and locked.attributes.get("type") == kind:
            return at.step.value
    return None
