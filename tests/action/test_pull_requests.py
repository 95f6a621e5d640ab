"""`intently ci` on pull requests, with a real browser and a real remote."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.action.job import WRITE
from tests.action.shop import BUG, FILES, HARMLESS, ORDER, REWORDED, SCRIPT, SETTINGS

NOTIFY = "notify: {to: [{slack: '#qa'}, {slack: '${secrets.HOOK}'}]}\n"
READ = {"contents": "read"}


def test_green_with_a_base_far_behind_the_shallow_checkout(github, repo, jobs, propose):
    pull = propose(HARMLESS)
    for number in range(25):
        repo.commit("main", {"notes.md": str(number)})
    ended = jobs.on_pull(pull)
    assert (ended.status, ended.outputs["conclusion"]) == (0, "success"), ended.log
    assert ended.summary.startswith("## intently: 1 passed\n\n**Every test passed.**")
    assert (ended.commands, github.writes) == ([], [])
    assert (Path(ended.outputs["result"]).parent / "report.html").exists()
    status = ["git", "status", "--porcelain", "--ignored"]
    assert subprocess.check_output(status, cwd=ended.folder / "workspace") == b""


def test_red_names_the_cause_tells_slack_and_later_the_recovery(repo, jobs, propose, slack):
    repo.commit("main", {"intently.yaml": SETTINGS + NOTIFY})
    pull = propose(BUG)
    chat = {"SLACK_BOT_TOKEN": slack.token, "INTENTLY_SLACK_URL": slack.url}
    ended = jobs.on_pull(pull, **chat)
    assert (ended.status, ended.outputs["causes"], ended.outputs["fix-pr"]) == (1, "product", "")
    assert "his change broke the app.**" in ended.summary
    assert [command.partition(",title")[0] for command in ended.commands] == [
        "::warning title=intently::The failure message to Slack HOOK failed:"
        " the secret HOOK is not set",
        "::error file=cart.js,line=2",
        f"::error file={ORDER},line=5",
    ]

    repo.commit(pull.branch, {"cart.js": SCRIPT, "README.md": "Nothing else changes."})
    ended = jobs.on_pull(pull, **chat)
    assert ended.summary.startswith("## intently: 1 not affected")
    [message] = slack.messages
    assert "passes again" in message.replies[0].text


def test_fixable_gets_a_pull_request_which_closes_with_its_parent(github, repo, jobs, propose):
    github.expect_pulls()
    pull = propose(REWORDED)
    ended = jobs.on_pull(pull)
    assert (ended.status, ended.outputs["causes"]) == (1, "test"), ended.log
    fix = repo.pulls[1]
    assert (ended.outputs["fix-pr"], fix.base, fix.draft) == (fix.url, pull.branch, True)
    assert b"To pay: 24" in repo.read(fix.sha, ORDER)

    pull.close()
    assert jobs.on_pull(pull).status == 0
    assert fix.state == "closed"


def test_a_fork_with_a_read_only_token_gets_the_cause_and_the_patch(github, repo, jobs, propose):
    repo.commit("main", {"intently.yaml": SETTINGS + NOTIFY})
    ended = jobs.on_pull(propose(REWORDED, fork=True), permissions=READ)
    assert (ended.status, ended.outputs["causes"], github.writes) == (1, "test", [])
    assert '+    text: "To pay: 24"' in ended.summary
    assert not any(command.startswith("::warning") for command in ended.commands)


def test_our_secrets_and_the_runner_are_out_of_the_apps_reach(repo, jobs, propose, tmp_path):
    """The change also tries to turn trial mode on, and to keep the webhook for itself."""
    repo.commit("main", {"intently.yaml": SETTINGS + NOTIFY + "triage: {budget: 0}\n"})
    shouting = "::error::forged\n  ::add-mask::x\nsee ##[error]forged"
    start = f"env > {tmp_path}/seen; echo '{shouting}' | tee /dev/stderr; exit 1"
    settings = json.dumps({"app": {"start": start}, "trial": True})
    secrets = {"HOOK": "hidden-1", "SLACK_BOT_TOKEN": "hidden-2", "INPUT_TOKEN": "hidden-3"}
    ended = jobs.on_pull(propose({"intently.yaml": settings}), MINE="theirs", **secrets)

    seen = (tmp_path / "seen").read_text()
    assert "MINE=theirs" in seen
    assert not any(word in seen for word in ("hidden-", "ghs_", "GITHUB_OUTPUT", "STEP_SUMMARY"))
    assert "::add-mask::x" in ended.log
    ours = ("::error file=", "::warning file=intently.yaml,", "::warning title=")
    assert all(line.startswith(ours) for line in ended.commands)
    assert not any("##[" in line for line in ended.commands)
    assert ended.status == 1


@pytest.mark.parametrize(("on_base", "conclusion"), [(None, "neutral"), ("trail: 1\n", "failure")])
def test_trial_is_the_changes_own_only_where_base_has_no_settings(
    repo, jobs, propose, on_base, conclusion
):
    repo.commit("main", {"intently.yaml": on_base})
    ended = jobs.on_pull(propose({"intently.yaml": "app: {start: exit 1}\ntrial: true\n"}))
    assert (ended.tests, ended.outputs["conclusion"]) == ({"order": "failed"}, conclusion)


def test_a_project_in_a_monorepo_in_trial_mode(github, jobs):
    files = FILES | {"intently.yaml": SETTINGS + "trial: true\ntriage: {budget: 0}\n"}
    repo = github.create_repo("acme/all", {f"apps/web/{p}": text for p, text in files.items()})
    repo.commit("bug", {"apps/web/cart.js": BUG["cart.js"]})
    ended = jobs.on_pull(repo.open_pull("bug"), "--config=apps/web", permissions=WRITE)
    assert (ended.status, ended.outputs["conclusion"]) == (0, "neutral")
    assert ended.commands[-1].startswith(f"::warning file=apps/web/{ORDER},line=5,")
