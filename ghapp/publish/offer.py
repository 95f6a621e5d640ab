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
    """Return the offer if nothing is to be pushed, or None if a pull request should be opened."""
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
    """Whether a run with no fix shows that the last is not needed. It may have stopped early."""
    if result.conclusion == "success":
        return True
    causes = {test.cause for test in result.tests if test.blocks}
    return bool(subject.pull) and causes.isdisjoint({"infra", "data"})


def identity(fix: Fix) -> str:
    """Hash a fix's edits, so that it is recognised after its files have changed elsewhere."""
    edits = sorted((edit.file, edit.what, edit.old, edit.new) for edit in fix.edits)
    files = sorted((file.path, file.text) for file in fix.files)
    return hashlib.sha256(ascii(edits or files).encode()).hexdigest()[:16]


def marked(body: str, mark: str) -> str:
    return f"{_MARK.sub('', body).rstrip()}\n\n<!-- intently: {mark} -->"


def mark_of(pull: Pull) -> str | None:
    """Return the hidden mark at the very end of a description, where no quoted text can be."""
    found = _MARK.search(pull.body or "")
    return found[1] if found else None
