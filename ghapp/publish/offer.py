"""Where a fix goes, and what became of it. No I/O."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

from ghapp.github import Pull
from ghapp.publish.subject import Subject
from runner.result import Fix, Result

State = Literal[
    "none",  # there is nothing to offer
    "open",  # a pull request holds it
    "later",  # the change is green, so its locks wait until it is on the default branch
    "patch",  # it cannot or may not be pushed, and is shown instead
    "refused",  # the guard stopped it, so it is not even shown
]

_MARK = re.compile(r"<!-- intently: (\w+) -->\s*\Z")
WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Offer:
    state: State = "none"
    why: str = ""
    pull: Pull | None = None
    problem: bool = False
    """Something went wrong that a person should mend."""


def without_pushing(result: Result, subject: Subject) -> Offer | None:
    """The offer, where it is settled that nothing will be pushed."""
    pull = subject.pull
    if not result.fix or subject.is_ours:
        return Offer()
    if pull and result.conclusion == "success":
        return Offer("later")
    if pull and pull.from_fork:
        return Offer("patch", "We cannot push to a fork.")
    if pull and pull.author == "dependabot[bot]":
        return Offer("patch", "Dependabot stops updating a branch that others commit to.")
    if not pull and not subject.default:
        return Offer("patch", "Fixes are pushed for pull requests and the default branch.")
    return None


def may_have_fix_pull(subject: Subject) -> bool:
    return not subject.is_ours and (not subject.pull.from_fork if subject.pull else subject.default)


def outdates_earlier_fix(result: Result, subject: Subject) -> bool:
    """A run that offers no fix withdraws the last one, unless it may not have got that far."""
    if result.conclusion == "success":
        return True
    causes = {test.cause for test in result.tests if test.blocks}
    return bool(subject.pull) and causes.isdisjoint({"infra", "data"})


def identity(fix: Fix) -> str:
    """The same for the same edits, even if their files changed elsewhere in the meantime."""
    edits = sorted((edit.file, edit.what, edit.old, edit.new) for edit in fix.edits)
    files = sorted((file.path, file.text) for file in fix.files)
    return hashlib.sha256(ascii(edits or files).encode()).hexdigest()[:16]


def marked(body: str, mark: str) -> str:
    return f"{_MARK.sub('', body).rstrip()}\n\n<!-- intently: {mark} -->"


def mark_of(pull: Pull) -> str | None:
    """Only the very end counts: quoted page text cannot be there."""
    found = _MARK.search(pull.body or "")
    return found[1] if found else None
