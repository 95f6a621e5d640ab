"""Time one locked suite under intently, Playwright Test, pytest-playwright and a bare script.

Usage: python bench/speed/run.py [--rounds 3] [--workers 1,2,4,6] [--only NAME,...]

All four drive the same browser through the same 24 flows of eleven steps, against one app that is
already running. Times include start-up. Needs Node, for Playwright Test.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from suite import HERE, INTENTLY, TESTS, app, write_suite

from bench.peer import install_playwright_test
from runner.browser.launch import find_browser


def commands(workers):
    python = [sys.executable]
    return {
        "intently": [INTENTLY, "run", "--frozen", "--workers", workers],
        "Playwright Test": ["node_modules/.bin/playwright", "test", "--workers", workers],
        "pytest-playwright": [
            *python,
            "-m",
            "pytest",
            "-q",
            "peer_pytest.py",
            "-n",
            workers if workers != "1" else "0",
        ],
        "bare script": [*python, "peer_bare.py", workers],
    }


def timed(command, root, env):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", default="1,2,4,6")
    parser.add_argument("--only", default=",".join(commands("1")))
    args = parser.parse_args()
    names, counts = args.only.split(","), args.workers.split(",")
    with tempfile.TemporaryDirectory() as folder, app() as url:
        root = Path(folder)
        env = os.environ | {
            "URL": url,
            "TESTS": str(TESTS),
            "BROWSER_PATH": str(find_browser() or ""),
        }
        write_suite(root, url, TESTS)
        for peer in HERE.glob("peer*"):
            shutil.copy(peer, root)
        shutil.copy(HERE / "playwright.config.js", root)
        install_playwright_test(root)
        # One run at each worker count finds each side's best. Then the sides take turns.
        best = {
            name: min(counts, key=lambda n, name=name: timed(commands(n)[name], root, env))
            for name in names
        }
        rounds = [
            {name: timed(commands(best[name])[name], root, env) for name in names}
            for _ in range(args.rounds)
        ]
    medians = {name: statistics.median(times[name] for times in rounds) for name in names}
    print(
        "| Runner | Workers | Median | Range | intently's time as a share |\n|---|---|---|---|---|"
    )
    for name, median in medians.items():
        times = [times[name] for times in rounds]
        share = medians[names[0]] / median
        spread = f"{min(times):.1f}–{max(times):.1f} s"
        print(f"| {name} | {best[name]} | {median:.1f} s | {spread} | {share:.2f} |")


if __name__ == "__main__":
    main()
