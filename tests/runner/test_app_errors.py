"""Which requests and errors are the app's own, and what they do to a run."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.browser.errors import fingerprint, is_own_exception
from runner.requests import is_own
from tests.support.site import Reply


@pytest.mark.parametrize(
    ("url", "app", "own"),
    [
        ("http://127.0.0.1:4000/api", "http://localhost:3000", True),
        ("ws://[::1]:4000/live", "http://shop.localhost:3000", True),
        ("https://api.shop.co.uk/", "https://www.shop.co.uk", True),
        ("https://api.shop.test/", "https://shop.test", True),
        ("blob:https://a.vercel.app/1", "https://a.vercel.app", True),
        ("https://b.vercel.app/", "https://a.vercel.app", False),
        ("https://bank.co.uk/", "https://shop.co.uk", False),
        ("http://192.168.0.5/", "http://10.0.0.5", False),
        ("https://stats.example/", "http://localhost:3000", False),
        ("http://[broken/", "http://localhost:3000", False),
    ],
)
def test_a_request_is_the_apps_if_it_goes_to_the_same_site(url, app, own):
    assert is_own(url, app) == own


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("No http://localhost:31/a-BxKqWzLm.js", "No http://localhost:4/a-Dp_3-xYz.js", True),
        ("TypeError: e.map is not a function", "TypeError: Zt.map is not a function", True),
        ("GET /orders/17 answered 500", "GET /orders/9f2c answered 502", True),
        ("TypeError: e.map is not a function", "TypeError: e.sort is not a function", False),
        ("null (reading 'x')", "null (reading 'y')", False),
        ("GET /orders answered 500", "POST /orders answered 500", False),
    ],
)
def test_errors_compare_despite_what_a_build_changes(one, other, same):
    assert (fingerprint(one) == fingerprint(other)) == same


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 65535), st.uuids(), st.integers(0))
def test_no_port_id_or_line_reaches_a_fingerprint(port, uuid, line):
    text = f"Error: order {uuid} at http://localhost:{port}/app.js:{line}"
    assert fingerprint(text) == "Error: order # at #/app.js:#"


@pytest.mark.parametrize(
    ("stack", "thrown_at", "own"),
    [
        ("E\n    at f (https://cdn.example/a.js:1:2)\n    at http://localhost:1/:3:4", "", True),
        ("E: http://localhost:1/:3:4\n    at https://ads.example/a.js:1:2", "", False),
        ("f@https://ads.example/a.js:1:2", "", False),
        ("no stack", "https://ads.example/a.js", False),
        ("no stack", "", True),
    ],
)
def test_an_exception_is_the_apps_if_its_script_is_in_the_stack(stack, thrown_at, own):
    assert is_own_exception(stack, thrown_at, "http://localhost:1") == own


def test_a_green_run_names_each_error_however_full_the_console_is(play):
    play.site.pages["/api/stats"] = Reply("", 500)
    test = play.passes(
        """<script>for (let n = 0; n < 700; n++) console.error(n)</script><script>null.x</script>
        <script>Promise.reject("no stock"); fetch("/api/stats").then(() => say("Up"))</script>""",
        "expect: It is up, text: Up",
    )
    warnings = "\n".join(test.attempts[0].warnings)
    for said in ("threw TypeError: Cannot read", "no stock", "GET /api/stats answered 500"):
        assert said in warnings


def test_with_errors_fail_an_exception_just_after_the_last_step_fails(play):
    play.page("""<button onclick="say('Saved'); setTimeout(() => null.x, 50)">Save</button>""")
    play.steps(["click: Save", "expect: It is saved, text: Saved"], head="errors: fail")
    failure = play.run().failure
    assert failure.kind == "error" and "TypeError" in failure.message


def test_mocked_answers_and_third_parties_are_not_the_apps_errors(play):
    play.settings["errors"] = "fail"
    script = "data:text/javascript," + "null.x%0A//%23 sourceURL=https://ads.example/ad.js"
    test = play.passes(
        f"""<script src="{script}"></script>
        <button onclick="fetch('/api/list').then(r => say(r.status))">Load</button>""",
        "mock: GET /api/list, status: 503",
        "click: Load",
        "expect: It is refused, text: '503'",
    )
    [attempt] = test.attempts
    assert attempt.errors == [] and any(line.level == "exception" for line in attempt.console)


def test_an_app_that_dies_fails_a_test_whose_checks_pass(play):
    play.project.write("index.html", "<p>Up")
    serve = f"{sys.executable} -m http.server --bind 127.0.0.1 $PORT"
    play.settings = {"app": {"start": f"echo $$ > pid; exec {serve}"}}
    kill = "kill $(cat pid); while kill -0 $(cat pid); do sleep 0.05; done"
    play.steps([f"run: '{kill}'", "expect: It is still shown, text: Up"])
    failure = play.run().failure
    assert failure.kind == "error" and "died" in failure.message
