"""Test files and shared flows, parsed from bytes. Nothing here touches the disk."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import Field, PrivateAttr, field_validator

from runner.suite.model import Name, Words, Written
from runner.suite.settings import ErrorPolicy, Screen
from runner.suite.steps import AnyStep, Block, Step, walk
from runner.suite.validation import validate
from runner.suite.variables import REFERENCE
from runner.suite.yamlfile import Document, KeyPath, parse_yaml

_NOT_SKIPPED = ("false", "no", "n", "off", "0", "null", "~", "none", "nil", "never")
"""YAML's and people's ways to say no. Every scalar reaches us as text, and is no reason to skip."""


class StepFile(Written):
    """A file of steps, which has a lock of its own."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    """The version of this file's format."""
    name: Words | None = None
    """What it shows, as a sentence. The default is the file's name."""
    steps: Annotated[list[AnyStep], Field(min_length=1)]
    """The steps, in order."""
    _document: Document = PrivateAttr()

    @property
    def document(self) -> Document:
        return self._document

    @property
    def file(self) -> str:
        return self._document.file

    def sections(self) -> dict[str, Sequence[Step]]:
        return {"steps": self.steps}

    def all_steps(self) -> Iterator[Step]:
        for steps in self.sections().values():
            yield from walk(steps)


class Flow(StepFile):
    """Steps that tests share. Its file's name starts with `_`."""

    params: list[Name] = []
    """Names that `use` must give values for."""


class TestFile(StepFile):
    """An intent test."""

    covers: list[Words] = []
    """Files that can affect this test, as gitignore patterns. Without it, any file may."""
    tags: list[Words] = []
    """Labels to filter and route by."""
    skip: Words | None = None
    """Why the test is not run. It is never counted as passed. With `false`, it runs."""
    alone: bool = False
    """No other test runs beside this one."""
    fresh: bool = False
    """It starts on an app whose data was just reset, and no other test shares that copy."""
    login: Words | None = None
    """One of the settings' `logins`, whose session the test starts with."""
    errors: ErrorPolicy | None = None
    """Overrides the settings' `errors`."""
    browser: Screen = Screen()
    """Overrides the settings' `browser`, key by key."""
    devices: list[Words] = []
    """Devices as Playwright names them, such as `Pixel 7`. The test runs once on each."""
    vars: dict[Name, str] = {}
    """Values that the steps can use as `${name}`."""
    data: list[dict[Name, str]] = []
    """Rows of values. The test runs once for each."""
    teardown: list[AnyStep] = []
    """Steps that run at the end, whatever happened."""

    @field_validator("skip")
    @classmethod
    def _is_a_reason(cls, reason: str | None) -> str | None:
        if reason and REFERENCE.match(reason):
            raise ValueError("is a reason, not a condition. Write why, or remove it")
        return None if reason is None or reason.lower() in _NOT_SKIPPED else reason

    @field_validator("devices")
    @classmethod
    def _are_distinct(cls, devices: list[str]) -> list[str]:
        if len({device.lower() for device in devices}) < len(devices):
            raise ValueError("names a device twice. Remove one")
        return devices

    def sections(self) -> dict[str, Sequence[Step]]:
        return {"steps": self.steps, "teardown": self.teardown}


S = TypeVar("S", bound=StepFile)


def parse_script(kind: type[S], data: bytes, file: str) -> S:
    document = parse_yaml(data, file)
    script = validate(kind, document)
    script._document = document
    seen: Counter[str] = Counter()
    for section, steps in script.sections().items():
        for path, step in step_paths(steps, (section,)):
            seen[step.title] += 1
            count = seen[step.title]
            step._place = document.place(path)
            step._key = step.title if count == 1 else f"{step.title} #{count}"
    return script


def step_paths(steps: Sequence[Step], path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Each step, nested ones too, with its path in the document."""
    for index, step in enumerate(steps):
        yield (*path, index), step
        if isinstance(step, Block):
            yield from step_paths(step.steps, (*path, index, "steps"))


def is_yaml(file: str) -> bool:
    return file.lower().endswith((".yaml", ".yml"))


def is_flow(file: str) -> bool:
    return file.rpartition("/")[2].startswith("_")


def lock_file(file: str) -> str:
    return file.rpartition(".")[0] + ".lock.json"
