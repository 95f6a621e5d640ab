"""Acting as a GitHub App, with tokens narrowed to one repository."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Literal

from githubkit import AppAuthStrategy, TokenAuthStrategy, UnauthAuthStrategy

from ghapp.github.client import PUBLIC_API, Api, Audit, GitHubError, Timeouts
from ghapp.github.repository import Repository

Purpose = Literal["publish", "fetch", "deployments"]

PERMISSIONS: dict[Purpose, dict[str, str]] = {
    "publish": {"checks": "write", "contents": "write", "pull_requests": "write"},
    "fetch": {"contents": "read"},
    "deployments": {"deployments": "read"},
}
REUSE = timedelta(minutes=10)
"""How long a token is used. It lasts an hour, unless it is revoked."""


class App:
    def __init__(
        self,
        app_id: int | str,
        private_key: str,
        url: str = PUBLIC_API,
        timeouts: Timeouts | None = None,
    ) -> None:
        self.api = Api.connect(AppAuthStrategy(app_id, private_key), url, timeouts=timeouts)
        """Signed as the App itself, for the routes below `/app`."""
        self._unsigned = Api.connect(UnauthAuthStrategy(), url, timeouts=timeouts)
        self._tokens: dict[tuple[int, str, Purpose], tuple[str, datetime]] = {}

    def repository(
        self, installation: int, name: str, audit: Audit | None = None, purpose: Purpose = "publish"
    ) -> Repository:
        """`owner/name`, through a token that reaches nothing else and is renewed as it expires."""
        token = partial(self._token, installation, name, purpose)
        return Repository(replace(self._unsigned, audit=audit, token=token), name)

    async def fetch_token(self, installation: int, name: str) -> str:
        """A token for git, which can only read this one repository."""
        return await self._token(installation, name, "fetch")

    async def login(self) -> str:
        """The name under which the App writes."""
        return f"{(await self.api.get('/app'))['slug']}[bot]"

    async def owner(self) -> str | None:
        """The account that owns the App, or None if an enterprise does."""
        login: str | None = ((await self.api.get("/app")).get("owner") or {}).get("login")
        return login

    async def describe(self, installation: int, repository: int) -> dict[str, Any] | None:
        """A repository as it is now, by its id, or None if the App is not installed there."""
        try:
            reply = await self._new_token(
                installation, repository_ids=[repository], permissions={"metadata": "read"}
            )
        except GitHubError as error:
            if error.status in (404, 422):
                return None
            raise
        return dict(next(iter(reply.get("repositories", [])), {}))

    async def _token(self, installation: int, name: str, purpose: Purpose) -> str:
        """Return a token for one repository and purpose, which is reused until it expires.

        We ask for tokens ourselves: githubkit fails on a reply that its models do not fit.
        """
        key, now = (installation, name, purpose), datetime.now(UTC)
        if key not in self._tokens or self._tokens[key][1] < now:
            reply = await self._new_token(
                installation,
                repositories=[name.partition("/")[2]],
                permissions=PERMISSIONS[purpose],
            )
            await self._wait_until_known(reply["token"], name)
            expires = datetime.fromisoformat(reply["expires_at"]) - timedelta(minutes=1)
            self._tokens[key] = reply["token"], min(expires, now + REUSE)
        return self._tokens[key][0]

    async def _new_token(self, installation: int, **narrowed: object) -> Any:
        path = f"/app/installations/{installation}/access_tokens"
        return await self.api.write("POST", path, narrowed, "get a token")

    async def _wait_until_known(self, token: str, name: str) -> None:
        """Wait until GitHub accepts a token.

        For some seconds GitHub may refuse a new token, even with a 404 that looks final.
        """
        api = replace(self._unsigned, kit=self._unsigned.kit.with_auth(TokenAuthStrategy(token)))

        async def try_it() -> None:
            try:
                await api.request("GET", f"/repos/{name}")
            except GitHubError as error:
                error.transient |= error.status in (401, 403, 404)
                raise

        await api.retrying(try_it)
