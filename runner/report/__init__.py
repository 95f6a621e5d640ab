"""Writes the files of a result. `view` says what to show, and the other modules lay it out."""

import json
from pathlib import Path

from pydantic_core import to_jsonable_python

from runner.errors import UserError
from runner.evidence.redact import well_formed
from runner.report.commands import Commands
from runner.report.folder import DEFAULT_OUT, PATCH, REPORT, RESULT, prepare_out
from runner.result import Result
from runner.suite.settings import FILE_NAME

__all__ = ["DEFAULT_OUT", "PATCH", "REPORT", "RESULT", "prepare_out"]


def write_reports(result: Result, out: Path, commands: Commands | None = None) -> None:
    """Write `result.json` and `report.html`, by default with commands for the current folder."""
    from runner.report.html import render_html

    html = render_html(result, out, commands or Commands.here(out))
    for name, text in ((RESULT, _json(result)), (REPORT, html)):
        try:
            _write(out / name, text)
        except UserError as error:
            (out / name).unlink(missing_ok=True)  # half of it would not be recognised as ours
            raise UserError(f"{error}. The result was: {result.headline()}") from None


def write_json(result: Result, path: Path) -> None:
    _write(path, _json(result))


def write_junit(result: Result, path: Path, commands: Commands | None = None) -> None:
    from runner.report.junit import render_junit

    _write(path, render_junit(result, commands or Commands.in_checkout(FILE_NAME)))


def _json(result: Result) -> str:
    """Pydantic's own writer refuses a lone surrogate, which a file's name may hold."""
    fields = result.model_dump()
    return json.dumps(fields, indent=2, ensure_ascii=False, default=to_jsonable_python) + "\n"


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(well_formed(text), "utf-8")
    except OSError as error:
        raise UserError(f"{path}: cannot write there: {error.strerror}") from None
