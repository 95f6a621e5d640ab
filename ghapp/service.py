"""What the web pages and the jobs of one process share."""

import logging
import secrets
from datetime import timedelta
from functools import cached_property, partial

from sqlalchemy import func, select

from ghapp import github
from ghapp.config import Config, reveal
from ghapp.links import Signer
from ghapp.store.database import open_database
from ghapp.store.evidence import Storage
from ghapp.store.mirror import Mirror
from ghapp.store.runs import Runs
from ghapp.store.tables import AuditEntry, Repository, Run, now
from ghapp.store.variables import Variables, find_file, read_variables
from runner.errors import UserError

log = logging.getLogger(__name__)


class Service:
    def __init__(self, config: Config) -> None:
        try:
            config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"INTENTLY_HOME: {config.home}: {error.strerror}") from None
        self.config = config
        self.database = open_database(config.database)
        self.runs = Runs(self.database)
        self.storage = Storage(config.storage_url, config.home)
        self.id = secrets.token_hex(4)
        self.scratch = config.home / "work" / self.id

    @cached_property
    def app(self) -> github.App:
        config = self.config
        return github.App(config.app_id, reveal(config.private_key), config.github_url)

    @cached_property
    def signer(self) -> Signer:
        return Signer(self.config)

    def remote(self, repository: Repository, run: Run | None = None) -> github.Repository:
        """The repository on GitHub. Whatever is written to it goes into the audit log."""

        async def audit(write: github.Write) -> None:
            self.audit(repository, run, "GitHub", write.what, write.error, write.url)

        return self.app.repository(repository.installation, repository.name, audit)

    def mirror(self, repository: Repository) -> Mirror:
        token = partial(self.app.fetch_token, repository.installation, repository.name)
        return Mirror(self.config.home / "git" / str(repository.id), repository.clone_url, token)

    def variables(self, repository: Repository) -> Variables:
        """Read a repository's variables, which stay with it when it is renamed."""
        home = self.config.home
        others = select(Repository).where(Repository.id != repository.id)
        if not repository.former_names:  # then only a renamed one can have the same file
            others = others.where(Repository.former_names.is_not(None))
        with self.database() as session:
            rivals = list(session.scalars(others))
        file = find_file(home, *_names(repository))
        for rival in rivals:
            shares_a_name = set(_names(repository)) & set(_names(rival))
            if file and shares_a_name and file == find_file(home, *_names(rival)):
                raise UserError(
                    f"{file} may be meant for {repository.name} or for {rival.name}, since one has"
                    " taken the other's former name. Give each a file under its present name"
                )
        return read_variables(home, *_names(repository))

    def recent_writes(self, installation: int) -> int:
        """Count an installation's writes to GitHub in the last hour."""
        recent = (AuditEntry.where == "GitHub", AuditEntry.at > now() - timedelta(hours=1))
        query = select(func.count()).select_from(AuditEntry).join(Repository)
        with self.database() as session:
            own = Repository.installation == installation
            return session.scalar(query.where(own, *recent)) or 0

    def address(self, run: Run) -> str | None:
        return self.config.url and f"{self.config.url}/runs/{run.id}"

    def audit(
        self,
        repository: Repository,
        run: Run | None,
        where: str,
        what: str,
        error: str | None = None,
        url: str | None = None,
    ) -> None:
        entry = {"run_id": run and run.id, "where": where, "error": error, "url": url}
        log.info(what, extra={"repository": repository.name, **entry})
        with self.database.begin() as session:
            if session.get(Repository, repository.id):  # it may have been uninstalled meanwhile
                session.add(AuditEntry(repository_id=repository.id, what=what, **entry))


def _names(repository: Repository) -> list[str]:
    return [name.lower() for name in (repository.name, *(repository.former_names or []))]
