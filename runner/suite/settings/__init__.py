"""`intently.yaml`."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field, field_validator

from runner.suite.model import Name, Words, Written
from runner.suite.settings.coverage import CoverageSettings
from runner.suite.settings.policy import ErrorPolicy, Quarantine, TriageSettings
from runner.suite.settings.running import AppSettings, BrowserSettings, ModelSettings
from runner.suite.settings.team import NotifySettings

FILE_NAME = "intently.yaml"


class Settings(Written):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    """The version of this file's format."""
    tests: Words = "tests/intent"
    """The folder of the tests. Files whose names start with `_` are shared flows."""
    app: AppSettings = AppSettings()
    """How to start or reach the app."""
    workers: Annotated[int, Field(ge=1, le=64)] = 1
    """How many tests use the app at a time."""
    timeout: Annotated[float, Field(gt=0, le=600)] = 5
    """Seconds that a step waits for its target or expectation."""
    errors: ErrorPolicy = "new"
    """What an uncaught exception or a 5xx answer of the app does to a test.

    With `new`, it fails under `check` unless base has it too, and warns under `run`.
    """
    browser: BrowserSettings = BrowserSettings()
    """The browser that every test gets."""
    vars: dict[Name, str] = {}
    """Values that every test can use as `${name}`."""
    logins: dict[Words, Words] = {}
    """Named logins: each is a shared flow, relative to the tests folder."""
    model: ModelSettings = ModelSettings()
    """The model, which is used only when `ANTHROPIC_API_KEY` is set."""
    ignore: list[Words] = []
    """Changes that affect no test, as gitignore patterns."""
    coverage: CoverageSettings = CoverageSettings()
    """How `intently map` learns what the server runs."""
    triage: TriageSettings = TriageSettings()
    """Limits on the experiments that find a failure's cause."""
    protected: list[Words] = []
    """Tests that a pull request may not weaken, as gitignore patterns. Read from base."""
    quarantine: list[Quarantine] = []
    """Tests that run and are shown, but do not block. Read from base."""
    trial: bool = False
    """Report on pull requests without blocking them. Read from base."""
    notify: NotifySettings = NotifySettings()
    """Where failures and digests are sent. Read from base."""

    @field_validator("tests")
    @classmethod
    def _below_the_root(cls, folder: str) -> str:
        path = PurePosixPath(folder.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError("must be a folder below the one that holds this file")
        return str(path)
