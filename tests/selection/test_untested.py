"""The changed lines that no test ran."""

import json
import sys

import pytest

from runner.coverage.sources import Usage
from triage.selection.untested import not_run

SETTINGS = f"""\
app:
  start: exec {sys.executable} server.py
coverage:
  env: {{COVERAGE_PROCESS_START: .coveragerc}}
  lcov: coverage combine -q && coverage lcov -q -o $INTENTLY_COVERAGE/lcov.info
"""
COVERAGERC = """\
[run]
include = ./*
data_file = ${INTENTLY_COVERAGE-.}/.coverage
parallel = true
sigterm = true
"""
SERVER = """\
import http.server, os

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        return super().do_GET()

http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
IN_SERVER = """\
        if self.path == "/old":
            return self.send_error(
                410, "Gone"
            )
        return"""
IN_PAGE = """\
  if (location.hash) {
    // Nobody comes here.
    return "Welcome back";
  }
  return"""


def test_a_check_lists_the_new_branches_that_its_tests_did_not_take(app):
    app.write(
        {
            "intently.yaml": SETTINGS,
            ".coveragerc": COVERAGERC,
            "server.py": SERVER,
            "index.html": "<script src=page.js></script><script>document.write(greet())</script>",
            "page.js": 'function greet() {\n  return "Hello";\n}\n',
            "tests/intent/greet.yaml": "steps: [open: /, {expect: It greets, text: Hello}]",
        }
    )
    app.learn()
    app.edit("server.py", "        return", IN_SERVER)
    app.edit("page.js", "  return", IN_PAGE)

    done = app.intently("check", "--base", "HEAD", "--json", app.path.parent / "result.json")

    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((app.path.parent / "result.json").read_text())["untested"] == [
        {"file": "page.js", "lines": [4]},
        {"file": "server.py", "lines": [6, 7]},
    ]


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (Usage(lines={1: 1, 2: 0, 5: 1}), [2, 3]),
        (Usage(lines={1: 1, 2: 1, 5: 0}), [5]),
        (Usage(lines={1: 1, 2: 0, 5: 0}, wholly=1), []),
        (Usage(), []),
    ],
)
def test_only_lines_that_are_known_not_to_have_run_are_listed(usage, expected):
    assert list(not_run("cart.rb", "if a\n  pay(\n    b\n  )\nship\n", usage)) == expected
