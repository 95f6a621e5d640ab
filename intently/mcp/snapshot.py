"""A page in few words: where it is, what it says, and its controls with short references."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from intently.authoring.secrets import takes_secret
from runner.browser.inspector import Candidate, Query
from runner.errors import UserError
from runner.steps.session import Session
from runner.steps.settle import settle

SURVEYED = 390
BRIEF_TEXT, BRIEF_CONTROLS = 1_000, 50
FULL_TEXT, FULL_CONTROLS = 6_000, 200
FRAME = ("nav", "aside", "header", "footer")
STATES = ("disabled", "readonly", "checked", "selected")


class References:
    """Short names for elements, such as `e1`. Each lasts as long as its element is on the page."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._elements: dict[str, Candidate] = {}
        self.frame: set[tuple[str, ...]] = set()
        """The menus and bars around the last page, which are not listed over and over."""

    def __contains__(self, element: Candidate) -> bool:
        return element.ref in self._names

    def name(self, element: Candidate) -> str:
        name = self._names.setdefault(element.ref, f"e{len(self._names) + 1}")
        self._elements[name] = element
        return name

    def element(self, name: str) -> Candidate:
        if name not in self._elements:
            raise UserError(f"no control has the reference `{name}`. `look` lists them")
        return self._elements[name]


async def snapshot(
    session: Session, references: References, within: str | None = None, *, brief: bool
) -> str:
    """Describe the page. Where a `brief` description leaves controls out, it keeps the new ones."""
    await settle(session)
    redact, within = session.run_context.redact, session.expand(within)
    passage = await session.look(session.inspector.read(within=within))
    if within and not passage.scoped:
        raise UserError(f'no row, item, card, form, section or dialog has "{within}"')
    survey = await session.look(
        session.inspector.survey(Query("", within=within, everything=SURVEYED))
    )
    front = [c for c in survey.candidates if not c.behind] or survey.candidates
    behind = len(survey.candidates) - len(front)
    front, same = _without_same_frame(front, references) if brief else (front, [])
    most = BRIEF_CONTROLS if brief else FULL_CONTROLS
    wanted = sorted(front, key=lambda c: (brief and c in references, c.region in FRAME))
    kept = {candidate.ref for candidate in wanted[:most]}
    title = await session.look(session.page.title())
    lines = [
        f'Page: {session.traffic.relative(session.page.url)} "{redact.cut(title, 100)}"',
        f"Text: {redact.cut(passage.text, BRIEF_TEXT if brief else FULL_TEXT) or '(none)'}",
        "Controls:" if front or same else "Controls: (none)",
        *_controls(session, references, [c for c in front if c.ref in kept]),
    ]
    if same:
        lines.append(f"(as before: {', '.join(same)})")
    if behind:
        lines.append(f"({behind} more are behind a dialog or overlay)")
    if len(front) > most:
        lines.append(f"({len(front) - most} more: `look` lists them, and its `in` narrows it)")
    return "\n".join(lines)


def _without_same_frame(
    controls: list[Candidate], references: References
) -> tuple[list[Candidate], list[str]]:
    """The controls to list, and the titles of the menus and bars that have not changed."""
    bars: dict[tuple[str, str], list[str]] = {}
    for control in (control for control in controls if control.region in FRAME):
        state = (control.name, control.value, control.disabled, control.checked, control.seen)
        bars.setdefault((control.region, control.section), []).append(repr(state))
    before, references.frame = references.frame, {(*bar, *bars[bar]) for bar in bars}
    same = [bar for bar in bars if (*bar, *bars[bar]) in before]
    return (
        [control for control in controls if (control.region, control.section) not in same],
        [f'{region} "{title}"' if title else region for region, title in same],
    )


def _controls(
    session: Session, references: References, controls: Sequence[Candidate]
) -> Iterator[str]:
    cut = session.run_context.redact.cut

    def place(control: Candidate) -> str:
        if control.row_title and control.region != "nav":
            return f'row "{cut(control.row_title, 60)}"'
        titled = f'"{cut(control.section, 60)}"' if control.section else ""
        return f"{control.region} {titled}".strip() or "page"

    def described(control: Candidate) -> str:
        unnamed = (
            f'(no name: say "{control.hint}")' if control.hint else f"(no name, {control.css})"
        )
        name = f'"{cut(control.name, 80)}"' if control.name else unnamed
        parts = [references.name(control), control.role, name]
        if control.value and (control.takes_text or control.tag == "select"):
            parts.append("= (filled)" if takes_secret(control) else f'= "{cut(control.value, 60)}"')
        parts += [f"[{state}]" for state in STATES if getattr(control, state)]
        if not control.seen:
            parts.append("[on hover]")
        return " ".join(parts)

    for where, group in groupby(controls, key=place):
        yield f"  {where}: " + "; ".join(map(described, group))
