"""Which repositories the service works for, and under which names."""

import logging

from sqlalchemy import delete, select

from ghapp.jobs.events import Event, NotCaughtUp, Source
from ghapp.service import Service
from ghapp.store import installs
from ghapp.store.database import upsert
from ghapp.store.tables import Repository
from ghapp.store.variables import find_file
from runner.app.scratch import remove_tree

log = logging.getLogger(__name__)


async def remember(service: Service, event: Event, source: Source) -> Repository | None:
    """Store an event's repository as it is now, or return None if it is not ours to check.

    The event may be late: since then, the repository may have been renamed or the App removed.
    """
    current = await service.app.describe(event.installation, source.id)
    if current is None:
        if event.kind == "install" and event.may_retry:
            raise NotCaughtUp(f"the App is not installed on {source.name} yet")
        log.info("the App is not installed there", extra={"repository": source.name})
        return None
    source = Source.model_validate(current) if current else source
    with service.database() as session:
        known = session.get(Repository, source.id)
    served_before = known is not None and known.installation == event.installation
    if not await _is_allowed(service, source, served_before):
        why = "an installation is ignored: to serve it, add its account to INTENTLY_ACCOUNTS"
        log.warning(why, extra={"repository": source.name})
        return None
    facts = source.model_dump() | {"installation": event.installation}
    facts["clone_url"] = source.clone_url or f"{service.config.github_site}/{source.name}.git"
    if known and known.name != source.name and find_file(service.config.home, known.name):
        facts["former_names"] = [known.name, *(known.former_names or [])]
    with service.database.begin() as session:
        upsert(session, Repository, **facts)
        return session.get(Repository, source.id)


async def forget(service: Service, event: Event) -> None:
    """Delete all data of the repositories that the App was removed from."""
    with service.database() as session:
        query = select(Repository).where(Repository.installation == event.installation)
        repositories = list(session.scalars(query))
    for repository in repositories:
        # A repository may have been added again since; an installation's id is never reused.
        if event.kind == "uninstall" or (
            repository.id in event.removed
            and await service.app.describe(repository.installation, repository.id) is None
        ):
            await service.storage.delete_folder(str(repository.id))
            remove_tree(service.mirror(repository).path)
            remove_tree(installs.of_repository(service.config.home, repository.id))
            with service.database.begin() as session:  # its running jobs see this, and stop
                session.execute(delete(Repository).where(Repository.id == repository.id))
            log.info("deleted all data of a repository", extra={"repository": repository.name})


async def _is_allowed(service: Service, source: Source, served_before: bool) -> bool:
    """Whether the service works for the repository's account.

    Anyone can install a public App, and would then have their code run on our machines.
    """
    account = source.name.partition("/")[0].lower()
    if accounts := service.config.accounts:
        return account in map(str.lower, accounts)
    if served_before:
        return True
    owner = await service.app.owner()
    return owner is None or owner.lower() == account  # an enterprise's App stays inside it
