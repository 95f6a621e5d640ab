"""A Playwright locator as data, so that the same one can be tried on a page and written as code."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Locator, Page

from intently.export.source import Source, quoted

POSITIONAL = ("first", "last", "nth")
PROPERTIES = ("first", "last", "visible", "content_frame")


@dataclass(frozen=True)
class Link:
    """One call or property of a locator. Its texts are as a test writes them, with `${name}`."""

    name: str
    arguments: tuple[Any, ...] = ()
    options: tuple[tuple[str, Any], ...] = ()


Chain = tuple[Link, ...]


def link(method: str, /, *arguments: Any, **options: Any) -> Chain:
    return (Link(method, arguments, tuple(options.items())),)


def parse(code: str, general: Callable[[str], str]) -> Chain:
    """Read the code that Playwright gives for a locator. `general` puts variables into its texts.

    The code holds the page's text, so it is never run. Raises `ValueError` for any other shape.
    """

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Call(ast.Attribute(ast.Name("re"), "compile"), [pattern, *flags]):
                return re.compile(ast.literal_eval(pattern), re.IGNORECASE if flags else 0)
        literal = ast.literal_eval(node)
        return general(literal) if isinstance(literal, str) else literal

    def chain(node: ast.expr) -> Chain:
        match node:
            case ast.Name("page"):
                return ()
            case ast.Attribute(before, name) if name in PROPERTIES:
                return chain(before) + link(name)
            case ast.Call(ast.Attribute(before, "get_by_role"), [ast.Constant(role)], keywords):
                options = {str(each.arg): value(each.value) for each in keywords}
                return chain(before) + link("get_by_role", role, **options)
            case ast.Call(ast.Attribute(before, name), arguments, keywords):
                options = {str(each.arg): value(each.value) for each in keywords}
                return chain(before) + link(name, *map(value, arguments), **options)
        raise ValueError(code)

    try:
        return chain(ast.parse(f"page.{code}", mode="eval").body)
    except (SyntaxError, re.error):
        raise ValueError(code) from None


def on_page(chain: Chain, page: Page, expand: Callable[[str], str]) -> Locator:
    def value(given: Any) -> Any:
        if isinstance(given, tuple):
            return on_page(given, page, expand)
        return expand(given) if isinstance(given, str) else given

    found: Any = page
    for each in chain:
        found = getattr(found, each.name)
        if each.name not in PROPERTIES:
            found = found(*map(value, each.arguments), **{k: value(v) for k, v in each.options})
    assert isinstance(found, Locator)
    return found


def as_code(chain: Chain, source: Source, start: str = "app.page") -> str:
    def value(given: Any) -> str:
        if isinstance(given, re.Pattern):
            flags = ", re.IGNORECASE" if given.flags & re.IGNORECASE else ""
            return f"re.compile({quoted(given.pattern)}{flags})"
        return as_code(given, source) if isinstance(given, tuple) else source.value(given)

    code = start
    for each in chain:
        code += f".{each.name}"
        if each.name not in PROPERTIES:
            given = [*map(value, each.arguments), *(f"{k}={value(v)}" for k, v in each.options)]
            code += f"({', '.join(given)})"
    return code


def texts_of(chain: Chain) -> Iterator[str]:
    for each in chain:
        for given in (*each.arguments, *(value for _, value in each.options)):
            if isinstance(given, tuple):
                yield from texts_of(given)
            elif isinstance(given, re.Pattern):
                yield given.pattern
            elif isinstance(given, str):
                yield given
