"""The tools with which an agent walks through the app. It is shown their docstrings."""

import json
import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Image
from pydantic import Field

from intently.authoring.naming import name_target
from intently.authoring.save import file_for
from intently.authoring.secrets import with_names
from intently.authoring.walk import Draft, Written
from intently.authoring.yaml_text import one_line
from intently.mcp import answers, diagnostics
from intently.mcp.sessions import SessionManager
from intently.mcp.snapshot import snapshot
from runner.errors import UserError
from runner.result import Failure
from runner.runner import NOTES
from runner.steps.actions import TARGETED
from runner.steps.expectations import sees_something
from runner.suite.files import is_flow
from runner.suite.loader import Loader
from runner.suite.project import Project
from runner.suite.steps import VERBS, Action, Do, Expect, Fill, Run, Step, Targeted, verb_of, walk
from runner.suite.variables import references, secret_names
from runner.text import has_phrase
from runner.vocabulary import SECRET_FIELD


@dataclass
class Taken:
    written: Written
    failure: Failure | None = None
    remarks: list[str] = field(default_factory=list)


@dataclass
class Stepper:
    sessions: SessionManager
    before: str | None = None
    """The page's text before the last action."""

    async def take(self, given: Written) -> Taken:
        """Play a step, and keep it if it passes. Raises `UserError` if it is not valid."""
        walk = self.sessions.walk
        self.sessions.learn_secrets(secret_names(given))
        given = with_names(given, self.sessions.values)
        warned = len(walk.session.attempt.warnings)
        taken = await (self._do(given) if verb_of(given) == "do" else self._play(given))
        if taken.failure is None:
            walk.draft.steps.append(taken.written)
        warnings = walk.session.attempt.warnings[warned:]
        taken.remarks += [warning.partition(": ")[2] for warning in warnings]
        return taken

    async def _play(self, given: Written) -> Taken:
        walk, session = self.sessions.walk, self.sessions.walk.session
        written = await self._by_words(given) if "ref" in given else given
        step = walk.check(written)
        refuse_unfit(step)
        if isinstance(step, Action):
            self.before = (await session.look(session.inspector.read())).text
        failure = await walk.play([step])
        return Taken(written, failure, [] if failure else self._remarks(step))

    async def _do(self, given: Written) -> Taken:
        """Play a `do` step with the actions that the agent gives for it."""
        parts = given.get("steps")
        allowed = [verb for verb, kind in VERBS.items() if kind.model_may_use]
        if not isinstance(parts, list) or not parts or not set(map(verb_of, parts)) <= {*allowed}:
            raise UserError(
                f"`do` needs `steps` that carry it out, each one of {', '.join(allowed)}"
            )
        self.sessions.walk.check(given | {"steps": []})
        if unnamed := set(references(parts)) - set(references(given["do"])):
            raise UserError(
                f"name `${{{min(unnamed)}}}` in the words of `do`, since its steps use it"
            )
        actions = []
        for part in parts:
            taken = await self._play(part)
            if taken.failure:
                return taken
            actions.append({key: _text(value) for key, value in taken.written.items()})
        return Taken(given | {"steps": actions})

    async def _by_words(self, given: Written) -> Written:
        """Replace a step's `ref`, which lasts only as long as its page, by words that find it."""
        verb, walk = verb_of(given) or "", self.sessions.walk
        if verb not in TARGETED:
            raise UserError(f"`ref` goes with {', '.join(TARGETED)}. Elsewhere, use words")
        target = self.sessions.references.element(str(given["ref"]))
        rest = {key: value for key, value in given.items() if key not in (verb, "ref", "in", "nth")}
        words, within = _text(given[verb] or ""), given.get("in") and _text(given["in"])
        walk.check({verb: words or "it"} | ({"in": within} if within else {}) | rest)
        if not await walk.session.inspector.exists(target):
            raise UserError(f"`{given['ref']}` is no longer on the page. `look` again")
        named = await name_target(walk.session, target, TARGETED[verb][0], words, within)
        if named is None:
            raise UserError(f"`{given['ref']}` is {target}, which `{verb}` cannot act on")
        return {
            verb: named.pop("words"),
            **named,
            **{k: v for k, v in rest.items() if k not in named},
        }

    def _remarks(self, step: Step) -> list[str]:
        if isinstance(step, Fill) and SECRET_FIELD.search(step.words) and "${" not in step.value:
            return ["This value will be committed. If it is a real one, use `${secrets.NAME}`"]
        if isinstance(step, Targeted) and re.match(r"(the )?\d+ ", step.words):
            return ["This name starts with a number. If that is a count, other tests may change it"]
        if not isinstance(step, Expect):
            return []
        if not sees_something(step) and not step.within:
            return ["An absence also holds on a broken page. Check something that is there, too"]
        text = self.sessions.walk.session.expand(step.text) or ""
        only_text = step.checks.keys() == {"text"} and not step.within
        if only_text and self.before and has_phrase(self.before, text):
            return [
                "That text was there before the last action too, so it does not show its effect"
            ]
        return []


def refuse_unfit(step: Step) -> None:
    for each in walk([step]):
        if isinstance(each, Run):
            raise UserError(
                "this server runs no command that it is sent. Add the `run` step to the saved file"
            )
        if isinstance(each, Do):
            raise UserError("`do` cannot be used here. Write out its actions")
        if isinstance(each, Expect) and not each.checks:
            raise UserError("`expect` needs an exact key beside it, such as `text` or `url`")


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


MOST_STEPS = 50


class Walking:
    def __init__(self, sessions: SessionManager) -> None:
        self._sessions = sessions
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
        data: Annotated[
            list[dict[str, str | int | float]] | None,
            Field(description="Rows of values, each used as ${key}. The walk has the first."),
        ] = None,
        url: Annotated[
            str | None, Field(description="An app that already runs, instead of `app.start`.")
        ] = None,
    ) -> str:
        """Start a fresh copy of the app, begin a new walk, and show the page.

        With `test`, that test is played first and stops at its failing step, with the page still
        open, so that you can look around and try other steps. If it passes, you go on from its end.
        """
        sessions = self._sessions
        project = sessions.project()
        if (test and (login or data)) or (line and not test):
            raise UserError("`login` and `data` are for a new walk, and `line` for a `test`")
        self._stepper = Stepper(sessions)
        if test:
            return await self._replay(project, file_for(project, test), line, url)
        heading = {key: value for key, value in (("login", login), ("data", data)) if value}
        draft = Draft(f"{project.settings.tests}/(walk).yaml", heading)
        await sessions.begin_walk(project, draft, url)
        return _project_summary(project) + await self.step([{"open": path}])

    async def step(
        self,
        steps: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MOST_STEPS)],
    ) -> str:
        """Do steps in the open page, in order, until one fails. Those that pass become the test.

        A step is one verb with its exact keys, as in a test file:
        {"open": "/cart"}  {"click": "Save"}  {"press": "Enter"}
        {"fill": "Email", "with": "ada@example.com"}  {"select": "Country", "option": "Japan"}
        {"check": "Agree"}, and uncheck, hover, double_click, right_click, scroll_to, upload + file,
        drag + to  {"go": "back"}, or forward, reload  {"tab": "a title or path"}
        {"expect": "The order is placed", "text": "Thank you", "url": "/orders/*"}

        A target is a control's name or label, with its role if need be: "the Delete link". Beside
        it: "in": text of the row, card, form or dialog that it is in; "dialog": "accept" or
        "dismiss", for a native confirm; "ref": "e12" from the page's list, where words fail (the
        test then gets words that find that element); "nth": 2 or "last", among equal matches.
        `*` in a target matches anything. Any step takes "timeout", in seconds.
        `expect` is a sentence with one or more of: text, no_text, url, title, field + value,
        element + state (visible, hidden, enabled, disabled, checked, unchecked, selected,
        focused) or count, shows, attribute ({"href": "/x"}) or aria (a Playwright ARIA snapshot),
        items (a text for each row), column + in + shows, dialog_text, download, clipboard,
        reloaded, requests ([{"request": "POST /api/x", "status": 200}], since the last action),
        sent (the same, from the app's server). "for": 2 makes it last 2 s.
        "in" narrows it. `text` finds whole words anywhere in the visible text, in any case.
        Values may hold ${secrets.NAME} (an environment variable, never shown) and ${unique} (new
        on each run). Steps wait by themselves. Also: {"use": "_flow.yaml"},
        {"remember": "the order", "as": "id", "text": "Order *"},
        {"call": "GET /api/x", "json": {…}}, {"mock": "GET /api/x", "status": 500},
        {"stub": "POST /sms", "status": 201} (a mock for the app's server), {"user": "bob"} (that
        login's or a new visitor's own browser), {"clock": "+30m"} or "2027-03-01 09:00",
        {"mail": "the link", "to": "ada@example.com", "subject": "Sign in *"} (opens it as a page),
        {"script": "what it does", "js": "…", "json": …}, ${totp.NAME} (a one-time code),
        {"do": "an instruction", "steps": [its actions]}.
        """
        walk, lines = self._sessions.walk, []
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
        at: Literal["page", "screenshot", "console", "network", "log", "sent", "steps"] = "page",
        within: Annotated[
            str | None,
            Field(alias="in", description="Only the row, form, section or dialog with this text."),
        ] = None,
    ) -> str | Image:
        """Look at the open page, without changing it.

        page: its text and controls, more fully than `step` shows them. console, network: the latest
        lines. log: what the app printed. sent: its mail, and its requests to the stub server.
        steps: the walk so far, numbered.
        """
        if at == "steps":
            return answers.numbered((self._sessions.draft or self._sessions.walk.draft).steps)
        session = self._sessions.walk.session
        if at == "page":
            return await snapshot(session, self._sessions.references, within, brief=False)
        if at == "sent":
            return "\n".join(diagnostics.sent(session)) or "The app's server sent nothing."
        if at == "screenshot":
            picture = await session.photograph()
            return Image(data=picture, format="jpeg") if picture else "The page gave no picture."
        return {
            "console": diagnostics.console,
            "network": diagnostics.network,
            "log": diagnostics.log,
        }[at](session)

    async def stop(self) -> str:
        """Stop the app and the browser. `save`, `run`, `check` and `gaps` end the walk too."""
        await self._sessions.stop()
        return "Stopped."

    async def _replay(self, project: Project, file: str, line: int | None, url: str | None) -> str:
        if is_flow(file):
            raise UserError(f"{file} is a shared flow. Give a test that uses it")
        if not (project.root / file).is_file():
            raise UserError(f"there is no test {file}")
        test = Loader(project, rebuild_locks=True).tests(file)[0]
        walk = await self._sessions.begin_walk(project, Draft.of(test), url)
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
        session = self._sessions.walk.session
        page = await snapshot(session, self._sessions.references, brief=True)
        unseen = [*diagnostics.troubles(session, after), *diagnostics.sent(session, after)]
        return "\n".join([*unseen, "", page])


def _not_kept(left: int) -> str:
    if left > 1:
        return f"It is not kept, and the {left - 1} after it did not run."
    return "It is not kept."


def _project_summary(project: Project) -> str:
    """The project's notes, logins, flows and variables, which an agent might not look for."""
    tests = project.settings.tests
    flows = [file.removeprefix(f"{tests}/") for file in project.script_files() if is_flow(file)]
    facts = {
        "Notes": [f"{tests}/{NOTES}"] if (project.tests_folder / NOTES).is_file() else [],
        "Logins": list(project.settings.logins),
        "Flows": flows[:20],
        "Variables": [f"${{{name}}}" for name in project.settings.vars][:20],
    }
    return "".join(f"{label}: {', '.join(found)}\n" for label, found in facts.items() if found)
