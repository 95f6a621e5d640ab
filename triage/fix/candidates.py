"""Edits that are worth a run, and the edited test that several of them make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from runner.errors import UserError
from runner.result import FixEdit
from runner.suite.files import Flow, StepFile, TestFile, parse_script, step_paths
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.steps import Step
from runner.suite.yamlfile import Document, KeyPath
from triage.fix.edits import add_key, insert_step, remove_key, remove_step, set_value
from triage.vcs.source import SourceHunk

NewStep = Mapping[str, str]
"""A step's keys and values, with its verb first."""

Doubt = Literal["unproven", "meaning", "number"]
"""Why an edit cannot be a fix, from the least to the most serious.

`unproven` looks like upkeep, but the diff does not prove it. `meaning` may check or do something
else than before, and `number` checks another figure.
"""


@dataclass(frozen=True)
class Rewrite:
    """What one step becomes."""

    step: Step
    keys: Mapping[KeyPath, str | None] = field(default_factory=dict)
    """New values, by their path in the step. None removes a key."""
    before: Sequence[NewStep] = ()
    after: Sequence[NewStep] = ()
    removed: bool = False

    @property
    def growth(self) -> int:
        return len(self.before) + len(self.after) - self.removed

    def is_for(self, step: Step) -> bool:
        """Another test's step counts too, if it is written in the same way."""
        return (step.key, step.written()) == (self.step.key, self.step.written())

    def apply(self, document: Document, path: KeyPath) -> Document | None:
        """None if the file is written in a way that cannot be edited safely."""
        following = (*path[:-1], int(path[-1]) + 1)
        edited: Document | None = document
        for key, value in self.keys.items():
            if edited and value is None:
                edited = remove_key(edited, (*path, *key))
            elif edited and value and key[0] in self.step.written():
                edited = set_value(edited, (*path, *key), value)
            elif edited and value:
                edited = add_key(edited, (*path, self.step.verb), str(key[0]), value)
        for step in reversed(self.after):
            edited = edited and insert_step(edited, following, step)
        if self.removed:
            edited = edited and remove_step(edited, path)
        for step in reversed(self.before):
            edited = edited and insert_step(edited, path, step)
        return edited

    def __str__(self) -> str:
        written, title = self.step.written(), f"`{self.step.title}`"
        parts = [f"adds `{spell(step)}` before {title}" for step in self.before]
        for key, value in self.keys.items():
            if value is None:
                parts.append(f"{title} loses `{key[0]}`")
            elif key[0] in written:
                parts.append(f"`{key[0]}: {self.old(key)}` becomes `{key[0]}: {value}`")
            else:
                parts.append(f"{title} gets `{key[0]}: {value}`")
        if self.removed and self.after:
            return f"{title} becomes `{spell(self.after[0])}`"
        parts += [f"adds `{spell(step)}` after {title}" for step in self.after]
        return f"removes {title}" if self.removed else ", and ".join(parts)

    def old(self, key: KeyPath) -> str:
        value = self.step.written().get(str(key[0]), "")
        for part in key[1:]:
            value = value[part]
        return str(value)


def spell(step: NewStep) -> str:
    return ", ".join(f"{key}: {value}" for key, value in step.items())


@dataclass(frozen=True)
class ProposedEdit:
    """One edit that is worth a run."""

    rewrite: Rewrite
    because: str
    """What changed in the app."""
    passage: SourceHunk | None = None
    """The hunk that made it necessary."""
    cost: float = 0
    """How unlikely it is. Cheaper edits are tried first."""
    doubt: Doubt | None = None
    elsewhere: Sequence[Rewrite] = ()
    """The same edit to other steps that use the same words."""
    needs_control_run: int | None = None
    """The number, on base, of a step that it replaces. The test must fail there without it."""

    @property
    def only_looks(self) -> bool:
        """Whether it changes what a step checks, and not what any step does."""
        rewrite = self.rewrite
        return not (rewrite.step.acts or rewrite.before or rewrite.after)

    def record(self) -> FixEdit:
        rewrite, old = self.rewrite, ""
        new = "; ".join(map(spell, (*rewrite.before, *rewrite.after)))
        for key, value in rewrite.keys.items():
            if value and not new:
                old = rewrite.old(key)
                new = value if old else f"{key[0]}: {value}"
        file, line = rewrite.step.place.file, rewrite.step.place.line
        old = rewrite.step.title if rewrite.removed else old
        what = str(rewrite)
        return FixEdit(file=file, line=line, what=what, old=old, new=new, because=self.because)


@dataclass(frozen=True)
class FixCandidate:
    """Test files with some edits made."""

    documents: Mapping[str, Document] = field(default_factory=dict)
    edits: tuple[ProposedEdit, ...] = ()

    @property
    def growth(self) -> int:
        """How many steps the edits add."""
        return sum(edit.rewrite.growth for edit in self.edits)

    @property
    def passages(self) -> list[SourceHunk]:
        return [edit.passage for edit in self.edits if edit.passage]

    def plus(self, edit: ProposedEdit, test: Test) -> "FixCandidate | None":
        """With one more edit to `test`. None if the test has no such step, or cannot take it."""
        current, documents = edited(test, self.documents), dict(self.documents)
        script = next(_scripts_with(edit.rewrite, current), None)
        if script is None:
            return None
        document: Document | None = script.document
        # From the last step up, so that an added step does not move those that are still to come.
        for path, step in reversed(list(step_paths(script.steps, ("steps",)))):
            for rewrite in (edit.rewrite, *edit.elsewhere):
                if document and rewrite.is_for(step):
                    document = rewrite.apply(document, path)
                if rewrite is edit.rewrite and rewrite.is_for(step):
                    made = replace(edit, rewrite=replace(rewrite, step=step))
        if document is None:
            return None
        documents[script.file] = document
        try:
            edited(test, documents)
        except UserError:
            return None
        return FixCandidate(documents, (*self.edits, made))

    def __str__(self) -> str:
        return "; ".join(str(edit.rewrite) for edit in self.edits)


def _scripts_with(rewrite: Rewrite, test: Test) -> Iterator[StepFile]:
    for script in sorted(test.scripts, key=lambda script: script.file != rewrite.step.place.file):
        if any(rewrite.is_for(step) for _, step in step_paths(script.steps, ("steps",))):
            yield script


def edited(test: Test, documents: Mapping[str, Document]) -> Test:
    """`test`, with `documents` in place of its own file and its flows."""

    def flow(old: Flow) -> Flow:
        new = documents.get(old.file)
        return parse_script(Flow, content(new), old.file) if new else old

    own = documents.get(test.file)
    new = replace(
        test,
        script=parse_script(TestFile, content(own), test.file) if own else test.script,
        flows={file: flow(old) for file, old in test.flows.items()},
        login=test.login and flow(test.login),
    )
    locks = {
        script.file: _unlocked(test.locks[script.file], old, script)
        for old, script in zip(test.scripts, new.scripts, strict=True)
        if script.file in documents and script.file in test.locks
    }
    return replace(new, locks={**test.locks, **locks})


def _unlocked(lock: Lock, old: StepFile, new: StepFile) -> Lock:
    """The lock without the entries that the edits outdate.

    A step with a new selector means another element. The writes of a step that an added one
    follows may move to that one.
    """
    known = {step.key: step.written().get("selector") for step in old.all_steps()}
    actions = [step for step in new.all_steps() if step.acts]
    has_grown = len(list(new.all_steps())) > len(known)
    before_new = {a.key for a, b in pairwise(actions) if has_grown and b.key not in known}
    retargeted = {s.key for s in actions if s.written().get("selector") != known.get(s.key)}
    kept = {
        key: entry
        for key, entry in lock.steps.items()
        if key not in retargeted and not (key in before_new and entry.effect.writes)
    }
    return lock if len(kept) == len(lock.steps) else Lock(steps=kept)


def content(document: Document) -> bytes:
    return document.text.encode(document.encoding)
