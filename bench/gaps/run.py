"""Count what `check --compare` shows of edits that the tests miss, beside `toHaveScreenshot`.

Usage: python -m bench.gaps.run [--only 'shop/text*'] [--no-peer] [--record FILE]

With --record, finished cases are kept in FILE and are not run again. Needs Node, for the peer.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path

from bench.gaps.edits import EDITS, TESTS
from bench.peer import install_playwright_test
from bench.selection.subjects import SUBJECTS, use_this_environment
from runner.app.local import free_port
from runner.browser.launch import find_browser
from runner.result import Result
from runner.suite.project import load_project

HERE = Path(__file__).parent
INTENTLY = Path(sys.executable).with_name("intently")
SAME = 10
"""How often each app's base is compared with itself."""
TIMED = 4
"""Every fourth case also runs a plain check."""


def cases(app):
    visible, invisible = EDITS[app]
    yield from ((f"{app}/{name}", "visible", edit) for name, edit in visible.items())
    yield from ((f"{app}/invisible: {name}", "invisible", edit) for name, edit in invisible.items())
    yield from ((f"{app}/same: {number}", "same", None) for number in range(SAME))


class Subject:
    def __init__(self, app, folder):
        self.app, self.repo, self.peer = app, folder / "repo", folder / "peer"
        SUBJECTS[app].lay_out(self.repo)
        for file in (self.repo / "tests/intent").glob("[!_]*"):
            if file.name.partition(".")[0] not in TESTS[app]:
                file.unlink()
        self.run(INTENTLY, "run")
        self.run("git", "init", "--quiet", "--initial-branch=main")
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=Bench", "-c", "user.email=b@example.com", "commit", "-qm.")

    def run(self, *command):
        subprocess.run(command, cwd=self.repo, check=True, stdout=subprocess.DEVNULL)

    def edit(self, file, old, new):
        text = (self.repo / file).read_text("utf-8")
        assert old in text, f"{file} lacks {old}"
        (self.repo / file).write_text(text.replace(old, new, 1), "utf-8")

    def check(self, *flags):
        started, written = time.perf_counter(), self.repo / ".intently/result.json"
        command = [INTENTLY, "check", "--base", "main", "--all", *flags]
        subprocess.run(command, cwd=self.repo, capture_output=True)
        return Result.model_validate_json(written.read_bytes()), time.perf_counter() - started

    def set_up_peer(self):
        shutil.copytree(HERE, self.peer)
        install_playwright_test(self.peer)
        assert not self.peer_fails("--update-snapshots"), "the peer fails on base"

    def peer_fails(self, *flags):
        app = load_project(self.repo / "intently.yaml").settings.app
        with tempfile.TemporaryDirectory() as data:
            env = os.environ | {
                "APP": str(self.repo),
                "START": f"{app.reset} && {app.start}",
                "PORT": str(free_port()),
                "INTENTLY_DATA": data,
                "BROWSER_PATH": str(find_browser() or ""),
            }
            command = ["node_modules/.bin/playwright", "test", "--grep", f"{self.app} ", *flags]
            return bool(
                subprocess.run(command, cwd=self.peer, env=env, capture_output=True).returncode
            )


def measure(subject, kind, edit, *, timed, peer):
    if edit:
        subject.edit(*edit)
    result, seconds = subject.check("--compare")
    row = {
        "kind": kind,
        "green": result.conclusion == "success",
        "differences": [difference.kind for difference in result.differences],
        "cost": seconds / subject.check()[1] if timed else None,
        "peer": subject.peer_fails() if peer else None,
    }
    subject.run("git", "checkout", "--quiet", ".")
    return row


def summarize(rows):
    print(
        "\n| Edits | Cases | `--compare` shows | Entries | `toHaveScreenshot` fails |\n"
        + "|---" * 5
        + "|"
    )
    for kind in ("visible", "invisible", "same"):
        green = [row for row in rows if row["kind"] == kind and row["green"]]
        shown = sum(bool(row["differences"]) for row in green)
        entries = sum(len(row["differences"]) for row in green)
        peer = sum(bool(row["peer"]) for row in green)
        print(f"| {kind} | {len(green)} | {shown} | {entries} | {peer} |")
    for label, wanted in (("with differences", True), ("without", False)):
        if costs := [r["cost"] for r in rows if r["cost"] and bool(r["differences"]) == wanted]:
            spread = f"{min(costs):.1f}–{max(costs):.1f}, n={len(costs)}"
            print(f"Time over a plain check's, {label}: {statistics.median(costs):.2f} ({spread})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--record", type=Path)
    args = parser.parse_args()
    use_this_environment()
    rows = json.loads(args.record.read_bytes()) if args.record and args.record.exists() else {}
    for app in EDITS:
        left = [
            (number, *case)
            for number, case in enumerate(cases(app))
            if fnmatch(case[0], args.only) and case[0] not in rows
        ]
        if not left:
            continue
        with tempfile.TemporaryDirectory() as folder:
            subject = Subject(app, Path(folder))
            if not args.no_peer:
                subject.set_up_peer()
            for number, name, kind, edit in left:
                timed = number % TIMED == 0
                rows[name] = measure(subject, kind, edit, timed=timed, peer=not args.no_peer)
                print(name, rows[name], flush=True)
                if args.record:
                    args.record.write_text(json.dumps(rows))
    summarize(list(rows.values()))


if __name__ == "__main__":
    main()
