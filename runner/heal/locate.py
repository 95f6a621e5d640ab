"""Finds a step's element without guessing: by its lock entry, or by the step's own words."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cached_property

from runner.browser.inspector import Candidate, Match, SearchResult
from runner.heal.fingerprint import (
    AKIN,
    IDENTITY,
    NUMBER,
    Normalizer,
    extends,
    identity,
    likeness,
    name_likeness,
    same_section,
    same_words,
    words_of,
)
from runner.heal.meaning import changed_meaning
from runner.suite.lock import OTHERS, Fingerprint, LockEntry

PASSIVE_ROLES = ("text", "heading", "cell", "row", "listitem", "image")
MARGIN = 0.5
"""By how much the nearest element must lead for there to be no tie."""
MOST_LOOK_ALIKES = 6


@dataclass(frozen=True)
class Found:
    """The one element that a step means."""

    candidate: Candidate
    changed: bool = False
    """The words found it, and it is not as the lock has it."""
    page: SearchResult | None = None
    """All of the page's controls, if the search that found it has described them."""


@dataclass(frozen=True)
class Tie:
    """Several elements that match equally well."""

    candidates: list[Candidate]


def by_words(survey: SearchResult) -> Found | Tie | None:
    """The element that the step's words and `nth` mean, as if there were no lock."""
    if survey.nth is None:
        return _only(best([c for c in survey.candidates if c.match <= Match.TEXT]))
    equals = equal_matches(survey)
    index = len(equals) - 1 if survey.nth == "last" else survey.nth - 1
    return Found(equals[index]) if 0 <= index < len(equals) else None


def equal_matches(survey: SearchResult) -> list[Candidate]:
    """The elements that `nth` counts, in page order.

    A row's button counts even if it shows only under the pointer, so that the count does not depend
    on where the pointer happens to be.
    """
    worded = {c.ref: c for c in survey.candidates if c.match <= Match.TEXT}
    shown = [c.model_copy(update={"seen": c.seen or bool(c.row)}) for c in worded.values()]
    return sorted((worded[c.ref] for c in best(shown)), key=lambda candidate: candidate.order)


def best(candidates: list[Candidate]) -> list[Candidate]:
    rank = min((candidate.rank for candidate in candidates), default=None)
    return [candidate for candidate in candidates if candidate.rank == rank]


def _only(candidates: list[Candidate], *, changed: bool = False) -> Found | Tie | None:
    # Links to one address are one way on, so taking the first is no guess.
    if len({candidate.destination or candidate.ref for candidate in candidates}) > 1:
        return Tie(candidates)
    return Found(candidates[0], changed) if candidates else None


@dataclass(frozen=True)
class LockedElement:
    """Compares a lock entry with what the page shows now."""

    entry: LockEntry
    old: Fingerprint
    survey: SearchResult
    general: Normalizer
    scoped: bool
    """The step has `in`."""

    def locate(self) -> Found | Tie | None:
        """The element, if it stands where the lock has it."""
        here = [c for c in self._reachable if self.is_in_place(c) and self.is_newcomer(c)]
        if hits := self._nearest([c for c in here if self._is_locked_one(c)]):
            return _only(hits)
        worded = _only(self._nearest(best([c for c in here if self.is_worded(c)])), changed=True)
        return worded or self._singled_out(here)

    @cached_property
    def _reachable(self) -> list[Candidate]:
        """The candidates, without those behind a dialog that has the step's words itself."""
        found = by_words(self.survey)
        if isinstance(found, Found) and found.candidate.region == "dialog":
            return [c for c in self.survey.candidates if not c.behind or c is found.candidate]
        return self.survey.candidates

    def elsewhere(self) -> Found | Tie | None:
        """The element with the step's words, wherever it stands. For when the waiting is over."""
        new = [c for c in self.survey.candidates if self.is_newcomer(c)]
        worded = _only(self._nearest(best([c for c in new if self.is_worded(c)])), changed=True)
        return worded or self._singled_out(new)

    def _singled_out(self, allowed: list[Candidate]) -> Found | None:
        """The control that the step would take with no lock, though it has another name now.

        "The checkbox" in a row is still that checkbox when its label gains a date.
        """
        found = by_words(self.survey)
        if not isinstance(found, Found) or found.candidate not in allowed:
            return None
        candidate = found.candidate
        if not candidate.control or candidate.off_role:
            return None
        name = self.general.name(candidate)
        if not self.scoped and changed_meaning(self.old.name, name):
            return None
        is_same = candidate.role == self.old.role and self.is_in_place(candidate)
        return Found(candidate, changed=not (is_same and extends(self.old.name, name)))

    def is_worded(self, candidate: Candidate) -> bool:
        """Whether the candidate has the step's words or the locked name."""
        if not candidate.control and self.old.role not in PASSIVE_ROLES:
            return False  # the control is gone, and some text has its name
        if candidate.match == Match.SELECTOR:
            return not candidate.off_role or self._has_the_name(candidate)
        if candidate.match == Match.LOCK:
            return self._has_the_name(candidate) and bool(self.old.name)
        unnamed = not self.old.name or not candidate.name
        loosely = candidate.match <= Match.TEXT and (unnamed or self._has_the_name(candidate))
        return candidate.match == Match.NAME or loosely

    def is_newcomer(self, candidate: Candidate) -> bool:
        """False if the lock knows the candidate as another element that was there too."""
        new = self.general.fingerprint(candidate)
        if candidate.match == Match.SELECTOR and same_words(new.name, self.old.name):
            return True
        if _digest(new)[0] != _digest(self.old)[0] and self._was_there(new):
            return False
        ours = likeness(self.old, new, by_position=False)
        return not any(
            (identity(other, new) or (other.name and same_words(other.name, new.name)))
            and likeness(other, new, by_position=False) >= ours
            for other in self.entry.beside
        )

    def _was_there(self, new: Fingerprint) -> bool:
        """Whether a control of this name stood beside the old element, here or anywhere else.

        If that control still stands where it stood, a namesake in another section is new.
        """
        name, place = _digest(new)
        places = {was for known, was in self._known if known == name}
        return bool(places) and (
            place in places or any((name, was) not in self._present for was in places)
        )

    @cached_property
    def _known(self) -> set[tuple[str, str]]:
        known = {_digest(other) for other in self.entry.beside if other.name}
        for others in (other for other in self.entry.beside if other.role == OTHERS):
            known |= {(d[:4], d[4:]) for d in others.attributes.get("digests", "").split()}
        return known

    @cached_property
    def _present(self) -> set[tuple[str, str]]:
        return {_digest(self.general.fingerprint(c)) for c in self.survey.candidates}

    def is_in_place(self, candidate: Candidate) -> bool:
        """Whether it is in the old section or scope, or keeps its id, address or neighbours."""
        if self._is_at_home(candidate):
            return True
        if self.has_left(candidate):
            return False
        neighbours = self.neighbours
        peers = [self.general.fingerprint(peer) for peer in candidate.peers]
        kept = sum(
            any(identity(one, peer) or same_words(one.name, peer.name) for peer in peers)
            for one in neighbours
        )
        in_the_scope = self.scoped and candidate.region == self.old.region
        return in_the_scope or (kept > 0 and 2 * kept >= len(neighbours))

    @cached_property
    def neighbours(self) -> list[Fingerprint]:
        listed = (other for other in self.entry.beside if other.role != OTHERS)
        return [other for other in listed if same_section(other, self.old)]

    def _is_at_home(self, candidate: Candidate) -> bool:
        new = self.general.fingerprint(candidate)
        return same_section(self.old, new) or bool(set(identity(self.old, new)) - {"name"})

    def has_left(self, candidate: Candidate) -> bool:
        """The old section is still on the page, and the candidate is not in it."""
        around = [self.general(title) for title in (candidate.section, *candidate.outer)]
        return self._section_remains and not any(same_words(self.old.section, t) for t in around)

    @cached_property
    def _section_remains(self) -> bool:
        return any(same_words(self.old.section, self.general(t)) for t in self.survey.titles)

    def _has_the_name(self, candidate: Candidate) -> bool:
        return same_words(self.general.name(candidate), self.old.name)

    def _is_locked_one(self, candidate: Candidate) -> bool:
        same = candidate.role == self.old.role and self._has_the_name(candidate)
        return same and candidate.match <= Match.LOCK

    def _nearest(self, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates that are most like the locked element.

        Position does not count, since rows get sorted. Where the lock cannot tell, the words do.
        """
        if len(candidates) < 2:
            return candidates

        def standing(c: Candidate) -> tuple[bool, ...]:
            return (
                c.match != Match.SELECTOR,
                c.behind,
                not c.seen,
                not c.in_opened_menu,
                not c.exact_scope,
            )

        front = min(map(standing, candidates))
        scored = [
            (likeness(self.old, self.general.fingerprint(c), by_position=False), c)
            for c in candidates
            if standing(c) == front
        ]
        top = max(score for score, _ in scored)
        return best([candidate for score, candidate in scored if top - score < MARGIN])


def new_entry(chosen: Candidate, survey: SearchResult, general: Normalizer) -> LockEntry:
    """Make the lock entry for an element.

    `survey` has all of the page's controls, so that look-alikes elsewhere are known too.
    """
    element = general.fingerprint(chosen)
    twins_matter = chosen.match == Match.SELECTOR
    look_alikes = [
        other
        for other in survey.candidates
        if other.ref != chosen.ref
        and other.control
        and name_likeness(general(other.name), element.name) >= AKIN
        and (not other.row or other.row == chosen.row or twins_matter)
    ]
    beside: list[Fingerprint] = []
    for other in [*chosen.peers, *look_alikes[:MOST_LOOK_ALIKES]]:
        full = general.fingerprint(other)
        if _is_record(full) and not same_words(full.name, element.name):
            continue
        known = Fingerprint(
            role=full.role,
            name=full.name,
            attributes={k: v for k, v in full.attributes.items() if k in identity(full, full)[:1]},
            section=full.section,
            region=full.region,
        )
        if same_words(full.name, element.name) and same_section(full, element):
            if not twins_matter:
                continue
            known = full.model_copy(update={"position": 0})
        if known not in beside and (known.name or known.attributes):
            beside.append(known)
    beside += _others(chosen, survey, general, [element, *beside])
    by_css = not element.name and chosen.match in (Match.LOCK, Match.NONE)
    return LockEntry(element=element, selector=chosen.css if by_css else None, beside=beside)


def _others(
    chosen: Candidate, survey: SearchResult, general: Normalizer, listed: list[Fingerprint]
) -> list[Fingerprint]:
    """One item for the page's remaining controls. Other rows are data, which comes and goes."""
    others = (
        general.fingerprint(other)
        for other in survey.candidates
        if other.control and other.ref != chosen.ref and other.row in ("", chosen.row)
    )
    digests = {_digest(other) for other in others if not _is_record(other)}
    digests -= {*map(_digest, listed)}
    text = " ".join(sorted(name + place for name, place in digests if name))
    return [Fingerprint(role=OTHERS, attributes={"digests": text})] if text else []


def _is_record(control: Fingerprint) -> bool:
    """Whether it links to a record, as "recently viewed" does. Those differ from run to run.

    A link to a record's own page ends in its id. One that goes on, as to `/edit`, is a command.
    """
    return control.attributes.get("href", "").rstrip("/").endswith(NUMBER)


def _digest(control: Fingerprint) -> tuple[str, str]:
    """Short hashes of what a control is called and of where it stands."""

    def short(text: str, length: int) -> str:
        hashed = hashlib.sha256(" ".join(words_of(text) or [text]).encode(errors="replace"))
        return base64.b32encode(hashed.digest()).decode().lower()[:length]

    handles = (control.attributes.get(key) for key in (*IDENTITY, "icon"))
    called = control.name or next(filter(None, handles), "")
    return called and short(called, 4), short(f"{control.region} {control.section}", 2)
