"""Writes an imported flow down step by step. A step is kept only once it has passed in the app."""

import re
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Locator

from intently.authoring.naming import literal, name_target
from intently.authoring.secrets import takes_secret
from intently.authoring.walk import Walk, Written
from runner.browser.headers import origin_of
from runner.browser.inspector import Candidate, Query, Wants
from runner.errors import UserError
from runner.steps.actions import TARGETED
from runner.steps.session import Session
from runner.vocabulary import SECRET_FIELD

MARK = "data-intently-recorded"
_MARK_ELEMENT = f"""(el, toControl) => {{
  const control = el.closest(`a[href], button, summary, label, [contenteditable=true], [role=tab],
    [role=button], [role=link], [role=option], [role^=menuitem], [role=checkbox], [role=switch]`);
  const own = !toControl || el.matches("input, select, textarea");
  const meant = own ? el : (control?.control ?? control ?? el.closest("svg") ?? el);
  meant.setAttribute("{MARK}", "");
  return meant;
}}"""


class LeftOut(Exception):
    """A step cannot be carried over, but those after it can. The message says why."""


class Stuck(Exception):
    """A step cannot be done, and so neither can those after it. The message says why."""


async def describe(session: Session, locator: Locator, *, control: bool) -> Candidate | None:
    """The element as our steps see it, if they do. With `control`, the control that it is in."""
    element = await locator.evaluate_handle(_MARK_ELEMENT, control)
    try:
        survey = await session.look(session.inspector.survey(Query("", selector=f"[{MARK}]")))
    finally:
        await element.evaluate(f'(el) => el.removeAttribute("{MARK}")')
    return survey.candidates[0] if survey.candidates and not survey.loading else None


@dataclass
class Transcript:
    walk: Walk
    origin: str
    """Where the app was when the flow was recorded."""
    variables: MutableMapping[str, str]
    secrets: dict[str, str]
    """By name: the project's own, and those that were typed."""
    remarks: list[str] = field(default_factory=list)
    """What was not carried over as it stood."""

    @property
    def session(self) -> Session:
        return self.walk.session

    async def try_step(self, written: Written) -> str | None:
        """Play a step, and keep it if it passes. Otherwise return what went wrong."""
        try:
            failure = await self.walk.attempt(written)
        except UserError as error:
            raise LeftOut(error.message) from None
        if failure:
            return failure.message
        self.walk.draft.steps.append(written)
        return None

    async def act(self, written: Written) -> None:
        if problem := await self.try_step(written):
            raise Stuck(problem)

    async def check(self, wordings: Iterable[Written]) -> None:
        """Keep the first of `wordings` that holds."""
        why = "no key of a test can say it"
        for written in wordings:
            if not (problem := await self.try_step(written)):
                return
            why = f"the nearest check that a test can make fails here. {problem}"
        raise LeftOut(why)

    async def worded(
        self, key: str, target: Candidate, wants: Wants | None = None, words: str = ""
    ) -> Written:
        """The keys that find `target`, with its words under `key`. `words` are tried first."""
        named = await name_target(self.session, target, wants or TARGETED[key][0], words)
        if named is None:
            raise Stuck(f"nothing singles out the {target}")
        return {key: named.pop("words"), **named}

    def address(self, url: str) -> str:
        """A recorded address as a test says it: a path of the app, or another site's URL."""
        if not url.startswith(("http://", "https://")):
            raise LeftOut("it is not a web page")
        parts = urlsplit(url)
        if origin_of(url) != self.origin:
            return literal(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())
        path = parts._replace(scheme="", netloc="").geturl()
        base = urlsplit(self.session.run_context.app.url).path.rstrip("/")
        return literal(path.removeprefix(base) if path.startswith(f"{base}/") else path) or "/"

    def typed(self, target: Candidate, value: str) -> str:
        """`value` as a test says it. What goes into a secret field becomes a secret's name."""
        return self._secret(target.name, value) if takes_secret(target) else literal(value)

    def data(self, value: Any, key: str = "") -> Any:
        """JSON as a test says it. A value under a key such as `password` becomes a secret."""
        if isinstance(value, dict):
            return {name: self.data(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, key) for item in value]
        if isinstance(value, str):
            return self._secret(key, value) if SECRET_FIELD.search(key) else literal(value)
        return value

    def _secret(self, label: str, value: str) -> str:
        if not value.strip():
            return value
        name = next((name for name, known in self.secrets.items() if known == value), None)
        if name is None:
            stem = "_".join(re.findall(r"[A-Z]+", label.upper())[:4]) or "PASSWORD"
            names = (stem, *(f"{stem}_{n}" for n in range(2, len(self.variables) + 2)))
            name = next(n for n in names if self.variables.get(n, value) == value)
        self.secrets[name] = self.variables[name] = value
        self.session.run_context.redact.add(value)
        return "${secrets." + name + "}"
