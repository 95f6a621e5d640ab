"""Replays each step of a Recorder file in the app, and writes it in words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error, Frame, Locator

from intently.authoring.naming import LONGEST_WORDS, literal
from intently.authoring.recording import Event, Recorded, is_typing
from intently.authoring.secrets import takes_secret
from intently.authoring.transcript import LeftOut, Stuck, Transcript, describe
from intently.authoring.walk import Written
from runner.browser.inspector import Candidate, Match, Query
from runner.heal.locate import Found, by_words
from runner.steps.session import Session
from runner.steps.settle import route_of, settle

_VISIBLE_AROUND = """(el) => {
  const shown = () => el.checkVisibility({ visibilityProperty: true });
  while (el.parentElement && !shown()) el = el.parentElement;
  return el;
}"""


async def find_recorded(session: Session, step: Recorded) -> Candidate | None:
    """A path may lead to another record's button on other data, so a recorded name must agree."""
    async for _ in session.polling():
        if step.name and (named := await _by_name(session, step.name)):
            return named
        for chain in step.selectors:
            with suppress(Error, IndexError):
                found = await _by_chain(session, step.frame, chain)
                if found and _agrees(found, step.name):
                    return found
    return None


async def _by_name(session: Session, name: str) -> Candidate | None:
    survey = await session.look(session.inspector.survey(Query(name)))
    found = by_words(survey)
    exact = isinstance(found, Found) and found.candidate.match == Match.NAME and not survey.loading
    return found.candidate if isinstance(found, Found) and exact else None


async def _by_chain(session: Session, frames: list[int], chain: list[str]) -> Candidate | None:
    frame = session.page.main_frame
    for index in frames:
        frame = frame.child_frames[index]
    locator = _locator(frame, chain)
    if locator is None or await locator.count() != 1:
        return None
    if found := await describe(session, locator, control=True):
        return found
    # The Recorder notes no hover, and a row may show its buttons only under the pointer.
    if around := (await locator.evaluate_handle(_VISIBLE_AROUND)).as_element():
        await around.hover(force=True, timeout=1000)
    return None


def _locator(frame: Frame, chain: list[str]) -> Locator | None:
    found: Locator | None = None
    for part in chain:
        kind, _, rest = part.partition("/")
        if kind == "aria":
            return None
        ways = {"xpath": f"xpath={rest}", "pierce": f"css={rest}"}
        inside = found or frame
        found = (
            inside.get_by_text(rest)
            if kind == "text"
            else inside.locator(ways.get(kind, f"css={part}"))
        )
    return found


def _agrees(found: Candidate, name: str) -> bool:
    """Loosely: Chrome and we differ over icons, punctuation and what a label includes."""
    ours, theirs = (set(re.findall(r"[^\W_]+", text.casefold())) for text in (found.name, name))
    return ours <= theirs or theirs <= ours


NO_COUNTERPART = {
    "scroll": "steps scroll by themselves",
    "close": "tabs are followed, and never closed by a step",
    "setViewport": "a test has one viewport",
    "emulateNetworkConditions": "a test cannot slow the network",
    "waitForExpression": "it waits for JavaScript. Add an `expect` or a `script` in its place",
}
_LABEL_OF_VALUE = "(el, value) => [...el.options].find((option) => option.value === value)?.label"


@dataclass
class RecorderReplay:
    transcript: Transcript
    steps: Sequence[Recorded]
    last: Candidate | None = None
    """The element of the last step that had one."""

    async def carry(self, step: Recorded) -> None:
        """Raises `LeftOut` or `Stuck`."""
        if step.type == "navigate":
            await self._take(step, {"open": self.transcript.address(step.url)})
        elif step.type in ("click", "doubleClick", "hover"):
            await self._point(step, next((s for s in self.steps if s.number > step.number), None))
        elif step.type == "change":
            await self._change(step)
        elif step.type == "keyDown":
            if self.last and takes_secret(self.last) and is_typing(step.key) and step.key != "Tab":
                raise LeftOut("it may be part of a password")
            await self._take(step, {"press": step.key})
        elif step.type == "waitForElement":
            await self._wait(step)
        elif step.type != "arrival":
            raise LeftOut(NO_COUNTERPART.get(step.type, "no step of a test does this"))
        for event in step.events[-1:]:
            await self._arrive(step, event)

    async def _point(self, step: Recorded, following: Recorded | None) -> None:
        if step.type != "hover" and (step.button not in ("primary", "secondary") or step.key):
            raise LeftOut(f"a test cannot click with {step.key or f'the {step.button} button'}")
        before, target = self.last, await self._find(step)
        verb = {"doubleClick": "double_click"}.get(step.type, step.type)
        if verb == "click" and step.button == "secondary":
            verb = "right_click"
        elif verb == "click":
            filled = following and following.type == "change" and following.has_target_of(step)
            if target.tag == "select" or target.role == "file" or (filled and target.takes_text):
                return  # it only gave the field the focus
            if target.role in ("checkbox", "radio", "switch"):
                if before and before.ref == target.ref and target.surface != target.ref:
                    return  # a click on a label is noted again for the field that it hides
                verb = "uncheck" if target.checked and target.role != "radio" else "check"
        await self._take(step, await self.transcript.worded(verb, target))

    async def _change(self, step: Recorded) -> None:
        if step.value.startswith("C:\\fakepath\\"):
            raise Stuck(
                "a recording has no copy of the file. Go on from here with an `upload` step"
            )
        target = await self._find(step)
        if target.tag == "select":
            element = self.transcript.session.inspector.locator(target.frame, target.ref)
            async for _ in self.transcript.session.polling():
                if label := await element.evaluate(_LABEL_OF_VALUE, step.value):
                    written = await self.transcript.worded("select", target) | {
                        "option": literal(label)
                    }
                    return await self._take(step, written)
            raise Stuck(f'the {target} has no option with the value "{step.value}"')
        if target.role in ("checkbox", "radio"):
            return None  # its click has been carried over
        value = self.transcript.typed(target, step.value)
        return await self._take(
            step, await self.transcript.worded("fill", target) | {"with": value}
        )

    async def _wait(self, step: Recorded) -> None:
        if not step.visible or (step.count == 0 and step.operator != ">="):
            if not step.name or step.properties or step.attributes:
                raise LeftOut("it waits for something without a name to go. Add an `expect`")
            name = literal(step.name)
            return await self._take(
                step, {"expect": f"{name} is gone", "element": name, "state": "hidden"}
            )
        shown = step.properties.keys() <= {"innerText", "textContent"}
        if step.count != 1 or step.operator == "<=" or step.attributes or not shown:
            raise LeftOut("it counts elements or reads their properties. Add an `expect`")
        target = await self._find(step)
        texts = [str(text) for text in step.properties.values()]
        if not target.control:
            texts.append(target.value)
        if texts and 0 < len(text := literal(" ".join(texts[0].split()))) <= LONGEST_WORDS:
            return await self._take(step, {"expect": f"The page says: {text}", "text": text})
        found = await self.transcript.worded("element", target, "any")
        return await self._take(step, {"expect": f"The page has {found['element']}", **found})

    async def _arrive(self, step: Recorded, event: Event) -> None:
        if not event.url.startswith(("http://", "https://")):
            return
        route, session = literal(route_of(event.url)), self.transcript.session
        written = {"expect": f"The page is {route}", "url": route}
        if failure := await self.transcript.walk.attempt(written):
            raise Stuck(f"it led elsewhere. {failure.message}")
        await settle(session)
        if event.title and event.title == await session.look(session.page.title()):
            written |= {
                "expect": f"The page is {literal(event.title)}",
                "title": literal(event.title),
            }
        elif event.title:
            self.transcript.remarks.append(
                f'{step}: the title is no longer "{event.title}", so it is not checked'
            )
        self.transcript.walk.draft.steps.append(written)

    async def _find(self, step: Recorded) -> Candidate:
        await settle(self.transcript.session)
        self.last = await find_recorded(self.transcript.session, step)
        if self.last is None:
            raise Stuck("its element is not on the page")
        return self.last

    async def _take(self, step: Recorded, written: Written) -> None:
        await self.transcript.act(written)
        asked = self.transcript.session.tabs.events.dialogs
        if asked and "expect" not in written:  # it was dismissed, so do it again
            remark = f'{step}: "{asked[0]}" is accepted. The recording has no answer'
            self.transcript.remarks.append(remark)
            self.transcript.walk.draft.steps.pop()
            await self.transcript.act(written | {"dialog": "accept"})
