"""Pushes, the merge queue, previews, shards and the digest."""

import shutil
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from ghapp.notify import Record
from tests.action.shop import ABOUT, FILES, ORDER, PAGE, REWORDED, SCRIPT, SETTINGS
from tests.publish.results import green, red

DIGEST = {"intently.yaml": SETTINGS + "notify: {digest: weekly, to: [{slack: '#qa'}]}\n"}
READ_RUNS = {"contents": "read", "actions": "read", "pull_requests": "read"}


def test_a_push_to_main_leaves_a_map_that_narrows_later_pull_requests(github, repo, jobs, propose):
    github.expect_pulls()
    repo.commit("main", ABOUT | DIGEST)
    ended = jobs.on_push(repo)
    assert ended.tests == {"about": "passed", "order": "passed"}
    assert (ended.outputs["learned"], ended.outputs["record"]) == ("changed", "intently.record")
    assert Record.model_validate_json((jobs.state / "record/record.json").read_bytes()).default

    repo.commit("main", {"README.md": "The map's commit is now behind."})
    ended = jobs.on_pull(propose({"cart.js": SCRIPT.replace("12 * 2", "2 * 12")}))
    assert ended.tests == {"order": "passed"}
    assert "learned" not in ended.outputs


@pytest.mark.parametrize(
    ("name", "branch", "has_base"),
    [
        ("merge_group", "gh-readonly-queue/main/pr-1", True),
        ("push", "release", True),
        ("schedule", "main", False),
    ],
)
def test_everything_runs_though_nothing_is_affected(repo, jobs, name, branch, has_base):
    base = repo.commit("main", {ORDER: FILES[ORDER] + "skip: no browser is needed to show this\n"})
    head = repo.commit(branch, {"README.md": "It affects nothing."})
    group = {"head_sha": head, "base_sha": base, "base_ref": "refs/heads/main"}
    event = {"merge_group": repo.event(merge_group=group), "push": repo.push_event(branch)}
    ended = jobs.run(repo, name, event.get(name, {}), f"refs/heads/{branch}", "--no-map")
    assert ended.tests == {"order": "skipped"}
    assert ended.result["commits"]["base"] == (base if has_base else None)
    assert ("learned" in ended.outputs) == (branch == "main")


def deployed(pull, state, url, **facts):
    status, deployment = {"state": state, "environment_url": url}, {"sha": pull.sha, **facts}
    return pull.repo.event("created", deployment=deployment, deployment_status=status)


@pytest.mark.parametrize(
    "facts",
    [
        {"environment": "production"},
        {"environment": "Production – shop"},
        {"environment": "live", "production_environment": True},
    ],
)
def test_production_is_left_alone(repo, jobs, propose, site, facts):
    pull = propose(REWORDED)
    event = deployed(pull, "success", site.url, **facts)
    ended = jobs.run(repo, "deployment_status", event, pull.ref)
    assert (ended.status, site.visits) == (0, [])
    assert "The deployment is to production, so no test ran" in ended.summary


@pytest.mark.parametrize("environment", ["prod", "production-eu"])
def test_an_environment_that_base_does_not_name_is_not_tested(
    repo, jobs, propose, site, environment
):
    pull = propose({"intently.yaml": "app: {environments: ['*']}\n"})
    event = deployed(pull, "success", site.url, environment=environment)
    ended = jobs.run(repo, "deployment_status", event, pull.ref)
    assert (ended.status, site.visits) == (2, [])
    assert "`app.environments`" in ended.summary


def test_a_deployments_log_is_not_taken_for_the_app(repo, jobs, propose, site):
    pull = propose(REWORDED)
    event = deployed(pull, "success", "", transient_environment=True)
    event["deployment_status"]["target_url"] = site.url
    ended = jobs.run(repo, "deployment_status", event, pull.ref)
    assert (ended.status, site.visits) == (2, [])


def test_chat_and_the_digest_hear_of_a_check_that_could_not_run(repo, jobs, slack):
    repo.commit("main", DIGEST)
    repo.commit("main", {"intently.yaml": "app: {strat: x}\n"})
    ended = jobs.on_push(repo, SLACK_BOT_TOKEN=slack.token, INTENTLY_SLACK_URL=slack.url)
    [message] = slack.messages
    assert ended.status == 2 and "could not run" in message.text and "strat" in message.text
    assert Record.model_validate_json((jobs.state / "record/record.json").read_bytes()).failed


def test_a_deployment_is_tested_at_its_own_address(repo, jobs, propose, site):
    site.pages |= {"/": PAGE, "/cart.js": SCRIPT}
    repo.commit(
        "main", {"intently.yaml": SETTINGS.replace("app:", "app:\n  environments: [staging]")}
    )
    pull = propose({"cart.js": "the preview is what counts, not this"})
    event = deployed(pull, "success", site.url, environment="Staging")
    ended = jobs.run(repo, "deployment_status", event, pull.ref)
    assert ended.tests == {"order": "passed"}
    assert "/cart.js" in [visit.path for visit in site.visits]

    event = deployed(pull, "failure", "", transient_environment=True)
    ended = jobs.run(repo, "deployment_status", event, pull.ref)
    assert ended.status == 2
    assert "the deployment is `failure`" in ended.summary


def test_shards_are_published_once_and_only_when_all_are_there(github, repo, jobs, propose):
    repo.commit("main", ABOUT)
    pull = propose(REWORDED)
    first, second = (jobs.on_pull(pull, f"--shard={number}/2") for number in (1, 2))
    assert (first.tests, second.tests) == ({"order": "failed"}, {"about": "passed"})
    assert (first.status, second.status, first.commands, github.writes) == (1, 0, [], [])

    shutil.copytree(first.folder / "out", jobs.state / "shards/1")
    ended = jobs.on_pull(pull, "--mode=merge")
    assert ended.status == 2
    assert "shard 2/2 is missing" in ended.summary

    shutil.copytree(second.folder / "out", jobs.state / "shards/2")
    github.expect_pulls()
    ended = jobs.on_pull(
        pull, "--mode=merge", permissions={"contents": "read", "pull_requests": "read"}
    )
    assert ended.summary.startswith("## intently: 1 failed (test), 1 passed")
    assert "`contents: write` and `pull-requests: write`" in ended.commands[0]
    assert '+    text: "To pay: 24"' in ended.summary

    repo.actions_may_open_pulls = False
    ended = jobs.on_pull(pull, "--mode=merge")
    assert "Allow GitHub Actions to create and approve pull requests" in ended.commands[0]
    assert (ended.status, ended.outputs["causes"]) == (1, "test")

    repo.actions_may_open_pulls = True
    assert jobs.on_pull(pull, "--mode=merge").outputs["fix-pr"] == repo.pulls[1].url


@pytest.fixture
def past(repo):
    def upload(result, days_ago, fork=False, text=None):
        at = datetime.now(UTC) - timedelta(days=days_ago)
        run = {"repository_id": 1, "head_repository_id": 1 + fork, "head_branch": "main"}
        files = {"record.json": text or Record.of(result, at, "acme/shop").model_dump_json()}
        facts = {"created_at": at.isoformat(), "expired": False, "workflow_run": run}
        repo.artifacts.append({"name": "intently.record", "files": files} | facts)

    repo.commit("main", DIGEST)
    upload(red(), 10)
    upload(red(), 2)
    upload(green(), 1)
    upload(red(), 1, fork=True)
    upload(green(), 1, text="{ cut short")


def test_the_digest_is_made_from_past_runs_artifacts(repo, jobs, slack, past):
    job = (repo, "schedule", {}, "refs/heads/main", "--mode=digest")
    chat = {"SLACK_BOT_TOKEN": slack.token, "INTENTLY_SLACK_URL": slack.url}
    with patch("ghapp.action.job.datetime") as clock:  # after midnight a new digest would be due
        clock.now.return_value = datetime.now(UTC)
        for _ in range(2):
            ended = jobs.run(*job, permissions=READ_RUNS, **chat)
    [message] = slack.messages
    assert "2 runs, of which 1 failed. Runs left out: 1.\nFailures: 1 product" in message.text
    assert (ended.status, "Failures: 1 product" in ended.summary) == (0, True)

    assert "`actions: read`" in jobs.run(*job, **chat).summary
    assert jobs.run(*job, permissions=READ_RUNS).status == 1
