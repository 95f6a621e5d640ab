"""The steps that need a model: `do`, until it is locked, and `expect` with no exact key."""

from collections.abc import Awaitable, Callable

from pydantic import ValidationError

from runner import model as questions
from runner.browser.inspector import Candidate, Query
from runner.model import KEY, Model, ModelError, Move
from runner.steps.context import Pin, StepId
from runner.steps.effects import close_action
from runner.steps.expectations import answered
from runner.steps.session import Session, StepFailed
from runner.steps.targets import MAX_CANDIDATES, Search, no_scope
from runner.suite.lock import LockEntry
from runner.suite.steps import VERBS, Action, AnyAction, Do, Expect
from runner.suite.variables import references

Play = Callable[[AnyAction, StepId, LockEntry | None], Awaitable[None]]

MOST_MOVES = 10
WHOLE_PAGE = 2_000_000


async def do(session: Session, step: Do, name: StepId, play: Play) -> None:
    pin = session.plan.pins.get(name)
    entry = pin.entries[name] if pin else session.locked(name)
    if entry is None or not entry.actions:
        return await _compile(session, step, name, play)
    for index, written in enumerate(entry.actions, 1):
        part = _part(name, index)
        await play(
            action_of(step, written), part, pin.entries.get(part) if pin else session.locked(part)
        )
    if pin:
        session.outcome.guesses[name] = pin
    return None


async def _compile(session: Session, step: Do, name: StepId, play: Play) -> None:
    model = _model(session, "This `do` step is not locked yet", "write its actions as steps")
    if not session.plan.guessing:
        session.outcome.wants_a_try = True
        message = "This `do` step is not locked yet, and a model may only act on disposable data"
        raise StepFailed("model", f"{message}. Record it with `app.reset` or `app.disposable`")
    actions: list[dict[str, str]] = []
    entries: dict[StepId, LockEntry] = {}
    session.record.model_judged = True
    for index in range(1, MOST_MOVES + 1):
        await close_action(session)
        query = Query(step.words, everything=MAX_CANDIDATES)
        survey = await session.look(session.inspector.survey(query))
        page = (await session.look(session.inspector.read(most=WHOLE_PAGE))).text
        done = [", ".join(f"{k}: {v}" for k, v in action.items()) for action in actions]
        offered = [candidate for candidate in survey.candidates if not candidate.behind]
        move, element = await questions.next_move(model, step.words, done, page, offered)
        if move.action == "done" and actions:
            compiled = session.outcome.entries
            for part, entry in entries.items():
                entries[part] = compiled.pop(part, entry)
            session.outcome.guesses[name] = Pin({name: LockEntry(actions=actions), **entries}, None)
            return
        if move.action in ("done", "give_up"):
            raise ModelError(f"the model found no way to do it: {move.reason}")
        actions.append(_written(session, step, move, element))
        action, part = action_of(step, actions[-1]), _part(name, index)
        search = Search(session, query, session.normalizer(action))
        entries[part] = await search.entry_for(element) if element else LockEntry()
        await play(action, part, entries[part])
        if session.action:  # so that its effect is measured
            session.action.draft, session.action.locked = entries[part], None
    raise ModelError(f"the model was not done after {MOST_MOVES} actions")


def _written(session: Session, step: Do, move: Move, element: Candidate | None) -> dict[str, str]:
    if element is None:
        return {"press": move.value or ""}
    general = session.normalizer(step)
    written: dict[str, str] = {move.action: general.named(element.name) or f"the {element.role}"}
    if element.row:
        written["in"] = general.named(element.row_title)
    if move.action in ("fill", "select"):
        written["with" if move.action == "fill" else "option"] = move.value or ""
    return written


def action_of(step: Do, written: dict[str, str]) -> AnyAction:
    """Parse one action of a `do` step.

    Neither a model nor an edited lock may bring in another verb, or a variable of its own.
    """
    kind = VERBS.get(next(iter(written), ""))
    try:
        action = kind.model_validate(written) if kind and kind.model_may_use else None
    except ValidationError:
        action = None
    if not isinstance(action, Action) or set(references(written)) - set(references(step.words)):
        raise StepFailed("model", f"This `do` step may not be carried out as {written}")
    action._place = step.place
    return action


def _part(name: StepId, index: int) -> StepId:
    return name[0], f"{name[1]} > {index}"


async def judge(session: Session, step: Expect) -> None:
    model = _model(session, "This expectation has no exact key", "add a key such as `text`")
    if problem := await answered(session):
        raise problem
    within = session.expand(step.within)
    passage = await session.look(session.inspector.read(within=within, most=WHOLE_PAGE))
    if not passage.scoped:
        raise no_scope(within)
    picture, record = await session.photograph(), session.record
    record.model_judged = True
    record.screenshot = session.folder.keep(f"step-{record.number}.jpg", picture)
    sentence, page = session.variables.expand(step.words), session.run_context.redact(passage.text)
    answer = await questions.judge(model, sentence, page, picture)
    saw = f' (it saw "{answer.quote}")' if answer.quote else ""
    session.note(f"model-judged: {answer.reason}{saw}")
    if not answer.holds:
        message = f"The model judges that this does not hold: {answer.reason}"
        raise StepFailed("expectation", message, expected=sentence, actual=answer.quote)


def _model(session: Session, problem: str, otherwise: str) -> Model:
    if session.run_context.model is None:
        raise StepFailed("model", f"{problem}, so it needs a model. Set {KEY}, or {otherwise}")
    return session.run_context.model
