"""Proposes another control for a step whose own is gone, or the removal of that step."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher

from runner.heal.meaning import changed_meaning
from runner.result import Control
from runner.steps.expectations import sees_something
from runner.suite.lock import Fingerprint
from runner.suite.steps import Check, Click, Condition, Expect, Fill, Hover, Select, Targeted
from runner.suite.yamlfile import KeyPath
from triage.fix.candidates import Doubt, ProposedEdit, Rewrite
from triage.fix.site import FailureSite, Located, called, distinct, identity, label, target
from triage.policy.wording import find_swap, only_wording, words

CLICKABLE = ("button", "link", "tab", "menuitem", "summary", "option", "image")
TOGGLES = ("checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio")
LISTS = ("combobox", "listbox")
FIELDS = ("textbox", "searchbox", "spinbutton")
_LASTING = ("testid", "id", "name", "href")
"""The attributes that a control tends to keep when its label changes."""


def retargetings(site: FailureSite) -> Iterator[ProposedEdit]:
    failed, failure = site.failed, site.failure
    if not failed or failure.key == "in":
        return
    step = failed.step
    if not isinstance(step, Targeted):
        if failure.kind == "missing" or failure.key == "state":
            for key in step.written().keys() & {"field", "element"}:
                yield from _renamed_in_a_check(site, failed, key)
    elif failure.kind == "ambiguous":
        yield from _narrowed(site, step)
    elif failure.kind in ("missing", "blocked"):
        yield from _other_kind(site, step)
        if failure.kind == "missing" and failure.key is None:
            yield from _successors(site, failed, step)
            yield from _step_gone(site, failed)
            yield from _sent_by_enter(site, step)


def _successors(site: FailureSite, failed: Located, step: Targeted) -> Iterator[ProposedEdit]:
    """Controls that may have replaced the target. One that stood beside it never has."""
    old, locked = site.name_of(step, step.words), site.locked(step)
    guessed = {(heal.new.role, heal.new.name) for heal in site.guessed}
    for control in distinct(site.controls):
        passage = find_swap(old, label(control), site.source.diff)
        same_name = words(old) == words(control.name)
        is_guessed = (control.role, control.name) in guessed and not control.opens
        kept = _keeps_attributes(locked, control) or is_guessed
        added = site.source.adding(control.name or control.attributes.get("class", ""))
        is_new = site.is_new(control) and bool(passage or added or same_name)
        if not _takes(step, control) or not (
            kept or is_new or _is_the_only_heir(site, locked, control)
        ):
            continue
        is_its_own = same_name or _keeps_attributes(locked, control)
        if not is_its_own and _is_another_steps(site, failed, control):
            continue
        keys = _new_keys(step, target(site, control, step.verb, step.within), old, control)
        if not keys:
            continue
        signs = sum(map(bool, (passage, kept, same_name)))
        likeness = SequenceMatcher(None, old.lower(), control.name.lower()).ratio()
        cost = max(2 - signs - likeness, 0) + 2 * control.opens
        renamed = passage and only_wording(passage.removed, passage.added)
        hunk = passage or added
        where = f"`{hunk}`" if hunk else "the change"
        edit = ProposedEdit(
            Rewrite(step, keys),
            f'{where} puts the {called(control)} in the place of "{old}"',
            hunk,
            cost,
            _doubt(site, failed, old, control, renamed=bool(renamed or same_name)),
            _same_target(site, failed, keys),
        )
        yield edit if renamed else _with_control_run(site, edit)


def _is_the_only_heir(site: FailureSite, locked: Fingerprint | None, control: Control) -> bool:
    """Whether it is the one new control of the old one's role. Its label may be in no hunk."""
    if site.base_step and not site.is_on_the_same_page:
        return False  # on a wrong page, every control is new
    if site.base_step:
        newcomers = filter(site.is_new, site.controls)
    else:  # without base, only a field's value can show that it is the right one
        newcomers = filter(site.comes_late, (c for c in site.controls if c.role in FIELDS))
    alike = distinct(other for other in newcomers if locked and other.role == locked.role)
    return [identity(other) for other in alike] == [identity(control)]


def _is_another_steps(site: FailureSite, failed: Located, control: Control) -> bool:
    """Whether the last action has just used the control, or another step is locked to it."""
    action, name = site.action, words(label(control))
    if action and name and words(action.step.words) == name:
        return not site.comes_late(control)
    others = (step for step in failed.script.all_steps() if step.words != failed.step.words)
    return any(_keeps_attributes(site.locked(step), control) for step in others)


def _takes(step: Targeted, control: Control) -> bool:
    """Whether the step's verb suits the control."""
    if isinstance(step, Fill):
        return control.role in (*FIELDS, *LISTS, "slider")
    if isinstance(step, Select):
        return control.role in (*LISTS, "button", "radiogroup")
    if step.sets_field:
        return control.role in (*TOGGLES, "file", "button")
    return control.role not in (*FIELDS, *LISTS)


def _keeps_attributes(locked: Fingerprint | None, control: Control) -> bool:
    if locked is None or control.role in TOGGLES:  # the buttons of one group share their name
        return False
    return any(
        key in locked.attributes and locked.attributes[key] == control.attributes.get(key)
        for key in _LASTING
    )


def _new_keys(
    step: Targeted, new: Mapping[str, str], old_name: str, control: Control
) -> dict[KeyPath, str | None]:
    """The keys in which `new` differs from the step, which keeps its own way to put things."""
    name = new[step.verb]
    if not control.name:
        name = step.words
    elif old_name in step.words:
        name = step.words.replace(old_name, name).removesuffix(
            " link" if control.role != "link" else ""
        )
    wanted: dict[str, str | None] = {
        step.verb: name,
        "selector": new.get("selector", step.selector),
    }
    # A menu or dialog that a row opens may be drawn outside that row.
    if "in" in new or not control.row_title:
        wanted["in"] = new.get("in", step.within if control.section == step.within else None)
    return {(key,): value for key, value in wanted.items() if value != step.written().get(key)}


def _doubt(
    site: FailureSite, failed: Located, old: str, control: Control, *, renamed: bool
) -> Doubt | None:
    """Doubt a new target that no write or visible outcome could tell from a wrong one."""
    if changed_meaning(old, control.name) and not site.wrote_on_base:
        return "meaning"
    later = [
        *failed.later,
        *(site.test.script.steps if failed.script is not site.test.script else ()),
    ]
    seen = any(s.judges and (not isinstance(s, Condition) or sees_something(s)) for s in later)
    return None if seen or renamed or site.wrote_on_base else "meaning"


def _with_control_run(site: FailureSite, edit: ProposedEdit) -> ProposedEdit:
    """Ask for a control run, unless a write will show that the right thing was done."""
    if site.wrote_on_base or edit.rewrite.step.sets_field or not site.base_step:
        return edit
    return replace(edit, needs_control_run=site.base_step.number)


def _same_target(
    site: FailureSite, failed: Located, keys: Mapping[KeyPath, str | None]
) -> list[Rewrite]:
    """The new words, for later steps that acted on such a control or check that it is gone."""
    step, locked = failed.step, site.locked(failed.step)
    name = keys.get((step.verb,))
    rewrites = []
    for other in failed.later if name else ():
        twin = site.locked(other)
        same = locked and twin and (locked.role, locked.region) == (twin.role, twin.region)
        if other.words == step.words and isinstance(other, Targeted) and same:
            rewrites.append(Rewrite(other, {(other.verb,): name}))
        elif isinstance(other, Expect) and other.element == step.words:
            rewrites.append(Rewrite(other, {("element",): name}))
    return rewrites


def _renamed_in_a_check(site: FailureSite, failed: Located, key: str) -> Iterator[ProposedEdit]:
    written = failed.step.written()[key]
    old = site.name_of(failed.step, written)
    for name in dict.fromkeys(control.name for control in site.controls):
        passage = find_swap(old, name, site.source.diff)
        if passage and not changed_meaning(old, name):
            new = written.replace(old, name) if old in written else name
            because = f'`{passage}` renames "{old}" to "{name}"'
            others = [other for other in failed.later if other.written().get(key) == written]
            rewrite, *elsewhere = (Rewrite(s, {(key,): new}) for s in (failed.step, *others))
            yield ProposedEdit(rewrite, because, passage, elsewhere=elsewhere)


def _other_kind(site: FailureSite, step: Targeted) -> Iterator[ProposedEdit]:
    """The same choice, made with another verb: a list became radio buttons, or the reverse."""
    if not isinstance(step, Select | Fill | Check | Click):
        return
    choice = step.written().get("option", step.written().get("with"))
    choice = choice or site.name_of(step, step.words)
    for control in distinct(filter(site.is_new, site.controls)):
        new: dict[str, str] = {}
        if words(control.name) == words(choice) and control.role in (*TOGGLES, *CLICKABLE):
            new = target(
                site, control, "check" if control.role in TOGGLES else "click", step.within
            )
        elif words(choice) in map(words, control.options) or (
            control.role in LISTS and not control.options and not isinstance(step, Click)
        ):
            new = target(site, control, "select", step.within) | {"option": choice}
        elif isinstance(step, Select) and control.role in FIELDS:
            new = target(site, control, "fill", step.within) | {"with": choice}
        if not new or step.verb in new:
            continue
        # What lists no such choice must at least be the step's control, or one that the diff adds.
        is_guess = not control.options and control.role in (*LISTS, *FIELDS)
        passage = site.source.adding(control.name)
        is_related = passage or words(control.name) == words(site.name_of(step, step.words))
        if is_related or not is_guess:
            because = f'"{choice}" is now chosen with the {called(control)}'
            rewrite = Rewrite(step, after=[new], removed=True)
            yield ProposedEdit(rewrite, because, passage, 2 * is_guess)


def _narrowed(site: FailureSite, step: Targeted) -> Iterator[ProposedEdit]:
    """An `in` for a target whose name the change gave to a second control."""
    name, locked = site.name_of(step, step.words), site.locked(step)
    passage = site.source.adding(name)
    if not passage or step.within:
        return
    sections = [c.section for c in site.controls if words(c.name) == words(name) and c.section]
    for section in (section for section in sections if sections.count(section) == 1):
        because = f'`{passage}` adds another "{name}"'
        cost = 0 if locked and locked.section == section else 1
        yield ProposedEdit(Rewrite(step, {("in",): section}), because, passage, cost)


def _step_gone(site: FailureSite, failed: Located) -> Iterator[ProposedEdit]:
    """Remove a step whose control is gone, such as a confirmation or a menu."""
    step = failed.step
    name = site.name_of(step, step.words)
    known_by = [name, *site.codes_of(step)] if step.sets_field else [name]
    passage = next(filter(None, map(site.source.removing, known_by)), None)
    if passage and isinstance(step, Targeted) and site.base_step:
        # A field that is gone takes something from the user, which a person has to agree to.
        doubt: Doubt | None = None if isinstance(step, Click | Hover) else "meaning"
        because = f'`{passage}` removes "{name}"'
        edit = ProposedEdit(Rewrite(step, removed=True), because, passage, 1.5, doubt)
        yield _with_control_run(site, edit)


def _sent_by_enter(site: FailureSite, step: Targeted) -> Iterator[ProposedEdit]:
    """Press Enter where a form has become a single field with no button.

    Enter also sends a form whose button was lost by mistake, so the field has to be a new one.
    The guard lets it be a fix only if the change also handles that key.
    """
    field = site.action and site.action.step
    is_new_field = isinstance(field, Fill) and site.locked(field) is None and site.locked(step)
    if is_new_field and isinstance(step, Click) and site.wrote_on_base:
        rewrite = Rewrite(step, after=[{"press": "Enter"}], removed=True)
        yield ProposedEdit(rewrite, "the new field has no button to send it", cost=1)
