import asyncio
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.repo import GitRepo
from triage.change import Change, CheckOptions
from triage.pipeline import check


class Notebook(GitRepo):
    """A repository with a small app whose pages are full of noise, and no tests yet."""

    def __init__(self, folder):
        shutil.copytree(Path(__file__).with_name("notebook"), folder / "notebook")
        super().__init__(folder / "notebook")
        self.out = folder / "out"

    def tests(self, **texts):
        self.write({f"tests/intent/{name}.yaml": text for name, text in texts.items()})

    def release(self):
        self.commit()
        self.branch()

    def check(self, **options):
        return asyncio.run(check(Change(self.path, base="main"), self.out, CheckOptions(**options)))


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    return Notebook(tmp_path)
