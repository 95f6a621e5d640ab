"""Measures what a red check costs, beside a green run and a green check of the same eight tests.

python bench/cost/run.py [--only GLOB] [--independent] [--against COMMIT]

The app is the example shop, with a real install: a virtual environment and pip. Each change has a
harmless hunk before every function of the shop, and one fault from the triage benchmark. With
--against, an earlier commit of intently checks the same changes.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

PROJECT = Path(__file__).parents[2]
FAULTS = ("server-exception", "browser-exception", "wrong-number", "wrong-parameter")
INSTALL = "test -d .venv || (python3 -m venv .venv && .venv/bin/pip install -r requirements.txt)"
FUNCTION = re.compile(r"^(?:@|def |(?:export )?(?:async )?function )", re.MULTILINE)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    installs: int
    starts: int
    result: dict[str, Any]

    def row(self, name: str, green: "Cost", remark: str = "") -> str:
        times = f"{self.seconds:6.1f} s {self.seconds / green.seconds:5.1f}x"
        cpu = f"{self.cpu_seconds:6.1f} s {self.cpu_seconds / green.cpu_seconds:5.1f}x"
        return f"{name:26}{times}  {cpu}  {self.installs:8} {self.starts:6}  {remark}"


def git(repo: Path, *args: str) -> str:
    author = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    return subprocess.check_output(["git", "-C", repo, *author, *args], text=True)


def lay_out(source: Path, repo: Path, *, independent: bool) -> None:
    litter = shutil.ignore_patterns("__pycache__", ".intently", "journeys*")
    shutil.copytree(source / "examples/shop", repo, ignore=litter)
    settings = yaml.safe_load((repo / "intently.yaml").read_text())
    app = settings["app"]
    app["install"] = INSTALL
    app["reset"] = f'echo >> "$COUNTS/starts"; .venv/bin/{app["reset"]}'
    app["start"] = f".venv/bin/{app['start']}"
    if independent:
        app["independent"] = True
    (repo / "intently.yaml").write_text(yaml.safe_dump(settings))
    (repo / "requirements.txt").write_text("pip\n")
    (repo / ".gitignore").write_text(".venv/\n__pycache__/\n")
    git(repo, "init", "--quiet", "--initial-branch=main")
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", "Add the shop")


def change(repo: Path, edits: list[list[str]]) -> int:
    """Make the many harmless hunks and `edits` in the working tree. Returns the number of hunks."""
    git(repo, "checkout", "--quiet", ".")
    for file, old, new in edits:
        text = (repo / file).read_text()
        assert text.count(old) == 1, f"{file} must have {old!r} once"
        (repo / file).write_text(text.replace(old, new))
    numbers = count()
    for path in sorted([*repo.glob("shop/*.py"), *repo.glob("web/js/*.js")]):
        line = "STAGE_{} = 1" if path.suffix == ".py" else "const STAGE_{} = 1;"
        parts = [
            f"{line.format(next(numbers))}\n{part}" if FUNCTION.match(part.lstrip("\n")) else part
            for part in path.read_text().split("\n\n")
        ]
        path.write_text("\n\n".join(parts))
    return git(repo, "diff", "--unified=0").count("\n@@")


def measure(source: Path, repo: Path, *args: str) -> Cost:
    """Run the intently that lies in `source`."""
    with TemporaryDirectory() as folder:
        counts = Path(folder)
        starts, pip_log, result = counts / "starts", counts / "pip.log", counts / "result.json"
        starts.touch()
        pip_log.touch()
        env = {**os.environ, "PYTHONPATH": str(source), "COUNTS": folder, "PIP_LOG": str(pip_log)}
        env.pop("ANTHROPIC_API_KEY", None)
        command = [sys.executable, "-c", "from intently.cli import main; main()", *args]
        started, cpu = time.monotonic(), _cpu_seconds()
        done = subprocess.run([*command, "--json", result], cwd=repo, env=env, capture_output=True)
        assert result.exists(), done.stderr.decode()
        return Cost(
            time.monotonic() - started,
            _cpu_seconds() - cpu,
            pip_log.read_text().count("Using pip"),
            starts.read_text().count("\n"),
            json.loads(result.read_text()),
        )


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report(source: Path, repo: Path, cases: list[dict[str, Any]]) -> None:
    print(f"{'':26}{'time':>15}  {'CPU time':>15}  installs starts")
    measure(source, repo, "run", "--frozen")  # installs in the working tree
    green = measure(source, repo, "run", "--frozen")
    assert green.result["conclusion"] == "success"
    print(green.row("green run", green, f"{len(green.result['tests'])} tests"), flush=True)
    hunks = change(repo, [])
    cost = measure(source, repo, "check", "--base", "main")
    assert cost.result["conclusion"] == "success"
    print(cost.row("green check", green, f"{hunks} hunks"), flush=True)
    for case in cases:
        change(repo, case["edits"])
        cost = measure(source, repo, "check", "--base", "main")
        blamed = {
            (finding["cause"], suspect["file"])
            for finding in cost.result["findings"]
            for suspect in finding["suspects"][:1]
        }
        right = blamed == {(case["cause"], case["culprit"])}
        print(cost.row(case["id"], green, "right" if right else f"WRONG: {blamed}"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", metavar="GLOB")
    parser.add_argument("--independent", action="store_true", help="set app.independent")
    parser.add_argument("--against", metavar="COMMIT")
    args = parser.parse_args()
    known = yaml.safe_load((PROJECT / "bench/triage/shop.yaml").read_text())["cases"]
    cases = [case for case in known if case["id"] in FAULTS and fnmatch(case["id"], args.only)]
    if not cases:
        parser.error(f"no fault matches {args.only}")
    with TemporaryDirectory() as folder:
        home = Path(folder)
        print("This working tree")
        lay_out(PROJECT, home / "now", independent=args.independent)
        report(PROJECT, home / "now", cases)
        if args.against:
            print(f"\nCommit {args.against}")
            git(home, "clone", "--quiet", "--no-checkout", str(PROJECT), "intently")
            git(home / "intently", "checkout", "--quiet", args.against)
            lay_out(home / "intently", home / "then", independent=False)
            report(home / "intently", home / "then", cases)


if __name__ == "__main__":
    main()
