# ruff: noqa: F811
import pytest

from ghapp.github import App, Timeouts
from ghapp.notify import Chat
from tests.publish.results import FILES, Story
from tests.support.github import github  # noqa: F401
from tests.support.slack import slack  # noqa: F401

QUICK = Timeouts(attempts=4, first_wait=0.001, total=600)


@pytest.fixture
def repo(github):
    return github.create_repo("acme/shop", FILES)


@pytest.fixture
def app(github):
    return App(github.app_id, github.private_key, github.url, QUICK)


@pytest.fixture
def remote(github, app, repo):
    """The product's view of `repo`."""
    return app.repository(github.installation_id, repo.name)


@pytest.fixture
def story(repo, remote, tmp_path):
    repo.commit("rename", {"app.py": "BUTTON = 'Pay now'\n"})
    return Story(repo, remote, tmp_path, repo.open_pull("rename", title="Reword the checkout"))


@pytest.fixture
def chat(slack):
    secrets = {"HOOK": slack.webhook, "FEISHU": slack.feishu, "SIGN": slack.feishu_secret}
    return Chat(secrets, slack.token, slack.url, QUICK)
