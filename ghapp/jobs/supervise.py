"""Starts the child process for an order, holds it to its limits, and never leaves it behind."""

import asyncio
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import psutil

from ghapp.jobs.order import ChildMessage, JobRequest
from ghapp.sandbox.limits import first_breach
from runner.evidence.redact import Redactor

log = logging.getLogger(__name__)

INHERITED = (
    "PATH HOME LANG LC_* TZ LD_LIBRARY_PATH PYTHON* FONTCONFIG_* PLAYWRIGHT_* SSL_CERT_* "
    "INTENTLY_BROWSER ANTHROPIC_* HTTP_PROXY HTTPS_PROXY NO_PROXY"
)
GRACE_SECONDS = 15
LOGGED_CHARACTERS = 8000


class Stopped(Exception):
    """The child did not finish. The message says why, in words fit for the check."""


async def supervise(
    request: JobRequest, watch: Callable[[list[ChildMessage]], Awaitable[None]]
) -> list[ChildMessage]:
    """`watch` is called twice a second with the news so far, and stops the child by raising."""
    complaints = request.scratch / "stderr"
    with complaints.open("wb") as stderr:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "ghapp.jobs.child"),
            env={**_environment(), "TMPDIR": str(request.scratch)},
            cwd=request.scratch,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,  # so that Ctrl-C reaches it only through us
            limit=1 << 24,
        )
    assert child.stdin
    child.stdin.write(request.model_dump_json().encode() + b"\n")
    news: list[ChildMessage] = []
    # The whole job has room for a browser beside the app, and for both checkouts.
    box = request.limits
    limits = replace(box, memory_mb=2 * box.memory_mb, disk_mb=3 * box.disk_mb, processes=2048)
    breach = asyncio.create_task(first_breach(child.pid, [request.scratch], limits))
    listening = asyncio.create_task(_listen(child, news))
    deadline = asyncio.get_running_loop().time() + request.seconds
    try:
        while not (await asyncio.wait([listening], timeout=0.5))[0]:
            if breach.done():
                raise Stopped(f"The run went over the limit of {breach.result()}.")
            if asyncio.get_running_loop().time() > deadline:
                minutes = f"{request.seconds / 60:g} minutes (INTENTLY_JOB_MINUTES)"
                raise Stopped(f"The run went over the limit of {minutes}.")
            await watch(news)
    finally:
        breach.cancel()
        await _dismiss(child)
        listening.cancel()
    if child.returncode:
        said = _last_words(complaints, request.variables.secrets.values())
        log.error("a run's process failed", extra={"status": child.returncode, "stderr": said})
        raise Stopped("intently itself failed. The service's log has the details.")
    return news


def _last_words(file: Path, secrets: Iterable[str]) -> str:
    """Redacted before it is cut: half a secret would no longer be recognised."""
    return Redactor(secrets)(file.read_text(errors="replace"))[-LOGGED_CHARACTERS:]


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatch(name.upper(), pattern) for pattern in INHERITED.split())
    }


async def _listen(child: asyncio.subprocess.Process, news: list[ChildMessage]) -> None:
    assert child.stdout
    async for line in child.stdout:
        news.append(ChildMessage.model_validate_json(line))
    await child.wait()


async def _dismiss(child: asyncio.subprocess.Process) -> None:
    assert child.stdin
    child.stdin.close()
    with suppress(ProcessLookupError):
        child.terminate()  # ends it at once if it has not started anything yet
    try:
        await asyncio.wait_for(child.wait(), GRACE_SECONDS)
    except TimeoutError:
        with suppress(psutil.Error):
            root = psutil.Process(child.pid)
            for process in (*root.children(recursive=True), root):
                with suppress(psutil.Error):
                    process.kill()
        await child.wait()
