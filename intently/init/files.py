"""Adding to a repository without taking anything from it. Each outcome is reported."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_NOT_DATA = re.compile(r'"(?:\\.|[^"\\])*"|(//[^\r\n]*|/\*.*?\*/|^\ufeff)', re.DOTALL)
_LAST_COMMA = re.compile(r'"(?:\\.|[^"\\])*"|(,)(?=\s*[}\]])')


class _LeftAlone(Exception):
    pass


@dataclass(frozen=True)
class Files:
    top: Path
    """The repository. Nothing is written through a link that leads out of it."""
    say: Callable[[str, str], None]
    """Called with what was done, in a word, and to which file."""

    def create(self, path: Path, text: str, *, ours: bool = False) -> None:
        """A file that is `ours` is generated, and so is brought up to date."""
        with self._trying(path):
            exists = os.path.lexists(path)
            if path.is_file() and path.read_bytes() == text.encode():
                return
            if exists and not ours:
                self.say("kept", _shown(path))
            else:
                self._write(path, text, "updated" if exists else "wrote")

    def append(self, path: Path, text: str, present: Callable[[str], bool]) -> None:
        """`present` says whether the file has it already, and raises `ValueError` if unsure."""
        with self._trying(path, f"Add this to it:\n{text}"):
            old = path.read_bytes().decode() if path.exists() else ""
            if not present(old):
                gap = "\n" * (2 - old.endswith("\n")) if old else ""
                self._write(path, old + _as_in(old, gap + text), "added to" if old else "wrote")

    def add_json(self, path: Path, key: str, entries: dict[str, Any]) -> None:
        """Put the `entries` that are missing into the object at `key`. Comments and layout stay."""
        with self._trying(path, f"Add this to it: {json.dumps({key: entries})}"):
            old = path.read_bytes().decode() if path.exists() else ""
            if not old.strip():
                self._write(path, json.dumps({key: entries}, indent=2) + "\n", "wrote")
                return
            value = json.loads(_blanked(old))
            if not isinstance(value, dict) or not isinstance(value.get(key, {}), dict):
                raise _LeftAlone("it is not laid out as expected")
            if missing := {k: v for k, v in entries.items() if k not in value.get(key, {})}:
                self._write(path, _inserted(old, value, key, missing), "added to")

    def _write(self, path: Path, text: str, done: str) -> None:
        real = path.resolve()
        if not real.is_relative_to(self.top):
            raise _LeftAlone("it links to a place outside the repository")
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".{real.name}.intently")
        try:  # a full disk must not leave half of the user's file
            draft.write_bytes(text.encode())
            with suppress(FileNotFoundError):
                draft.chmod(real.stat().st_mode)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
        self.say(done, _shown(path))

    @contextmanager
    def _trying(self, path: Path, by_hand: str = "") -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, _LeftAlone) as error:
            why = error.strerror if isinstance(error, OSError) else error
            self.say("skipped", f"{_shown(path)}: {why}. {by_hand}".strip())


def _inserted(text: str, value: dict[str, Any], key: str, entries: dict[str, Any]) -> str:
    blank = _blanked(text)
    inside = key in value
    unit = found[1] if (found := re.search(r'^([ \t]+)"', blank, re.MULTILINE)) else "  "
    body = json.dumps(entries if inside else {key: entries}, indent=unit)[1:-2]
    addition = body.replace("\n", "\n" + unit * inside)
    addition += "," if (value[key] if inside else value) else "\n" + unit * inside
    wanted = value | {key: entries | value.get(key, {})}
    for brace in re.finditer(rf'"{re.escape(key)}"\s*:\s*\{{' if inside else r"\{", blank):
        edited = text[: brace.end()] + _as_in(text, addition) + text[brace.end() :]
        with suppress(ValueError):
            if json.loads(_blanked(edited)) == wanted:
                return edited
    raise _LeftAlone("it is not laid out as expected")


def _blanked(text: str) -> str:
    """An editor's JSON with its comments and trailing commas turned into spaces."""
    for pattern in (_NOT_DATA, _LAST_COMMA):
        text = pattern.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)
    return text


def _as_in(file: str, addition: str) -> str:
    return addition.replace("\n", "\r\n") if "\r\n" in file else addition


def _shown(path: Path) -> str:
    return os.path.relpath(path)
