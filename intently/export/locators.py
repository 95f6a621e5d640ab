"""From a lock's entry, or a step's words, to a Playwright locator."""

import re
from typing import get_args, get_type_hints

from playwright.sync_api import Page

from intently.export.source import NotExportable, Source, quoted
from runner.heal.fingerprint import LONGEST_TEXT, NUMBER, VALUE, same_words
from runner.suite.lock import Fingerprint, LockEntry
from runner.vocabulary import readings

ARIA_ROLES = set(get_args(get_type_hints(Page.get_by_role)["role"]))
RENAMED = {"image": "img"}
REGIONS = {
    "nav": "navigation",
    "header": "banner",
    "footer": "contentinfo",
    "aside": "complementary",
}
FIELD_TAGS = ("input", "select", "textarea")
TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")


def locked(source: Source, words: str, entry: LockEntry | None, selector: str | None) -> str:
    """What follows `app.act(…)` or `app.look(…)`."""
    if entry is None or entry.element is None:
        raise NotExportable("it is not locked yet. `intently run` locks it")
    element = entry.element
    if css := selector or _field_css(element):
        shown = "" if element.role in ("file", "checkbox", "radio") else ".visible"
        return f".locator({source.text(css)}){shown}"
    if not element.name or any(not way.name for way in readings(words)):  # "the checkbox"
        return _unnamed(element, entry.selector)
    name = _name(source, element.name)
    if element.tag in FIELD_TAGS and element.role != "button":
        by_placeholder = element.attributes.get("placeholder") == element.name
        return f".get_by_{'placeholder' if by_placeholder else 'label'}({name}).visible"
    role = RENAMED.get(element.role, element.role)
    if role not in ARIA_ROLES or element.tag == "summary":
        return f".get_by_text({name}).visible"
    return f"{_around(entry, element)}.get_by_role({quoted(role)}, name={name})"


def section_of(entry: LockEntry | None) -> str | None:
    """The title of the element's section, where only that tells it from a namesake."""
    if entry and (element := entry.element) and "{" not in element.section:
        rivals = [other for other in _namesakes(entry, element) if other.region == element.region]
        return element.section or None if rivals else None
    return None


def worded(
    source: Source, words: str, selector: str | None, within: str | None, *, field: bool = False
) -> str:
    """For what no lock has: `element`, a field that is remembered, and where a drag ends."""
    if selector:
        return (
            f"app.look({source.arguments(within=within)}).locator({source.text(selector)}).visible"
        )
    ways = readings(words)
    reading = next((way for way in reversed(ways) if way.roles), ways[-1])
    roles = [RENAMED.get(role, role) for role in reading.roles]
    known = [] if "text" in roles else [quoted(role) for role in roles if role in ARIA_ROLES]
    method = "field" if field and not known else "element"
    return f"app.{method}({source.arguments(source.text(reading.name), *known, within=within)})"


def _name(source: Source, general: str) -> str:
    name = general.rstrip(" :*") or general
    name = name.replace(NUMBER, "*").replace(VALUE, "*") + "*" * (len(general) >= LONGEST_TEXT)
    return f"named({source.text(name)})"


def _field_css(element: Fingerprint) -> str | None:
    """A field's name may be a caption that no label ties to it, and Playwright cannot find that."""
    if element.role == "button" or (element.tag not in FIELD_TAGS and element.role != "textbox"):
        return None
    stable = {key: value for key, value in element.attributes.items() if "{" not in value}
    if re.fullmatch(r"[A-Za-z_][\w-]*", stable.get("id", "")):
        return f"#{stable['id']}"
    if "name" in stable and ("value" in stable) == ("value" in element.attributes):
        return element.tag + "".join(
            _attribute(k, stable[k]) for k in ("name", "value") if k in stable
        )
    return None


def _unnamed(element: Fingerprint, selector: str | None) -> str:
    if "{" not in (testid := element.attributes.get("testid", "{")):
        selector = ", ".join(_attribute(key, testid) for key in TEST_IDS)
    if selector:
        return f".locator({quoted(selector)}).visible"
    role = RENAMED.get(element.role, element.role)
    if role not in ARIA_ROLES:
        raise NotExportable("its element has no name, role or selector. Give the step a `selector`")
    return f".get_by_role({quoted(role)})"


def _around(entry: LockEntry, element: Fingerprint) -> str:
    if element.region == "dialog":
        return '.locator("dialog, [role=dialog], [role=alertdialog], [aria-modal=true]")'
    rivals = [other for other in _namesakes(entry, element) if other.region != element.region]
    if not rivals:
        return ""
    return f".get_by_role({quoted(REGIONS.get(element.region, 'main'))})"


def _namesakes(entry: LockEntry, element: Fingerprint) -> list[Fingerprint]:
    return [o for o in entry.beside if o.role == element.role and same_words(o.name, element.name)]


def _attribute(key: str, value: str) -> str:
    return f"[{key}='" + re.sub(r"['\\]", r"\\\g<0>", value) + "']"
