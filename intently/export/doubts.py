"""The exported steps whose locator is a guess, since no lock says where their element is."""

from collections.abc import Iterator

from intently.export.locators import section_of
from runner.suite import steps as verbs
from runner.suite.loader import Test
from runner.suite.lock import Lock

SCOPE = "`within` knows only rows, items, forms, sections, dialogs and `.card` elements"
DROP = "where a drag ends is found by its words alone"
OPTION = "a custom drop-down's choice is found by its role, such as `option`"


def doubts(test: Test) -> Iterator[tuple[str, str]]:
    """Each reason with the step that it is about, in the test and in the flows that it uses."""
    for script in test.scripts:
        for step in script.all_steps():
            for reason in _reasons(step, test.locks[script.file]):
                yield reason, f"{step.place}  {step.title}"


def _reasons(step: verbs.Step, lock: Lock) -> Iterator[str]:
    entry = lock.steps.get(step.key)
    if getattr(step, "within", None) or (isinstance(step, verbs.Targeted) and section_of(entry)):
        yield SCOPE
    if isinstance(step, verbs.Drag):
        yield DROP
    element = entry.element if entry else None
    if isinstance(step, verbs.Select) and element and element.tag != "select":
        yield OPTION
    if isinstance(step, verbs.Do) and entry:
        for index, written in enumerate(entry.actions or (), 1):
            if "in" in written or section_of(lock.steps.get(f"{step.key} > {index}")):
                yield SCOPE
