import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from runner.app.copy import open_copy
from runner.app.lifecycle import running
from runner.app.local import LocalHost
from runner.app.log import tail
from runner.app.scratch import PREFIX, sweep, temporary_folder
from runner.suite.settings import AppSettings

SERVE = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"


def with_app(root, look, host=None, **settings):
    async def go():
        started = running(AppSettings(**settings), root, host or LocalHost(), {}, install=True)
        async with started as app:
            return await look(app)

    return asyncio.run(go())


def test_a_long_stack_does_not_push_its_error_out_of_the_logs_tail():
    frames = [f"    at load (node:internal/loader:{line}:1)" for line in range(30)]
    log = "\n".join(["Error: Cannot find module 'dotenv'", *frames, "Node.js v20"])
    assert tail(log) == ["Error: Cannot find module 'dotenv'", *frames[:3], "Node.js v20"]


def test_an_app_that_is_killed_has_died(tmp_path):
    async def look(app):
        assert await app.died() is None
        await app.run("kill -9 $(cat pid)", 60, {})
        await app.servers[0].process.wait()
        return await app.died()

    assert "signal 9" in with_app(tmp_path, look, start=f"echo $$ > pid; exec {SERVE}")


def test_an_app_in_the_background_lives_while_it_answers(tmp_path, monkeypatch):
    async def look(app):
        await app.servers[0].process.wait()
        assert await app.died() is None
        await app.servers[0].process.stop()
        monkeypatch.setattr("runner.app.lifecycle.RESTART_SECONDS", 0)
        return await app.died()

    assert "The app died" in with_app(tmp_path, look, start=f"{SERVE} &")


def test_an_app_that_its_watcher_outlives_has_died(tmp_path, monkeypatch):
    monkeypatch.setattr("runner.app.lifecycle.RESTART_SECONDS", 0)

    async def look(app):
        await app.run("kill -9 $(cat pid); until test -e over; do sleep 0.05; done", 60, {})
        return await app.died()

    start = f"sh -c 'echo $$ > pid; exec {SERVE}'; touch over; sleep 600"
    assert "nothing listens" in with_app(tmp_path, look, start=start)


def test_the_start_commands_input_stays_open_and_its_data_folder_empty(tmp_path):
    ended = f"{sys.executable} -c 'import select; exit(len(select.select([0], [], [], 0)[0]))'"

    async def look(app):
        return await app.run('ls -A "$INTENTLY_DATA"; cat', 60, {})

    assert with_app(tmp_path, look, start=f"{ended} && exec {SERVE}") == (0, b"")


def test_commands_do_not_inherit_the_repository_of_a_hook(tmp_path):
    host = LocalHost({**os.environ, "GIT_INDEX_FILE": "mine", "GIT_SSH_COMMAND": "ssh"})

    async def look(app):
        return await app.run('echo "$GIT_INDEX_FILE/$GIT_SSH_COMMAND"', 60, {})

    assert with_app(tmp_path, look, host=host, start=SERVE) == (0, b"/ssh\n")


def test_each_start_in_a_copy_finds_what_install_left(tmp_path):
    (tmp_path / "a").write_text("mine")
    damage = f"echo more >> db; mkdir up; touch up/new; rm -r src; ln -s {tmp_path} src"

    async def look(app):
        _, seen = await app.run("cat db src/a; ls", 60, {})
        assert (await app.run(damage, 60, {}))[0] == 0
        return seen.split()

    with open_copy() as copy:
        settings = {"start": SERVE}
        (copy.top / "src").mkdir()
        (copy.top / "src/a").write_text("one\n")
        first = with_app(copy.top, look, **settings | {"install": "echo seed > db"})
        assert first == with_app(copy.top, look, **settings) == [b"seed", b"one", b"db", b"src"]
        (copy.top / "src/a").write_text("two\n")
        assert with_app(copy.top, look, **settings) == [b"seed", b"two", b"db", b"src"]
    assert (tmp_path / "a").read_text() == "mine"


def test_a_working_tree_is_never_restored(tmp_path):
    for _ in range(2):
        with_app(tmp_path, lambda app: app.run("echo row >> db", 60, {}), start=SERVE)
    assert (tmp_path / "db").read_text() == "row\nrow\n"


RUN = """
import asyncio, sys
from pathlib import Path
from runner.app.local import LocalHost
from runner.app.lifecycle import running
from runner.suite.settings import AppSettings

async def main():
    settings = AppSettings(start=sys.argv[1], stop="touch stopped")
    async with running(settings, Path(sys.argv[2]), LocalHost(), {}, install=False):
        print("up", flush=True)
        sys.stdin.read()

asyncio.run(main())
"""


@pytest.mark.parametrize("watchdog_too", [False, True])
def test_nothing_outlasts_a_killed_run(tmp_path, watchdog_too):
    (temporary := tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", RUN, f"exec env -i {SERVE}", tmp_path],
        env={**os.environ, "TMPDIR": str(temporary)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as run:
        assert run.stdout.readline() == b"up\n"
        children = psutil.Process(run.pid).children()
        [watchdog] = [child for child in children if "intently-watchdog" in child.cmdline()]
        if watchdog_too:
            watchdog.kill()
        run.send_signal(signal.SIGKILL)
    if watchdog_too:
        sweep(temporary)
    assert not psutil.wait_procs(children, timeout=120)[1]
    assert (tmp_path / "stopped").exists() and not list(temporary.iterdir())


def test_a_command_that_a_cancelled_run_had_no_time_to_stop_is_ended(tmp_path):
    started = []

    async def go():
        async with asyncio.timeout(None) as limit, LocalHost().box(tmp_path) as box:
            command = await box.spawn("exec sleep 60", tmp_path / "log", {})
            started.append(psutil.Process(command.process.pid))
            limit.reschedule(0)
            await command.wait()

    with pytest.raises(TimeoutError):
        asyncio.run(go())
    assert not psutil.wait_procs(started, timeout=5)[1]


def test_a_sweep_spares_what_is_in_use_or_not_ours(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (notes := tmp_path / "intently-notes").mkdir()
    (link := tmp_path / f"{PREFIX}{'0' * 16}").symlink_to(notes)
    with temporary_folder() as live:
        sweep(tmp_path)
        assert set(tmp_path.iterdir()) == {live, notes, link}


@pytest.mark.parametrize(
    ("settings", "url", "disposable"),
    [
        ({"start": "serve"}, None, False),
        ({"start": "serve", "install": "seed $INTENTLY_DATA"}, None, False),
        ({"start": "serve $MY_INTENTLY_DATABASE"}, None, False),
        ({"start": "serve ${INTENTLY_DATA}/db"}, None, True),
        ({"start": "serve", "reset": "seed"}, None, True),
        ({"start": "serve", "reset": "seed", "disposable": True}, "http://shop.test", False),
        ({"url": "http://shop.test", "reset": "seed"}, None, False),
        ({"url": "http://shop.test", "disposable": True}, "http://shop.test/", True),
        ({"url": "${env.URL}", "disposable": True}, None, True),
        ({"url": "${env.URL}", "disposable": True}, "http://shop.test", False),
    ],
)
def test_data_is_disposable_only_where_the_settings_show_it(settings, url, disposable):
    assert AppSettings(**settings).may_be_damaged(url) == disposable
