"""`intently run`, `lint`, `merge` and `doctor`, as a user calls them, with an app that we start."""

import json
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.processes import has_ended
from tests.support.project import INTENTLY

SERVE = f"{sys.executable} -m http.server $PORT --bind 127.0.0.1 --directory $INTENTLY_DATA"
HELLO = "steps: [open: /, click: Greet, {expect: greeted, text: Hello}]"


@pytest.fixture
def app(project):
    project.write("index.html", "<button onclick=\"this.after(' Hello')\">Greet</button>")
    project.settings(app={"reset": "cp index.html $INTENTLY_DATA", "start": SERVE}, timeout=2)
    project.test("hello", HELLO)
    return project


def test_a_run_from_install_to_stop_with_every_report(app):
    commands = {
        "install": "echo install >> said",
        "reset": "echo reset >> said; cp index.html $INTENTLY_DATA",
        "start": SERVE,
        "stop": "echo stop >> said",
    }
    app.settings(app=commands, timeout=2)
    app.test(
        "wrong",
        "name: A [red] <test>\nsteps:\n  - open: /\n  - expect: a farewell\n    text: Goodbye\n",
    )
    app.test("later", "skip: Not built yet\nsteps: [open: /]")
    done = app.intently(
        "run", "--json", "out/r.json", "--junit", "out/j.xml", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )

    assert done.code == 1
    assert (app.root / "said").read_text().split() == ["install", "reset", "stop"]
    assert "✗ A [red] <test>\n  tests/intent/wrong.yaml:4  expect: a farewell\n" in done.output
    assert "Wrote tests/intent/hello.lock.json. Commit it.\n1 failed, 1 passed, 1 sk" in done.output
    assert not {"anthropic", "githubkit", "fastapi"} & {
        line.split("|")[-1].strip() for line in done.output.splitlines()
    }
    result = json.loads((app.root / "out/r.json").read_bytes())
    assert (result["version"], result["conclusion"], result["usage"]["calls"]) == (1, "failure", 0)
    assert 'GET / HTTP/1.1" 200' in done["wrong"].attempts[0].steps[0].app_log
    suite = ElementTree.parse(app.root / "out/j.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert (app.lock("wrong"), list(app.lock("hello"))) == (None, ["click: Greet"])
    assert (app.out / ".gitignore").read_text().endswith("*\n")


def test_a_terminal_that_has_only_ascii_gets_the_result(app):
    done = app.intently("run", env={"PYTHONIOENCODING": "ascii"})
    assert (done.code, done.output[:7]) == (0, "? hello")


def test_an_app_that_does_not_start_fails_every_test_and_shows_its_log(app):
    app.settings(app={"start": "echo no module named shop; exit 3"})
    app.test("other", HELLO)
    done = app.intently("run")
    assert (done.code, set(done.statuses.values())) == (1, {"failed"})
    assert "`app.start` exited with status 3" in done.output
    assert "no module named shop" in done.output


def test_ctrl_c_ends_the_apps_whole_process_tree(app):
    daemon = (
        f'{sys.executable} -c \'import os, time; os.setsid(); open("pid", '
        '"w").write(str(os.getpid())); time.sleep(600)\''
    )
    app.settings(app={"start": f"({daemon} &); {SERVE}", "stop": "touch stopped"}, timeout=300)
    app.test("hello", "steps: [run: touch running, {expect: never, text: Never}]")
    process = subprocess.Popen([INTENTLY, "run"], cwd=app.root, stderr=subprocess.PIPE, text=True)
    pid = app.root / "pid"
    while not ((app.root / "running").exists() and pid.exists() and pid.read_text()):
        assert process.poll() is None
        time.sleep(0.05)
    family = [
        psutil.Process(int(pid.read_text())),
        *psutil.Process(process.pid).children(recursive=True),
    ]
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == (None, "Interrupted.\n")
    assert process.returncode == 130
    assert (app.root / "stopped").exists()
    assert all(map(has_ended, psutil.wait_procs(family, timeout=5)[1]))


def test_a_crashed_browser_and_a_hung_page_each_fail_one_test(app):
    app.write(
        "index.html",
        (
            "<button onclick=\"this.after(' Hello')\">Greet</button><button "
            "onclick='setTimeout(() => { for (;;); }, 200)'>Spin</button>"
        ),
    )
    app.write(
        "crash.py",
        """
        import contextlib, psutil
        parents = psutil.Process().parents()
        run = next(p for p in parents if any(a.endswith("/intently") for a in p.cmdline()))
        for child in run.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "--remote-debugging-pipe" in child.cmdline():
                    child.kill()
        """,
    )
    app.test("a-crash", f"steps: [open: /, run: {sys.executable} crash.py, click: Greet]")
    app.test("b-hang", "steps: [open: /, click: Spin, {expect: never, text: Never}]")
    done = app.intently("run")
    assert [test.failure and test.failure.kind for test in done.result.tests] == [
        "browser",
        "browser",
        None,
    ]


def test_a_lock_with_merge_markers_says_so_and_update_rebuilds_it(app):
    app.write(
        "tests/intent/hello.lock.json", '{\n<<<<<<< ours\n"steps": {}\n=======\n>>>>>>> theirs\n}'
    )
    done = app.intently("run")
    assert (done.code, done.output) == (
        2,
        (
            "tests/intent/hello.lock.json:2: the lock has merge conflict "
            "markers. `intently run --update` rebuilds it\n"
        ),
    )
    assert app.intently("run", "--update").code == 0
    assert list(app.lock("hello")) == ["click: Greet"]


def test_shards_of_a_filtered_run_merge_into_one_result_and_none_may_be_missing(app):
    for name in ("a", "b", "c"):
        app.test(name, f"tags: [smoke]\n{HELLO}")
    for shard in ("1", "2"):
        assert (
            app.intently(
                "run", "--frozen", "--tag", "smoke", "--shard", f"{shard}/2", "--out", shard
            ).code
            == 0
        )
    assert app.lock("a") is None
    assert app.intently("merge", "1", "2").statuses == dict.fromkeys("abc", "passed")
    missing = app.intently("merge", "1")
    assert (missing.code, missing.output) == (2, "shard 2/2 is missing, so its tests did not run\n")


@pytest.mark.parametrize(
    ("args", "env", "message"),
    [
        (["run", "--name", "nothing"], {}, "no test's name has `nothing`"),
        (["run", "tests/intent/helo.yaml"], {}, "tests/intent/helo.yaml: there is no such file"),
        (["run", "--update", "--frozen"], {}, "Give one of them"),
        (["run", "--url", "example.com"], {}, "must start with http://"),
        (
            ["run"],
            {"INTENTLY_BROWSER": "/no/such/browser"},
            "INTENTLY_BROWSER: /no/such/browser is not a program",
        ),
        (
            ["run"],
            {"PATH": "/nowhere", "PLAYWRIGHT_BROWSERS_PATH": "/nowhere", "INTENTLY_BROWSER": ""},
            "no chromium browser was found",
        ),
        (["lint", "--config", "other.yaml"], {}, "other.yaml: there is no such file"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(app, args, env, message):
    done = app.intently(*args, env=env)
    assert done.code == 2
    [line] = done.output.splitlines()
    assert message in line


def test_lint_lists_the_error_of_every_file(app):
    app.test("a", "steps: [clik: A]")
    app.test("b", "")
    done = app.intently("lint")
    assert done.code == 2
    assert [line.split(": ")[0] for line in done.output.splitlines()] == [
        "tests/intent/a.yaml:1",
        "tests/intent/b.yaml:1",
        "1 valid test, 2 errors, 0 warnings",
    ]


def test_doctor_says_what_is_missing(app):
    app.test("login", "steps: [{fill: Pin, with: '${secrets.SHOP_PIN}'}, {expect: x, text: y}]")
    done = app.intently("doctor")
    assert done.code == 1
    assert [line for line in done.output.splitlines() if line.startswith("✗")] == [
        "✗ variables: set SHOP_PIN"
    ]
    assert app.intently("doctor", env={"SHOP_PIN": "1234"}).code == 0
