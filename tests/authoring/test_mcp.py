import re
import shutil
from pathlib import Path

import pytest
import yaml

from intently.authoring.walk import Draft
from intently.mcp.save_tool import _how_to_use
from runner.suite.project import load_project
from tests.support.processes import descendants
from tests.support.repo import GitRepo
from tests.support.site import Reply

pytestmark = pytest.mark.anyio

TEAM = """<title>Team</title><h1>The team</h1>
<label>Password <input type=password id=key></label>
<button onclick="said.textContent = 'Welcome, ' + key.value">Sign in</button>
<p id=said></p>
<table>
<tr><td>Alice<td><button onclick="this.closest('tr').remove()">Delete</button>
<tr><td>Bob<td><button onclick="this.closest('tr').remove()">Delete</button>
</table>
<button onclick="said.textContent = 'Dark'; fetch('/gone'); missing()">Theme</button>
<button style="width: 30px; height: 30px"><i class="icon-gear"></i></button>
"""
SECRET = "plum-Tree-41"


def files_of(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


async def test_from_an_empty_folder_to_a_test_that_passes_frozen(project, connect):
    shutil.rmtree(project.root)
    project.root.mkdir()
    async with connect(project.root, KEY=SECRET) as agent:
        assert "intently init" in await agent.refused("start")
        project.write("index.html", TEAM)
        assert project.intently("init").code == 0
        before = files_of(project.root)

        page = await agent("start")
        bobs = re.search(r'row "Bob": (e\d+) button "Delete"', page)[1]
        assert 'button (no name: say "the gear icon")' in page
        await agent.step({"fill": "Password", "with": "${secrets.KEY}"}, {"click": "Sign in"})
        row = await agent("look", **{"in": "Bob"})
        assert bobs in row and "Alice" not in row
        assert "several elements" in await agent.step({"click": "Delete"})
        assert "ok 4. click: Delete | in: Bob" in await agent.step({"click": "bin", "ref": bobs})
        assert "no longer on the page" in await agent.refused(
            "step", steps=[{"click": "", "ref": bobs}]
        )
        assert "there before" in await agent.step({"expect": "Alice stays", "text": "Alice"})
        await agent.step({"expect": "Bob left", "text": f"Welcome, {SECRET}", "no_text": "Bob"})
        answer = await agent.step(
            {"do": "Go dark", "steps": [{"click": "Theme"}]}, {"expect": "Dark", "text": "Dark"}
        )
        assert "The page threw: ReferenceError" in answer
        assert "GET /gone → 404" in await agent("look", at="network")
        assert "GET /gone" in await agent("look", at="log")
        assert "missing is not defined" in await agent("look", at="console")
        assert await agent("look", at="screenshot") == "image/jpeg"
        assert "Saved tests/intent/bob-leaves.yaml" in await agent(
            "save", name="Bob leaves", drop=[5]
        )
        assert (await agent("lint")).startswith("2 valid, 0 errors")

    assert SECRET not in agent.heard and "Welcome, [secret]" in agent.heard
    assert files_of(project.root) - before == {
        "tests/intent/bob-leaves.yaml",
        "tests/intent/bob-leaves.lock.json",
    }
    text = (project.tests / "bob-leaves.yaml").read_text()
    assert text.startswith("# yaml-language-server: $schema=.schemas/test.json\n")
    assert "text: Welcome, ${secrets.KEY}" in text and "Alice" not in text
    assert project.lock("bob-leaves")["do: Go dark"] == {"actions": [{"click": "Theme"}]}
    done = project.intently("run", "--frozen", env={"KEY": SECRET})
    assert done.statuses == {"bob-leaves": "passed", "first-page": "passed"}


async def test_nothing_unproven_or_out_of_place_is_saved(project, site, connect, tmp_path):
    site.pages["/"] = "<p>First visit</p>"
    project.settings(app={"url": site.url})
    (project.tests / "link").symlink_to(tmp_path)
    project.test("old", "steps:\n- open: /\n- expect: It greets\n  text: Hello\n")
    before = files_of(project.root)
    async with connect(project.root) as agent:
        assert "Call `start`" in await agent.refused("look")
        assert "Did you mean `login`" in await agent.refused("start", logn="ada")
        await agent("start")
        for step, why in [
            ({"clik": "Go"}, "Did you mean `click`"),
            ({"run": "touch made"}, "runs no command"),
            ({"if": "So", "text": "First", "steps": [{"run": "touch made"}]}, "runs no command"),
            ({"expect": "It looks fine"}, "exact key"),
            ({"click": "${nothing}"}, "unknown variable"),
            ({"click": "Go", "ref": "e99"}, "no control has"),
        ]:
            assert why in await agent.refused("step", steps=[step])
        assert "checks nothing" in await agent.refused("save", name="A")
        await agent.step({"expect": "It is new", "text": "First visit"})
        for file in ("../../escaped", "link/escaped", str(tmp_path / "escaped")):
            assert "outside tests/intent/" in await agent.refused("save", name="A", test=file)
            assert "outside tests/intent/" in await agent.refused("run", test=[file])
        assert "exists" in await agent.refused("save", name="A", test="old")
        assert "would take from" in await agent.refused("save", name="A", test="old", replace=True)

        site.pages["/"] = "<p>Second visit</p>"
        assert "NOT SAVED" in await agent("save", name="A")
        lucky = iter(["First"])  # the probe for a ready app has no user agent
        site.pages["/"] = lambda v: (
            f"{next(lucky, 'Later') if 'user-agent' in v.headers else ''} visit"
        )
        assert "The replay before passed" in await agent("save", name="A")
        assert files_of(project.root) == before
        mended = [{"expect": "So", "text": "visit"}, {"expect": "Home", "url": "/"}]
        assert "3 steps passed" in await agent("save", name="A", swap={2: mended})


async def test_a_failing_test_stops_with_its_page_open(project, site, connect):
    site.pages["/in"] = Reply("<p>Hello</p>", headers={"Set-Cookie": "who=ada"})
    site.pages["/"] = lambda visit: (
        f"<p>{visit.headers.get('cookie')}</p><button onclick=\"this.after('Paid')\">Buy</button>"
    )
    project.settings(app={"url": site.url}, logins={"ada": "_in.yaml"})
    project.test("_in", "steps:\n- open: /in\n")
    project.test(
        "pay", "login: ada\nsteps:\n- open: /\n- click: Pay\n- expect: Done\n  text: Paid\n"
    )
    async with connect(project.root) as agent:
        assert "FAILED tests/intent/pay.yaml" in await agent("run", test="pay")
        assert "Stopped before tests/intent/pay.yaml:4" in await agent("start", test="pay", line=4)
        stopped = await agent("start", test="pay")
        assert "pay.yaml:4  click: Pay" in stopped and "who=ada" in stopped
        await agent.step({"click": "Buy"}, {"expect": "Done", "text": "Paid"})
        assert "Saved tests/intent/pay.yaml" in await agent("save", name="Ada pays", replace=True)
    assert "login: ada" in (project.tests / "pay.yaml").read_text()
    assert list(project.lock("pay")) == ["click: Buy"]


async def test_gaps_refuses_to_measure_an_app_that_is_not_ours(project, site, connect):
    project.settings(app={"url": site.url}, coverage={"start": "exit 1"})
    project.test("home", "steps: [open: /]")
    async with connect(project.root) as agent:
        assert "Set `app.start`" in await agent.refused("gaps")


async def test_gaps_and_check_judge_the_working_tree(tmp_path, connect):
    script = "function used() {\n  return 1;\n}\nfunction idle() {\n  return 2;\n}\nused();\n"
    repo = GitRepo(tmp_path / "site")
    repo.commit(
        {
            "intently.yaml": "app:\n  start: python3 -m http.server $PORT --bind 127.0.0.1\n",
            "index.html": "<script src=app.js></script><a href=/>Home</a> <a href=/help/7>Help",
            "app.js": script,
            "tests/intent/home.yaml": "steps:\n- open: /\n- expect: It opens\n  text: Home\n",
        },
        "Start",
    )
    (repo.path / "app.js").write_text(script.replace("return", "return -"))
    (repo.path / "new.html").write_text("New")
    async with connect(repo.path) as agent:
        assert (await agent("gaps", base="HEAD")).splitlines()[1:7] == [
            "Pages that are linked to, and that no test opens:",
            '  /help/*  "Help"',
            "Changed functions that no test runs:",
            "  app.js:5-5",
            "Changed files that no test was seen to load:",
            "  new.html",
        ]
        assert (await agent("check", base="HEAD")).startswith("1 passed")
        await agent("start")
        (app,) = descendants(running=["-m", "http.server"])
    app.wait(30)  # hanging up stops it
    assert not (repo.path / ".intently").exists()


async def test_every_data_row_must_pass_before_a_walk_is_saved(project, site, connect):
    site.pages |= {"/1": "One", "/2": "Not two"}
    project.settings(app={"url": site.url})
    rows = [{"n": 1, "word": "One"}, {"n": 2, "word": "Second"}]
    async with connect(project.root) as agent:
        await agent("start", path="/${n}", data=rows)
        await agent.step({"expect": "It is spelt", "text": "${word}", "timeout": 0.5})
        assert 'NOT SAVED: "Numbers [2: 2]" failed' in await agent("save", name="Numbers")
        site.pages["/2"] = "Second"
        assert "each of 2 rows" in await agent("save", name="Numbers", tags=["smoke"])
    saved = yaml.safe_load((project.tests / "numbers.yaml").read_text())
    assert (saved["data"], saved["tags"]) == (rows, ["smoke"])


def test_a_flow_that_was_walked_signed_in_tells_its_users_to_sign_in(project):
    project.settings(app={"url": "http://localhost:1"})
    flow = Draft("tests/intent/_users.yaml", {"login": "ada"})
    assert "with `login: ada`" in _how_to_use(load_project(project.root), flow)


async def test_a_walk_reads_mail_as_another_user_before_any_test_does(project, connect):
    shop = Path(__file__).parents[2] / "examples/shop"
    left_out = shutil.ignore_patterns(".intently")
    shutil.copytree(shop, project.root, dirs_exist_ok=True, ignore=left_out)
    start = "SMTP_PORT=$(printenv | sed -n 's/.*_SMTP_PORT=//p') python3 serve.py --port $PORT"
    project.settings(
        app={"reset": "python3 seed.py", "start": start},
        vars={"password": "oolong-every-day"},
        logins={"ada": "_sign-in-as-ada.yaml"},
    )
    async with connect(project.root) as agent:
        await agent("start", path="/invite", login="ada")
        answer = await agent.step({"fill": "Email", "with": "g@example.com"}, {"press": "Enter"})
        assert 'The app sent mail to g@example.com: "Ada invites you to Steep"' in answer
        page = await agent.step({"user": "grace"}, {"mail": "it", "to": "g@example.com"})
        link = re.search(r'(e\d+) link "Accept the invitation"', page)[1]
        page = await agent.step({"click": "", "ref": link}, {"clock": "+1d"})
        assert 'Page: /accept?token=[secret] "Join' in page
        assert "g@example.com" in await agent("look", at="sent")
