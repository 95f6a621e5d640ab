"""A live page in a started app. Each step that passes is added to the draft."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from intently.walk.draft import Draft, Written
from runner.result import Attempt, Failure
from runner.runner import Options, Runner
from runner.steps.attempt import begin, play_section
from runner.steps.context import AttemptPlan, Outcome
from runner.steps.session import Session
from runner.suite.project import Project
from runner.suite.steps import Step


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

    def check(self, written: Written) -> Step:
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

    async def play(self, steps: Sequence[Step]) -> Failure | None:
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
