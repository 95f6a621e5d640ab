"""Turns each step into lines of Python, with the locators that the replay found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import assert_never

from intently.export.checks import Checks, worded
from intently.export.replay import Used
from intently.export.source import NotExportable, Source, comment, identifier, indented, quoted
from runner.steps.clock import LONGEST_TIMER
from runner.steps.context import StepId
from runner.steps.matching import split_route
from runner.steps.model_steps import action_of
from runner.steps.session import StepFailed
from runner.suite import steps as verbs
from runner.suite.loader import beside
from runner.suite.lock import Lock
from runner.suite.variables import references

_GO = {"back": "go_back", "forward": "go_forward", "reload": "reload"}
_OPTION_ROLES = ("option", "menuitem", "treeitem", "radio")


@dataclass(frozen=True)
class Statements:
    source: Source
    lock: Lock
    used: Mapping[StepId, Used]
    flows: Mapping[str, str]
    """The function of each shared flow, by file."""
    tests_folder: str

    def of(self, steps: Sequence[verbs.Verb]) -> Iterator[str]:
        for step in steps:
            try:
                lines = list(self._step(step, step.key))
            except NotExportable as why:
                placed = isinstance(step, verbs.Block) and str(why).startswith(step.place.file)
                raise (
                    why if placed else NotExportable(f"{step.place}: {step.title}: {why}")
                ) from None
            if step.timeout and not isinstance(step, verbs.Block):
                lines = [f"with app.waiting({step.timeout:g}):", *indented(lines)]
            yield from lines

    def _step(self, step: verbs.Verb, key: str) -> Iterable[str]:
        used = self.used.get((step.place.file, key), Used())
        match step:
            case verbs.Action():
                return self._action(step, used)
            case verbs.Block():
                return self._block(step, used)
            case verbs.Expect():
                return [comment(step.words), *Checks(self.source, used).of(step)]
            case verbs.Remember():
                return Checks(self.source, used).remember(step)
            case verbs.Do():
                return self._do(step)
            case verbs.Use():
                given = {f"{identifier(name)}_": value for name, value in step.values.items()}
                flow = self.flows[beside(step.place.file, step.words)]
                return [f"flows.{flow}({self.source.arguments('app', **given)})"]
            case verbs.Probe():
                return [self._probe(step)]
            case verbs.Mock():
                given = {key: v for key, v in step.written().items() if key in ("status", "body")}
                return [f"app.mock({self.source.arguments(self.source.text(step.words), **given)})"]
            case verbs.Clock():
                return [_clock(step)]
            case verbs.Mail() | verbs.Stub() | verbs.User():
                raise NotExportable(f"the exported helpers have no `{step.verb}`")
            case _:
                assert_never(step)

    def _action(self, step: verbs.AnyAction, used: Used) -> Iterator[str]:
        source = self.source
        start = f"app.act({source.arguments(dialog=step.dialog, answer=step.answer)})"
        match step:
            case verbs.Targeted():
                yield from self._targeted(step, used, start)
                return
            case verbs.Open():
                yield f"{start}.goto(app.address({source.text(step.words, address=True)}))"
            case verbs.Press():
                yield f"{start}.keyboard.press({source.text(step.words)})"
            case verbs.Go():
                yield f"{start}.{_GO[step.words]}()"
            case verbs.Tab():
                raise NotExportable("an exported test always acts in the newest tab")
            case _:
                assert_never(step)
        if step.dialog:
            yield "app.was_asked()"

    def _targeted(self, step: verbs.AnyTargeted, used: Used, start: str) -> Iterator[str]:
        code = Checks(self.source, used).locator
        target = code("target", start)
        lines = list(self._gesture(step, "target" if step.optional else target, used))
        if used.opens_tab:
            lines = ["with app.context.expect_page():", *indented(lines)]
        if step.dialog:
            lines.append("app.was_asked()")
        if step.optional:
            lines = [f"target = {target}", "if app.appears(target):", *indented(lines)]
        elif used.locators.get("hover"):
            yield f"{code('hover')}.hover()"
        yield from lines

    def _gesture(self, step: verbs.AnyTargeted, target: str, used: Used) -> Iterable[str]:
        text, element = self.source.text, used.element
        assert element is not None
        # The text of a drawing lets the pointer through, to the shape that it labels.
        force = {"force": True} if element.tag in ("text", "tspan") else {}
        arguments = self.source.arguments
        match step:
            case verbs.Click() | verbs.Hover() | verbs.Check() | verbs.Uncheck():
                return [f"{target}.{step.verb}({arguments(**force)})"]
            case verbs.DoubleClick():
                return [f"{target}.dblclick({arguments(**force)})"]
            case verbs.RightClick():
                return [f"{target}.click({arguments(button='right', **force)})"]
            case verbs.ScrollTo():
                return [f"{target}.scroll_into_view_if_needed()"]
            case verbs.Fill():
                return [f"{target}.fill({text(step.value)})"]
            case verbs.Select() if element.tag == "select":
                return [f"{target}.select_option(label={text(step.option)})"]
            case verbs.Select():
                option = worded(self.source, step.option, _OPTION_ROLES)
                return [f"{target}.click()", f"{option}.click()"]
            case verbs.Upload():
                return self._upload(step, target, is_field=element.role == "file")
            case verbs.Drag():
                return [f"{target}.drag_to({Checks(self.source, used).locator('to')}, steps=12)"]
            case _:
                assert_never(step)

    def _upload(self, step: verbs.Upload, target: str, *, is_field: bool) -> list[str]:
        if "${" in step.file:
            raise NotExportable("a variable names its file, so the file cannot be copied")
        name = beside(step.place.file, step.file).removeprefix(f"{self.tests_folder}/")
        if is_field:
            return [f"{target}.set_input_files(FILES / {quoted(name)})"]
        return [
            "with app.page.expect_file_chooser() as chooser:",
            f"    {target}.click()",
            f"chooser.value.set_files(FILES / {quoted(name)})",
        ]

    def _do(self, step: verbs.Do) -> Iterator[str]:
        entry = self.lock.steps.get(step.key)
        if entry is None or not entry.actions:
            raise NotExportable("it is not locked yet, so it needs a model")
        yield comment(step.words)
        for index, written in enumerate(entry.actions, 1):
            try:
                action = action_of(step, written)
            except StepFailed:
                why = "its lock is damaged. `intently run --update` rebuilds it"
                raise NotExportable(why) from None
            yield from self._step(action, f"{step.key} > {index}")

    def _block(self, step: verbs.If | verbs.While, used: Used) -> Iterator[str]:
        first, *more = Checks(self.source, used).of(step)
        holds = f"app.holds(lambda: {'[' + ', '.join([first, *more]) + ']' if more else first})"
        body = indented(self.of(step.steps))
        yield comment(step.words)
        if isinstance(step, verbs.While):
            yield from (f"for _ in range({step.max}):", f"    if not {holds}:", "        break")
            yield from body
            yield f'assert not {holds}, "It still holds after {step.max} rounds"'
        else:
            yield from (f"if {holds}:", *body)

    def _probe(self, step: verbs.AnyProbe) -> str:
        source = self.source
        expected = [f"{key}={source.value(text)}" for key, text in _texts(step).items()]
        if "json" in step.checks:
            expected.append(f"json={source.value(step.json_, expected=True)}")
        match step:
            case verbs.Call():
                method, path = split_route(step.words)
                call = (quoted(method or "GET"), source.text(path, address=True), *expected)
                given = {"body": step.body, "headers": step.headers or None, "status": step.status}
                return f"app.call({source.arguments(*call, **given)})"
            case verbs.Run():
                output = f"app.run({source.command(step.words, step.status or None)})"
            case verbs.Script():
                if any(references(step.js)):
                    raise NotExportable("its `js` has a variable, which Python would not escape")
                output = f"app.page.evaluate({source.text(step.js)})"
                if "json" in step.checks:
                    output = f"json.dumps({output})"
            case _:
                assert_never(step)
        return f"check_output({source.arguments(output, *expected)})" if expected else output


def _texts(step: verbs.Probe) -> dict[str, str]:
    return {key: text for key, text in step.checks.items() if key in ("text", "no_text")}


def _clock(step: verbs.Clock) -> str:
    if "${" in step.words:
        raise NotExportable("a variable gives its time")
    value = verbs.parse_clock(step.words)
    if not isinstance(value, timedelta):
        in_its_zone = f"app.page.evaluate(\"new Date('{value.isoformat()}')\")"
        return f"app.page.clock.set_system_time({in_its_zone})"
    if value > LONGEST_TIMER:
        raise NotExportable(f"Playwright's clock jumps at most {LONGEST_TIMER.days} days")
    return f"app.act().clock.fast_forward({round(value.total_seconds() * 1000):_})"
