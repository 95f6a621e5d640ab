from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config, Paths


def command(
    paths: Paths = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="An empty folder. Default: tests/exported/"),
    ] = None,
    config: Config = None,
) -> None:
    """Write locked tests as pytest-playwright files that need nothing of intently."""
    import os
    import shlex

    from intently.api.running import choose_tests
    from intently.export.exporter import export
    from runner.report.plain_text import printable
    from runner.suite.loader import load_tests
    from runner.suite.project import load_project

    project = load_project(config)
    tests = choose_tests(project, load_tests(project, paths or ()), (), None, None)
    out = out or project.root / "tests/exported"
    done = export(project, tests, out)
    for file, why in done.left_out.items():
        typer.secho(printable(f"Not exported: {file}\n  {why}"), fg="yellow")
    for reason, steps in done.doubtful.items():
        typer.secho(f"These may need a locator of your own, since {reason}:", fg="yellow")
        typer.echo(printable("\n".join(f"  {step}" for step in steps)))
    engine = project.settings.browser.engine
    run = ["pytest", os.path.relpath(out), *["--browser", engine] * (engine != "chromium")]
    typer.echo(f"Exported {done.count} of {done.count + len(done.left_out)} tests. To run them:")
    typer.echo(
        f"  pip install pytest-playwright && playwright install {engine}\n  {shlex.join(run)}"
    )
    raise typer.Exit(1 if done.left_out else 0)
