"""The test that a walk has made so far, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from intently.walk.yamltext import yaml_text
from runner.errors import UserError
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Loader, Test
from runner.suite.lock import NO_LOCK, Lock, LockEntry
from runner.suite.project import Project
from runner.suite.steps import Do

Written = dict[str, Any]
"""A step's keys and values. A `do` step also has `steps`, which go into the lock."""


@dataclass
class Draft:
    file: str
    """Where it stands, or would stand. Flows and uploads are named relative to it."""
    heading: dict[str, Any] = field(default_factory=dict)
    """The file's keys but for its steps, such as `name` and `login`."""
    steps: list[Written] = field(default_factory=list)
    teardown: list[Written] = field(default_factory=list)
    lock: Lock = NO_LOCK

    @classmethod
    def of(cls, test: Test) -> "Draft":
        heading = dict(test.script.document.value)
        steps, teardown = heading.pop("steps"), heading.pop("teardown", [])
        return cls(test.file, heading, list(steps), list(teardown), test.locks[test.file])

    def text(self) -> str:
        sections = {"steps": self.steps, "teardown": self.teardown}
        written = {
            key: [_shown(step) for step in steps] for key, steps in sections.items() if steps
        }
        return yaml_text(self.heading | written)

    def load(self, project: Project) -> Test:
        """Checked as a file is. Raises `UserError`."""
        try:
            script = parse_script(TestFile, self.text().encode(), self.file)
            test = Loader(project, rebuild_locks=True).tests_of(script)[0]
        except UserError as error:
            unwritten = error.place and error.place.file == self.file  # its lines mean nothing yet
            raise (UserError(error.message) if unwritten else error) from None
        pairs = zip([*script.steps, *script.teardown], [*self.steps, *self.teardown], strict=True)
        compiled = {
            step.key: LockEntry(actions=written["steps"])
            for step, written in pairs
            if isinstance(step, Do) and "steps" in written
        }
        lock = Lock(steps=self.lock.steps | compiled) if compiled else self.lock
        return replace(test, locks={**test.locks, self.file: lock})


def _shown(step: Mapping[str, Any]) -> Written:
    return {key: value for key, value in step.items() if not (key == "steps" and "do" in step)}
