"""A team installs the App on repositories that have a past, and GitHub lags behind its events."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from ghapp.jobs import execute, installations
from ghapp.jobs.events import read_event
from ghapp.publish import check as checks
from ghapp.service import Service
from ghapp.store import installs
from runner.errors import UserError
from tests.service.harness import NEVER_STARTS, SITE, Process, completed, until
from tests.service.past import begin, know
from tests.service.test_events import MISTAKE, NO_TRIAGE, deployed, handled, open_pull

PREVIEWS = {"intently.yaml": "triage: {budget: 0}\ntimeout: 2\n"}
sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def conclusions(repo):
    return {check["head_sha"]: check["conclusion"] for check in repo.checks}


def test_installing_checks_the_default_branch_and_each_open_pull_request(served, new_repo):
    repo, adopting, unrelated = new_repo(SITE | MISTAKE), new_repo({"a": "a"}), new_repo({"a": "a"})
    heads = [repo.commit(branch, {branch: "a"}) for branch in ("one", "two", "closed")]
    *_, closed = map(repo.open_pull, ("one", "two", "closed"))
    closed.close()
    adopting.commit("set-up", MISTAKE)
    set_up = adopting.open_pull("set-up")

    served.deliver(*served.github.installation_event(repo, unrelated))
    served.deliver(*served.github.installation_event(adopting, repo, added=True))

    completed(repo, 3)
    assert completed(adopting)["head_sha"] == set_up.sha
    handled(served)
    assert sorted(conclusions(repo)) == sorted([repo.sha("main"), *heads[:2]])
    assert unrelated.checks == [] and not (served.home / f"git/{unrelated.id}").exists()


def test_a_pull_request_older_than_the_settings_is_told_to_merge_main(served, new_repo):
    repo = new_repo({"index.html": "<h1>Hi</h1>"})
    pull = open_pull(served, repo, {"index.html": "<h1>Howdy</h1>"})
    handled(served)
    repo.commit("main", SITE | MISTAKE)  # which conflicts with it
    served.deliver("push", repo.push_event())
    completed(repo, 2)
    [check] = [check for check in repo.checks if check["head_sha"] == pull.sha]
    assert check["conclusion"] == "neutral" and "merge main" in check["output"]["summary"]


def test_starting_from_a_commit_older_than_the_settings_is_no_way_round_a_preview(served, new_repo):
    repo = new_repo({"a": "a"})
    repo.commit("topic", {"a": "b"})
    repo.commit("main", PREVIEWS)
    pull = repo.open_pull("topic")
    pull.created_at = "2999-01-01T00:00:00Z"
    served.deliver("pull_request", pull.event())
    check = completed(repo)
    assert check["conclusion"] == "failure" and "merge main" in check["output"]["summary"]


def test_a_pull_request_is_tested_as_it_would_be_merged(served, new_repo):
    repo = new_repo(SITE | NO_TRIAGE | {"old.html": "Old"})
    repo.commit("topic", {"old.html": None})
    repo.commit("main", {"tests/intent/old.yaml": "steps:\n- call: GET /old.html\n"})
    pull = repo.open_pull("topic")
    served.deliver("pull_request", pull.event())
    check = completed(repo)
    assert (check["head_sha"], check["conclusion"]) == (pull.sha, "failure")
    assert "old.yaml" in check["output"]["summary"]
    assert "merged with main" in check["output"]["summary"]


def test_an_install_is_kept_for_its_own_pull_request_until_that_closes(served, new_repo):
    settings = SITE["intently.yaml"] + "  install: touch stamp\n  build: echo built\n"
    test = "steps:\n- run: cat stamp && git log -1\n- call: GET /\n"
    repo = new_repo({"intently.yaml": settings, "tests/intent/a.yaml": test})
    pull = open_pull(served, repo, {"a": "a"})
    assert completed(repo)["conclusion"] == "success"
    [kept] = installs.of_topic(served.home, repo.id, "pull/1").glob("*")
    assert [*installs.of_repository(served.home, repo.id).glob("*/*")] == [kept]
    pull.close()
    served.deliver("pull_request", pull.event("closed"))
    until(lambda: not kept.exists())


def test_an_event_waits_for_github_to_catch_up(served, new_repo):
    repo = new_repo()
    repo.commit("topic", MISTAKE)
    pull = repo.open_pull("topic")
    pull.stale_answers = [None]
    served.deliver("pull_request", pull.event("opened"))
    assert completed(repo)["head_sha"] == pull.sha

    pull.stale_answers = [pull.json()]
    repo.commit("topic", {"a": "a"})
    served.deliver("pull_request", pull.event("synchronize"))
    assert completed(repo, 2)["head_sha"] == pull.sha


def test_a_default_branch_that_goes_to_production_waits_for_no_preview(served, new_repo):
    repo = new_repo(SITE | {"intently.yaml": "app: {environments: [staging]}\n"})
    sha = repo.sha("main")
    served.deliver("push", repo.push_event())
    served.deliver("deployment_status", repo.deploy(sha, "", "failure", environment="Production"))
    handled(served)
    assert repo.checks == []

    served.deliver("deployment_status", repo.deploy(sha, "", "failure", environment="staging"))
    assert "staging" in completed(repo)["output"]["summary"]


def test_a_good_preview_does_not_replace_a_bad_ones_verdict(served, new_repo):
    repo = new_repo(SITE | PREVIEWS)
    sha = repo.commit("topic", {"a": "a"})
    repo.open_pull("topic")
    with deployed("Hello") as good, deployed("Wrong") as bad:
        repo.deploy(sha, bad, environment="eu", transient_environment=True)
        served.deliver(*served.github.installation_event(repo))  # which must look that one up
        assert completed(repo)["conclusion"] == "failure"
        second = repo.deploy(sha, good, environment="us", transient_environment=True)
        served.deliver("deployment_status", second)
        check = completed(repo, 2)
        assert check["conclusion"] == "failure" and "at `eu`" in check["output"]["summary"]
        served.deliver("deployment_status", second)
        handled(served)
    assert len(repo.checks) == 2


def remember(service, repo, payload=None):
    event = read_event("push", "delivery", payload or repo.push_event())
    return asyncio.run(installations.remember(service, event, event.repository))


@sqlite_only
def test_only_the_accounts_that_the_operator_allows_are_served(github, service, configure):
    own, other = (github.create_repo(name, {"a": "a"}) for name in ("acme/a", "stranger/b"))
    assert remember(service, own) and not remember(service, other)
    assert remember(Service(configure(accounts="acme, Stranger")), other)
    assert not remember(Service(configure(accounts="acme")), other)


@sqlite_only
def test_a_renamed_repository_keeps_its_variables_and_shares_them_with_nobody(github, service):
    (folder := service.config.home / "repositories/acme").mkdir(parents=True)
    (folder / "shop.yaml").write_text("secrets: {PASSWORD: kept}")
    repo = github.create_repo("acme/shop", {"a": "a"})
    late = repo.push_event()
    remember(service, repo)
    repo.rename("acme/store")
    renamed = remember(service, repo, late)
    assert renamed.name == "acme/store"
    assert service.variables(renamed).secrets == {"PASSWORD": "kept"}

    namesake = remember(service, github.create_repo("acme/shop", {"a": "a"}))
    for repository in (renamed, namesake):
        with pytest.raises(UserError, match="under its present name"):
            service.variables(repository)
    (folder / "shop.yaml").rename(folder / "store.yaml")
    assert service.variables(renamed).secrets and not service.variables(namesake).secrets


@sqlite_only
def test_progress_stays_within_githubs_limit_on_writes(github, service, monkeypatch):
    repo = github.create_repo(files={"a": "a"})
    known = know(service, repo)

    async def watch_for_an_hour():
        watch = await execute._watcher(service, begin(service, repo))
        for second in range(0, 3600, 15):
            monkeypatch.setattr(checks, "monotonic", lambda second=second: second)
            await watch([execute.ChildMessage(note="Busy")] * second)
        return len(repo.checks[-1]["titles"])

    assert asyncio.run(watch_for_an_hour()) == 8
    for _ in range(execute.WRITES_WITH_PROGRESS):
        service.audit(known, None, "GitHub", "a write")
    assert asyncio.run(watch_for_an_hour()) == 0


def test_jobs_of_another_version_are_taken_up(github, tmp_path):
    """The database is as a later release would leave it, with a run under way."""
    repo = github.create_repo(files=SITE | NEVER_STARTS)
    with Process(github, tmp_path / "home") as served:
        served.deliver("push", repo.push_event())
        until(served.apps_that_never_start)
        served.stop()
        with closing(sqlite3.connect(served.home / "intently.db")) as database, database:
            database.execute("UPDATE workflow_status SET application_version = 'later'")
            database.execute("UPDATE application_versions SET version_name = 'later'")
            database.execute("UPDATE application_versions SET version_timestamp = 1 << 50")
        served.env["INTENTLY_JOB_MINUTES"] = "0.001"
        served.start()
        assert "over the limit" in completed(repo)["output"]["summary"]
        repo.commit("main", MISTAKE)
        served.deliver("push", repo.push_event())
        completed(repo, 2)
