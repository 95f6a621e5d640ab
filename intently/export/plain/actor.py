"""Finding elements and acting. `act` and `look` return where Playwright's locators start."""

import secrets
import string
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from playwright.sync_api import FrameLocator, Locator, Page, expect

from .network import Network
from .server import Server
from .visit import Visit
from .words import named, phrase

_TAGS = "tr li form section article fieldset details dialog nav aside figure table"
_ROLES = "row listitem treeitem dialog alertdialog form region group tabpanel menu alert status"
_UNIT = (
    f"ancestor-or-self::*[contains(' {_TAGS} ', concat(' ', local-name(), ' '))"
    f" or contains(' {_ROLES} ', concat(' ', @role, ' '))"
    " or contains(concat(' ', @class, ' '), ' card ')]"
)
_AROUND = f"xpath={_UNIT}[1] | self::*[not({_UNIT})]/.."


class Actor(Visit):
    def __init__(self, page: Page, server: Server, timeout: float) -> None:
        super().__init__(page, server.url, timeout)
        self.server = server
        self.network = Network(self, server)
        unique = "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))
        self.values = SimpleNamespace(unique=unique)

    def open(self, path: str, **dialog: str) -> None:
        self.begin_action(**dialog)
        self.page.goto(self.network.address(path), wait_until="domcontentloaded")

    def press(self, key: str, **dialog: str) -> None:
        self.begin_action(**dialog)
        self.page.keyboard.press(key)

    def act(self, within: str | None = None, **dialog: str) -> Locator | FrameLocator:
        """`look`, for an action. `dialog="accept"` or `"dismiss"` answers a native dialog."""
        self.begin_action(**dialog)
        return self.look(within)

    def look(self, within: str | None = None) -> Locator | FrameLocator:
        """Every frame of the page, or the nearest row, card, form or dialog that has a text."""
        frames = self.page.frame_locator()
        if within is None:
            return frames
        around = self.page.get_by_text(phrase(within)).visible.locator(_AROUND)
        labelled = self.page.get_by_label(phrase(within)).filter(has=self.page.locator("*"))
        return frames.locator(around.or_(labelled.visible))

    def element(self, name: str, *roles: Any, within: str | None = None) -> Locator:
        """What is visible and has this name, in one of these roles if any are given."""
        page, wanted = self.page, named(name) if name else None
        ways = [page.get_by_role(role, name=wanted) for role in roles]
        found, *others = ways or [page.get_by_text(named(name)), page.get_by_label(named(name))]
        for other in others:
            found = found.or_(other)
        return self.look(within).locator(found).visible

    def field(self, name: str, within: str | None = None) -> Locator:
        """By its label or placeholder. `element` would find the label's own text too."""
        found = self.page.get_by_label(named(name)).or_(self.page.get_by_placeholder(named(name)))
        return self.look(within).locator(found).visible

    def any_link(self, links: Locator) -> Locator:
        """The first, if they all lead to one place. Otherwise Playwright refuses to pick one."""
        if self.appears(links.first) and len({a.get_attribute("href") for a in links.all()}) == 1:
            return links.first
        return links

    def choose(self, option: str) -> None:
        """From a custom drop-down that is open."""
        self.element(option, "option", "menuitem", "treeitem").click()

    def upload(self, button: Locator, file: Path) -> None:
        with self.page.expect_file_chooser() as opened:
            button.click()
        opened.value.set_files(file)

    def appears(self, target: Locator) -> bool:
        try:
            expect(target).to_be_visible()
        except AssertionError:
            return False
        return True

    def run(self, command: str, status: int = 0, **env: str) -> str:
        self.settle()
        return self.server.run(command, status, **env)
