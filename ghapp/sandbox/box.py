"""One copy of the app: one bubblewrap, with a network and a process table of its own."""

import asyncio
import shutil
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from ghapp.sandbox import proxies
from ghapp.sandbox.command import Channel, Command, Output, socket_pair
from ghapp.sandbox.limits import Limits, first_breach
from ghapp.sandbox.network import Network, Zone, connect_outside, is_localhost
from ghapp.sandbox.probe import http_status
from ghapp.sandbox.proxies import PageProxy
from runner.errors import UserError

PORT = 24680  # always free, since nothing else is on the box's network
APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_PROFILE = Path(__file__).with_name("intently.apparmor")
OR_OFF = "or set INTENTLY_SANDBOX=off if you trust everyone who can push"


class SandboxBox:
    port = PORT
    proxy: str | None = None

    def __init__(
        self, channel: Channel, env: Mapping[str, str], network: Network, limits: Limits
    ) -> None:
        self._channel = channel
        self._env = {**env, "PORT": str(PORT)}
        self._network = network
        self._limits = limits
        self._commands: list[Command] = []
        self._cleanup = AsyncExitStack()

    async def spawn(
        self, command: str, log: Path, env: Mapping[str, str], *, online: bool = False
    ) -> Command:
        process = Command(self._channel, Output(log, self._limits.output_bytes))
        self._cleanup.callback(process.output.close)
        self._commands.append(process)
        proxy = (
            await self._proxy_variables(process, online) if online or self._network.allowed else {}
        )
        await process.start(command, {**env, **self._env, **proxy})
        return process

    async def status(
        self,
        url: str,
        headers: Mapping[str, str],
        *,
        seconds: float = 10,
        self_signed: bool = False,
    ) -> int | None:
        return await http_status(self._dial_for_page, url, headers, seconds, self_signed)

    async def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        return await self._channel.new_socket(family)

    async def listens(self, port: int | None = None) -> bool:
        try:
            (await self._channel.connect(port or self.port)).close()
        except OSError:
            return False
        return True

    async def _dial_for_page(self, host: str, port: int) -> socket.socket:
        nearest = self._network.nearest(host, port)
        if is_localhost(host) and (nearest or Zone.PUBLIC) < Zone.THIS_MACHINE:
            return await self._channel.connect(port)
        return await connect_outside(host, port, nearest)

    async def _dial_for_command(
        self, process: Command, online: bool, host: str, port: int
    ) -> socket.socket:
        nearest = self._network.nearest(host, port)
        if nearest is None and online and process.returncode is None:
            nearest = Zone.PUBLIC
        try:
            return await connect_outside(host, port, nearest)
        except PermissionError as refusal:
            process.output.write(f"intently: {refusal}\n".encode())
            raise

    async def _proxy_variables(self, process: Command, online: bool) -> dict[str, str]:
        handler = partial(proxies.http, partial(self._dial_for_command, process, online))
        try:
            listener = await self._channel.new_socket()
            listener.bind(("127.0.0.1", 0))
        except OSError:  # the box has ended, and starting the command will say so
            return {}
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._cleanup.callback((await proxies.Proxy.start(handler, listener)).close)
        env = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
        return env | {name.upper(): value for name, value in env.items()}

    async def _enforce(self, pid: int, folders: Sequence[Path]) -> None:
        limit = await first_breach(pid, folders, self._limits)
        for command in self._commands:
            if command.returncode is None:
                command.output.note(f"stopped, because it went over the limit of {limit}")
        self._channel.close()

    async def _end(self, sandbox: asyncio.subprocess.Process) -> None:
        self._channel.close()
        await sandbox.communicate()
        for command in self._commands:
            await command.wait()


@asynccontextmanager
async def open_box(
    arguments: Sequence[str],
    env: Mapping[str, str],
    writable: Sequence[Path],
    network: Network,
    limits: Limits,
    pages: PageProxy,
) -> AsyncIterator[SandboxBox]:
    sandbox, channel = await _start(arguments)
    box = SandboxBox(channel, env, network, limits)
    async with box._cleanup:
        guard = asyncio.create_task(box._enforce(sandbox.pid, writable))
        try:
            box.proxy = await box._cleanup.enter_async_context(pages.leading_to(box._dial_for_page))
            yield box
        finally:
            guard.cancel()
            await box._end(sandbox)


def find_bubblewrap() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise UserError(f"There is no sandbox: install bubblewrap 0.8 or later, {OR_OFF}")


async def _start(arguments: Sequence[str]) -> tuple[asyncio.subprocess.Process, Channel]:
    program = find_bubblewrap()
    ours, theirs = socket_pair()
    with theirs:
        sandbox = await asyncio.create_subprocess_exec(
            program,
            *arguments,
            env={},
            stdin=theirs.fileno(),
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
    channel = Channel(ours)
    try:
        (await channel.new_socket()).close()
    except OSError:
        channel.close()
        said = (await sandbox.communicate())[1].decode(errors="replace").strip()
        raise UserError(f"The sandbox does not start ({said}). {_advice()}") from None
    return sandbox, channel


def _advice() -> str:
    if APPARMOR_RESTRICTION.exists() and APPARMOR_RESTRICTION.read_text().strip() == "1":
        return (
            f"AppArmor restricts user namespaces here. Copy {APPARMOR_PROFILE} to the host's"
            " /etc/apparmor.d/intently and load it with `apparmor_parser --replace`. Then set"
            " APPARMOR_PROFILE=intently in Compose's .env, or start with `aa-exec -p intently`"
        )
    return f"Allow unprivileged user namespaces, {OR_OFF}"
