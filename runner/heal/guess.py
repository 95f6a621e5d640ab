"""Guesses which element has replaced a locked one. `verify` decides whether a guess counts."""

from dataclasses import dataclass
from typing import Literal

from runner.browser.inspector import Candidate
from runner.heal.fingerprint import (
    AKIN,
    NUMBER,
    extends,
    identity,
    likeness,
    name_likeness,
    overlap,
)
from runner.heal.locate import MARGIN, PASSIVE_ROLES, LockedElement
from runner.heal.meaning import changed_meaning
from runner.suite.lock import OTHERS, Effect, Fingerprint


@dataclass(frozen=True)
class Guess:
    """An element that may be the locked one's successor."""

    candidate: Candidate
    found_by: Literal["words", "fingerprint", "model"]
    reason: str
    objection: str | None = None
    """Why it may not even be tried. It is still shown, for a person to judge."""
    tokens: int = 0


def moved(remembered: LockedElement, candidate: Candidate) -> Guess | None:
    """Treat an element that has the step's words in another place as a guess.

    Returns None if nothing suggests that it is another element, so that the step just acts on it.
    """
    old, effect = remembered.old, remembered.entry.effect
    new = remembered.general.fingerprint(candidate)
    left = remembered.has_left(candidate)
    # Its old section is gone or retitled, so nothing says that it is another element.
    if not left and (new.region != "footer" or old.region == "footer"):
        return None
    # Under a title of its own, or in the footer, the same word is usually another thing.
    foreign = (left and bool(candidate.outer)) or new.region == "footer"
    unproven = foreign and effect == Effect() and not identity(old, new)
    objection = (
        "it stands in another part of the page, and no request can show that it does the same"
    )
    return Guess(
        candidate,
        "words",
        "has the step's words, in another place",
        objection if unproven else None,
    )


def admissible(remembered: LockedElement) -> list[Candidate]:
    """The elements that could be the old one renamed: new, and in the same row or form."""
    return [
        candidate
        for candidate in remembered.survey.candidates
        if remembered.is_newcomer(candidate)
        and (candidate.control or candidate.role in ("text", remembered.old.role))
        and not candidate.behind
        and not candidate.disabled
        and _is_near(remembered, candidate)
    ]


def _is_near(remembered: LockedElement, candidate: Candidate) -> bool:
    if remembered.is_in_place(candidate):
        return True
    old, new = remembered.old, remembered.general.fingerprint(candidate)
    akin = bool(identity(old, new)) or name_likeness(old.name, new.name) >= AKIN
    # A section whose every word was translated keeps its shape.
    shape = (new.role, new.region, new.position, len(candidate.peers))
    same_shape = shape == (old.role, old.region, old.position, len(remembered.neighbours))
    return (akin or same_shape) and not remembered.has_left(candidate) and new.region != "footer"


def nearest(remembered: LockedElement) -> Guess | None:
    """The admissible element that is clearly most like the locked one, if there is one."""
    scored = []
    candidates = admissible(remembered)
    for candidate in candidates:
        new = remembered.general.fingerprint(candidate)
        reasons = _resemblance(remembered.old, new)
        if not reasons and len(candidates) == 1 and _is_same_kind(remembered.old, new):
            reasons = ["no rival: nothing else is new where the old one stood"]
        if reasons:
            score = likeness(remembered.old, new)
            # When the whole form is reworded, it may be a neighbour's successor.
            if not any(
                likeness(other, new, by_position=False) > score
                for other in remembered.entry.beside
                if other.role != OTHERS
            ):
                scored.append((score, candidate, reasons))
    scored.sort(key=lambda item: -item[0])
    if not scored or (len(scored) > 1 and scored[0][0] - scored[1][0] < MARGIN):
        return None
    _, candidate, reasons = scored[0]
    return Guess(
        candidate, "fingerprint", "has " + ", ".join(reasons), objection(remembered, candidate)
    )


def _resemblance(old: Fingerprint, new: Fingerprint) -> list[str]:
    reasons = [f"the same {key}" for key in identity(old, new)]
    if name_likeness(old.name, new.name) >= 0.5:
        reasons.append("a similar name")
    if old.attributes.get("type") == new.attributes.get("type") == "submit":
        reasons.append("the job of sending the form")
    classes = overlap(old.attributes.get("class", ""), new.attributes.get("class", ""))
    if old.role == new.role and old.position == new.position:
        reasons.append("the same role and position")
    elif classes >= 0.5 and (not old.name or old.role in PASSIVE_ROLES):
        reasons.append("similar classes")
    return reasons


def _is_same_kind(old: Fingerprint, new: Fingerprint) -> bool:
    return old.role == new.role or {old.role, new.role} <= {"button", "link", "tab", "menuitem"}


def objection(remembered: LockedElement, candidate: Candidate) -> str | None:
    """Say why a guess may not even be tried, or return None if it may."""
    old, new = remembered.old, remembered.general.fingerprint(candidate)
    sends = " ".join(write.request for write in remembered.entry.effect.writes)
    if change := changed_meaning(old.name, new.name, sends):
        return f"the new name changes {change}"
    if extends(old.name, new.name):
        return None
    # Without `in`, only its name says which row it belongs to.
    listed = bool(candidate.row) or NUMBER in new.attributes.get("href", "")
    if listed and not remembered.scoped and old.name and name_likeness(old.name, new.name) < 0.8:
        return "it is one of a list, and may stand for another record"
    names = [fingerprint.attributes.get("name", "") for fingerprint in (old, new)]
    if all(names) and not overlap(*names) and old.name != new.name:
        return f"both its label and its field name ({names[0]}, now {names[1]}) differ"
    return None
