"""People: their roles, their sign-in, and the App that one of them creates from a manifest."""

import json
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from tests.support.github.auth import Grant
from tests.support.github.routing import NOT_FOUND, page, route
from tests.support.standin import Reply

CLIENT_ID, CLIENT_SECRET = "Iv1.stand-in", "the client's secret"


@dataclass
class People:
    roles: dict[str, dict[str, str]] = field(default_factory=dict)
    """By login, then by repository: `read`, `write` or `admin`."""
    outsiders: set[str] = field(default_factory=set)
    at_the_browser: str = "ada"
    callback_url: str = ""
    manifest: dict | None = None
    codes: dict[str, object] = field(default_factory=dict)


def people(github) -> People:
    return vars(github).setdefault("people", People())


def user_token(github, login) -> str:
    token = f"ghu_{secrets.token_hex(18)}"
    github.grants[token] = Grant(login, {}, list(people(github).roles.get(login, {})))
    return token


def _send_back(github, url, request, stands_for):
    code = secrets.token_hex(10)
    people(github).codes[code] = stands_for
    query = urlencode({"code": code, "state": request.query["state"]})
    return Reply(302, b"", {"Location": f"{url}?{query}"})


@route("GET /repos/{owner}/{repo}/collaborators/{username}/permission", "metadata:read")
def permission(github, request, repo, username):
    return {"permission": people(github).roles.get(username, {}).get(repo.name, "none")}


@route("GET /login/oauth/authorize", api=False)
def authorize(github, request):
    assert request.query["client_id"] == CLIENT_ID
    known = people(github)
    if known.at_the_browser in known.outsiders and not (known.manifest or {}).get("public"):
        return Reply(404, NOT_FOUND)  # only its owner's members can authorize a private App
    return _send_back(github, people(github).callback_url, request, people(github).at_the_browser)


@route("POST /login/oauth/access_token", api=False)
def access_token(github, request):
    form = dict(parse_qsl(request.body.decode()))
    login = people(github).codes.pop(form["code"], None)
    if not login or (form["client_id"], form["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
        return {"error": "bad_verification_code"}  # with a 200, as GitHub does
    return {"access_token": user_token(github, login), "token_type": "bearer"}


@route("GET /user", "token")
def user(github, request):
    return {"login": request.grant.login}


@route("GET /user/installations", "token")
def installations(github, request):
    reached = [{"id": github.installation_id}] if request.grant.repositories else []
    return page(github, request, reached, "installations")


@route("GET /user/installations/{installation_id}/repositories", "token")
def repositories(github, request, installation_id):
    reached = [repo.json() for name, repo in github.repos.items() if request.grant.reaches(name)]
    return page(github, request, reached, "repositories")


@route("POST /settings/apps/new", api=False)
@route("POST /organizations/{organization}/settings/apps/new", api=False)
def register(github, request, organization=None):
    manifest = json.loads(dict(parse_qsl(request.body.decode()))["manifest"])
    return _send_back(github, manifest["redirect_url"], request, manifest)


@route("POST /app-manifests/{code}/conversions")
def convert(github, request, code):
    if not (manifest := people(github).codes.pop(code, None)):
        return Reply(404, NOT_FOUND)
    people(github).manifest, people(github).callback_url = manifest, manifest["callback_urls"][0]
    github.app_permissions = manifest["default_permissions"]
    app = {"id": github.app_id, "html_url": f"{github.origin}/apps/intently"}
    keys = {"pem": github.private_key, "webhook_secret": github.webhook_secret}
    return Reply(201, {**app, **keys, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET})


@route("GET /apps/{slug}/installations/new", api=False)
def install(github, request, slug):
    then = people(github).manifest.get("setup_url", "")
    link = f'<a href="{then}?installation_id={github.installation_id}">Install</a>'
    return Reply(200, f"<link rel=icon href=data:,>{link}".encode(), {"Content-Type": "text/html"})
