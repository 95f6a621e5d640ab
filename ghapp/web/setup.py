"""Creates the GitHub App from a manifest, and says what to do once it is installed.

Set-up is open only while there is no App, and only to whoever can read the token in the log.
"""

import hmac
import json
import os
import posixpath
import re
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse, Response
from githubkit import UnauthAuthStrategy

from ghapp.config import Config
from ghapp.github import Api, GitHubError
from ghapp.publish.subject import check_name
from ghapp.web.app import new_app
from ghapp.web.pages import Site, page

PERMISSIONS = {
    "checks": "write",
    "contents": "write",
    "pull_requests": "write",
    "deployments": "read",
    "merge_queues": "read",
    "metadata": "read",
}
EVENTS = [
    "pull_request",
    "push",
    "merge_group",
    "deployment_status",
    "check_run",
    "check_suite",
    "repository",
]

router = APIRouter()


@router.get("/setup/done")
def installed(request: Request, service: Site) -> Response:
    """Show the next steps to whoever has installed the App. It needs no sign-in."""
    return _next_steps(request, service.config)


def _next_steps(request: Request, config: Config) -> Response:
    check = check_name(posixpath.dirname(config.config))
    return page(request, "installed", config=config.config, check=check)


def manifest(url: str, public: bool) -> dict[str, Any]:
    return {
        "name": f"intently-{secrets.token_hex(3)}",  # names are unique; GitHub lets them edit it
        "url": url,
        "public": public,
        "hook_attributes": {"url": f"{url}/webhook"},
        "redirect_url": f"{url}/setup/callback",
        "setup_url": f"{url}/setup/done",
        "callback_urls": [f"{url}/login/callback"],
        "default_permissions": PERMISSIONS,
        "default_events": EVENTS,
    }


def setup_app(config: Config, token: str, done: Callable[[], None]) -> FastAPI:
    app = new_app()

    def admit(request: Request, state: str) -> str:
        """Refuse a stranger, and return the service's public address."""
        if config.credentials_file.exists():
            raise HTTPException(404, "Set-up is finished.")
        if not hmac.compare_digest(state.encode(), token.encode()):
            raise HTTPException(403, "Open the set-up link that the service wrote to its log.")
        return config.url or str(request.base_url).rstrip("/")

    @app.get("/healthz")
    def health() -> dict[str, str]:
        return {"status": "waiting for set-up"}

    @app.get("/")
    @app.get("/setup")
    def choose(request: Request, state: str = "") -> Response:
        return page(request, "setup", url=admit(request, state), state=state, manifest=None)

    @app.get("/setup/create")
    def confirm(
        request: Request, state: str = "", organization: str = "", public: bool = False
    ) -> Response:
        url, organization = admit(request, state), organization.strip().removeprefix("@")
        if not re.fullmatch(r"[\w-]*", organization):
            raise HTTPException(400, "Give the organization's name as it is in its address.")
        owner = f"/organizations/{organization}" if organization else ""
        action = f"{config.github_site}{owner}/settings/apps/new?state={token}"
        facts = {"url": url, "state": token, "organization": organization, "action": action}
        return page(request, "setup", manifest=manifest(url, public), **facts)

    @app.get("/setup/callback")
    async def callback(request: Request, state: str = "", code: str = "") -> Response:
        url = admit(request, state)
        api = Api.connect(UnauthAuthStrategy(), config.github_url)
        path = f"/app-manifests/{quote(code, safe='')}/conversions"
        try:
            made = await api.write("POST", path, None, "create the App")
        except GitHubError as error:
            raise HTTPException(502, f"{error}. Open the set-up link again.") from None
        _save(config, url, made)
        done()
        return RedirectResponse(f"{made['html_url']}/installations/new", 303)

    @app.get("/setup/done")
    def installed_early(request: Request) -> Response:
        """Answer a browser that is back before this server has made way for the service."""
        if not config.credentials_file.exists():
            raise HTTPException(404, "There is no App yet.")
        return _next_steps(request, config)

    return app


def _save(config: Config, url: str, made: dict[str, Any]) -> None:
    app = {name: made[name] for name in ("webhook_secret", "client_id", "client_secret")}
    app |= {"app_id": str(made["id"]), "private_key": made["pem"], "url": url}
    descriptor = os.open(config.credentials_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "w") as file:
        json.dump({"version": 1, "app": app}, file, indent=2)
