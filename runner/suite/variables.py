"""`${name}`, `${env.X}`, `${secrets.X}` and `${unique}`. `$${` stands for a literal `${`."""

import re
import secrets
import string
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")
OUTSIDE = re.compile(r"(env|secrets)\.([A-Za-z_]\w*)")
SHELL_QUOTED = re.compile(r"""^(?:[^'"\\]|\\.?|'[^']*'|"(?:[^"\\]|\\.)*")*""", re.DOTALL)
"""A command up to a quote that is still open."""
SHELL_NAMES = {"PORT", "INTENTLY_DATA"}
"""In a `run` step, these are left to the shell."""


class UnsetVariable(Exception):
    pass


class Untyped(str):
    """Text that a variable filled in. It may stand for a JSON number, `true`, `false` or `null`."""


def references(value: Any) -> Iterator[str]:
    """The names used anywhere in a text, list or mapping."""
    if isinstance(value, str):
        if "${" in value:
            yield from (name for escaped, name in REFERENCE.findall(value) if not escaped)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item)


def secret_names(value: Any) -> set[str]:
    return {name[8:] for name in references(value) if name.startswith("secrets.")}


def substitute(text: str, value_of: Callable[[str], str]) -> str:
    return REFERENCE.sub(lambda m: m[0][1:] if m[1] else value_of(m[2]), text)


def new_unique() -> str:
    """Letters only, so that it is valid in a name, a slug and an address alike."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))


@dataclass(frozen=True)
class Variables:
    """The values of one attempt."""

    outside: Mapping[str, str]
    values: dict[str, str] = field(default_factory=lambda: {"unique": new_unique()})
    params: Mapping[str, str] = field(default_factory=dict)

    def value(self, name: str) -> str:
        if outside := OUTSIDE.fullmatch(name):
            # CI systems give a secret that does not exist as an empty string.
            found = self.outside.get(outside[2])
            if found is None or (outside[1] == "secrets" and not found):
                raise UnsetVariable(f"${{{name}}} has no value. Set {outside[2]} for this run")
            return found
        found = self.params.get(name, self.values.get(name))
        if found is None:
            raise UnsetVariable(f"${{{name}}} has no value: the step that sets it did not run")
        return found

    def expand(self, text: str) -> str:
        return substitute(text, self.value) if "${" in text else text

    def expand_all(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.expand_all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand_all(item) for item in value]
        if isinstance(value, str):
            return Untyped(self.expand(value)) if any(references(value)) else self.expand(value)
        return value

    def expand_address(self, text: str) -> str:
        """A value cannot add a parameter or end the path, unless the address starts with it."""

        def encoded(reference: re.Match[str]) -> str:
            before = text[: reference.start()]
            value = self.expand(reference[0])
            return quote(value, safe="" if "?" in before else "/:") if "/" in before else value

        return REFERENCE.sub(encoded, text)

    def expand_command(self, text: str) -> tuple[str, dict[str, str]]:
        """A command and its environment. Values go through the latter, so none is run as code."""
        env: dict[str, str] = {}

        def passed(reference: re.Match[str]) -> str:
            if reference[1] or reference[2] in SHELL_NAMES:
                return "${" + reference[2] + "}"
            name = f"INTENTLY_VALUE_{len(env)}"
            env[name] = self.value(reference[2])
            open_quote = SHELL_QUOTED.sub("", text[: reference.start()])[:1]
            around = {"": '"', '"': "", "'": "'\""}[open_quote]
            return around + "${" + name + "}" + around[::-1]

        return REFERENCE.sub(passed, text), env

    def define(self, written: Mapping[str, str]) -> None:
        for name, text in written.items():
            self.values[name] = self.expand(text)

    def inside_flow(self, written: Mapping[str, str]) -> "Variables":
        """Remembered values stay shared, so that a flow can hand one back."""
        return replace(self, params=self.expand_all(dict(written)))
