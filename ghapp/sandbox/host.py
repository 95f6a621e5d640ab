"""The runner's Host for a stranger's checkout."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ghapp.sandbox.box import SandboxBox, open_box
from ghapp.sandbox.limits import Limits
from ghapp.sandbox.mounts import USER, View, bubblewrap, write_accounts
from ghapp.sandbox.network import Network
from ghapp.sandbox.proxies import PageProxy
from runner.app.copy import copy_holding
from runner.errors import UserError
from runner.suite.project import load_project
from runner.suite.settings import FILE_NAME


@dataclass(frozen=True)
class _Tenant:
    """What the boxes of one checkout share."""

    home: Path
    tests: Path | None


@dataclass
class SandboxHost:
    scratch: Path
    """For homes and data folders. Whoever made it removes it."""
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    view: View = field(default_factory=View)
    network: Network = field(default_factory=Network)
    limits: Limits = field(default_factory=Limits)
    config: Path = Path(FILE_NAME)
    """Where the settings are in the repository. All of the repository is shown."""
    pages: PageProxy = field(default_factory=PageProxy)
    _tenants: dict[Path, _Tenant] = field(default_factory=dict)

    @asynccontextmanager
    async def box(self, checkout: Path) -> AsyncIterator[SandboxBox]:
        top = (checkout / self.config.name).parents[len(self.config.parts) - 1]
        if checkout.resolve() != checkout or top / self.config.parent != checkout:
            raise UserError(f"{self.config.parent} is a link. Make it a folder")
        tenant = self._tenant(checkout)
        with tempfile.TemporaryDirectory(
            prefix="data-", dir=self.scratch, ignore_cleanup_errors=True
        ) as data:
            writable = [top, tenant.home, Path(data)]
            env = {
                "LANG": "C.UTF-8",
                "CI": "true",
                "PYTHONUNBUFFERED": "1",
                "PATH": f"{tenant.home}/.local/bin:{self.view.path}",
                "USER": USER,
                **self.variables,
                "HOME": str(tenant.home),
                "INTENTLY_DATA": data,
            }
            # bubblewrap would follow a link here, and show whatever it leads to.
            if tenant.tests and tenant.tests.resolve() != tenant.tests:
                raise UserError("The tests folder is behind a link. Make it a real folder")
            frozen = tenant.tests if tenant.tests and tenant.tests.is_dir() else None
            copy = copy_holding(checkout)
            view = replace(self.view, objects=tuple(copy.borrowed if copy else ()))
            arguments = bubblewrap(
                view, self.limits, checkout, writable, frozen, tenant.home.parent
            )
            opening = open_box(arguments, env, writable, self.network, self.limits, self.pages)
            async with opening as box:
                yield box

    def _tenant(self, checkout: Path) -> _Tenant:
        """Return what the boxes of a checkout share, and make it on the first call.

        Read the settings before the first command runs, since it could rewrite them.
        """
        if checkout not in self._tenants:
            tests = None
            with suppress(UserError):
                tests = load_project(checkout / self.config.name).tests_folder
            home = Path(tempfile.mkdtemp(prefix="user-", dir=self.scratch), "home")
            home.mkdir()
            write_accounts(home.parent, home)
            self._tenants[checkout] = _Tenant(home, tests)
        return self._tenants[checkout]


async def try_sandbox() -> None:
    """Run a command in a sandbox, or raise UserError with what to do."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        async with SandboxHost(scratch).box(scratch) as box:
            process = await box.spawn("true", scratch / "log", {})
            if await process.wait():
                raise UserError(f"The sandbox runs no command: {(scratch / 'log').read_text()}")
