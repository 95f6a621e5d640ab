"""Turns what a page shows today into text that will still be true tomorrow."""

import re
from collections.abc import Iterable

from runner.evidence.redact import MASK, Redactor
from runner.page.answers import Outline
from runner.suite.lock import Fingerprint
from runner.suite.variables import REFERENCE, Variables, references

NUMBER, VALUE = "{n}", "{value}"
_HEX = "[0-9a-fA-F]"
_TOKEN = r"[A-Za-z]*\d[A-Za-z0-9]*"
GENERATED = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|{_TOKEN}(?:[-.,:]{_TOKEN})*"
GENERATED_ID = re.compile(r"[:«]|_r_")
"""React's `useId` and its like, which need not have a digit."""
HALF_OF_DAY = re.compile(r"(?<=\{n\})\s*[ap]\.?\s?m\b\.?|(?:[上下]午|午[前後])\s*(?=\{n\})", re.I)
"""The part of a clock time that is not a number."""
SHORTEST_VALUE = 3
LONGEST_TEXT = 100


class Generaliser:
    """For one step: what its own words say is kept, and what is particular to this run is not."""

    def __init__(
        self, words: str, variables: Variables, typed: Iterable[str], redact: Redactor
    ) -> None:
        self._redact = redact.declared  # a session's tokens differ from run to run
        self.typed = frozenset(filter(None, typed))
        literal = REFERENCE.sub(" ", words).lower()
        self._kept = {token.lower() for token in re.findall(GENERATED, literal)}
        supplied = [*self.typed, *variables.values.values(), *variables.params.values()]
        self._values = {
            value.strip().lower(): VALUE
            for value in supplied
            if len(value.strip()) >= SHORTEST_VALUE and value.strip().lower() not in literal
        }
        for name in references(words):
            self._values[variables.value(name).strip().lower()] = "${" + name + "}"
        known = sorted(filter(None, self._values), key=len, reverse=True)
        values = "|".join(map(re.escape, known)) or "(?!)"
        # Ignoring case for the whole expression makes it many times slower to compile.
        self._pattern = re.compile(f"(?<![A-Za-z0-9])((?i:{values}))(?![A-Za-z0-9])|{GENERATED}")

    def __call__(self, text: str) -> str:
        def general(found: re.Match[str]) -> str:
            if found[1]:
                return self._values.get(found[1].lower(), VALUE)
            return found[0] if found[0].lower() in self._kept else NUMBER

        safe = self._redact(text).replace(MASK, VALUE).replace("${", "$ {")
        return HALF_OF_DAY.sub("", self._pattern.sub(general, safe))[:LONGEST_TEXT]

    def named(self, text: str) -> str:
        """Words for a step: only the values that the step's own variables supply are replaced."""

        def variable(found: re.Match[str]) -> str:
            name = self._values.get(found[0].lower(), VALUE)
            return found[0] if name == VALUE else name

        return self._pattern.sub(variable, self._redact(text).replace("${", "$${"))

    def fingerprint(self, element: Outline) -> Fingerprint:
        attributes = {
            key: self(value)
            for key, value in element.attributes.items()
            if not (key == "id" and GENERATED_ID.search(value))
        }
        return Fingerprint(
            role=element.role,
            name=self(element.name),
            tag=element.tag,
            attributes={key: value for key, value in attributes.items() if value != NUMBER},
            section=self(element.section),
            region=element.region,
            position=element.position,
        )

    def pattern(self, general: str) -> str | None:
        """A regular expression that finds at least the names which generalise to `general`."""
        if not general:
            return None
        pieces = re.split(r"\$?\{[^{}]*\}", general)
        escaped = [re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", piece) for piece in pieces]
        # A lock is a stranger's text, and many wildcards would make a slow expression.
        rest = ".*" if len(general) >= LONGEST_TEXT or len(escaped) > 4 else ""
        return ".+".join(escaped[:4]) + rest
