"""What the map says about a change: which tests it reaches, and why.

The lines in a map are those of its own commit, so the diff is taken from there, whatever the
pull request's base is. A test that passed there, and uses nothing that differs, passes on head.
An old map therefore costs time, and never safety.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from runner.coverage.styles import rules_of
from runner.coverage.syntax import PARSED
from runner.suite.loader import Test
from triage.selection.changes import ClassifiedChanges
from triage.selection.code import CodeChange
from triage.selection.map import START_UP, Map, MappedFile
from triage.selection.names import Names
from triage.selection.new_files import finders
from triage.selection.patterns import ANY_FILE
from triage.selection.tree import CannotRead, SourceTree
from triage.selection.uses import Use, loaders, of_hunks, of_rules
from triage.vcs.diff import FileChange


@dataclass(frozen=True)
class Learned:
    map: Map
    since: Sequence[FileChange]
    """From the map's commit to head."""
    tree: SourceTree


class Impact:
    """`own` names the pull request's files. The others changed between the map and its base."""

    def __init__(
        self,
        learned: Learned,
        since: ClassifiedChanges,
        tests: Sequence[Test],
        own: Collection[str],
    ) -> None:
        known = learned.map
        self._map, self._tree, self._since = known, learned.tree, since
        self._own, self._bits = own, known.bits()
        self._unseen = {test.file: test.unseen for test in known.tests if test.unseen}
        runnable = {test.file for test in tests if not test.script.skip} & self._bits.keys()
        by_speed = sorted(known.tests, key=lambda test: test.seconds)
        self._quickest = [test.file for test in by_speed if test.file in runnable]
        self._runnable = START_UP | sum(self._bits[test] for test in self._quickest)
        self._reached = 0
        self._reasons: dict[str, str] = {}
        self.bounded: set[str] = set()
        """The changed files whose every user the map knows."""
        self._unbounded: str | None = None
        self._all_complete = True
        """Code that was not measured cannot use any of the changed files unnoticed."""
        self._follow_all([path for path in since.app if path in own], "")
        self.seen = dict(self._reasons)
        """By test: the pull request's own change that it was seen to use."""
        unbounded, self._unbounded = self._unbounded, None
        others = [path for path in since.app if path not in own]
        self._follow_all(others, " (a change between the map and base)")
        # Since the map was made, these tests may have come to run other code.
        self._drifted = {
            test: self._reasons.get(test) or self._unbounded
            for test in self._bits.keys() - self.seen.keys()
        }
        self._unbounded = unbounded or self._unbounded

    def reason(self, test: Test) -> str | None:
        """Return why the map cannot rule the test out, or None if it does."""
        return self.doubt(test) or self.seen.get(test.file) or self._unbounded

    def doubt(self, test: Test) -> str | None:
        """Return why the map may not know all that the test uses today, or None if it does."""
        if test.file not in self._bits:
            return "the map does not know this test"
        if stale := self._since.own_reason(test):
            return f"{stale} since the map was made"
        if test.file in self._unseen and test.file not in self.seen and not self._all_complete:
            return f"the map could not see all that it runs: {self._unseen[test.file]}"
        return self._drifted.get(test.file)

    def unused(self, test: Test) -> frozenset[str]:
        """Return the pull request's files that the map knows and that the test did not use."""
        if self.doubt(test):
            return frozenset()
        who, is_seen = START_UP | self._bits[test.file], test.file not in self._unseen
        return frozenset().union(
            *(
                paths
                for (loaded, complete), paths in self._own_by_users.items()
                if not loaded & who and (is_seen or complete)
            )
        )

    @cached_property
    def _own_by_users(self) -> dict[tuple[int, bool], set[str]]:
        """Group the files by who loads them, since a large change has far fewer groups."""
        groups = defaultdict(set)
        for path in self.bounded.intersection(self._own, self._map.files):
            file = self._map.files[path]
            groups[file.loaded, file.complete].add(path)
        return groups

    def _follow_all(self, paths: list[str], note: str) -> None:
        for path in paths:
            self._follow(path, self._since.app[path], note)
        for path in paths:
            if path in self.bounded and path in self._map.files:
                self._load_once(path, self._map.files[path], note)

    def _follow(self, path: str, change: FileChange, note: str) -> None:
        file = self._map.files.get(path)
        self._all_complete &= file.complete if file else not path.endswith(PARSED)
        uses = self._uses(path, change, file)
        if uses is None:
            self._all_complete = False
            self._unbounded = self._unbounded or _why_unbounded(path, change, file) + note
            return
        self.bounded.add(path)
        for who, what in uses:
            if who & START_UP:
                self._reach(self._map.every_test, f"the app {what} at start-up{note}")
            else:
                self._reach(who, what + note)

    def _load_once(self, path: str, file: MappedFile, note: str) -> None:
        """Select a test that loads the file, since a syntax error breaks all of it."""
        able = self._runnable if file.loaded & START_UP else self._runnable & file.loaded
        if not self._reached & able:
            tests = (self._bits[test] for test in self._quickest)
            loader = next((bit for bit in tests if bit & able), 0)
            self._reach(loader, f"shows that {path} still loads: no test runs the change{note}")

    def _uses(self, path: str, change: FileChange, file: MappedFile | None) -> list[Use] | None:
        """Return who uses what changed in a file, or None if the map cannot tell."""
        uses = self._by_lines(path, change, file)
        if uses and file:
            everyone = _everyone(uses)
            if not everyone & START_UP and everyone != file.loaded:
                return uses
        if self._map.every_test & ~self._reached:  # otherwise nothing is worth parsing
            with suppress(CannotRead, RecursionError):
                if (closer := self._look_closer(path, change, file)) is not None:
                    return closer
        return uses

    def _by_lines(self, path: str, change: FileChange, file: MappedFile | None) -> list[Use] | None:
        """Answer from the map and the diff alone."""
        if file is None or change.old_path != change.new_path:
            return None
        if file.loaded and not file.loaded & self._runnable:  # its tests are gone or skipped
            return None
        if file.loaded & START_UP and not file.measured:  # any test may use what was read
            return None
        if not change.hunks or not file.measured:
            return [loaders(self._map, path)]
        return list(of_hunks(path, file, change.hunks))

    def _look_closer(
        self, path: str, change: FileChange, file: MappedFile | None
    ) -> list[Use] | None:
        """Answer by reading the sources. Return None if they are not understood."""
        tree = self._tree
        if change.old_path is None and not path.endswith(ANY_FILE):
            return finders(self._map, tree, path)
        is_edit = change.hunks and change.old_path == change.new_path
        if file is None or not is_edit or not file.loaded & self._runnable:
            return None
        if path.endswith(PARSED):
            old, new = tree.old_outline(path), tree.new_outline(path)
            if old and new and file.measured:
                return list(CodeChange(self._map, tree, path, old, new).uses())
            if old and new and path.endswith(".ts") and old.without_types() == new.without_types():
                return []  # a file of types leaves no trace in a bundle
        elif path.endswith(".json") and (file.measured or file.loaded & START_UP):
            return Names(self._map, tree).users_of_data(path)
        elif path.endswith(".css") and file.measured:
            before, after = rules_of(path, tree.old_text(path)), rules_of(path, tree.new_text(path))
            if before is not None and after is not None:
                uses = of_rules(self._map, path, before, after)
                return [Use(who & file.loaded, what) for who, what in uses]
        return None

    def _reach(self, who: int, reason: str) -> None:
        if new := who & ~self._reached:
            self._reached |= new
            self._reasons.update((test, reason) for test, bit in self._bits.items() if new & bit)


def _everyone(uses: Sequence[Use]) -> int:
    return reduce(or_, (use.who for use in uses), 0)


def _why_unbounded(path: str, change: FileChange, file: MappedFile | None) -> str:
    if change.old_path == change.new_path:
        if file and file.loaded & START_UP:
            return f"the app reads {path} at start-up"
        return f"the map does not know {path}"
    if change.old_path and change.new_path:
        return f"{change.old_path} was renamed to {change.new_path}"
    return f"{path} is new" if change.new_path else f"{path} was deleted"
