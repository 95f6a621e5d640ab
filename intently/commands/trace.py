import signal
from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config, open_in_browser


def command(
    trace: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH", help="A trace, or an output folder. Default: the first failure's trace."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The local port. Default: any.")
    ] = 0,
    config: Config = None,
) -> None:
    """Open a trace in your browser, in Playwright's trace viewer."""
    from contextlib import suppress

    from runner.report.trace_viewer import find_trace, serve_trace

    with serve_trace(find_trace(trace, config), port) as address, suppress(KeyboardInterrupt):
        open_in_browser(address)
        typer.echo("The trace is served until you press Ctrl-C.")
        signal.pause()
