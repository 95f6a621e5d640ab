"""`intently import` of traces that the real Playwright wrote."""

import json
import re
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
    for flow in (joins, looks):
        title = f"tests-test-team-py-test-{flow.__name__}-chromium"
        record(site, {project.root / f"results/{flow.__name__}/trace.zip": (title, flow)})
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


SORTING = """<button role=combobox>Newest</button><ul hidden><li role=option>Newest</ul>
<a href=/film style="display: block">A film
<img alt="Four stars" width=20 height=20 onmouseenter="votes.hidden = false"></a>
<p id=votes hidden>From 120 votes"""


def sorts(page):
    page.goto("/sorting")
    expect(page.get_by_role("listitem")).to_have_count(0)
    expect(page.get_by_role("link")).not_to_have_count(0)
    expect(page.get_by_role("button", name="Clear")).to_be_hidden()
    expect(page.get_by_role("img")).to_have_accessible_name("Four stars")
    page.get_by_role("img").hover()
    expect(page.locator("#votes")).to_be_visible()


def record(site, flows):
    """`flows` has a title and a function for each trace's path."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser())
        for path, (title, flow) in flows.items():
            context = browser.new_context(base_url=site.url)
            context.tracing.start(title=title)
            flow(context.new_page())
            context.tracing.stop(path=path)


def test_roles_names_and_a_hover_on_part_of_a_link_are_carried_over(project, site):
    site.pages["/sorting"] = SORTING
    project.settings(app={"url": site.url})
    record(site, {project.root / "trace.zip": ("Sorts", sorts)})
    assert project.intently("import", "trace.zip").code == 0

    additions = ("<ol><li>Oldest</ol>", "<button>Clear all</button>")
    for broken in (*(more + SORTING for more in additions), SORTING.replace("Four", "Five")):
        site.pages["/sorting"] = broken
        project.settings(app={"url": site.url}, timeout=0.5)
        assert project.intently("run").code == 1


def test_an_aria_snapshot_is_carried_over_with_its_element(project, site):
    snapshot = '- heading "The team" [level=1]\n- list:\n  - listitem: /Alice/'

    def lists(page):
        page.goto("/")
        expect(page.get_by_role("main")).to_match_aria_snapshot(snapshot)

    site.pages["/"] = f"<main>{TEAM}</main>"
    project.settings(app={"url": site.url}, timeout=2)
    record(site, {project.root / "trace.zip": ("Lists", lists)})
    assert project.intently("import", "trace.zip").code == 0
    text = (project.tests / "lists.yaml").read_text()
    step = yaml.safe_load(text)["steps"][1]
    assert step["aria"].strip() == snapshot and "aria: |\n" in text
    assert (step["element"], step["selector"]) == ("the main", "main")

    site.pages["/"] = f"<main>Nobody</main>{TEAM}"
    assert project.intently("run").code == 1


def resizes(page):
    page.set_viewport_size({"width": 900, "height": 700})
    page.goto("/teams/42/7?visit=0123456789abcdef")
    expect(page).to_have_url(re.compile("teams/42/"))
    page.set_viewport_size({"width": 400, "height": 700})


def test_an_id_that_was_asserted_is_kept_and_a_second_size_is_not_lost_silently(project, site):
    site.pages["/teams/42/7"] = TEAM
    project.settings(app={"url": site.url})
    record(site, {project.root / "trace.zip": ("Resizes", resizes)})
    assert project.intently("import", "trace.zip").code == 1
    test = yaml.safe_load((project.tests / "resizes.yaml").read_text())
    assert test["steps"][1]["url"] == "/teams/42/*?visit=*"
    assert test["browser"] == {"viewport": "900x700"} and "one viewport" in test["skip"]


def test_tests_of_one_title_get_a_file_each_and_a_retry_gets_none(project, site):
    site.pages["/"] = TEAM
    project.settings(app={"url": site.url})
    titles = ["a.ts:3 › Wide › Opens", "a.ts:3 › Wide › Opens", "a.ts:9 › Narrow › Opens"]
    flows = [(title, lambda page: page.goto("/")) for title in titles]
    record(site, {project.root / f"results/{n}.zip": flow for n, flow in enumerate(flows)})
    assert "2 of 3 traces" in project.intently("import", "results").output
    assert {file.stem for file in project.tests.glob("*.yaml")} == {"opens", "opens-2"}


@pytest.mark.parametrize(("answer", "passes"), [({"left": 3}, True), ({"left": 4}, False)])
def test_an_assertion_on_an_answer_needs_the_whole_answer_again(project, site, answer, passes):
    site.pages |= {"/": TEAM, "/stock": json.dumps(answer)}
    project.settings(app={"url": site.url})
    request = {"url": f"{site.url}/stock", "method": "POST"}
    end = {"type": "after", "callId": "b", "result": {"response": {"status": 200}}}
    sent = {"_monotonicTime": 2.5, "_apiRequest": True, "response": {"content": {"_sha1": "x"}}}
    page = [
        call("a", "Frame", "goto", 1, f', "params": {{"url": "{site.url}/"}}'),
        call("b", "APIRequestContext", "fetch", 2, f', "params": {json.dumps(request)}'),
        json.dumps(end),
    ]
    runner = [call("c", "Test", "expect", 3, ', "title": "toBeOK"'), call("d", "Test", "expect", 4)]
    with zipfile.ZipFile(write_trace(project.root / "t.zip", page=page, test=runner), "a") as trace:
        trace.writestr("page.network", json.dumps({"snapshot": sent}))
        trace.writestr("resources/x", '{"left": 3}')

    assert (project.intently("import", "t.zip").code == 0) == passes
    test = yaml.safe_load((project.tests / "t.yaml").read_text())
    assert ("skip" not in test) == passes
    assert test["steps"][1] == {"call": "POST /stock"} | ({"json": {"left": 3}} if passes else {})
    assert passes or [visit.path for visit in site.visits].count("/stock") == 1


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
