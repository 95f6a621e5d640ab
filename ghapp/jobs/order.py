"""What a worker and the child process that does the testing tell each other."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ghapp.sandbox.limits import Limits
from ghapp.sandbox.mounts import View
from ghapp.sandbox.network import Network
from ghapp.store.variables import Variables
from runner.errors import Place
from runner.result import Status, TestResult
from triage.change import Change


class JobRequest(BaseModel):
    """The first line of the child's standard input. When that closes, the child stops."""

    task: Literal["check", "map"]
    change: Change
    scratch: Path
    seconds: float
    variables: Variables
    sandboxed: bool
    view: View
    network: Network
    limits: Limits
    url: str | None = None
    run_all: bool = False
    accepted: dict[str, str] = {}
    """Who accepted each weakening, by its id."""
    history: dict[str, Status] = {}

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    @property
    def map_file(self) -> Path:
        return self.scratch / "map.json"


class ChildMessage(BaseModel):
    """A line of the child's standard output."""

    test: TestResult | None = None
    note: str | None = None
    mistake: str | None = None
    """The repository's settings or tests are wrong."""
    place: Place | None = None
