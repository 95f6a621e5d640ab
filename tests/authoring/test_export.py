import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.site import Reply

SHOP = Path(__file__).parents[2] / "examples/shop"
WITHOUT_US = """import sys, pytest
sys.modules.update(intently=None, runner=None, triage=None)
sys.exit(pytest.main(["tests/exported", "-q", "-rA", "--tb=short", "-k", sys.argv[1]]))"""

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
      - clock: +1m
      - script: It is a desk
        js: document.title
        json: Desk
      - expect: The link is there
        element: the Sum link
        shows: Sum
        attribute: {download: "*.txt"}
        aria: |
          - link "Sum"
      - click: Sum
      - expect: It adds up
        download: "*.txt"
        text: total 7
    teardown:
      - call: DELETE /api/${id}
        json: {ok: true, id: "${id}"}
"""


def outcomes(root, names):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_US, names],
        cwd=root,
        capture_output=True,
        text=True,
        timeout=300,
    )
    found = re.findall(r"(?m)^(PASSED|FAILED|ERROR|SKIPPED) .*?exported/test_(\w+)", done.stdout)
    return sorted((name, outcome) for outcome, name in found), done.stdout


def test_the_example_is_exported_with_playwrights_locators(project):
    shutil.copytree(SHOP, project.root, dirs_exist_ok=True)
    done = project.intently("export", "tests/intent/checkout.yaml", "tests/intent/cart.yaml")
    assert done.code == 0, done.output
    assert "Exported 2 of 2 tests, of which 2 passed" in done.output
    code = (project.root / "tests/exported/test_checkout.py").read_text()
    assert 'app.act().get_by_role("button", name="Place order").click()' in code
    assert '.filter(has_text="Earl Grey").get_by_role("button", name="Add to cart")' in code
    assert ".filter(has_text=v.unique))" in code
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
    site.pages |= {"/pr-7/now": "Order 4", "/pr-7/api/now": Reply({"ok": "true"})}
    project.test("part", "steps: [open: /now, {expect: A whole number, text: Order 4}]")
    project.test("absent", "steps: [open: /now, {expect: It is gone, no_text: Error}]")
    project.test("typed", "steps: [{call: GET /api/now, json: {ok: 'true'}}]")
    project.test("judged", "steps: [open: /, expect: It looks tidy]")
    project.test("listed", "steps: [open: /, {expect: One row, items: [A]}]")
    project.test("red", "steps: [{call: GET /gone, timeout: 0.1}]")
    once = iter(["First"])
    site.pages["/pr-7/once"] = lambda _: next(once, "Again")
    project.test("once", "steps: [open: /once, {expect: It is new, text: First, timeout: 1}]")

    done = project.intently("export", env={"KEY": "hush"})
    assert done.code == 1 and "Exported 5 of 8 tests, of which 4 passed" in done.output, done.output
    assert "judged.yaml:1: expect: It looks tidy: a model judges it" in done.output
    assert "listed.yaml:1: expect: One row: the exported helpers have no `items`" in done.output
    assert "red.yaml:1: it fails: GET /pr-7/gone got 404" in done.output
    assert re.search(r'once.yaml\n  \S*test_once.py:\d+: app.sees\("First"\)', done.output)
    assert "hush" not in "".join(f.read_text() for f in project.root.glob("tests/exported/*.py"))

    site.pages |= {"/pr-7/now": "Order 42 Error", "/pr-7/api/now": Reply({"ok": True})}
    settings = project.root / "tests/exported/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"timeout": 0.3}))
    found, output = outcomes(project.root, "part or absent or typed or judged")
    assert found == [
        ("absent", "FAILED"),
        ("judged", "SKIPPED"),
        ("part", "FAILED"),
        ("typed", "FAILED"),
    ], output


def test_an_edited_lock_brings_no_secret_into_the_export(project, site):
    site.pages["/"] = "Notes"
    project.settings(app={"url": site.url})
    project.test("note", "steps: [open: /, do: Leave a note, {expect: It is left, text: Thanks}]")
    lock = {"do: Leave a note": {"actions": [{"press": "${secrets.KEY}"}]}}
    project.write("tests/intent/note.lock.json", json.dumps({"version": 1, "steps": lock}))
    done = project.intently("export")
    assert done.code == 1 and "its lock is damaged" in done.output
    assert "KEY" not in (project.root / "tests/exported/test_note.py").read_text()
