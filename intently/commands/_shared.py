"""Options that several commands take, and the way that they run and end."""

from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

if TYPE_CHECKING:
    from runner.result import Result

T = TypeVar("T")

Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="The settings. Default: the nearest intently.yaml."
    ),
]
Json = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Write the result as JSON.")
]
JUnit = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Write the result as JUnit XML.")
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="For the report and evidence. Default: .intently/"),
]
Base = Annotated[
    str, typer.Option("--base", metavar="REF", help="The branch that the change is for.")
]
Map = Annotated[
    Path | None,
    typer.Option("--map", metavar="FILE", help="The selection map. Default: .intently/map.json"),
]
Shard = Annotated[
    str | None, typer.Option("--shard", metavar="I/N", help="Run only the Ith of N shards.")
]
Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Test the app that already runs here.")
]
Paths = Annotated[
    list[Path] | None, typer.Argument(metavar="PATH", help="Tests or folders. Default: all.")
]


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Run `work`. Ctrl-C, SIGTERM and a closed terminal cancel it, so that the app is stopped."""
    import asyncio
    import signal

    async def cancellable() -> T:
        task = asyncio.ensure_future(work)

        def cancel_once() -> None:
            if not task.cancelling():  # a second cancel would cut the clean-up short
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, cancel_once)
        try:
            return await task
        except Exception:
            if task.cancelling():  # Ctrl-C also ends a driver that is still starting
                raise asyncio.CancelledError from None
            raise

    try:
        return asyncio.run(cancellable())
    except asyncio.CancelledError:
        typer.echo("Interrupted.", err=True)
        raise typer.Exit(130) from None


def out_folder(out: Path | None, config: Path | None) -> Path:
    """The folder that this command will write to, which no other run can then take."""
    from runner.report.folder import DEFAULT_OUT, claim_out
    from runner.suite.project import load_project

    root = load_project(config).root
    return claim_out(out or root / DEFAULT_OUT)


def finish(
    result: "Result", out: Path, json: Path | None, junit: Path | None, config: Path | None = None
) -> NoReturn:
    """Write the files that were asked for, print the summary, and exit with the conclusion."""
    from runner.report import terminal, write_json, write_junit
    from runner.report.commands import Commands

    if json:
        write_json(result, json)
    if junit:
        write_junit(result, junit, Commands.here(out, config))
    terminal.print_result(result, out, config=config)
    raise typer.Exit(0 if result.conclusion == "success" else 1)


def open_in_browser(address: str) -> None:
    """Open an address in the user's own browser. Print it too, for a machine that has none."""
    import webbrowser

    typer.echo(address)
    if not webbrowser.open(address):
        typer.echo("No browser could be opened from here. Open that address yourself.", err=True)
