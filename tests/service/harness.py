"""Real `intently serve` and `intently worker` processes, and a real PostgreSQL."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx

from tests.support.processes import descendants

INTENTLY = Path(sys.executable).with_name("intently")

SITE = {
    "intently.yaml": "app:\n  start: exec python3 -m http.server $PORT -b 127.0.0.1\n",
    "index.html": "<h1>Hello</h1>",
    "tests/intent/home.yaml": "steps:\n- open: /\n- expect: It greets\n  text: Hello\n",
}
NEVER_STARTS = {"intently.yaml": "app:\n  start: exec sleep 601\n"}

PATIENCE = 240
"""Seconds that a busy machine may take over anything. Only a test that fails waits that long."""
FAR_HOUR = (time.gmtime().tm_hour + 12) % 24
"""For the nightly run and the digest, so that neither falls due during the tests."""

get = partial(httpx.get, timeout=PATIENCE, verify=False)
_reserved = []


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def completed(repo, count=1):
    """The newest check, once there are that many and all are completed."""
    until(lambda: [check["status"] for check in repo.checks] == ["completed"] * count)
    return repo.checks[-1]


def run_id(check):
    return int(check["details_url"].rpartition("/")[2])


def free_port():
    """It stays bound, so that the kernel gives it to nobody else while its server is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reserved.append(holder)
    return holder.getsockname()[1]


def environment(github, home, **settings):
    dropped = ("INTENTLY_", "ANTHROPIC_", "SLACK_", "AWS_", "PYTHONDONTWRITEBYTECODE")
    kept = {
        n: v for n, v in os.environ.items() if n == "INTENTLY_BROWSER" or not n.startswith(dropped)
    }
    return kept | {
        "INTENTLY_APP_ID": str(github.app_id),
        "INTENTLY_PRIVATE_KEY": github.private_key,
        "INTENTLY_WEBHOOK_SECRET": github.webhook_secret,
        "INTENTLY_GITHUB_URL": github.url,
        "INTENTLY_HOME": str(home),
        "INTENTLY_NIGHTLY_HOUR": str(FAR_HOUR),
        "INTENTLY_DIGEST_HOUR": str(FAR_HOUR),
        **{n if n.isupper() else f"INTENTLY_{n.upper()}": str(v) for n, v in settings.items()},
    }


class Process:
    """`intently serve`, or with `command="worker"` that."""

    def __init__(self, github, home, command="serve", port=0, **settings):
        self.github, self.home = github, Path(home)
        self.env = environment(github, home, **settings)
        self._arguments = [INTENTLY, command]
        if command == "serve":
            self._arguments += ["--port", str(port)]
        self._log = self.home.with_name(f"{command}-{uuid.uuid4().hex[:6]}.log")

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._arguments, env=self.env, stderr=log)
        return self

    def logged(self, message, **facts):
        """Waits for a line that starts so, or with any of a tuple, and has those fields."""

        def find():
            lines = [line for line in self.log if line["message"].startswith(message)]
            lines = [line for line in lines if facts.items() <= line.items()]
            assert lines or self.process.poll() is None, self._log.read_text()
            return lines

        return until(find)[-1]

    def published(self, repo, count=1):
        """As `completed`, once chat has been told and the history written too."""
        check = completed(repo, count)
        self.logged("completed a check", run=run_id(check))
        return check

    @property
    def log(self):
        *lines, _ = self._log.read_text().split("\n")
        return [json.loads(line) if line[:1] == "{" else {"message": line} for line in lines]

    @property
    def url(self):
        return self.logged("listening")["address"]

    def deliver(self, event, payload, delivery=None):
        answer = self.github.deliver(f"{self.url}/webhook", event, payload, delivery)
        assert answer.is_success, answer.text
        return answer

    def apps_that_never_start(self):
        return descendants(self.process.pid, running=["sleep", "601"])

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self.start()

    def __exit__(self, failure, *_):
        self.stop()
        if failure:
            print(self._log.read_text(), file=sys.stderr)


@contextmanager
def postgres():
    """A server of our own, in a temporary folder. It refuses to run as root."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (installed and installed[-1])
    assert initdb, "PostgreSQL is not installed: `make test` installs it"
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--username=intently",
            "--auth=trust",
            "--no-sync",
            "-E",
            "UTF8",
            "--no-locale",
        )
        options = f"-p {port} -h 127.0.0.1 -k {folder} -F"
        run(
            "pg_ctl",
            "start",
            "--wait",
            f"--timeout={PATIENCE}",
            "-o",
            options,
            "-l",
            f"{folder}/log",
        )
        try:
            yield f"postgresql://intently@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
