"""Turns a Recorder file or a Playwright trace into a test, by replaying it against the app."""

import os
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import TypeVar
from zipfile import is_zipfile

from intently.authoring.recording import fold, read_recording
from intently.authoring.replay import RecorderReplay
from intently.authoring.save import file_for, save_draft, slug, write
from intently.authoring.secrets import declared_secrets, with_names
from intently.authoring.trace import HOW_TO_RECORD, read_trace
from intently.authoring.trace_replay import TraceReplay
from intently.authoring.transcript import LeftOut, Stuck, Transcript
from intently.authoring.walk import CouldNotBegin, Draft, open_walk
from runner.app.lifecycle import AppDidNotStart
from runner.app.local import LocalHost
from runner.app.scratch import temporary_folder
from runner.browser.headers import origin_of
from runner.errors import Place, UserError
from runner.report.plain_text import printable
from runner.runner import open_runner
from runner.steps.session import StepFailed
from runner.suite.project import Project
from runner.suite.variables import secret_names

S = TypeVar("S")


class NotImported(Exception):
    """Not even one step could be done. The message says why."""


@dataclass
class Imported:
    draft: Draft
    remarks: list[str] = field(default_factory=list)
    """What was not carried over as it stood. Each is also a comment in the file."""
    unfinished: str | None = None
    """Why the test does not pass, and so is marked `skip`."""

    @property
    def secrets(self) -> list[str]:
        return sorted(secret_names(self.draft.steps))


@dataclass(frozen=True)
class Source:
    """A recorded flow, of either kind."""

    title: str
    identity: str
    """The same for two runs of one test, such as a retry or a run in another browser."""
    first_page: str
    viewport: tuple[int, int] | None
    replay: Callable[[Transcript], Awaitable[str | None]]
    """Writes the steps down, and returns why the test is unfinished if it is."""


def sources_in(path: Path) -> list[Path]:
    """The file itself, or the traces below a folder."""
    if not path.is_dir():
        return [path]
    if traces := sorted(path.rglob("[!.]*.zip")):  # macOS leaves a hidden `._` file beside each
        return traces
    raise UserError(f"there is no trace below {path}. {HOW_TO_RECORD}")


def read_source(path: Path) -> Source:
    source = _of_trace(path) if is_zipfile(path) or path.suffix == ".zip" else _of_recording(path)
    if not re.match("https?://", source.first_page):
        raise UserError("it opens no web page. Record it again", Place(str(path)))
    return source


def _of_recording(path: Path) -> Source:
    recording = read_recording(path)
    steps, viewport = fold(recording.steps), None
    if steps and steps[0].type == "setViewport":
        viewport = steps[0].width, steps.pop(0).height
    pages = (s.url for s in steps if s.type == "navigate" and re.match("https?://", s.url))

    async def replay(transcript: Transcript) -> str | None:
        stuck, _ = await _carry_all(RecorderReplay(transcript, steps).carry, steps, transcript)
        return stuck

    title = " ".join(recording.title.split()) or path.stem
    return Source(title, str(path), next(pages, ""), viewport, replay)


def _of_trace(path: Path) -> Source:
    trace = read_trace(path)
    pages = (trace.address(call.params["url"]) for call in trace.calls if call.method == "goto")
    resized = (c.params["viewportSize"] for c in trace.calls if c.method == "setViewportSize")
    size = next(resized, trace.options.get("viewport"))

    async def replay(transcript: Transcript) -> str | None:
        """A trace is a test already, so it must not come out weaker than it was."""
        stuck, lost = await _carry_all(
            TraceReplay(transcript, trace).carry, trace.calls, transcript
        )
        return stuck or (f"The import lost {lost[0]}" if lost else None)

    first_page = next((page for page in pages if re.match("https?://", page)), "")
    viewport = size and (size["width"], size["height"])
    return Source(trace.title, trace.test, first_page, viewport, replay)


@dataclass
class Names:
    """Gives each test of one import a file's name of its own, though their titles may be alike."""

    taken: dict[str, str] = field(default_factory=dict)
    """By each source's identity."""

    def of(self, source: Source) -> str:
        stem = slug(source.title)
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        free = next(name for name in names if name not in self.taken.values())
        return self.taken.setdefault(source.identity, free)


async def import_recording(
    project: Project, source: Source, name: str, login: str | None, url: str | None
) -> Imported:
    draft = Draft(file_for(project, name), {"name": source.title})
    if login:
        draft.heading["login"] = login
    # A narrow window may have shown another menu.
    if source.viewport and all(10 <= side < 10_000 for side in source.viewport):
        draft.heading["browser"] = {"viewport": "{}x{}".format(*source.viewport)}
    if os.path.lexists(project.root / draft.file):
        raise UserError(
            f"{draft.file} exists. To keep both, import this recording by itself,"
            " with another name as the second argument"
        )
    variables = dict(os.environ)
    known = {key: variables[key] for key in declared_secrets(project) if variables.get(key)}
    imported = Imported(draft)
    with temporary_folder() as out:
        host = LocalHost(variables, secrets=dict(known), environ=os.environ)
        async with open_runner(project.settings, out, host) as runner:
            try:
                async with open_walk(runner, project, draft, url) as walk:
                    origin = origin_of(source.first_page)
                    transcript = Transcript(walk, origin, variables, known, imported.remarks)
                    imported.unfinished = await source.replay(transcript)
            except (AppDidNotStart, CouldNotBegin) as error:
                log = getattr(error, "log", "")[-2_000:]
                raise NotImported(runner.redact(f"{error}\n{log}".strip())) from None
            if not draft.steps:
                raise NotImported(runner.redact(imported.unfinished or "No step could be done"))
            names = {f"secrets.{key}": value for key, value in known.items()}
            draft.steps = [with_names(step, names) for step in draft.steps]
            imported.remarks = [
                " ".join(printable(runner.redact(r)).split()) for r in imported.remarks
            ]
            preface = "".join(f"# Recorded {remark}.\n" for remark in imported.remarks)
            if not imported.unfinished:
                result = await save_draft(runner, project, draft, url, preface)
                if result.failure:
                    imported.unfinished = f"It fails from a clean start: {result.failure.message}"
            if imported.unfinished:
                draft.heading["skip"] = imported.unfinished = runner.redact(imported.unfinished)
                write(project, draft, preface)
    return imported


async def _carry_all(
    carry: Callable[[S], Awaitable[None]], steps: Sequence[S], transcript: Transcript
) -> tuple[str | None, list[str]]:
    """Returns why the import stopped, if it did, and the steps that it left out."""
    lost = []
    for index, step in enumerate(steps):
        try:
            await carry(step)
        except LeftOut as why:
            lost.append(f"{step}: {why}")
            transcript.remarks.append(f"{step} is left out: {why}")
        except (Stuck, StepFailed) as why:
            transcript.remarks.append(f"{step} could not be done: {why}")
            transcript.remarks += [f"{later} was not reached" for later in steps[index + 1 :]]
            return f"The import stopped at {step}: {why}", lost
    return None, lost
