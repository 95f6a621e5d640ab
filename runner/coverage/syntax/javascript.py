"""The outline of a JavaScript or TypeScript file.

The routes are those of Express and servers like it, and of React Router and Vue Router.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import tree_sitter_typescript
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

JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")

_TYPESCRIPT = Language(tree_sitter_typescript.language_typescript())
_WITH_JSX = Language(tree_sitter_typescript.language_tsx())
_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_FUNCTIONS = (*_DECLARED_FUNCTIONS, *_FUNCTION_VALUES, "method_definition")
_PURE = re.compile(
    r"Map|Set|WeakMap|RegExp|Symbol|Intl\.\w+|Object\.freeze"
    r"|(React\.)?(lazy|memo|forwardRef|createContext)"
)
"""What a statement may call or construct, and still have no other effect."""
_EFFECTS = (
    *("assignment_expression", "augmented_assignment_expression", "update_expression", "delete"),
    *("await_expression", "decorator", "class_static_block"),
)
_MAKES_ROUTER = re.compile(r"(?m)^\s*(?:export )?const (\w+) = (?:new )?(?:\w+\.)?(\w+)\(")
_ROUTERS = ("express", "Router", "Hono", "fastify", "Fastify")
_METHODS = ("get", "post", "put", "patch", "delete", "all")
_PAGE_KEYS = {"element", "component", "Component", "lazy"}
_ROUTE_KEYS = {"path", "loader", "action", "errorElement", *_PAGE_KEYS}
"""A route with another key, such as a name or a label, may also feed a menu."""


def outline_javascript(file: str, text: str) -> Outline | None:
    language = _TYPESCRIPT if file.endswith("ts") else _WITH_JSX
    root = Parser(language).parse(text.encode(errors="replace")).root_node
    if root.has_error:
        return None
    outline = Outline.start(text, root)
    is_module = any(node.type in ("import_statement", "export_statement") for node in root.children)
    outline.is_global = not is_module
    # Without this, `api.post("/cart", item)` in a page would be taken for a route.
    routers = {name for name, maker in _MAKES_ROUTER.findall(text) if maker in _ROUTERS}
    for node in walk(root):
        if node.type in _FUNCTIONS:
            _add_body(outline, node)
        elif module := _loaded_by_call(node):
            outline.imports.append(Import(module, "*", ""))
        elif (route := _route(node, routers)) and outline.stands_alone(node):
            outline.routes.append(route)
    for node in children(root):
        lines = lines_of(node) if outline.stands_alone(node) else range(0)
        if imports := list(_imports(node)):
            outline.imports += [replace(each, lines=lines) for each in imports]
        elif lines and (definition := _definition(node, is_global=not is_module)):
            outline.definitions.append(definition)
    return outline


def _add_body(outline: Outline, function: Node) -> None:
    if (body := part(function, "body")) is None:
        return
    lines = lines_of(body)
    if body.type == "statement_block":
        outline.add_body(function, lines[1:-1])
    elif outline.stands_alone(body):
        outline.add_body(function, lines, is_block=False)
    else:
        outline.add_body(function, lines[1:-1], is_block=False)


def _loaded_by_call(node: Node) -> str | None:
    is_loader = source(part(node, "function")) in ("import", "require")
    return first_string(part(node, "arguments")) if is_loader else None


def _imports(node: Node) -> Iterator[Import]:
    """Read `import ... from`, `export ... from` and `const name = require(...)`."""
    declarators = children(node) if node.type == "lexical_declaration" else []
    if len(declarators) == 1 and (value := part(declarators[0], "value")):
        name = part(declarators[0], "name")
        if source(part(value, "function")) == "require" and (module := _loaded_by_call(value)):
            names = [name] if name and name.type == "identifier" else children(name)
            if all(re.fullmatch(r"[\w$]+", source(each)) for each in names):
                yield from (Import(module, "", source(each)) for each in names)
        return
    if (module := plain_string(part(node, "source"))) is None:
        return
    public = node.type == "export_statement"
    found = [each for inner in walk(node) if (each := _binding(inner, module, public))]
    yield from found or [Import(module, "*" if public else "", "")]


def _binding(node: Node, module: str, public: bool) -> Import | None:
    if node.type in ("import_specifier", "export_specifier"):
        member = source(part(node, "name"))
        return Import(module, member, source(part(node, "alias")) or member, public)
    parent = node.parent.type if node.type == "identifier" and node.parent else ""
    if parent in ("import_clause", "namespace_import"):
        return Import(module, "default" if parent == "import_clause" else "", source(node))
    return None


def _definition(node: Node, *, is_global: bool) -> Definition | None:
    if not _is_pure(node):
        return None
    public, lines = is_global or node.type == "export_statement", lines_of(node)
    inner = part(node, "declaration") or node
    name = source(part(inner, "name"))
    if inner.type in ("interface_declaration", "type_alias_declaration"):
        return Definition(name, "type", public, lines)
    if node.type == "export_statement" and (inner == node or node.children[1].type == "default"):
        # Importers choose their own name for it, so a search for a word cannot find them.
        is_function = inner.type in _DECLARED_FUNCTIONS
        return Definition("default", "function" if is_function else "value", True, lines)
    if inner.type in _DECLARED_FUNCTIONS:
        return Definition(name, "function", public, lines)
    if inner.type in ("class_declaration", "enum_declaration"):
        return Definition(name, "value", public, lines)
    if inner.type in ("lexical_declaration", "variable_declaration") and len(children(inner)) == 1:
        target, value = (part(children(inner)[0], field) for field in ("name", "value"))
        if target and target.type == "identifier":
            is_function = value is not None and value.type in _FUNCTION_VALUES
            return Definition(source(target), "function" if is_function else "value", public, lines)
    return None


def _has_effect(node: Node) -> bool:
    if node.type in ("call_expression", "new_expression"):
        return not _PURE.fullmatch(source(part(node, "function") or part(node, "constructor")))
    return node.type in _EFFECTS


def _route(node: Node, routers: set[str]) -> Route | None:
    if node.type == "pair":
        return route_in_table(node) if _is_pure(node) else None
    path = None
    if node.type == "expression_statement":
        call = children(node)[0]
        router, _, method = source(part(call, "function")).partition(".")
        if router in routers and method in _METHODS:
            path = first_string(part(call, "arguments"))
    elif node.type == "jsx_self_closing_element" and source(part(node, "name")) == "Route":
        attributes = [children(each) for each in node.children_by_field_name("attribute")]
        path = _page_path({source(each[0]): each[-1] for each in attributes if each})
    elif node.type == "object" and node.parent and node.parent.type == "array":
        pairs = {source(part(each, "key")): part(each, "value") for each in children(node)}
        path = _page_path(pairs)
    if path is None or (node.type != "expression_statement" and not _is_pure(node)):
        return None
    return Route(path, "", lines_of(node))


def _page_path(keys: Mapping[str, Node | None]) -> str | None:
    is_route = keys.keys() <= _ROUTE_KEYS and keys.keys() & _PAGE_KEYS
    return plain_string(keys.get("path")) if is_route else None


def _is_pure(statement: Node) -> bool:
    return not any(map(_has_effect, run_on_load(statement, _FUNCTIONS)))
