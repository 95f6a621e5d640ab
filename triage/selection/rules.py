"""The rules of selection, in the order in which they apply."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.result import Selection
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.selection.changes import sort_changes
from triage.selection.impact import Impact, Learned
from triage.selection.patterns import ANY_FILE, matching, may_match_below
from triage.vcs.diff import FileChange


@dataclass(frozen=True)
class Choice:
    selection: list[Selection]
    warnings: list[str] = field(default_factory=list)
    unused: dict[str, frozenset[str]] = field(default_factory=dict)
    """By test file, the changed files that the map shows it did not use before the change."""


def select(
    project: Project,
    tests: Sequence[Test],
    changes: Sequence[FileChange],
    learned: Learned | None = None,
) -> Choice:
    """Decide for each test file, in order. Paths are relative to the project's root."""
    rules = _Rules(project, tests, changes, learned)
    choices = [rules.apply(test) for test in {test.file: test for test in tests}.values()]
    if learned and any(choice.selected for choice in choices):
        choices = _with_dependent(choices, learned.map.dependent)
    if not rules.impact:
        return Choice(choices)
    return Choice(choices, unused={t.file: rules.impact.unused(t) for t in tests})


class _Rules:
    def __init__(
        self,
        project: Project,
        tests: Sequence[Test],
        changes: Sequence[FileChange],
        learned: Learned | None,
    ) -> None:
        self.changes = sort_changes(project, tests, changes)
        self.paths = list(self.changes.app)
        self.impact = None
        if learned:
            since = sort_changes(project, tests, learned.since)
            self.impact = Impact(learned, since, tests, own=self.changes.app)
        self.covered = {
            test.file: matching(covers, self.paths, test.script.document.place(("covers",)))
            for test in tests
            if (covers := test.script.covers)
        }
        runnable = [test.file for test in tests if not test.script.skip]
        claimed = {path for file in runnable for path in self.covered.get(file, ())}
        self.unclaimed = [path for path in self.paths if path not in claimed]

    def apply(self, test: Test) -> Selection:
        selected, reason = self._decide(test)
        # A file's name may hold control characters, and bytes that are not text.
        shown = "".join(letter if letter.isprintable() else "?" for letter in reason)
        return Selection(file=test.file, selected=selected, reason=shown)

    def _decide(self, test: Test) -> tuple[bool, str]:
        if reason := self.changes.own_reason(test):
            return True, reason
        if not self.changes.paths:
            return False, "nothing changed"
        if not self.paths:
            return False, "only ignored files and other tests changed"
        if test.file in self.covered:
            return self._by_covers(test)
        if not self.impact:
            return True, f"{_some(self.paths)} changed, and no `covers` or map rules it out"
        reason = self.impact.reason(test)
        return (True, reason) if reason else (False, "runs none of the changed code")

    def _by_covers(self, test: Test) -> tuple[bool, str]:
        if covered := self.covered[test.file]:
            return True, f"covers {_some(covered)}"
        for folder in self.changes.folders:
            heeded = folder + ANY_FILE in self.changes.app
            if heeded and any(may_match_below(each, folder) for each in test.script.covers):
                return True, f"may cover files in {folder}, which changed"
        if self.impact and test.file in self.impact.seen:
            return True, self.impact.seen[test.file]
        known = self.impact.bounded if self.impact else set()
        if orphan := next((path for path in self.unclaimed if path not in known), None):
            return True, f"no test covers {orphan}, so any may depend on it"
        if self.unclaimed and self.impact and (doubt := self.impact.doubt(test)):
            return True, f"no test covers {self.unclaimed[0]}, and {doubt}"
        return False, "covers none of the changed files"


def _with_dependent(choices: list[Selection], dependent: list[str]) -> list[Selection]:
    """Also select each test that needs earlier tests' data, and all the tests before it."""
    last = max((choice.file for choice in choices if choice.file in dependent), default="")
    return [
        choice
        if choice.selected or choice.file > last
        else Selection(
            file=choice.file, selected=True, reason=f"{last} passes only after the tests before it"
        )
        for choice in choices
    ]


def _some(paths: Sequence[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
