"""How alike two elements are. This only orders candidates; it never makes a guess safe."""

import re

from rapidfuzz import fuzz

from runner.heal.fingerprint import HALF_OF_DAY, NUMBER
from runner.suite.lock import Fingerprint

IDENTITY = {"testid": 3.0, "id": 2.5, "href": 2.5, "name": 2.5}
"""Attributes that authors keep when they reword an element, and what each is worth."""
TRAITS = {"placeholder": 1.0, "icon": 1.0, "value": 1.0, "type": 0.5}
AKIN = 0.6
"""From here on, two names are variants of each other."""


def words_of(name: str) -> list[str]:
    """Each character of Chinese or Japanese counts as a word."""
    name = HALF_OF_DAY.sub("", name)  # a stored lock may hold it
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
    """Of the words in two names from the code, be they in camelCase or snake_case."""
    a, b = (set(words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))) for text in (one, other))
    return len(a & b) / len(a | b) if a and b else 0
