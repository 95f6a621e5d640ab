"""Tries each thing that the service depends on."""

import asyncio
from collections.abc import Callable

from ghapp.config import Config, load_config, reveal
from ghapp.github import App, GitHubError, Timeouts
from ghapp.probe import Probe
from ghapp.sandbox.host import try_sandbox
from ghapp.service import Service
from ghapp.store.evidence import Storage
from ghapp.web.setup import EVENTS, PERMISSIONS
from runner.errors import UserError


def examine() -> list[Probe]:
    """Try each part of the service, unless none of its settings is present."""
    try:
        config = load_config()
    except UserError as error:
        return [Probe("Service settings", False, str(error))]
    if not config.model_fields_set - {"slack_token", "slack_url"}:  # the Action has those too
        return []
    trials = {
        "GitHub App": _credentials,
        "Database": _database,
        "Storage": _storage,
        "Sandbox": _sandbox,
    }
    return [_probe(name, trial, config) for name, trial in trials.items()]


def _probe(name: str, trial: Callable[[Config], str], config: Config) -> Probe:
    try:
        return Probe(name, True, trial(config))
    except (UserError, OSError) as error:
        return Probe(name, False, str(error))


def _credentials(config: Config) -> str:
    config.require_app()
    once = Timeouts(timeout=10, attempts=1)
    app = App(config.app_id, reveal(config.private_key), config.github_url, once)
    try:
        found = asyncio.run(app.api.get("/app"))
    except GitHubError as error:
        mend = "Check INTENTLY_APP_ID, INTENTLY_PRIVATE_KEY and INTENTLY_GITHUB_URL"
        raise UserError(f"{error}. {mend}") from None
    lacking = [
        f"the permission {name}: {level}"
        for name, level in PERMISSIONS.items()
        if found.get("permissions", {}).get(name) not in (level, "write")
    ]
    # The check events come with the permission. Any event tells of a rename, if later.
    events = [name for name in EVENTS if not name.startswith(("check_", "repository"))]
    lacking += [f"the event {name}" for name in events if name not in found.get("events", events)]
    if lacking:
        raise UserError(f"In the App's settings on GitHub, add {', '.join(lacking)}")
    return f"{found['slug']} at {config.github_url}"


def _database(config: Config) -> str:
    with Service(config).database() as session:
        return session.get_bind().engine.url.render_as_string(hide_password=True).partition("?")[0]


def _storage(config: Config) -> str:
    Storage(config.storage_url, config.home).try_out()
    return config.storage_url or str(config.home / "storage")


def _sandbox(config: Config) -> str:
    if config.sandbox == "off":
        return "off, by INTENTLY_SANDBOX"
    asyncio.run(try_sandbox())
    return "bubblewrap"
