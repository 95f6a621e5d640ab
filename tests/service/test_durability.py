"""Stops, crashes, outages and lost jobs."""

import asyncio
import signal
from datetime import timedelta
from pathlib import Path

import pytest

from ghapp.jobs.events import Event
from ghapp.jobs.upkeep import catch_up, sweep
from ghapp.jobs.worker import SILENCE, Presence
from ghapp.store.database import upsert
from ghapp.store.tables import Worker, now
from tests.service.harness import NEVER_STARTS, SITE, Process, completed, free_port, until
from tests.service.past import begin, know
from tests.service.storm import Weather, faults, storm
from tests.support.github.routes.deliveries import attempts, miss
from tests.support.processes import has_ended


def test_a_storm_leaves_one_completed_check_for_each_head(github, slack, tmp_path, database_url):
    # One of the two also stands for an operator who has turned the sandbox off.
    workers, sandbox = (1, "off") if database_url.startswith("sqlite") else (2, "bubblewrap")
    weather = Weather(repositories=1, pulls=2, deliveries=10, kills=2, workers=workers, pause=0.3)
    settings = {"database_url": database_url, "sandbox": sandbox}
    pulls = storm(github, slack, tmp_path / "home", weather, **settings)
    assert list(faults(slack, pulls)) == []


def test_a_run_outlives_a_stop_and_a_kill_and_then_meets_its_time_limit(github, tmp_path):
    repo, port = github.create_repo(files=SITE | NEVER_STARTS), free_port()
    miss(github, f"http://127.0.0.1:{port}/webhook", "push", repo.push_event())  # while it was down
    with Process(github, tmp_path / "home", port=port) as served:
        [app] = until(served.apps_that_never_start)
        assert served.stop() == 0
        assert has_ended(app) and list((served.home / "work").iterdir()) == []
        assert all("time" in line for line in served.log)

        served.start()
        [app] = until(served.apps_that_never_start)
        served.stop(signal.SIGKILL)
        until(lambda: has_ended(app))

        served.env["INTENTLY_JOB_MINUTES"] = "0.01"
        served.start()
        check = completed(repo)
        until(lambda: len(list((served.home / "work").iterdir())) == 1)
    assert check["conclusion"] == "failure"
    assert "INTENTLY_JOB_MINUTES" in check["output"]["summary"].replace("\\", "")


def test_the_sweep_completes_every_check_that_has_no_job(github, service):
    repo = github.create_repo(files={"a": "a"})
    known = know(service, repo)
    lost, running = begin(service, repo), begin(service, repo)
    unstarted = begin(service, repo, "queued")
    begin(service, repo, "waiting")
    stood_up = begin(service, repo, "waiting", created_at=now() - timedelta(hours=1))

    ready = asyncio.run(sweep(service, known, over=[lost.key]))

    assert [run.key for run in ready] == [unstarted.key]
    assert {check["external_id"]: check["conclusion"] for check in repo.checks} == {
        lost.key: "failure",
        stood_up.key: "failure",
        unstarted.key: None,
    }
    assert service.runs.get(running.key).state == "running"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_only_deliveries_that_never_arrived_are_asked_for_again(github, service):
    for event, status in (("push", 202), ("push", 400), ("star", 0), ("push", 502)):
        miss(github, "nowhere", event, {}, status)

    looked_up = []

    async def stored(ids):
        looked_up.extend(ids)
        return set(ids)  # only our answer was lost

    asyncio.run(catch_up(service, stored))
    github.fail("deliveries", 404)  # as on a server that keeps no such log
    asyncio.run(catch_up(service, stored))
    assert [request.method for request in github.requests] == ["GET", "GET"]
    assert looked_up == [attempts(github)[-1]["guid"]]


def test_a_worker_is_dead_when_silent_or_its_lock_is_free(service, tmp_path):
    first, second = (Presence(service.database, tmp_path / "work" / name) for name in "ab")
    with service.database.begin() as session:
        upsert(session, Worker, id="elsewhere", at=now())
        upsert(session, Worker, id="silent", at=now() - SILENCE)
    assert first.dead() == ["silent"]
    del second
    assert first.dead() == ["b", "silent"]
    first.bury("b")
    assert first.dead() == ["silent"] and not (tmp_path / "work/b").exists()


def test_an_event_that_the_first_release_stored_is_read():
    event = Event.model_validate_json((Path(__file__).parent / "samples/event-1.json").read_text())
    assert (event.kind, event.repository.name, event.number) == ("pull", "acme/shop", 7)
