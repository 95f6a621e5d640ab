"""Where the repository's commands run: this machine, or a sandbox that the service supplies."""

import socket
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol


class Process(Protocol):
    @property
    def returncode(self) -> int | None: ...

    async def wait(self) -> int: ...

    async def stop(self) -> None:
        """End the command and everything that it started."""


class Box(Protocol):
    """Where one started app runs. Its commands share a network and a data folder."""

    @property
    def port(self) -> int:
        """The `$PORT` of its commands."""

    @property
    def proxy(self) -> str | None:
        """The proxy through which pages and `call` steps must go, if any."""

    async def spawn(
        self, command: str, log: Path, env: Mapping[str, str], *, online: bool = False
    ) -> Process:
        """Start a shell command in the checkout, with `$PORT`, `$INTENTLY_DATA` and `env`.

        All its output is appended to `log`. `online` asks for access to the internet.
        """

    async def listens(self, port: int) -> bool:
        """Whether anything takes connections on `port`."""

    async def status(
        self, url: str, headers: Mapping[str, str], *, seconds: float, self_signed: bool
    ) -> int | None:
        """The HTTP status at `url`, or None if nothing answers within `seconds`.

        With `self_signed`, any certificate is accepted.
        """

    async def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        """An unbound TCP socket on the network of its commands."""


class Host(Protocol):
    @property
    def variables(self) -> Mapping[str, str]:
        """What `${env.X}` and `${secrets.X}` read."""

    @property
    def secrets(self) -> Mapping[str, str]:
        """Values to keep out of every output, even if no test names them."""

    def box(self, checkout: Path) -> AbstractAsyncContextManager[Box]: ...
