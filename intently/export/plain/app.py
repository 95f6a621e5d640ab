"""The checks that Playwright lacks. Each waits until it holds."""

import json
import re
import secrets
import string
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl

from playwright.sync_api import Locator, Page, Request, Route, expect

from .matching import (
    Untyped,
    check_output,
    has_fields,
    is_route,
    like,
    match_address,
    named,
    phrase,
)
from .server import Server
from .visit import Visit

SESSION_HEADERS = ("authorization", "x-csrf-token", "x-csrftoken", "x-xsrf-token")
REPEAT_SECONDS = 0.6
"""How long a request is given to be sent a second time."""


class App(Visit):
    def __init__(self, page: Page, server: Server, timeout: float) -> None:
        super().__init__(page, server.url, timeout)
        unique = "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))
        self.values = SimpleNamespace(unique=unique)
        self._server = server
        self._session: dict[str, str] = {}
        self.context.on("request", self._note_session)
        if server.headers:
            self.context.route(self._is_own, self._add_headers)

    def sees(self, text: str, within: Locator | None = None, *, capture: bool = False) -> str:
        """Check for whole words in any frame. With `capture`, return what stands at the `*`."""

        def check() -> str:
            shown = self._text(phrase(text, capture=capture), within)
            found = phrase(text, capture=capture).search(shown)
            assert found, f"{text!r} is not visible in {shown[:1000]!r}"
            if not capture:
                return text
            return found[1].rstrip(".,;:!?") if text.endswith("*") else found[1]

        return self.eventually(check)

    def sees_no(self, text: str, within: Locator | None = None) -> None:
        """Check that a text is absent, once the page has the answers that it asked for."""

        def check() -> None:
            self.await_answers()
            assert not phrase(text).search(self._text(phrase(text), within)), f"{text!r} is visible"

        self.eventually(check)

    def is_at(self, address: str) -> str:
        """Check the address, and return what stands at its `*`."""

        def check() -> str:
            found = match_address(address, self.page.url, self._server.url)
            assert found, f"The address is {self.page.url}, not {address}"
            return "".join(found.groups()[:1])

        return self.eventually(check)

    def elements(self, name: str, *roles: Any, within: Locator | None = None) -> Locator:
        """All that is visible and has this whole name, in one of these roles if any are given."""
        page, wanted = self.page, named(name)
        ways = [page.get_by_role(role, name=wanted if name else None) for role in roles]
        found, *others = ways or [page.get_by_text(wanted), page.get_by_label(wanted)]
        for other in others:
            found = found.or_(other)
        return (within or page.frame_locator()).locator(found).visible

    def counts(self, found: Locator, count: int, within: Locator | None = None) -> None:
        self.await_answers()
        if within:
            expect(within).not_to_have_count(0)
        expect(found).to_have_count(count)

    def was_asked(self, text: str = "") -> None:
        def check() -> None:
            assert any(map(phrase(text).search, self.dialogs)), f"The dialogs were {self.dialogs}"

        self.eventually(check)

    def downloaded(self, name: str, **expected: str) -> None:
        def check() -> Path:
            names = {each.suggested_filename: each for each in self.downloads}
            found = list(filter(like(name, re.IGNORECASE).match, names))
            assert found, f"The downloads were {list(names)}"
            return names[found[-1]].path()

        check_output(self.eventually(check).read_text(errors="replace"), **expected)

    def holds(self, checks: Callable[[], object]) -> bool:
        """Whether the checks hold at one look, once the page has its answers."""
        self.await_answers()
        with self.waiting(0.2):
            return _passes(checks)

    def appears(self, target: Locator) -> bool:
        return _passes(expect(target).to_be_visible)

    def run(self, command: str, status: int = 0, **env: str) -> str:
        self.settle()
        return self._server.run(command, status, **env)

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
        """Call the API with the page's session. A GET is repeated until its checks hold."""
        url = self.address(path)

        def once() -> None:
            own = self._session | self._server.headers if self._is_own(url) else {}
            answer = self.context.request.fetch(
                url, method=method, data=body, headers=own | (headers or {}), max_redirects=0
            )
            assert answer.status == status if status else answer.ok, f"It got {answer.status}"
            check_output(answer.text(), **expected)

        self.settle()
        return self.eventually(once) if method == "GET" else once()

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

        self.context.route("**/*", answer)

    def made(self, *expected: dict[str, Any]) -> None:
        """Check the requests since the last action: in this order, each once or `count` times."""

        def check() -> None:
            self.await_answers(REPEAT_SECONDS)
            after, made = -1, list(enumerate(self.requests))
            for wanted in expected:
                found = [i for i, each in made if _is(each, wanted, self._server.url)]
                assert len(found) == wanted.get("count", 1), f"{wanted} was made {len(found)} times"
                assert min(found, default=after) >= after, f"{wanted} was made too early"
                after = max([after, *found])

        self.eventually(check)

    def _is_own(self, url: str) -> bool:
        return url.split("/")[:3] == self._server.url.split("/")[:3]

    def _note_session(self, request: Request) -> None:
        if self._is_own(request.url):
            self._session |= {k: v for k, v in request.headers.items() if k in SESSION_HEADERS}

    def _add_headers(self, caught: Route) -> None:
        """Add `app.headers`, in such a way that they cannot follow a redirect to another site."""
        headers = caught.request.headers | self._server.headers
        caught.fulfill(response=caught.fetch(headers=headers, max_redirects=0))

    def _text(self, sought: re.Pattern[str], within: Locator | None) -> str:
        """The visible text. That of a shadow root is not part of its host's, so it is added."""
        frames = (
            f for f in self.page.frames if not f.parent_frame or f.frame_element().is_visible()
        )
        places = [within] if within else [frame.locator("body") for frame in frames]
        texts = [text for place in places for text in place.all_inner_texts()]
        assert texts, f"Nothing matches {within}"
        for place in places:
            texts += place.get_by_text(sought).visible.all_inner_texts()
        return "\n".join(texts)


def _passes(check: Callable[[], object]) -> bool:
    try:
        check()
    except AssertionError:
        return False
    return True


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
