"""Reads what the server ran from the LCOV files of its own coverage tool."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template

from runner.app.files import COVERAGE
from runner.app.host import Host
from runner.app.log import Log
from runner.coverage.sources import Coverage, Sources
from runner.errors import UserError
from runner.suite.project import Project

_SOURCE = re.compile(r"^SF:(.*\S)", re.MULTILINE)
_LINE = re.compile(r"^DA:(\d{1,9}),([^,\s]+)", re.MULTILINE)
_FUNCTION = re.compile(r"^FN(?::|L:\d+,)(\d{1,9}),", re.MULTILINE)


@dataclass(frozen=True)
class Record:
    path: str
    measured: set[int]
    ran: set[int]
    functions: set[int]
    """The lines on which they begin."""


def parse_lcov(text: str) -> Iterator[Record]:
    """Read LCOV. Raises ValueError if it was cut short, since lost lines would seem never run."""
    *records, rest = re.split(r"(?m)^end_of_record", text)
    if rest.strip():
        raise ValueError("it does not end with `end_of_record`")
    for record in records:
        if len(paths := _SOURCE.findall(record)) != 1:
            raise ValueError("a record does not have exactly one `SF:` line")
        counts = [(int(line), count) for line, count in _LINE.findall(record)]
        yield Record(
            paths[0],
            measured={line for line, _ in counts},
            ran={line for line, count in counts if count != "0"},
            functions=set(map(int, _FUNCTION.findall(record))),
        )


MAX_BYTES = 200_000_000


class NoLcov(Exception):
    """The server was not measured. The message is a sentence about `coverage.lcov`."""


@dataclass(frozen=True)
class Measurement:
    """One life of the app, with an empty folder for what its coverage tool writes."""

    project: Project
    folder: Path

    @property
    def env(self) -> Mapping[str, str]:
        ours = {"INTENTLY_COVERAGE": str(self.folder)}
        theirs = self.project.settings.coverage.env
        return {name: Template(text).safe_substitute(ours) for name, text in theirs.items()} | ours

    async def records(self, host: Host, sources: Sources) -> dict[str, list[Record]]:
        """Return the records of the repository's files that were loaded. There must be some."""
        records = [record for record in await self._read(host) if record.ran]
        if found := _by_file(records, sources):
            return found
        example = f" (the first is {records[0].path})" if records else ""
        raise NoLcov(
            f"`coverage.lcov` shows no line run in a file of the repository{example}. Its "
            f"paths must be absolute, or relative to the folder of {self.project.document.file}"
        )

    async def all_records(self, host: Host, sources: Sources) -> dict[str, list[Record]]:
        """Return the records of the files in `sources`, also of those that were never loaded."""
        return _by_file(await self._read(host), sources)

    async def _read(self, host: Host) -> list[Record]:
        await self._convert(host)
        path = self.folder / "lcov.info"
        # The repository's commands could have made it a link to any file of this machine.
        if not path.is_file() or path.resolve() != path:
            raise NoLcov("`coverage.lcov` did not write $INTENTLY_COVERAGE/lcov.info")
        if path.stat().st_size > MAX_BYTES:
            raise NoLcov(f"`coverage.lcov` wrote more than the limit of {MAX_BYTES:,} bytes")
        try:
            return list(parse_lcov(path.read_text("utf-8-sig", "replace")))
        except ValueError as error:
            raise NoLcov(f"what `coverage.lcov` wrote is not LCOV: {error}") from None

    async def _convert(self, host: Host) -> None:
        settings = self.project.settings
        assert settings.coverage.lcov
        async with host.box(self.project.root) as box:
            with tempfile.NamedTemporaryFile() as output:
                log = Log(Path(output.name))
                process = await box.spawn(settings.coverage.lcov, log.path, self.env)
                try:
                    status = await asyncio.wait_for(process.wait(), settings.app.timeout)
                except TimeoutError:
                    raise NoLcov("`coverage.lcov` took longer than `app.timeout`") from None
                finally:
                    await process.stop()
                if status:
                    raise NoLcov(f"`coverage.lcov` exited with status {status}:\n{log.read()}")


def _by_file(records: list[Record], sources: Sources) -> dict[str, list[Record]]:
    found: dict[str, list[Record]] = {}
    for record in records:
        if file := sources.at_path(record.path):
            found.setdefault(file, []).append(record)
    return found


def measurable(project: Project) -> Project:
    """Return the project with its app started by `coverage.start`, if it has that."""
    settings = project.settings
    if settings.app.start is None and (settings.coverage.start or settings.coverage.lcov):
        place = project.document.place(("coverage",))
        raise UserError("only an app that we start can be measured. Set `app.start`", place)
    app = settings.app.model_copy(update={"start": settings.coverage.start or settings.app.start})
    return replace(project, settings=settings.model_copy(update={"app": app}))


@contextmanager
def measurement(project: Project, top: Path) -> Iterator[Measurement]:
    """Make a folder for one measurement. It is in the checkout, which a sandbox shares with us."""
    folder = Path(tempfile.mkdtemp(prefix=COVERAGE, dir=top))
    try:
        yield Measurement(project, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def add_records(coverage: Coverage, found: Mapping[str, list[Record]], who: int) -> None:
    for file, records in found.items():
        usage = coverage[file]
        usage.loaded |= who
        for record in records:
            usage.functions |= record.functions
            usage.measure(record.measured)
            usage.measure(record.ran, who)
