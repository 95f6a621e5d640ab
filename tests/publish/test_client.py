"""The GitHub client: who it acts as, and that a retry never doubles a write."""

import math
import os
import subprocess
from asyncio import run

import pytest

from ghapp.github import Api, App, GitHubError, Repository, Timeouts, git_credentials

NOTE = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}
LOST = [
    pytest.param({"status": 502}, id="refused"),
    pytest.param({"status": 502, "after": True}, id="done-but-502"),
    pytest.param({"status": 0, "after": True}, id="done-but-hung-up"),
]


def test_the_apps_token_reaches_one_repository(github, remote):
    github.create_repo("acme/payroll", {"salaries.csv": ""})
    assert run(remote.api.get("/repos/acme/shop"))["full_name"] == "acme/shop"
    assert run(remote.api.find("/repos/acme/payroll")) is None
    assert len(github.grants) == 1


def test_another_apps_id_is_refused_at_once(github, repo):
    stranger = App(1, github.private_key, github.url).repository(github.installation_id, repo.name)
    with pytest.raises(GitHubError, match=r"401 to POST .*/access_tokens"):
        run(stranger.pulls.open())
    assert len(github.requests) == 1


def test_git_fetches_a_forks_pull_request_with_a_read_only_token(github, app, repo, tmp_path):
    sha = repo.commit("patch-1", {"app.py": "changed"})
    pull = repo.open_pull("patch-1", fork=True)
    token = run(app.fetch_token(github.installation_id, repo.name))
    subprocess.run(["git", "init", "-q", tmp_path], check=True)

    def fetch(token):
        env = os.environ | git_credentials(repo.clone_url, token)
        command = ["git", "fetch", "-q", repo.clone_url, pull.ref]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).returncode

    assert fetch("wrong") != 0
    assert fetch(token) == 0
    assert (tmp_path / ".git/FETCH_HEAD").read_text().startswith(sha)
    assert github.grants[token].permissions == {"contents": "read"}
    assert run(app.repository(github.installation_id, repo.name).pulls.get(1)).from_fork


@pytest.mark.parametrize("fault", LOST)
def test_a_retry_doubles_no_check_and_no_annotation(github, repo, remote, fault):
    github.fail("POST .*/check-runs", **fault)
    github.fail("PATCH .*/check-runs", **fault)
    check = run(remote.checks.ensure(repo.sha("main"), "intently", "run-1"))
    output = {"title": "t", "summary": "s", "annotations": [NOTE]}
    run(remote.checks.update(check.id, "complete", conclusion="failure", output=output))
    assert [(c["conclusion"], c["annotations"]) for c in repo.checks] == [("failure", [NOTE])]


@pytest.mark.parametrize("fault", LOST)
def test_a_retry_doubles_no_pull_request(github, repo, remote, fault):
    github.expect_pulls()
    for call in ("POST .*/pulls", "POST .*/git/refs", "POST .*/git/commits"):
        github.fail(call, **fault)
    files = {"tests/a.yaml": "é".encode(), "tests/b.yaml": "é".encode("utf-16")}
    sha = run(remote.branches.commit(repo.sha("main"), files, "Fix"))
    run(remote.branches.move("intently/fix", None, sha))
    run(remote.pulls.ensure("intently/fix", "main", "Fix", "", draft=False))
    [pull] = repo.pulls
    assert {path: repo.read(pull.sha, path) for path in pull.files} == files


def test_a_slow_answer_times_out_and_is_found_afterwards(github, repo):
    timeouts = Timeouts(timeout=2, attempts=30, first_wait=0, total=600)
    api = Api.connect(github.token(checks="write"), github.url, timeouts=timeouts)
    github.fail("POST .*/check-runs", 201, after=True, stall=60)
    run(Repository(api, repo.name).checks.ensure(repo.sha("main"), "intently", "run-1"))
    assert len(repo.checks) == 1


@pytest.mark.parametrize("secondary", [True, False])
def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_not(github, remote, secondary):
    github.limit_rate("GET", secondary=secondary)
    assert run(remote.pulls.open()) == []
    github.limit_rate("GET", secondary=secondary, seconds=3000)
    with pytest.raises(GitHubError, match="rate limit") as raised:
        run(remote.pulls.open())
    assert raised.value.transient
    assert raised.value.retry_after > 2900


def test_retries_are_bounded_even_when_nested(github, repo, remote):
    github.fail("GET", times=math.inf, body=b"<html>Bad gateway</html>")
    with pytest.raises(GitHubError, match=r"502 .* Bad Gateway"):
        run(remote.checks.ensure(repo.sha("main"), "intently", "run-1"))
    assert sum(request.method == "GET" for request in github.requests) == 4


def test_a_failed_request_for_a_token_is_retried(github, remote):
    github.fail("access_tokens", times=2)
    assert run(remote.pulls.open()) == []


def test_a_new_token_is_not_used_until_github_knows_it(github, repo, remote):
    repo.commit("topic", {"a": "a"})
    repo.open_pull("topic")
    github.token_lag = [401, 404, 403]
    assert [pull.number for pull in run(remote.pulls.open())] == [1]  # a 404 would read as none
    github.fail("GET .*/pulls", 401)
    assert len(run(remote.pulls.open())) == 1
    assert len(github.grants) == 1


def test_a_refusal_with_only_a_code_names_its_field(github, remote):
    fault = {"resource": "PullRequest", "field": "base", "code": "invalid"}
    github.fail("POST .*/pulls", 422, body={"message": "Validation Failed", "errors": [fault]})
    with pytest.raises(GitHubError, match="Validation Failed base: invalid"):
        run(remote.pulls.ensure("intently/fix", "gone", "Fix", "", draft=False))


def test_lists_are_read_past_their_first_page(repo, remote):
    sha = repo.sha("main")
    blank = {"name": "intently", "head_sha": sha, "status": "queued", "output": {}}
    repo.checks += [blank | {"id": number, "annotations": []} for number in range(130)]
    assert len(run(remote.checks.on(sha, "intently"))) == 130


def test_every_attempt_to_write_is_audited(github, app, repo):
    writes = []

    async def audit(write):
        writes.append(write)

    github.fail("POST .*/check-runs")
    remote = app.repository(github.installation_id, repo.name, audit)
    check = run(remote.checks.ensure(repo.sha("main"), "intently", "run-1"))
    assert [(bool(write.error), write.url) for write in writes] == [
        (True, None),
        (False, check.url),
    ]
    assert writes[1].what == f"start the check on {repo.sha('main')[:7]}"
