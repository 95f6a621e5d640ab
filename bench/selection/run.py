"""Does selection ever miss a failure, and how much time does it save?

    python bench/selection/run.py [shop] [django] [notes] [--seed N] [--json FILE]

Each fault is run in full and, if a test fails, again with only the tests that it selects.
The peer is selection by whole files: the same map without its functions.
"""

import argparse
import asyncio
import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from faults import Fault, draw
from subjects import SUBJECTS, Subject, commit_all, selected_tests, use_this_environment

from runner.runner import Options, Runner, open_runner
from runner.suite.loader import Test, load_tests
from runner.suite.project import Project, load_project
from triage.change import Change
from triage.selection import Map
from triage.selection.learn import learn


@dataclass(frozen=True)
class Outcome:
    fault: Fault
    failed: list[str]
    selected: list[str]
    missed: list[str]
    knock_on: list[str]
    """Not selected, and passing alone: it failed only after a selected test had failed."""
    everything: bool
    skipped: float
    """The share of the healthy suite's time."""
    skipped_by_file: float


@dataclass(frozen=True)
class Trial:
    runner: Runner
    project: Project
    tests: list[Test]
    known: Map
    seconds: dict[str, float]

    async def outcome(self, fault: Fault) -> Outcome:
        path = self.project.root / fault.file
        healthy = path.read_text("utf-8")
        path.write_text(fault.applied_to(healthy), "utf-8")
        selected, by_file = self.selected(self.known), self.selected(without_functions(self.known))
        failed = caught = await self.failures(set(self.seconds))
        if failed and selected != set(self.seconds):
            caught = await self.failures(selected)
        if failed - caught:  # on a busy machine, a step may just have run out of time
            failed &= await self.failures(set(self.seconds))
        knock_on = {x for x in failed - caught if caught and not await self.failures({x})}
        path.write_text(healthy, "utf-8")
        return Outcome(
            fault,
            *map(sorted, (failed, selected, failed - caught - knock_on, knock_on)),
            everything=selected == set(self.seconds),
            skipped=self.share_without(selected),
            skipped_by_file=self.share_without(by_file),
        )

    def selected(self, known: Map) -> set[str]:
        return selected_tests(self.project, known)

    async def failures(self, files: set[str]) -> set[str]:
        tests = [test for test in self.tests if test.file in files]
        suite = await self.runner.run(self.project, tests, Options(guess=False))
        return {result.file for result in suite.tests if result.status == "failed"}

    def share_without(self, files: set[str]) -> float:
        return 1 - sum(self.seconds[file] for file in files) / sum(self.seconds.values())


def without_functions(known: Map) -> Map:
    files = {name: x.model_copy(update={"functions": []}) for name, x in known.files.items()}
    return known.model_copy(update={"files": files, "tokens": {}})


async def measure(subject: Subject, scratch: Path, seed: int) -> list[Outcome]:
    repo = scratch / "app"
    subject.lay_out(repo)
    commit_all(repo)
    started = time.monotonic()
    made = await learn(Change(repo))
    print(f"Mapped {made.map.summary()} in {time.monotonic() - started:.0f} s", *made.warnings)
    project = load_project(repo)
    tests = load_tests(project)
    async with open_runner(project.settings, scratch / "out") as runner:
        await runner.run(project, tests[:1], Options())  # installs, and warms the caches
        healthy = (await runner.run(project, tests, Options())).tests
        if broken := [result for result in healthy if result.status != "passed"]:
            sys.exit(f"{broken[0].file} fails with no fault: {broken[0].failure}")
        trial = Trial(runner, project, tests, made.map, {x.file: x.seconds for x in healthy})
        outcomes = []
        for fault in draw(repo, subject.files, subject.inside, subject.outside, seed):
            outcomes.append(outcome := await trial.outcome(fault))
            print(
                f"{fault.file}:{fault.line}: {len(outcome.failed)} failed,",
                f"{len(outcome.selected)} selected, {outcome.skipped:.0%} skipped",
                *(f"MISSED {file}" for file in outcome.missed),
                flush=True,
            )
        return outcomes


def row(name: str, outcomes: list[Outcome]) -> str:
    inside = [each for each in outcomes if each.fault.in_function]
    cells = [
        name,
        len(outcomes),
        sum(bool(each.failed) for each in outcomes),
        sum(len(each.missed) for each in outcomes),
        sum(len(each.knock_on) for each in outcomes),
        sum(each.everything for each in outcomes),
        len(inside),
        f"{fmean(each.skipped for each in inside):.0%}",
        f"{fmean([each.skipped for each in inside if each.failed] or [0]):.0%}",
        f"{fmean(each.skipped_by_file for each in inside):.0%}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=list(SUBJECTS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="where to write every fault's outcome")
    args = parser.parse_args()
    use_this_environment()
    results = {}
    for name in args.apps:
        with TemporaryDirectory() as scratch:
            results[name] = asyncio.run(measure(SUBJECTS[name], Path(scratch), args.seed))
    if args.json:
        args.json.write_text(json.dumps(results, default=asdict, indent=1))
    every = [outcome for outcomes in results.values() for outcome in outcomes]
    print(
        "\n| App | Faults | Broke a test | Missed | Knock-on | Selected everything",
        "| In a function | Time skipped | Where a test broke | By whole files |\n"
        + "|---" * 10
        + "|",
    )
    print(*(row(name, outcomes) for name, outcomes in {**results, "all": every}.items()), sep="\n")
    sys.exit(any(outcome.missed for outcome in every))


if __name__ == "__main__":
    main()
