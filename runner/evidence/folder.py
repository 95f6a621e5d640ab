"""Where pictures and traces go. Results name them relative to the output folder."""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.result.attempt import Element

EVIDENCE = "evidence"
MARKER = ".intently"
"""In each attempt's folder. A later run removes no folder that lacks it."""
PORTRAITS = "elements"
"""Pictures of locked elements. They outlast a run, so that a heal can show what was there."""


@dataclass(frozen=True)
class EvidenceFolder:
    out: Path
    name: str

    @classmethod
    def for_attempt(cls, out: Path, file: str) -> "EvidenceFolder":
        slug = re.sub(r"[^A-Za-z0-9]+", "-", Path(file).stem)[:40].strip("-") or "test"
        return cls(out, f"{EVIDENCE}/{slug}-{secrets.token_hex(4)}")

    def place(self, name: str) -> tuple[str, Path]:
        (self.out / self.name).mkdir(parents=True, exist_ok=True)
        (self.out / self.name / MARKER).touch()
        return f"{self.name}/{name}", self.out / self.name / name

    def keep(self, name: str, data: bytes | None) -> str | None:
        """The file's name in the result. A full disk costs the picture, and not the verdict."""
        if data is None:
            return None
        try:
            relative, path = self.place(name)
            path.write_bytes(data)
        except OSError:
            with suppress(OSError):
                (self.out / self.name / name).unlink()
            return None
        return relative


def portrait_name(file: str, title: str, element: Element) -> str:
    key = "\0".join((file, title, element.role, element.name))
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16] + ".jpg"
