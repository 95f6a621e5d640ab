"""Acting as a GitHub App, with tokens narrowed to one repository."""

from typing import TYPE_CHECKING

from githubkit import AppAuthStrategy

from ghapp.github.client import PUBLIC_API, Api, Audit, Timeouts
from ghapp.github.repository import Repository

if TYPE_CHECKING:
    from githubkit_schemas.latest.types import AppPermissionsType

PUBLISHING: "AppPermissionsType" = {
    "checks": "write",
    "contents": "write",
    "pull_requests": "write",
}


class App:
    def __init__(
        self,
        app_id: int | str,
        private_key: str,
        url: str = PUBLIC_API,
        timeouts: Timeouts | None = None,
    ) -> None:
        self._auth = AppAuthStrategy(app_id, private_key)
        self.api = Api.connect(self._auth, url, timeouts=timeouts)
        """Signed as the App itself, for the routes below `/app`."""

    def repository(
        self,
        installation: int,
        name: str,
        audit: Audit | None = None,
        permissions: "AppPermissionsType" = PUBLISHING,
    ) -> Repository:
        """`owner/name`, through a token that reaches nothing else and is renewed as it expires."""
        auth = self._auth.as_installation(
            installation, repositories=[name.partition("/")[2]], permissions=permissions
        )
        return Repository(Api(self.api.kit.with_auth(auth), self.api.timeouts, audit), name)

    async def login(self) -> str:
        """The name under which the App writes."""
        return f"{(await self.api.get('/app'))['slug']}[bot]"

    async def fetch_token(self, installation: int, name: str) -> str:
        """A token for git, which can only read this one repository."""
        narrowed = {"repositories": [name.partition("/")[2]], "permissions": {"contents": "read"}}
        path = f"/app/installations/{installation}/access_tokens"
        token: str = (await self.api.write("POST", path, narrowed, "get a token"))["token"]
        return token
