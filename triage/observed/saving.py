"""Whether a run of an edited test saves what the original saves on base."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from runner.result import Attempt, Request
from runner.suite.variables import without_uniques
from triage.observed.requests import key, sent_fields, volatile_fields, writes
from triage.observed.signals import normalize, route
from triage.policy.wording import says

_SEGMENT = re.compile(r"[^/]+")
_PROTOCOL = re.compile(r"csrf|xsrf|token|nonce|^query$|^extensions\.", re.IGNORECASE)
"""Fields that carry nothing that the user gave."""


@dataclass(frozen=True)
class Saving:
    """The writes that the test makes on base."""

    base: Sequence[Attempt]
    """Runs that passed. The first is traced, and the others show which values vary."""
    in_source: Callable[[str], bool]
    """Whether head's code still has a route or a field's name."""
    locked: Collection[str] = ()
    """The writes in the test's locks, such as `POST /items/{n}`. They stand in for base's."""
    dropped: Collection[str] = ()
    """The names and values of the fields whose steps an edit removed. They are not compared."""

    def faults(self, head: Attempt, reworded: Collection[str] = ()) -> list[str]:
        """Each write or value that `head` loses, changes or doubles.

        A value may be one of the `reworded` ones, as that of a renamed option is.
        """
        ours = _succeeded(head)
        found = list(self._doubled(ours))
        for write in () if self.base else self.locked:
            pattern = ".+".join(map(re.escape, re.split(r"\{.*?\}", " ".join(write.split()[:2]))))
            if not any(re.fullmatch(pattern, f"{r.method} {urlsplit(r.url).path}") for r in ours):
                found.append(f"`{write}` is no longer sent")
        spare = list(ours)
        for theirs in self._wanted():
            heirs = [request for request in spare if self._same_route(request, theirs)]
            if not heirs:
                found.append(f"`{route(theirs)}` is no longer sent")
                continue
            # Of a question and its confirmation, the later one saves.
            is_repeated = sum(key(other) == key(theirs) for other in self._wanted()) > 1
            heir = heirs[0] if is_repeated else heirs[-1]
            spare.remove(heir)
            found += self._changes(head, heir, theirs, reworded)
        return list(dict.fromkeys(found))

    def _wanted(self) -> list[Request]:
        """A write that only some runs make, such as a poll, is not the test's."""
        if not self.base:
            return []
        counts = [Counter(map(key, _succeeded(attempt))) for attempt in self.base]
        made = _succeeded(self.base[0])
        return [r for r in made if all(count[key(r)] == counts[0][key(r)] for count in counts)]

    def _doubled(self, ours: list[Request]) -> Iterator[str]:
        for theirs in self._wanted():
            usual = sum(key(other) == key(theirs) for other in self._wanted())
            alike = [request for request in ours if self._same_route(request, theirs)]
            most = max(Counter((r.url, r.body) for r in alike).values(), default=0)
            if most > usual:
                yield f"`{route(theirs)}` is sent {most}×, was {usual}×"

    def _same_route(self, ours: Request, theirs: Request) -> bool:
        """A route counts as renamed if it is new, and the app no longer has its old name."""
        if key(ours) == key(theirs):
            return True
        if "mail" in (ours.kind, theirs.kind) or key(ours) in map(key, writes(self.base[0])):
            return False
        now, was = _names(ours), _names(theirs)
        if theirs.method == "DELETE" and ours.method != "DELETE" and "delete" not in now:
            return False
        if lost := [name for name in was if name not in now]:
            return not all(self.in_source(f"/{n}") or self.in_source(f"{n}/") for n in lost)
        return now[-1:] == was[-1:]  # it gained a prefix, or has another method

    def _changes(
        self, head: Attempt, ours: Request, theirs: Request, reworded: Collection[str]
    ) -> Iterator[str]:
        what, now = f"`{route(ours)}`", sent_fields(ours)
        values = {*map(_plain, now.values()), *_ids(ours)}
        if self._has_steady_path(theirs) and not set(_ids(theirs)) <= values:
            yield f"{what} acts on another record than `{route(theirs)}` did"
        volatile = volatile_fields(self.base)
        for name, sent in sent_fields(theirs).items():
            value, new = _plain(sent), _plain(now.get(name, ""))
            is_dropped = any(each == name or says(each, value) for each in self.dropped)
            if not value or is_dropped or _PROTOCOL.search(name):
                continue
            varies = len(self.base) < 2 or (key(theirs), name) in volatile
            if new and new != value:
                if not varies and not any(says(option, new) for option in reworded):
                    yield f"{what} sends {name} = {now[name][:60]} (was {sent[:60]})"
            elif value not in values:
                # The app may have dropped the field, or kept it from an earlier page of the form.
                is_wanted = name in now or self.in_source(name.rpartition(".")[2])
                if is_wanted and not _is_shown(value, head, ours):
                    yield f"{what} no longer sends {name} (was {sent[:60]})"
            elif _is_shown(value, self.base[0], theirs) and not _is_shown(value, head, ours):
                yield f"the page no longer shows the {name} that was saved ({sent[:60]})"

    def _has_steady_path(self, write: Request) -> bool:
        """Whether the ids in its path are the same in every run."""
        paths = {tuple(r.url for r in writes(run) if key(r) == key(write)) for run in self.base}
        return len(self.base) > 1 and len(paths) == 1


def _is_shown(value: str, attempt: Attempt, write: Request) -> bool:
    """Whether a page after the write shows a value that the test typed."""
    typed = any(_plain(step.values.get("with", "")) == value for step in attempt.steps)
    later = (step for step in attempt.steps if step.number > write.step)
    return typed and any(says(without_uniques(step.text or ""), value) for step in later)


def _plain(value: str) -> str:
    """A value as a form and JSON both give it."""
    return {"null": "", "true": "on"}.get(value, value.strip('"').strip().casefold())


def _succeeded(attempt: Attempt) -> list[Request]:
    return [r for r in writes(attempt) if (r.status or 0) < 400 and r.kind != "ping"]


def _names(request: Request) -> list[str]:
    """The fixed parts of its path. The method DELETE counts as a last one."""
    segments = _SEGMENT.findall(urlsplit(request.url).path)
    names = [segment for segment in segments if not _is_id(segment)]
    return [*names, "delete"] if request.method == "DELETE" else names


def _ids(request: Request) -> list[str]:
    return list(filter(_is_id, _SEGMENT.findall(urlsplit(request.url).path)))


def _is_id(segment: str) -> bool:
    return normalize(f"/{segment}") != f"/{segment}" and not re.fullmatch(r"v\d", segment)
