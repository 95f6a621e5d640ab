"""The command line: the one boundary at which users' errors and our bugs are told apart."""

import gc
import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from intently import commands
from runner.errors import UserError

app = typer.Typer(
    help="Plain-language browser tests. Green can be trusted; red comes with evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"intently {version('intently')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for _module in pkgutil.iter_modules(commands.__path__):
    if not _module.name.startswith("_"):
        _command = import_module(f"{commands.__name__}.{_module.name}").command
        app.command(_module.name.rstrip("_"))(_command)


def main() -> None:
    gc.set_threshold(50_000)  # at the default of 700, collecting takes a tenth of our time
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal has ✓, or a test's script
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # the machine's trouble, such as a full disk, and no bug of ours
        if error.errno is None:
            raise
        place = f"{error.filename2 or error.filename}: " if error.filename else ""
        print(f"intently could not go on: {place}{error.strerror}", file=sys.stderr)
        sys.exit(2)
