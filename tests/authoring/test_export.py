import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.site import Reply

SHOP = Path(__file__).parents[2] / "examples/shop"
WITHOUT_US = """import sys, pytest
sys.modules.update(intently=None, runner=None, triage=None)
sys.exit(pytest.main(["tests/exported", "-q", "-rA", "--tb=short"]))"""

PAGE = """<title>Desk</title><p>Order 42.</p><p id=said></p>
<iframe srcdoc="<label>Note <input></label>"></iframe>
<ul><li>A <button onclick="this.parentNode.remove()">Drop</button></ul>
<label>Photo <input type=file onchange="said.append(this.files[0].name)"></label>
<button onclick="fetch('/api/a').then(r => said.append(' got ' + r.status));
  alert('Asked')">Ask</button>
<a href="data:text/plain,total 7" download=sum.txt>Sum</a>"""
EVERY_VERB = """
    tags: [skip]
    browser: {locale: de-DE}
    data: [{class: "it's {a}"}, {class: "${unique}"}]
    steps:
      - mock: GET /api/a
        status: 503
      - open: /?q=${class}
      - use: _note.yaml
        with: {app: "${class} ${secrets.KEY}"}
      - remember: The order
        text: Order *
        as: id
      - run: echo ${id} ${class}
        text: 42 ${class}
      - while: There are rows
        element: the Drop button
        steps: [click: Drop]
      - if: The note is there
        field: Note
        value: ${class} ${secrets.KEY}
        steps: [{upload: Photo, file: a.txt}]
      - click: Ask
        dialog: accept
      - expect: It all shows
        title: De*
        url: /
        text: a.txt got 503
        dialog_text: Asked
        element: Drop
        count: 0
      - click: Sum
      - expect: It adds up
        download: "*.txt"
        text: total 7
    teardown:
      - call: DELETE /api/${id}
        json: {ok: true, id: "${id}"}
"""


def outcomes(root, **env):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_US],
        cwd=root,
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    found = re.findall(r"(?m)^(PASSED|FAILED|ERROR|SKIPPED) .*?exported/test_(\w+)", done.stdout)
    return sorted((name, outcome) for outcome, name in found), done.stdout


def test_the_example_passes_under_pytest_without_us(project):
    shutil.copytree(SHOP, project.root, dirs_exist_ok=True)
    done = project.intently("export")
    assert done.code == 0, done.output
    assert "may need a locator of your own, since `within`" in done.output
    assert re.search(r"(?m)^  tests/intent/cart.yaml:\d+  click: Add to cart", done.output)
    assert "open: /" not in done.output
    found, output = outcomes(project.root)
    assert [outcome for _, outcome in found] == ["PASSED"] * 8, output
    assert "never overwritten" in project.intently("export").output


def test_steps_keep_their_meaning_and_the_rest_is_named(project, site):
    site.pages |= {"/pr-7/": PAGE, "/pr-7/api/42": Reply({"ok": True, "id": 42})}
    project.settings(app={"url": f"{site.url}/pr-7/"})
    project.write("tests/intent/a.txt", "A")
    project.test("all", EVERY_VERB)
    project.test(
        "_note",
        """
        params: [app]
        steps:
          - {fill: Note, with: "${app}"}
          - {expect: It is typed, field: Note, value: "${app}"}
        """,
    )
    assert project.intently("run", env={"KEY": "hush"}).statuses == {"all": "passed"}
    project.test("part", "steps: [open: /, {expect: Part of a number, text: Order 4}]")
    project.test("present", "steps: [open: /, {expect: It is gone, no_text: Order}]")
    project.test("typed", "steps: [{call: GET /api/42, json: {ok: 'true'}}]")
    project.test("judged", "steps: [open: /, expect: It looks tidy]")
    project.test("unlocked", "steps: [open: /, click: Ask]")

    done = project.intently("export")
    assert done.code == 1 and "Exported 4 of 6" in done.output
    assert "judged.yaml:1: expect: It looks tidy: a model judges it" in done.output
    assert "unlocked.yaml:1: click: Ask: it is not locked yet" in done.output
    assert "may need a locator" not in done.output
    site.visits.clear()
    found, output = outcomes(project.root, KEY="hush")
    assert found == [
        *[("all", "PASSED")] * 2,
        ("judged", "SKIPPED"),
        ("part", "FAILED"),
        ("present", "FAILED"),
        ("typed", "FAILED"),
        ("unlocked", "SKIPPED"),
    ], output
    assert site.writes == ["DELETE /pr-7/api/42"] * 2


def test_an_edited_lock_brings_no_secret_into_the_export(project):
    project.test("note", "steps: [open: /, do: Leave a note, {expect: It is left, text: Thanks}]")
    lock = {"do: Leave a note": {"actions": [{"press": "${secrets.KEY}"}]}}
    project.write("tests/intent/note.lock.json", json.dumps({"version": 1, "steps": lock}))
    done = project.intently("export")
    assert done.code == 1 and "its lock is damaged" in done.output
    assert "KEY" not in (project.root / "tests/exported/test_note.py").read_text()
