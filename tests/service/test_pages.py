"""The history, in a real browser, as people with different access see it."""

import asyncio
import os
import shutil
import time
from datetime import timedelta
from pathlib import Path
from unittest import mock

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import select, update

import intently
from ghapp.config import load_config
from ghapp.links import PICTURE_SECONDS
from ghapp.service import Service
from ghapp.store.tables import Repository, Visitor, now
from ghapp.web.signin import RECHECK
from runner.browser.launch import find_browser
from runner.report.html import SCRIPT
from runner.result import Attempt, Failure
from tests.publish.results import fixable
from tests.service.harness import PATIENCE, get
from tests.service.past import busy_months, healed, know, outcome, ran
from tests.support.github.routes.people import people, user_token
from tests.support.look import LOOK

NASTY = "<img src=x onerror=alert(1)><script>alert(2)</script> Cart"
SNOOPING = (
    "<script>document.write('The script ran')</script><h1>Report</h1>"
    f"<p class=filter><input type=search id=search hidden></p><script type=module>{SCRIPT}</script>"
)


@pytest.fixture
def inside(served):
    """The running service's own database and storage."""
    with mock.patch.dict(os.environ, served.env):
        return Service(load_config())


@pytest.fixture
def repo(served, inside, new_repo, tmp_path):
    repo = new_repo({"a": "a"})
    known, failure = know(inside, repo), Failure(kind="missing", message=f"`{NASTY}` is gone")
    warned = [Attempt(warnings=["POST /api/orders failed"])]
    ran(inside, repo, outcome(NASTY, "flaky", cause="infra"), healed("Pay", "Buy", "Order"))
    repo.last = ran(
        inside,
        repo,
        outcome(NASTY, "failed", cause="product", failure=failure),
        outcome("Pay", attempts=warned),
    )
    inside.audit(known, repo.last, "Slack #qa", "send the failure message", "channel_not_found")
    (tmp_path / "report.html").write_text(SNOOPING)
    (tmp_path / "page.svg").write_text("<svg onload='alert(3)'/>")
    (tmp_path / "page.jpg").write_bytes(b"a picture")
    size = asyncio.run(inside.storage.put_folder(repo.last.folder, tmp_path))
    inside.runs.set(repo.last, evidence_bytes=size)
    people(served.github).roles |= {"ada": {repo.name: "read"}, "bob": {}}
    return repo


@pytest.fixture
def shop(served, inside, new_repo):
    shop = new_repo({"a": "a"})
    shop.notable = busy_months(inside, shop)
    people(served.github).roles["ada"] = {shop.name: "read"}
    return shop


@pytest.fixture
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser("chromium"))
        expect.set_options(timeout=30_000)
        yield browser.new_page()
        browser.close()


def sign_in(served, tab, login, path):
    people(served.github).at_the_browser = login
    assert tab.goto(served.url + path).status == 401
    tab.get_by_role("link", name="Sign in with GitHub").click()
    tab.wait_for_url(served.url + path)


def test_the_historys_intent_tests_pass(served, shop, tmp_path):
    project = shutil.copytree(Path(__file__).with_name("history"), tmp_path / "history")
    people(served.github).at_the_browser = "ada"
    with mock.patch.dict(os.environ, REPOSITORY=shop.name):
        result = asyncio.run(intently.run(url=served.url, config=project, frozen=True))
    assert [(test.name, test.failure) for test in result.tests if test.status != "passed"] == []
    assert len(result.tests) == len(list(project.glob("tests/[!_]*.yaml")))


def test_every_page_fits_a_phone_and_a_desktop_in_light_and_dark(served, shop, tab):
    sign_in(served, tab, "ada", "/")
    tab.goto(f"{served.url}/repos/{shop.name}/tests")
    one_test = tab.get_by_role("link", name="Search").get_attribute("href")
    paths = [f"/repos/{shop.name}{end}" for end in ("", "/tests", "/heals", "/audit")]
    for path in ("/", *paths, one_test, *(f"/runs/{run.id}" for run in shop.notable)):
        assert tab.goto(served.url + path).status == 200
        for width, scheme in ((390, "dark"), (1280, "light")):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.emulate_media(color_scheme=scheme)
            assert tab.evaluate(LOOK) == {"outside": [], "backticks": False, "scheme": scheme}, path


def test_text_stays_text_and_a_report_runs_no_script_but_its_own(served, repo, tab):
    sign_in(served, tab, "ada", f"/repos/{repo.name}/tests")
    row = tab.get_by_role("row").filter(has_text=NASTY)
    expect(row.locator("rect")).to_have_class(["flaky", "failed"])
    row.get_by_role("link", name=NASTY).click()
    expect(tab.get_by_role("heading", level=1)).to_have_text(NASTY)
    expect(tab.locator("main :is(img, script)")).to_have_count(0)
    tab.get_by_role("row").get_by_role("link", name="main").first.click()
    expect(tab.get_by_role("main")).to_contain_text(f"{NASTY} is gone")
    expect(tab.get_by_role("main")).to_contain_text("POST /api/orders failed")
    expect(tab.locator("main :is(img, script)")).to_have_count(0)

    tab.get_by_role("link", name="Open the report").click()
    expect(tab.get_by_role("heading")).to_have_text("Report")
    expect(tab.get_by_role("searchbox")).to_be_visible()  # our script shows it
    assert tab.evaluate("[window.origin, document.body.innerText.trim()]") == ["null", "Report"]

    tab.goto(served.url)
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_runs_page_shows_its_patch_and_links_its_pictures(served, inside, repo, tmp_path):
    run = ran(inside, repo, result=fixable())
    (out := tmp_path / "out").mkdir()
    (out / "fix.patch").write_text(
        "diff --git a/a.yaml b/a.yaml\n@@ -1 +1,2 @@\n+- click: Pay now\n"
    )
    inside.runs.set(run, evidence_bytes=asyncio.run(inside.storage.put_folder(run.folder, out)))
    people(served.github).at_the_browser = "ada"
    with httpx.Client(base_url=served.url, timeout=PATIENCE, follow_redirects=True) as browser:
        page = browser.get("/login", params={"back": f"/runs/{run.id}"}).text
    assert "+- click: Pay now" in page and "intently apply fix.patch" in page
    assert f'<img src="/runs/{run.id}/evidence/evidence/checkout.png"' in page


def test_access_follows_github_without_a_new_sign_in(served, inside, repo, new_repo):
    people(served.github).at_the_browser = "ada"
    with httpx.Client(base_url=served.url, timeout=PATIENCE, follow_redirects=True) as browser:
        assert repo.name in browser.get("/login").text
        token, grant = [*served.github.grants.items()][-1]
        with inside.database() as session:
            assert token not in str(session.execute(select(Visitor.__table__)).all())

        added = new_repo({"a": "a"})
        grant.repositories.append(added.name)
        know(inside, added)
        assert added.name in browser.get("/").text

        grant.repositories.remove(repo.name)
        with inside.database.begin() as session:
            session.execute(update(Repository).values(added_at=now() - timedelta(days=1)))
            session.execute(update(Visitor).values(checked_at=now() - RECHECK))
        assert browser.get(f"/repos/{repo.name}").status_code == 404


def test_a_failed_sign_in_leads_back_to_the_page_that_was_asked_for(served, repo):
    with httpx.Client(base_url=served.url, timeout=PATIENCE) as browser:
        at_github = httpx.URL(browser.get("/login?back=/runs/7").headers["location"])
        for answer in ({"error": "access_denied"}, {"code": "expired"}):
            failed = browser.get(
                "/login/callback", params={"state": at_github.params["state"], **answer}
            )
            assert failed.is_error and "Try again" in failed.text
            assert 'href="/login?back=%2Fruns%2F7"' in failed.text


def test_someone_who_may_not_read_it_cannot_tell_that_it_exists(served, inside, repo, tab):
    sign_in(served, tab, "bob", "/")
    expect(tab.get_by_role("main")).to_contain_text("No repository that you can read")
    paths = [f"/repos/{repo.name}{end}" for end in ("", "/tests", "/heals", "/audit")]
    for path in (*paths, f"/runs/{repo.last.id}"):
        assert tab.goto(served.url + path).status == 404
        assert tab.goto(f"{served.url}/api/v1{path}").json() == (
            tab.goto(f"{served.url}/api/v1/repos/no/such").json()
        )
    with inside.database.begin() as session:
        session.execute(update(Visitor).values(at=now() - timedelta(hours=2)))
    assert tab.goto(served.url).status == 401


def test_the_same_data_is_json_for_a_users_token(served, repo):
    def read(path, token):
        return get(f"{served.url}/api/v1{path}", headers={"Authorization": f"Bearer {token}"})

    token = user_token(served.github, "ada")
    [test, _] = read(f"/repos/{repo.name.upper()}/tests", token).json()["tests"]
    assert (test["name"], test["flake_rate"]) == (NASTY, 0.5)
    assert test["causes"] == {"infra": 1, "product": 1}
    assert read(f"/repos/{repo.name}?page=2", token).json()["runs"] == []
    assert read(f"/repos/{repo.name}?page=x", token).status_code == 400
    assert read("/runs/99999999999999999999", token).status_code == 400
    assert get(f"{served.url}/api/v1/", headers={"Authorization": "Bearer"}).status_code == 401
    assert read("/", "made-up").status_code == get(f"{served.url}/api/v1/").status_code == 401


def test_sign_in_needs_its_own_state_and_stays_on_this_site(served, repo):
    with httpx.Client(base_url=served.url, timeout=PATIENCE) as browser:
        at_github = browser.get("/login", params={"back": "//elsewhere.example/\\x"})
        callback = browser.get(at_github.headers["location"]).headers["location"]
        assert get(callback).status_code == 400  # in another's browser
        assert browser.get(callback).headers["location"] == "/elsewhere.example/%5Cx"


def test_a_signed_link_opens_only_its_own_picture_and_expires(served, inside, repo):
    def status(path):
        return get(served.url + path).status_code

    signer, folder = inside.signer, repo.last.folder
    link = signer.to_file(folder, "page.jpg")
    assert status(link) == 200
    assert status(link.replace("page.jpg", "other.jpg")) == 403
    assert status(link.replace("/evidence/", "/evidence/x")) == 403
    assert status(signer.to_file(folder, "report.html")) == 403
    with mock.patch("time.time", return_value=time.time() - PICTURE_SECONDS - 5):
        link = signer.to_file(folder, "page.jpg")
    assert status(link) == 403


def test_other_evidence_is_only_for_who_may_read_the_repository(served, repo):
    def read(file, login):
        token = {"Authorization": f"Bearer {user_token(served.github, login)}"}
        return get(f"{served.url}/api/v1/runs/{repo.last.id}/evidence/{file}", headers=token)

    assert get(f"{served.url}/runs/{repo.last.id}/evidence/report.html").status_code == 401
    assert read("report.html", "bob").status_code == 404
    assert read("report.html", "ada").text == SNOOPING
    assert read("page.svg", "ada").headers["content-disposition"] == "attachment"
    assert read(f"%2e%2e/{repo.last.key}/report.html", "ada").status_code == 404
