"""Variables: `${name}`, `${env.X}`, `${secrets.X}`, `${totp.X}` and `${unique}`.

`$${` stands for a literal `${`.
"""

import json
import re
import secrets
import string
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")
OUTSIDE = re.compile(r"(env|secrets|totp)\.([A-Za-z_]\w*)")
SHELL_QUOTED = re.compile(r"""^(?:[^'"\\]|\\.?|'[^']*'|"(?:[^"\\]|\\.)*")*""", re.DOTALL)
"""A command up to a quote that is still open."""
_UNIQUE = re.compile("qz[a-z]{6}", re.IGNORECASE)
"""A value of `${unique}`. No word has those first two letters."""
SHELL_NAMES = {"PORT", "INTENTLY_DATA"}
"""In a `run` step, these are left to the shell."""


class UnsetVariable(Exception):
    """A variable has no value that a step could use."""


class CodeName(str):
    """A name such as `totp.X`, held in place of its code, which would be stale by its use."""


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
    """The environment variables that `value` uses as secrets."""
    names = (name.partition(".") for name in references(value))
    return {name for kind, _, name in names if kind in ("secrets", "totp")}


def substitute(text: str, value_of: Callable[[str], str]) -> str:
    return REFERENCE.sub(lambda m: m[0][1:] if m[1] else value_of(m[2]), text)


def new_unique() -> str:
    """A value for `${unique}`: only letters, so that it fits a name, a slug and an address."""
    return "qz" + "".join(secrets.choice(string.ascii_lowercase) for _ in range(6))


def without_uniques(text: str) -> str:
    """Write `${unique}` in place of each of its values, so that two runs can be compared."""
    return _UNIQUE.sub("${unique}", text)


@dataclass(frozen=True)
class Variables:
    """The values of one attempt."""

    outside: Mapping[str, str]
    values: dict[str, str] = field(default_factory=lambda: {"unique": new_unique()})
    params: Mapping[str, str] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    """The one-time code of each `totp.X` that the running step uses."""

    def code_name(self, name: str) -> str | None:
        """The `totp.X` that a name stands for, if any."""
        held = self.params.get(name, self.values.get(name))
        return held if isinstance(held, CodeName) else name if name.startswith("totp.") else None

    def value(self, name: str) -> str:
        if code_name := self.code_name(name):
            if code_name not in self.codes:
                raise UnsetVariable(
                    f"${{{code_name}}} lasts only a moment. Use it in a step, or as a whole value"
                )
            return self.codes[code_name]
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

    def expand_body(self, body: Any) -> tuple[str, str]:
        """A body and its content type: text as it is, anything else as JSON."""
        value = self.expand_all(body)
        if isinstance(value, str):
            kind = "html" if value.startswith("<") else "plain"
            return value, f"text/{kind}; charset=utf-8"
        return json.dumps(value, ensure_ascii=False), "application/json"

    def expand_script(self, text: str) -> str:
        """JavaScript whose values are escaped, so that none can end a string or run as code."""

        def escaped(character: re.Match[str]) -> str:
            return f"\\u{{{ord(character[0]):x}}}"

        return substitute(text, lambda name: re.sub(r"[^\w.-]", escaped, self.value(name)))

    def expand_address(self, text: str) -> str:
        """Expand an address. A value is percent-encoded, unless the address starts with it."""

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
            self.values[name] = self._code_in(text) or self.expand(text)

    def _code_in(self, text: str) -> CodeName | None:
        whole = REFERENCE.fullmatch(text)
        name = self.code_name(whole[2]) if whole and not whole[1] else None
        return CodeName(name) if name else None

    def inside_flow(self, written: Mapping[str, str]) -> "Variables":
        """A flow's variables. Remembered values stay shared, so that it can hand one back."""
        params = {key: self._code_in(v) or self.expand_all(v) for key, v in written.items()}
        return replace(self, params=params)
