"""The outline of a Python file. It knows the routes of Flask, FastAPI, Django and their like."""

import re
from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from runner.coverage.syntax.outline import (
    Definition,
    Import,
    Outline,
    Route,
    children,
    first_string,
    lines_of,
    part,
    plain_string,
    route_in_table,
    run_on_load,
    source,
    walk,
)

_LANGUAGE = Language(tree_sitter_python.language())
_FUNCTIONS = ("function_definition", "lambda")
_PURE = re.compile(
    r"re\.compile|frozenset|set|tuple|list|dict|range|(decimal\.)?Decimal|(pathlib\.)?Path"
    r"|(datetime\.)?(timedelta|date)|(logging\.)?getLogger|(typing\.)?(TypeVar|NamedTuple|TypedDict)"
    r"|(functools\.)?(cache|lru_cache|cached_property)|(dataclasses\.)?(dataclass|field)"
    r"|property|staticmethod|classmethod|(enum\.)?(Enum|StrEnum|IntEnum|auto)|Exception|ValueError"
)
"""What a statement may call, decorate with or inherit from, and still have no other effect."""
_ROUTE_DECORATOR = re.compile(r"(\w+\.)?(route|get|post|put|patch|delete)")


def outline_python(text: str) -> Outline | None:
    root = Parser(_LANGUAGE).parse(text.encode(errors="replace")).root_node
    if root.has_error:
        return None
    outline = Outline.start(text, root)
    for node in walk(root):
        alone = node.is_named and node != root and outline.stands_alone(node)
        if node.type in ("import_statement", "import_from_statement"):
            lines = lines_of(node) if alone and node.parent == root else range(0)
            outline.imports += _imports(node, lines)
        elif node.type == "function_definition":
            body = part(node, "body")
            if body and outline.starts_line(body):
                outline.add_body(node, lines_of(body))
        elif alone and (route := _route(node)):
            outline.routes.append(route)
    for node in filter(outline.stands_alone, children(root)):
        if _is_docstring(node):
            outline.code -= set(lines_of(node))
        elif definition := _definition(node):
            outline.definitions.append(definition)
    return outline


def _is_docstring(node: Node) -> bool:
    is_string = [each.type for each in children(node)] == ["string"]
    return node.type == "expression_statement" and is_string and _is_pure(node)


def _imports(node: Node, lines: range) -> Iterator[Import]:
    module = source(part(node, "module_name"))
    if any(each.type == "wildcard_import" for each in node.children):
        yield Import(module, "*", "")
    for each in node.children_by_field_name("name"):
        imported, alias = source(part(each, "name") or each), source(part(each, "alias"))
        if module:
            yield Import(module, imported, alias or imported, True, lines)
        else:
            yield Import(imported, "", alias or imported, True, lines)


def _definition(node: Node) -> Definition | None:
    if node.type == "future_import_statement":
        return Definition("__future__", "value", True, lines_of(node))
    if not _is_pure(node):
        return None
    inner = part(node, "definition") or node
    if inner.type in ("function_definition", "class_definition"):
        is_function = node.type == "function_definition"
        name = source(part(inner, "name"))
        return Definition(name, "function" if is_function else "value", True, lines_of(node))
    if node.type == "expression_statement" and (found := children(node))[0].type == "assignment":
        return Definition(source(part(found[0], "left")), "value", True, lines_of(node))
    return None


def _is_pure(statement: Node) -> bool:
    return not any(map(_has_effect, run_on_load(statement, _FUNCTIONS)))


def _has_effect(node: Node) -> bool:
    match node.type:
        case "call":
            return not _PURE.fullmatch(source(part(node, "function")))
        case "decorator":
            return not _PURE.fullmatch(source(node).removeprefix("@").partition("(")[0].strip())
        case "class_definition":
            bases = children(part(node, "superclasses"))
            return not all(_PURE.fullmatch(source(base)) for base in bases)
        case "assignment":
            left, right = part(node, "left"), part(node, "right")
            is_chain = right is not None and right.type == "assignment"
            return is_chain or left is None or left.type != "identifier"
        case "expression_statement" | "pass_statement":
            return False
        case other:
            effects = ("await", "named_expression", "augmented_assignment")
            return other in effects or other.endswith("_statement")


def _route(node: Node) -> Route | None:
    if node.type == "pair":
        return route_in_table(node) if _is_pure(node) else None
    return _decorated_route(node) or _django_route(node)


def _decorated_route(node: Node) -> Route | None:
    """Read `@app.get("/cart")`. Other decorators beside it are taken to wrap only this function."""
    function = part(node, "definition") if node.type == "decorated_definition" else None
    if function is None or function.type != "function_definition":
        return None
    calls = [children(each)[0] for each in node.children if each.type == "decorator"]
    paths = [
        path
        for call in calls
        if _ROUTE_DECORATOR.fullmatch(source(part(call, "function")))
        for argument in children(part(call, "arguments"))
        if (path := plain_string(argument)) and path.startswith("/")
    ]
    if len(paths) == 1:
        return Route(paths[0], source(part(function, "name")), lines_of(node))
    return None


def _django_route(node: Node) -> Route | None:
    """Read `path("cart/", views.cart, name="cart")` in `urlpatterns`."""
    if node.type != "call" or source(part(node, "function")) != "path":
        return None
    assignment = node.parent.parent if node.parent and node.parent.type == "list" else None
    path = first_string(part(node, "arguments"))
    calls = [source(part(each, "function")) for each in walk(node) if each.type == "call"]
    is_view = all(call.endswith(".as_view") for call in calls[1:])
    if path and is_view and source(part(assignment, "left")) == "urlpatterns":
        name = re.search(r"""name=["']([\w-]+)""", source(node))
        return Route(path, name[1] if name else "", lines_of(node))
    return None
