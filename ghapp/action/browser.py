"""Finds or installs the Action's browser. `bootstrap.py` runs it once Playwright is installed.

Playwright's own build comes first, since it is the one that Playwright was tested with. The
`chromium` of a hosted runner is a snapshot of no particular release.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Error, sync_playwright

from runner.browser.launch import HEADLESS_SHELLS, ON_PATH, SETTING
from runner.browser.playwright_errors import reason_of

RELEASES = ("chromium-headless-shell", "google-chrome-stable", "google-chrome")


def choose(install_package: str) -> str | None:
    """Return the first browser that starts. `install_package` is the script that calls apt."""
    if given := os.environ.get(SETTING):
        return given
    return next((str(found) for found in _candidates(install_package) if _starts(found)), None)


def _candidates(install_package: str) -> Iterator[Path]:
    playwright = [sys.executable, "-I", "-m", "playwright"]
    if not _downloaded():
        subprocess.run([*playwright, "install", "--only-shell", "chromium"])
    if downloaded := _downloaded():
        yield downloaded
        subprocess.run([*playwright, "install-deps", "chromium-headless-shell"])  # in a container
        yield downloaded
    yield from _on_path()
    subprocess.run(["sh", install_package, "chromium-headless-shell"])
    yield from _on_path()


def _downloaded() -> Path | None:
    files = Path(os.environ["PLAYWRIGHT_BROWSERS_PATH"]).glob("*/*/*")
    return next((file for file in files if file.name in HEADLESS_SHELLS), None)


def _on_path() -> Iterator[Path]:
    for name in dict.fromkeys((*RELEASES, *ON_PATH)):
        if (found := shutil.which(name)) and not _is_snap(Path(found)):
            yield Path(found)


def _is_snap(program: Path) -> bool:
    """Whether a browser is a snap.

    A snap has a `/tmp` of its own, so it cannot see the files that a test uploads.
    """
    with program.open("rb") as file:
        start = file.read(8192)
    return program.resolve().name == "snap" or (start.startswith(b"#!") and b"/snap/" in start)


def _starts(program: Path) -> bool:
    try:
        with sync_playwright() as playwright:
            playwright.chromium.launch(executable_path=program).close()
    except Error as error:
        print(f"{program} does not start: {reason_of(error)}", flush=True)
        return False
    return True


if __name__ == "__main__":
    if not (browser := choose(sys.argv[1])):
        sys.exit(f"No browser could be installed. Install Chromium, or set {SETTING} to one.")
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as outputs:
        outputs.write(f"browser={browser}\n")
