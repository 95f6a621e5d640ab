"""Each command that a check prints works when it is pasted where the check was run."""

import html
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from runner.browser.launch import find_browser
from runner.report.commands import Commands
from tests.publish.results import failed, red
from tests.support.repo import GitRepo
from triage.fix.offer import make_patch
from triage.policy.guard import Blob


def start(command, folder):
    """`BROWSER` names the program that opens an address."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.Popen(
        ["sh", "-c", f"exec {command}"],
        cwd=folder,
        env=os.environ | {"PATH": path, "BROWSER": "true"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def paste(command, folder):
    with start(command, folder) as process:
        output, _ = process.communicate(timeout=300)
    return process.returncode, output


def test_the_fix_the_trace_the_report_and_the_rerun(kiosk):
    kiosk.edit("pages.py", "Thank you for shopping", "Thanks for coming by")
    here, out = kiosk.path.parent, kiosk.path.parent / "our evidence"
    _, printed = paste("intently check --base main --config kiosk --out 'our evidence'", here)
    page = (out / "report.html").read_text()
    found = re.findall(r'class="command">([^<]+)', page) + re.findall(r": +(intently .*)", printed)
    commands = {command.split()[1]: html.unescape(command) for command in reversed(found)}
    assert commands.keys() == {"apply", "trace", "run", "report"}, printed
    assert commands["apply"] in printed and commands["trace"] in printed

    assert paste(commands["report"], here) == (0, (out / "report.html").as_uri() + "\n")
    with start(commands["trace"], here) as viewer, sync_playwright() as playwright:
        try:
            tab = playwright.chromium.launch(executable_path=find_browser()).new_page()
            tab.goto(viewer.stdout.readline().strip())
            expect(tab.get_by_role("treeitem", name="click: Buy")).to_be_visible(timeout=60_000)
        finally:
            viewer.send_signal(signal.SIGINT)

    assert paste(commands["apply"], here)[0] == 0
    assert "Thanks for coming by" in (kiosk.path / "tests/intent/buy.yaml").read_text()
    status, output = paste(commands["run"], here)
    assert status == 0, output
    assert (out / "fix.patch").exists() and (out / "report.html").read_text() == page


def test_apply_works_below_the_root_and_changes_nothing_that_does_not_fit(tmp_path):
    repo, test = GitRepo(tmp_path), "web/tests/a.yaml"
    repo.commit({"web/intently.yaml": "{}", test: "old\n"})
    patch = make_patch({test: Blob(b"old\n")}, {test: Blob(b"new\n")})
    repo.write({"web/.intently/fix.patch": patch, test: "edited since\n"})
    status, output = paste("intently apply", tmp_path / "web/.intently")
    assert (status, (tmp_path / test).read_text()) == (2, "edited since\n")
    assert "does not fit" in output
    repo.write({test: "old\n"})
    assert paste("intently apply", tmp_path / "web/.intently")[0] == 0
    assert (tmp_path / test).read_text() == "new\n"
    assert paste("intently apply", tmp_path / "web") == (0, "It is applied already.\n")


@pytest.mark.parametrize(
    ("folder", "test", "out"),
    [
        (".", "tests/it's.yaml", ".intently/again"),
        ("tests", "../tests/it's.yaml", "../.intently/again"),
    ],
)
def test_a_rerun_keeps_the_address_and_writes_beside_the_report(
    project, monkeypatch, folder, test, out
):
    monkeypatch.chdir(project.root / folder)
    commands = Commands.here(project.out)
    again = commands.again(red(url="http://localhost:1/?a&b"), failed("tests/it's.yaml"))
    options = ["--url", "http://localhost:1/?a&b", "--trace", "--frozen", "--out", out]
    assert shlex.split(again) == ["intently", "run", test, *options]
    assert (commands.apply(), commands.report()) == ("intently apply", "intently report")
