"""`intently import` of traces that the real Playwright wrote."""

import json
import zipfile

import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from intently.authoring.trace import read_trace
from runner.browser.launch import find_browser
from runner.errors import UserError

FORM = """<title>Join</title><form action=/team method=post>
<label>Email <input id=email></label> <label>Password <input type=password></label>
<label>Plan <select><option value=f>Free<option value=p>Pro</select></label>
<label><input type=checkbox> I agree</label><button>Join</button></form>"""
ROW = """<li class=member><b>{}</b><i hidden>Away</i>
<button onclick="confirm('Sure?') && this.parentNode.remove()">Delete</button>"""
TEAM = f"<title>Team</title><h1>The team</h1><ul>{ROW.format('Alice')}{ROW.format('Bob')}</ul>"


def joins(page):
    page.goto("/join")
    page.locator("#email").fill("ada${x}@example.com")
    page.get_by_label("Password").fill("Fig-tree-42")
    page.get_by_label("Plan").select_option("p")
    page.get_by_role("checkbox").check()
    expect(page.get_by_role("checkbox")).to_be_checked()
    page.get_by_role("button", name="Join").click()
    expect(page).to_have_url("/team")
    expect(page.get_by_role("heading")).to_have_text("The team")
    expect(page.locator("li").last.locator("i")).to_be_hidden()
    expect(page.locator("li b")).to_have_text(["Alice", "Bob"])
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("listitem").filter(has_text="Bob").get_by_role("button").click()
    expect(page.get_by_text("Bob")).not_to_be_visible()
    expect(page.locator("li")).to_have_count(1)
    expect(page.locator("li")).to_have_class(["member"])
    assert page.title() == "Team"


def looks(page):
    page.goto("/team")
    page.evaluate("(value) => localStorage.setItem('token', value)", "Pear-tree-9")
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.get_by_text("Alice")).to_be_visible()


def test_a_folder_of_traces_becomes_tests_and_none_is_weaker(project, site):
    site.pages |= {"/join": FORM, "/team": TEAM}
    project.settings(app={"url": site.url})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser())
        for flow in (joins, looks):
            context = browser.new_context(base_url=site.url)
            context.tracing.start(title=f"tests-test-team-py-test-{flow.__name__}-chromium")
            flow(context.new_page())
            context.tracing.stop(path=project.root / f"results/{flow.__name__}/trace.zip")
    # Only Playwright Test adds the calls of `page.request` to a trace, in a part of their own.
    body = json.dumps({"user": "ada", "password": "Plum-tree-7"})
    params = json.dumps({"url": "/team", "method": "POST", "jsonData": body})
    with zipfile.ZipFile(project.root / "results/looks/trace.zip", "a") as archive:
        fetch = call("a", "APIRequestContext", "fetch", 1e9, f', "params": {params}')
        archive.writestr("1-trace.trace", fetch)
    project.write("results/cut/trace.zip", b"PK\x03\x04")
    project.write("results/joins/._trace.zip", b"Finder's notes")

    done = project.intently("import", "results")
    assert done.code == 1 and "1 of 3 traces became tests that pass" in done.output
    text = (project.tests / "joins.yaml").read_text()
    assert "Fig-tree" not in text + done.output
    steps = yaml.load(text, yaml.BaseLoader)["steps"]
    words = ("expect", "script", "js")
    assert [{k: v for k, v in step.items() if k not in words} for step in steps] == [
        {"open": "/join"},
        {"fill": "Email", "with": "ada$${x}@example.com"},
        {"fill": "Password", "with": "${secrets.PASSWORD}"},
        {"select": "Plan", "option": "Pro"},
        {"check": "I agree"},
        {"element": "I agree", "state": "checked"},
        {"click": "Join"},
        {"url": "/team"},
        {"text": "The team"},
        {"json": ["The team"]},
        {"json": "false"},
        {"items": ["Alice", "Bob"]},
        {"json": ["Alice", "Bob"]},
        {"click": "Delete", "in": "Bob", "dialog": "accept"},
        {"no_text": "Bob"},
        {"element": "li", "selector": "li", "count": "1"},
        {"json": ["member"]},
        {"title": "Team"},
    ]
    text = (project.tests / "looks.yaml").read_text()
    assert "to.be.in.viewport" in text and "-tree-" not in text + done.output
    weaker = yaml.safe_load(text)
    assert "may hold a secret" in weaker["skip"] and len(weaker["steps"]) == 3
    assert weaker["steps"][2]["body"] == {"user": "ada", "password": "${secrets.PASSWORD}"}

    site.pages["/team"] = TEAM.replace("The team", "The team is gone")
    done = project.intently("run", "tests/intent/joins.yaml", env={"PASSWORD": "Fig-tree-42"})
    assert done.code == 1 and "That is the whole text" in done.output


def write_trace(path, **parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, lines in parts.items():
            archive.writestr(f"{name}.trace", "\n".join(lines))
    return path


def call(name, owner, method, at, more=""):
    known = f'"callId": "{name}", "class": "{owner}", "method": "{method}", "startTime": {at}'
    return f'{{"type": "before", {known}{more}}}'


def test_only_an_assertion_that_never_asked_the_page_is_kept_from_the_test_runner(tmp_path):
    runner = [call("a", "Test", "expect", 1), call("b", "Test", "expect", 3)]
    runner += [call("c", "Test", "expect", 5), call("d", "Test", "fixture", 6)]
    page = [call("a", "Frame", "expect", 2), call("x", "Frame", "expect", 4, ', "stepId": "b"')]
    trace = read_trace(write_trace(tmp_path / "t.zip", test=runner, page=page))
    assert [each.method for each in trace.calls] == ["expect", "expect", "assert"]


@pytest.mark.parametrize("lines", [[], ["{"], ["[]"], ['{"type": "before"}']])
def test_what_is_no_trace_is_refused_with_the_way_to_make_one(tmp_path, lines):
    with pytest.raises(UserError, match="--tracing on"):
        read_trace(write_trace(tmp_path / "t.zip", trace=lines))


def test_an_archive_of_traces_is_refused_with_the_advice_to_unpack_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "artifact.zip", "w") as archive:
        archive.writestr("joins/trace.zip", "")
    with pytest.raises(UserError, match="Unpack it"):
        read_trace(tmp_path / "artifact.zip")
