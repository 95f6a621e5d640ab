"""The command, and what base's settings decide."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from runner.errors import UserError
from tests.support.repo import GitRepo
from triage.change import Change, CheckOptions
from triage.pipeline import check

BUY = "tests/intent/buy.yaml"
TOTAL = "  - expect: Two cost twice as much\n    text: Total 30\n"


def intently(folder, *args):
    command = [Path(sys.executable).with_name("intently"), "check", *args]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_softened_test_whose_original_fails_blocks_until_it_is_accepted(kiosk, tmp_path):
    kiosk.edit("till.py", "PRICE * count", "PRICE + count")
    kiosk.edit(BUY, TOTAL, "")
    done = intently(kiosk.path, "--base", "main", "--json", tmp_path / "result.json")
    assert done.returncode == 1 and "Two cost twice as much" in done.stdout
    [weakened] = json.loads((tmp_path / "result.json").read_text())["weakened"]
    assert (weakened["file"], weakened["base_status"]) == (BUY, "failed")
    assert kiosk.git("status", "--porcelain").split() == ["M", BUY, "M", "till.py"]
    done = intently(kiosk.path, "--base", "main", "--accept-weakened", "--shard", "1/2")
    assert done.returncode == 0 and "Two cost twice as much" in done.stdout


def test_an_original_runs_with_bases_variables_and_scripts(kiosk):
    test = "steps:\n  - run: sh tests/intent/price.sh\n    text: ${price}\n"
    script = "grep PRICE till.py"
    kiosk.write({BUY: test, "tests/intent/price.sh": script, "tests/intent/stock.yaml": None})
    kiosk.set("vars: {price: PRICE = 15}")
    kiosk.edit("till.py", "PRICE = 15", "PRICE = 16")
    kiosk.write({"tests/intent/price.sh": "echo PRICE = 15 PRICE = 16"})
    kiosk.edit("intently.yaml", "PRICE = 15", "PRICE = 16")
    result = kiosk.check()
    assert [test.status for test in result.tests] == ["passed"]
    assert [(w.kind, w.base_status, w.blocks) for w in result.weakened] == [
        ("changed", "failed", False),
        ("loosened", "failed", True),
    ]


@contextmanager
def serving(folder):
    """A file server that was started in `folder`."""
    command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("folder", "file", "problem"),
    [
        ("site", "api.py", None),
        ("site/old", "index.html", "serves index.html as it was before"),
        ("other", "api.py", "nothing shows that"),
    ],
)
def test_a_fixed_local_address_has_to_serve_the_working_tree(tmp_path, folder, file, problem):
    repo = GitRepo(tmp_path / "site")
    repo.write({"index.html": "Hello", "old/index.html": "Hello", "../other/index.html": "Hello"})
    with serving(tmp_path / folder) as url:
        test = "steps: [open: /, {expect: It greets, text: Hello}]"
        repo.commit({"intently.yaml": f"app: {{url: '{url}'}}", BUY: test})
        repo.write({file: "Hello again"})
        checking = check(Change(repo.path, base="main"), tmp_path / "out", CheckOptions())
        if problem:
            with pytest.raises(UserError, match=problem):
                asyncio.run(checking)
        else:
            assert asyncio.run(checking).conclusion == "success"


def test_deleting_a_protected_test_fails_though_nothing_is_selected(kiosk):
    kiosk.set("protected: [buy.yaml]")
    kiosk.write({BUY: None})
    result = kiosk.check()
    assert (result.tests, result.conclusion) == ([], "failure")
    assert result.weakened[0].base_status == "passed"


@pytest.mark.parametrize(
    ("until", "conclusion"), [("2999-01-01", "success"), ("2001-01-01", "failure")]
)
def test_a_quarantine_holds_until_its_day(kiosk, until, conclusion):
    kiosk.set(f"triage: {{budget: 0}}\nquarantine: [{{test: {BUY}, reason: Slow, until: {until}}}]")
    kiosk.edit("till.py", "import socket", "import sockets")
    result = kiosk.check(shard="1/2")
    assert (result.tests[0].status, result.conclusion) == ("failed", conclusion)
    assert any("ended on 2001" in w for w in result.warnings) == (conclusion == "failure")


def test_a_change_to_ignored_files_runs_nothing(kiosk):
    kiosk.write({"README.md": "Hello"})
    result = kiosk.check(shard="1/2")
    assert (result.headline(), result.conclusion, result.shard) == (
        "2 not affected",
        "success",
        "1/2",
    )


def test_a_wrong_ref_is_one_message(kiosk):
    done = intently(kiosk.path, "--base", "mian")
    assert (done.returncode, done.stderr) == (
        2,
        "git knows no commit `mian`. Did you mean `main`?\n",
    )


def test_a_preview_is_judged_by_history(kiosk):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 30}]"})
    kiosk.land()
    kiosk.edit("till.py", "PRICE * count", "PRICE + count")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | {"PORT": str(port)}
    with subprocess.Popen([sys.executable, "-B", "serve.py"], cwd=kiosk.path, env=env) as preview:
        try:
            result = kiosk.check(url=f"http://127.0.0.1:{port}", history={BUY: "passed"})
        finally:
            preview.terminate()
    [finding] = result.findings
    assert (finding.cause, finding.confidence) == ("product", "medium")
    assert "its last status on main is passed" in finding.reasons[-1]
    assert finding.suspects[0].file == "till.py"


def test_a_project_below_the_root_is_built_again_for_each_revert(kiosk):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 30}]", ".gitignore": "till.py\n*.pyc"})
    kiosk.edit("intently.yaml", "  start:", "  install: cp ../lib/till.src till.py\n  start:")
    files = [path.name for path in kiosk.path.iterdir() if path.name not in (".git", "till.py")]
    (kiosk.path / "web").mkdir()
    (kiosk.path / "lib").mkdir()
    kiosk.git("mv", "till.py", "lib/till.src")
    kiosk.git("mv", *files, "web")
    kiosk.land()
    kiosk.edit("lib/till.src", "PRICE = 15", "PRICE = 16")
    kiosk.commit(message="Raise the price to 16")
    result = kiosk.check(Change(kiosk.path, "web/intently.yaml", base="main"))
    [finding] = result.findings
    assert (finding.cause, finding.suspects[0].file) == ("test", "../lib/till.src")
    assert "15 to 16" in finding.reasons[-1] and result.fix is None
    assert result.commits.folder == "web"
