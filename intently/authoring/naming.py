"""Words for an element that was pointed at. Each wording is tried on the page before it is used."""

import re
from collections.abc import Iterator
from itertools import product

from runner.browser.inspector import Candidate, Query, Wants
from runner.heal.locate import Found, by_words
from runner.steps.session import Session
from runner.vocabulary import ROLE_NAMES

LONGEST_WORDS = 80
_PATH = """(el) => {
  const parts = [];
  for (; el?.parentElement && !/^[a-z_-]+$/i.test(el.id); el = el.parentElement) {
    const alike = [...el.parentElement.children].filter((c) => c.localName === el.localName);
    const nth = alike.length > 1 ? `:nth-of-type(${alike.indexOf(el) + 1})` : "";
    parts.unshift(el.localName + nth);
  }
  return [el.id && el.parentElement ? `#${el.id}` : el.localName, ...parts].join(" > ");
}"""


async def name_target(
    session: Session, target: Candidate, wants: Wants, words: str = "", within: str | None = None
) -> dict[str, str] | None:
    """The plainest `words`, with any `in` and `selector`, that find `target` and nothing else.

    The author's own `words` and `within` come first. None if the element cannot be singled out.
    """
    row, section = (_written(session, text) for text in (target.row_title, target.section))
    # A row is named even where it is the only one today: tomorrow's data may have more.
    scopes = [within] if within else [*filter(None, [row]), None] if _needs_row(target) else [None]
    scopes += [row, section, *(_written(session, title) for title in target.outer)]
    names = list(filter(None, [words, *_names(session, target)]))
    tried = dict.fromkeys(product(names, (scope or None for scope in scopes)))
    plain_first = sorted(tried, key=lambda pair: (pair[0] != words, pair[1] != scopes[0]))
    for name, scope in plain_first:
        if await _finds(session, target, wants, name, scope, None):
            return {"words": name} | ({"in": scope} if scope else {})
    name = names[0] if names else "the unnamed control"
    path = await session.inspector.locator(target.frame, target.ref).evaluate(_PATH)
    for selector, scope in product((target.css, path), (None, *filter(None, [row]))):
        if await _finds(session, target, wants, name, scope, selector):
            return {"words": name} | ({"in": scope} if scope else {}) | {"selector": selector}
    return None


def _needs_row(target: Candidate) -> bool:
    title = target.row_title.casefold()
    return bool(title) and title not in target.name.casefold() and target.region != "nav"


def _names(session: Session, target: Candidate) -> Iterator[str]:
    role = ROLE_NAMES.get(target.role)
    if name := _written(session, target.name.rstrip(" :*")):
        yield name
        if role:
            yield f"the {name} {role}"
    else:
        yield _written(session, target.hint)
        if role:
            yield f"the {role}"


def _written(session: Session, text: str) -> str:
    """The page's text as a test would say it, with variables for this attempt's values."""
    if len(text) > LONGEST_WORDS or session.run_context.redact(text) != text:
        return ""
    unique = re.compile(session.variables.values["unique"], re.IGNORECASE)
    return unique.sub("${unique}", literal(text))


def literal(text: str) -> str:
    """Text for a test, in which nothing is taken for a variable."""
    return text.replace("${", "$${")


async def _finds(
    session: Session,
    target: Candidate,
    wants: Wants,
    words: str,
    within: str | None,
    selector: str | None,
) -> bool:
    query = Query(session.variables.expand(words), wants, session.expand(within), selector)
    found = by_words(await session.look(session.inspector.survey(query)))
    return isinstance(found, Found) and found.candidate.ref == target.ref
