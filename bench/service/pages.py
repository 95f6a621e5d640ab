"""The CPU time of each history page at 50,000 runs, and how soon a report of 1,000 tests opens.

    python -m bench.service.pages

The history is a year of 50,000 runs of 20 tests each, and one run of 1,000 tests, on SQLite. It is
written in the first release's schema, so the time of the migration is printed too.
"""

import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from ghapp.config import load_config
from ghapp.service import Service
from ghapp.store.tables import Run, Visitor
from ghapp.web import signin
from ghapp.web.app import service_app
from runner.browser.launch import find_browser
from runner.report import write_reports
from runner.result import Attempt, Request, Result, StepRecord
from tests.publish.results import failed, passed, red
from tests.service.harness import environment
from tests.support.github import GitHub

RUNS, TESTS, REPOSITORY = 50_000, 20, 1000
SAMPLE = Path(__file__).parents[2] / "tests/service/samples/database-0001.sql"
HISTORY = f"""
WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {RUNS})
INSERT INTO runs (id, key, repository_id, topic, "trigger", event, sha, branch, deployed, run_all,
    state, ending, summary, result, evidence_bytes, reported, created_at)
SELECT i, i, {REPOSITORY}, 'branch/main', 'push', i, hex(randomblob(20)), 'main', 0, 0, 'finished',
    'success', '20 passed', (SELECT result FROM runs WHERE id = 1), 0, 1,
    datetime('now', printf('-%d minutes', ({RUNS} - i) * 10)) FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {TESTS})
INSERT INTO outcomes (run_id, file, name, status, seconds)
SELECT id, 'tests/' || i || '.yaml', 'Test ' || i, iif(random() % 50 = 0, 'flaky', 'passed'),
    2 + abs(random() % 100) / 100.0 FROM runs, n ORDER BY id;
INSERT INTO audit (repository_id, run_id, at, "where", what)
SELECT repository_id, id, created_at, 'GitHub', 'complete the check' FROM runs;
"""


def large_result() -> Result:
    """1,000 tests of 10 steps and 20 requests each, of which 10 fail."""
    place = {"verb": "click", "words": "Next", "title": "click: Next", "file": "a.yaml", "line": 1}
    attempt = Attempt(
        steps=[StepRecord.model_validate({"number": n + 1, **place}) for n in range(10)],
        network=[Request(step=1, method="GET", url=f"/{n}", kind="fetch") for n in range(20)],
    )
    result: Result = red(*(failed(f"tests/{n}.yaml") for n in range(10)))
    result.tests += [passed(f"test-{n}", attempts=[attempt]) for n in range(989)]
    return result


def measure_history(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "history.db")) as database:
        database.executescript(SAMPLE.read_text() + HISTORY)
    with GitHub(folder / "github") as github:
        url = f"sqlite:///{folder}/history.db"
        os.environ.update(environment(github, folder / "home", database_url=url))
    started = time.process_time()
    service = Service(load_config())
    print(f"{time.process_time() - started:6.1f} s   the migration")
    place = {"topic": "pull/2", "trigger": "pull", "event": "e", "sha": "a" * 40, "branch": "b"}
    large = service.runs.add(Run(repository_id=REPOSITORY, state="running", **place))
    service.runs.conclude(large, large_result())

    app = service_app(service)
    app.dependency_overrides[signin.current_visitor] = lambda: Visitor(repositories=[REPOSITORY])
    client, shop = TestClient(app), "/repos/acme/shop"
    key = client.get(f"/api/v1{shop}/tests?sort=runs&page=1").json()["tests"][0]["key"]
    ends = ["", "?page=1000", "/tests", "/tests?sort=runs", f"/tests/{key}", "/heals", "/audit"]
    for path in ["/", *(shop + end for end in ends), "/runs/25000", f"/runs/{large.id}"]:
        times = []
        for _ in range(5):
            started = time.process_time()
            client.get(path).raise_for_status()
            times.append(time.process_time() - started)
        print(f"{1000 * statistics.median(times):6.0f} ms  {path}")


def measure_report(folder: Path) -> None:
    write_reports(large_result(), folder)
    report = folder / "report.html"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser()).new_page()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(report.as_uri())
        page.evaluate("new Promise(requestAnimationFrame)")
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
    size = report.stat().st_size / 1e6
    print(f"{1000 * metrics['TaskDuration']:6.0f} ms  opening the report, of {size:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_history(Path(scratch))
        measure_report(Path(scratch))
