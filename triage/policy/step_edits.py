"""Grades each edit to a test's steps and lock by whether it may make the test check less.

The rules list what is harmless. An edit that none of them knows loosens the test.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, assert_never

from runner.steps.matching import wildcard
from runner.suite.loader import Test, beside
from runner.suite.lock import NO_LOCK, LockEntry
from runner.suite.steps import (
    Block,
    Call,
    Do,
    Expect,
    Mock,
    Open,
    Press,
    Remember,
    Step,
    Stub,
    Tab,
    Targeted,
    Use,
    User,
)
from runner.suite.variables import substitute
from runner.text import has_phrase
from triage.policy.step_diff import (
    WORDING,
    Added,
    FlatStep,
    KeyChanged,
    Moved,
    Nested,
    Recast,
    Removed,
    StepDiff,
    diff_steps,
    own_keys,
)
from triage.policy.wording import NUMBER, find_swap, words
from triage.vcs.source import SourceHunk

Grade = Literal["upkeep", "changed", "loosened"]
"""What an edit is, unless it is provably as strict.

`upkeep` follows the app and leaves the checks alone, so only a protected test lists it. `changed`
checks something else than before, and `loosened` may check less.
"""

_PHRASES = tuple(key for key in WORDING if key != "column")
_MORE_TO_CHECK = (
    *_PHRASES,
    "requests",
    "sent",
    "json",
    "items",
    "attribute",
    "aria",
    "reloaded",
    "for",
    "subject",
)
"""A step that gains one of these keys still checks all that it did."""


@dataclass(frozen=True)
class Edit:
    grade: Grade
    what: str
    detail: str = ""
    """Whatever tells it from another edit that is described in the same words."""


def flatten(test: Test, variables: Mapping[str, str]) -> list[FlatStep]:
    """A test's steps as they run: out of its login and flows, with variables filled in."""
    shared = _defined({}, variables)
    own = _defined(_defined(shared, test.row), test.script.vars)
    logged_in = {test.login.file} if test.login else set()

    def walk(
        steps: Sequence[Step],
        known: dict[str, str],
        params: Mapping[str, str],
        block: FlatStep | None = None,
        *,
        teardown: bool = False,
    ) -> Iterator[FlatStep]:
        for step in steps:
            keys = _fill(own_keys(step), {**known, **params})
            if isinstance(step, Use):
                flow = test.flows[beside(step.place.file, step.words)]
                yield from walk(flow.steps, known, keys.get("with", {}), block, teardown=teardown)
                continue
            yield (flat := FlatStep(step, keys, block, teardown))
            if isinstance(step, Block):
                yield from walk(step.steps, known, params, flat, teardown=teardown)
            elif isinstance(step, User) and (login := test.logins.get(keys["user"])):
                if login not in logged_in:
                    logged_in.add(login)
                    yield from walk(test.flows[login].steps, shared, {}, block, teardown=teardown)
            elif isinstance(step, Remember):
                known.pop(step.name, None)

    return [
        *walk(test.login.steps if test.login else [], shared, {}),
        *walk(test.script.steps, own, {}),
        *walk(test.script.teardown, own, {}, teardown=True),
    ]


def _defined(known: Mapping[str, str], written: Mapping[str, str]) -> dict[str, str]:
    values = dict(known)
    for name, text in written.items():
        values[name] = _fill(text, values)
    return values


def _fill(value: Any, known: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, known) for item in value]
    if isinstance(value, str):
        return substitute(value, lambda name: known.get(name, f"${{{name}}}"))
    return value


def weakenings(
    old: Sequence[FlatStep], new: Sequence[FlatStep], diff: Sequence[SourceHunk]
) -> list[str]:
    """What the edits to the steps of an unprotected test take from it, in words."""
    edits = step_edits(diff_steps(old, new), new, diff)
    return list(dict.fromkeys(edit.what for edit in edits if edit.grade != "upkeep"))


def step_edits(
    steps: StepDiff, new: Sequence[FlatStep], diff: Sequence[SourceHunk]
) -> Iterator[Edit]:
    """`new` is the new side of `steps`, and `diff` is what the change did to the app."""
    for edit in steps.edits:
        match edit:
            case Removed():
                yield Edit("loosened", f"removes {edit.old}", _where(edit.old))
            case Moved():
                yield Edit("loosened", f"moves {edit.old}", _where(edit.new, new))
            case Nested() if block := edit.new.block:
                yield Edit("loosened", f"puts a new condition on {edit.old}", _where(block))
            case Nested() if not isinstance(edit.old.step, Expect) or _repeats(edit.old):
                yield Edit("changed", f"takes the condition off {edit.old}", _where(edit.old))
            case Nested():
                pass  # the expectation now always has to hold
            case Added():
                yield from _added(edit.new, steps, new)
            case Recast():
                what = f"replaces {edit.old} with {edit.new}"
                yield Edit("upkeep", what, _where(edit.old) + edit.new.meaning)
            case KeyChanged():
                if grade := _grade(edit, diff):
                    yield Edit(grade, _describe(edit), _where(edit.old) + edit.new.meaning)
            case _:
                assert_never(edit)


def _where(step: FlatStep, among: Sequence[FlatStep] = ()) -> str:
    """A step, its count among its like, and the step that it follows in `among`."""
    index = among.index(step) if among else 0
    return repr((step.meaning, step.step.key, step.in_teardown, index and among[index - 1].meaning))


def _repeats(step: FlatStep) -> bool:
    """Whether it is in a loop."""
    return step.block is not None and (step.block.step.verb == "while" or _repeats(step.block))


def _added(step: FlatStep, steps: StepDiff, new: Sequence[FlatStep]) -> Iterator[Edit]:
    """Grade an added step. Unless it only looks, it can make a later expectation pass."""
    if isinstance(step.step, Expect | Block):
        return
    kept = set(steps.pairs.values())
    later = [other for other in new[new.index(step) + 1 :] if other in kept]
    if _repeats(step):  # what stands before it in the loop also runs after it
        later += [other for other in kept if _repeats(other)]
    repeated = any(step.meaning == old.meaning for old in steps.pairs)
    where = _where(step, new)
    if not any(other.judges for other in later):
        if any(not other.in_teardown for other in later):
            yield Edit("upkeep", f"adds {step}", where)
    elif not isinstance(step.step, Targeted):
        yield Edit("loosened", f"adds {step} before an expectation", where)
    elif repeated:
        yield Edit("loosened", f"repeats {step}", where)
    else:
        yield Edit("upkeep", f"adds {step} before an expectation", where)


def _describe(edit: KeyChanged) -> str:
    if edit.after is None:
        return f"removes `{edit.key}: {edit.before}` from {edit.old}"
    if edit.before is None:
        return f"adds `{edit.key}: {'true' if edit.after is True else edit.after}` to {edit.old}"
    return f'changes `{edit.key}` from "{edit.before}" to "{edit.after}" in {edit.old}'


def _grade(edit: KeyChanged, diff: Sequence[SourceHunk]) -> Grade | None:
    """Grade a changed key. None means that the step is provably as strict as it was."""
    step, key, before, after = edit.old.step, edit.key, edit.before, edit.after
    if key == step.verb and edit.old.is_described:
        return None
    if key == "optional":
        return "loosened" if after else None
    if key == "timeout":  # more time lets an app that became slow pass
        shorter = isinstance(step, Expect) and before and after and after < before
        return None if shorter else "loosened"
    if (
        isinstance(step, Targeted | Tab)
        and key == step.verb
        and after.count("*") > before.count("*")
    ):
        return "loosened"
    if isinstance(step, Targeted) and key in (step.verb, "selector"):
        return "upkeep"
    if isinstance(before, str) and isinstance(after, str):
        if edit.old.judges and _implies(key, after, before):
            return None
        if key in (*WORDING, "option") and find_swap(before, after, diff):
            return "upkeep"
    if isinstance(step, Targeted | Open | Press | Tab):
        return "upkeep" if before is None and key != "nth" else "changed"
    if isinstance(step, Do | Mock | Stub) or (
        isinstance(step, Call) and key in ("body", "headers")
    ):
        return "changed"
    if not edit.old.judges or after is None:
        return "loosened"
    return _grade_added_key(edit) if before is None else _grade_new_value(edit)


def _grade_added_key(edit: KeyChanged) -> Grade | None:
    old, key, after = edit.old.keys, edit.key, edit.after
    if isinstance(edit.old.step, Expect) and not edit.old.step.checks:
        return "upkeep"  # an exact key takes the place of a model's judgement
    if key in _MORE_TO_CHECK:
        return None
    if key == "column":  # it narrows what `shows` and `items` look at
        return "loosened" if old.keys() & {"shows", "items"} else None
    if key in ("state", "count"):  # on its own, an element has to be visible
        return "loosened" if "element" in old and after in ("hidden", 0) else None
    if key == "status":
        return None if isinstance(edit.old.step, Call) and 200 <= after < 300 else "loosened"
    if key == "download":  # it makes `text` look into the file
        return "loosened" if old.keys() & {"text", "no_text"} else None
    if key == "in" and not _checks_absence(old):  # an absence is easier in a smaller place
        return "upkeep" if old.keys() & {"field", "state", "shows", "attribute", "aria"} else None
    return "loosened"


def _checks_absence(keys: Mapping[str, Any]) -> bool:
    return bool(keys.keys() & {"no_text", "count", "items"}) or keys.get("state") == "hidden"


def _grade_new_value(edit: KeyChanged) -> Grade | None:
    key, before, after = edit.key, edit.before, edit.after
    counts_requests = key in ("requests", "sent")
    if key in ("json", "attribute") and _has_all(after, before):
        return None
    if counts_requests and _has_all(list(map(_counted, after)), list(map(_counted, before))):
        return None
    if counts_requests or key in ("json", "attribute"):
        fewer = _values(after) < _values(before)
        fewer |= counts_requests and _made(after) < _made(before)
        return "loosened" if fewer or str(after).count("*") > str(before).count("*") else "changed"
    if key == "for":
        return None if after > before else "loosened"
    if key == "items":
        return _grade_items(before, after)
    if key == "state" and before == "visible" and after != "hidden":
        return None
    if key == "state":
        return "loosened" if after in ("hidden", "visible") else "changed"
    if key in ("count", "status"):
        return "loosened" if key == "count" and after == 0 else "changed"
    if key in (*WORDING, "download", "to", "subject"):
        return "loosened" if _is_vaguer(key, after, before) else "changed"
    return "changed" if key in ("in", "expect", "call") else "loosened"


def _grade_items(before: Sequence[str], after: Sequence[str]) -> Grade | None:
    """Grade new `items`. They are all the rows, so another number of them is another check."""
    if len(after) != len(before):
        return "changed" if after and all(after) else "loosened"
    rows = [(new, old) for new, old in zip(after, before, strict=True) if old and new != old]
    if all(_shows(new, old) for new, old in rows):
        return None
    vaguer = any(not new or _is_vaguer("text", new, old) for new, old in rows)
    return "loosened" if vaguer else "changed"


def _implies(key: str, one: str, other: str) -> bool:
    """Whether `key: other` holds wherever `key: one` does."""
    if key in ("text", "dialog_text", "shows", "clipboard"):
        return _shows(one, other)
    if key == "no_text":
        return _shows(other, one)
    if key in ("url", "title", "download", "to", "subject"):
        # A pattern that names no query or hash is compared without them.
        same_parts = key != "url" or all((mark in one) == (mark in other) for mark in "?#:")
        return same_parts and wildcard(other, one) is not None
    return False


def _shows(longer: str, phrase: str) -> bool:
    """Whether every page that shows `longer` shows `phrase`: `20,50` and `-20` do not show `20`."""
    return has_phrase(longer, phrase) and set(NUMBER.findall(phrase)) <= set(NUMBER.findall(longer))


def _is_vaguer(key: str, new: str, old: str) -> bool:
    """Whether the new value is a part of the old one, or gives up an amount or a parameter."""
    if _implies(key, old, new) or new.count("*") > old.count("*"):
        return True
    if key == "no_text":
        return False
    if key == "url":
        return old.startswith((f"{new}?", f"{new}#"))
    return bool(NUMBER.search(old)) and not NUMBER.search(new) and "${" not in new


def _counted(request: Mapping[str, Any]) -> dict[str, Any]:
    return {"count": 1, **request}


def _has_all(new: Any, old: Any) -> bool:
    """Whether `new` has all of `old`. Objects may gain fields, and lists keep their length."""
    if isinstance(new, dict) and isinstance(old, dict):
        return all(key in new and _has_all(new[key], value) for key, value in old.items())
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(_has_all, new, old))
    return repr(new) == repr(old)


def _values(value: Any) -> int:
    """How many single values it holds."""
    if isinstance(value, dict | list):
        return sum(map(_values, value.values() if isinstance(value, dict) else value))
    return 1


def _made(requests: Sequence[Mapping[str, Any]]) -> int:
    """How many of the expected requests have to be made at all."""
    return sum(request.get("count") != 0 for request in requests)


def lock_edits(steps: StepDiff, old: Test, new: Test) -> Iterator[Edit]:
    """Grade the edits to a lock, which holds each step's element, writes and `do` actions."""
    # A write may move to a step that was added, such as the Confirm of a new question.
    added = [edit.new.step for edit in steps.edits if isinstance(edit, Added)]
    moved = _writes([entry for step in added for entry in _entries(new, step)])
    for before, after in steps.pairs.items():
        was, now = _entries(old, before.step), _entries(new, after.step)
        detail = repr([entry.model_dump(exclude_defaults=True) for entry in now])
        # A step with new words has no entry until it has run.
        kept_its_entry = bool(now) or before.step.key == after.step.key
        if _writes(was) - moved and not _writes(now) and kept_its_entry:
            yield Edit("loosened", f"removes the write that is locked for {before}", detail)
        elif _actions(was) != _actions(now):
            grade: Grade = "changed" if _actions(was) else "upkeep"
            yield Edit(grade, f"changes the actions that are locked for {before}", detail)
        elif not was and not all(_fits(entry, after) for entry in now):
            yield Edit("upkeep", f"locks {before} to an element with another name", detail)
        elif was and kept_its_entry and not _keeps_all(now, was):
            yield Edit("upkeep", f"changes what is locked for {before}", detail)


def _entries(test: Test, step: Step) -> list[LockEntry]:
    """A step's entry, and after it those of the actions that a `do` was compiled to."""
    lock = test.locks.get(step.place.file, NO_LOCK).steps
    count = len(lock[step.key].actions) if step.key in lock else 0
    keys = [step.key, *(f"{step.key} > {number}" for number in range(1, count + 1))]
    return [lock[key] for key in keys if key in lock]


def _writes(entries: Sequence[LockEntry]) -> set[str]:
    return {w.request for entry in entries for w in entry.effect.writes if not w.refused}


def _actions(entries: Sequence[LockEntry]) -> list[dict[str, str]]:
    return [action for entry in entries for action in entry.actions]


def _fits(entry: LockEntry, step: FlatStep) -> bool:
    """Whether a first entry leaves the step to its own words, or to its own `selector`."""
    if entry.element is None or "selector" in step.keys:
        return True
    named = words(f"{entry.element.name} {' '.join(entry.element.attributes.values())}")
    meant = words(" ".join([step.step.words, *map(str, step.keys.values())]))
    return not entry.element.name or bool(set(named) & set(meant))


def _keeps_all(new: Sequence[LockEntry], old: Sequence[LockEntry]) -> bool:
    """Whether the entries only gained effects and neighbours, and lost nothing."""
    return len(new) == len(old) and all(
        now.model_copy(update={"effect": was.effect, "beside": was.beside}) == was
        and all(element in now.beside for element in was.beside)
        and all(write in now.effect.writes for write in was.effect.writes)
        and _has_all(
            now.effect.model_dump(exclude={"writes"}),
            was.effect.model_dump(exclude={"writes"}, exclude_defaults=True),
        )
        for now, was in zip(new, old, strict=True)
    )
