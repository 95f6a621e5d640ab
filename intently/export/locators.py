"""Finds Playwright locators for an element. Each is tried on the page, and must find only it.

Playwright's own suggestion comes first, unless it would break once the data differs: it counts
elements, ignores the step's `in` or variables, or has other words than the step, such as a count.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args, get_type_hints

from playwright.async_api import Error, Locator, Page

from intently.authoring.naming import literal
from intently.export.chains import POSITIONAL, Chain, link, on_page, parse, texts_of
from runner.browser.inspector import Candidate, Nth
from runner.steps.session import Session
from runner.suite.variables import references
from runner.vocabulary import readings

ARIA_ROLES = set(get_args(get_type_hints(Page.get_by_role)["role"]))
RENAMED = {"image": "img"}
MOST_SCOPES = 8
SHORTEST_VALUE = 3
_ROLES = {"tr": "row", "li": "listitem", "fieldset": "group", "section": "region"}
_KIND = "el => [el.localName, el.getAttribute('role'), [...el.classList]]"
_IS_ONLY = "(all, wanted) => all.length === 1 && all[0] === wanted"


@dataclass(frozen=True)
class Locating:
    """The search for the locators of one step."""

    session: Session
    words: str
    within: str | None = None
    selector: str | None = None
    nth: Nth | None = None

    async def of_element(self, element: Candidate, ref: str) -> list[Chain]:
        """The locators of `ref`, which is the element or its label, the best first."""
        target = self.session.inspector.locator(element.frame, ref)
        frames, suggested = await self._suggested(target)
        named = [link("locator", self.selector)] if self.selector else []
        own, by_words = _without_context(suggested), list(self._by_words(element))
        is_test_id = any(each.name == "get_by_test_id" for each in own)
        named += [own, *by_words] if is_test_id or own in by_words else [*by_words, own]
        plain = [link("get_by_role", role) for role in aria_roles([element.role])]
        plain.append(link("locator", element.tag))
        scopes = []
        if root := await self.scope_around(element):
            scopes = await self._scope_candidates(root)
        ways = [scope + own for scope in scopes for own in (*named, *plain) if own]
        ways += [frames + own for own in named if own]
        if self.nth:
            place = link("last") if self.nth == "last" else link("nth", self.nth - 1)
            ways = [way + link("visible") + place for way in ways]
        ways += [frames + suggested] if suggested else []
        return await self._tried(ways, target)

    async def of_scope(self, root: Locator) -> list[Chain]:
        return await self._tried(await self._scope_candidates(root), root)

    async def scope_roots(self, frame: int | None = None) -> list[Locator]:
        """The elements that the step's `in` stands for."""
        inspector, within = self.session.inspector, self.session.expand(self.within)
        answers = (await inspector.ask_all("scopeRoots", {"within": within}))[0] if within else []
        return [
            inspector.locator(index, ref)
            for index, answer in answers
            if frame in (None, index)
            for ref in answer["refs"]
        ]

    async def scope_around(self, element: Candidate) -> Locator | None:
        if self.within is None:
            return None
        inner = await self.session.inspector.locator(element.frame, element.ref).element_handle()
        for root in (await self.scope_roots(element.frame))[:MOST_SCOPES]:
            if await root.evaluate("(root, inner) => root.contains(inner)", inner):
                return root
        return None

    def _by_words(self, element: Candidate) -> Iterator[Chain]:
        """Locators that say no more than the step's own words."""
        for name in dict.fromkeys(way.name for way in readings(self.words) if way.name):
            wild = "*" in name and not any(references(name))
            pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.IGNORECASE)
            text = pattern if wild else name
            for exact in ({},) if wild else ({}, {"exact": True}):
                for role in aria_roles([element.role]):
                    yield link("get_by_role", role, name=text, **exact)
                yield link("get_by_label", text, **exact)
                yield link("get_by_text", text, **exact)

    async def _scope_candidates(self, root: Locator) -> list[Chain]:
        frames, suggested = await self._suggested(root)
        tag, given_role, classes = await root.evaluate(_KIND)
        roles = aria_roles([given_role or _ROLES.get(tag, tag)])
        kinds = [link("get_by_role", role) for role in roles] + [link("locator", tag)]
        readable = [name for name in classes if re.fullmatch(r"[A-Za-z][A-Za-z_-]*", name)]
        kinds += [link("locator", f"{tag}.{name}") for name in readable[:2]]
        ways: list[Chain] = []
        for name in dict.fromkeys(way.name for way in readings(self.within or "")):
            if name:
                exactly = link("get_by_text", name, exact=True)
                ways += [kind + link("filter", has_text=name) for kind in kinds]
                ways += [link("get_by_role", role, name=name) for role in roles]
                ways += [kind + link("filter", has=exactly) for kind in kinds[:1] + kinds[-1:]]
            else:
                ways += kinds[:1]
        return [frames + way for way in (*ways, suggested) if way]

    async def _suggested(self, element: Locator) -> tuple[Chain, Chain]:
        """Playwright's own locator: the way into the element's frame, and the rest."""
        with suppress(ValueError):
            chain = parse(str(await element.normalize()), self._general)
            inside = max((i + 1 for i, each in enumerate(chain) if _is_frame(each.name)), default=0)
            return chain[:inside], chain[inside:]
        return (), ()

    @property
    def _names(self) -> set[str]:
        return set(references([self.words, self.within, self.selector]))

    def _general(self, text: str) -> str:
        """A text of the page, with the step's variables in place of their values."""
        values = {self.session.variables.value(name): name for name in {"unique", *self._names}}
        longest_first = sorted(filter(None, values), key=len, reverse=True)
        pieces = re.split(rf"(?<!\w)({'|'.join(map(re.escape, longest_first))})(?!\w)", text)
        pieces[::2] = map(literal, pieces[::2])
        pieces[1::2] = ["${" + values[value] + "}" for value in pieces[1::2]]
        return "".join(pieces)

    async def _tried(self, ways: Sequence[Chain], element: Locator) -> list[Chain]:
        session, wanted, found = self.session, await element.element_handle(), []
        for way in dict.fromkeys(ways):
            texts = "\n".join(texts_of(way))
            with suppress(Error):  # it is no valid CSS, or finds elements of another frame
                locator = on_page(way, session.page, session.variables.expand)
                is_safe = session.run_context.redact(texts) == texts
                if is_safe and await locator.evaluate_all(_IS_ONLY, wanted):
                    found.append(way)
        return sorted(found, key=self._brittleness)

    def _brittleness(self, way: Chain) -> tuple[bool, bool, bool]:
        texts, variables = list(texts_of(way)), self.session.variables
        data = [v for v in (*variables.values.values(), *variables.params.values()) if v.strip()]
        others = [value for value in data if len(value) >= SHORTEST_VALUE]
        return (
            not self._names <= set(references(texts)),
            not self.nth and any(each.name in POSITIONAL for each in way),
            any(value in text for value in others for text in texts),
        )


def aria_roles(roles: Iterable[str]) -> list[str]:
    """Those of our roles that `get_by_role` knows, by its names."""
    return [name for role in roles if (name := RENAMED.get(role, role)) in ARIA_ROLES]


def _is_frame(name: str) -> bool:
    return name in ("content_frame", "frame_locator")


def _without_context(chain: Chain) -> Chain:
    """What a locator says of the element itself, without its ancestors and its position."""
    own = tuple(each for each in chain if each.name not in POSITIONAL)
    return own[-2:] if own and own[-1].name == "filter" else own[-1:]
