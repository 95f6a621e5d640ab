"""The App, its installation and its tokens."""

import time

from tests.support.github.auth import Grant
from tests.support.github.routing import NOT_FOUND, page, route
from tests.support.standin import Reply


def _installation(github):
    if not github.installed:
        raise Reply(404, NOT_FOUND)
    return {"id": github.installation_id, "permissions": github.app_permissions}


@route("GET /app", "app")
def app(github, request):
    slug = github.bot.removesuffix("[bot]")
    return {
        "id": github.app_id,
        "slug": slug,
        "name": slug,
        "owner": {"login": github.owner},
        "html_url": f"{github.origin}/apps/{slug}",
        "permissions": github.app_permissions,
    }


@route("GET /app/installations", "app")
def installations(github, request):
    return page(github, request, [_installation(github)] if github.installed else [])


@route("GET /repos/{owner}/{repo}/installation", "app")
def installation(github, request, repo):
    return _installation(github)


@route("POST /app/installations/{installation_id}/access_tokens", "app")
def access_token(github, request, installation_id):
    if int(installation_id) != _installation(github)["id"]:
        return Reply(404, NOT_FOUND)
    permissions = request.json.get("permissions") or github.app_permissions
    granted = Grant(github.bot, github.app_permissions)
    if not all(granted.allows(f"{name}:{level}") for name, level in permissions.items()):
        message = "The permissions requested are not granted to this installation."
        return Reply(422, {"message": message})
    asked = request.json.get("repositories", []) + request.json.get("repository_ids", [])
    names = [n for n, repo in github.repos.items() if {repo.id, n.split("/")[1]} & set(asked)]
    if len(names) < len(asked):
        return Reply(422, {"message": "There is at least one repository that does not exist"})
    token = github.token(github.bot, names or None, **permissions)
    expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(github.grants[token].expires))
    github.grants[token].refusals = list(github.token_lag)
    reply = {"token": token, "expires_at": expires, "permissions": permissions}
    if names:  # with fewer fields than githubkit's model requires, as an older server has
        reply["repositories"] = [github.repos[name].json() for name in names]
    return Reply(201, reply)


@route("GET /installation/repositories", "token")
def repositories(github, request):
    reached = [repo.json() for name, repo in github.repos.items() if request.grant.reaches(name)]
    return page(github, request, reached, "repositories")


@route("GET /repos/{owner}/{repo}", "metadata:read")
def repository(github, request, repo):
    return repo.json()
