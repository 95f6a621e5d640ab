"""The first test, written from what the app's first page really shows."""

from collections.abc import Sequence

from intently.authoring.naming import literal
from intently.authoring.save import file_for, save_draft
from intently.authoring.walk import Draft, Walk, Written, open_walk
from runner.app.lifecycle import AppDidNotStart
from runner.app.log import tail
from runner.app.scratch import temporary_folder
from runner.browser.inspector import Query
from runner.runner import open_runner
from runner.steps.settle import settle
from runner.suite.project import Project

MOST_WORDS = 8


class NoFirstTest(Exception):
    """No first test could be written. The message says why."""


class AppNotStarted(NoFirstTest):
    """The reason is that the app did not start."""


async def write_first_test(project: Project, pages: Sequence[str], preface: str) -> str:
    """Write a test that opens the first of `pages` with any text, and return its file."""
    draft = Draft(file_for(project, "first-page"), {"name": "The first page opens"})
    with temporary_folder() as out:
        async with open_runner(project.settings, out) as runner:
            try:
                async with open_walk(runner, project, draft) as walk:
                    draft.steps = await _steps(walk, pages)
            except AppDidNotStart as error:
                log = tail(runner.redact(error.log))
                raise AppNotStarted("\n    ".join([runner.redact(str(error)), *log])) from None
            if failure := (await save_draft(runner, project, draft, preface=preface)).failure:
                raise NoFirstTest(
                    f"The first page differs from one start to the next: {failure.message}"
                )
    return draft.file


async def _steps(walk: Walk, pages: Sequence[str]) -> list[Written]:
    problems = []
    for page in pages:
        failure = await walk.attempt({"open": page})
        documents = [e for e in walk.session.traffic.exchanges if e.navigates]
        if failure:
            problems.append(failure.message)
        elif documents and (status := documents[-1].status or 0) >= 400:
            problems.append(f"{page} answers {status}")
        elif text := await _landmark(walk):
            return [{"open": page}, {"expect": "The page shows its content", "text": text}]
        else:
            problems.append(f"{page} shows no text")
    raise NoFirstTest(f"The app started, but {' and '.join(problems)}")


async def _landmark(walk: Walk) -> str | None:
    """A heading, or else the first words. One with a number may be a date or a count."""
    session = walk.session
    await settle(session)
    async for _ in session.polling():
        text = (await session.look(session.inspector.read())).text
        titles = (await session.look(session.inspector.survey(Query("")))).titles
        words = [*(title for title in titles if title in text), text]
        starts = [" ".join(each.split()[:MOST_WORDS]) for each in words]
        usable = [s for s in starts if s and session.run_context.redact(s) == s]
        if usable:
            return literal(min(usable, key=lambda s: any(map(str.isdigit, s))))
    return None
