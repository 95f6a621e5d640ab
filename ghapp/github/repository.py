"""One repository's checks, pull requests and branches."""

from base64 import b64encode
from urllib.parse import quote

from ghapp.github.api import Api
from ghapp.github.branches import Branches
from ghapp.github.checks import Checks
from ghapp.github.errors import GitHubError
from ghapp.github.models import is_bot
from ghapp.github.pulls import Pulls


class Repository:
    def __init__(self, api: Api, name: str) -> None:
        self.api = api
        self.name = name
        self.path = f"/repos/{name}"
        self.checks = Checks(api, self.path)
        self.pulls = Pulls(api, self.path)
        self.branches = Branches(api, self.path)

    async def is_writer(self, login: str | None) -> bool:
        """Whether `login` is a person, and not a bot, with write access."""
        if not login or is_bot(login):
            return False
        try:
            role = await self.api.get(f"{self.path}/collaborators/{quote(login)}/permission")
        except GitHubError as error:
            if error.transient:
                raise
            return False
        return role["permission"] in ("admin", "write")


def git_credentials(url: str, token: str) -> dict[str, str]:
    """Variables with which git sends `token` to `url` only, with no trace on disk or in `ps`."""
    basic = b64encode(f"x-access-token:{token}".encode()).decode()
    return {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_COUNT": "2",
        # The empty value drops a header that actions/checkout left: GitHub refuses two.
        "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_0": "",
        "GIT_CONFIG_KEY_1": f"http.{url}.extraHeader",
        "GIT_CONFIG_VALUE_1": f"Authorization: Basic {basic}",
    }
