"""When experiments overlap, and how long their steps wait. The runner is a stand-in."""

import asyncio
import math
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner.result import Attempt, Failure, StepRecord, TestResult
from runner.runner import Options, SuiteRun
from runner.suite.settings import Settings
from triage.diagnose.experiments import CannotRun, Experiments, _Turns, together

TESTS = [SimpleNamespace(file="a.yaml")]


def project(**app):
    return SimpleNamespace(root=Path("head"), settings=Settings(timeout=20, app=app))


def attempt(fails_at=None):
    steps = [
        StepRecord(
            number=line,
            verb=verb,
            words=verb,
            title=verb,
            file="a.yaml",
            line=line,
            seconds=seconds,
            status="failed" if line == fails_at else "passed",
        )
        for line, (verb, seconds) in enumerate({"open": 9, "click": 1, "expect": 0.5}.items(), 1)
    ]
    failure = fails_at and Failure(kind="expectation", message="no", step=fails_at)
    return Attempt(steps=steps[:fails_at], failure=failure)


class Runner:
    def __init__(self, *attempts):
        self.attempts, self.timeouts, self.running, self.most = iter(attempts), [], 0, 0

    async def run(self, project, tests, options):
        self.timeouts.append(options.timeout)
        self.running += 1
        self.most = max(self.most, self.running)
        await asyncio.sleep(0)
        self.running -= 1
        made = next(self.attempts, attempt())
        status = "passed" if made.passed else "failed"
        result = TestResult(
            file="a.yaml", name="a", status=status, failure=made.failure, attempts=[made]
        )
        return SuiteRun([result])


def test_a_known_failure_is_not_waited_out_once_a_pass_has_been_timed():
    runner = Runner(attempt(3), attempt(), attempt(3), attempt(2), attempt())
    experiments = Experiments(runner, None, math.inf)

    async def passes():
        run = experiments.attempt("", project(), TESTS, Options(), like=attempt(3))
        return (await run).passed

    assert [asyncio.run(passes()) for _ in range(4)] == [False, True, False, True]
    # The last failed at another step under the short deadline, and was run again in full.
    assert runner.timeouts == [None, None, 3.75, 3.75, None]


@pytest.mark.parametrize(
    ("independent", "url", "most"), [(False, None, 1), (True, None, 2), (True, "http://a", 1)]
)
def test_experiments_overlap_only_on_independent_copies(independent, url, most):
    experiments, app = Experiments(Runner(), url, math.inf), project(independent=independent)

    async def both():
        await asyncio.gather(*(experiments.run("", app, TESTS, Options()) for _ in range(2)))

    asyncio.run(both())
    assert experiments.runner.most == most


def test_a_revert_has_its_checkout_to_itself():
    turns, inside, seen = _Turns(), set(), {}

    async def take(name, checkout, edits=False):
        async with turns.take(Path(checkout), 4, edits=edits):
            seen[name] = set(inside)
            inside.add(name)
            await asyncio.sleep(0)
            inside.remove(name)

    async def queue():
        first = take("rerun", "head"), take("revert", "head", edits=True)
        await asyncio.gather(*first, take("base", "base"), take("later", "head"))

    asyncio.run(queue())
    assert "rerun" not in seen["revert"] and "revert" not in seen["later"]


def test_an_experiment_that_cannot_run_leaves_no_other_running():
    ended = []

    async def refused():
        raise CannotRun("no time")

    async def slow():
        await asyncio.sleep(0.01)
        ended.append(True)

    with pytest.raises(CannotRun):
        asyncio.run(together(refused(), slow()))
    assert ended
