from pathlib import Path
from typing import Annotated

import typer

from intently.commands._shared import Config
from runner.errors import UserError


def command(
    patch: Annotated[
        Path | None,
        typer.Argument(metavar="PATCH", help="A patch, or an output folder. Default: .intently/"),
    ] = None,
    config: Config = None,
) -> None:
    """Apply the fix that a check offered, or an edit that it proposed, to the working tree."""
    from runner.report.diffs import file_diffs
    from runner.report.folder import PATCH, find_root, output_file
    from runner.report.plain_text import printable
    from triage.vcs.git import Repo

    file = output_file(patch, PATCH, config)
    if not file.is_file():
        raise UserError(
            f"{file}: there is no such fix. `intently check` writes one if it finds one"
        )
    # From a folder below the root, git would pass over the patch's other files without a word.
    repo = Repo.open(find_root(config))

    def fits(*options: str) -> bool:
        try:
            repo.run("apply", "--check", *options, str(file.resolve()))
        except UserError:
            return False
        return True

    text = file.read_bytes().decode(errors="replace")
    changed = [diff.path for diff in file_diffs(text) if diff.path]
    if not changed:
        raise UserError(f"{file} is not a patch. Give the fix.patch that a check wrote")
    if not fits():
        if fits("--reverse"):
            typer.echo("It is applied already.")
            return
        raise UserError(
            f"{file} does not fit: its files have changed since the check, so nothing was applied."
            " Run `intently check` again"
        )
    repo.run("apply", "--whitespace=nowarn", str(file.resolve()))
    for path in changed:
        typer.echo(printable(f"Changed {path}"))
    typer.echo("Review it with `git diff`, and commit it.")
