"""A sandbox for the browser, which shows a stranger's pages.

Playwright starts a script in place of the browser, and talks to it through inherited pipes. The
sandbox has no network but the proxy for pages. It can read the run's scratch folder, for uploads,
and write only to Playwright's folders for the profile and for downloads.
"""

import asyncio
import os
import shlex
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from ghapp.sandbox.box import find_bubblewrap
from ghapp.sandbox.command import readable
from ghapp.sandbox.host import SandboxHost
from ghapp.sandbox.mounts import browser_sandbox
from ghapp.sandbox.proxies import PORT

_SCRIPT = """\
#!/bin/sh
set -- {command} "$@"
for folder in {temporary}/playwright*/; do
    set -- --bind "$folder" "$folder" "$@"
done
exec {bubblewrap} "$@"
"""


@asynccontextmanager
async def sandboxed_browser(host: SandboxHost, executable: Path) -> AsyncIterator[Path]:
    """Yield a program that starts `executable` in a sandbox."""
    executable = executable.resolve()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=host.scratch)))
        handover = stack.enter_context(_handover_socket(folder / "handover"))
        options, launcher = browser_sandbox(host.view, host.limits, host.scratch, executable)
        # A socket's path may have only 107 bytes, so the sandbox gets a short one.
        options += ["--ro-bind", str(folder / "handover"), "/run/handover"]
        command = ["--remount-ro", "/", *launcher, "/run/handover", str(PORT), str(executable)]
        script = folder / "browser"
        bubblewrap = shlex.join([find_bubblewrap(), *options])
        temporary = shlex.quote(os.environ.get("TMPDIR", "/tmp"))  # where Playwright works
        script.write_text(
            _SCRIPT.format(command=shlex.join(command), temporary=temporary, bubblewrap=bubblewrap)
        )
        script.chmod(0o700)
        serving = asyncio.create_task(_serve_browsers(host, handover))
        try:
            yield script
        finally:
            serving.cancel()
            await asyncio.gather(serving, return_exceptions=True)


def _handover_socket(path: Path) -> socket.socket:
    made = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    folder = os.open(path.parent, os.O_PATH)
    try:
        made.bind(f"/proc/self/fd/{folder}/{path.name}")
    finally:
        os.close(folder)
    return made


async def _serve_browsers(host: SandboxHost, handover: socket.socket) -> None:
    """Serve the proxy in the newest browser's network. One that dies is launched again."""
    with ExitStack() as newest:
        while True:
            await readable(handover)
            _, [fd], _, _ = socket.recv_fds(handover, 16, 1)
            newest.close()
            newest.enter_context(closing(await host.pages.serve(socket.socket(fileno=fd))))
