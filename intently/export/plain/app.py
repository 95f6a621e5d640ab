"""What a test is given: an `Actor` that can also check. Each check waits until it holds."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Error, Locator, TimeoutError, expect

from .actor import Actor
from .words import check_output, like, match_address, phrase

_VALUE = """(el) => {
  if (el.localName === "select") return [...el.selectedOptions].map((o) => o.label).join(", ");
  if (["checkbox", "radio"].includes(el.type)) return String(el.checked);
  return el.ariaChecked ?? el.value ?? el.innerText.replace(/\\s+/g, " ").trim();
}"""
_SELECTED = """(el) => el.selected || [el.ariaSelected, el.ariaPressed].includes("true")
  || !["false", null].includes(el.ariaCurrent)"""


class App(Actor):
    def sees(self, text: str, within: str | None = None, *, capture: bool = False) -> str:
        """With `capture`, returns what stands where `text` has a `*`."""

        def check() -> str:
            shown = self._text(phrase(text, capture=capture), within)
            found = phrase(text, capture=capture).search(shown)
            assert found, f"{text!r} is not visible in {shown[:1000]!r}"
            return found[1].rstrip(".,;:!?" * text.endswith("*")) if capture else ""

        return self.eventually(check)

    def sees_no(self, text: str, within: str | None = None) -> None:
        def check() -> None:
            self.await_answers()
            assert not phrase(text).search(self._text(phrase(text), within)), f"{text!r} is visible"

        self.eventually(check)

    def is_at(self, address: str) -> str:
        """Returns what stands where `address` has a `*`."""

        def check() -> str:
            found = match_address(address, self.page.url, self.server.url)
            assert found, f"The address is {self.page.url}, not {address}"
            return "".join(found.groups()[:1])

        return self.eventually(check)

    def counts(self, found: Locator, count: int, within: str | None = None) -> None:
        self.await_answers()
        if isinstance(place := self.look(within), Locator):
            expect(place).not_to_have_count(0)
        expect(found).to_have_count(count)

    def has_value(self, field: Locator, value: str | None = None) -> str:
        """Any kind of field, as a person reads it. Without `value`, any but an empty one."""

        def check() -> str:
            actual: str = _read(field, _VALUE)
            assert actual == value or (value is None and actual), f"The field holds {actual!r}"
            return actual

        return self.eventually(check)

    def is_selected(self, element: Locator) -> None:
        def check() -> None:
            assert _read(element, _SELECTED), "It is not selected"

        self.eventually(check)

    def was_asked(self, text: str = "") -> None:
        def check() -> None:
            assert any(map(phrase(text).search, self.dialogs)), f"The dialogs were {self.dialogs}"

        self.eventually(check)

    def downloaded(self, name: str, **expected: str) -> None:
        def check() -> Path:
            names = {each.suggested_filename: each for each in self.downloads}
            found = list(filter(like(name, re.IGNORECASE).match, names))
            assert found, f"The downloads were {list(names)}"
            return names[found[-1]].path()

        check_output(self.eventually(check).read_text(errors="replace"), **expected)

    def holds(self, checks: Callable[[], object]) -> bool:
        """One look, at a page that has its answers."""
        self.await_answers()
        timeout, self.timeout = self.timeout, 0.2
        expect.set_options(timeout=200)
        try:
            checks()
        except (AssertionError, TimeoutError):
            return False
        finally:
            self.timeout = timeout
            expect.set_options(timeout=timeout * 1000)
        return True

    def _text(self, sought: re.Pattern[str], within: str | None) -> str:
        place = self.look(within)
        if isinstance(place, Locator):
            texts = place.all_inner_texts()
            assert texts, f"There is no row, card, form or dialog with {within!r}"
            return "\n".join(texts + place.get_by_text(sought).visible.all_inner_texts())
        frames = [
            f for f in self.page.frames if not f.parent_frame or f.frame_element().is_visible()
        ]
        # A shadow root's text is not part of the body's.
        parts = [(frame.locator("body"), frame.get_by_text(sought).visible) for frame in frames]
        return "\n".join(text for part in parts for each in part for text in each.all_inner_texts())


def _read(element: Locator, script: str) -> Any:
    """With no deadline of its own, which on a busy machine would make a true condition false."""
    found = element.evaluate_all(f"(all) => all.map({script})")
    assert found, f"Nothing matches {element}"
    if len(found) > 1:  # not an assertion, or a condition would pass for false
        raise Error(f"{len(found)} elements match {element}")
    return found[0]
