"""The outline of a source file, and the helpers that each language builds it with.

An outline lists only statements that are known to do nothing when the file is loaded, apart from
giving a name or a path a meaning. Any other line may do anything.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

_COMMENTS = ("comment", "html_comment")
_PRAGMA = re.compile(r"@jsx|coding[:=]|\b(webpack[A-Z]|@vite-)")
_STRINGS = ("string", "template_string")
_LINE_END = re.compile(rb"[\s,;]*(#.*|//.*)?")


@dataclass(frozen=True)
class Import:
    """One imported name. `from cart import total as price` has module, member and name."""

    module: str
    member: str
    """Empty where the name stands for the whole module, and `*` where all its names are taken."""
    name: str
    """Empty where no name is bound."""
    public: bool = False
    """Other files can import the name from here."""
    lines: range = field(default=range(0), compare=False)
    """Empty unless the import is a top-level statement with lines of its own."""


@dataclass(frozen=True)
class Definition:
    name: str
    kind: Literal["function", "value", "type"]
    public: bool
    lines: range


@dataclass(frozen=True)
class Route:
    path: str
    name: str
    """What links can call it, if anything."""
    lines: range


@dataclass(frozen=True)
class FunctionBody:
    lines: range
    """Only the lines that hold nothing from outside the function."""
    indent: int
    """The indentation of the function's first line."""
    is_block: bool = True
    """False where the body is one expression."""


@dataclass
class Outline:
    lines: list[str]
    """The text. Line 1 is at index 1."""
    code: set[int]
    """The lines that are neither blank nor only a comment."""
    is_global: bool = False
    """It is a classic script, so every other script of the page sees its names."""
    imports: list[Import] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    bodies: list[FunctionBody] = field(default_factory=list)

    @classmethod
    def start(cls, text: str, root: Node) -> "Outline":
        code: set[int] = set()
        lines = ["", *text.split("\n")]
        for node in walk(root, lambda node: node.type not in _STRINGS):
            if node.type in _STRINGS:
                code.update(lines_of(node))
            elif not node.children and (node.type not in _COMMENTS or _PRAGMA.search(source(node))):
                code.update(number for number in lines_of(node) if lines[number].strip())
        return cls(lines, code)

    def mentions(self, word: str) -> list[int]:
        """Return the lines of code that have the word, also inside a string."""
        pattern = whole_word(word)
        return [number for number in sorted(self.code) if pattern.search(self.lines[number])]

    def only_declares(self) -> bool:
        """Whether each line of code belongs to an import, a definition or a route."""
        statements: list[Import | Definition | Route] = [
            *self.imports,
            *self.definitions,
            *self.routes,
        ]
        return not self.code.difference(*(each.lines for each in statements))

    def without_types(self) -> list[str]:
        """Return the lines of code that are left when TypeScript's type definitions are erased."""
        types = (each.lines for each in self.definitions if each.kind == "type")
        return [self.lines[number] for number in sorted(self.code.difference(*types))]

    def heading(self, lines: range) -> dict[int, str]:
        """Return a statement's lines of code without the bodies of the functions in it."""
        inside = {n for body in self.bodies if body.lines.start in lines for n in body.lines}
        return {n: self.lines[n] for n in lines if n in self.code and n not in inside}

    def stands_alone(self, node: Node) -> bool:
        """Whether no other code shares the node's first or last line."""
        return self.starts_line(node) and self.ends_line(node)

    def starts_line(self, node: Node) -> bool:
        row, column = node.start_point
        return not self.lines[row + 1].encode(errors="replace")[:column].strip()

    def ends_line(self, node: Node) -> bool:
        row, column = node.end_point
        return bool(_LINE_END.fullmatch(self.lines[row + 1].encode(errors="replace")[column:]))

    def add_body(self, function: Node, lines: range, *, is_block: bool = True) -> None:
        if lines:
            indent = indentation(self.lines[lines_of(function).start])
            self.bodies.append(FunctionBody(lines, indent, is_block))


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def walk(root: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Yield the nodes in the order of the text, and look inside those that `enter` accepts."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if enter(node):
            waiting += reversed(node.children)


def run_on_load(statement: Node, functions: Collection[str]) -> Iterator[Node]:
    """Yield a statement's nodes, except for the bodies of nodes whose type is in `functions`."""

    def is_evaluated(node: Node) -> bool:
        parent = node.parent
        return not (parent and parent.type in functions and node == part(parent, "body"))

    return filter(is_evaluated, walk(statement, is_evaluated))


def lines_of(node: Node) -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def part(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if each.type not in _COMMENTS] if node else []


def source(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def plain_string(node: Node | None) -> str | None:
    """Return the value of a string that has no prefix, escape or interpolation."""
    found = re.fullmatch(r"""(["'])([^"'\\]*)\1""", source(node))
    return found[2] if found else None


def first_string(arguments: Node | None) -> str | None:
    return plain_string(next(iter(children(arguments)), None))


def route_in_table(pair: Node) -> Route | None:
    """Read `"GET /cart": show_cart` in a dictionary or an object."""
    key = plain_string(part(pair, "key")) or ""
    found = re.fullmatch(r"(?:GET|POST|PUT|PATCH|DELETE) (/\S*)", key)
    return Route(found[1], "", lines_of(pair)) if found else None
