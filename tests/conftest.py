import pytest
from hypothesis import HealthCheck, settings

from tests.support.model import ModelStandIn
from tests.support.project import ProjectFolder
from tests.support.site import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SLOW_FOLDERS = ("service", "triage", "gaps", "action", "authoring", "docs")


def pytest_collection_modifyitems(items):
    """Start the slow files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)


@pytest.fixture(autouse=True)
def no_real_model(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def project(tmp_path):
    return ProjectFolder(tmp_path / "project")


@pytest.fixture
def model(no_real_model, monkeypatch):
    with ModelStandIn() as stand_in:
        monkeypatch.setenv("ANTHROPIC_API_KEY", stand_in.key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", stand_in.url)
        yield stand_in
