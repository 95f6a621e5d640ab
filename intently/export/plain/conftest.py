"""Starts the app once, and gives each test an `app` to visit it with."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Page, Playwright

from .app import App
from .server import Server

HERE = Path(__file__).parent
SETTINGS = json.loads((HERE / "settings.json").read_text("utf-8"))
SYSTEM_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def pytest_configure(config: pytest.Config) -> None:
    for tag in SETTINGS["tags"]:
        config.addinivalue_line("markers", tag)


@pytest.fixture(scope="session")
def server(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    """The running app. `--base-url` names one that already runs."""
    settings = SETTINGS["app"]
    url = pytestconfig.getoption("--base-url") or _expanded(settings.get("url", ""))
    headers = {name: _expanded(value) for name, value in settings["headers"].items()}
    running = Server(HERE / SETTINGS["root"], tmp_path_factory.mktemp("app"), url, headers)
    try:
        if not url:
            running.start(settings)
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="session")
def browser_type_launch_args(
    browser_type_launch_args: dict[str, Any], playwright: Playwright, browser_name: str
) -> dict[str, Any]:
    """Use `INTENTLY_BROWSER`, or the system's Chromium where Playwright has not fetched its own."""
    names = [os.environ.get("INTENTLY_BROWSER", "")]
    if browser_name == "chromium" and not Path(playwright.chromium.executable_path).exists():
        names += SYSTEM_BROWSERS
    found = next(filter(None, map(shutil.which, names)), None)
    return {"executable_path": found, **browser_type_launch_args}


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args: dict[str, Any]) -> dict[str, Any]:
    return {**SETTINGS["browser_context_args"], **browser_context_args}


@pytest.fixture
def app(server: Server, page: Page) -> App:
    return App(page, server, SETTINGS["timeout"])


def _expanded(text: str) -> str:
    return re.sub(r"\$\{(?:env|secrets)\.(\w+)\}", lambda name: os.environ[name[1]], text)
