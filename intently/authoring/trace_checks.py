"""Turns the assertions of a Playwright trace into exact checks, or says that one is lost."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error, Locator

from intently.authoring.naming import literal
from intently.authoring.trace import Call, Trace, unpack
from intently.authoring.trace_selectors import by_role_alone, elements_js, wordings_of
from intently.authoring.transcript import LeftOut, Stuck, Transcript, describe
from intently.authoring.walk import Written
from runner.browser.inspector import Candidate, Wants
from runner.steps.session import Session
from runner.steps.settle import route_of, settle
from runner.vocabulary import SECRET_FIELD

READINGS = {
    "textContent": "to.have.text",
    "innerText": "to.have.text",
    "inputValue": "to.have.value",
    "getAttribute": "to.have.attribute.value",
    "queryCount": "to.have.count",
    "isVisible": "to.be.visible",
    "isHidden": "to.be.hidden",
    "isChecked": "to.be.checked",
    "isEnabled": "to.be.enabled",
    "isDisabled": "to.be.disabled",
    "title": "to.have.title",
}
"""Calls that read a value, for an assertion that the trace lacks. We check what they read."""
STATES = {
    **dict.fromkeys(("visible", "attached"), ("visible", "hidden")),
    **dict.fromkeys(("hidden", "detached"), ("hidden", "visible")),
    "enabled": ("enabled", "disabled"),
    "disabled": ("disabled", "enabled"),
    "checked": ("checked", "unchecked"),
    "unchecked": ("unchecked", "checked"),
    "focused": ("focused", None),
}
"""For each of Playwright's states, ours, and ours for its negation."""
_WHOLE_TEXT = "(el) => el.textContent.replace(/\\s+/g, ' ').trim()"
_IS_VISIBLE = "(el) => el.checkVisibility({visibilityProperty: true})"


@dataclass(frozen=True)
class Expected:
    """A text as Playwright expects it: whole, as a part, or by a regular expression."""

    spec: dict[str, Any]

    @property
    def is_whole(self) -> bool:
        """Whether more words before or after the expected text can break the expectation."""
        if "regexSource" in self.spec:
            return bool({"^", "$"} & set(self.spec["regexSource"]))
        return not self.spec.get("matchSubstring")

    def found_in(self, text: str) -> str | None:
        """The part of `text` that meets the expectation."""
        spec, text = self.spec, " ".join(text.split())
        ignores_case = spec.get("ignoreCase") or "i" in spec.get("regexFlags", "")
        pattern = spec.get("regexSource") or re.escape(" ".join(spec.get("string", "").split()))
        if "regexSource" not in spec and not spec.get("matchSubstring"):
            pattern = f"^{pattern}$"
        try:  # our checks match whole words, so a part of one is completed
            found = re.search(rf"\w*?(?:{pattern})\w*", text, re.IGNORECASE if ignores_case else 0)
        except re.error:
            raise LeftOut("Python cannot read its regular expression") from None
        return found and found[0].strip()


@dataclass(frozen=True)
class Assertion:
    matcher: str
    selector: str
    negated: bool = False
    texts: Sequence[Expected] = ()
    number: int | None = None
    attribute: str | None = None
    snapshot: str | None = None

    @property
    def reader(self) -> str | None:
        """A JavaScript function that gives the text of an element which this is about."""
        name = json.dumps(self.attribute)
        return {
            "title": "() => document.title",
            "text": "(el) => el.textContent",
            "value": "(el) => el.value",
            "id": "(el) => el.id",
            "class": "(el) => el.classList.value",
            "attribute": f"(el) => el.getAttribute({name}) ?? ''",
            "css": f"(el) => getComputedStyle(el).getPropertyValue({name})",
        }.get(self.matcher.split(".")[2])

    @classmethod
    def of(cls, call: Call) -> "Assertion":
        params = call.params
        if call.method == "waitForSelector":
            return cls(f"to.be.{params.get('state', 'visible')}", call.selector)
        if call.method in READINGS:
            value = call.result
            texts = [Expected({"string": value})] if isinstance(value, str) else []
            number = value if call.method == "queryCount" else None
            matcher = READINGS[call.method]
            return cls(matcher, call.selector, value is False, texts, number, params.get("name"))
        negated = bool(params.get("isNot"))
        if params["expression"] == "to.be.checked":
            negated ^= (unpack(params.get("expectedValue")) or {}).get("checked") is False
        if params["expression"] == "to.match.aria":
            snapshot = unpack(params.get("expectedValue"))
            return cls("to.match.aria", call.selector or "body", negated, snapshot=snapshot)
        texts = [Expected(spec) for spec in params.get("expectedText") or ()]
        number, attribute = params.get("expectedNumber"), params.get("expressionArg")
        return cls(params["expression"], call.selector, negated, texts, number, attribute)


async def locate(session: Session, selector: str, *, control: bool) -> Candidate | None:
    """The element that a Playwright selector finds, once it is there."""
    await settle(session)
    async for _ in session.polling():
        locator = session.page.locator(selector)
        with suppress(Error):  # it may be replaced while it is looked at
            if await locator.count() and (
                found := await describe(session, locator.first, control=control)
            ):
                return found
    return None


def script_step(call: Call, words: str) -> Written:
    """Raises `ValueError` if the call's argument is not JSON, or it may handle a secret."""
    js, argument = call.params["expression"].strip(), unpack(call.params.get("arg"))
    if argument is not None:
        js = f"({js})({json.dumps(argument, ensure_ascii=False)})"
    if SECRET_FIELD.search(js):
        raise ValueError("its script may hold a secret. Write it as a `script` step yourself")
    return {"script": words, "js": literal(js)}


class TraceChecks:
    def __init__(self, transcript: Transcript, trace: Trace) -> None:
        self._transcript, self._trace = transcript, trace

    async def carry(self, call: Call) -> None:
        """Raises `LeftOut` unless an exact check says as much as the call did."""
        if call.method == "waitForFunction":
            return await self._function(call)
        if call.method in ("waitForEventInfo", "__waitInfo__"):
            return await self._arrival(call)
        assertion = Assertion.of(call)
        try:
            await self._transcript.check(map(_as_step, await self._wordings(assertion)))
        except Stuck as problem:  # the steps after a check can go on without it
            raise LeftOut(str(problem)) from None
        is_of_text = assertion.matcher.split(".")[2] == "text" and not assertion.negated
        if is_of_text and any(text.is_whole for text in assertion.texts):
            await self._transcript.check([await self._whole_text(assertion)])
        return None

    async def _whole_text(self, assertion: Assertion) -> Written:
        """A script that fails if an element gains words, which `text`, `shows` and `items` allow.

        A script does not wait, so it follows one of those. Where CSS cannot say which elements
        were meant, it counts all that have their tags and their texts.
        """
        locator = self._locator(assertion)
        texts = await locator.evaluate_all(f"(all) => all.map({_WHOLE_TEXT})")
        if elements := elements_js(assertion.selector):
            js = f"{elements}.map({_WHOLE_TEXT})"
        else:
            tags = await locator.evaluate_all("(all) => all.map((el) => el.localName)")
            wanted = json.dumps(texts, ensure_ascii=False)
            js = f"{elements_js(', '.join(dict.fromkeys(tags)))}.map({_WHOLE_TEXT})"
            js += f".filter((text) => {wanted}.includes(text))"
        return await self._script("That is the whole text", js, texts)

    async def _script(self, words: str, js: str, meant: list[Any]) -> Written:
        """A step that expects what `js` gives now, which must include all the `meant` values."""
        values = await self._transcript.session.page.evaluate(js)
        if any(value not in values for value in meant):
            raise LeftOut("a script cannot reach its element, which may be in a shadow root")
        return {"script": literal(words), "js": literal(js), "json": self._transcript.data(values)}

    async def _function(self, call: Call) -> None:
        try:
            step = script_step(call, "The test's condition holds")
        except ValueError as problem:
            raise LeftOut(str(problem)) from None
        await settle(self._transcript.session)
        await self._transcript.check([step | {"json": True}])

    async def _arrival(self, call: Call) -> None:
        """A trace does not keep the address that `waitForURL` wanted, so the page's is checked."""
        info = call.params.get("info", call.params)
        steps = self._transcript.walk.draft.steps
        after_action = steps and not steps[-1].keys() & {"open", "url"}
        if info.get("phase") == "before" and not info.get("event") and after_action:
            await settle(self._transcript.session)
            route = literal(route_of(self._transcript.session.page.url))
            await self._transcript.check([{"expect": f"The page is {route}", "url": route}])

    async def _wordings(self, assertion: Assertion) -> list[Written]:
        """The ways to say it, the plainest first."""
        matcher, state = assertion.matcher, assertion.matcher.removeprefix("to.be.")
        if state in STATES:
            return await self._state(assertion, STATES[state][assertion.negated])
        if matcher == "to.have.count" and not assertion.negated:
            if not assertion.number:
                return await self._absence(assertion, {"count": "0"})
            return wordings_of(assertion.selector, {"count": str(int(assertion.number))})
        if matcher == "to.have.count" and not assertion.number:  # there is at least one
            return await self._state(assertion, "visible")
        if matcher == "to.have.accessible.name" and not assertion.negated:
            return await self._name(assertion)
        if isinstance(assertion.snapshot, str) and not assertion.negated:
            return [await self._aria(assertion, assertion.snapshot)]
        if matcher == "to.be.empty" and not assertion.negated:
            return [await self._named("field", assertion) | {"value": ""}]
        if not assertion.texts:
            return []
        if assertion.negated:
            phrase = assertion.texts[0].spec.get("string")
            if matcher == "to.have.text" and phrase:
                return [{"no_text": literal(phrase)}]
        if assertion.negated or matcher in ("to.have.class.array", "to.have.css"):
            return await self._by_script(assertion)
        return await self._texts(assertion)

    async def _by_script(self, assertion: Assertion) -> list[Written]:
        """For what no key can say: a script that reads the values which the page has now."""
        reader, elements = assertion.reader, elements_js(assertion.selector)
        if not reader or not elements:
            return []
        await self._read(assertion)
        meant = await self._locator(assertion).evaluate_all(f"(all) => all.map({reader})")
        what = assertion.attribute or assertion.matcher.split(".")[2]
        words = f"The {what} of {assertion.selector or 'the page'} is right"
        return [await self._script(words, f"{elements}.map({reader})", meant)]

    async def _absence(self, assertion: Assertion, keys: Written) -> list[Written]:
        """Words, then CSS, and then a script for a position, such as the second row's checkbox."""
        session, wider = self._transcript.session, by_role_alone(assertion.selector)
        wordings = wordings_of(assertion.selector, keys)
        wordings += wordings_of(wider, keys) if wider else []
        selector = wider or assertion.selector
        await settle(session)
        count, elements = await session.page.locator(selector).count(), elements_js(selector)
        if elements and await session.page.evaluate(f"{elements}.length") == count:
            words, js = f"{selector} is hidden", f"{elements}.some({_IS_VISIBLE})"
            wordings.append({"script": literal(words), "js": literal(js), "json": False})
        return wordings

    async def _name(self, assertion: Assertion) -> list[Written]:
        """A step checks an element's name by finding it by that name."""
        element = await self._element(assertion)
        if assertion.texts[0].found_in(element.name) is None:
            return []
        named = await self._transcript.worded("element", element, "any")
        is_by_name = literal(element.name) in named["element"] and "selector" not in named
        return [named] if is_by_name else []

    async def _aria(self, assertion: Assertion, snapshot: str) -> Written:
        """A container's text changes with all that it holds, so its selector's words come first."""
        if self._transcript.session.run_context.redact(snapshot) != snapshot:
            raise LeftOut("its snapshot holds a secret")
        element = await self._element(assertion)
        given = (way["element"] for way in wordings_of(assertion.selector, {}))
        words = next(given, f"the {element.tag}")
        named = await self._transcript.worded("element", element, "any", words)
        return named | {"aria": literal(f"{snapshot.rstrip()}\n")}

    async def _state(self, assertion: Assertion, state: str | None) -> list[Written]:
        if state is None:
            return []
        if state == "hidden":
            return await self._absence(assertion, {"state": state})
        named = await self._named("element", assertion)
        return [named if state == "visible" else named | {"state": state}]

    async def _texts(self, assertion: Assertion) -> list[Written]:
        matcher, transcript = assertion.matcher, self._transcript
        match matcher:
            case "to.have.url":
                return [{"url": await self._url(assertion.texts[0])}]
            case "to.have.title":
                await self._read(assertion)
                return [{"title": literal(await transcript.session.page.title())}]
            case "to.have.text":
                return await self._text(assertion)
            case "to.have.text.array" | "to.contain.text.array":
                items = list(map(literal, await self._read(assertion)))
                section = (await self._element(assertion)).section
                return [{"items": items}, *([{"in": section, "items": items}] if section else [])]
            case "to.have.value":
                await self._read(assertion)
                field = await self._element(assertion)
                value = transcript.typed(field, field.value)
                return [await self._named("field", assertion) | {"value": value}]
            case "to.have.attribute.value" | "to.have.class" | "to.contain.class" | "to.have.id":
                name = assertion.attribute or matcher.rpartition(".")[2]
                await self._read(assertion)
                value = literal(await self._locator(assertion).first.get_attribute(name) or "")
                return [await self._named("element", assertion) | {"attribute": {name: value}}]
        return []

    async def _url(self, expected: Expected) -> str:
        if "string" in expected.spec:
            return self._transcript.address(self._trace.address(expected.spec["string"]))

        def any_id(part: re.Match[str]) -> str:
            """An id may differ in each run, unless the expectation spells it."""
            return (
                part[0] if part[0] in expected.spec["regexSource"] else route_of(f"/{part[0]}")[1:]
            )

        session = self._transcript.session
        async for _ in session.polling():
            path = session.traffic.relative(session.page.url)
            if expected.found_in(self._transcript.origin + path) is not None:
                return literal(re.sub(r"[\w-]+", any_id, path))
        raise LeftOut("the page's address does not match")

    async def _text(self, assertion: Assertion) -> list[Written]:
        """`text` stands for the element's own text only where nothing else shows the phrase."""
        [phrase] = await self._read(assertion)
        element, session = await self._element(assertion), self._transcript.session
        if not phrase:
            return []
        wordings: list[Written] = []
        for scope in dict.fromkeys(["", element.row_title, element.section]):
            shown = (await session.inspector.read(within=scope or None)).text.casefold()
            if shown.count(phrase.casefold()) == 1 and re.search(r"\D", phrase):
                within = {"in": literal(scope)} if scope else {}
                wordings.append(within | {"text": literal(phrase)})
                break
        with suppress(Stuck):
            wordings.append(await self._named("element", assertion) | {"shows": literal(phrase)})
        return wordings

    async def _read(self, assertion: Assertion) -> list[str]:
        """Wait until the assertion holds here too, and return what met each expected text."""
        script = f"(all) => all.map({assertion.reader})"
        async for _ in self._transcript.session.polling():
            actual = await self._locator(assertion).evaluate_all(script)
            found = [e.found_in(text) for e, text in zip(assertion.texts, actual, strict=False)]
            if len(actual) == len(assertion.texts) and (None in found) == assertion.negated:
                return [text or "" for text in found]
        raise LeftOut("it does not hold in this app")

    def _locator(self, assertion: Assertion) -> Locator:
        return self._transcript.session.page.locator(assertion.selector or "html")

    async def _element(self, assertion: Assertion) -> Candidate:
        found = await locate(self._transcript.session, assertion.selector, control=False)
        if found is None:
            raise LeftOut("its element is not on the page, or nobody can see it")
        return found

    async def _named(self, key: str, assertion: Assertion) -> Written:
        wants: Wants = "field" if key == "field" else "any"
        return await self._transcript.worded(key, await self._element(assertion), wants)


def _as_step(keys: Written) -> Written:
    """An `expect` with these keys, and a sentence that says what they check."""
    if "script" in keys:
        return keys
    subject = keys.get("element") or keys.get("field") or "the page"
    if "count" in keys:
        claim = f"is there {keys['count']} times"
    elif "no_text" in keys:
        claim = f"does not show {keys['no_text']}"
    elif "items" in keys or "attribute" in keys:
        claim = f"has these {'items' if 'items' in keys else 'attributes'}"
    elif "aria" in keys:
        claim = "has these roles and names"
    elif "value" in keys:
        claim = "holds its value"
    elif shown := keys.get("text") or keys.get("shows"):
        claim = f"shows {shown}"
    else:
        claim = f"is {keys.get('state') or keys.get('url') or keys.get('title') or 'visible'}"
    return {"expect": f"{subject[0].upper()}{subject[1:]} {claim}", **keys}
