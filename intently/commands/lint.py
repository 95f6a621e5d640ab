import typer

import intently
from intently.commands._shared import Config, Paths


def command(paths: Paths = None, config: Config = None) -> None:
    """Validate the settings and tests, with no browser or network."""
    from runner.report.plain_text import counted

    findings = intently.lint(*paths or (), config=config)
    for error in findings.errors:
        typer.echo(error, err=True)
    for warning in findings.warnings:
        typer.echo(warning)
    counts = {
        "valid test": findings.tests,
        "error": len(findings.errors),
        "warning": len(findings.warnings),
    }
    typer.echo(", ".join(counted(number, what) for what, number in counts.items()))
    raise typer.Exit(2 if findings.errors else 0)
