"""The tool that turns a walk into a file."""

import asyncio
import dataclasses
import posixpath
import re
from collections.abc import Mapping
from itertools import chain
from typing import Annotated, Any

from pydantic import Field

from intently.authoring.save import file_for, save_draft, slug
from intently.authoring.secrets import with_names
from intently.authoring.walk import Draft, Written
from intently.init.tools import modeline_for
from intently.mcp import answers
from intently.mcp.sessions import SessionManager
from intently.mcp.walk_tools import refuse_unfit
from runner.app.lifecycle import AppDidNotStart
from runner.errors import UserError
from runner.report.plain_text import counted
from runner.report.view import View
from runner.result import Result
from runner.runner import Runner
from runner.suite.files import is_flow
from runner.suite.lint import lint
from runner.suite.loader import Loader, beside
from runner.suite.lock import NO_LOCK
from runner.suite.project import Project
from runner.suite.variables import secret_names
from triage.gaps.audit import Audit
from triage.policy.step_edits import flatten, weakenings

COMMENT = re.compile(r"(?m)(^\W*#|\s#(?=\s|$))(?! yaml-language-server)")
AUDIT_SECONDS = 60


class Saving:
    def __init__(self, sessions: SessionManager) -> None:
        self._sessions = sessions

    async def save(
        self,
        name: Annotated[str, Field(min_length=1, description="What it shows, as a sentence.")],
        test: Annotated[
            str | None,
            Field(description="Such as `checkout`. A name that starts with _ is a shared flow."),
        ] = None,
        drop: Annotated[
            list[int], Field(description="The numbers of steps to leave out, such as detours.")
        ] = [],  # noqa: B006 (the schema shows it)
        swap: Annotated[
            dict[int, dict[str, Any] | list[dict[str, Any]]],
            Field(
                description='Steps to use instead, by number. A list inserts: {"7": [{…}, {…}]}.'
            ),
        ] = {},  # noqa: B006
        teardown: Annotated[
            int | None, Field(description="The number of the step at which cleaning up begins.")
        ] = None,
        tags: Annotated[list[str] | None, Field(description="Labels to filter by.")] = None,
        fresh: Annotated[bool, Field(description="It needs data that was just reset.")] = False,
        replace: Annotated[bool, Field(description="Write over the file that is there.")] = False,
    ) -> str:
        """Replay the walk twice from a clean start and, only if both pass, write the test and its
        lock. This ends the walk. If a replay fails, you can call it again with other arguments.

        Where the app's data is disposable, it then spends up to a minute breaking each step on
        purpose, and names those whose loss the test does not notice. Add the checks it proposes.
        """
        sessions = self._sessions
        if sessions.draft is None:
            raise UserError("there is no walk to save. Call `start`, and then `step`")
        project = sessions.project()
        continued = (project.root / sessions.draft.file).exists()
        target = file_for(project, test or (sessions.draft.file if continued else slug(name)))
        places = self._swapped(project, sessions.draft, swap)
        draft = _arranged(sessions.draft, places, name, target, drop, teardown)
        draft.heading |= {key: value for key, value in (("tags", tags), ("fresh", fresh)) if value}
        steps = flatten(draft.load(project), {})
        if not is_flow(target) and not any(step.step.checks for step in steps):
            raise UserError("the walk checks nothing. Add an `expect` for what it should lead to")
        if (project.root / target).exists():
            if not replace:
                raise UserError(f"{target} exists. Give another `test`, or `replace`")
            if target not in sessions.saved:
                _refuse_loss(project, draft)
        runner, modeline = await sessions.runner(project), modeline_for(project, target)
        result = await save_draft(runner, project, draft, sessions.url, modeline)
        if result.status == "failed":
            return "\n".join(
                [
                    f'NOT SAVED: "{result.name}" failed when it was replayed from a clean start.',
                    *answers.attempt_lines(result.attempts[0]),
                    "Save again with all of your `swap` and `drop`, or `start` anew. The walk:",
                    answers.numbered(sessions.draft.steps),
                ]
            )
        sessions.saved.add(target)
        count = len(draft.steps) + len(draft.teardown)
        passed = f"{counted(count, 'step')} passed twice from a clean start"
        if rows := draft.heading.get("data"):
            passed += f", with each of {counted(len(rows), 'row')}"
        lines = [f"Saved {target} and its lock: {passed}."]
        lines += answers.warning_lines(w for attempt in result.attempts for w in attempt.warnings)
        lines += [
            w for w in lint(project, [project.root / target]).warnings if w.startswith(target)
        ]
        if is_flow(target):
            lines.append(_how_to_use(project, draft))
        elif project.settings.app.may_be_damaged(sessions.url):
            lines += await _audit(runner, project, target, sessions.url)
        else:
            lines.append("It was not searched for weak steps, since the data is not disposable.")
        return "\n".join(lines)

    def _swapped(
        self, project: Project, walked: Draft, swap: Mapping[int, Written | list[Written]]
    ) -> list[list[Written]]:
        """What stands in the place of each step of the walk."""
        places = [[step] for step in walked.steps]
        self._sessions.learn_secrets(secret_names(list(swap.values())))
        for number, given in sorted(swap.items()):
            _require(walked, number)
            places[number - 1] = []
            for step in given if isinstance(given, list) else [given]:
                places[number - 1].append(with_names(step, self._sessions.values))
                so_far = dataclasses.replace(
                    walked, steps=list(chain(*places[:number])), teardown=[]
                )
                refuse_unfit(so_far.load(project).script.steps[-1])
        return places


def _how_to_use(project: Project, flow: Draft) -> str:
    name = flow.file.removeprefix(f"{project.settings.tests}/")
    use = f'Use it with {{"use": "{name}"}}.'
    if login := flow.heading.get("login"):
        return f"{use} A flow keeps no login, so `start` each such test with `login: {login}`."
    return (
        f"{use} If it signs in, add `logins: {{NAME: {name}}}` to {project.document.file}, "
        "and give `start` that `login`."
    )


async def _audit(runner: Runner, project: Project, file: str, url: str | None) -> list[str]:
    """Say which steps of a saved test can be broken while it stays green, and what to add."""
    audit, notes = Audit(runner, project, url), []
    try:
        async with asyncio.timeout(AUDIT_SECONDS):
            for test in Loader(project).tests(file):
                await audit.add(test)
    except (TimeoutError, AppDidNotStart):
        notes = [f"Its audit did not finish. `intently audit {file}` runs all of it."]
    weak = [f"Weak: {gap}" for gap in View(Result(weak=audit.weak)).gaps["weak"]]
    return [*weak, *answers.warning_lines(audit.warnings), *notes]


def _require(walked: Draft, number: int) -> None:
    if not 1 <= number <= len(walked.steps):
        raise UserError(f"there is no step {number}: the walk has {len(walked.steps)}")


def _arranged(
    walked: Draft,
    places: list[list[Written]],
    name: str,
    file: str,
    drop: list[int],
    teardown: int | None,
) -> Draft:
    count = len(walked.steps)
    for number in [*drop, *([] if teardown is None else [teardown])]:
        _require(walked, number)
    if is_flow(file) and (teardown or "data" in walked.heading):
        raise UserError("a shared flow has no teardown and no data rows")
    kept = [(n, step) for n, place in enumerate(places, 1) if n not in drop for step in place]
    main = [step for n, step in kept if n < (teardown or count + 1)]
    last = [*(step for _, step in kept[len(main) :]), *walked.teardown]
    return dataclasses.replace(
        walked,
        file=file,
        heading={"name": name} | walked.heading | {"name": name},
        steps=[_moved(step, walked.file, file) for step in main],
        teardown=[_moved(step, walked.file, file) for step in last],
        lock=walked.lock if file == walked.file else NO_LOCK,
    )


def _moved(step: Written, old: str, new: str) -> Written:
    """A step for a test that moves from `old` to `new`, with its relative paths adjusted."""
    moved = dict(step)
    for key in {"use", "file"} & step.keys():
        moved[key] = posixpath.relpath(beside(old, step[key]), posixpath.dirname(new))
    if "steps" in step:
        moved["steps"] = [_moved(inner, old, new) for inner in step["steps"]]
    return moved


def _refuse_loss(project: Project, draft: Draft) -> None:
    """Refuse a draft that weakens the test which it replaces, or drops that test's comments."""
    old = Loader(project, rebuild_locks=True).tests(draft.file)[0]
    new, variables = draft.load(project), project.settings.vars
    lost = weakenings(flatten(old, variables), flatten(new, variables), [])
    keys = old.script.document.value.keys() - {"steps", "teardown", *draft.heading}
    lost += [f"removes `{key}`" for key in sorted(keys)]
    if COMMENT.search(old.script.document.text):
        lost.append("removes its comments")
    if lost:
        raise UserError(
            f"this would take from {draft.file}: it {'; '.join(lost[:5])}. "
            "If that is what the user wants, edit the file itself"
        )
