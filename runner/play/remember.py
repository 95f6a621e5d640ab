"""The `remember` step."""

from runner.evidence.redact import well_formed
from runner.page.answers import Candidate
from runner.play.elements import field_search, the_field, where
from runner.play.matching import match_page
from runner.play.session import Session, unmet
from runner.suite.steps import Remember


async def remember(session: Session, step: Remember) -> None:
    pattern = session.expand(step.text or step.url) or ""
    problem = unmet(
        "text" if step.text else "url",
        f'Nothing matches "{pattern}"{where(session, step)}',
        pattern,
        "",
    )
    async for _ in session.polling():
        value = None
        if step.text:
            within = session.expand(step.within)
            value = (await session.look(session.lens.read(pattern, within, wild=True))).value
        elif step.url:
            found = match_page(pattern, session.page.url, session.stage.app.url)
            value = found[1] if found else None
        elif isinstance(field := await the_field(field_search(session, step)), Candidate):
            value, problem = field.value, unmet("field", f"The {field} is empty", "a value", "")
        else:
            problem = field
        if value:
            # A value at the end of a sentence does not include the full stop.
            value = value.rstrip(".,;:!?") if step.text and pattern.endswith("*") else value
            value = session.variables.values[step.name] = well_formed(value)
            return session.note(f"{step.name} = {value}")
    raise problem
