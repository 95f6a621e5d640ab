"""The hunks of a change that belong to the app's source."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from triage.vcs.diff import FileChange, Hunk

_PROSE = (".md", ".rst", ".adoc")


@dataclass(frozen=True)
class SourceHunk:
    """One hunk of the app's own source."""

    file: str
    hunk: Hunk

    @cached_property
    def removed(self) -> str:
        return "\n".join(self.hunk.removed)

    @cached_property
    def added(self) -> str:
        return "\n".join(self.hunk.added)

    def __str__(self) -> str:
        return f"{self.file}:{self.hunk.new_start}"


def is_prose(file: str) -> bool:
    """Whether the file is named like documentation."""
    return file.lower().endswith(_PROSE)


def passages(changes: Iterable[FileChange], tests_folder: str) -> list[SourceHunk]:
    """The hunks outside the tests folder. An edit to a test says nothing about the app."""
    return [
        SourceHunk(change.path, hunk)
        for change in changes
        if not change.path.startswith(f"{tests_folder}/")
        for hunk in change.hunks
    ]
