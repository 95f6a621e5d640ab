"""Scores triage on pull requests against one app, beside a baseline that only reads the logs.

python bench/triage/run.py [shop|notes|chores] [--only GLOB] [--independent] [--explain] [--model]
"""

import argparse
import asyncio
import os
import shutil
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from carrier import carrier
from logs_only import read_logs

import intently
from bench.selection.subjects import SUBJECTS
from runner.app.local import LocalHost
from runner.result import Finding, Result, TestResult
from triage.change import Change, CheckOptions
from triage.pipeline import check

HERE = Path(__file__).parent
CAUSES = ("product", "test", "data", "infra")


@dataclass
class Score:
    case: dict[str, Any]
    result: Result
    seconds: float
    """From the first failed or healed test to the result."""
    fixed: bool

    @property
    def bad(self) -> list[TestResult]:
        return self.result.having("failed") + self.result.having("flaky")

    @property
    def said(self) -> str:
        return self._one({str(test.cause) for test in self.bad})

    @property
    def logs_said(self) -> str:
        return self._one({read_logs(test.attempts[0]) for test in self.bad})

    @property
    def culprit(self) -> bool:
        firsts = {test.suspects[0].file if test.suspects else None for test in self.bad}
        lines = (line for finding in self.result.findings for line in _first_line(finding))
        right_line = "line" not in self.case or any(self.case["line"] in line for line in lines)
        return firsts == {self.case.get("culprit")} and right_line

    @property
    def excused(self) -> bool:
        green = self.result.conclusion == "success"
        return self.case["cause"] == "product" and (green or self.result.fix is not None)

    def _one(self, causes: set[str]) -> str:
        """Both sides get a verified heal for nothing: it is the runner's work."""
        if not causes and self.result.having("healed"):
            return "test"
        return causes.pop() if len(causes) == 1 else "other"


def _first_line(finding: Finding) -> list[str]:
    """The text of the first suspect's line, from its diff."""
    if not finding.suspects or not finding.suspects[0].diff:
        return []
    heading, *rows = finding.suspects[0].diff.split("\n")
    start = int(heading.partition("+")[2].partition(",")[0])
    kept = enumerate((row for row in rows if not row.startswith("-")), start)
    return [row for number, row in kept if number == finding.suspects[0].line]


def git(repo: Path, *args: str) -> None:
    author = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    subprocess.run(["git", "-C", repo, *author, *args], check=True, capture_output=True)


def commit(repo: Path, edits: list[list[str]], message: str) -> None:
    for file, old, new in edits:
        text = (repo / file).read_text() if old else ""
        assert text.count(old) == 1, f"{file} must have {old!r} once"
        (repo / file).write_text(text.replace(old, new))
    git(repo, "add", "--all")
    git(repo, "commit", "--allow-empty", "--message", message)


def score(app: Path, case: dict[str, Any], chores: list[list[str]], folder: Path) -> Score:
    repo, out, failed_at = folder / app.name, folder / "out", []
    shutil.copytree(
        app, repo, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".intently", "dist")
    )
    git(repo, "init", "--initial-branch=main")
    commit(repo, [], "Add the app")
    if "main" in case:
        commit(repo, case["main"], "Earlier work")
    git(repo, "switch", "--create", "change")
    commit(repo, case["edits"] + chores, case.get("message", "Tidy up"))

    def progress(test: TestResult) -> None:
        if test.status != "passed":
            failed_at.append(time.monotonic())

    with carrier(case.get("carrier", "up")) as url:
        world = {"CARRIER_URL": url, "STORE": str(folder), "PASSWORD": "last-years-password"}
        host = LocalHost({**os.environ, **world})
        options = CheckOptions(host=host, progress=progress)
        result = asyncio.run(check(Change(repo, base="main"), out, options))
        seconds = time.monotonic() - failed_at[0] if failed_at else 0
        fixed = False
        if result.fix:
            git(repo, "apply", str(out / result.fix.patch))
            again = asyncio.run(check(Change(repo), out, CheckOptions(host=host)))
            fixed = all(test.status == "passed" for test in again.tests)
    return Score(case, result, seconds, fixed)


def show(score: Score, *, explain: bool) -> None:
    case = score.case
    misses = {
        f"taken for {score.said}": score.said != case["cause"],
        "EXCUSED": score.excused,
        "wrong culprit": "culprit" in case and not score.culprit,
        "wrong answer": any(
            f.answer != case.get("answer", f.answer) for f in score.result.findings
        ),
        "not fixed": case.get("fixable") and not score.fixed,
    }
    verdict = ", ".join(miss for miss, happened in misses.items() if happened) or "ok"
    print(f"{case['id']:42}{case['cause']:9}{score.seconds:5.1f} s  {verdict}", flush=True)
    if explain:
        print("".join(f"  {warning}\n" for warning in score.result.warnings), end="")
    for finding in score.result.findings if explain else ():
        suspects = [f"{suspect.file}:{suspect.line}" for suspect in finding.suspects]
        print(
            f"  {finding.cause}, {finding.confidence}, {finding.answer}: {finding.title}", *suspects
        )
        print("".join(f"    {x}\n" for x in finding.reasons + finding.not_run), end="")


def summarise(scores: list[Score]) -> None:
    for name, title in (("said", "intently"), ("logs_said", "logs only")):
        matrix = Counter((s.case["cause"], getattr(s, name)) for s in scores)
        print(f"\n{title:10}" + "".join(f"{said:>9}" for said in (*CAUSES, "other")))
        for cause in CAUSES:
            print(f"{cause:10}" + "".join(f"{matrix[cause, x]:>9}" for x in (*CAUSES, "other")))
        print(f"right: {sum(matrix[cause, cause] for cause in CAUSES)}/{len(scores)}")
    products = [s for s in scores if s.case["cause"] == "product"]
    fixable = [s for s in scores if s.case.get("fixable")]
    seconds = [s.seconds for s in scores]
    print(f"\nproduct faults excused: {sum(s.excused for s in products)}/{len(products)}")
    print(f"culprit first: {sum(s.culprit for s in products)}/{len(products)}")
    print(f"fixed: {sum(s.fixed for s in fixable)}/{len(fixable)}")
    print(f"failure to cause: median {statistics.median(seconds):.1f} s, most {max(seconds):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("app", nargs="?", default="shop", choices=("shop", "notes", "chores"))
    parser.add_argument(
        "--only", default="*", metavar="GLOB", help="the ids of the cases, with commas between"
    )
    parser.add_argument("--independent", action="store_true", help="run copies side by side")
    parser.add_argument("--explain", action="store_true", help="print each finding's reasons")
    parser.add_argument("--model", action="store_true", help="use ANTHROPIC_API_KEY")
    args = parser.parse_args()
    if not args.model:
        os.environ.pop("ANTHROPIC_API_KEY", None)
    spec, scores = yaml.safe_load((HERE / f"{args.app}.yaml").read_text()), []
    with TemporaryDirectory() as home:
        app = Path(home, args.app)
        if args.app in SUBJECTS:
            SUBJECTS[args.app].lay_out(app)
        else:
            shutil.copytree(HERE / args.app, app)
        if args.independent:
            settings = app / "intently.yaml"
            side_by_side = "workers: 4\napp:\n  independent: true\n"
            settings.write_text(settings.read_text().replace("app:\n", side_by_side, 1))
        assert asyncio.run(intently.run(config=app)).conclusion == "success"
        for index, case in enumerate(spec["cases"]):
            if any(fnmatch(case["id"], glob) for glob in args.only.split(",")):
                chores = [spec["chores"][(index + n) % len(spec["chores"])] for n in (0, 3)]
                with TemporaryDirectory() as folder:
                    scores.append(score(app, case, chores, Path(folder)))
                show(scores[-1], explain=args.explain)
    if not scores:
        parser.error(f"no case matches {args.only}")
    summarise(scores)


if __name__ == "__main__":
    main()
