"""What a map says about the changes made since its commit.

The lines in a map are those of its own commit, so the diff is taken from there, whatever the
pull request's base is. A test that passed there, and runs nothing that differs, passes on head.
An old map therefore costs time, and never safety.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from runner.suite.loader import Test
from triage.diff import FileChange, Hunk
from triage.selection.map import START_UP, Function, Map, MappedFile
from triage.selection.sorting import Sorted


@dataclass(frozen=True)
class Learned:
    map: Map
    since: Sequence[FileChange]
    """From the map's commit to head."""


class Impact:
    """`own` names the pull request's files. The others changed between the map and its base."""

    def __init__(self, known: Map, since: Sorted, tests: Sequence[Test], own: Collection[str]):
        self._since = since
        self._bits = known.bits()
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
        for path, change in since.app.items():
            if path in own:
                self._follow(path, change, known.files.get(path), "")
        self.seen = dict(self._reasons)
        """By test: the pull request's own change that it was seen to run."""
        unbounded, self._unbounded = self._unbounded, None
        for path, change in since.app.items():
            if path not in own:
                self._follow(
                    path, change, known.files.get(path), " (a change between the map and base)"
                )
        # Since the map was made, these tests may have come to run other code.
        self._drifted = {
            test: self._reasons.get(test) or self._unbounded
            for test in self._bits.keys() - self.seen.keys()
        }
        self._unbounded = unbounded or self._unbounded

    def reason(self, test: Test) -> str | None:
        """Why the map cannot rule the test out, or None if it does."""
        return self.doubt(test) or self.seen.get(test.file) or self._unbounded

    def doubt(self, test: Test) -> str | None:
        """Why the map may not know all that the test runs today, or None if it does."""
        if test.file not in self._bits:
            return "the map does not know this test"
        if stale := self._since.own_reason(test):
            return f"{stale} since the map was made"
        if test.file in self._unseen and test.file not in self.seen:
            return f"the map could not see all that it runs: {self._unseen[test.file]}"
        return self._drifted.get(test.file)

    def _follow(self, path: str, change: FileChange, file: MappedFile | None, note: str) -> None:
        if file and change.old_path == change.new_path and file.loaded & self._runnable:
            self.bounded.add(path)
            self._follow_lines(path, change, file, note)
        else:
            self._unbounded = self._unbounded or _why_unbounded(path, change) + note

    def _follow_lines(self, path: str, change: FileChange, file: MappedFile, note: str) -> None:
        everyone = 0
        for who, what in _uses(path, change, file):
            everyone |= who
            if who & START_UP:
                self._reach(-1, f"the app {what} at start-up{note}")
            else:
                self._reach(who, what + note)
        if not everyone & self._runnable:
            # A syntax error breaks a file even in a function that nothing calls.
            loaders = (self._bits[test] for test in self._quickest)
            loader = next((bit for bit in loaders if file.loaded & (START_UP | bit)), 0)
            self._reach(loader, f"shows that {path} still loads: no test runs the change{note}")

    def _reach(self, who: int, reason: str) -> None:
        if new := who & ~self._reached:
            self._reached |= new
            self._reasons.update((test, reason) for test, bit in self._bits.items() if new & bit)


def _uses(path: str, change: FileChange, file: MappedFile) -> Iterator[tuple[int, str]]:
    """For each hunk, who ran the innermost function that holds it, or else loaded the file."""
    if not change.hunks:
        yield file.loaded, f"loads {path}"
    for hunk in change.hunks:
        if around := [function for function in file.functions if _holds(function, hunk)]:
            innermost = min(around, key=lambda function: function.last - function.first)
            yield innermost.ran, f"runs {path}:{hunk.old_start}"
        else:
            yield file.loaded, f"loads {path}"


def _holds(function: Function, hunk: Hunk) -> bool:
    lines = hunk.old_lines
    return (
        function.first <= lines.start
        and lines.stop <= function.last + 1
        and all(len(x) - len(x.lstrip()) > function.indent for x in hunk.added if x.strip())
    )


def _why_unbounded(path: str, change: FileChange) -> str:
    if change.old_path == change.new_path:
        return f"the map does not know {path}"
    if change.old_path and change.new_path:
        return f"{change.old_path} was renamed to {change.new_path}"
    return f"{path} is new" if change.new_path else f"{path} was deleted"
