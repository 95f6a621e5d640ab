"""Joins what coverage showed and which files were read into the files of a map."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from runner.coverage.bodies import bodies
from runner.coverage.sources import Coverage, Sources, Usage
from runner.coverage.styles import classes_in
from runner.coverage.syntax import PARSED
from triage.selection.map import START_UP, Function, MappedFile

_HIDDEN = re.compile(r"(^|/)\.[^./]")
"""Such files set up the tools around the app, such as git and CI, which read them elsewhere."""
_NEVER_BUNDLED = (".py", ".rb", ".php")
"""Where the server is measured, only a page's script can be unseen, and it holds no such code."""


@dataclass
class Measurements:
    sources: Sources
    reads: dict[str, int]
    """Who read each watched file and folder."""
    coverage: Coverage = field(default_factory=lambda: defaultdict(Usage))
    server_files: set[str] = field(default_factory=set)

    def add_reads(self, read: Iterable[str], who: int) -> None:
        for file in read:
            self.reads[file] |= who

    def known_only_by_reads(self) -> dict[str, int]:
        """Return who read each file that tests used and that coverage does not know."""
        return {
            file: who
            for file, who in self.reads.items()
            if who and not file.endswith("/") and not self._is_covered(file)
        }

    def mapped_files(self, styled_classes: Set[str], tests: int) -> dict[str, MappedFile]:
        """`styled_classes` are the class names in the style sheets that pages were sent."""
        self._credit_named_files()
        covered = [file for file in list(self.coverage) if self._is_covered(file)]
        # Each file that ran must have been read. Otherwise reads are hidden from us, as by a
        # read-only mount, or by a build that was made elsewhere.
        sees_reads = all(any(map(self.reads.get, self.sources.alike(file))) for file in covered)
        reads = self.reads if sees_reads else {}
        files = {}
        for file, who in reads.items():
            if who or (covered and not _HIDDEN.search(file)):
                is_complete = bool(who) and not file.endswith(PARSED)
                files[file] = MappedFile(loaded=who, measured=False, complete=is_complete)
        for file in covered:
            files[file] = self._covered_file(file, reads.get(file, START_UP))
        for file, mapped in files.items():
            if file.endswith(".css") and mapped.loaded:
                if self._is_sent_as_written(file, styled_classes):
                    # A build reads each style sheet, and any test may get the result.
                    loaded = (2 << tests) - 2 if mapped.loaded & START_UP else mapped.loaded
                    files[file] = MappedFile(loaded=loaded, complete=True)
                else:
                    mapped.measured = False
        return dict(sorted(files.items()))

    def _is_covered(self, file: str) -> bool:
        is_loaded = file in self.coverage and self.coverage[file].loaded
        return bool(is_loaded) and self.sources.text(file) is not None

    def _covered_file(self, file: str, readers: int) -> MappedFile:
        """A read at start-up is taken to be the build's, and says nothing about who uses it."""
        usage = self.coverage[file]
        is_read_on_demand = bool(readers) and not readers & START_UP
        if is_read_on_demand:
            usage.load_unobserved(readers & ~usage.loaded)
        is_server_only = file in self.server_files and file.endswith(_NEVER_BUNDLED)
        found = bodies(file, self.sources.text(file) or "", usage)
        return MappedFile(
            loaded=usage.loaded,
            functions=[Function(body.first, body.last, body.indent, body.who) for body in found],
            complete=is_server_only or (is_read_on_demand and not usage.lines),
        )

    def _is_sent_as_written(self, file: str, styled_classes: Set[str]) -> bool:
        """CSS Modules and their like rename classes, so their rules match no page as written."""
        text = self.sources.text(file)
        return text is not None and ".module." not in file and classes_in(text) <= styled_classes

    def _credit_named_files(self) -> None:
        """Whoever runs a line of the server that names a file of the page's may use that file."""
        by_name = defaultdict(list)
        for file in self.coverage.keys() - self.server_files:
            by_name[posixpath.basename(file)].append(file)
        for server_file in self.server_files:
            usage = self.coverage[server_file]
            for number, line in enumerate((self.sources.text(server_file) or "").split("\n"), 1):
                for name in by_name.keys() & re.findall(r"[\w.-]+", line):
                    if who := usage.lines.get(number, usage.loaded):
                        for file in by_name[name]:
                            self.coverage[file].load_unobserved(who)
