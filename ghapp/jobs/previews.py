"""The deployments of a commit, and which of them its check tests."""

from sqlalchemy import select

from ghapp.github import environment_url, is_production, may_be_tested
from ghapp.service import Service
from ghapp.store.database import upsert
from ghapp.store.tables import Deployment, Repository, now
from runner.suite.settings import Settings

MOST_DEPLOYMENTS = 10
"""Of one commit, when they are looked up."""


def record(
    service: Service, repository: Repository, sha: str, environment: str, transient: bool, url: str
) -> None:
    """Store a deployment. An empty `url` is a failure, which does not replace a success."""
    place = {"repository_id": repository.id, "sha": sha, "environment": environment}
    with service.database.begin() as session:
        known = session.get(Deployment, place)
        if not known or url not in (known.url, ""):
            upsert(session, Deployment, **place, transient=transient, url=url, at=now())


def to_test(
    service: Service, repository: Repository, sha: str, settings: Settings
) -> list[Deployment]:
    """Return the previews that must all pass. Those that `settings` name displace the others."""
    own = (Deployment.repository_id == repository.id, Deployment.sha == sha)
    with service.database() as session:
        found = list(session.scalars(select(Deployment).where(*own).order_by(Deployment.at.desc())))
    names = settings.app.environments
    named = [each for each in found if may_be_tested(each.environment, False, names)]
    return named or [each for each in found if each.transient]


async def look_up(service: Service, repository: Repository, sha: str) -> None:
    """Record the deployments that were announced before the App was there to hear of them."""
    remote = service.app.repository(repository.installation, repository.name, None, "deployments")
    path = f"{remote.path}/deployments"
    for deployment in reversed(await remote.api.pages(path, limit=MOST_DEPLOYMENTS, sha=sha)):
        if is_production(deployment):
            continue
        for status in await remote.api.pages(f"{path}/{deployment['id']}/statuses", limit=1):
            if status["state"] == "success" and (url := environment_url(status)):
                transient = bool(deployment.get("transient_environment"))
                record(service, repository, sha, deployment["environment"], transient, url)
