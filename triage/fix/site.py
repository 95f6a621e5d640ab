"""One failure, as seen from the test that would have to be edited."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from runner.result import Attempt, Control, Element, Failure, Heal, StepRecord
from runner.suite.files import StepFile
from runner.suite.loader import Test
from runner.suite.lock import Fingerprint, LockEntry
from runner.suite.steps import Step, walk
from runner.vocabulary import readings
from triage.fix.source import Source
from triage.observed.requests import writes
from triage.observed.signals import failing_step, last_action, normalize


@dataclass(frozen=True)
class Located:
    """A step as it is written, and as it ran."""

    script: StepFile
    step: Step
    record: StepRecord

    @property
    def later(self) -> list[Step]:
        """The steps after it in its file, without the teardown."""
        return [step for step in walk(self.script.steps) if step.place.line > self.step.place.line]


@dataclass(frozen=True)
class FailureSite:
    test: Test
    attempt: Attempt
    base: Attempt | None
    """A traced run on base. Only its steps that passed count."""
    source: Source
    heals: Sequence[Heal] = ()
    """What the first run guessed, and what came of it."""
    growth: int = 0
    """How many more steps come before the failure than on base."""

    @property
    def failure(self) -> Failure:
        assert self.attempt.failure
        return self.attempt.failure

    @cached_property
    def failed(self) -> Located | None:
        return self.locate(failing_step(self.attempt))

    @cached_property
    def action(self) -> Located | None:
        """The step whose outcome the failing one was waiting for."""
        return self.locate(last_action(self.attempt))

    @cached_property
    def base_step(self) -> StepRecord | None:
        """Base's run of the failing step."""
        if not self.base or not self.failed:
            return None
        number, title = self.failed.record.number - self.growth, self.failed.record.title
        end = (self.base.failure.step or 0) if self.base.failure else len(self.base.steps) + 1
        passed = self.base.steps[: max(end - 1, 0)]
        alike = [step for step in passed if step.title == title or step.number == number]
        return min(alike, key=lambda s: (s.title != title, abs(s.number - number)), default=None)

    @property
    def wrote_on_base(self) -> bool:
        """Whether the failing step made a write on base."""
        if self.base and self.base_step:
            return any(request.step == self.base_step.number for request in writes(self.base))
        return self.locked_writes(self.failed)

    def locked_writes(self, at: Located | None) -> bool:
        """Whether a step made a write when it was locked."""
        entry = self._entry(at.step) if at else None
        return bool(entry and entry.effect.accepted)

    @property
    def controls(self) -> list[Control]:
        """What a person could act on at the failure."""
        found = self.failed.record.controls if self.failed else []
        return [control for control in found if not control.behind]

    def is_new(self, control: Control) -> bool:
        """Whether base had shown no such control by the failing step.

        Where base did not get so far, those count that the diff adds or that hold a write back.
        """
        if self._seen_on_base is None:
            asked = self.comes_late(control) and self.owes_a_write
            return asked or control.invalid or self.source.adding(control.name) is not None
        if identity(control) not in self._seen_on_base:
            return True
        # Another page may have a namesake, such as the password field of the login.
        return self._is_missing_on_bases_page(control) and bool(self.source.adding(control.name))

    def _is_missing_on_bases_page(self, control: Control) -> bool:
        assert self.base and self.failed
        page = normalize(self.failed.record.url or "")
        steps = [step for step in self.base.steps if normalize(step.url or "") == page]
        shown = {identity(other) for step in steps for other in step.controls}
        return bool(shown) and identity(control) not in shown

    @property
    def is_on_the_same_page(self) -> bool:
        """Whether head is at the address at which base took the failing step."""
        if not self.base or not self.base_step or not self.failed:
            return False
        before = self.base.steps[max(self.base_step.number - 2, 0)]
        return normalize(before.url or "") == normalize(self.failed.record.url or "")

    @property
    def owes_a_write(self) -> bool:
        """Whether the last action wrote when it was locked, and nothing has been sent since."""
        since = self.action.record.number if self.action else 0
        sent = any(r.step >= since and (r.status or 0) < 400 for r in writes(self.attempt))
        return self.locked_writes(self.action) and not sent

    def comes_late(self, control: Control) -> bool:
        """Whether the last action brought the control up."""
        number = self.action.record.number - 1 if self.action else 0
        before = next((step for step in self.attempt.steps if step.number == number), None)
        return before is not None and identity(control) not in map(identity, before.controls)

    @cached_property
    def _seen_on_base(self) -> set[tuple[str, ...]] | None:
        if not self.base or not self.base_step or not self.failed:
            return None
        until = self.base_step.number - self.failed.step.acts
        steps = (step for step in self.base.steps if step.number <= until)
        return {identity(control) for step in steps for control in step.controls} or None

    def locate(self, record: StepRecord | None) -> Located | None:
        """None for a step that is not written in a file, such as one compiled from `do`."""
        for script in self.test.scripts if record else ():
            for step in walk(script.steps):
                place = step.place.file, step.place.line, step.verb
                if record and place == (record.file, record.line, record.verb):
                    return Located(script, step, record)
        return None

    def locked(self, step: Step) -> Fingerprint | None:
        entry = self._entry(step)
        return entry.element if entry else None

    def _entry(self, step: Step) -> LockEntry | None:
        lock = self.test.locks.get(step.place.file)
        return lock.steps.get(step.key) if lock else None

    def name_of(self, step: Step, written: str) -> str:
        """What the app called the step's element."""
        locked = self.locked(step)
        return locked.name if locked and locked.name else readings(written)[-1].name or written

    def codes_of(self, step: Step) -> list[str]:
        """The id and name of the step's element.

        A template may place a field by those, and leave its label to a form's class.
        """
        attributes = locked.attributes if (locked := self.locked(step)) else {}
        return [attributes[key] for key in ("id", "name") if key in attributes]

    @property
    def guessed(self) -> list[Heal]:
        """The first run's guesses for the failing step."""
        title = self.failed and self.failed.record.title
        return [heal for heal in self.heals if heal.title == title]


def identity(control: Control) -> tuple[str, ...]:
    """What a control has in common with itself in another run, whatever row it is in."""
    place = "dialog" if control.region == "dialog" else "row" if control.row_title else ""
    return control.role, normalize(label(control)) or control.css, place


def label(control: Control) -> str:
    """A control's name, with `*` where it repeats the title of its row."""
    title = control.row_title
    return control.name.replace(title, "*") if title and title != control.name else control.name


def called(control: Control) -> str:
    """A control as a reason names it."""
    return str(Element(role=control.role, name=control.name))


def distinct(controls: Iterable[Control]) -> list[Control]:
    """One control of each identity."""
    return list({identity(control): control for control in reversed(list(controls))}.values())[::-1]


def target(site: FailureSite, control: Control, verb: str, row: str | None) -> dict[str, str]:
    """A step that acts on `control`. `row` is the `in` by which the test names its row."""
    step = {verb: label(control) or f"the {control.role}"}
    namesakes = [c for c in site.controls if label(c) == label(control)]
    if not control.name:
        step["selector"] = control.css
        namesakes = [other for other in namesakes if other.css == control.css]
    if control.region == "dialog" and sum(c.region == "dialog" for c in namesakes) == 1:
        if _is_named(site, control):
            step["in"] = "the dialog"
    elif row and control.row_title:
        step["in"] = row
    elif len(namesakes) > 1 and (place := row or control.section or control.row_title):
        step["in"] = place
    return step


def _is_named(site: FailureSite, control: Element) -> bool:
    """Whether a step that has run had the control's name for its target."""
    before = site.attempt.steps[: (site.failure.step or 1) - 1]
    return any(readings(step.words)[-1].name.lower() == control.name.lower() for step in before)
