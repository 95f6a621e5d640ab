"""Which of Playwright's own downloads is used where no browser is on PATH."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from runner.browser.launch import browser_executable
from runner.errors import UserError


@pytest.fixture
def shell_folder(tmp_path, monkeypatch):
    """The folder into which this release of Playwright would download its headless shell."""
    monkeypatch.delenv("INTENTLY_BROWSER", raising=False)
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    install = [sys.executable, "-m", "playwright", "install", "--dry-run", "--only-shell"]
    plan = subprocess.check_output([*install, "chromium"], text=True)
    return Path(re.search("Install location: +(.+)", plan)[1])


def shell_in(folder):
    (program := folder / "platform/chrome-headless-shell").parent.mkdir(parents=True)
    program.touch()
    return program


def test_the_headless_shell_is_found_without_the_full_browser(shell_folder):
    program = shell_in(shell_folder)
    assert asyncio.run(browser_executable("chromium")) == program


def test_the_shell_of_another_playwright_is_not_taken(shell_folder):
    shell_in(shell_folder.with_name("chromium_headless_shell-1"))
    with pytest.raises(UserError, match="no chromium browser was found"):
        asyncio.run(browser_executable("chromium"))
