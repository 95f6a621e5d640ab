"""Runs the repository's commands on this machine, as the user."""

import asyncio
import http.client
import os
import socket
import ssl
import uuid
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from runner.app.process import MARK, end_processes, without_repository
from runner.app.scratch import OF_COMMANDS, note_session, note_stop, temporary_folder

_given_ports: deque[int] = deque(maxlen=256)


@dataclass(frozen=True)
class LocalHost:
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    secrets: Mapping[str, str] = field(default_factory=dict)
    environ: Mapping[str, str] | None = None
    """The environment of the commands, if it is not `variables`."""

    @asynccontextmanager
    async def box(self, checkout: Path) -> AsyncIterator["LocalBox"]:
        with temporary_folder(OF_COMMANDS) as folder:
            port, data = free_port(), folder / "data"
            data.mkdir()
            environ = self.variables if self.environ is None else self.environ
            env = without_repository(environ) | {"PORT": str(port), "INTENTLY_DATA": str(data)}
            try:
                yield LocalBox(checkout, port, env, folder)
            except asyncio.CancelledError:
                # That may have cut a start or a stop short. Without the folder, no sweep finds it.
                end_processes(str(folder), ())
                raise


@dataclass(frozen=True)
class LocalBox:
    checkout: Path
    port: int
    env: Mapping[str, str]
    folder: Path
    proxy: str | None = None

    async def spawn(
        self, command: str, log: Path, env: Mapping[str, str], *, online: bool = False
    ) -> "LocalProcess":
        mark = f"{self.folder}/{uuid.uuid4().hex}"
        with log.open("ab") as output:
            process = await asyncio.create_subprocess_shell(
                command,
                cwd=self.checkout,
                env={"PYTHONUNBUFFERED": "1", **self.env, **env, MARK: mark},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        note_session(self.folder, process.pid)
        return LocalProcess(process, mark)

    def run_if_killed(self, command: str, env: Mapping[str, str]) -> None:
        """Have `command` run if this process is killed before the box is closed."""
        note_stop(self.folder, command, self.checkout, {**self.env, **env})

    async def listens(self, port: int) -> bool:
        return await asyncio.to_thread(_listens, port)

    async def status(
        self, url: str, headers: Mapping[str, str], *, seconds: float, self_signed: bool
    ) -> int | None:
        return await asyncio.to_thread(_status, url, headers, seconds, self_signed)

    async def host_name(self) -> str:
        """`localhost`, unless the app listens on `::1` alone and /etc/hosts does not list that."""
        try:
            (await asyncio.to_thread(socket.create_connection, ("localhost", self.port), 1)).close()
        except OSError as error:
            return "[::1]" if isinstance(error, ConnectionRefusedError) else "localhost"
        return "localhost"

    async def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        return socket.socket(family)


@dataclass(frozen=True)
class LocalProcess:
    process: asyncio.subprocess.Process
    mark: str

    @property
    def returncode(self) -> int | None:
        return self.process.returncode

    async def wait(self) -> int:
        return await self.process.wait()

    async def stop(self) -> None:
        await asyncio.to_thread(end_processes, self.mark, {self.process.pid})
        await self.process.wait()


def free_port() -> int:
    """A port that is free, and that no app which is still starting has been given."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = int(probe.getsockname()[1])
        if port not in _given_ports:
            _given_ports.append(port)
            return port


def _connect(host: str, port: int, seconds: float) -> socket.socket:
    """Connect to a port.

    Like a browser, this takes `localhost` to be `::1` too, whatever /etc/hosts says.
    """
    if host != "localhost":
        return socket.create_connection((host, port), seconds)
    try:
        return socket.create_connection(("127.0.0.1", port), seconds)
    except ConnectionRefusedError:
        return socket.create_connection(("::1", port), seconds)


def _listens(port: int) -> bool:
    try:
        _connect("localhost", port, 1).close()
    except OSError as error:
        return isinstance(error, TimeoutError)  # a busy app lets a connection wait
    return True


def _status(url: str, headers: Mapping[str, str], seconds: float, self_signed: bool) -> int | None:
    try:
        parts = urlsplit(url)
        host, is_secure = parts.hostname or "", parts.scheme == "https"
        address = parts.netloc.rpartition("@")[2]
        with closing(http.client.HTTPConnection(address)) as connection:
            connection.sock = _connect(host, parts.port or (443 if is_secure else 80), seconds)
            if is_secure:
                connection.sock = _tls(self_signed).wrap_socket(
                    connection.sock, server_hostname=host
                )
            path = parts._replace(scheme="", netloc="").geturl() or "/"
            connection.request("GET", path, headers=dict(headers))
            return connection.getresponse().status
    except (OSError, ValueError, http.client.HTTPException):
        return None


def _tls(self_signed: bool) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if self_signed:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
