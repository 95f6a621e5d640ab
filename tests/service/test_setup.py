"""Settings, the manifest flow and `doctor`."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from ghapp import server
from ghapp.config import load_config, reveal
from ghapp.doctor import examine
from ghapp.store.variables import read_variables
from ghapp.web.setup import setup_app
from runner.browser.launch import find_browser
from runner.errors import UserError
from tests.service.harness import Process, free_port, get
from tests.support.github.routes.people import people

NO_APP = {"app_id": "", "private_key": "", "webhook_secret": ""}
SAMPLES = Path(__file__).parent / "samples"


def test_an_app_is_created_from_the_link_in_the_log_and_set_up_then_closes(github, tmp_path):
    with Process(github, tmp_path / "home", **NO_APP) as served, sync_playwright() as playwright:
        link = served.logged("there is no GitHub App yet")["link"]
        page = playwright.chromium.launch(executable_path=find_browser("chromium")).new_page()
        assert page.goto(link + "x").status == 403
        page.goto(link)
        assert page.get_by_label("Private").is_checked()
        page.get_by_label("Organization").fill("acme")
        page.get_by_label("Public").check()
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Create it in acme").click()
        # The set-up server takes a moment to make way, and a script is quicker than a person.
        served.logged("listening")
        page.get_by_role("link", name="Install").click()
        assert "require intently in the branch's rules" in page.inner_text("main")

        assert "POST /organizations/acme/settings/apps/new" in map(str, github.requests)
        manifest = people(github).manifest
        assert manifest["hook_attributes"]["url"] == f"{served.url}/webhook"
        written = [
            name for name, level in manifest["default_permissions"].items() if level != "read"
        ]
        assert written == ["checks", "contents", "pull_requests"] and manifest["public"]
        assert served.deliver("ping", {}).status_code == 200
        assert get(link).status_code == 404
        people(github).outsiders = {"ada"}
        page.goto(f"{served.url}/login")
        assert "ada" in page.inner_text("header")
        assert stat.S_IMODE((served.home / "app.json").stat().st_mode) == 0o600


def test_the_set_up_server_shows_the_next_steps_to_a_browser_that_is_back_early(configure):
    config = configure(**NO_APP)
    client = TestClient(setup_app(config, "token", lambda: None))
    assert client.get("/setup/done").status_code == 404
    config.credentials_file.parent.mkdir(exist_ok=True)
    config.credentials_file.touch()
    assert "The App is installed" in client.get("/setup/done").text


def test_the_key_may_be_text_one_line_or_a_path(configure, github, tmp_path):
    (file := tmp_path / "key.pem").write_text(github.private_key)
    for given in (github.private_key, github.private_key.replace("\n", "\\n"), file):
        config = configure(private_key=given)
        assert reveal(config.private_key) == github.private_key
        assert "PRIVATE KEY" not in repr(config)
    assert file in config.confidential


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com/", "https://acme.ghe.com"),
        ("https://git.acme.example/api/v3", "https://git.acme.example"),
    ],
)
def test_one_setting_names_an_enterprise_server(configure, api, site):
    assert configure(github_url=api).github_site == site


def test_files_of_the_first_release_open_and_the_environment_outranks_them(configure, tmp_path):
    shutil.copytree(SAMPLES / "home", home := tmp_path / "home")
    config = configure(app_id="", webhook_secret="", url="https://new.example")
    assert (config.app_id, config.url, config.missing) == ("12345", "https://new.example", [])
    assert read_variables(home, "Acme/Shop").secrets == {"PASSWORD": "correct horse"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"private_key": "no/such.pem"}, "INTENTLY_PRIVATE_KEY must be the App's key in PEM"),
        ({"webhook_secret": ""}, "Set INTENTLY_WEBHOOK_SECRET."),
        ({"sandbox": "no"}, "INTENTLY_SANDBOX must be 'bubblewrap' or 'off'"),
        ({"github_url": "github.example"}, "INTENTLY_GITHUB_URL must start with http"),
        ({"database_url": "mysql://a:password@b/c"}, "INTENTLY_DATABASE_URL must be postgresql://"),
        ({"storage_url": "evidence"}, "INTENTLY_STORAGE_URL must be s3://"),
        ({"PATH": "/nonexistent"}, "git is not on PATH"),
    ],
)
def test_a_wrong_setting_stops_the_start_with_its_name(configure, monkeypatch, settings, words):
    monkeypatch.setattr(server, "log_as_json", lambda: None)
    with pytest.raises(UserError) as refusal:
        server.prepare(configure(**settings), may_lack_app=True)
    assert words in str(refusal.value) and "password" not in str(refusal.value)


def test_doctor_tries_the_credentials_database_storage_and_sandbox(configure, github):
    configure()
    assert [(probe.name, probe.ok) for probe in examine()] == [
        (name, True) for name in ("GitHub App", "Database", "Storage", "Sandbox")
    ]
    github.app_permissions["checks"] = "read"
    configure(database_url=f"postgresql://a:password@127.0.0.1:{free_port()}/b")
    app, database, _, _ = examine()
    assert not app.ok and "checks: write" in app.detail
    assert not database.ok and "password@" not in database.detail
    configure(app_id=1)
    assert "401" in examine()[0].detail


def test_doctor_says_nothing_of_a_service_that_nobody_set_up(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("INTENTLY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert examine() == []
    with pytest.raises(UserError, match="must be a path in the repositories"):
        load_config(tmp_path)
