from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config, open_in_browser
from runner.errors import UserError


def command(
    report: Annotated[
        Path | None,
        typer.Argument(metavar="PATH", help="A report, or an output folder. Default: .intently/"),
    ] = None,
    config: Config = None,
) -> None:
    """Open the last HTML report in your browser."""
    from runner.report.folder import REPORT, output_file

    file = output_file(report, REPORT, config)
    if not file.is_file():
        raise UserError(f"{file}: there is no such report. `intently run` and `check` write one")
    open_in_browser(file.resolve().as_uri())
