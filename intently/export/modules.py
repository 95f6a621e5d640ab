"""Tests and shared flows, as Python modules."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from intently.export.replay import Used
from intently.export.source import NotExportable, Source, identifier, indented, quoted
from intently.export.statements import Statements
from runner.browser.launch import overridden
from runner.steps.context import StepId
from runner.suite.files import Flow
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.project import Project
from runner.suite.settings import Screen
from runner.suite.steps import Clock
from runner.suite.variables import references

IMPORTS = (
    {
        "json.dumps(": "import json",
        "os.environ": "import os",
        "re.IGNORECASE": "import re",
        "re.compile(": "import re",
        "FILES /": "from pathlib import Path",
        "quote(": "from urllib.parse import quote",
    },
    {"pytest.": "import pytest", "expect(": "from playwright.sync_api import expect"},
)
"""In groups, each by the source that needs it."""
HELPERS = ("Untyped", "check_output", "like")


@dataclass(frozen=True)
class Modules:
    project: Project
    flows: Mapping[str, str]
    """The function of each shared flow, by file."""
    used: Mapping[StepId, Used]
    context_options: Callable[[Screen], dict[str, Any]]

    def flow(self, flow: Flow, lock: Lock) -> list[str]:
        params = "".join(f", {identifier(name)}_" for name in flow.params)
        body = self._statements(lock, flow.params).of(flow.steps)
        return _function(f"{self.flows[flow.file]}(app{params})", flow.name, list(body))

    def test(self, test: Test, function: str) -> list[str]:
        script, statements = test.script, self._statements(test.locks[test.file], ())
        body = list(_definitions(self._settings_vars(test)))
        if script.data:
            body.append(f"vars(v).update({'row(v)' if any(references(script.data)) else 'row'})")
        body += _definitions(script.vars)
        if any(isinstance(step, Clock) for step in test.all_steps()):
            body.append("app.page.clock.install()")
        if test.login:
            body.append(f"flows.{self.flows[test.login.file]}(app)")
        if script.teardown:
            body += ["try:", *indented(statements.of(script.steps))]
            body += ["finally:", *indented(statements.of(script.teardown))]
        else:
            body += statements.of(script.steps)
        heading = f"{function}(app, row)" if script.data else f"{function}(app)"
        return [*self._marks(test), *_function(heading, script.name, body)]

    def _marks(self, test: Test) -> Iterator[str]:
        script, browser = test.script, self.project.settings.browser
        yield from (f"@pytest.mark.{marker(tag)}" for tag in script.tags)
        usual, own = map(self.context_options, (browser, overridden(browser, test.screen)))
        if differing := {key: value for key, value in own.items() if usual.get(key) != value}:
            yield f"@pytest.mark.browser_context_args({Source().arguments(**differing)})"
        if script.data:
            yield _rows(script.data)

    def _settings_vars(self, test: Test) -> dict[str, str]:
        """Those that the test uses, and the earlier ones that they use."""
        used = set(references([script.document.value for script in test.scripts]))
        for name, text in reversed(self.project.settings.vars.items()):
            used |= set(references(text)) if name in used else set()
        return {name: text for name, text in self.project.settings.vars.items() if name in used}

    def _statements(self, lock: Lock, params: Sequence[str]) -> Statements:
        return Statements(Source(params), lock, self.used, self.flows, self.project.settings.tests)


def refuse_unsupported(project: Project, test: Test) -> None:
    """Raise `NotExportable` for a test that needs what the exported fixtures lack."""
    screen = overridden(project.settings.browser, test.screen)
    needs = {
        "fresh": test.script.fresh,
        "devices": test.script.devices,
        "browser.blocked_hosts": screen.blocked_hosts,
        "browser.random_seed": screen.random_seed is not None,
        "app.self_signed": project.settings.app.self_signed,
    }
    if key := next((key for key, needed in needs.items() if needed), None):
        raise NotExportable(f"the exported fixtures have no `{key}`")


def skipped(function: str, reason: str) -> list[str]:
    """A test that shows in every report, and not only on the day of the export."""
    return [f"@pytest.mark.skip(reason={quoted(reason)})", f"def {function}():", "    pass"]


def marker(tag: str) -> str:
    """A tag's marker. Its prefix keeps a tag such as `skip` from acting as pytest's own."""
    return f"tag_{identifier(tag)}"


def module(about: str, functions: Iterable[Sequence[str]], *, is_flows: bool = False) -> str:
    code = "\n\n\n".join("\n".join(function) for function in functions) + "\n"
    if is_flows:
        code = re.sub(r"(?m)^( +)flows\.", r"\1", code)
    own = ["from . import flows"] if re.search(r"(?m)^ +flows\.", code) else []
    if helpers := [name for name in HELPERS if f"{name}(" in code]:
        own.append(f"from .matching import {', '.join(helpers)}")
    groups = [{line: None for use, line in group.items() if use in code} for group in IMPORTS]
    parts = [_docstring(about), *("\n".join(group) for group in (*groups, own) if group)]
    if "FILES /" in code:
        parts.append('FILES = Path(__file__).with_name("files")')
    return "\n\n".join(parts) + "\n\n\n" + code


def _rows(data: Sequence[Mapping[str, str]]) -> str:
    """The marker for data rows. One with variables is a function, to be called in the test."""
    rows = [Source().value({identifier(name): text for name, text in row.items()}) for row in data]
    lazy = "lambda v: " if any(references(data)) else ""
    return f'@pytest.mark.parametrize("row", [{", ".join(lazy + row for row in rows)}])'


def _definitions(written: Mapping[str, str]) -> Iterator[str]:
    for name, text in written.items():
        yield f"v.{identifier(name)} = {Source().text(text)}"


def _function(heading: str, about: str | None, body: list[str]) -> list[str]:
    if any(re.search(r"\bv[.)]", line) for line in body):
        body = ["v = app.values", *body]
    return [f"def {heading}:", *indented([_docstring(about), *body] if about else body)]


def _docstring(text: str) -> str:
    return f'""{quoted(text)}""'
