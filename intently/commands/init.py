from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import run_async
from runner.errors import UserError

COLOURS = {
    "failed": "red",
    "skipped": "yellow",
    "note": "yellow",
    "data": "yellow",
    "kept": "yellow",
    "next": "cyan",
}


def command(
    start: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="What serves the app on $PORT. Default: detected."),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Instead: an app that already runs.")
    ] = None,
    workflow: Annotated[
        bool, typer.Option("--workflow", help="Also write the GitHub workflow.")
    ] = False,
    no_agents: Annotated[
        bool, typer.Option("--no-agents", help="Install no skills and no MCP server.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="The settings. Default: ./intently.yaml."),
    ] = None,
) -> None:
    """Set a repository up, with a first test that passes. No file of yours is overwritten."""
    if start and url:
        raise UserError("--start starts the app and --url names one that runs. Give one of them")
    if url and not url.startswith(("http://", "https://")):
        raise UserError("--url must start with http:// or https://")
    from intently.init.project import InitOptions, init
    from runner.report.plain_text import printable

    def say(word: str, what: str) -> None:
        typer.echo(typer.style(f"{word:>8}  ", fg=COLOURS.get(word, "green")) + printable(what))

    done = run_async(init(InitOptions(config, start, url, workflow, not no_agents), say))
    raise typer.Exit(0 if done else 1)
