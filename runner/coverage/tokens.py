"""Records the tokens of each test: its pages' tags, classes and ids, and its addresses' segments.

They are written as `table`, `.cart`, `#total` and `/orders`. A style rule or a route can matter
only to a test that has all of the tokens that it names, and this also holds for a new one.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from urllib.parse import unquote, urlsplit

from playwright.async_api import BrowserContext, Page

OBSERVED = "html"
"""Every page has this tag. A test without it was not observed, and may have any token."""
ANY_PATH = "/*"
"""The token of a test that also sends requests from outside the browser."""
MAX_TOKENS = 20_000
"""For one test."""

_SCRIPT = (files(__package__) / "tokens.js").read_text("utf-8")


def token_key(token: str) -> str:
    """Return a token's hash. An address or an id may hold a secret, so only hashes are stored."""
    return f"{zlib.crc32(token.lower().encode(errors='replace')):x}"


def route_tokens(path: str) -> set[str]:
    """Return the segments that an address must have to match a route, whatever its prefix is."""
    if "|" in path:
        return set()
    required = re.split(r"[^/]*\(|\{/", path)[0]  # a group may be optional, and may hold slashes
    return {f"/{each}" for each in required.split("/") if re.fullmatch(r"\w[\w.-]*", each)}


class Tokens:
    def __init__(self) -> None:
        self._by_test: defaultdict[int, set[str]] = defaultdict(set)

    async def watch(self, context: BrowserContext, who: int) -> None:
        def add_address(url: str) -> None:
            parts = urlsplit(url)
            if parts.scheme.startswith("http"):
                segments = re.split(r"[/?#!]", unquote(f"{parts.path}/{parts.fragment}"))
                self.add((f"/{segment}" for segment in segments), who)

        def watch_tab(page: Page) -> None:
            page.on("framenavigated", lambda frame: add_address(frame.url))

        context.on("request", lambda request: add_address(request.url))
        context.on("page", watch_tab)
        for page in context.pages:
            watch_tab(page)
        await context.expose_function("intentlyTokens", lambda found: self.add(found, who))
        await context.add_init_script(_SCRIPT)

    def add(self, tokens: Iterable[object], who: int) -> None:
        if len(keys := self._by_test[who]) <= MAX_TOKENS:
            keys.update(token_key(str(token)) for token in tokens)

    def by_key(self) -> dict[str, int]:
        """Return who had each token. A test with too many is left out, as not observed."""
        found: defaultdict[str, int] = defaultdict(int)
        for who, keys in self._by_test.items():
            for key in keys if len(keys) <= MAX_TOKENS else ():
                found[key] |= who
        return dict(sorted(found.items()))
