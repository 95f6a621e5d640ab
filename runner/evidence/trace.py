"""Rewrites a Playwright trace without secrets or sessions, so that it can be shared."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner.evidence.redact import MASK, Redactor

SESSION_HEADERS = {"cookie", "set-cookie", "authorization", "proxy-authorization"}
SESSION_KEYS: dict[str, Any] = {
    "cookies": [],
    "storageState": None,
    "httpCredentials": None,
    "proxy": None,
}
"""With what each is replaced."""


def scrub_trace(raw: Path, clean: Path, secrets: Redactor) -> bool:
    """Write `clean`. If a secret can still be found in it, withhold it and return False."""
    redact = secrets.mask
    with (
        zipfile.ZipFile(raw) as source,
        zipfile.ZipFile(clean, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            data = source.read(name)
            text = data.decode(errors="surrogateescape")
            if name.endswith((".trace", ".network")):
                events = [json.loads(line) for line in text.split("\n") if line]
                kept = [_scrub(e, redact) for e in events if e.get("type") != "screencast-frame"]
                text = "".join(json.dumps(event) + "\n" for event in kept)
            elif name.endswith(".stacks"):
                continue  # our own call stacks, with this machine's paths
            else:
                text = redact(text)
            if secrets.find(text):
                break
            target.writestr(name, text.encode(errors="surrogateescape"))
        else:
            return True
    clean.unlink()
    return False


def _scrub(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [_scrub(item, redact) for item in value]
    if not isinstance(value, dict):
        return value
    if str(value.get("name")).lower() in SESSION_HEADERS and "value" in value:
        return value | {"value": MASK}
    return {
        key: SESSION_KEYS[key] if key in SESSION_KEYS else _scrub(item, redact)
        for key, item in value.items()
    }
