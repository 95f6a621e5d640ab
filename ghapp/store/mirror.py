"""This machine's bare copy of a repository. No sandbox sees it, and it holds no credential."""

import asyncio
import fcntl
import os
import shutil
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from ghapp.github import git_credentials
from triage.vcs.git import GitError, Repo

FETCH_SECONDS = 600


class FetchError(Exception):
    pass


@dataclass(frozen=True)
class Mirror:
    path: Path
    url: str
    token: Callable[[], Awaitable[str]]

    async def branch(self, name: str) -> str:
        """Fetch a branch, and return the commit that it is at."""
        # One flat name for each: `a` may be deleted and `a/b` created.
        ref = f"refs/tips/{name.encode().hex()[-200:]}"
        async with self._locked():
            await self._fetch(f"+refs/heads/{name}:{ref}")
            return Repo(self.path).resolve(ref)

    async def commit(self, sha: str) -> None:
        """Fetch a commit unless all of it is here, and keep it for as long as it is in use."""
        git, ref = Repo(self.path), _commit_ref(datetime.now(UTC), sha)
        async with self._locked():
            try:
                whole = ("rev-list", "--quiet", "--objects", sha, "--not", "--all")
                await asyncio.to_thread(git.run, *whole)
                git.run("update-ref", ref, sha)
            except GitError:
                await self._fetch(f"{sha}:{ref}")

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / "used").open("w") as lock:
            while not try_lock(lock.fileno()):
                await asyncio.sleep(0.05)
            if not (self.path / "objects").exists():
                Repo(self.path).run("init", "--bare", "--template=")
            for left_by_a_crash in self.path.glob("refs/*/*.lock"):
                left_by_a_crash.unlink()
            yield

    @retry(
        retry=retry_if_exception_type(FetchError),
        stop=stop_after_attempt(4),
        wait=wait_exponential(0.5),
        reraise=True,
    )
    async def _fetch(self, refspec: str) -> None:
        git = await asyncio.create_subprocess_exec(
            *("git", "-c", "gc.autoDetach=false", "-C", self.path, "fetch", "--quiet"),
            *("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
            *("--", self.url, refspec),
            env={**os.environ, **git_credentials(self.url, await self.token())},
            stdin=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            _, complaint = await asyncio.wait_for(git.communicate(), FETCH_SECONDS)
        except TimeoutError:
            complaint = b"it took too long"
        finally:
            if git.returncode is None:
                os.killpg(git.pid, signal.SIGKILL)
        if git.returncode != 0:
            said = " ".join(complaint.decode(errors="replace").split())
            raise FetchError(f"The commits could not be fetched: {said}")


def try_lock(fd: int) -> bool:
    """Lock a file if it is free. The kernel unlocks it when the process ends."""
    with suppress(BlockingIOError):
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def remove_unused(mirrors: Path, since: datetime) -> None:
    """Remove the copies, and the refs in other copies, that were not used since then."""
    for used in mirrors.glob("*/used"):
        with suppress(OSError, GitError), used.open() as lock:
            if not try_lock(lock.fileno()):
                continue
            if used.stat().st_mtime < since.timestamp():
                shutil.rmtree(used.parent)
                continue
            git = Repo(used.parent)
            for ref in git.line("for-each-ref", "--format=%(refname)", "refs/commits").split():
                if ref < _commit_ref(since, ""):
                    git.run("update-ref", "-d", ref)


def _commit_ref(used: datetime, sha: str) -> str:
    return f"refs/commits/{used:%Y%m%d}-{sha}"
