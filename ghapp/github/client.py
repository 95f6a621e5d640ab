"""Requests to GitHub, with timeouts, bounded retries, named errors and an audit trail."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from typing import Any, Self, TypeVar

import httpx
from githubkit import GitHub, TokenAuthStrategy
from githubkit.auth.base import BaseAuthStrategy
from githubkit.cache import MemCacheStrategy
from githubkit.exception import RateLimitExceeded, RequestError, RequestFailed
from httpx import Response, TransportError
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

T = TypeVar("T")

PUBLIC_API = "https://api.github.com"
# githubkit's typed calls ask for a version that Enterprise Server may not have yet.
VERSION = {"X-GitHub-Api-Version": "2022-11-28"}


class GitHubError(Exception):
    """A request that failed. It is `transient` if the same request may succeed later."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        transient: bool = False,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.transient = transient
        self.retry_after = retry_after
        self.given_up = False

    @classmethod
    def of(cls, error: RequestError[Exception], call: str) -> Self:
        if not isinstance(error, RequestFailed):
            why = str(error.exc) or type(error.exc).__name__
            transient = isinstance(error.exc, TransportError)
            return cls(f"GitHub did not answer {call}: {why}", transient=transient)
        status, said = error.response.status_code, _error_message(error.response.raw_response)
        message = f"GitHub answered {status} to {call}: {said}"
        if isinstance(error, RateLimitExceeded):
            wait = error.retry_after.total_seconds()
            return cls(message, status, transient=True, retry_after=wait)
        if status == 429 or (status == 403 and "rate limit" in said):
            return cls(message, status, transient=True, retry_after=60)
        return cls(message, status, transient=status >= 500)


def _error_message(response: Response) -> str:
    try:
        body = response.json()
        details = [_detail(e) if isinstance(e, dict) else e for e in body.get("errors", [])]
        return " ".join([body["message"], *details]).strip()
    except (ValueError, KeyError, AttributeError):  # a proxy's page
        return response.reason_phrase


def _detail(error: dict[str, str]) -> str:
    """Describe one entry of `errors`. Most have no message, only a field and a code."""
    return error.get("message") or ": ".join(filter(None, map(error.get, ("field", "code"))))


@dataclass(frozen=True)
class Write:
    """One attempt to change something on GitHub."""

    method: str
    path: str
    what: str
    """Such as "open a pull request from intently/fix-12"."""
    url: str | None = None
    """The page of what was written."""
    error: str | None = None
    """Why it failed. With no answer or a 5xx, the write may have taken effect all the same."""


Audit = Callable[[Write], Awaitable[None]]


@dataclass(frozen=True)
class Timeouts:
    """Bounds, in seconds, on one operation."""

    timeout: float = 30
    attempts: int = 6
    first_wait: float = 1
    total: float = 300


@dataclass(frozen=True)
class Api:
    kit: GitHub[Any]
    timeouts: Timeouts = Timeouts()
    audit: Audit | None = None
    token: Callable[[], Awaitable[str]] | None = None
    """Gives an installation's current token, where `kit` has no credentials of its own."""

    @classmethod
    def connect(
        cls,
        auth: str | BaseAuthStrategy,
        url: str = PUBLIC_API,
        *,
        timeouts: Timeouts | None = None,
        audit: Audit | None = None,
    ) -> Self:
        """Make a client. `auth` is a token, or one of githubkit's strategies."""
        timeouts = timeouts or Timeouts()
        kit = GitHub(
            TokenAuthStrategy(auth) if isinstance(auth, str) else auth,
            base_url=url,
            user_agent="intently",
            timeout=timeouts.timeout,
            ssl_verify=_certificates(),
            auto_retry=False,  # githubkit would send a POST again without looking
            http_cache=False,
            cache_strategy=MemCacheStrategy(),
        )
        return cls(kit, timeouts, audit)

    async def get(self, path: str, **query: str | int) -> Any:
        return (await self.read(path, **query)).json()

    async def find(self, path: str, **query: str | int) -> Any:
        """As `get`, but None where there is no such thing."""
        with _unless_missing():
            return await self.get(path, **query)
        return None

    async def pages(
        self, path: str, key: str | None = None, limit: int = 1000, **query: str | int
    ) -> list[Any]:
        """The first `limit` items of a list, which may be under `key`. A 404 is an empty list."""
        items: list[Any] = []
        with _unless_missing():
            response = await self.read(path, per_page=min(limit, 100), **query)
            items += response.json()[key] if key else response.json()
            while "next" in response.links and len(items) < limit:
                response = await self.read(response.links["next"]["url"])
                items += response.json()[key] if key else response.json()
        return items[:limit]

    async def read(self, path: str, **query: str | int) -> httpx.Response:
        return await self.retrying(lambda: self.request("GET", path, params=query or None))

    async def write(self, method: str, path: str, body: object, what: str) -> Any:
        """Make a write that is harmless to repeat, with retries."""
        return await self.retrying(lambda: self.write_once(method, path, body, what))

    async def write_once(self, method: str, path: str, body: object, what: str) -> Any:
        """Make a write with no retry. To retry it, first look for what it makes."""
        try:
            response = await self.request(method, path, json=body)
        except GitHubError as error:
            if self.audit:
                await self.audit(Write(method, path, what, error=str(error)))
            raise
        answer = response.json() if response.content else {}
        if self.audit:
            await self.audit(Write(method, path, what, answer.get("html_url")))
        return answer

    async def retrying(self, operation: Callable[[], Awaitable[T]]) -> T:
        timeouts = self.timeouts
        backoff = wait_exponential(timeouts.first_wait) + wait_random(0, timeouts.first_wait)

        def wait(state: RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            return max(backoff(state), error.retry_after if isinstance(error, GitHubError) else 0)

        async def attempt() -> T:  # tenacity awaits only what is declared async
            return await operation()

        try:
            return await AsyncRetrying(
                retry=retry_if_exception(_worth_repeating),
                wait=wait,
                stop=stop_after_attempt(timeouts.attempts) | stop_before_delay(timeouts.total),
                reraise=True,
            )(attempt)
        except GitHubError as error:
            error.given_up = True  # or an enclosing `retrying` would multiply the attempts
            raise

    async def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Make one request, with no retry and no entry in the audit trail."""
        signed = {"Authorization": f"Bearer {await self.token()}"} if self.token else {}
        try:
            response = await self.kit.arequest(method, path, headers=VERSION | signed, **options)
        except RequestError as error:
            failure = GitHubError.of(error, f"{method} {path}")
            if self.token and failure.status == 401:  # a new token reaches some servers late
                failure.transient = True
            raise failure from None
        answer: httpx.Response = response.raw_response
        return answer


@contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        if error.status != 404:
            raise


def _worth_repeating(error: BaseException) -> bool:
    return isinstance(error, GitHubError) and error.transient and not error.given_up


@cache
def _certificates() -> SSLContext:
    """Load the certificates once: githubkit makes a new client for each request."""
    return httpx.create_ssl_context()
