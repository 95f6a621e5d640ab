"""An agent's step: checked, put into words that will last, played, and remarked on."""

import json
import re
from dataclasses import dataclass, field

from intently.agent.desk import SessionManager
from intently.walk.draft import Written
from intently.walk.naming import name_target
from intently.walk.secrets import with_names
from runner.errors import UserError
from runner.result import Failure
from runner.steps.actions import TARGETED
from runner.steps.expectations import sees_something
from runner.steps.model_steps import ALLOWED
from runner.suite.lint import SECRET_FIELD
from runner.suite.steps import Action, Do, Expect, Fill, Run, Step, Targeted, verb_of
from runner.suite.steps import walk as nested
from runner.suite.variables import references, secret_names
from runner.text import has_phrase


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
        """The step is kept if it passes. Raises `UserError` if it is not valid."""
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
        """The agent is the model: it says which actions carry the instruction out."""
        parts = given.get("steps")
        if not isinstance(parts, list) or not parts or not set(map(verb_of, parts)) <= {*ALLOWED}:
            raise UserError(
                f"`do` needs `steps` that carry it out, each one of {', '.join(ALLOWED)}"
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
        """A reference lasts as long as its page, so the test gets words that find the element."""
        verb, walk = verb_of(given) or "", self.sessions.walk
        if verb not in TARGETED:
            raise UserError(f"`ref` goes with {', '.join(TARGETED)}. Elsewhere, use words")
        target = self.sessions.references.element(str(given["ref"]))
        rest = {key: value for key, value in given.items() if key not in (verb, "ref", "in")}
        words, within = _text(given[verb] or ""), given.get("in") and _text(given["in"])
        walk.check({verb: words or "it"} | ({"in": within} if within else {}) | rest)
        if await walk.session.inspector.is_checked(target.frame, target.ref) is None:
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
    for each in nested([step]):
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
