"""Breaks each step of a passing test on purpose, and names those whose loss it does not notice."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile

import yaml

from runner.result import Attempt, StepRecord, WeakStep
from runner.runner import Options, Runner
from runner.steps.attempt import attempt_test
from runner.steps.context import AttemptPlan, StepId
from runner.steps.session import Session
from runner.suite.loader import Test
from runner.suite.project import Project
from runner.suite.steps import Action, Step, Targeted
from triage.gaps.proposals import (
    Candidate,
    Readings,
    candidates,
    request_check,
    second_looks,
    with_steps,
)
from triage.gaps.writes import Swallower, Write, WriteRecorder

SHORTEST_TIMEOUT = 2
"""A broken run waits this long for a step, or four times as long as the healthy run's slowest."""


@dataclass(frozen=True)
class Breakage:
    """One way to break one step: leave it out, or keep its writes to one route from the server."""

    step: StepRecord
    omit: StepId | None = None
    writes: Sequence[Write] = ()

    @property
    def is_late(self) -> bool:
        return any(write.late for write in self.writes)

    def describe(self) -> str:
        if self.omit:
            return f'The test passes with "{self.step.title}" left out.'
        if self.is_late:
            return f"The test ends before the app sends {self.writes[0].route}."
        return f"The test passes when {self.writes[0].route} never reaches the server."


@dataclass
class Audit:
    """Audits tests one after another. Every run gets a new copy of the app."""

    runner: Runner
    project: Project
    url: str | None = None
    note: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    _weak: dict[tuple[str, int, str], WeakStep] = field(default_factory=dict)
    _noticed: set[tuple[str, int, str]] = field(default_factory=set)

    @property
    def weak(self) -> list[WeakStep]:
        """A step that tests or data rows share is weak only if none of them notices its loss."""
        found = [step for key, step in sorted(self._weak.items()) if key not in self._noticed]
        return [self.runner.redactor.scrub(step) for step in found]

    async def add(self, test: Test) -> None:
        """Audit a test that has passed, with its locks. Raises `AppDidNotStart`."""
        if self.note:
            self.note(self.runner.redact(f"Auditing {test.name}"))
        runs = _Runs(self.runner, self.project, self.url, test)
        if failure := (await runs.run_healthy()).failure:
            warning = f"{test.file} was not audited, since it fails on its own: {failure.message}"
            self.warnings.append(self.runner.redact(warning))
            return
        for breakage in runs.breakages():
            step, what = breakage.step, breakage.describe()
            key = step.file, step.line, what
            if key in self._noticed:
                continue
            green = await runs.stays_green(breakage)
            if green is None:
                self.warnings.append(f"{step.file}:{step.line}: this step could not be audited")
            elif not green:
                self._noticed.add(key)
            elif key not in self._weak:
                weak = WeakStep(file=step.file, line=step.line, what=what, test=test.file)
                self._weak[key] = weak
                if proved := await runs.proved_check(breakage):
                    weak.proposal = _as_yaml(proved)
                    weak.after_line = test.script.steps[proved.position - 1].place.line


class _Runs:
    """The runs of one test's audit."""

    def __init__(self, runner: Runner, project: Project, url: str | None, test: Test) -> None:
        self._runner, self._project, self._url, self._test = runner, project, url, test
        self._recorder = WriteRecorder()
        self._timeout: float | None = None
        self._healthy = Readings()
        self._steps: list[StepRecord] = []
        self._actions: dict[int, StepId] = {}
        """The steps that work a control, by their number in the healthy run."""

    async def run_healthy(self) -> Attempt:
        attempt = await self._record(self._recorder)
        slowest = max((step.seconds for step in attempt.steps), default=0)
        self._timeout = min(self._project.settings.timeout, max(SHORTEST_TIMEOUT, 4 * slowest))
        self._actions = dict(_actions(self._test, attempt))
        self._steps = attempt.steps
        return attempt

    def breakages(self) -> Iterator[Breakage]:
        first_runs = {name: number for number, name in reversed(self._actions.items())}
        for name, number in sorted(first_runs.items(), key=lambda item: item[1]):
            yield Breakage(self._steps[number - 1], omit=name)
        for (step, _), writes in groupby(self._recorder.writes, lambda w: (w.step, w.route)):
            if step and step.number in self._actions:
                yield Breakage(step, writes=list(writes))

    async def stays_green(self, breakage: Breakage) -> bool | None:
        """None if the broken run showed nothing either way."""
        if not breakage.is_late:
            return await self._passes(self._test, breakage)
        # A heartbeat comes late too, and comes without the step.
        control, route = WriteRecorder(), breakage.writes[0].route
        await self._record(control, self._actions[breakage.step.number])
        return not any(write.route == route and write.late for write in control.writes)

    async def proved_check(self, breakage: Breakage) -> Candidate | None:
        """Steps with which the test still passes, and fails once it is broken in this way."""
        for candidate in await self._candidates(breakage):
            stronger = with_steps(self._test, candidate)
            healthy = await self._attempt(stronger, Options())
            if healthy.passed and await self._passes(stronger, breakage) is False:
                return candidate
        return None

    async def _candidates(self, breakage: Breakage) -> list[Candidate]:
        count = len(self._test.script.steps)
        if breakage.is_late:
            write = breakage.writes[-1]
            return [Candidate(count, [request_check(write.route, status=write.status)])]
        looks, broken = second_looks(self._session), Readings()
        looking = with_steps(self._test, Candidate(count, looks))
        if not self._healthy:
            await self._attempt(looking, Options(observe=self._healthy.take))
        await self._passes(looking, breakage, broken.take)
        return candidates(self._healthy, broken, count, looks)

    @property
    def _session(self) -> Session:
        assert self._recorder.session
        return self._recorder.session

    async def _record(self, recorder: WriteRecorder, omit: StepId | None = None) -> Attempt:
        """A teardown would hide a late write, and is not needed where the data is reset."""
        test = self._test
        if self._project.settings.app.is_reset and not self._url:
            test = replace(test, script=test.script.model_copy(update={"teardown": []}))
        options = Options(around=recorder.around, observe=recorder.observe, timeout=self._timeout)
        return await self._attempt(test, options, omit)

    async def _passes(
        self,
        test: Test,
        breakage: Breakage,
        observe: Callable[[Session], Awaitable[None]] | None = None,
    ) -> bool | None:
        """Whether the test passes although it was broken. None if it never got that far."""
        options = Options(observe=observe, timeout=None if breakage.is_late else self._timeout)
        if breakage.omit:
            return _verdict(await self._attempt(test, options, breakage.omit), breakage.step)
        swallower = Swallower(self._recorder, breakage.writes)

        async def observe_both(session: Session) -> None:
            await swallower.observe(session)
            if observe:
                await observe(session)

        options = replace(options, around=swallower.around, observe=observe_both)
        attempt = await self._attempt(test, options)
        return _verdict(attempt, breakage.step) if swallower.swallowed else None

    async def _attempt(self, test: Test, options: Options, omit: StepId | None = None) -> Attempt:
        options = replace(options, purpose="audit", url=self._url, guess=False)
        async with self._runner.start(self._project, [test], options) as run_context:
            return (await attempt_test(run_context, test, AttemptPlan("audit", omit=omit))).attempt


def _verdict(attempt: Attempt, broken: StepRecord) -> bool | None:
    reached = len(attempt.steps) >= broken.number
    return attempt.passed if reached and attempt.outcome != "inconclusive" else None


def _actions(test: Test, attempt: Attempt) -> Iterator[tuple[int, StepId]]:
    """The number and name of each step that worked a control, but for the login and teardown."""
    flows = [flow for flow in test.flows.values() if flow is not test.login]
    teardown = [(step.place.file, step.place.line) for step in test.script.teardown]
    steps = {
        (step.place.file, step.place.line, step.title): step
        for script in (test.script, *flows)
        for step in script.all_steps()
    }
    for record in takewhile(lambda r: (r.file, r.line) not in teardown, attempt.steps):
        step = steps.get((record.file, record.line, record.title))
        if step and _works_a_control(step):
            yield record.number, (step.place.file, step.key)


def _works_a_control(step: Step) -> bool:
    """A step that only moves about, such as a reload, is there for the checks that follow it."""
    optional = isinstance(step, Targeted) and step.optional
    return isinstance(step, Action) and not step.only_moves and not optional


def _as_yaml(candidate: Candidate) -> str:
    return yaml.safe_dump(candidate.steps, sort_keys=False, allow_unicode=True, width=1000)
