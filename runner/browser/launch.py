"""One browser for a whole run, launched again if it dies."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error, Playwright, async_playwright

from runner.browser.driver import driver
from runner.browser.isolated_world import SELECTOR_ENGINE
from runner.browser.playwright_errors import is_browser_missing, reason_of
from runner.errors import UserError, did_you_mean
from runner.suite.settings import Screen

SETTING = "INTENTLY_BROWSER"
ON_PATH = (
    "chromium-headless-shell",  # first: it starts pages in about a third of the time
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
HEADLESS_SHELLS = ("chrome-headless-shell", "headless_shell")
"""The program in Playwright's download of the headless shell, which differs by platform."""
NO_DIRECT_UDP = [
    f"--{flag}=disable_non_proxied_udp"  # the headless shell reads one, and Chromium the other
    for flag in ("force-webrtc-ip-handling-policy", "webrtc-ip-handling-policy")
]
INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "TZ", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY")
INHERITED_PREFIXES = ("XDG_", "LC_", "LD_", "FONTCONFIG_")
LONGEST_TMPDIR = 60
"""Chromium makes a socket below it, and a socket's path may have only 107 bytes."""


class UnknownDevice(UserError):
    """Playwright has no device of this name."""


def find_browser(engine: str = "chromium", *, headed: bool = False) -> Path | None:
    """The executable in the setting or on PATH. None leaves it to Playwright's own download."""
    if given := os.environ.get(SETTING):
        if found := shutil.which(given):
            return Path(found)
        raise UserError(f"{SETTING}: {given} is not a program. Point it at a browser, or unset it")
    names = [name for name in ON_PATH if not (headed and "headless" in name)]
    found = next(filter(None, map(shutil.which, names)), None) if engine == "chromium" else None
    return Path(found) if found else None


async def browser_executable(engine: str) -> Path:
    """The browser that a headless run would launch, which may be Playwright's own download."""
    if found := find_browser(engine):
        return found
    async with async_playwright() as playwright:
        full = Path(getattr(playwright, engine).executable_path)
    downloaded = _headless_shell_beside(full) or full
    if not downloaded.exists():
        raise UserError(_missing(engine))
    return downloaded


def _headless_shell_beside(full: Path) -> Path | None:
    """Playwright launches the shell, which may be all that it fetched, but names only Chromium."""
    for folder in full.parents:
        if revision := re.fullmatch(r"chromium-(\d+)", folder.name):
            files = folder.with_name(f"chromium_headless_shell-{revision[1]}").glob("*/*")
            return next((file for file in files if file.name in HEADLESS_SHELLS), None)
    return None


def _missing(engine: str) -> str:
    package = ", install the system's chromium package" if engine == "chromium" else ""
    return (
        f"no {engine} browser was found. Run `playwright install {engine}`"
        f"{package}, or set {SETTING} to its executable"
    )


def overridden(settings: Screen, by: Screen) -> Screen:
    """The settings with a test's own on top. Its device brings its own viewport."""
    given = {key: value for key, value in by if value is not None}
    return settings.model_copy(update={"viewport": None} | given if by.device else given)


class Browsers:
    def __init__(self, playwright: Playwright, engine: str, headed: bool) -> None:
        self._playwright = playwright
        self._engine = engine
        self._headed = headed
        self._browser: Browser | None = None
        self._launching = asyncio.Lock()

    @property
    def version(self) -> str:
        return f"{self._engine} {self._browser.version}" if self._browser else ""

    async def get(self) -> Browser:
        async with self._launching:
            if self._browser is None or not self._browser.is_connected():
                self._browser = await self._launch()
            return self._browser

    def context_options(self, screen: Screen) -> dict[str, Any]:
        options: dict[str, Any] = {"viewport": {"width": 1280, "height": 800}, "locale": "en-US"}
        if screen.device:
            devices = {name.lower(): known for name, known in self._playwright.devices.items()}
            if screen.device.lower() not in devices:
                mend = did_you_mean(screen.device, devices, "Use a name such as `Pixel 7`")
                raise UnknownDevice(f"unknown device `{screen.device}`. {mend}")
            options |= devices[screen.device.lower()]
            options.pop("default_browser_type", None)
        if screen.viewport:
            width, height = map(int, screen.viewport.split("x"))
            options["viewport"] = {"width": width, "height": height}
        if screen.geolocation:
            options["geolocation"] = screen.geolocation.model_dump()
        permissions = [*(screen.permissions or []), *options.keys() & {"geolocation"}]
        given = {
            "locale": screen.locale,
            "timezone_id": screen.timezone,
            "permissions": permissions,
        }
        return options | {key: value for key, value in given.items() if value}

    async def close(self) -> None:
        if self._browser:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(self._browser.close(), 10)

    async def _launch(self) -> Browser:
        try:
            browser: Browser = await getattr(self._playwright, self._engine).launch(
                executable_path=find_browser(self._engine, headed=self._headed),
                headless=not self._headed,
                env=_environment(),
                # WebRTC would otherwise go round the sandbox's proxy.
                args=NO_DIRECT_UDP if self._engine == "chromium" else [],
                handle_sigint=False,
                handle_sigterm=False,
                handle_sighup=False,
            )
        except Error as error:
            raise UserError(self._launch_problem(error)) from None
        return browser

    def _launch_problem(self, error: Error) -> str:
        if is_browser_missing(error):
            return _missing(self._engine)
        if self._headed and not os.environ.get("DISPLAY"):
            return "--headed needs a screen, and DISPLAY is not set. Run without it"
        return (
            f"the browser did not start: {reason_of(error)}. "
            f"Set {SETTING} to one that does; `intently doctor` checks it"
        )


def _environment() -> dict[str, str | float | bool]:
    """The browser's variables. It shows a stranger's pages, so it gets none of our keys."""
    env: dict[str, str | float | bool] = {
        name: value
        for name, value in os.environ.items()
        if name in INHERITED
        or name.startswith(INHERITED_PREFIXES)
        or name.lower().endswith("_proxy")
    }
    if len(os.fsencode(os.environ.get("TMPDIR", ""))) > LONGEST_TMPDIR:
        del env["TMPDIR"]
    return env


@asynccontextmanager
async def open_browsers(engine: str, *, headed: bool = False) -> AsyncIterator[Browsers]:
    async with driver() as playwright:
        await playwright.selectors.register("intently", SELECTOR_ENGINE, content_script=True)
        browsers = Browsers(playwright, engine, headed)
        try:
            yield browsers
        finally:
            await browsers.close()
