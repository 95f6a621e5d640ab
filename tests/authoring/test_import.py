import json

import pytest
import yaml

from intently.authoring.recording import read_recording
from runner.errors import UserError

FORM = """<title>Join</title><form action=/team method=post>
<label>Email <input id=email></label> <label>Password <input id=key type=password></label>
<label>Plan <select id=plan><option value=f>Free<option value=p>Pro</select></label>
<label><input id=terms type=checkbox> I agree</label><button>Join</button></form>"""
ROW = """<li><b>{}</b>
<button onclick="confirm('Sure?') && this.parentNode.remove()"><i>Delete</i></button>"""
TEAM = f"<title>Team</title><h1>The team</h1><ul>{ROW.format('Alice')}{ROW.format('Bob')}</ul>"
THEN = "https://staging.example.com"


def on(kind, *selectors, **more):
    return {"type": kind, "selectors": [[selector] for selector in selectors], **more}


def key(name, **more):
    return {"type": "keyDown", "key": name, **more}, {"type": "keyUp", "key": name}


def imported(project, site, steps):
    site.pages |= {"/join": FORM, "/team": TEAM}
    project.settings(app={"url": site.url})
    project.write("r.json", json.dumps({"title": "Ada joins", "steps": steps}).encode("utf-16"))
    done = project.intently("import", "r.json")
    return done, (project.tests / "ada-joins.yaml").read_text()


def test_a_recording_becomes_steps_in_words(project, site):
    arrival = [{"type": "navigation", "url": f"{THEN}/team", "title": "Team"}]
    done, text = imported(
        project,
        site,
        [
            {"type": "setViewport", "width": 1000, "height": 700},
            {"type": "navigate", "url": f"{THEN}/join"},
            on("click", "#email"),
            on("change", "#email", value="ada"),
            *key("Backspace"),
            on("change", "#email", value="ada${x}@example.com"),
            on("click", "xpath///select"),
            on("change", "xpath///select", value="p"),
            on("click", "pierce/#terms"),
            on("change", "aria/Password", "#old", "text/Fig-", value="Fig-"),
            *key("Shift"),
            on("change", "aria/Password", "#old", value="Fig-Leaf-77"),
            *key("Enter", assertedEvents=arrival),
            {"type": "waitForExpression", "expression": "window.ready"},
            on("click", "li:nth-of-type(2) i"),
            on("waitForElement", "h1"),
        ],
    )
    assert done.code == 0, done.output
    assert yaml.safe_load(text) == {
        "name": "Ada joins",
        "browser": {"viewport": "1000x700"},
        "steps": [
            {"open": "/join"},
            {"fill": "Email", "with": "ada$${x}@example.com"},
            {"select": "Plan", "option": "Pro"},
            {"check": "I agree"},
            {"fill": "Password", "with": "${secrets.PASSWORD}"},
            {"press": "Enter"},
            {"expect": "The page is Team", "url": "/team", "title": "Team"},
            {"click": "Delete", "in": "Bob", "dialog": "accept"},
            {"expect": "The page says: The team", "text": "The team"},
        ],
    }
    for told in (text, done.output):
        assert "step 17 (waitForExpression) is left out" in told and "Fig-" not in told
    assert "click: Delete (in: Bob)" in project.lock("ada-joins")
    assert "exists" in project.intently("import", "r.json").output


def test_another_element_at_the_recorded_path_is_not_clicked(project, site):
    steps = [{"type": "navigate", "url": f"{THEN}/join"}, on("click", "aria/Cancel", "button")]
    done, text = imported(project, site, [*steps, on("click", "aria/Next")])
    assert done.code == 1 and site.writes == []
    assert 'stopped at step 2 (click "Cancel")' in yaml.safe_load(text)["skip"]
    assert 'step 3 (click "Next") was not reached' in done.output


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("const puppeteer = require('puppeteer')", "r.json:1: this is not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "not a JSON object"),
        ('{"steps": [{"type": "click", "selectors": 3}]}', "steps.1.selectors"),
    ],
    ids=["script", "deep", "list", "field"],
)
def test_what_is_no_recording_is_refused(tmp_path, content, why):
    (tmp_path / "r.json").write_text(content)
    with pytest.raises(UserError, match=why):
        read_recording(tmp_path / "r.json")
