import asyncio
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.repo import GitRepo
from triage.change import Change, CheckOptions
from triage.pipeline import check


class Kiosk(GitRepo):
    """A repository with a small app and two tests, on a branch off `main`."""

    def __init__(self, folder):
        shutil.copytree(Path(__file__).with_name("kiosk"), folder / "kiosk")
        super().__init__(folder / "kiosk")
        self.out = folder / "out"
        self.experiments = []
        self.commit(message="Open the kiosk")
        self.branch()

    def land(self, message="Earlier work"):
        """Commit the working tree to `main` as well."""
        commit = self.commit(message=message)
        self.git("branch", "--force", "main")
        return commit

    def drop(self, test):
        """Remove one of the two tests from `main`, so that only the other runs."""
        for file in self.path.glob(f"tests/intent/{test}.*"):
            file.unlink()
        self.land()

    def set(self, settings):
        self.edit("intently.yaml", "timeout:", f"{settings}\ntimeout:")
        self.land()

    def check(self, change=None, **options):
        change = change or Change(self.path, base="main")
        options = CheckOptions(note=self.experiments.append, **options)
        return asyncio.run(check(change, self.out, options))


@pytest.fixture
def kiosk(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    return Kiosk(tmp_path)
