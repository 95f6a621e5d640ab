"""The tools of a walk. Their docstrings are what an agent is told about them."""

from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Image
from pydantic import Field

from intently.agent import answers, behind
from intently.agent.desk import SessionManager
from intently.agent.snapshot import snapshot
from intently.agent.stepping import Stepper
from intently.walk.draft import Draft
from intently.walk.keep import file_for
from intently.walk.yamltext import one_line
from runner.errors import UserError
from runner.runner import NOTES
from runner.suite.files import is_flow
from runner.suite.loader import Loader
from runner.suite.project import Project

MOST_STEPS = 50


class Walking:
    def __init__(self, sessions: SessionManager) -> None:
        self._desk = sessions
        self._stepper = Stepper(sessions)

    async def start(
        self,
        path: Annotated[str, Field(description="The first page to open.")] = "/",
        login: Annotated[
            str | None, Field(description="A name from the settings' `logins`.")
        ] = None,
        test: Annotated[
            str | None, Field(description="A test to play instead, such as `checkout`.")
        ] = None,
        line: Annotated[
            int | None, Field(description="With `test`: stop before the step on this line.")
        ] = None,
        url: Annotated[
            str | None, Field(description="An app that already runs, instead of `app.start`.")
        ] = None,
    ) -> str:
        """Start a fresh copy of the app, begin a new walk, and show the page.

        With `test`, that test is played first and stops at its failing step, with the page still
        open, so that you can look around and try other steps. If it passes, you go on from its end.
        """
        sessions = self._desk
        project = sessions.project()
        if (test and login) or (line and not test):
            raise UserError("`login` is for a new walk, and `line` for a `test`")
        self._stepper = Stepper(sessions)
        if test:
            return await self._replay(project, file_for(project, test), line, url)
        draft = Draft(f"{project.settings.tests}/(walk).yaml", {"login": login} if login else {})
        await sessions.begin_walk(project, draft, url)
        return _bearings(project) + await self.step([{"open": path}])

    async def step(
        self,
        steps: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MOST_STEPS)],
    ) -> str:
        """Do steps in the open page, in order, until one fails. Those that pass become the test.

        A step is one verb with its exact keys, as in a test file:
        {"open": "/cart"}  {"click": "Save"}  {"press": "Enter"}
        {"fill": "Email", "with": "ada@example.com"}  {"select": "Country", "option": "Japan"}
        {"check": "Agree"}, and uncheck, hover, double_click, upload + file, drag + to
        {"expect": "The order is placed", "text": "Thank you", "url": "/orders/*"}

        A target is a control's name or label, with its role if need be: "the Delete link". Beside
        it: "in": text of the row, card, form or dialog that it is in; "dialog": "accept" or
        "dismiss", for a native confirm; "ref": "e12" from the page's list, where words fail (the
        test then gets words that find that element).
        `expect` is a sentence with one or more of: text, no_text, url, title, field + value,
        element + state (visible, hidden, enabled, disabled, checked…) or count, dialog_text,
        download, requests ([{"request": "POST /api/x", "status": 200}], since the last action).
        "in" narrows it. `text` finds whole words anywhere in the visible text, in any case.
        Values may hold ${secrets.NAME} (an environment variable, never shown) and ${unique} (new
        on each run). Steps wait by themselves. Also: {"use": "_flow.yaml"},
        {"remember": "the order", "as": "id", "text": "Order *"},
        {"call": "GET /api/x", "json": {…}}, {"mock": "GET /api/x", "status": 500},
        {"do": "an instruction", "steps": [its actions]}.
        """
        walk, lines = self._desk.walk, []
        first = walk.session.number()
        for index, given in enumerate(steps):
            try:
                taken = await self._stepper.take(given)
            except UserError as error:
                lines += [f"INVALID {one_line(given)}", f"  {error}", _not_kept(len(steps) - index)]
                raise UserError("\n".join(lines)) from None
            if taken.failure:
                lines += [
                    f"FAILED {one_line(taken.written)}",
                    *answers.failure_lines(taken.failure),
                ]
            else:
                lines.append(f"ok {len(walk.draft.steps)}. {one_line(taken.written)}")
            lines += [f"  note: {remark}" for remark in taken.remarks]
            if taken.failure:
                lines.append(_not_kept(len(steps) - index))
                break
        if taken.failure or any("expect" not in step for step in steps):
            lines.append(await self._page(first))
        return "\n".join(lines)

    async def look(
        self,
        at: Literal["page", "screenshot", "console", "network", "log", "steps"] = "page",
        within: Annotated[
            str | None,
            Field(alias="in", description="Only the row, form, section or dialog with this text."),
        ] = None,
    ) -> str | Image:
        """Look at the open page, without changing it.

        page: its text and controls, more fully than `step` shows them. console, network: the latest
        lines. log: what the app printed. steps: the walk so far, numbered.
        """
        if at == "steps":
            return answers.numbered((self._desk.draft or self._desk.walk.draft).steps)
        session = self._desk.walk.session
        if at == "page":
            return await snapshot(session, self._desk.references, within, brief=False)
        if at == "screenshot":
            picture = await session.photograph()
            return Image(data=picture, format="jpeg") if picture else "The page gave no picture."
        return {"console": behind.console, "network": behind.network, "log": behind.log}[at](
            session
        )

    async def stop(self) -> str:
        """Stop the app and the browser. `save`, `run`, `check` and `gaps` end the walk too."""
        await self._desk.stop()
        return "Stopped."

    async def _replay(self, project: Project, file: str, line: int | None, url: str | None) -> str:
        if is_flow(file):
            raise UserError(f"{file} is a shared flow. Give a test that uses it")
        if not (project.root / file).is_file():
            raise UserError(f"there is no test {file}")
        test = Loader(project, rebuild_locks=True).tests(file)[0]
        walk = await self._desk.begin_walk(project, Draft.of(test), url)
        said = f"All of {file} passed (its teardown was not run)."
        for index, step in enumerate(test.script.steps):
            if line and step.place.line >= line:
                said = f"Stopped before {step.place}  {step.title}"
            elif await walk.play([step]):
                said = "\n".join(["Stopped at", *answers.attempt_lines(walk.session.attempt)])
            else:
                continue
            del walk.draft.steps[index:]
            break
        page = await self._page(max(walk.session.number() - 2, 0))
        return "\n".join([said, *answers.warning_lines(walk.session.attempt.warnings), page])

    async def _page(self, after: int) -> str:
        session = self._desk.walk.session
        page = await snapshot(session, self._desk.references, brief=True)
        return "\n".join([*behind.troubles(session, after), "", page])


def _not_kept(left: int) -> str:
    return "It is not kept" + f", and the {left - 1} after it did not run" * (left > 1) + "."


def _bearings(project: Project) -> str:
    """What an agent should know of, and might not look for."""
    tests = project.settings.tests
    flows = [file.removeprefix(f"{tests}/") for file in project.script_files() if is_flow(file)]
    facts = {
        "Notes": [f"{tests}/{NOTES}"] * (project.tests_folder / NOTES).is_file(),
        "Logins": list(project.settings.logins),
        "Flows": flows[:20],
        "Variables": [f"${{{name}}}" for name in project.settings.vars][:20],
    }
    return "".join(f"{label}: {', '.join(found)}\n" for label, found in facts.items() if found)
