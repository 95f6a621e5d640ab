"""Finds whom to tell of a check that could not run, when the settings may be what is wrong."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from runner.errors import UserError
from runner.suite.settings import NotifySettings
from triage.change import read_settings
from triage.vcs.git import Repo

MOST_VERSIONS = 20


def last_valid_routes(git: Path, commits: Iterable[str | None], config: str) -> NotifySettings:
    """The `notify` of the newest valid settings at or before the first of `commits` to have any.

    They must be commits of the base branch. Those that were not fetched are passed over.
    """
    for commit in filter(None, commits):
        versions: list[str] = []
        with suppress(UserError, OSError):
            log = ("rev-list", "--first-parent", f"--max-count={MOST_VERSIONS}", commit)
            versions = Repo(git).line(*log, "--", config).split()
        for version in versions:
            with suppress(UserError):
                if settings := read_settings(git, version, config):
                    return settings.notify
    return NotifySettings()
