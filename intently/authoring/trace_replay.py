"""Replays the calls of a Playwright trace in the app, and writes each as a step."""

import json
from collections.abc import Sequence

from playwright.async_api import Error

from intently.authoring.naming import literal
from intently.authoring.recording import is_typing
from intently.authoring.secrets import takes_secret
from intently.authoring.trace import ASSERTION, Call, Trace, unpack
from intently.authoring.trace_checks import READINGS, TraceChecks, locate, script_step
from intently.authoring.transcript import LeftOut, Stuck, Transcript
from intently.authoring.walk import Written
from runner.browser.inspector import Candidate
from runner.browser.playwright_errors import reason_of

POINTING = {
    **{verb: verb for verb in ("click", "hover", "check", "uncheck")},
    "tap": "click",
    "focus": "click",
    "dblclick": "double_click",
}
MOVES = {"reload": "reload", "goBack": "back", "goForward": "forward"}
WITHOUT_EFFECT = {
    *("newPage", "newContext", "close", "dispose", "screenshot", "bringToFront", "waitForTimeout"),
    *("updateSubscription", "scrollIntoViewIfNeeded", "highlight"),
    *("tracingGroup", "tracingGroupEnd", "setDefaultTimeoutNoReply", "fetchResponseBody"),
}
_LABEL = """(el, wanted) => [...el.options].find((option, index) =>
  [option.value, option.label].includes(wanted.valueOrLabel) || option.value === wanted.value ||
  option.label === wanted.label || index === wanted.index)?.label"""


class TraceReplay:
    def __init__(self, transcript: Transcript, trace: Trace) -> None:
        self._transcript, self._trace = transcript, trace
        self._checks = TraceChecks(transcript, trace)
        self._focused: Candidate | None = None
        """The last element that was clicked or typed into."""
        self._value_is_checked = False
        """The last call read a value, which became an exact check."""
        self._browser = next((c.browser for c in trace.calls if c.owner == "Frame"), None)

    async def carry(self, call: Call) -> None:
        """Raises `LeftOut` or `Stuck`."""
        is_checked, self._value_is_checked = self._value_is_checked, False
        if call.method == ASSERTION:
            if "toBeOK" in call.title:  # its `call` step checks the status
                self._value_is_checked = is_checked
            elif not is_checked:
                raise LeftOut("it checks a value of the test's own. Add an `expect` in its place")
            return
        if call.failed:
            raise Stuck("it failed when it was traced")
        if call.owner == "Frame" and call.browser != self._browser:
            raise Stuck("it is in a second browser. Go on from here with a `user` step")
        try:
            await self._carry(call)
        except Error as error:
            raise Stuck(reason_of(error)) from None

    async def _carry(self, call: Call) -> None:
        method = call.method
        if method == "expect" or method in READINGS or method.startswith(("waitFor", "__wait")):
            if method not in WITHOUT_EFFECT:
                await self._checks.carry(call)
                self._value_is_checked = method in READINGS
        elif method in ("evaluateExpression", "evaluate"):
            await self._evaluate(call)
        elif method in ("setNetworkInterceptionPatterns", "addInitScript", "addCookies"):
            raise Stuck("it prepares the browser. Go on from here with a `mock` step or a login")
        elif method == "setViewportSize":  # the first one sets the size for the whole test
            earlier = self._trace.calls[: call.number - 1]
            if any(each.method in (method, "expect") for each in earlier):
                raise LeftOut("a test has one viewport. Give it `devices`, or split it")
        elif method == "fetch":
            await self._fetch(call)
        elif method not in WITHOUT_EFFECT:
            *first, last = await self._actions(call)
            for step in (*first, last | {key: literal(v) for key, v in call.dialog.items()}):
                await self._transcript.act(step)

    async def _actions(self, call: Call) -> Sequence[Written]:
        transcript, method, params = self._transcript, call.method, call.params
        if method == "goto":
            return [{"open": transcript.address(self._trace.address(params["url"]))}]
        if method in MOVES:
            return [{"go": MOVES[method]}]
        if method in POINTING:
            return [await self._point(call)]
        if method in ("fill", "type", "keyboardType", "keyboardInsertText"):
            target = await self._find(call.selector or "*:focus")
            value = params["value"] if method == "fill" else target.value + params["text"]
            return [
                await transcript.worded("fill", target) | {"with": transcript.typed(target, value)}
            ]
        if method in ("press", "keyboardPress", "blur") or params.get("type") == "blur":
            return await self._press(call)
        if method == "selectOption":
            return await self._select(call)
        if method == "dragAndDrop":
            end = await transcript.worded("to", await self._find(params["target"]), "any")
            if end.keys() != {"to"}:
                raise Stuck("no words single out where the drag ends")
            return [await transcript.worded("drag", await self._find(params["source"])) | end]
        if method == "setInputFiles":
            raise Stuck("a trace has no copy of the file. Go on from here with an `upload` step")
        raise LeftOut("no step of a test does this")

    async def _point(self, call: Call) -> Written:
        params, verb = call.params, POINTING[call.method]
        # Any part of a link does for a click, but a tooltip may belong to one part alone.
        target = await self._find(call.selector, control=verb != "hover")
        if params.get("modifiers") or params.get("button") == "middle":
            raise Stuck("a test cannot click with a key held down, or with the middle button")
        if call.method == "focus" and not target.takes_text:
            raise LeftOut("only a field can be focused without being pressed")
        if "position" in params:
            self._transcript.remarks.append(f"{call}: its position is not kept")
        if params.get("button") == "right":
            verb = "right_click"
        elif params.get("clickCount") == 2:
            verb = "double_click"
        return await self._transcript.worded(verb, target)

    async def _press(self, call: Call) -> list[Written]:
        key, before = call.params.get("key", "Tab"), []  # a blur is the same as leaving by Tab
        if call.selector and not (target := await self._find(call.selector)).focused:
            if not target.takes_text and target.control:
                raise Stuck(f"a test sends keys to the focused element, which is not the {target}")
            before = [await self._transcript.worded("click", target)] if target.control else []
        if self._focused and takes_secret(self._focused) and is_typing(key) and key != "Tab":
            raise LeftOut("it may be part of a password")
        return [*before, {"press": literal(key.replace("ControlOrMeta", "Control"))}]

    async def _select(self, call: Call) -> list[Written]:
        session, target = self._transcript.session, await self._find(call.selector)
        element, steps = session.inspector.locator(target.frame, target.ref), []
        for wanted in call.params.get("options") or ():
            async for last in session.polling():
                if label := await element.evaluate(_LABEL, wanted):
                    break
                if last:
                    raise Stuck(f"the {target} lacks an option that the trace chose")
            steps.append(
                await self._transcript.worded("select", target) | {"option": literal(label)}
            )
        if not steps:
            raise LeftOut("it chooses no option")
        return steps

    async def _evaluate(self, call: Call) -> None:
        """What the script gave when it was traced is what it must give now."""
        try:
            step, value = script_step(call, "Run the test's script"), unpack(call.result)
        except ValueError as problem:
            raise LeftOut(str(problem)) from None
        await self._transcript.check(
            [step if value is None else step | {"json": self._transcript.data(value)}]
        )
        self._value_is_checked = value is not None

    async def _fetch(self, call: Call) -> None:
        params = call.params
        if params.keys() & {"formData", "multipartData", "postData", "params", "encodedParams"}:
            raise Stuck("a `call` step sends only JSON")
        if any(header["name"].lower() != "content-type" for header in params.get("headers", ())):
            raise Stuck("its headers may hold a secret. Go on from here with a `call` step")
        address = self._transcript.address(self._trace.address(params["url"]))
        step: Written = {"call": f"{params.get('method', 'GET').upper()} {address}"}
        if "jsonData" in params:
            step["body"] = self._transcript.data(json.loads(params["jsonData"]))
        if call.status and not 200 <= call.status < 300:
            step["status"] = call.status
        following = self._trace.calls[call.number : call.number + 1]
        if call.result is None or [each.method for each in following] != [ASSERTION]:
            return await self._transcript.act(step)
        # The trace does not say what the test asserted of the answer, so all of it is checked.
        whole = step | {"json": self._transcript.data(call.result)}
        self._value_is_checked = not await self._transcript.try_step(whole)
        if not self._value_is_checked:  # it has an id or a time, say. It must not be sent again
            self._transcript.walk.draft.steps.append(step)
        return None

    async def _find(self, selector: str, *, control: bool = True) -> Candidate:
        self._focused = await locate(self._transcript.session, selector, control=control)
        if self._focused is None:
            raise Stuck("its element is not on the page")
        return self._focused
