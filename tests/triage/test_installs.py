"""How often a check installs and builds, and what each copy gets of it."""

import asyncio
import sys
from contextlib import contextmanager

import pytest
import yaml

from runner.app.install import InstallCommand
from runner.app.lifecycle import running
from runner.app.local import LocalHost
from tests.support.repo import GitRepo
from triage.diagnose.revert import reverted
from triage.diagnose.units import cut
from triage.vcs.checkout import open_checkouts
from triage.vcs.comparison import Comparison
from triage.vcs.git import Repo

SERVE = f"exec {sys.executable} -S -m http.server $PORT -b 127.0.0.1"
INSTALL = (
    'echo install >> "$LOG"; mkdir -p node_modules; cat deps.txt patches/* > node_modules/lib; '
    'echo "$PWD $FLAVOUR" > node_modules/where'
)


class Shop:
    def __init__(self, folder):
        self.folder, self.repo = folder, GitRepo(folder / "repo")
        self.variables = {"LOG": str(folder / "log"), "PATH": "/usr/bin:/bin"}

    def set_up(self, **app):
        app = {"install": INSTALL, "build": 'echo build >> "$LOG"; cat src/* > out'} | app
        files = {"deps.txt": "lib 1\n", "patches/a": "", "src/a": "a1\n", "src/b": "b1\n"}
        settings = {"app": {"start": SERVE} | {key: app[key] for key in app if app[key]}}
        self.base = self.repo.commit(files | {"intently.yaml": yaml.safe_dump(settings)})

    @contextmanager
    def check(self, installs=()):
        repo = Repo.open(self.repo.path)
        with open_checkouts(
            repo, "intently.yaml", self.folder / "out", local=True, installs=installs
        ) as checkouts:
            yield Comparison.between(checkouts, self.base, None, "main")

    async def look(self, project, command="cat node_modules/lib out"):
        host = LocalHost(self.variables)
        async with running(project.settings.app, project.root, host, {}, install=True) as app:
            return " ".join((await app.run(command, 60, {}))[1].decode().split())

    def sees(self, *args):
        return asyncio.run(self.look(*args))

    def count(self, word):
        return (self.folder / "log").read_text().split().count(word)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def units(comparison, *files):
    return [unit for unit in cut(comparison.changes) if unit.file in files]


def test_head_base_and_reverts_share_one_install_and_each_builds_its_own_code(shop):
    shop.set_up()
    shop.repo.write({"src/a": "a2\n", "src/b": None, "src/deep/c": ""})
    shop.repo.edit("intently.yaml", "src/*", "src/?")
    with shop.check() as comparison:
        head, base = comparison.head, comparison.checkouts.at(shop.base)
        assert shop.sees(head.project) == shop.sees(head.project) == "lib 1 a2"
        assert shop.sees(base.project, "cat out node_modules/where") == f"a1 b1 {base.top}"
        with reverted(comparison, units(comparison, "src/b", "src/deep/c")) as project:
            assert shop.sees(project) == "lib 1 a2 b1"
        assert shop.sees(head.project) == "lib 1 a2"
    assert (shop.count("install"), shop.count("build")) == (1, 4)


@pytest.mark.parametrize(
    ("change", "after"), [({"deps.txt": "lib 2\n"}, "lib 2"), ({"patches/b": "fix"}, "lib 1 fix")]
)
def test_each_distinct_set_of_inputs_is_installed_once(shop, change, after):
    shop.set_up()
    shop.repo.write(change)
    lib = "cat node_modules/lib"
    with shop.check() as comparison:
        assert shop.sees(comparison.head.project, lib) == after
        assert shop.sees(comparison.checkouts.at(shop.base).project, lib) == "lib 1"
        with reverted(comparison, units(comparison, *change)) as project:
            assert shop.sees(project, lib) == "lib 1"
        assert shop.sees(comparison.head.project, lib) == after
    assert shop.count("install") == 2


def test_an_install_that_also_builds_runs_for_each_version_of_the_sources(shop):
    shop.set_up(install=f"{INSTALL}; ls; cat src/* > out", build=None)
    shop.repo.write({"src/a": "a2\n", "notes.txt": "new"})
    with shop.check() as comparison:
        assert shop.sees(comparison.head.project) == "lib 1 a2 b1"
        with reverted(comparison, units(comparison, "notes.txt")) as project:
            assert shop.sees(project) == "lib 1 a2 b1" and shop.count("install") == 1
        with reverted(comparison, units(comparison, "src/a")) as project:
            assert shop.sees(project) == "lib 1 a1 b1"
        assert shop.sees(comparison.head.project) == "lib 1 a2 b1"


def test_an_install_is_kept_between_checks_until_something_that_it_could_see_differs(shop):
    shop.set_up()
    own, shared = shop.folder / "own", shop.folder / "shared"

    def installs_after_a_check(*folders):
        with shop.check(folders) as comparison:
            wipe = "cat node_modules/lib; echo wiped > node_modules/lib"
            assert shop.sees(comparison.head.project, wipe) == "lib 1"
        return shop.count("install")

    assert installs_after_a_check(shared) == 1
    shop.repo.write({"src/a": "a2\n"})
    shop.variables["UNRELATED"] = "1"
    assert installs_after_a_check(own, shared) == 1
    shop.variables["FLAVOUR"] = "mint"
    assert installs_after_a_check(own, shared) == 2
    shop.repo.write({".npmrc": "looked for in vain until now"})
    assert installs_after_a_check(own, shared) == 3
    shop.variables["npm_config_omit"] = "dev"
    assert installs_after_a_check(own, shared) == 4
    assert len(list(shared.iterdir())) == 1


def test_an_app_that_does_not_start_on_a_reused_install_gets_its_own(shop):
    outside = '"$LOG.$(basename "$PWD")"'
    shop.set_up(install=f"{INSTALL}; touch {outside}", start=f"test -e {outside} && {SERVE}")
    with shop.check() as comparison:
        shop.sees(comparison.head.project)
        assert shop.sees(comparison.checkouts.at(shop.base).project) == "lib 1 a1 b1"
    assert shop.count("install") == 2


@pytest.mark.parametrize(("deps", "installs"), [("lib 1", 2), ("lib 2", 3)])
def test_an_install_outside_the_copy_is_repeated_after_a_different_one(shop, deps, installs):
    shop.set_up(install='echo install >> "$LOG"; cat deps.txt > "$LOG.lib"')
    shop.repo.write({"deps.txt": f"{deps}\n"})
    with shop.check() as comparison:
        head, base = comparison.head.project, comparison.checkouts.at(shop.base).project
        seen = [shop.sees(project, 'cat "$LOG.lib"') for project in (head, base, head)]
    assert (seen, shop.count("install")) == ([deps, "lib 1", deps], installs)


def test_what_one_app_wrote_into_its_packages_does_not_reach_another_copy(shop):
    shop.set_up()
    with shop.check() as comparison:
        shop.sees(comparison.head.project, "echo patched >> node_modules/lib")
        assert shop.sees(comparison.checkouts.at(shop.base).project) == "lib 1 a1 b1"


def test_apps_that_start_together_install_and_build_once(shop):
    shop.set_up()

    async def together(project):
        return await asyncio.gather(*(shop.look(project) for _ in range(3)))

    with shop.check() as comparison:
        assert set(asyncio.run(together(comparison.head.project))) == {"lib 1 a1 b1"}
    assert (shop.count("install"), shop.count("build")) == (1, 1)


def test_a_source_that_was_copied_without_being_read_is_an_input(shop):
    # A file system that clones files leaves their access time as it was.
    shop.set_up(install="mkdir -p node_modules; cd src; cp a ../node_modules; touch -a -d @0 a")
    shop.repo.write({"src/a": "a2\n"})
    with shop.check() as comparison:
        shop.sees(comparison.head.project)
        assert shop.sees(comparison.checkouts.at(shop.base).project, "cat node_modules/a") == "a1"


def test_the_changed_files_that_a_run_did_not_open_are_known(shop):
    shop.set_up()
    shop.repo.write({"src/a": "a2\n", "deps.txt": "", "pages/home": "", "pages/help": ""})
    with shop.check() as comparison:
        shop.sees(comparison.head.project, "cat pages/help")
        with comparison.watching() as unused:
            shop.sees(comparison.head.project, "cat pages/home")
    assert unused == {"pages/help"}


@pytest.mark.parametrize(
    ("command", "inside"),
    [
        ("test -d node_modules || npm ci", True),
        ("test -d .venv || (python3 -m venv .venv && .venv/bin/pip install -r r.txt)", True),
        ("cd web && yarn", True),
        ("npm ci && npx playwright install", False),
        ("npm install -g serve", False),
        ("pip install -e . && npm ci", False),
        ("python3 -m venv /opt/env", False),
        ("./install.sh", False),
        ("cd /opt/web && npm ci", False),
    ],
)
def test_without_app_build_only_known_commands_are_taken_to_stay_in_the_copy(command, inside):
    assert InstallCommand(command, "", {}, has_build=False).stays_inside == inside
