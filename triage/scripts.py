"""Finds the script files that a shell command uses."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator

from runner.errors import UserError
from runner.suite.project import Project

_WORD = re.compile(r"[\w@+./-]+")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_PACKAGE_MANAGER = re.compile(r"\b(npm|pnpm|yarn|bun)\b")
_LEFT_OFF = ("", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb")
"""What an import leaves off the name of a file."""
_READ_BY = {"make": "Makefile", "just": "justfile"}
"""Programs whose script is not named on the command line."""


def scripts_of(project: Project, command: str) -> list[str]:
    """The files that a shell command names, and the helpers that those name in turn.

    A helper lies in the tests folder or beside its script. Anything further away is the app.
    """
    commands = [command, *package_scripts(project, command).values()]
    found = list(dict.fromkeys(_files_in(project, "\n".join(commands), [""])))
    for script in found:
        folder = posixpath.dirname(script)
        near = (f"{project.settings.tests}/", *([f"{folder}/"] if folder else []))
        named = _files_in(project, _text(project, script), ["", folder])
        found += dict.fromkeys(f for f in named if f.startswith(near) and f not in found)
    return found


def package_scripts(project: Project, command: str) -> dict[str, str]:
    """The `scripts` of package.json that a command such as `npm run check` leads to, by name."""
    if not _PACKAGE_MANAGER.search(command):
        return {}
    try:
        scripts = dict(json.loads(project.read("package.json"))["scripts"])
    except (UserError, ValueError, KeyError, TypeError):
        return {}
    found: dict[str, str] = {}
    commands = [command]
    for each in commands:
        for word in each.split() if _PACKAGE_MANAGER.search(each) else ():
            if (name := word.strip("\"';&|()")) in scripts and name not in found:
                found[name] = str(scripts[name])
                commands.append(found[name])
    return found


def _files_in(project: Project, text: str, folders: Iterable[str]) -> Iterator[str]:
    words = {*_WORD.findall(text), *("".join(quoted) for quoted in _QUOTED.findall(text))}
    names = {word.lstrip("/") for word in words}  # as in `$(dirname "$0")/lib.sh`
    names |= {word.replace(".", "/").lstrip("/") for word in words}  # a Python module
    names |= {_READ_BY[word] for word in words & _READ_BY.keys()}
    entered = re.findall(r"""\bcd\s+["']?([\w./-]+)""", text)
    for folder in dict.fromkeys([*folders, *entered]):
        for name in sorted(names):
            for ending in _LEFT_OFF:
                file = posixpath.normpath(posixpath.join(folder, name + ending))
                # Unlike `Path.is_file`, this takes a word that is too long to be a name.
                if not posixpath.isabs(file) and os.path.isfile(project.root / file):  # noqa: PTH113
                    yield file


def _text(project: Project, file: str) -> str:
    try:
        return project.read(file)[:100_000].decode(errors="replace")
    except UserError:  # it is outside the project, or too large to be a script
        return ""
