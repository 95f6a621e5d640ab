"""A test's values as Python source. Whatever they hold, they stay text."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from runner.suite.variables import OUTSIDE, REFERENCE, Variables, references


class NotExportable(Exception):
    """A test or step has no export that keeps its meaning. The message says why."""


def identifier(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text)
    name = "".join(char if f"_{char}".isidentifier() else "_" for char in plain)
    name = f"_{name}" if not name.isidentifier() else name
    return f"{name}_" if keyword.iskeyword(name) else name


def comment(text: str) -> str:
    return "# " + " ".join("".join(c if c.isprintable() else " " for c in text).split())


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def quoted(text: str) -> str:
    """A string literal in double quotes."""
    body = repr(f"{text}'\"")[1:-4].replace("\\'", "'")
    return '"' + body.replace('"', '\\"') + '"'


@dataclass(frozen=True)
class Source:
    params: Collection[str] = ()
    """The names that are a shared flow's own."""

    def variable(self, name: str) -> str:
        if outside := OUTSIDE.fullmatch(name):
            if outside[1] == "totp":
                raise NotExportable("the exported helpers make no one-time codes")
            return f"os.environ['{outside[2]}']"
        return f"{identifier(name)}_" if name in self.params else f"v.{identifier(name)}"

    def text(self, text: str, *, address: bool = False) -> str:
        """Code for a text. In an `address`, a value cannot add a parameter or end the path."""
        if not any(not escaped for escaped, _ in REFERENCE.findall(text)):
            return quoted(REFERENCE.sub(lambda found: found[0][1:], text))
        if (whole := REFERENCE.fullmatch(text)) and not whole[1]:
            return self.variable(whole[2]).replace("'", '"')
        parts, at = [], 0
        for found in REFERENCE.finditer(text):
            before = text[: found.start()]
            parts.append(_in_f_string(before[at:] + (found[0][1:] if found[1] else "")))
            if not found[1]:
                value = self.variable(found[2])
                safe = "" if "?" in before else "/:"
                parts.append(
                    "{"
                    + (f"quote({value}, '{safe}')" if address and "/" in before else value)
                    + "}"
                )
            at = found.end()
        return 'f"' + "".join(parts) + _in_f_string(text[at:]) + '"'

    def value(self, value: Any, *, expected: bool = False) -> str:
        """Code for a value. In an `expected` one, what a variable fills in has no JSON type."""
        if isinstance(value, dict):
            fields = (f"{quoted(k)}: {self.value(v, expected=expected)}" for k, v in value.items())
            return "{" + ", ".join(fields) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(self.value(item, expected=expected) for item in value) + "]"
        if expected and any(references(value)):
            return f"Untyped({self.text(value)})"
        return self.text(value) if isinstance(value, str) else repr(value)

    def arguments(self, *positional: str, **named: Any) -> str:
        """Code for a call's arguments. `positional` are code, and a None in `named` is left out."""
        given = (f"{key}={self.value(value)}" for key, value in named.items() if value is not None)
        return ", ".join([*positional, *given])

    def command(self, text: str, status: int | None) -> str:
        """Arguments for `Server.run`: values go through the environment, so none is run as code."""
        names = {name: "${" + name + "}" for _, name in REFERENCE.findall(text)}
        outside = {
            name.partition(".")[2]: written for name, written in names.items() if "." in name
        }
        command, env = Variables(outside, names).expand_command(text)
        return self.arguments(quoted(command), status=status, **env)


def _in_f_string(text: str) -> str:
    return re.sub(r"[{}]", r"\g<0>\g<0>", quoted(text)[1:-1])
