"""What one run leaves for the next, in folders that `action.yml` caches or uploads."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from ghapp.notify import Record, Threads
from ghapp.notify.record import status_by_file
from ghapp.publish import Subject
from runner.result import Status

M = TypeVar("M", bound=BaseModel)

RECORD = "record.json"


@dataclass(frozen=True)
class StateCache:
    folder: Path

    @property
    def map_file(self) -> Path:
        return self.folder / "learned/map.json"

    @property
    def last_full_run(self) -> Path:
        return self.folder / "learned" / RECORD

    @property
    def record(self) -> Path:
        return self.folder / "record" / RECORD

    @property
    def shown(self) -> Path:
        return self.folder / "shown" / RECORD

    @property
    def shards(self) -> Path:
        return self.folder / "shards"

    def threads_file(self, subject: Subject) -> Path:
        return self.folder / "threads" / f"{quote(subject.key, safe='')[-200:]}.json"

    def threads(self, subject: Subject) -> Threads:
        return _recall(Threads, self.threads_file(subject)) or Threads()

    def history(self) -> dict[str, Status]:
        """How each test file last did on the default branch."""
        last = _recall(Record, self.last_full_run)
        return status_by_file(last.tests) if last else {}


def keep(path: Path, value: BaseModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value.model_dump_json(), encoding="utf-8")


def _recall(kind: type[M], path: Path) -> M | None:
    """A cache may be gone, or be a later release's."""
    with suppress(FileNotFoundError, ValidationError):
        return kind.model_validate_json(path.read_bytes())
    return None
