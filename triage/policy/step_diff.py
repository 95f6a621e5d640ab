"""How one list of steps became another. The fix guard and the weakening check both judge this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from runner.suite.files import StepFile
from runner.suite.steps import Block, Check, Click, Expect, Fill, Mail, Script, Select, Step
from runner.vocabulary import readings
from triage.policy.wording import words

WORDING = (
    *("text", "no_text", "url", "title", "field", "value", "element", "dialog_text"),
    *("shows", "column", "clipboard"),
)
"""The keys of an expectation that hold one phrase of the app's wording."""


@dataclass(frozen=True, eq=False)
class FlatStep:
    """A step in the order of running. A block's own steps follow it."""

    step: Step
    keys: dict[str, Any]
    block: "FlatStep | None" = None
    """The innermost `if` or `while` that holds it."""
    in_teardown: bool = False

    @property
    def judges(self) -> bool:
        return self.step.judges

    @property
    def is_described(self) -> bool:
        """Whether its words only describe it, because exact keys decide."""
        step = self.step
        return isinstance(step, Block | Mail | Script) or (
            isinstance(step, Expect) and bool(step.checks)
        )

    @property
    def meaning(self) -> str:
        """A text that is equal for two steps that do the same thing."""
        described = self.step.verb if self.is_described else None
        return repr((self.step.verb, sorted(i for i in self.keys.items() if i[0] != described)))

    def __str__(self) -> str:
        if isinstance(self.step, Expect):
            return f"the expectation: {self.step.words}"
        return f"the step `{self.step.title}`"


@dataclass(frozen=True)
class Removed:
    old: FlatStep


@dataclass(frozen=True)
class Moved:
    """The step has another place in the order, or went into or out of the teardown."""

    old: FlatStep
    new: FlatStep


@dataclass(frozen=True)
class Nested:
    """The step is in another block than before, or in none."""

    old: FlatStep
    new: FlatStep


@dataclass(frozen=True)
class Added:
    new: FlatStep


@dataclass(frozen=True)
class KeyChanged:
    """A key that was added has no `before`, and one that was removed has no `after`."""

    old: FlatStep
    new: FlatStep
    key: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Recast:
    """The step makes the same choice with another verb, as when a list became radio buttons."""

    old: FlatStep
    new: FlatStep


StepEdit = Removed | Moved | Nested | Added | KeyChanged | Recast


@dataclass(frozen=True)
class StepDiff:
    pairs: dict[FlatStep, FlatStep]
    """What each old step that kept its place became."""
    edits: list[StepEdit]
    """Every difference. Those of old steps come first."""


def own_keys(step: Step) -> dict[str, Any]:
    """What is written in a step, without its nested steps or a default that is spelt out."""
    defaults = {
        field.alias or name: field.default
        for name, field in type(step).model_fields.items()
        if field.default is not None
    }
    return {
        key: value
        for key, value in step.written().items()
        if key != "steps" and not (key in defaults and repr(value) == repr(defaults[key]))
    }


def as_written(script: StepFile) -> list[FlatStep]:
    """The steps of one file, with no flow followed and no variable filled in."""

    def walk(steps: Sequence[Step], block: FlatStep | None, teardown: bool) -> Iterator[FlatStep]:
        for step in steps:
            yield (flat := FlatStep(step, own_keys(step), block, teardown))
            if isinstance(step, Block):
                yield from walk(step.steps, flat, teardown)

    sections = script.sections().items()
    return [flat for name, steps in sections for flat in walk(steps, None, name == "teardown")]


def diff_steps(old: Sequence[FlatStep], new: Sequence[FlatStep]) -> StepDiff:
    pairs = {old[i]: new[j] for i, j in _pair(old, new).items()}
    taken = set(pairs.values())
    spare = [step for step in new if step not in taken]
    edits: list[StepEdit] = []
    for step in old:
        if step in pairs:
            edits += _differences(step, pairs[step], pairs)
        elif twin := next((other for other in spare if other.meaning == step.meaning), None):
            spare.remove(twin)
            edits.append(Moved(step, twin))
        else:
            edits.append(Removed(step))
    return StepDiff(pairs, [*edits, *map(Added, spare)])


def _differences(
    old: FlatStep, new: FlatStep, pairs: Mapping[FlatStep, FlatStep]
) -> Iterator[StepEdit]:
    if old.in_teardown != new.in_teardown:
        yield Moved(old, new)
    if (old.block and pairs.get(old.block, old.block)) is not new.block:
        yield Nested(old, new)
    choice = set()
    if old.step.verb != new.step.verb:
        yield Recast(old, new)
        choice = {old.step.verb, new.step.verb, "option", "with"}
    for key in dict.fromkeys([*old.keys, *new.keys]):
        before, after = _value(old, key), _value(new, key)
        if key not in choice and repr(before) != repr(after):  # to Python, 1 == True
            yield KeyChanged(old, new, key, before, after)


def _value(step: FlatStep, key: str) -> Any:
    """`json: null` is a check, so it must not look like a key that is not there."""
    return "null" if key in step.keys and step.keys[key] is None else step.keys.get(key)


def _pair(old: Sequence[FlatStep], new: Sequence[FlatStep]) -> dict[int, int]:
    """Which new step each old one became, by index. Pairs keep their order."""
    before, after = [s.meaning for s in old], [s.meaning for s in new]
    # Where steps were only added, the longest run that matches may be among the added ones.
    ahead = iter(enumerate(after))
    earliest = [next((j for j, other in ahead if other == meaning), -1) for meaning in before]
    if -1 not in earliest:
        return dict(enumerate(earliest))
    pairs: dict[int, int] = {}
    for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if tag == "equal":
            pairs |= zip(range(i, i_end), range(j, j_end), strict=True)
            continue
        for index in range(i, i_end):
            rivals = old[index + 1 : i_end]
            likeness = {
                k: _likeness(old[index], new[k])
                for k in range(j, j_end)
                # A step that is like an old one moved, unless it is still described as this one.
                if after[k] not in before or _has_same_words(old[index], new[k])
                if all(_likeness(r, new[k]) <= _likeness(old[index], new[k]) for r in rivals)
            }
            if likeness and likeness[best := max(likeness, key=likeness.__getitem__)]:
                pairs[index], j = best, best + 1
    return pairs


def _has_same_words(old: FlatStep, new: FlatStep) -> bool:
    return old.step.title == new.step.title


def _likeness(old: FlatStep, new: FlatStep) -> int:
    """How likely it is that `new` is an edit of `old`. With 0, it cannot be."""
    if old.step.verb != new.step.verb:
        return int(bool(_choices(old) & _choices(new)))
    equal = [key for key, value in old.keys.items() if new.keys.get(key) == value]
    return 1 + len(equal) + (old.step.verb in equal)


def _choices(flat: FlatStep) -> set[tuple[str, ...]]:
    """The ways to name what a step picks: its option, its value or its target."""
    if isinstance(flat.step, Select | Fill):
        return {tuple(words(flat.keys.get("option", flat.keys.get("with", ""))))} - {()}
    if isinstance(flat.step, Click | Check):
        return {tuple(words(way.name)) for way in readings(flat.keys[flat.step.verb])} - {()}
    return set()
