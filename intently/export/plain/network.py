"""Behind the page: calls with its session, mocked routes, and the requests that it made."""

import json
from typing import Any
from urllib.parse import parse_qsl

from playwright.sync_api import Request, Route

from .server import Server
from .visit import Visit
from .words import Untyped, check_output, has_fields, is_route

SESSION_HEADERS = ("authorization", "x-csrf-token", "x-csrftoken", "x-xsrf-token")
REPEAT_SECONDS = 0.6
"""How long a request is given to be sent a second time."""


class Network:
    def __init__(self, visit: Visit, server: Server) -> None:
        self._visit, self._server = visit, server
        self._session: dict[str, str] = {}
        visit.context.on("request", self._note_session)
        if server.headers:
            visit.context.route(self._is_own, self._add_headers)

    def address(self, path: str) -> str:
        whole = path.startswith(("http://", "https://"))
        return path if whole else f"{self._server.url}/{path.lstrip('/')}"

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        headers: dict[str, str] | None = None,
        status: int | None = None,
        **expected: Any,
    ) -> None:
        """A GET is repeated until its checks hold: the app may store things a moment later."""
        url = self.address(path)

        def once() -> None:
            own = self._session | self._server.headers if self._is_own(url) else {}
            answer = self._visit.context.request.fetch(
                url, method=method, data=body, headers=own | (headers or {}), max_redirects=0
            )
            assert answer.status == status if status else answer.ok, f"It got {answer.status}"
            check_output(answer.text(), **expected)

        self._visit.settle()
        return self._visit.eventually(once) if method == "GET" else once()

    def mock(self, route: str, status: int | str = 200, body: Any = "") -> None:
        def answer(caught: Route) -> None:
            if not is_route(route, caught.request.method, caught.request.url, self._server.url):
                caught.fallback()
            elif status == "offline":
                caught.abort("connectionrefused")
            elif isinstance(body, str):
                kind = "text/html" if body.startswith("<") else "text/plain"
                caught.fulfill(status=int(status), body=body, content_type=f"{kind}; charset=utf-8")
            else:
                caught.fulfill(status=int(status), json=body)

        self._visit.context.route("**/*", answer)

    def made(self, *expected: dict[str, Any]) -> None:
        """Since the last action and in this order, each `count` times or else once."""

        def check() -> None:
            self._visit.await_answers(REPEAT_SECONDS)
            after, made = -1, list(enumerate(self._visit.requests))
            for wanted in expected:
                found = [i for i, each in made if _is(each, wanted, self._server.url)]
                assert len(found) == wanted.get("count", 1), f"{wanted} was made {len(found)} times"
                assert min(found, default=after) >= after, f"{wanted} was made too early"
                after = max([after, *found])

        self._visit.eventually(check)

    def _is_own(self, url: str) -> bool:
        return url.split("/")[:3] == self._server.url.split("/")[:3]

    def _note_session(self, request: Request) -> None:
        if self._is_own(request.url):
            self._session |= {k: v for k, v in request.headers.items() if k in SESSION_HEADERS}

    def _add_headers(self, caught: Route) -> None:
        """A redirect is left to the browser, so the headers cannot follow it to another site."""
        headers = caught.request.headers | self._server.headers
        caught.fulfill(response=caught.fetch(headers=headers, max_redirects=0))


def _is(request: Request, wanted: dict[str, Any], app_url: str) -> bool:
    if not is_route(wanted["request"], request.method, request.url, app_url):
        return False
    if "status" in wanted and getattr(request.response(), "status", None) != wanted["status"]:
        return False
    if "body" not in wanted:
        return True
    sent = request.post_data or ""
    if sent[:1] in ("{", "["):
        return has_fields(json.loads(sent), wanted["body"])
    return has_fields({name: Untyped(value) for name, value in parse_qsl(sent)}, wanted["body"])
