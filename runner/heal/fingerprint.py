"""Describes an element in words that will last, and scores how alike two elements are."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz

from runner.browser.inspector import Outline
from runner.evidence.redact import MASK, Redactor
from runner.suite.lock import Fingerprint
from runner.suite.variables import REFERENCE, Variables, references
from runner.vocabulary import TIME_WORDS

NUMBER, VALUE = "{n}", "{value}"
_HEX = "[0-9a-fA-F]"
_TOKEN = r"[A-Za-z]*\d[A-Za-z0-9]*"
GENERATED = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|{_TOKEN}(?:[-.,:]{_TOKEN})*"
GENERATED_ID = re.compile(r"[:«]|_r_")
"""React's `useId` and its like, which need not have a digit."""
SHORTEST_VALUE = 3
LONGEST_TEXT = 100


class Normalizer:
    """Replaces what is particular to one run, such as typed values and ids, by placeholders.

    It is made for one step, and keeps whatever that step's own words say.
    """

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
        return TIME_WORDS.sub("", self._pattern.sub(general, safe))[:LONGEST_TEXT]

    def named(self, text: str) -> str:
        """Turn text into words for a step, replacing only the values of its own variables."""

        def variable(found: re.Match[str]) -> str:
            name = self._values.get(found[0].lower(), VALUE)
            return found[0] if name == VALUE else name

        return self._pattern.sub(variable, self._redact(text).replace("${", "$${"))

    def name(self, element: Outline) -> str:
        """The element's name for a lock. What a `*` of the step stood for is left out."""
        return self(re.sub(r"(?<!\*)\*(?!\*)", VALUE, element.pattern) or element.name)

    def fingerprint(self, element: Outline) -> Fingerprint:
        attributes = {
            key: self(value)
            for key, value in element.attributes.items()
            if not (key == "id" and GENERATED_ID.search(value))
        }
        return Fingerprint(
            role=element.role,
            name=self.name(element),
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


IDENTITY = {"testid": 3.0, "id": 2.5, "href": 2.5, "name": 2.5}
"""Attributes that authors keep when they reword an element, and what each is worth."""
TRAITS = {"placeholder": 1.0, "icon": 1.0, "value": 1.0, "type": 0.5}
AKIN = 0.6
"""From here on, two names are variants of each other."""


def words_of(name: str) -> list[str]:
    """Split a name into words. Each character of Chinese or Japanese counts as one."""
    name = TIME_WORDS.sub("", name)  # a stored lock may hold it
    return re.findall(r"\$?\{[^{}]*\}|[\u2e80-\u9fff]|[^\W_\u2e80-\u9fff]+", name.lower())


def same_words(one: str, other: str) -> bool:
    return (words_of(one) or one) == (words_of(other) or other)


def extends(one: str, other: str) -> bool:
    """Whether one name has all the words of the other."""
    a, b = set(words_of(one)), set(words_of(other))
    return bool(a and b) and (a <= b or b <= a)


def name_likeness(one: str, other: str) -> float:
    a, b = words_of(one), words_of(other)
    if not a or not b:
        return float(one == other != "")
    shared = 2 * len(set(a) & set(b)) / (len(set(a)) + len(set(b)))
    spelling = fuzz.ratio("".join(a), "".join(b)) / 100
    return max(
        shared, spelling if spelling >= 0.7 else 0, 0.5 + shared / 2 if extends(one, other) else 0
    )


def spelling_likeness(one: str, other: str) -> float:
    """A weak score, up to 0.6, that orders names which share no whole word."""
    return 0.6 * fuzz.WRatio(one.lower(), other.lower()) / 100


def identity(one: Fingerprint, other: Fingerprint) -> list[str]:
    """The identifying attributes that both have. A numbered id names a slot, not an element."""
    return [
        key
        for key in IDENTITY
        if (value := one.attributes.get(key))
        and value == other.attributes.get(key)
        and not (key == "id" and NUMBER in value)
        # The buttons of a radio group or form share a name and differ by value.
        and not (key == "name" and one.attributes.get("value") != other.attributes.get("value"))
    ]


def same_section(one: Fingerprint, other: Fingerprint) -> bool:
    return one.region == other.region and same_words(one.section, other.section)


def likeness(old: Fingerprint, new: Fingerprint, *, by_position: bool = True) -> float:
    """Score how alike two elements are. The score only orders candidates, and proves nothing."""
    ours, theirs = old.attributes, new.attributes
    # An id or field name often lives on in the other's label or attributes.
    handles = [
        " ".join(a.get(key, "") for key in ("id", "name", "testid", "class"))
        for a in (ours, theirs)
    ]
    return (
        3 * name_likeness(old.name, new.name)
        + sum(IDENTITY[key] for key in identity(old, new))
        + sum(worth for key, worth in TRAITS.items() if ours.get(key, 0) == theirs.get(key))
        + 1.5 * overlap(*handles)
        + (old.role == new.role)
        + 0.25 * (old.tag == new.tag)
        + same_section(old, new)
        + 0.75 * (by_position and old.position == new.position)
    )


def overlap(one: str, other: str) -> float:
    """The share of words that two identifiers have in common, in camelCase or snake_case."""
    a, b = (set(words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))) for text in (one, other))
    return len(a & b) / len(a | b) if a and b else 0
