from typing import Annotated, Literal

import typer

from intently.commands._service import ConfigInRepository, server_extra
from intently.commands._shared import run_async


def command(
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME")],
    period: Annotated[
        Literal["daily", "weekly"] | None,
        typer.Option(help="Default: the repository's `notify.digest`, else weekly."),
    ] = None,
    send: Annotated[bool, typer.Option("--send", help="Also send it, now.")] = False,
    config: ConfigInRepository = None,
) -> None:
    """Show a repository's digest from the service's history."""
    with server_extra():
        from ghapp.config import load_config
        from ghapp.github import GitHubError
        from ghapp.jobs import report
        from ghapp.service import Service
        from ghapp.store.mirror import FetchError
        from ghapp.store.tables import now
        from runner.errors import UserError

    settings = load_config(config)
    settings.require_app()
    service = Service(settings)
    known = report.known_repository(service, repository)

    async def show_and_send() -> bool:
        notify = await report.notify_settings(service, known)
        message = await report.compose(service, known, period or notify.digest or "weekly", now())
        print(message)
        if not send:
            return True
        deliveries = await report.send(service, known, notify, message, now().isoformat())
        if not deliveries:
            raise UserError("No channel gets the digest. Add one to `notify.to` in the settings")
        typer.echo("\n".join(map(str, deliveries)), err=True)
        return not any(delivery.error for delivery in deliveries)

    try:
        raise typer.Exit(0 if run_async(show_and_send()) else 1)
    except (GitHubError, FetchError) as error:
        raise UserError(str(error)) from None
