from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intently.commands._shared import Config, run_async

if TYPE_CHECKING:
    from intently.authoring.importer import Imported


def command(
    recording: Annotated[
        Path,
        typer.Argument(
            metavar="RECORDING",
            help="A Playwright trace, a folder of traces, or a Chrome Recorder file.",
        ),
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
    from intently.authoring.importer import (
        Names,
        NotImported,
        import_recording,
        read_source,
        sources_in,
    )
    from runner.errors import UserError
    from runner.report.plain_text import printable
    from runner.suite.project import load_project

    project, sources = load_project(config), sources_in(recording)
    if name and len(sources) > 1:
        raise UserError(f"{recording} holds {len(sources)} traces, which cannot share a NAME")
    passing, names = 0, Names()
    for path in sources:
        try:
            source = read_source(path)
            done = run_async(
                import_recording(project, source, name or names.of(source), login, url)
            )
        except (NotImported, UserError) as why:
            if isinstance(why, UserError) and path == recording:
                raise
            typer.echo(printable(f"{why}\nNothing was written for {path}."), err=True)
        else:
            _tell(done, path)
            passing += not done.unfinished
    if len(sources) > 1:
        typer.echo(f"{passing} of {len(sources)} traces became tests that pass.")
    raise typer.Exit(0 if passing == len(sources) else 1)


def _tell(done: "Imported", recording: Path) -> None:
    from runner.report.plain_text import counted, printable

    for remark in done.remarks:
        typer.secho(f"Recorded {remark}.", fg="yellow")
    file, steps = done.draft.file, done.draft.steps
    if done.unfinished:
        typer.secho(printable(f"Wrote {file}, marked `skip`. {done.unfinished}"), fg="red")
    else:
        typer.secho(f"Wrote {file} and its lock: {counted(len(steps), 'step')} passed.", fg="green")
    if done.secrets:
        typer.echo(f"To run it, set {', '.join(done.secrets)} to what was typed.")
        typer.echo(f"{recording} still holds that in plain text: do not commit it.")
    if not steps[-1].keys() & {"expect", "json"} and not done.unfinished:
        typer.echo("Nothing checks what the last step does. Add an `expect` after it.")
