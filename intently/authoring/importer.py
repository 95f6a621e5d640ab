"""The work of `intently import`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from intently.authoring.recording import Recorded, fold, read_recording
from intently.authoring.replay import LeftOut, Replay, Stuck
from intently.authoring.save import file_for, keep, slug, write
from intently.authoring.secrets import declared_secrets, with_names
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


class NotImported(Exception):
    """The app gave no walk at all. Says why."""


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


async def import_recording(
    project: Project, path: Path, name: str | None, login: str | None, url: str | None
) -> Imported:
    recording = read_recording(path)
    title = " ".join(recording.title.split()) or path.stem
    draft = Draft(file_for(project, name or slug(title)), {"name": title})
    draft.heading |= {"login": login} if login else {}
    if os.path.lexists(project.root / draft.file):
        raise UserError(f"{draft.file} exists. Give the test another name, as the second argument")
    steps = _without_viewport(fold(recording.steps), draft)
    pages = [s.url for s in steps if s.type == "navigate" and re.match("https?://", s.url)]
    if not pages:
        raise UserError("the recording opens no web page. Record it again", Place(str(path)))
    variables = dict(os.environ)
    known = {key: variables[key] for key in declared_secrets(project) if variables.get(key)}
    imported = Imported(draft)
    with temporary_folder() as out:
        host = LocalHost(variables, secrets=dict(known), environ=os.environ)
        async with open_runner(project.settings, out, host) as runner:
            try:
                async with open_walk(runner, project, draft, url) as walk:
                    replay = Replay(walk, origin_of(pages[0]), variables, known, imported.remarks)
                    imported.unfinished = await _replay(replay, steps)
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
                result = await keep(runner, project, draft, url, preface)
                if result.failure:
                    imported.unfinished = f"It fails from a clean start: {result.failure.message}"
            if imported.unfinished:
                draft.heading["skip"] = imported.unfinished = runner.redact(imported.unfinished)
                write(project, draft, preface)
    return imported


def _without_viewport(steps: list[Recorded], draft: Draft) -> list[Recorded]:
    """The first one goes into the test's heading: a narrow window may have shown another menu."""
    first = steps[0] if steps else None
    if (
        first
        and first.type == "setViewport"
        and all(10 <= n < 10_000 for n in (first.width, first.height))
    ):
        draft.heading["browser"] = {"viewport": f"{first.width}x{first.height}"}
        return steps[1:]
    return steps


async def _replay(replay: Replay, steps: list[Recorded]) -> str | None:
    for index, step in enumerate(steps):
        rest = steps[index + 1 :]
        try:
            await replay.carry(step, next(iter(rest), None))
        except LeftOut as why:
            replay.remarks.append(f"{step} is left out: {why}")
        except (Stuck, StepFailed) as why:
            replay.remarks.append(f"{step} could not be done: {why}")
            replay.remarks += [f"{later} was not reached" for later in rest]
            return f"The import stopped at {step}: {why}"
    return None
