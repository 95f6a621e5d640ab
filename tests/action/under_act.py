"""The real `action.yml`, run by act from a second repository. `make test` leaves this out.

    .venv/bin/pytest -s tests/action/under_act.py

act runs the steps on this machine, with no Docker. GitHub and Slack are the suite's stand-ins,
and so are the actions of GitHub's that ours uses (in `act/`), which need its servers.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ghapp.action.workflow import PATH, workflow_text
from tests.action.job import WRITE, checkout
from tests.action.shop import ABOUT, BUG, HARMLESS, ORDER, REWORDED, SCRIPT, SETTINGS
from tests.service.harness import free_port

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ACTION = "acme/intently@v1"
SHOW_OUTPUTS = """\
        id: intently
      - if: always()
        env:
          OUTPUTS: ${{ toJSON(steps.intently.outputs) }}
        run: echo "$OUTPUTS" > "$STANDIN_STORE/outputs.json"
"""
SHARDED = f"""\
on: pull_request
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v7
      - uses: {ACTION}
        with:
          shard: ${{{{ matrix.shard }}}}/2
  intently:
    needs: shard
    if: ${{{{ !cancelled() }}}}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: {ACTION}
        with:
          mode: merge
{SHOW_OUTPUTS}"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Holds the action as a user would get it, and the caches, which all the runs share."""
    assert shutil.which("act"), "act is not on PATH. It is on conda-forge"
    home = tmp_path_factory.mktemp("act")
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", ":!tests"]
    for file in subprocess.check_output(listed, cwd=ROOT, text=True).splitlines():
        if (ROOT / file).is_file():
            (home / "action" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / file, home / "action" / file)
    return home


@pytest.fixture
def act(github, slack, repo, home):
    notify = "notify: {digest: weekly, to: [{slack: '#qa'}]}\n"
    workflow = workflow_text(action=ACTION) + SHOW_OUTPUTS
    repo.commit("main", ABOUT | {PATH: workflow, "intently.yaml": SETTINGS + notify})
    steps = (ROOT / "action.yml").read_text() + workflow + SHARDED
    pinned = set(re.findall(r"uses: actions/([\w-]+)\S*@(\w+)", steps))
    local = [f"actions/{name}@{sha}={HERE / 'act' / name}" for name, sha in pinned]

    def run(name, event, ref):
        number = len(list(home.glob("workspace-*"))) + 1
        workspace = home / f"workspace-{number}"
        checkout(repo, ref, workspace)
        (home / "event.json").write_text(json.dumps(event))
        (home / "outputs.json").write_text("{}")
        variables = {
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_REF": ref,
            "GITHUB_RUN_ID": number,
            "GITHUB_SERVER_URL": github.origin,
            "GITHUB_API_URL": github.url,
            "INTENTLY_SLACK_URL": slack.url,
            "STANDIN_PYTHON": Path(sys.base_prefix, "bin/python3"),
            "STANDIN_STORE": home,
            "PLAYWRIGHT_DOWNLOAD_HOST": f"http://127.0.0.1:{free_port()}",  # nothing answers
        }
        command = ["act", name, "--eventpath", home / "event.json", "--action-offline-mode"]
        command += ["-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"]
        command += ["--no-skip-checkout", "--no-cache-server", "--action-cache-path", home / "act"]
        command += ["-s", f"GITHUB_TOKEN={github.token(**WRITE)}"]
        command += ["-s", f"SLACK_BOT_TOKEN={slack.token}"]
        command += [f"--local-repository={each}" for each in (*local, f"{ACTION}={home}/action")]
        command += [f"--env={key}={value}" for key, value in variables.items()]
        env = os.environ | {"ACT_DISABLE_VERSION_CHECK": "1"}
        status = subprocess.run(command, cwd=workspace, env=env).returncode
        artifacts = sorted(path.name for path in home.glob(f"run-{number}/*"))
        return status, json.loads((home / "outputs.json").read_text()), artifacts

    return run


def on_pull(act, pull):
    pull.test_merge()
    return act("pull_request", pull.event(), f"refs/pull/{pull.number}/merge")


def test_a_green_pull_request(act, propose):
    status, outputs, artifacts = on_pull(act, propose(HARMLESS))
    assert (status, outputs["conclusion"]) == (0, "success")
    assert artifacts == ["intently.record", "intently.report", "intently.shown-1"]


def test_a_red_pull_request_and_its_recovery(act, repo, propose, slack):
    pull = propose(BUG)
    status, outputs, artifacts = on_pull(act, pull)
    assert (status, outputs["conclusion"], outputs["causes"]) == (1, "failure", "product")
    assert "intently.report" in artifacts
    repo.commit(pull.branch, {"cart.js": SCRIPT})
    assert on_pull(act, pull)[0] == 0
    [message] = slack.messages
    assert "passes again" in message.replies[0].text


def test_a_fixable_pull_request(act, github, repo, propose):
    github.expect_pulls()
    status, outputs, _ = on_pull(act, propose(REWORDED))
    assert (status, outputs["causes"], outputs["fix-pr"]) == (1, "test", repo.pulls[1].url)
    assert ORDER in repo.pulls[1].files


def test_two_shards_and_their_merge(act, repo, propose):
    repo.commit("main", {PATH: SHARDED, "intently.yaml": SETTINGS})
    status, outputs, artifacts = on_pull(act, propose(BUG))
    assert (status, outputs["causes"]) == (1, "product")
    shards = ["intently.shard-1-of-2", "intently.shard-2-of-2"]
    assert artifacts == ["intently.report", *shards, "intently.shown-1"]


def test_the_map_from_a_push_reaches_the_next_pull_request(act, github, repo, propose, home):
    github.expect_pulls()
    assert act("push", repo.push_event(), "refs/heads/main")[0] == 0
    assert on_pull(act, propose(HARMLESS))[0] == 0
    newest = max(home.glob("run-*/intently.report/result.json"), key=os.path.getmtime)
    ran = json.loads(newest.read_text())["tests"]
    assert [test["file"] for test in ran] == [ORDER]
