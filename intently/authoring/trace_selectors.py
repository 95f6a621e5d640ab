"""Says what a Playwright selector finds in a test's own terms: words, CSS or JavaScript."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from intently.authoring.naming import literal
from intently.authoring.walk import Written
from runner.vocabulary import ROLE_NAMES

_TAGS = {
    "button": "button, [type=button], [type=submit], [type=reset], [type=image]",
    "checkbox": "[type=checkbox]",
    "dialog": "dialog",
    "heading": "h1, h2, h3, h4, h5, h6",
    "link": "a[href]",
    "list": "ul, ol, menu",
    "listitem": "li",
    "option": "option",
    "row": "tr",
    "table": "table",
    **dict.fromkeys(("alert", "menu", "menuitem", "tab", "tooltip"), ""),
}
"""The elements that have a role without saying so."""
_PARTS = re.compile(r'((?:"(?:\\.|[^"\\])*"|[^"])+?) >> ')
_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"')
_NOT_CSS = re.compile(r"^[\w:-]+=|^[(/.][/.]|:(?:has-text|text|text-is|visible|nth-match)\b")


def wordings_of(selector: str, keys: Written) -> list[Written]:
    """Words for elements that need not be on the page, taken from their Playwright selector."""
    *outer, last = _parts(selector)
    scopes = [{}, *({"in": name} for name in map(_name_in, reversed(outer)) if name)][:2]
    engine, name = last.partition("=")[0], _name_in(last)
    absent = keys in ({"state": "hidden"}, {"count": "0"})
    if css := _css([*outer, last]):
        words = re.findall(r"\w+", re.sub(r":is\(.*\[role=", " ", css))
        return [{"element": " ".join(words) or "it", "selector": literal(css), **keys}]
    if engine in ("internal:text", "internal:has-text", "text") and name and absent:
        return [scope | {"no_text": name} for scope in scopes]
    if engine == "internal:role":
        role = ROLE_NAMES.get(last.partition("=")[2].partition("[")[0])
        if "[" in last and not name:
            return []
        if role and absent and '"i]' in last:  # Playwright takes such a name as a part of any
            name = f"*{name}*"
        name = " ".join(filter(None, ["the", name, role])) if role else name
    return [scope | {"element": name, **keys} for scope in scopes] if name else []


def by_role_alone(selector: str) -> str | None:
    """A selector that ends in a role, with CSS for all elements of that role, whatever their names.

    It may find more than the original, so it serves to check an absence and nothing else.
    """
    *outer, last = _parts(selector)
    engine, _, role = last.partition("[")[0].partition("=")
    if engine != "internal:role" or role not in _TAGS:
        return None
    css = ", ".join(filter(None, [_TAGS[role], f"[role={role}]"]))
    return " >> ".join([*outer, f":is({css})"])


def _parts(selector: str) -> list[str]:
    """The links of a selector's chain. ` >> ` between quotes is only text."""
    return _PARTS.findall(f"{selector or 'html'} >> ")


def _name_in(part: str) -> str | None:
    """The words by which one part of a selector finds its element."""
    if part.startswith("text=") and part[5:6] not in '"/':
        return literal(part[5:])
    quoted = _QUOTED.search(part)
    worded = part.startswith(("internal:", "text=")) and not part.startswith("internal:testid")
    return literal(json.loads(quoted[0])) if quoted and worded else None


def _css(parts: Sequence[str]) -> str | None:
    plain = [re.sub(r'^internal:testid=(.*")s\]$', r"\1]", p).removeprefix("css=") for p in parts]
    return None if any(map(_NOT_CSS.search, plain)) else " ".join(plain)


def elements_js(selector: str) -> str | None:
    """JavaScript for the list of a selector's elements, if it has only CSS and positions."""
    js = ""
    for is_position, group in groupby(_parts(selector), lambda part: part.startswith("nth=")):
        if is_position and js:
            for index in (int(part.removeprefix("nth=")) for part in group):
                js += f".slice({index}, {index + 1})" if index != -1 else ".slice(-1)"
        elif css := _css(list(group)):
            query = f"querySelectorAll({css!r})"
            js = f"{js}.flatMap((el) => [...el.{query}])" if js else f"[...document.{query}]"
        else:
            return None
    return js
