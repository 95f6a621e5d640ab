"""Tests and shared flows, as Python modules."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from intently.export.source import Source, identifier, quoted
from intently.export.statements import Statements
from runner.suite.files import Flow
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.project import Project
from runner.suite.variables import references

IMPORTS = (
    {"os.environ": "import os", "re.IGNORECASE": "import re", "FILES /": "from pathlib import Path"}
    | {"quote(": "from urllib.parse import quote"},
    {"pytest.": "import pytest", "expect(": "from playwright.sync_api import expect"},
)
"""In groups, each by the source that needs it."""
WORDS = ("Untyped", "check_output", "like", "named")


@dataclass(frozen=True)
class Modules:
    project: Project
    flows: Mapping[str, str]
    """The function of each shared flow, by file."""

    def flow(self, flow: Flow, lock: Lock) -> list[str]:
        params = "".join(f", {identifier(name)}_" for name in flow.params)
        body = self._statements(lock, flow.params).of(flow.steps)
        return _function(f"{self.flows[flow.file]}(app{params})", flow.name, list(body))

    def test(self, test: Test, function: str) -> list[str]:
        script, source = test.script, Source()
        statements = self._statements(test.locks[test.file], ())
        body = [
            *_definitions(self._settings_vars(test)),
            *[f"vars(v).update({'row(v)' if any(references(script.data)) else 'row'})"]
            * bool(script.data),
            *_definitions(script.vars),
        ]
        if test.login:
            body.append(f"flows.{self.flows[test.login.file]}(app)")
        if script.teardown:
            body += ["try:", *_indented(statements.of(script.steps))]
            body += ["finally:", *_indented(statements.of(script.teardown))]
        else:
            body += statements.of(script.steps)
        marks = [f"@pytest.mark.{marker(tag)}" for tag in script.tags]
        marks += [f"@pytest.mark.skip(reason={quoted(script.skip)})"] if script.skip else []
        if screen := script.browser.model_dump(exclude_none=True):
            marks.append(f"@pytest.mark.screen({source.arguments(**screen)})")
        marks += [_rows(script.data)] if script.data else []
        heading = f"{function}(app, row)" if script.data else f"{function}(app)"
        return [*marks, *_function(heading, script.name, body)]

    def _settings_vars(self, test: Test) -> dict[str, str]:
        """Those that the test uses, and the earlier ones that they use."""
        used = set(references([script.document.value for script in test.scripts]))
        for name, text in reversed(self.project.settings.vars.items()):
            used |= set(references(text)) if name in used else set()
        return {name: text for name, text in self.project.settings.vars.items() if name in used}

    def _statements(self, lock: Lock, params: Sequence[str]) -> Statements:
        return Statements(Source(params), lock, self.flows, self.project.settings.tests)


def skipped(function: str, why: str) -> list[str]:
    """So that the test is missed in every report, and not only on the day of the export."""
    reason = quoted(f"Not exported: {why}")
    return [f"@pytest.mark.skip(reason={reason})", f"def {function}():", "    pass"]


def marker(tag: str) -> str:
    """With a prefix: a tag such as `skip` or `xfail` must not take effect as pytest's own."""
    return f"tag_{identifier(tag)}"


def module(about: str, functions: Iterable[Sequence[str]], *, is_flows: bool = False) -> str:
    code = "\n\n\n".join("\n".join(function) for function in functions) + "\n"
    if is_flows:
        code = re.sub(r"(?m)^( +)flows\.", r"\1", code)
    own = ["from . import flows"] * bool(re.search(r"(?m)^ +flows\.", code))
    if words := [word for word in WORDS if f"{word}(" in code]:
        own.append(f"from .words import {', '.join(words)}")
    groups = [[line for use, line in group.items() if use in code] for group in IMPORTS]
    groups += [own, ['FILES = Path(__file__).with_name("files")'] * ("FILES /" in code)]
    return "\n\n".join([_docstring(about), *("\n".join(g) for g in groups if g)]) + "\n\n\n" + code


def _rows(data: Sequence[Mapping[str, str]]) -> str:
    """A row with variables is a function, since their values are only known in the test."""
    rows = [Source().value({identifier(name): text for name, text in row.items()}) for row in data]
    lazy = "lambda v: " if any(references(data)) else ""
    return f'@pytest.mark.parametrize("row", [{", ".join(lazy + row for row in rows)}])'


def _definitions(written: Mapping[str, str]) -> Iterator[str]:
    for name, text in written.items():
        yield f"v.{identifier(name)} = {Source().text(text)}"


def _function(heading: str, about: str | None, body: list[str]) -> list[str]:
    values = ["v = app.values"] * any(re.search(r"\bv[.)]", line) for line in body)
    return [
        f"def {heading}:",
        *_indented([*map(_docstring, filter(None, [about])), *values, *body]),
    ]


def _docstring(text: str) -> str:
    return f'""{quoted(text)}""'


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
