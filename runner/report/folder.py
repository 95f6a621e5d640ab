"""Claims the output folder for one run, and clears the files that an earlier run left in it."""

import asyncio
import fcntl
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from runner.errors import UserError
from runner.evidence.pictures import EVIDENCE, MARKER
from runner.result import Result
from runner.suite.project import load_project

DEFAULT_OUT = ".intently"
REPORT, RESULT, PATCH = "report.html", "result.json", "fix.patch"
IGNORE_ALL = "# Written by intently.\n*\n"
SPARE = "intently-run-"
"""A run that finds the output folder in use writes to a folder within it: this and a number."""
AGAIN = "again"
"""The folder within it for a rerun that a report suggests, so that the report is kept."""
REPORT_TITLE = " · intently</title>".encode()


@dataclass
class _Claim:
    lock: int
    task: asyncio.Task[Any] | None


_claims: dict[Path, _Claim] = {}


def claim_out(out: Path) -> Path:
    """Make the output folder and take it, or a folder within it if another run has it.

    It is held until the asyncio task ends, or else the process.
    """
    folder = out = out.absolute()
    numbers = count(2)
    try:
        while not _take(folder):
            folder = out / f"{SPARE}{next(numbers)}"
    except OSError as error:
        raise _cannot_write(out, error) from None
    return folder


def prepare_out(out: Path | None, root: Path) -> Path:
    """Claim the output folder, and clear what an earlier run left. Nothing else is touched."""
    out = claim_out(out or root / DEFAULT_OUT)
    try:
        marker = out / ".gitignore"
        if (out.name == DEFAULT_OUT or not any(out.iterdir())) and not os.path.lexists(marker):
            marker.write_text(IGNORE_ALL)
        _clear(out)
        for spare in out.glob(f"{SPARE}*"):
            with suppress(OSError, UserError):  # it is in use, or the user has put something there
                lock = _lock(spare)
                try:
                    _clear(spare)
                finally:
                    os.close(lock)
    except OSError as error:
        raise _cannot_write(out, error) from None
    return out


def find_root(config: Path | None) -> Path:
    """The folder of the settings, or the current folder if none can be read."""
    try:
        return load_project(config).root
    except UserError:
        if config:
            raise
        return Path.cwd()


def output_file(given: Path | None, name: str, config: Path | None) -> Path:
    """The file that was given, or `name` in the folder that was given or in the default one."""
    if given is None:
        return find_root(config) / DEFAULT_OUT / name
    return given / name if given.is_dir() else given


def read_result(folder: Path, if_missing: str) -> Result:
    """Read an output folder's result. `if_missing` tells the user what to do if it has none."""
    file = folder / RESULT
    try:
        return Result.model_validate(json.loads(file.read_bytes()))
    except FileNotFoundError:
        raise UserError(f"{folder}: there is no result here. {if_missing}") from None
    except OSError as error:
        raise UserError(f"{file}: it cannot be read: {error.strerror}") from None
    except ValidationError as invalid:
        first = invalid.errors()[0]
        where = ".".join(map(str, first["loc"]))
        if where == "version" and isinstance(first["input"], int):
            raise UserError(f"{file}: a later release wrote it. Upgrade intently") from None
        problem = f"it is damaged at `{where}`" if where else "it is not a result"
    except (ValueError, RecursionError):
        problem = "it is not valid JSON"
    raise UserError(f"{file}: {problem}. Run the tests again")


def _take(folder: Path) -> bool:
    task = None
    with suppress(RuntimeError):
        task = asyncio.current_task()
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    if folder not in _claims:
        try:
            _claims[folder] = _Claim(_lock(folder), None)
        except BlockingIOError:
            return False
    claim = _claims[folder]
    if task and claim.task is None:
        claim.task = task
        task.add_done_callback(lambda _: os.close(_claims.pop(folder).lock))
    return claim.task is task


def _lock(folder: Path) -> int:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(handle)
        raise
    except OSError:  # a network drive without locks
        pass
    return handle


def _clear(out: Path) -> None:
    last, own_folder = _last_result(out), out.name == DEFAULT_OUT
    ours = {
        RESULT: bool(last),
        REPORT: REPORT_TITLE in _content(out / REPORT)[:5_000],
        PATCH: bool(last.get("fix")),
    }
    for name, is_ours in ours.items():
        if os.path.lexists(out / name) and not (is_ours or own_folder):
            raise UserError(
                f"{out / name} was not written by intently, and would be overwritten. "
                "Move it, or give another --out"
            )
    named = json.dumps(last)
    for attempt in (out / EVIDENCE).glob("*-" + "[0-9a-f]" * 8):
        if (attempt / MARKER).exists() or f'"{EVIDENCE}/{attempt.name}/' in named:
            shutil.rmtree(attempt, ignore_errors=True)
    for name in (PATCH, REPORT, RESULT):
        (out / name).unlink(missing_ok=True)


def _last_result(out: Path) -> dict[str, Any]:
    """The result that an earlier run left, of any version. Empty if there is none."""
    with suppress(ValueError, LookupError, TypeError):
        result: dict[str, Any] = json.loads(_content(out / RESULT))
        if "intently" in result["versions"] and "tests" in result:
            return result
    return {}


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() and not file.is_symlink() else b""


def _cannot_write(out: Path, error: OSError) -> UserError:
    return UserError(f"{out}: cannot write there: {error.strerror}. Use --out")
