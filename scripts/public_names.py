"""The names that a user types or reads, which every later release has to keep.

`make reference` adds the new ones to `tests/released/names.txt`, and a test fails if one on that
list goes. No class name or heading is among them, so the inside can change freely.
"""

import asyncio
import inspect
from collections.abc import Iterator

import typer
import yaml

import intently
from intently import cli
from intently.mcp.server import build_server
from intently.mcp.sessions import SessionManager
from runner.suite.files import Flow, TestFile
from runner.suite.settings import Settings
from runner.suite.steps import VERBS
from scripts.reference import ROOT, key_paths, service_variables

RELEASED = ROOT / "tests/released/names.txt"


def _files() -> Iterator[str]:
    for kind, model in {"setting": Settings, "test": TestFile, "flow": Flow}.items():
        yield from (f"{kind} {path}" for path, _, _ in key_paths(model))
    for verb, step in VERBS.items():
        yield f"step {verb}"
        yield from (f"step {verb} {path}" for path, _, _ in key_paths(step) if path != verb)


def _commands() -> Iterator[str]:
    for name, command in typer.main.get_command(cli.app).commands.items():
        yield f"command {name}"
        flags = (flag for parameter in command.params for flag in parameter.opts)
        yield from (f"command {name} {flag}" for flag in flags if flag.startswith("-"))


def _github() -> Iterator[str]:
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    yield from (f"action input {name}" for name in action["inputs"])
    yield from (f"action output {name}" for name in action["outputs"])
    yield from (f"service {name}" for name, _, _ in service_variables())


def _tools() -> Iterator[str]:
    for tool in asyncio.run(build_server(SessionManager(None, ROOT)).list_tools()):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name} {name}" for name in tool.input_schema.get("properties", {}))


def _python() -> Iterator[str]:
    for name in intently.__all__:
        yield f"python {name}"
        if inspect.isfunction(function := getattr(intently, name)):
            yield from (f"python {name} {each}" for each in inspect.signature(function).parameters)


def _result() -> Iterator[str]:
    yield from (f"result {path}" for path, _, _ in key_paths(intently.Result))
    yield from (f"result {name}" for name in intently.Result.model_computed_fields)


def current() -> set[str]:
    return {*_files(), *_commands(), *_github(), *_tools(), *_python(), *_result()}


def released() -> set[str]:
    return set(RELEASED.read_text("utf-8").splitlines())


if __name__ == "__main__":
    RELEASED.write_text("".join(f"{name}\n" for name in sorted(current() | released())), "utf-8")
