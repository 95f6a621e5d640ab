"""Turns each step and its exact checks into lines of Python."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from intently.export import locators
from intently.export.source import NotExportable, Source, comment, identifier, quoted
from runner.steps.matching import split_route
from runner.steps.model_steps import action_of
from runner.steps.session import StepFailed
from runner.suite import steps as verbs
from runner.suite.loader import beside
from runner.suite.lock import Lock, LockEntry
from runner.suite.steps import Step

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


METHODS = {"double_click": "dblclick"}


@dataclass(frozen=True)
class Statements:
    source: Source
    lock: Lock
    flows: Mapping[str, str]
    """The function of each shared flow, by file."""
    tests_folder: str

    def of(self, steps: Sequence[Step]) -> Iterator[str]:
        for step in steps:
            try:
                yield from self._step(step, self.lock.steps.get(step.key))
            except NotExportable as why:
                placed = isinstance(step, verbs.Block) and str(why).startswith(step.place.file)
                raise (
                    why if placed else NotExportable(f"{step.place}: {step.title}: {why}")
                ) from None

    def _step(self, step: Step, entry: LockEntry | None) -> Iterator[str]:
        source = self.source
        if isinstance(step, verbs.Action):
            yield from self._action(step, entry)
        elif isinstance(step, verbs.Block):
            yield from self._block(step, entry)
        elif isinstance(step, verbs.Expect):
            if not step.checks:
                raise NotExportable("a model judges it. Add an exact key, such as `text`")
            yield from (comment(step.words), *checks(self.source, step, entry))
        elif isinstance(step, verbs.Do):
            yield from self._do(step, entry)
        elif isinstance(step, verbs.Use):
            given = {f"{identifier(name)}_": value for name, value in step.values.items()}
            flow = self.flows[beside(step.place.file, step.words)]
            yield f"flows.{flow}({source.arguments('app', **given)})"
        elif isinstance(step, verbs.Remember):
            yield f"v.{identifier(step.name)} = {remembered(source, step)}"
        else:
            yield self._behind(step)

    def _action(self, step: verbs.Action, entry: LockEntry | None) -> Iterator[str]:
        source, reply = self.source, {"dialog": step.dialog, "answer": step.answer}
        if not isinstance(step, verbs.Targeted):
            words = source.text(step.words, address=isinstance(step, verbs.Open))
            lines = [f"app.{step.verb}({source.arguments(words, **reply)})"]
        else:
            within = step.within or locators.section_of(entry)
            target = f"app.act({source.arguments(within=within, **reply)})"
            if step.optional and entry is None:
                raise NotExportable("it is optional, and was not on the page to be locked")
            target += locators.locked(source, step.words, entry, step.selector)
            if entry and entry.element and "{" in entry.element.attributes.get("href", ""):
                target = f"app.any_link({target})"  # to a record, which a page often has twice
            lines = list(self._targeted(step, "target" if step.optional else target, entry))
        lines += ["app.was_asked()"] * bool(step.dialog)
        if isinstance(step, verbs.Targeted) and step.optional:
            yield f"target = {target}"
            yield "if app.appears(target):"
            lines = [f"    {line}" for line in lines]
        yield from lines

    def _targeted(
        self, step: verbs.Targeted, target: str, entry: LockEntry | None
    ) -> Iterator[str]:
        text, element = self.source.text, entry.element if entry else None
        assert element is not None
        if isinstance(step, verbs.Fill):
            yield f"{target}.fill({text(step.value)})"
        elif isinstance(step, verbs.Select) and element.tag == "select":
            yield f"{target}.select_option(label={text(step.option)})"
        elif isinstance(step, verbs.Select):
            yield from (f"{target}.click()", f"app.choose({text(step.option)})")
        elif isinstance(step, verbs.Upload):
            if "${" in step.file:
                raise NotExportable("a variable names its file, so the file cannot be copied")
            name = beside(step.place.file, step.file).removeprefix(f"{self.tests_folder}/")
            file = f"FILES / {quoted(name)}"
            is_field = element.role == "file"
            yield (
                f"{target}.set_input_files({file})" if is_field else f"app.upload({target}, {file})"
            )
        elif isinstance(step, verbs.Drag):
            yield f"{target}.drag_to({locators.worded(self.source, step.to, None, None)}, steps=12)"
        else:
            # The text of a drawing lets the pointer through, to the shape that it labels.
            force = "force=True" * (element.tag in ("text", "tspan"))
            yield f"{target}.{METHODS.get(step.verb, step.verb)}({force})"

    def _do(self, step: verbs.Do, entry: LockEntry | None) -> Iterator[str]:
        if entry is None or not entry.actions:
            raise NotExportable("it is not locked yet, so it needs a model")
        yield comment(step.words)
        for index, written in enumerate(entry.actions, 1):
            try:
                action = action_of(step, written)
            except StepFailed:
                why = "its lock is damaged. `intently run --update` rebuilds it"
                raise NotExportable(why) from None
            yield from self._action(action, self.lock.steps.get(f"{step.key} > {index}"))

    def _block(self, step: verbs.Block, entry: LockEntry | None) -> Iterator[str]:
        first, *more = checks(self.source, step, entry)
        holds = (
            f"app.holds(lambda: [{', '.join([first, *more])}])"
            if more
            else f"app.holds(lambda: {first})"
        )
        body = [f"    {line}" for line in self.of(step.steps)]
        yield comment(step.words)
        if isinstance(step, verbs.While):
            yield from (
                f"for _ in range({step.max}):",
                f"    if not {holds}:",
                "        break",
                *body,
            )
            yield f'assert not {holds}, "It still holds after {step.max} rounds"'
        else:
            yield from (f"if {holds}:", *body)

    def _behind(self, step: Step) -> str:
        source, written = self.source, step.written()
        given = {key: value for key, value in written.items() if key != step.verb}
        expected = []
        if "json" in given:
            expected.append(f"json={source.value(given.pop('json'), expected=True)}")
        if isinstance(step, verbs.Mock):
            return f"app.network.mock({source.arguments(source.text(step.words), **given)})"
        if isinstance(step, verbs.Call):
            method, path = split_route(step.words)
            call = (quoted(method or "GET"), source.text(path, address=True), *expected)
            return f"app.network.call({source.arguments(*call, **given)})"
        run = f"app.run({source.command(step.words, given.pop('status', None))})"
        return (
            f"check_output({source.arguments(run, *expected, **given)})"
            if expected or given
            else run
        )
