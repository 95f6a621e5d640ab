"""Writes the files of `init` without losing anything of the user's, and reports each one."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class _LeftAlone(Exception):
    pass


@dataclass(frozen=True)
class Files:
    top: Path
    """The repository. Nothing is written through a link that leads out of it."""
    say: Callable[[str, str], None]
    """Called with what was done, in a word, and to which file."""

    def create(self, path: Path, text: str, *, ours: bool = False) -> None:
        """Write a file that is missing. One that is `ours` is generated, and also updated."""
        with self._trying(path):
            exists = os.path.lexists(path)
            if path.is_file() and path.read_bytes() == text.encode():
                return
            if exists and not ours:
                self.say("kept", _shown(path))
            else:
                self._write(path, text, "updated" if exists else "wrote")

    def append(self, path: Path, text: str, present: Callable[[str], bool]) -> None:
        """Add `text` to a file, unless `present` finds it there or raises `ValueError`."""
        with self._trying(path, f"Add this to it:\n{text}"):
            old = path.read_bytes().decode() if path.exists() else ""
            if not present(old):
                gap = "" if not old else "\n" if old.endswith("\n") else "\n\n"
                self._write(path, old + _as_in(old, gap + text), "added to" if old else "wrote")

    def add_json(self, path: Path, key: str, entries: dict[str, Any]) -> None:
        """Put the `entries` that are missing into the object at `key`.

        A file with comments would lose them, so it is left alone and the entries are printed.
        """
        with self._trying(path, f"Add this to it: {json.dumps({key: entries})}"):
            old = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
            if all(json.dumps(name, ensure_ascii=False) in old for name in (key, *entries)):
                return
            try:
                value = json.loads(old.strip() or "{}")
            except ValueError:
                raise _LeftAlone("it is not plain JSON") from None
            if not isinstance(value, dict) or not isinstance(value.get(key, {}), dict):
                raise _LeftAlone("it is not laid out as expected")
            value[key] = value.get(key, {}) | entries | value.get(key, {})
            indent = found[1] if (found := re.search(r'^([ \t]+)"', old, re.MULTILINE)) else "  "
            text = json.dumps(value, indent=indent, ensure_ascii=False) + "\n"
            self._write(path, _as_in(old, text), "added to" if old else "wrote")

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


def _as_in(file: str, addition: str) -> str:
    """`addition`, with the line ends that `file` has."""
    return addition.replace("\n", "\r\n") if "\r\n" in file else addition


def _shown(path: Path) -> str:
    return os.path.relpath(path)
