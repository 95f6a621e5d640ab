from typing import Annotated

import typer

import intently
from intently.commands._shared import (
    Base,
    Config,
    Json,
    JUnit,
    Map,
    Out,
    Shard,
    Url,
    finish,
    out_folder,
    run_async,
)


def command(
    base: Base,
    run_all: Annotated[
        bool, typer.Option("--all", help="Run every test, affected or not.")
    ] = False,
    accept_weakened: Annotated[
        bool,
        typer.Option(
            "--accept-weakened", help="Accept this change's weakenings. They are still listed."
        ),
    ] = False,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Also list what passing tests see differently from base."),
    ] = False,
    url: Url = None,
    map_file: Map = None,
    shard: Shard = None,
    config: Config = None,
    out: Out = None,
    json: Json = None,
    junit: JUnit = None,
) -> None:
    """Check the working tree as a pull request: select, run, find the cause, and offer a fix."""
    from runner.report.terminal import Progress

    out = out_folder(out, config)
    checking = intently.check(
        base,
        run_all=run_all,
        accept_weakened=accept_weakened,
        compare=compare,
        url=url,
        map_file=map_file,
        shard=shard,
        config=config,
        out=out,
        progress=Progress(),
        note=lambda words: typer.secho(f"  {words}", dim=True, err=True),
    )
    result = run_async(checking)
    if result.selection and not result.tests and not shard:
        typer.echo(f"No test ran: no change since {base} affects one. --all runs them.", err=True)
    finish(result, out, json, junit, config)
