"""`make reference`: writes docs/reference.md from the code."""

import ast
import asyncio
import inspect
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import intently
from ghapp.config import Config
from intently import cli
from intently.mcp.server import build_server
from intently.mcp.sessions import SessionManager
from runner.suite.files import Flow, StepFile, TestFile
from runner.suite.settings import Settings
from runner.suite.steps import VERBS, ExpectedRequest, Step

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/reference.md"
OPENING = """\
# Reference

Every name here is [stable](architecture.md#what-is-stable). `make reference` writes this page from
the code.
"""


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    """Each starts with a name."""
    intro: str = ""

    def __str__(self) -> str:
        rows = [(f"`{name}`", *rest) for name, *rest in self.rows if any(rest)]
        lines = [f"| {' | '.join(map(_cell, row))} |" for row in (self.columns, *rows)]
        lines.insert(1, "|---" * len(self.columns) + "|")
        plain = ", ".join(f"`{name}`" for name, *rest in self.rows if not any(rest))
        parts = [
            f"### {self.title}",
            self.intro,
            plain and f"It has {plain}{', and:' if rows else '.'}",
        ]
        return "\n\n".join(filter(None, [*parts, "\n".join(lines) if rows else ""]))


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _meaning(model: type[BaseModel], name: str) -> str:
    """The docstring under an attribute, and the values that it may take."""
    owner = next(cls for cls in model.__mro__ if name in inspect.get_annotations(cls))
    [source] = ast.parse(inspect.getsource(owner)).body
    said = ""
    for field, after in pairwise(source.body):
        if ast.unparse(field).startswith(f"{name}:") and isinstance(after, ast.Expr):
            said = ast.literal_eval(after.value)
    kinds = [k for k in _parts(model.model_fields[name].annotation) if get_origin(k) is Literal]
    values = [f"`{value}`" for kind in kinds for value in get_args(kind)]
    return (
        said if all(value in said for value in values) else f"{said} Values: {', '.join(values)}."
    )


def _parts(annotation: Any) -> list[Any]:
    return [annotation, *(part for inner in get_args(annotation) for part in _parts(inner))]


def _inner(field: FieldInfo) -> type[BaseModel] | None:
    models = (part for part in _parts(field.annotation) if isinstance(part, type))
    return next((m for m in models if issubclass(m, BaseModel) and not issubclass(m, Step)), None)


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if field.default_factory or isinstance(value, BaseModel) or value in (None, "", [], {}, ()):
        return ""
    return f"`{value if isinstance(value, str | Path) else json.dumps(value)}`"


def _path(prefix: str, name: str, field: FieldInfo) -> str:
    """A field's JSON path, as the start of the paths inside it."""
    is_list = list in map(get_origin, _parts(field.annotation))
    return prefix + (field.alias or name) + ("[]." if is_list else ".")


def key_paths(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """The path, default and meaning of each key of a model, and of the models inside it."""
    for name, field in model.model_fields.items():
        yield prefix + (field.alias or name), _default(field), _meaning(model, name)
        if inner := _inner(field):
            yield from key_paths(inner, _path(prefix, name, field))


def files() -> Iterator[Table]:
    columns = ("Key", "Default", "Meaning")
    yield Table("intently.yaml", columns, list(key_paths(Settings)))
    yield Table("A test", columns, list(key_paths(TestFile)))
    own = [row for row in key_paths(Flow) if row[0] not in StepFile.model_fields]
    yield Table("A shared flow", columns, own, "It has `version`, `name`, `steps`, and:")
    verbs, keys = [], {}
    for verb, step in VERBS.items():
        rows = [row for row in key_paths(step) if row[0] != verb and "." not in row[0]]
        verbs.append((verb, step.__doc__ or "", ", ".join(f"`{row[0]}`" for row in rows)))
        for row in rows:
            keys.setdefault(row, []).append(f"`{verb}`")
    yield Table("Verbs", ("Verb", "What it does", "Keys"), verbs)
    shared = [(key, ", ".join(on), *rest) for (key, *rest), on in sorted(keys.items())]
    yield Table("Keys of a step", ("Key", "On", "Default", "Meaning"), shared)
    yield Table("An entry of requests", columns, list(key_paths(ExpectedRequest)))


def commands() -> Iterator[Table]:
    for name, command in typer.main.get_command(cli.app).commands.items():
        context = command.make_context(name, [], resilient_parsing=True)
        helps = (parameter.get_help_record(context) for parameter in command.params)
        rows = [(re.sub(r" <[^|]*>", "", usage), said) for usage, said in helps]  # no Python types
        yield Table(f"intently {name}", ("Argument", "Meaning"), rows, _cell(command.help))


def action() -> Iterator[Table]:
    spec = yaml.safe_load((ROOT / "action.yml").read_bytes())
    inputs = [
        (name, f"`{given['default']}`" if given["default"] else "", given["description"])
        for name, given in spec["inputs"].items()
    ]
    yield Table("Inputs", ("Input", "Default", "Meaning"), inputs)
    outputs = [(name, given["description"]) for name, given in spec["outputs"].items()]
    yield Table("Outputs", ("Output", "Meaning"), outputs)


def service_variables() -> list[tuple[str, str, str]]:
    return [
        (str(field.validation_alias or f"INTENTLY_{name.upper()}"), _default(field), meaning)
        for name, field in Config.model_fields.items()
        if (meaning := _meaning(Config, name))
    ]


def service() -> Iterator[Table]:
    intro = "A list is separated by spaces or commas."
    yield Table("Variables", ("Variable", "Default", "Meaning"), service_variables(), intro)


def tools() -> Iterator[Table]:
    for tool in asyncio.run(build_server(SessionManager(None, ROOT)).list_tools()):
        arguments = tool.input_schema.get("properties", {})
        rows = [(name, schema.get("description", "")) for name, schema in arguments.items()]
        summary = re.split(r"(?<=\.)\s", tool.description or "")[0]
        yield Table(f"The tool {tool.name}", ("Argument", "Meaning"), rows, _cell(summary))


def _argument(parameter: inspect.Parameter) -> tuple[str, str]:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return f"*{parameter.name}", ""
    if parameter.default is parameter.empty:
        return parameter.name, "required"
    return parameter.name, f"`{parameter.default!r}`"


def api() -> Iterator[Table]:
    for name in intently.__all__:
        if inspect.isfunction(function := getattr(intently, name)):
            rows = list(map(_argument, inspect.signature(function).parameters.values()))
            intro = inspect.getdoc(function) or ""
            if inspect.iscoroutinefunction(function):
                intro = f"A coroutine. {intro}"
            yield Table(f"intently.{name}", ("Argument", "Default"), rows, intro)


def result() -> Iterator[Table]:
    """A table for each kind of object, titled with the shortest path at which it stands."""
    models = [(intently.Result, "")]
    for model, prefix in models:
        rows = []
        for name, field in model.model_fields.items():
            meaning = _meaning(model, name)
            if inner := _inner(field):
                if inner not in dict(models):
                    models.append((inner, _path(prefix, name, field)))
                title = dict(models)[inner].rstrip(".")
                meaning = f"{meaning} See [`{title}`](#{re.sub(r'[][.]', '', title)})."
            rows.append((name, meaning))
        rows += [(name, field.description) for name, field in model.model_computed_fields.items()]
        title = f"`{prefix.rstrip('.')}`" if prefix else "The top level"
        yield Table(title, ("Field", "Meaning"), rows, inspect.cleandoc(model.__doc__ or ""))


CHAPTERS = {
    "Files": files,
    "Commands": commands,
    "The Action": action,
    "The service": service,
    "MCP": tools,
    "Python": api,
    "The result": result,
}


def page() -> str:
    anchors = (f"[{title}](#{title.lower().replace(' ', '-')})" for title in CHAPTERS)
    parts = [OPENING + "\n" + " · ".join(anchors)]
    for title, tables in CHAPTERS.items():
        parts += [f"## {title}", *map(str, tables())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
