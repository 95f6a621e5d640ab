"""The exact keys of a step, as Python expressions that raise `AssertionError`."""

from collections.abc import Iterator

from intently.export import locators
from intently.export.source import Source
from runner.suite import steps as verbs
from runner.suite.lock import LockEntry

STATES = {
    "enabled": "to_be_enabled()",
    "disabled": "to_be_disabled()",
    "checked": "to_be_checked()",
    "unchecked": "not_to_be_checked()",
    "focused": "to_be_focused()",
    "visible": "not_to_have_count(0)",
}


def checks(source: Source, step: verbs.Condition, entry: LockEntry | None) -> Iterator[str]:
    text = source.text
    if step.url:
        yield f"app.is_at({text(step.url)})"
    if step.title_:
        yield f"expect(app.page).to_have_title(like({text(step.title_)}, re.IGNORECASE))"
    if step.download:
        inside = source.arguments(text(step.download), text=step.text, no_text=step.no_text)
        yield f"app.downloaded({inside})"
    elif step.text:
        yield f"app.sees({source.arguments(text(step.text), within=step.within)})"
    if step.field:
        yield _value(source, step, step.field, entry)
    if step.element:
        yield _element(source, step, step.element)
    if step.dialog_text:
        yield f"app.was_asked({text(step.dialog_text)})"
    if step.requests:
        requests = source.value(step.written()["requests"], expected=True)
        yield f"app.network.made({requests[1:-1]})"
    if step.no_text and not step.download:
        yield f"app.sees_no({source.arguments(text(step.no_text), within=step.within)})"


def _value(source: Source, step: verbs.Condition, words: str, entry: LockEntry | None) -> str:
    value = source.text(step.value or "")
    if entry is None and isinstance(step, verbs.Block):  # conditions are never locked
        field = locators.worded(source, words, step.selector, step.within, field=True)
    else:
        field = f"app.look({source.arguments(within=step.within)})"
        field += locators.locked(source, words, entry, step.selector)
    return f"app.has_value({field}, {value})"


def _element(source: Source, step: verbs.Condition, words: str) -> str:
    found = locators.worded(source, words, step.selector, step.within)
    if step.state == "selected":
        return f"app.is_selected({found})"
    count = 0 if step.state == "hidden" else step.count
    if count is not None:
        return f"app.counts({source.arguments(found, str(count), within=step.within)})"
    return f"expect({found}).{STATES[step.state or 'visible']}"


def remembered(source: Source, step: verbs.Remember) -> str:
    if step.text:
        sought = source.arguments(source.text(step.text), within=step.within, capture=True)
        return f"app.sees({sought})"
    if step.url:
        return f"app.is_at({source.text(step.url)})"
    field = locators.worded(source, step.field or "", None, step.within, field=True)
    return f"app.has_value({field})"
