"""Which deployments may be tested. Tests write data, so most may not."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any


def is_production(deployment: dict[str, Any]) -> bool:
    """Whether it is refused whatever the settings say.

    Some hosts mark nothing, and put the project after the name: "Production - shop".
    """
    named = deployment.get("environment", "").lower().split()[:1] == ["production"]
    return named or bool(deployment.get("production_environment"))


def may_be_tested(environment: str, transient: bool, named: Iterable[str]) -> bool:
    """Whether a deployment is transient or in `named`, the base branch's `app.environments`."""
    matches = (fnmatchcase(environment.lower(), p.lower().replace("[", "[[]")) for p in named)
    return transient or (bool(environment) and any(matches))


def environment_url(status: dict[str, Any]) -> str | None:
    """The address of the deployed app. A status's `target_url` and `log_url` are its job's log."""
    url: str = status.get("environment_url") or ""
    return url if url.startswith(("http://", "https://")) else None
