"""Checks `items` and `column`: the rows of a list, table or grid, and the cells under a heading."""

from pydantic import BaseModel

from runner.steps.session import Session, StepFailed, unmet
from runner.steps.targets import MAX_LISTED, no_scope
from runner.suite.steps import Condition

LONGEST_ROW = 120


class Rows(BaseModel):
    """One list that a step may mean, compared with the step's items."""

    title: str
    count: int
    texts: list[str]
    """What the first rows show."""
    fits: list[bool]
    """For each of the first rows, whether it shows the item in its position."""
    score: int
    """How many of the items it shows anywhere."""

    def matches(self, items: list[str]) -> bool:
        return self.count == len(items) and all(self.fits)


async def items_problem(session: Session, step: Condition) -> StepFailed | None:
    """Check `items`. If several lists may be meant, each of them must have those rows."""
    items = [session.variables.expand(item) for item in step.items or []]
    for written, item in zip(step.items or [], items, strict=True):
        if written.strip() and not item.strip():
            return StepFailed("variable", f"{written} is empty, so there is nothing to look for")
    found = await _lists(session, step, items, cell=False)
    if isinstance(found, StepFailed):
        return found
    top = max(rows.score for rows in found)
    found = [rows for rows in found if rows.score == top]
    wrong = [rows for rows in found if not rows.matches(items)]
    if not wrong:
        return None
    if len(wrong) < len(found):
        listed = "; ".join(_summary(session, rows) for rows in found[:MAX_LISTED])
        message = f"Several lists may be meant, and they differ: {listed}. Name one with `in`"
        return StepFailed("ambiguous", message, key="items", expected="\n".join(items))
    rows = max(wrong, key=lambda rows: (sum(rows.fits), rows.count))
    texts = _texts(session, rows)
    what = f'The column "{session.expand(step.column)}"' if step.column else "The list"
    if rows.count == len(items):
        at = rows.fits.index(False)
        message = f'{what} shows "{texts[at]}" in row {at + 1}, not "{items[at]}"'
    else:
        message = (
            f"{what} has {rows.count} {'row' if rows.count == 1 else 'rows'}, not {len(items)}"
        )
    return unmet("items", message, "\n".join(items) or "no rows", "\n".join(texts) or "no rows")


async def cell_problem(session: Session, step: Condition) -> StepFailed | None:
    """Check `column` with `shows`: the cell of the one row that `in` names."""
    if (phrase := session.expand(step.shows)) is None:
        return None
    found = await _lists(session, step, [phrase], cell=True)
    if isinstance(found, StepFailed):
        return found
    within, column = session.expand(step.within), session.expand(step.column)
    if len(found) > 1:
        rows = ", ".join(f'"{row.title}"' for row in found[:MAX_LISTED])
        message = f'"{within}" names several rows: {rows}. Give `in` a text that only one has'
        return StepFailed("ambiguous", message, key="in", expected=within)
    if found[0].matches([phrase]):
        return None
    shown = "".join(_texts(session, found[0]))
    message = f'The "{column}" of "{within}" shows "{shown}", not "{phrase}"'
    return unmet("shows", message, phrase, shown)


async def _lists(
    session: Session, step: Condition, items: list[str], *, cell: bool
) -> list[Rows] | StepFailed:
    """The lists in scope that the step may mean, or why there is none."""
    within, column = session.expand(step.within), session.expand(step.column)
    details = {"within": within, "column": column, "items": items, "cell": cell}
    answers, loading = await session.look(session.inspector.ask_all("lists", details))
    if loading:
        return StepFailed("navigation", "The page did not finish loading")
    parts = [answer for _, answer in answers if answer["scoped"]]
    if not parts:
        return no_scope(within)
    if found := [Rows.model_validate(rows) for part in parts for rows in part["lists"]]:
        return found
    where = f' in "{within}"' if within else ""
    if column:
        message = f'Found no column "{column}"{where}'
        if others := list(dict.fromkeys(name for part in parts for name in part["columns"])):
            message += f". The page has: {', '.join(others[:12])}"
        return StepFailed("missing", message, key="column", expected=column)
    message = f"Found no list, table or grid{where}"
    if not items:
        message += (
            ". If the page removes an empty one, check the `text` that it shows instead, "
            "or `count: 0` for something that each row has"
        )
    return StepFailed("missing", message, key="items", expected="\n".join(items))


def _texts(session: Session, rows: Rows) -> list[str]:
    return [session.run_context.redact.cut(text, LONGEST_ROW) for text in rows.texts]


def _summary(session: Session, rows: Rows) -> str:
    title = f'"{rows.title}"' if rows.title else "one"
    return f"{title} has [{', '.join(_texts(session, rows)[:MAX_LISTED])}]"
