"""How much of the machine a sandbox may use.

Control groups need privileges, and a limit on address space breaks Node.js and the JVM. So use
is measured twice a second, and a sandbox that is over a limit is ended.
"""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MB = 1 << 20
SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 4096
    disk_mb: int = 10_240
    processes: int = 512
    output_bytes: int = 20 * MB
    """Of one command."""


async def first_breach(pid: int, folders: Sequence[Path], limits: Limits) -> str:
    """Wait until the processes below `pid` are over a limit, and return its name."""
    next_disk_look = 0.0
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        processes, memory = await asyncio.to_thread(_use, pid)
        if processes > limits.processes:
            return f"{limits.processes} processes"
        if memory > limits.memory_mb * MB:
            return f"{limits.memory_mb} MB of memory (INTENTLY_MEMORY_MB)"
        if (started := time.monotonic()) > next_disk_look:
            if await asyncio.to_thread(_size, folders) > limits.disk_mb * MB:
                return f"{limits.disk_mb} MB of disk (INTENTLY_DISK_MB)"
            # Walking a large node_modules must not take more than a twentieth of a core.
            next_disk_look = time.monotonic() + 20 * (time.monotonic() - started)


def _use(pid: int) -> tuple[int, int]:
    processes: list[psutil.Process] = []
    memory = 0
    with suppress(psutil.Error):
        processes = psutil.Process(pid).children(recursive=True)
    for process in processes:
        with suppress(psutil.Error):
            memory += process.memory_info().rss
    return len(processes), memory


def _size(folders: Sequence[Path]) -> int:
    size = 0
    for folder in folders:
        for parent, _, files in os.walk(folder):
            for name in (".", *files):
                with suppress(OSError):
                    size += os.lstat(f"{parent}/{name}").st_blocks * 512
    return size
