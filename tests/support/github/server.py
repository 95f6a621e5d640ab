"""GitHub itself: its App, tokens, repositories and front door."""

import hmac
import itertools
import json
import pkgutil
import secrets
import time
import uuid
from importlib import import_module

import httpx

from tests.support.github import auth, routes, spec
from tests.support.github.repo import Repo
from tests.support.github.routing import NOT_FOUND, ROUTES
from tests.support.standin import Reply, StandIn

API = "/api/v3"  # as on GitHub Enterprise Server, so that a base URL's path is always exercised

for _module in pkgutil.iter_modules(routes.__path__):
    import_module(f"{routes.__name__}.{_module.name}")


class GitHub(StandIn):
    app_id = 4242
    installation_id = 77
    bot = "intently[bot]"
    webhook_secret = "a secret that the two sides share"

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.url = self.origin + API
        self.repos: dict[str, Repo] = {}
        self.grants: dict[str, auth.Grant] = {}
        self.app_permissions = dict(auth.APP_PERMISSIONS)
        self.installed = True
        self.owner = "acme"
        self.token_lag: list[int] = []
        """The statuses with which each new installation token is refused at first."""
        self.pulls_expected = False
        self.ids = itertools.count(1000)

    @property
    def private_key(self) -> str:
        return auth.app_pem()

    @property
    def writes(self) -> list[str]:
        """Every attempt to change a repository, such as "POST pulls"."""
        return [
            f"{request.method} {request.path.split('/', 6)[6]}"
            for request in self.requests
            if request.method != "GET" and request.path.startswith(f"{API}/repos/")
        ]

    def create_repo(self, name="acme/shop", files=None, *, private=True) -> Repo:
        """`files`, a folder or a map from path to content, are the first commit on `main`."""
        repo = self.repos[name] = Repo(self, name, private)
        if files is not None:
            repo.commit("main", files)
        return repo

    def installation_event(self, *repos, added=False) -> tuple[str, dict]:
        """The name and payload of a delivery, which describes each repository only in part."""
        listed = [
            {k: repo.json()[k] for k in ("id", "name", "full_name", "private")} for repo in repos
        ]
        payload = {"installation": {"id": self.installation_id}}
        if added:
            lists = {"repositories_added": listed, "repositories_removed": []}
            return "installation_repositories", payload | {"action": "added", **lists}
        return "installation", payload | {"action": "created", "repositories": listed}

    def token(self, login="github-actions[bot]", repositories=None, **permissions) -> str:
        token = f"ghs_{self.app_id}_{secrets.token_urlsafe(40)}"
        self.grants[token] = auth.Grant(login, permissions, repositories)
        return token

    def expect_pulls(self):
        """From now on, the product may push its own branches and open pull requests."""
        self.pulls_expected = True

    def limit_rate(self, pattern="", *, seconds=0, secondary=True, times=1):
        if secondary:
            message, headers = "You have exceeded a secondary rate limit", {"Retry-After": seconds}
        else:
            reset = int(time.time()) + seconds
            message = "API rate limit exceeded"
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
        self.fail(pattern, 403, times=times, body={"message": message}, headers=headers)

    def signed(self, event, payload, delivery=None) -> tuple[bytes, dict]:
        """The body and headers of a webhook delivery."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        digest = hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest()
        return body, {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={digest}",
        }

    def deliver(self, url, event, payload, delivery=None) -> httpx.Response:
        body, headers = self.signed(event, payload, delivery)
        return httpx.post(url, content=body, headers=headers, timeout=30, verify=False)

    def answer(self, request):
        api = request.path.startswith(API + "/")
        line = f"{request.method} {request.path.removeprefix(API)}"
        for route in ROUTES:
            if route.api == api and (arguments := route.match(line)) is not None:
                with self.lock:
                    reply = self._enter(route, request, arguments)
                return reply if isinstance(reply, Reply) else Reply(200, reply)
        # Merging, reviewing and auto-merge (GraphQL) have no route, and so end here.
        return self.violation(request, "nothing expects this request", 404)

    def _enter(self, route, request, arguments):
        if route.api and (why := spec.complaint(route.operation, request.json)):
            raise self.violation(request, why)
        if route.needs == "app":
            auth.verify_app(request, self.app_id)
        elif route.needs:
            request.grant = self.grant_of(request)
        if "owner" in arguments:
            name = f"{arguments.pop('owner')}/{arguments['repo']}"
            arguments["repo"] = self._repo(name, route.needs, request)
        if route.needs in ("contents:write", "pull_requests:write") and not self.pulls_expected:
            raise self.violation(request, "this test did not call github.expect_pulls()")
        return route.handle(self, request, **arguments)

    def grant_of(self, request) -> auth.Grant:
        grant = self.grants.get(auth.credential(request))
        if not grant or grant.expires < time.time():
            challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
            raise Reply(401, {"message": "Bad credentials"}, challenge)
        if grant.refusals:
            raise Reply(grant.refusals.pop(0), {"message": "This token is too new"})
        return grant

    def _repo(self, name, needs, request) -> Repo:
        repo = self.repos.get(name)
        if not repo:
            raise Reply(404, NOT_FOUND)
        if needs and ":" in needs:
            if repo.private and not request.grant.reaches(name):
                raise Reply(404, NOT_FOUND)
            allowed = request.grant.reaches(name) and request.grant.allows(needs)
            if not allowed and (repo.private or needs.endswith(":write")):
                accepted = {"X-Accepted-GitHub-Permissions": needs.replace(":", "=")}
                raise Reply(403, {"message": "Resource not accessible by integration"}, accepted)
        return repo
