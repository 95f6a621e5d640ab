"""The map of which tests ran which files and functions, and what it says about a change.

The lines in a map are those of its own commit, so the diff is taken from there, whatever the
pull request's base is. A test that passed there, and runs nothing that differs, passes on head.
An old map therefore costs time, and never safety.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from runner.errors import UserError
from runner.suite.loader import Test
from triage.selection.changes import ClassifiedChanges
from triage.vcs.diff import FileChange, Hunk

DEFAULT_MAP = Path(".intently/map.json")
MAX_BYTES = 200_000_000
START_UP = 1

Who = Annotated[
    int,
    Field(ge=0),
    BeforeValidator(lambda bits: int(bits, 16) if isinstance(bits, str) else bits),
    PlainSerializer(lambda bits: f"{bits:x}"),
]
"""A set of bits, written in hexadecimal: the lowest is `START_UP`, then one for each test."""


class Function(NamedTuple):
    first: int
    """With `last`: the lines of its body."""
    last: int
    indent: int
    """That of its heading. A new line that is indented no further may stand outside it."""
    ran: Who


class MappedFile(BaseModel):
    loaded: Who
    functions: list[Function]


class MappedTest(BaseModel):
    file: str
    seconds: float
    trusted: bool
    """It passed, and its measurement worked."""
    unseen: str | None = None
    """What shows that it also ran code that was not measured. Version 1 did not record it."""


class Map(BaseModel):
    version: Literal[1, 2]
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
    config: str
    """The settings' file, as git names it."""
    tests: list[MappedTest]
    dependent: list[str]
    """Tests that pass only after the ones before them."""
    files: dict[str, MappedFile]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for file in self.files.values():
            if not 0 < file.loaded < 2 << len(self.tests):
                raise ValueError("a file is loaded by tests that are not listed")
            if any(function.ran & ~file.loaded for function in file.functions):
                raise ValueError("a function is run by tests that do not load it")
        return self

    def bits(self) -> dict[str, int]:
        return {test.file: 2 << index for index, test in enumerate(self.tests) if test.trusted}

    def summary(self) -> str:
        functions = sum(len(file.functions) for file in self.files.values())
        return (
            f"{len(self.bits())} of {len(self.tests)} tests to {len(self.files):,} files "
            f"and {functions:,} functions at {self.commit[:7]}"
        )

    def write(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.model_dump_json() + "\n", encoding="utf-8")
        except OSError as error:
            raise UserError(f"{path}: the map cannot be written: {error.strerror}") from None


class UnusableMap(Exception):
    """The message completes "The map was not used: ..."."""


def read_map(path: Path) -> Map:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UnusableMap(f"it is over the limit of {MAX_BYTES:,} bytes")
        return Map.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UnusableMap(f"{path} cannot be read ({error.strerror})") from None
    except ValidationError:
        raise UnusableMap("it is damaged, or a later release of intently wrote it") from None


def kept_map(root: Path) -> Path | None:
    """The one that `intently map` left in a project, if it did."""
    return path if (path := root / DEFAULT_MAP).exists() else None


@dataclass(frozen=True)
class Learned:
    map: Map
    since: Sequence[FileChange]
    """From the map's commit to head."""


class Impact:
    """`own` names the pull request's files. The others changed between the map and its base."""

    def __init__(
        self, known: Map, since: ClassifiedChanges, tests: Sequence[Test], own: Collection[str]
    ):
        self._since, self._files = since, known.files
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

    def unused(self, test: Test, paths: Collection[str]) -> frozenset[str]:
        """Return those of `paths` that the map knows and that the test did not load."""
        if self.doubt(test) or test.file in self._unseen:
            return frozenset()
        who = START_UP | self._bits[test.file]
        return frozenset(p for p in paths if p in self.bounded and not self._files[p].loaded & who)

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
