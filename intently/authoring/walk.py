"""A walk through a live app, and the draft of a test that its steps make."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from intently.authoring.yaml_text import yaml_text
from runner.errors import UserError
from runner.result import Attempt, Failure
from runner.runner import Options, Runner
from runner.steps.attempt import begin, play_section
from runner.steps.context import AttemptPlan, Outcome
from runner.steps.session import Session
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Loader, Test
from runner.suite.lock import NO_LOCK, Lock, LockEntry
from runner.suite.project import Project
from runner.suite.steps import Do, Verb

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
        """The draft as a test, for its first data row and device. Raises `UserError`."""
        return self.load_all(project)[0]

    def load_all(self, project: Project) -> list[Test]:
        """A test for each data row and device, validated as a file is. Raises `UserError`."""
        try:
            script = parse_script(TestFile, self.text().encode(), self.file)
            tests = Loader(project, rebuild_locks=True).tests_of(script)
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
        return [test.with_locks({self.file: lock}) for test in tests]


def _shown(step: Mapping[str, Any]) -> Written:
    return {key: value for key, value in step.items() if not (key == "steps" and "do" in step)}


class CouldNotBegin(Exception):
    """The login failed, or a variable has no value."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt.failure.message if attempt.failure else "")
        self.attempt = attempt


@dataclass
class Walk:
    session: Session
    draft: Draft

    @property
    def project(self) -> Project:
        return self.session.run_context.project

    def check(self, written: Written) -> Verb:
        """The step as it would run next. Raises `UserError` if it is not valid."""
        longer = replace(self.draft, steps=[*self.draft.steps, written], teardown=[])
        test = longer.load(self.project)
        for name in test.secret_names:
            self.session.run_context.redact.add(self.session.run_context.outside.get(name, ""))
        self.session.test = test
        return test.script.steps[-1]

    async def attempt(self, written: Written) -> Failure | None:
        """Play a step without keeping it. After a failure, the page is still there to go on."""
        return await self.play([self.check(written)])

    async def play(self, steps: Sequence[Verb]) -> Failure | None:
        self.session.attempt.failure = None
        await play_section(self.session, steps)
        return self.session.attempt.failure


@asynccontextmanager
async def open_walk(
    runner: Runner, project: Project, draft: Draft, url: str | None = None
) -> AsyncIterator[Walk]:
    """Start the app and sign in. Raises `AppDidNotStart`, `CouldNotBegin` or `UserError`."""
    test = replace(draft, steps=draft.steps or [{"open": "/"}]).load(project)
    async with AsyncExitStack() as stack:
        options = Options(purpose="walk", url=url, guess=False)
        run_context = await stack.enter_async_context(runner.start(project, [test], options))
        run_context.model = None  # whoever walks decides; nothing is left to a model of ours
        session = await begin(stack, run_context, test, AttemptPlan("walk"))
        if isinstance(session, Outcome) or not session.attempt.passed:
            raise CouldNotBegin(session.attempt)
        session.traffic.keeps_answers = True
        yield Walk(session, draft)
