import typer

import intently
from intently.commands._shared import Config, Json, Out, Paths, out_folder, run_async


def command(paths: Paths = None, config: Config = None, json: Json = None, out: Out = None) -> None:
    """Break each step on purpose, and name the steps whose test stays green."""
    from runner.report import terminal, write_json

    out = out_folder(out, config)
    auditing = intently.audit(
        *paths or (),
        config=config,
        out=out,
        progress=terminal.Progress(),
        note=lambda words: typer.secho(f"  {words}", dim=True, err=True),
    )
    result = run_async(auditing)
    if json:
        write_json(result, json)
    terminal.print_result(result, out, config=config)
    if result.weak or result.conclusion == "failure":
        raise typer.Exit(1)
    typer.echo("No weak step was found.")
