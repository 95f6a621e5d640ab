from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config, Paths, Url, run_async


def command(
    paths: Paths = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="An empty folder. Default: tests/exported/"),
    ] = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Replay tests, write them as pytest-playwright files that need no intently, and run those."""
    import os
    import shlex
    from textwrap import indent

    from intently.api.running import choose_tests
    from intently.export.exporter import export
    from runner.report.plain_text import printable
    from runner.suite.loader import load_tests
    from runner.suite.project import load_project

    project = load_project(config)
    tests = choose_tests(project, load_tests(project, paths or ()))
    out = out or project.root / "tests/exported"
    done = run_async(export(project, tests, out, url))
    for label, problems in (("Not exported", done.left_out), ("Its export fails", done.failing)):
        for file, why in problems.items():
            typer.secho(printable(f"{label}: {file}\n{indent(why, '  ')}"), fg="yellow")
    for file in done.skipped:
        typer.echo(printable(f"Skipped, so written without its steps: {file}"))
    engine, run = project.settings.browser.engine, ["pytest", os.path.relpath(out)]
    if engine != "chromium":
        run += ["--browser", engine]
    total, passing = done.count + len(done.left_out), done.count - len(done.failing)
    typer.echo(f"Exported {done.count} of {total} tests, of which {passing} passed. To run them:")
    typer.echo(
        f"  pip install pytest-playwright && playwright install {engine}\n  {shlex.join(run)}"
    )
    raise typer.Exit(0 if passing == total else 1)
