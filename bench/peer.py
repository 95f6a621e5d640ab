"""Installs Playwright Test, the peer of several benchmarks, at the version of our Playwright."""

import subprocess
from importlib.metadata import version
from pathlib import Path

CACHE = Path.home() / ".cache/intently-bench/playwright-test"


def install_playwright_test(root):
    if not (CACHE / "node_modules").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        release = version("playwright").rpartition(".")[0]
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", CACHE, f"@playwright/test@{release}"],
            check=True,
        )
    (root / "node_modules").symlink_to(CACHE / "node_modules")
