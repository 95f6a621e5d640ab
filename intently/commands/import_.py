from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config, run_async


def command(
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="A Chrome DevTools Recorder file (JSON).")
    ],
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="The test's file. Default: the recording's title."),
    ] = None,
    login: Annotated[
        str | None,
        typer.Option(
            "--login", metavar="NAME", help="The named login that the recording began with."
        ),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Replay it on the app that runs here."),
    ] = None,
    config: Config = None,
) -> None:
    """Turn a recording into a test, by replaying it against the app."""
    from intently.authoring.importer import NotImported, import_recording
    from runner.report.plain_text import printable
    from runner.suite.project import load_project

    try:
        done = run_async(import_recording(load_project(config), recording, name, login, url))
    except NotImported as why:
        typer.echo(printable(f"{why}\nNothing was written."), err=True)
        raise typer.Exit(1) from None
    for remark in done.remarks:
        typer.secho(f"Recorded {remark}.", fg="yellow")
    file, steps = done.draft.file, done.draft.steps
    if done.unfinished:
        typer.secho(printable(f"Wrote {file}, marked `skip`. {done.unfinished}"), fg="red")
    else:
        typer.secho(f"Wrote {file} and its lock: {len(steps)} steps pass.", fg="green")
    if done.secrets:
        typer.echo(f"To run it, set {', '.join(done.secrets)} to what was typed.")
        typer.echo(f"{recording} still holds that in plain text: do not commit it.")
    if "expect" not in steps[-1] and not done.unfinished:
        typer.echo("Nothing checks what the last step does. Add an `expect` after it.")
    raise typer.Exit(1 if done.unfinished else 0)
