"""`intently map` on a real browser."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

SERVE = f"{sys.executable} -m http.server --bind 127.0.0.1 $PORT"
SETTINGS = f"app:\n  start: {SERVE}\n"


def clicks(button, text):
    return f"steps:\n  - open: /\n  - click: {button}\n  - expect: It is done\n    text: '{text}'\n"


def test_a_minified_vite_build_is_traced_to_its_typescript(app):
    """The sample is what Vite 8 built, in library mode, from bench/selection/notes."""
    shutil.copytree(Path(__file__).parent / "samples/vite", app.path.parent / "built")
    for path in app.path.parent.glob("built/assets/*.map"):
        written = json.loads(path.read_text())
        names = [source.removeprefix("../") for source in written["sources"]]
        app.write(dict(zip(names, written["sourcesContent"], strict=True)))
    (app.path.parent / "built/notes").write_text('[{"text": "Two words"}, {"text": "One"}]')
    for path in app.path.parent.glob("built/*"):
        os.utime(path, (0, 0))
    app.write(
        {
            "intently.yaml": f"app:\n  start: {SERVE} -d {app.path.parent / 'built'}\n",
            "tests/intent/sort.yaml": clicks("Sort", "1: One"),
            "tests/intent/count.yaml": clicks("Count words", "has 2 words"),
        }
    )

    assert app.learn() == ""

    assert app.selected_by("src/list.ts", "copy.sort", "copy.reverse") == {"sort"}
    assert app.selected_by("src/main.ts", "[role=status]", "p") == {"count"}
    assert app.selected_by("src/words.ts", "import type", "import") == {"count"}
    assert app.selected_by("src/list.ts", "index + 1", "index") == {"count", "sort"}
    assert app.selected_by("src/list.ts", "const MARK", "let MARK") == {"count", "sort"}
    app.edit("src/store.ts", "DELETE", "POST")
    (reason,) = app.selected().values()
    assert reason == "shows that src/store.ts still loads: no test runs the change"


def test_code_that_runs_out_of_the_profilers_sight_counts_as_run(app):
    page = """<script src="lib.js"></script><p id="out"></p>
        <button onclick="fetch('data.txt').then(r => r.text()).then(t => out.textContent = t)"
          >Plain</button>
        <button onclick="new Worker('worker.js').onmessage = e => out.textContent = e.data"
          >Worker</button>
        <button onclick="window.open('popup.html')">Pop-up</button>
        <button onclick="out.innerHTML = '<iframe src=frame.html></iframe>'">Frame</button>"""
    names = ("worker", "popup", "frame")
    uses = "<script src=lib.js></script><script>document.write(%s())</script>"
    app.write(
        {
            "intently.yaml": SETTINGS,
            "index.html": page,
            "lib.js": "".join(f"function {x}() {{\n  return 'In a {x}';\n}}\n" for x in names),
            "worker.js": "importScripts('lib.js'); postMessage(worker());",
            "data.txt": "Fetched",
            "popup.html": uses % "popup",
            "frame.html": uses % "frame",
            "tests/intent/plain.yaml": clicks("Plain", "Fetched"),
            "tests/intent/worker.yaml": clicks("Worker", "In a worker"),
            "tests/intent/popup.yaml": clicks("Pop-up", "In a popup"),
            "tests/intent/frame.yaml": clicks("Frame", "In a frame"),
        }
    )

    assert app.learn() == ""

    for name in names:
        selected = app.selected_by("lib.js", f"In a {name}", "Broken")
        assert name in selected
        assert "plain" not in selected
    assert app.selected_by("worker.js", "worker()", "") == {"worker"}
    assert app.selected_by("data.txt", "Fetched", "Changed") == {"plain"}


SHARING_SERVER = """\
import http.server, os

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/price":
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(open("money.js", "rb").read().split(b"'")[1])

http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def test_a_test_whose_answer_an_unmeasured_server_works_out_is_never_ruled_out(app):
    page = """<script src="money.js"></script><p id="out"></p>
        <button onclick="out.textContent = price()">Local</button>
        <button onclick="out.textContent = 'Hello'">Greet</button>
        <button onclick="fetch('price').then(r => r.text()).then(t => out.textContent = t)"
          >Remote</button>"""
    app.write(
        {
            "intently.yaml": f"app:\n  start: exec {sys.executable} server.py\n",
            "server.py": SHARING_SERVER,
            "index.html": page,
            "money.js": "function price() {\n  return 'Twelve';\n}\n",
            "tests/intent/local.yaml": clicks("Local", "Twelve"),
            "tests/intent/remote.yaml": clicks("Remote", "Twelve"),
            "tests/intent/greet.yaml": clicks("Greet", "Hello"),
        }
    )

    assert "works out its answer to GET /price" in app.learn()

    assert app.selected_by("money.js", "Twelve", "Eight") == {"local", "remote"}


GENERATING_SERVER = """\
import http.server, os

def price():
    return "Twelve"

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path not in ("/price", "/words.js"):
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        self.wfile.write((price() if self.path == "/price" else "var hello = 'Hello'").encode())

http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
MEASURED = """\
app:
  start: exec python server.py
coverage:
  env: {COVERAGE_PROCESS_START: .coveragerc}
  lcov: coverage combine -q && coverage lcov -q -o $INTENTLY_COVERAGE/lcov.info
"""


def test_a_generated_script_may_hold_any_script_but_none_of_the_servers_python(app):
    page = """<script src="words.js"></script><script src="show.js"></script><p id="out"></p>
        <button onclick="out.textContent = hello">Greet</button>
        <button onclick="fetch('price').then(r => r.text()).then(show)">Remote</button>"""
    app.write(
        {
            "intently.yaml": MEASURED,
            ".coveragerc": "[run]\ninclude = ./*\nparallel = true\nsigterm = true\n"
            "data_file = ${INTENTLY_COVERAGE}/.coverage\n",
            "server.py": GENERATING_SERVER,
            "index.html": page,
            "show.js": "function show(text) {\n  out.textContent = text;\n}\n",
            "tests/intent/remote.yaml": clicks("Remote", "Twelve"),
            "tests/intent/greet.yaml": clicks("Greet", "Hello"),
        }
    )

    assert "Any change to a script will select 2 of the tests" in app.learn()

    assert app.selected_by("server.py", "Twelve", "Eight") == {"remote"}
    assert app.selected_by("show.js", "= text", "= ''") == {"greet", "remote"}


def test_tests_that_fail_alone_are_never_ruled_out(app):
    app.write(
        {
            "intently.yaml": SETTINGS,
            "index.html": "Hello",
            "tests/intent/a-leaves.yaml": "steps: [run: touch $INTENTLY_DATA/left]",
            "tests/intent/b-needs.yaml": "steps: [run: test -e $INTENTLY_DATA/left]",
            "tests/intent/c-broken.yaml": "steps: [run: exit 1]",
            "tests/intent/d-opens.yaml": "steps: [open: /]",
            "tests/intent/e-apart.yaml": "steps: [run: exit 0]",
        }
    )

    warnings = app.learn()

    assert "c-broken.yaml will always be selected, since it fails on its own" in warnings
    assert "b-needs.yaml passes only after the tests before it" in warnings
    selected = app.selected_by("index.html", "Hello", "Goodbye")
    assert selected == {"a-leaves", "b-needs", "c-broken", "d-opens"}


def writes(source):
    record = rf"SF:{source}\nFN:1,f\nDA:1,1\nDA:2,0\nend_of_record\n"
    return f"printf '{record}' > $INTENTLY_COVERAGE/lcov.info"


def server(lcov):
    return {
        "intently.yaml": f"{SETTINGS}coverage:\n  lcov: |\n    {lcov}\n",
        "server.py": "def handle():\n    return 1\n",
        "tests/intent/a.yaml": "steps: [run: exit 0]",
        "tests/intent/b.yaml": "steps: [run: exit 0]",
    }


@pytest.mark.parametrize(
    ("lcov", "message"),
    [
        ("echo No data; exit 3", "`coverage.lcov` exited with status 3:\nNo data"),
        ("ln -s ../server.py $INTENTLY_COVERAGE/lcov.info", "did not write"),
        (writes("/srv/app/server.py"), "(the first is /srv/app/server.py)"),
    ],
)
def test_no_map_is_made_from_lcov_that_says_nothing(app, lcov, message):
    app.commit(server(lcov))
    done = app.intently("map")
    assert done.returncode == 1
    assert message in done.stderr
    assert not (app.path / ".intently/map.json").exists()


def test_a_server_that_never_writes_its_coverage_is_not_taken_for_idle(app):
    app.write(server(writes("server.py")))
    assert "must write its coverage when it gets SIGTERM" in app.learn()
    assert app.selected_by("server.py", "return 1", "return 2") == {"a", "b"}


def test_a_page_that_the_server_names_belongs_to_those_who_run_that_line(app):
    files = {
        "server.py": "HEADER = open('index.html').read()\n",
        "index.html": "Hello",
        "tests/intent/a.yaml": "steps: [open: /]",
    }
    app.write(server(writes("server.py")) | files)
    app.learn()
    assert app.selected_by("index.html", "Hello", "Goodbye") == {"a", "b"}


def test_an_app_that_does_not_start_gives_its_log(app):
    app.commit(server("true") | {"intently.yaml": "app:\n  start: echo No database; exit 1\n"})
    done = app.intently("map")
    assert done.returncode == 1
    assert "The app did not start" in done.stderr
    assert "No database" in done.stderr
