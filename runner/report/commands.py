"""The commands that reports print, worded so that they work when they are pasted."""

import os
import posixpath
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from runner.report.folder import AGAIN, DEFAULT_OUT, PATCH, REPORT, find_root
from runner.result import Result, TestResult
from runner.suite.settings import FILE_NAME


@dataclass(frozen=True)
class Commands:
    """All paths are from the folder in which the commands will be pasted."""

    root: str
    """The folder of the settings."""
    out: str | None
    """The output folder. None if it is on another machine, so that its files are downloaded."""
    config: str | None
    """The value of `--config`, if one is needed."""

    @classmethod
    def here(cls, out: Path, config: Path | None = None) -> Self:
        """Commands for the current folder. `config` is what the user gave as `--config`."""
        return cls(_from_here(find_root(config)), _from_here(out), str(config) if config else None)

    @classmethod
    def in_checkout(cls, config: str) -> Self:
        """Commands for the root of a checkout, for a result that was made in CI."""
        return cls(posixpath.dirname(config), None, config if config != FILE_NAME else None)

    def file(self, name: str) -> str:
        """The path of a file of the output folder, or its name once it is downloaded."""
        return _path(self.out, name) if self.out else posixpath.basename(name)

    def apply(self, patch: str = PATCH) -> str:
        path = [] if patch == PATCH and self._default_out else [self.file(patch)]
        return _command("apply", *self._config, *path)

    def report(self) -> str:
        if self._default_out and not self.config:
            return _command("report")
        return _command("report", self.file(REPORT))

    def trace(self, trace: str) -> str:
        return _command("trace", self.file(trace))

    def again(self, result: Result, test: TestResult) -> str:
        """Run one test again, leaving alone the report, the fix and the locks that it patches."""
        options = [*_url(result), "--trace", "--frozen"]
        if self.out:
            is_again = posixpath.basename(self.out) == AGAIN
            options += ["--out", self.out if is_again else self.file(AGAIN)]
        return _command("run", *self._config, _path(self.root, test.file), *options)

    def update(self, result: Result) -> str:
        """Run the tests and keep their heals."""
        return _command("run", *self._config, *_url(result), "--update")

    @property
    def _config(self) -> list[str]:
        return ["--config", self.config] if self.config else []

    @property
    def _default_out(self) -> bool:
        return self.out == _path(self.root, DEFAULT_OUT)


def _command(*words: str) -> str:
    return shlex.join(["intently", *words])


def _url(result: Result) -> list[str]:
    return ["--url", result.url] if result.url else []


def _path(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return f"./{path}" if path.startswith("-") else path  # so that it is not read as an option


def _from_here(path: Path) -> str:
    """A relative path if it is below this folder or beside one above it. Else an absolute one."""
    here, path = Path.cwd(), path.resolve()
    related = path.is_relative_to(here) or here.is_relative_to(path.parent)
    return _path(".", os.path.relpath(path)) if related else str(path)
