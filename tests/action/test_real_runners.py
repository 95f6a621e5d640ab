"""What a real repository and runner bring: a base that moves, odd checkouts, and other browsers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ghapp.action import browser, context
from tests.action.job import checkout
from tests.action.shop import BUG, FILES, HARMLESS, ORDER, REWORDED, SETTINGS

PREVIEW = "--url=http://127.0.0.1:1"  # never opened
SKIPPED = {ORDER: FILES[ORDER] + "skip: no browser is needed to show this\n"}


def test_a_fix_and_its_lines_belong_to_the_branch_though_the_merge_was_tested(
    github, repo, jobs, propose
):
    github.expect_pulls()
    pull = propose(REWORDED)
    repo.commit("main", {ORDER: "# One\n# Two\n" + FILES[ORDER]})
    ended = jobs.on_pull(pull)
    assert ended.result["commits"]["head"] == pull.sha
    assert ended.commands[-1].startswith(f"::error file={ORDER},line=5,")
    fix = repo.pulls[1]
    assert repo.read(fix.sha, ORDER).decode() == FILES[ORDER].replace("Total: 24", "To pay: 24")
    assert repo.sha(f"{fix.sha}^") == pull.sha
    assert "# Two" not in (Path(ended.outputs["result"]).parent / "fix.patch").read_text()


def test_a_test_that_only_base_has_is_run_and_not_fixed_on_the_branch(repo, jobs, propose):
    repo.commit("main", {ORDER: None})
    pull = propose(REWORDED)
    repo.commit("main", {ORDER: FILES[ORDER]})
    ended = jobs.on_pull(pull)
    assert (ended.status, ended.tests, ended.result["fix"]) == (1, {"order": "failed"}, None)
    assert "To get one, merge main into the branch" in ended.summary


def test_a_quarantine_on_main_reaches_a_rerun(repo, jobs, propose):
    settings = SETTINGS + "triage: {budget: 0}\n"
    repo.commit("main", {"intently.yaml": settings})
    pull = propose(BUG)
    event, _ = pull.event(), pull.test_merge()
    quarantine = f"quarantine: [{{test: {ORDER}, reason: known, until: 2999-01-01}}]\n"
    repo.commit("main", {"intently.yaml": settings + quarantine})
    ended = jobs.run(repo, "pull_request", event, "refs/pull/1/merge")
    assert (ended.status, ended.tests) == (0, {"order": "failed"})


@pytest.mark.parametrize(
    ("options", "opened", "trial", "conclusion"),
    [
        ([], 2999, False, "success"),
        ([PREVIEW], 2001, False, "neutral"),
        ([PREVIEW], 2999, True, "neutral"),
        ([PREVIEW], 2999, False, "failure"),  # or anyone could start from an old commit
    ],
)
def test_a_branch_older_than_the_settings_is_told_to_merge_main(
    repo, jobs, propose, options, opened, trial, conclusion
):
    repo.commit("main", {"intently.yaml": None, ORDER: None})
    pull = propose(HARMLESS)
    pull.created_at = f"{opened}-01-01T00:00:00Z"
    repo.commit("main", {"intently.yaml": f"{SETTINGS}trial: {str(trial).lower()}\n"} | SKIPPED)
    ended = jobs.on_pull(pull, *options)
    assert (bool(ended.status), ended.outputs["conclusion"]) == (
        conclusion == "failure",
        conclusion,
    )
    assert "merge main" in ended.summary and "intently init" not in ended.summary


def test_an_install_is_cached_where_no_fork_can_read_it(repo, jobs, propose):
    repo.private = False
    commands = "app:\n  install: touch stamp\n  build: echo built\n"
    repo.commit("main", {"intently.yaml": SETTINGS.replace("app:\n", commands)})
    pull = propose(HARMLESS)
    assert jobs.on_pull(pull).outputs["installs"] == "changed"
    shutil.rmtree(jobs.state)
    assert "installs" not in jobs.on_push(repo, "--no-map", "--no-fix").outputs
    assert any((jobs.state / "installs").iterdir())


@pytest.mark.parametrize("config", ["intently.yaml", "src/shop"])
def test_a_checkout_with_a_path_is_found_among_others(github, repo, jobs, config):
    repo.commit("main", SKIPPED)
    tools = github.create_repo("acme/tools", {"a": "a"})
    ended = jobs.on_push(
        repo,
        f"--config={config}",
        "--no-map",
        path="src/shop",
        prepare=lambda workspace: checkout(tools, "main", workspace / "a-tool"),
    )
    assert (ended.status, ended.tests) == (0, {"order": "skipped"})


def test_a_checkout_that_another_user_owns_is_used(repo, jobs, tmp_path, monkeypatch):
    repo.commit("main", SKIPPED)

    def give_away(_):
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        monkeypatch.setattr("ghapp.action.fetch.geteuid", lambda: -1)

    ended = jobs.on_push(repo, "--no-map", prepare=give_away)
    assert (ended.status, ended.tests) == (0, {"order": "skipped"})


@pytest.mark.parametrize("theirs", [None, "/their/lib"])
def test_our_python_finds_its_libraries_and_the_app_does_not_get_them(monkeypatch, theirs):
    script = Path(context.__file__).with_name("python.sh")
    env = {"PATH": os.environ["PATH"], "INPUT_PYTHON": "/__t/Python/3.11/x64/bin/python"}
    env |= {"LD_LIBRARY_PATH": theirs} if theirs else {}
    printed = subprocess.check_output(["sh", script, "env"], env=env, text=True)
    ours = dict(line.split("=", 1) for line in printed.splitlines())
    assert ours["LD_LIBRARY_PATH"].split(":")[0] == "/__t/Python/3.11/x64/lib"
    monkeypatch.setattr(os, "environ", ours)
    assert context.host([]).variables.get("LD_LIBRARY_PATH") == theirs


def test_playwrights_browser_comes_first_and_a_snap_never(monkeypatch, tmp_path):
    def program(path, text="#!/bin/sh\n"):
        (file := tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o700)
        return str(file)

    monkeypatch.delenv("INTENTLY_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "browsers"))
    monkeypatch.setattr(browser.subprocess, "run", lambda _: None)  # nothing can be installed
    monkeypatch.setattr(browser, "_starts", lambda _: True)

    program("bin/chromium-browser", '#!/bin/sh\nexec /snap/bin/chromium "$@"\n')
    assert browser.choose("") is None
    for better in ("bin/chromium", "bin/google-chrome", "browsers/a/b/chrome-headless-shell"):
        assert program(better) == browser.choose("")
