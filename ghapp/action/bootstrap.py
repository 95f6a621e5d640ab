"""The steps of `action.yml` that come before anything is installed. Standard library only."""

import hashlib
import os
import platform
import re
import subprocess
import sys
import venv
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PINS = SOURCE / "requirements/action.txt"
HOME = Path(os.environ.get("RUNNER_TEMP", ".")) / "intently"
TOOLS = HOME / "tools"


def prepare() -> None:
    """Name the folders, caches and artifacts. Each project of a monorepo has its own."""
    config = Path(os.environ["INPUT_CONFIG"])
    folder = config.parent if config.suffix in (".yaml", ".yml") else config
    name = re.sub(r"[^\w-]+", "-", f"intently-{folder}", flags=re.ASCII).strip("-")
    shard = "-of-".join(re.findall(r"\d+", os.environ["INPUT_SHARD"]))
    outputs = {
        "name": name,
        "artifact": f"{name}.shard-{shard}" if shard else f"{name}.report",
        "tools": TOOLS,
        "tools-key": f"intently.tools-{_fingerprint()}",
        "installs-key": f"{name}.installs-{platform.machine()}-{platform.libc_ver()[1]}-",
        "state": HOME / name,
    }
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as file:
        file.writelines(f"{key}={value}\n" for key, value in outputs.items())


def _fingerprint() -> str:
    """Hash all that an installed copy depends on. A virtual environment cannot be moved."""
    system = (sys.executable, sys.version, platform.machine(), platform.libc_ver(), TOOLS)
    digest = hashlib.sha256(repr(system).encode() + PINS.read_bytes())
    for package in ("intently", "ghapp", "triage", "runner"):
        for file in sorted((SOURCE / package).rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                digest.update(bytes(file.relative_to(SOURCE)) + file.read_bytes())
    return digest.hexdigest()[:20]


def install() -> None:
    environment, stamp, wanted = TOOLS / "venv", TOOLS / "installed", _fingerprint()
    python = environment / "bin/python"
    if not stamp.exists() or stamp.read_text() != wanted:
        venv.create(environment, clear=True, symlinks=True, with_pip=True)
        pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
        _run(python, "-I", *pip, "--no-compile", "--requirement", PINS, SOURCE)
        # Compiles, for the cache, the small part of these packages that a run imports.
        _run(python, "-I", "-c", "import intently.cli, ghapp.action.job")
        stamp.write_text(wanted)
    _run(python, "-I", "-m", "ghapp.action.browser", SOURCE / "scripts/packages.sh")


def _run(*command: str | Path) -> None:
    # Not in the workspace, whose files could stand in for a module or a setting.
    if status := subprocess.run(command, cwd=TOOLS).returncode:
        sys.exit(status)


if __name__ == "__main__":
    {"prepare": prepare, "install": install}[sys.argv[1]]()
