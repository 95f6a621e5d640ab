from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config, run_async


def command(
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="Where it goes. Default: .intently/map.json"),
    ] = None,
    config: Config = None,
) -> None:
    """Learn which code each test runs at HEAD, so that fewer tests are selected."""
    from runner.report.terminal import Progress
    from runner.suite.project import load_project
    from triage.change import Change
    from triage.selection import DEFAULT_MAP
    from triage.selection.learn import NoMap, learn
    from triage.vcs.diff import changed_files
    from triage.vcs.git import Repo

    project = load_project(config)
    change = Change.of(project)
    repo = Repo(change.repo)
    if changed_files(repo, repo.resolve("HEAD")):
        typer.echo("The map is of HEAD: changes that are not committed are left out.", err=True)
    try:
        made = run_async(learn(change, progress=Progress()))
    except NoMap as error:
        typer.echo(f"No map was made. {error}", err=True)
        raise typer.Exit(1) from None
    path = map_file or project.root / DEFAULT_MAP
    made.map.write(path)
    if map_file is None:
        (path.parent / ".gitignore").write_text("*\n")
    for warning in made.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Mapped {made.map.summary()}: {path}")
