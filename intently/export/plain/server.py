"""The app's processes. Its commands get a free `$PORT` and an empty folder, `$INTENTLY_DATA`."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener


class Server:
    def __init__(self, root: Path, scratch: Path, url: str, headers: dict[str, str]) -> None:
        port = _free_port()
        (scratch / "data").mkdir()
        self.url = (url or f"http://localhost:{port}").rstrip("/")
        self.headers = headers
        self._root, self._log = root, scratch / "app.log"
        self._env = os.environ | {"PORT": str(port), "INTENTLY_DATA": str(scratch / "data")}
        self._processes: list[subprocess.Popen[bytes]] = []
        self._stop: str | None = None

    def start(self, settings: dict[str, Any]) -> None:
        assert "start" in settings, "Give --base-url, or set app.start in settings.json"
        self._stop = settings.get("stop")
        ports = {name: _free_port() for name in settings["services"]}
        self._env |= {f"{name.upper()}_PORT": str(port) for name, port in ports.items()}
        self._env["APP_PORT"] = self._env["PORT"]
        for name in ("install", "build", "reset"):
            if name in settings:
                assert self._spawn(settings[name]).wait() == 0, self._failed(f"`{name}` failed")
        for name, service in settings["services"].items():
            self._serve(service, str(ports[name]), settings["timeout"])
        self._serve(settings, self._env["PORT"], settings["timeout"])

    def _serve(self, settings: dict[str, Any], port: str, seconds: float) -> None:
        process, deadline = self._spawn(settings["start"], PORT=port), time.monotonic() + seconds
        while not _is_ready(int(port), settings.get("ready")):
            assert not process.poll(), self._failed("The app exited")
            assert time.monotonic() < deadline, self._failed("The app gives no answer")
            time.sleep(0.05)

    def run(self, command: str, status: int = 0, **env: str) -> str:
        """The output of a shell command that is run beside the app."""
        done = subprocess.run(
            command,
            shell=True,
            cwd=self._root,
            env=self._env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, f"It exited with {done.returncode}:\n{done.stdout}"
        return done.stdout

    def stop(self) -> None:
        for process in reversed(self._processes):
            for sent in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, sent)
                    process.wait(5)
        if self._stop:
            self._spawn(self._stop).wait()

    def _spawn(self, command: str, **env: str) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=self._root,
                env=self._env | env,
                stdin=subprocess.PIPE if env else subprocess.DEVNULL,  # a server may need it open
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def _failed(self, what: str) -> str:
        return f"{what}:\n{self._log.read_text(errors='replace')[-4000:]}"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_ready(port: int, path: str | None) -> bool:
    try:
        socket.create_connection(("localhost", port), 5).close()
        if path:
            url = f"http://localhost:{port}/{path.lstrip('/')}"
            build_opener(ProxyHandler({})).open(url, timeout=5).close()
    except OSError as error:
        return isinstance(error, HTTPError) and error.code < 500
    return True
