"""Turns the exact keys of a step into Python. A key that would lose its meaning is refused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from intently.export.chains import as_code
from intently.export.locators import aria_roles
from intently.export.replay import Used
from intently.export.source import NotExportable, Source, identifier, quoted
from runner.suite import steps as verbs
from runner.suite.variables import references
from runner.vocabulary import readings

EXPORTED_KEYS = {
    *("url", "title", "text", "no_text", "field", "value", "element", "state", "count", "shows"),
    *("attribute", "aria", "dialog_text", "download", "requests"),
}
_STATES = {
    "visible": "to_be_visible()",
    "enabled": "to_be_enabled()",
    "disabled": "to_be_disabled()",
    "checked": "to_be_checked()",
    "unchecked": "not_to_be_checked()",
    "focused": "to_be_focused()",
}


def worded(source: Source, name: str, roles: Sequence[str], place: str | None = None) -> str:
    """Code for all that is visible and has this name. It is for where no one element was used."""
    given = [source.text(name), *map(quoted, roles), *([f"within={place}"] if place else [])]
    return f"app.elements({', '.join(given)})"


@dataclass(frozen=True)
class Checks:
    source: Source
    used: Used

    def locator(self, part: str, start: str = "app.page") -> str:
        ways = self.used.locators.get(part)
        if ways is None:
            raise NotExportable("the replay did not meet its element, so it has no locator")
        if not ways:
            raise NotExportable("no one locator finds its element each time. Give it a `selector`")
        return as_code(ways[0], self.source, start)

    def of(self, step: verbs.Condition) -> Iterator[str]:
        keys = step.written().keys() & {*verbs.EXACT_KEYS, "for"}
        if not keys:
            raise NotExportable("a model judges it. Add an exact key, such as `text`")
        if unknown := keys - EXPORTED_KEYS:
            raise NotExportable(f"the exported helpers have no `{min(unknown)}`")
        source, text = self.source, self.source.text
        if step.url:
            yield f"app.is_at({text(step.url)})"
        if step.title_:
            yield f"expect(app.page).to_have_title(like({text(step.title_)}, re.IGNORECASE))"
        if step.download:
            inside = source.arguments(text(step.download), text=step.text, no_text=step.no_text)
            yield f"app.downloaded({inside})"
        elif step.text:
            yield f"app.sees({source.arguments(text(step.text), *self._place(step))})"
        if step.field:
            yield self._value(step.value or "")
        if step.element:
            yield from self._element(step, step.element)
        if step.dialog_text:
            yield f"app.was_asked({text(step.dialog_text)})"
        if step.requests:
            yield f"app.made({source.value(step.written()['requests'], expected=True)[1:-1]})"
        if step.no_text and not step.download:
            yield f"app.sees_no({source.arguments(text(step.no_text), *self._place(step))})"

    def remember(self, step: verbs.Remember) -> Iterator[str]:
        source, name = self.source, f"v.{identifier(step.name)}"
        if step.text:
            sought = source.arguments(source.text(step.text), *self._place(step), capture=True)
            yield f"{name} = app.sees({sought})"
        elif step.url:
            yield f"{name} = app.is_at({source.text(step.url)})"
        else:
            yield f'expect({self.locator("target")}).not_to_have_value("")'
            yield f"{name} = {self.locator('target')}.input_value()"

    def _place(self, step: verbs.Condition | verbs.Remember) -> list[str]:
        return [self.locator("in")] if step.within else []

    def _value(self, written: str) -> str:
        field, element, value = self.locator("target"), self.used.element, self.source.text(written)
        assert element is not None
        if element.role in ("checkbox", "radio", "switch"):
            checked = written == "true" if "${" not in written else f'{value} == "true"'
            return f"expect({field}).to_be_checked(checked={checked})"
        if element.tag == "select":
            return f'expect({field}.locator("option:checked")).to_have_text({value})'
        is_typed = element.tag in ("input", "textarea")
        return f"expect({field}).to_have_{'value' if is_typed else 'text'}({value})"

    def _element(self, step: verbs.Condition, words: str) -> Iterator[str]:
        count = 0 if step.state == "hidden" else step.count
        if count is not None:
            given = (self._all(step, words), str(count), *self._place(step))
            yield f"app.counts({', '.join(given)})"
            return
        state, is_one = step.state or "visible", step.looks_inside or step.nth
        is_unsure = isinstance(step, verbs.Block) or not self.used.locators.get("target")
        if state == "visible" and not is_one and is_unsure:
            yield f"expect({self._all(step, words)}).not_to_have_count(0)"
            return
        found, text = f"expect({self.locator('target')})", self.source.text
        if state != "selected":
            yield f"{found}.{_STATES[state]}"
        elif attribute := self.used.selected_by:
            yield f"{found}.to_have_attribute({', '.join(map(quoted, attribute))})"
        else:
            yield f'{found}.to_have_js_property("selected", True)'
        if step.shows:
            yield f"app.sees({text(step.shows)}, {self.locator('target')})"
        for name, value in (step.attribute or {}).items():
            wanted = f"like({text(value)})" if "*" in value else text(value)
            yield f"{found}.to_have_attribute({text(name)}, {wanted})"
        if step.aria:
            if any(references(step.aria)):
                raise NotExportable("the exported helpers put no variables into an ARIA snapshot")
            yield f"{found}.to_match_aria_snapshot({text(step.aria)})"

    def _all(self, step: verbs.Condition, words: str) -> str:
        """Code for every element that the words may mean, of which there may be none."""
        place = next(iter(self._place(step)), None)
        if step.nth:
            raise NotExportable("its `nth` counts elements that are not there")
        if step.selector:
            return f"{place or 'app.page'}.locator({self.source.text(step.selector)}).visible"
        ways = readings(words)
        reading = next((way for way in reversed(ways) if way.roles), ways[-1])
        roles = [] if "text" in reading.roles else aria_roles(reading.roles)
        if not roles and not reading.name:
            raise NotExportable(
                "its words name nothing that Playwright knows. Give it a `selector`"
            )
        return worded(self.source, reading.name, roles, place)
