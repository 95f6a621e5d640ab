"""What each event leads to, through a running service."""

import http.server
import json
import math
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.service.harness import NEVER_STARTS, SITE, completed, get, run_id, until
from tests.support.github.routes.people import people
from tests.support.processes import has_ended

NO_TRIAGE = {"intently.yaml": SITE["intently.yaml"] + "triage: {budget: 0}\n"}
MISTAKE = {"intently.yaml": "app:\n  strat: x\n"}
"""A run that ends before it needs a browser."""


def open_pull(served, repo, files, **more):
    repo.commit("topic", files)
    pull = repo.open_pull("topic", **more)
    served.deliver("pull_request", pull.event("opened"))
    return pull


def press(served, repo, check, button=None, sender="ada"):
    fields = {"check_run": {name: check[name] for name in ("head_sha", "external_id")}}
    if button:
        assert button in [action["identifier"] for action in check["actions"]]
        fields["requested_action"] = {"identifier": button}
    action = "requested_action" if button else "rerequested"
    served.deliver("check_run", repo.event(action, sender=sender, **fields))


def handled(served):
    metrics = f"{served.url}/metrics"
    until(lambda: "intently_events_waiting 0.0" in get(metrics).text)


def test_a_repository_with_no_settings_is_left_alone(served, new_repo):
    repo = new_repo({"README.md": "Hello"})
    open_pull(served, repo, {"README.md": "Goodbye"})
    served.deliver("push", repo.push_event())
    handled(served)
    assert repo.checks == []


def test_wrong_settings_are_explained_once_however_often_the_event_comes(served, new_repo):
    repo = new_repo()
    pull = open_pull(served, repo, MISTAKE)
    for action in ("synchronize", "ready_for_review", "opened"):
        served.deliver("pull_request", pull.event(action), delivery=f"{repo.id}-{action}")
        served.deliver("pull_request", pull.event(action), delivery=f"{repo.id}-{action}")
    handled(served)
    check = completed(repo)
    assert check["conclusion"] == "failure"
    assert check["output"]["title"] == "A mistake in intently.yaml"
    assert [(note["path"], note["start_line"]) for note in check["annotations"]] == [
        ("intently.yaml", 2)
    ]
    assert "Did you mean `start`?" in check["annotations"][0]["message"]


def test_a_new_push_cancels_the_older_run_and_a_late_event_changes_nothing(served, new_repo):
    repo = new_repo()
    pull = open_pull(served, repo, NEVER_STARTS)
    late, [app] = pull.event("synchronize"), until(served.apps_that_never_start)
    new = repo.commit("topic", MISTAKE)
    served.deliver("pull_request", pull.event("synchronize"))
    served.deliver("pull_request", late)
    press(served, repo, repo.checks[0])
    handled(served)
    assert completed(repo, 2)["head_sha"] == new
    assert [check["conclusion"] for check in repo.checks] == ["cancelled", "failure"]
    until(lambda: has_ended(app))


def test_closing_cancels_and_reopening_runs_again(served, new_repo):
    repo = new_repo(SITE | {"intently.yaml": "version: 1\n"})
    pull = open_pull(served, repo, {"a": "a"})
    handled(served)
    pull.close()
    served.deliver("pull_request", pull.event("closed"))
    assert completed(repo)["conclusion"] == "cancelled"
    pull.state = "open"
    served.deliver("pull_request", pull.event("reopened"))
    handled(served)
    assert [check["status"] for check in repo.checks] == ["completed", "in_progress"]


def test_a_new_base_or_a_rerun_gives_the_commit_a_new_check(served, new_repo):
    repo = new_repo()
    pull = open_pull(served, repo, MISTAKE)
    press(served, repo, completed(repo))
    completed(repo, 2)
    repo.commit("release", {"a": "a"})
    pull.base = "release"
    served.deliver("pull_request", pull.event("edited", changes={"base": {}}))
    completed(repo, 3)
    assert {check["head_sha"] for check in repo.checks} == {pull.sha}


def test_a_fork_runs_only_the_commit_that_a_maintainer_approved(served, new_repo):
    repo = new_repo()
    people(served.github).roles |= {"maintainer": {repo.name: "write"}, "eve": {repo.name: "read"}}
    pull = open_pull(served, repo, MISTAKE, fork=True, author="eve")
    waiting = completed(repo)
    assert waiting["conclusion"] == "action_required"
    press(served, repo, waiting, "approve", sender="eve")
    handled(served)
    assert len(repo.checks) == 1

    press(served, repo, waiting, "approve", sender="maintainer")
    assert completed(repo, 2)["output"]["title"] == "A mistake in intently.yaml"

    repo.commit(pull.ref, {"a": "a"})
    press(served, repo, waiting, "approve", sender="maintainer")  # the old commit's button
    served.deliver("pull_request", pull.event("synchronize"))
    assert completed(repo, 3)["conclusion"] == "action_required"
    press(served, repo, repo.checks[-1], sender="maintainer")  # Re-run is no approval
    assert completed(repo, 4)["conclusion"] == "action_required"


def test_a_bots_pull_request_waits_unless_it_is_our_own(served, new_repo):
    repo, other = new_repo(), new_repo()
    people(served.github).roles |= {login: {repo.name: "write"} for login in ("lead", "deps[bot]")}
    open_pull(served, repo, MISTAKE, author="deps[bot]")
    waiting = completed(repo)
    assert waiting["conclusion"] == "action_required" and "A bot" in waiting["output"]["summary"]
    press(served, repo, waiting, "approve", sender="deps[bot]")
    handled(served)
    assert len(repo.checks) == 1
    press(served, repo, waiting, "approve", sender="lead")
    assert completed(repo, 2)["output"]["title"] == "A mistake in intently.yaml"

    open_pull(served, other, MISTAKE, author=served.github.bot)
    assert completed(other)["output"]["title"] == "A mistake in intently.yaml"


def test_a_writer_accepts_the_weakenings_that_a_check_showed_and_no_others(served, new_repo):
    home = "tests/intent/home.yaml"
    first, second = "tests/intent/first.yaml", "tests/intent/second.yaml"
    settings = {"intently.yaml": NO_TRIAGE["intently.yaml"] + "protected: [tests]\n"}
    repo = new_repo(SITE | settings | {first: SITE[home], second: SITE[home]})
    people(served.github).roles |= {"lead": {repo.name: "write"}, "eve": {repo.name: "read"}}
    pull = open_pull(served, repo, {first: None})
    blocked = completed(repo)
    assert blocked["conclusion"] == "failure"
    press(served, repo, blocked, "accept", sender="eve")
    handled(served)
    assert len(repo.checks) == 1

    press(served, repo, blocked, "accept", sender="lead")
    accepted = completed(repo, 2)
    assert accepted["conclusion"] == "success"
    assert "accepted by lead" in accepted["output"]["summary"]

    queued = repo.commit("gh-readonly-queue/main/pr-1", {first: None})
    group = {"head_sha": queued, "base_sha": repo.sha("main"), "base_ref": "refs/heads/main"}
    served.deliver("merge_group", repo.event("checks_requested", merge_group=group))
    assert completed(repo, 3)["conclusion"] == "success"

    repo.commit("topic", {second: None})
    press(served, repo, blocked, "accept", sender="lead")  # the older check's button
    later = completed(repo, 4)
    assert (later["head_sha"], later["conclusion"]) == (pull.sha, "failure")
    levels = {note["path"]: note["annotation_level"] for note in later["annotations"]}
    assert levels == {first: "warning", second: "failure"}


def test_chat_hears_of_a_default_branch_whose_settings_broke(served, new_repo):
    repo = new_repo(SITE | {"intently.yaml": "notify: {to: [{slack: '#qa'}]}\n"})
    repo.commit("main", MISTAKE)
    served.deliver("push", repo.push_event())
    served.published(repo)
    [message] = served.slack.messages
    assert "could not run" in message.text and "strat" in message.text


def test_the_merge_queue_runs_everything(served, new_repo):
    repo = new_repo(SITE | {"intently.yaml": SITE["intently.yaml"] + "ignore: ['*.md']\n"})
    sha = repo.commit("gh-readonly-queue/main/pr-1", {"a.md": "a"})
    group = {"head_sha": sha, "base_sha": repo.sha("main"), "base_ref": "refs/heads/main"}
    served.deliver("merge_group", repo.event("checks_requested", merge_group=group))
    check = completed(repo)
    assert (check["head_sha"], check["output"]["title"]) == (sha, "1 passed")

    group["head_sha"] = repo.commit("gh-readonly-queue/main/pr-2", NEVER_STARTS)

    for action in ("checks_requested", "destroyed"):
        served.deliver("merge_group", repo.event(action, merge_group=group))
        handled(served)
    assert completed(repo, 2)["conclusion"] == "cancelled"

    group["head_sha"] = repo.commit("gh-readonly-queue/main/pr-3", NEVER_STARTS)
    for action in ("destroyed", "checks_requested"):
        served.deliver("merge_group", repo.event(action, merge_group=group))
        handled(served)
    assert len(repo.checks) == 2


def test_the_default_branch_refreshes_the_map_that_narrows_a_pull_request(served, new_repo):
    other = "steps:\n- open: /other.html\n- expect: It is there\n  text: Other\n"
    script = "<script src=other.js></script><body onload=show()>"
    code = "function show() {\n  document.body.textContent = 'Other';\n}\n"
    repo = new_repo(
        SITE | {"other.html": script, "other.js": code, "tests/intent/other.yaml": other}
    )
    served.deliver("push", repo.push_event())
    assert completed(repo)["output"]["title"] == "2 passed"
    ending = served.logged(
        ("refreshed the selection map", "the selection map was not refreshed"),
        run=run_id(repo.checks[0]),
    )
    assert ending.get("mapped") == repo.sha("main"), ending

    open_pull(served, repo, {"other.js": code.replace("'Other'", "'Other page'")})
    check = completed(repo, 2)
    assert check["output"]["title"] == "1 passed, 1 not affected"
    press(served, repo, check, "run-all")
    assert completed(repo, 3)["output"]["title"] == "2 passed"
    check["actions"].append({"identifier": "rerun-failed"})  # as the first release named it
    press(served, repo, check, "rerun-failed")
    assert completed(repo, 4)["output"]["title"] == "2 passed"


@contextmanager
def deployed(html):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def announce(served, repo, sha, url, state="success", field="environment_url", **facts):
    status = {"state": state, field: url}
    deployment = {"sha": sha, **(facts or {"environment": "pr-1", "transient_environment": True})}
    event = repo.event("created", deployment=deployment, deployment_status=status)
    served.deliver("deployment_status", event)


@pytest.mark.parametrize("preview_first", [False, True])
def test_tests_run_against_the_preview_of_exactly_that_commit(served, new_repo, preview_first):
    repo = new_repo(SITE | {"intently.yaml": "app: {environments: [preview*]}\n"})
    sha = repo.commit("topic", {"intently.yaml": "app: {environments: [preview*, prod]}\n"})
    preview = {"environment": "Preview - shop"} if preview_first else {}
    pull = repo.open_pull("topic")
    with deployed("Hello") as right, deployed("Wrong") as wrong:
        announce(served, repo, repo.commit("other", {"a": "a"}), wrong)
        announce(served, repo, sha, wrong, environment="Production")
        announce(served, repo, sha, wrong, environment="production-eu")
        if not preview_first:
            served.deliver("pull_request", pull.event("opened"))
            handled(served)
            assert repo.checks[0]["output"]["title"].startswith("Waiting for a preview")
        announce(served, repo, sha, "", state="failure", environment="prod")
        announce(served, repo, sha, right, **preview)
        announce(served, repo, sha, right, **preview)
        announce(served, repo, sha, wrong, environment="prod")
        announce(served, repo, sha, wrong, field="target_url", **preview)
        served.deliver("pull_request", pull.event("opened"))
        check = completed(repo)
        assert check["conclusion"] == "success" and "1 passed" in check["output"]["title"]


def test_a_failed_deployment_fails_the_waiting_check(served, new_repo):
    repo = new_repo(SITE | {"intently.yaml": "version: 1\n"})
    pull = open_pull(served, repo, {"a": "a"})
    handled(served)
    announce(served, repo, pull.sha, "", state="failure")
    check = completed(repo)
    assert check["conclusion"] == "failure" and "deployment" in check["output"]["summary"]


def test_commits_that_cannot_be_fetched_fail_the_check(served, new_repo):
    repo = new_repo()
    served.github.fail(f"{repo.name}.git/", 500, times=math.inf)
    open_pull(served, repo, {"a": "a"})
    check = completed(repo)
    assert (check["conclusion"], check["output"]["title"]) == ("failure", "Could not run")
    assert "could not be fetched" in check["output"]["summary"]


def test_a_repository_gets_its_own_secrets_and_nothing_of_ours(served, new_repo):
    repo = new_repo(SITE | NO_TRIAGE)
    folder = served.home / "repositories/ACME"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "other.yaml").write_text("secrets: {OTHER: of-another-repository}")
    (folder / f"{repo.name[5:]}.yaml").write_text(
        "env: {SHOWN: 007}\nsecrets: {KEPT: a-long-password}\nnotify: {HOOK: a-webhook}\n"
    )
    start = f"env; find {served.home} -name '*.db' -o -name other.yaml -o -name used; exit 1"
    open_pull(served, repo, {"intently.yaml": f"app:\n  start: {start}\n"})
    assert completed(repo)["conclusion"] == "failure"
    kept = (served.home / f"storage/{repo.id}").rglob("result.json")
    said = next(kept).read_text().replace(start, "")
    assert "SHOWN=007" in said and "KEPT=" in said
    for leak in (
        "a-long-password",
        "a-webhook",
        "of-another",
        "PRIVATE_KEY",
        "intently.db",
        "/used",  # a file of the git copy
    ):
        assert leak not in said
    tokens = [r.json for r in served.github.requests if r.path.endswith("/access_tokens")]
    assert {len(asked.get("repositories") or asked["repository_ids"]) for asked in tokens} == {1}


def test_a_pull_requests_tests_reach_their_app_but_neither_our_port_nor_our_files(served, new_repo):
    repo = new_repo(SITE | NO_TRIAGE)
    (file := served.home / "private.txt").write_text("private words: confidential")
    unread = {"expect": "It is not shown", "no_text": "private words"}
    tests = {
        "own": {"steps": [{"open": "/"}, {"call": "GET /"}, {"run": "cat index.html"}]},
        "page": {"steps": [{"open": f"{served.url}/healthz"}]},
        "call": {"steps": [{"call": f"GET {served.url}/healthz"}]},
        "file": {"vars": {"where": file.as_uri()}, "steps": [{"open": "${where}"}, unread]},
        "run": {"steps": [{"run": f"cat {file}"}]},
    }
    open_pull(served, repo, {f"tests/intent/{n}.yaml": json.dumps(t) for n, t in tests.items()})
    completed(repo)
    kept = next((served.home / f"storage/{repo.id}").rglob("result.json")).read_text()
    failures = {Path(test["file"]).stem: test["failure"] for test in json.loads(kept)["tests"]}
    steps = {name: failure and failure["step"] for name, failure in failures.items()}
    assert steps == {"own": None, "file": None, "page": 1, "call": 1, "run": 1}
    assert "No such file" in kept and "confidential" not in kept
