"""How much test time does selection skip on ordinary commits, and does it leave out a test?

    python bench/selection/commits.py [desk] [planner]

Every commit is also run in full. A test is affected if it fails, or if at any step its page has
other elements, text or computed styles than on base. One that was not selected is then run alone on
both sides. If it sees the same there, it is a knock-on: only an earlier test's data differed.

The baseline is the same map with only its functions: no file reads, no style rules, and no parsing
of the change.
"""

import argparse
import asyncio
import hashlib
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import yaml
from subjects import HERE, commit_all, desk, planner, selected_tests, use_this_environment

from runner.result import TestResult
from runner.runner import Options, open_runner
from runner.steps.session import Session
from runner.steps.settle import settle
from runner.suite.loader import load_tests
from runner.suite.project import load_project
from triage.change import Change
from triage.selection.learn import learn
from triage.selection.map import Map
from triage.selection.tree import CannotRead, SourceTree
from triage.vcs.git import Repo

APPS = {"desk": desk, "planner": planner}
PAGE = """() => document.body.outerHTML + [...document.querySelectorAll("body, body *")].map(
  (element) => {
    const style = getComputedStyle(element);
    return Array.from(style, (name) => style.getPropertyValue(name)).join();
  })"""


@dataclass(frozen=True)
class Outcome:
    skipped: float
    """The share of base's test time, as are the next two."""
    skipped_by_baseline: float
    unaffected: float
    left_out: set[str]
    knock_on: set[str]


class UnreadTree(SourceTree):
    def _git(self, *args: str) -> bytes:
        raise CannotRead("the baseline parses nothing")


def functions_only(known: Map) -> Map:
    files = {name: file for name, file in known.files.items() if file.measured}
    return known.model_copy(update={"files": files, "tokens": {}})


def apply(repo: Path, edits: list[list[str]]) -> None:
    for file, *texts in edits:
        path = repo / file
        text = path.read_text("utf-8") if path.exists() else ""
        if not texts:
            path.unlink()
        elif len(texts) == 1:
            path.write_text(text + texts[0], "utf-8")
        elif text.count(texts[0]) == 1:
            path.write_text(text.replace(*texts), "utf-8")
        else:
            sys.exit(f"{file} does not have {texts[0]!r} exactly once")


def undo(repo: Path) -> None:
    Repo(repo).run("reset", "--hard")
    Repo(repo).run("clean", "-fd")


async def run_suite(repo: Path, options: Options, only: str | None = None) -> list[TestResult]:
    """Each run has a runner of its own, so that the app is built again."""
    project = load_project(repo)
    tests = [test for test in load_tests(project) if only in (None, test.file)]
    async with open_runner(project.settings, repo.parent / "out") as runner:
        return (await runner.run(project, tests, options)).tests


async def observe(repo: Path, only: str | None = None) -> dict[str, list[str]]:
    """Run the suite, and return by test what it saw at each step and how it ended."""
    seen = defaultdict(list)

    async def look(session: Session) -> None:
        await settle(session)
        page = await session.page.evaluate(PAGE)
        seen[session.test.file].append(hashlib.sha256(page.encode()).hexdigest())

    for result in await run_suite(repo, Options(guess=False, observe=look, workers=1), only):
        seen[result.file].append(result.status)
    return seen


async def measure(name: str, scratch: Path) -> list[Outcome]:
    APPS[name](repo := scratch / name)
    commit_all(repo)
    made = await learn(Change(repo))
    print(f"Mapped {made.map.summary()}", *made.warnings, sep="\n")
    project, outcomes = load_project(repo), []
    seconds = {test.file: test.seconds for test in await run_suite(repo, Options(workers=1))}
    commits = yaml.safe_load((HERE / f"commits/{name}.yaml").read_text())

    def share_without(files: set[str]) -> float:
        return 1 - sum(seconds[file] for file in files) / sum(seconds.values())

    choices = {}
    for subject, edits in commits.items():
        apply(repo, edits)
        baseline = selected_tests(project, functions_only(made.map), UnreadTree)
        choices[subject] = selected_tests(project, made.map), baseline
        undo(repo)
    ours, theirs = (fmean(map(share_without, each)) for each in zip(*choices.values(), strict=True))
    print(f"{ours:.1%} of the time is skipped, and {theirs:.1%} by the baseline", flush=True)

    base = await observe(repo)
    if base != await observe(repo) or any(x[-1] != "passed" for x in base.values()):
        sys.exit(f"Two runs of {name} differ, or fail, with no change: {base}")
    for subject, (selected, baseline) in choices.items():
        apply(repo, commits[subject])
        head = await observe(repo)
        affected = {file for file in base if head[file] != base[file]}
        alone = {file: await observe(repo, file) for file in affected - selected}
        undo(repo)
        left_out = {file for file in alone if alone[file] != await observe(repo, file)}
        shares = map(share_without, (selected, baseline, affected))
        outcomes.append(Outcome(*shares, left_out, knock_on=alone.keys() - left_out))
        print(
            f"{subject}: {len(affected)} affected, {len(selected)} selected,",
            f"{len(baseline)} by the baseline",
            *(f"LEFT OUT {file}" for file in left_out),
            flush=True,
        )
    return outcomes


def row(name: str, outcomes: list[Outcome]) -> str:
    cells = [
        name,
        len(outcomes),
        f"{fmean(each.skipped for each in outcomes):.0%}",
        f"{fmean(each.skipped_by_baseline for each in outcomes):.0%}",
        f"{fmean(each.unaffected for each in outcomes):.0%}",
        sum(len(each.left_out) for each in outcomes),
        sum(len(each.knock_on) for each in outcomes),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=list(APPS))
    args = parser.parse_args()
    use_this_environment()
    results = {}
    for name in args.apps:
        with TemporaryDirectory() as scratch:
            results[name] = asyncio.run(measure(name, Path(scratch)))
    every = [outcome for outcomes in results.values() for outcome in outcomes]
    print(
        "\n| App | Commits | Time skipped | By the baseline | Not affected | Left out | Knock-on |"
    )
    print("|---" * 7 + "|")
    print(*(row(name, outcomes) for name, outcomes in {**results, "all": every}.items()), sep="\n")
    sys.exit(any(outcome.left_out for outcome in every))


if __name__ == "__main__":
    main()
