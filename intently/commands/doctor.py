from importlib.util import find_spec

import typer

from intently.commands._shared import Config, run_async


def command(config: Config = None) -> None:
    """Say what is missing: git, browser, settings, tests, variables, the app, the service."""
    from intently.doctor import examine
    from runner.report.plain_text import printable

    service = []
    if find_spec("dbos"):  # the `server` extra is installed
        from ghapp.doctor import examine as examine_service

        service = examine_service()
    probes = [*run_async(examine(config, needs_project=not service)), *service]
    for probe in probes:
        detail = printable(probe.detail).replace("\n", "\n    ")
        typer.echo(f"{'✓' if probe.ok else '✗'} {probe.name}: {detail}")
    raise typer.Exit(0 if all(probe.ok for probe in probes) else 1)
