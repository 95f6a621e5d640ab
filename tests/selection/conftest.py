import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from runner.suite.loader import load_tests
from runner.suite.project import load_project
from tests.support.repo import GitRepo
from triage.selection import DEFAULT_MAP, choose
from triage.vcs.diff import changed_files
from triage.vcs.git import Repo


class App(GitRepo):
    """A repository whose tests are known by their short names."""

    def choice(self, base="HEAD", config="intently.yaml", **options):
        project = load_project(self.path / config)
        repo = Repo(self.path)
        changes = [x.relative_to(config.rpartition("/")[0]) for x in changed_files(repo, base)]
        map_file = project.root / DEFAULT_MAP
        return choose(
            project,
            load_tests(project),
            changes,
            repo=repo,
            config=config,
            head=None,
            map_file=map_file if map_file.exists() else None,
            **options,
        )

    def selected(self, base="HEAD", config="intently.yaml", **options):
        """The reason for each selected test."""
        selection = self.choice(base, config, **options).selection
        assert all(each.reason for each in selection)
        return {Path(each.file).stem: each.reason for each in selection if each.selected}

    def selected_by(self, file, old, new):
        """The tests that one edit selects. The edit is undone."""
        before = (self.path / file).read_bytes()
        self.edit(file, old, new)
        try:
            return set(self.selected())
        finally:
            self.write({file: before})

    def intently(self, *args, env=None):
        scripts = sysconfig.get_path("scripts")
        path = {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(
            [Path(scripts, "intently"), *map(str, args)],
            cwd=self.path,
            env=os.environ | path | (env or {}),
            capture_output=True,
            text=True,
            timeout=240,
        )

    def learn(self):
        """Commit and run `intently map`. Returns its warnings."""
        self.commit()
        done = self.intently("map")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stderr


@pytest.fixture
def app(tmp_path):
    return App(tmp_path / "app")


@pytest.fixture(scope="module")
def module_app(tmp_path_factory):
    return App(tmp_path_factory.mktemp("module") / "app")
