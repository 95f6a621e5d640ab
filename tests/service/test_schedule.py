"""The nightly run and the digest."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from ghapp.config import Config
from ghapp.jobs.events import due_events, last_due
from ghapp.jobs.report import known_repository
from ghapp.store.tables import Repository, now
from runner.errors import UserError
from tests.service.harness import FAR_HOUR, INTENTLY, SITE, Process, completed, environment, until
from tests.service.past import know, outcome, ran

NOTIFY = 'notify:\n  digest: daily\n  to:\n    - slack: "#qa"\n      about: [digest]\n'


def test_what_is_due_has_the_same_id_all_day_and_never_predates_the_repository():
    def ids(at, **facts):
        known = {"id": 1, "name": "a/b", "installation": 2, "clone_url": "", "default_branch": "m"}
        known |= {"configured": True, "digest": "weekly", "added_at": sunday - timedelta(days=30)}
        return [event.id for event in due_events(Repository(**known | facts), at, hours)]

    hours = Config.model_construct(nightly_hour=3, digest_hour=6)
    sunday, hour = datetime(2026, 3, 8, 3, tzinfo=UTC), timedelta(hours=1)
    assert ids(sunday) == ids(sunday + 23 * hour) == ["nightly-1-2026-03-08", "digest-1-2026-03-02"]
    assert ids(sunday + 27 * hour) == ["nightly-1-2026-03-09", "digest-1-2026-03-09"]
    assert ids(sunday + hour, added_at=sunday + hour / 2) == []
    assert ids(sunday, configured=False, digest=None) == []


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_two_workers_send_one_digest_and_make_one_nightly_run(github, slack, service, database_url):
    repo = github.create_repo(files={"intently.yaml": SITE["intently.yaml"] + NOTIFY})
    know(service, repo, configured=True, digest="daily", added_at=now() - timedelta(days=2))
    run = ran(service, repo, outcome("Cart", "flaky", cause="infra"))
    service.runs.set(run, finished_at=last_due(now(), FAR_HOUR) - timedelta(hours=1))
    slack.scopes = {"chat:write"}  # so that no worker could see that the other has sent it
    settings = {
        "database_url": database_url,
        "slack_url": slack.url,
        "SLACK_BOT_TOKEN": slack.token,
    }
    first, second = (Process(github, service.config.home, "worker", **settings) for _ in range(2))
    with first, second:
        first.logged("working"), second.logged("working")
        until(lambda: slack.messages)
        completed(repo)
    assert service.runs.find()[0].trigger == "nightly"
    [digest] = [message for message in slack.messages if "1 of 1 run: Cart" in message.text]
    assert digest.channel == "#qa"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_command_previews_and_sends(github, slack, service, database_url):
    repo = github.create_repo(files={"intently.yaml": NOTIFY})
    know(service, repo)
    ran(service, repo, outcome("Cart", "flaky", cause="infra"))
    settings = {
        "database_url": database_url,
        "slack_url": slack.url,
        "SLACK_BOT_TOKEN": slack.token,
    }

    def digest(*arguments):
        env = environment(github, service.config.home, **settings)
        command = [INTENTLY, "digest", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    preview = digest("acme/shop", "--period", "weekly")
    assert "acme/shop: the week to" in preview.stdout and "1 of 1 run: Cart" in preview.stdout
    assert slack.messages == []
    assert digest("Acme/Shop", "--send").returncode == 0
    assert "acme/shop: the day to" in slack.messages[0].text
    with pytest.raises(UserError, match="Did you mean `acme/shop`"):
        known_repository(service, "acme/shpo")
