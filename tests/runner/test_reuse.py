"""Logins, flows, variables, rows, conditions, loops, teardown, and checks behind the page."""

import subprocess
import threading

from hypothesis import given, settings
from hypothesis import strategies as st

from runner.suite.variables import Variables
from tests.support.site import Reply, Site


def test_a_login_runs_once_and_its_session_is_written_nowhere(play):
    cookie = "sid=0f8d2c1b9a7e6f5d4c3b"
    play.site.pages["/api/login"] = Reply({}, headers={"Set-Cookie": f"{cookie}; Path=/"})
    play.site.pages["/"] = lambda visit: (
        "Hello Ada" if visit.headers.get("cookie") == cookie else "Who?"
    )
    play.page("<button onclick=\"send('POST', '/api/login')\">Sign in</button>", "/login")
    play.project.test("_ada", "steps:\n  - open: /login\n  - click: Sign in\n")
    play.settings |= {"logins": {"ada": "_ada.yaml"}, "workers": 3}
    for name in "abc":
        play.steps(["expect: greeted, text: Hello Ada"], name, "login: ada")
    play.steps(["expect: not greeted, text: 'Who?'"], "stranger")
    assert {test.status for test in play.run_all()} == {"passed"}
    assert play.site.writes == ["POST /api/login"]
    assert list(play.project.lock("_ada")) == ["click: Sign in"]
    written = [path.read_bytes() for path in play.project.root.rglob("*") if path.is_file()]
    assert not any(
        cookie[4:].encode() in data for data in [*written, play.result.model_dump_json().encode()]
    )


def test_a_login_that_fails_is_tried_once_and_fails_each_of_its_tests(play):
    play.page("<p>Closed</p>")
    play.project.test("_ada", "steps:\n  - open: /\n  - click: Sign in\n")
    play.settings["logins"] = {"ada": "_ada.yaml"}
    for name in "ab":
        play.steps(["expect: x, text: Closed"], name, "login: ada")
    places = [(test.failure.file, test.failure.line) for test in play.run_all(timeout=0.4)]
    assert places == [("tests/intent/_ada.yaml", 3)] * 2
    assert [visit.path for visit in play.site.visits].count("/") == 2  # one is the readiness probe


def test_flows_variables_rows_and_remembered_values(play):
    play.page(
        """<input placeholder=Item id=item>
        <button onclick="say(`Order A-${item.value.length} for ${item.value}.`)">Order</button>"""
    )
    flow = """
        params: [item]
        steps:
          - {fill: Item, with: "${item}"}
          - click: Order
          - {remember: its number, as: number, text: Order * for}
    """
    play.project.test("_order", flow)
    play.settings["vars"] = {"kind": "green"}
    head = (
        "vars: {item: '${kind} ${tea}'}\ndata: [{tea: sencha, code: "
        "A-12}, {tea: matcha tea, code: A-16}]"
    )
    steps = [
        "use: _order.yaml, with: {item: '${item}'}",
        "expect: x, text: '${number} for green ${tea}'",
        "expect: x, text: 'Order ${code}'",
    ]
    play.steps(steps, head=head)
    assert [(test.name, test.status) for test in play.run_all()] == [
        ("story [1: sencha]", "passed"),
        ("story [2: matcha tea]", "passed"),
    ]


PAGES = """<script>let page = 1</script>
    <button onclick="say('Page ' + ++page); this.hidden = page == 4">More</button>"""


def test_conditions_and_loops(play):
    play.passes(
        PAGES,
        "if: a tour shows, text: Take the tour, steps: [click: Skip]",
        "while: there is more, element: More, steps: [click: More]",
        "if: it is the end, text: Page 4, steps: [{expect: x, element: More, state: hidden}]",
    )
    assert len(play.result.tests[0].attempts[0].steps) == 11


def test_a_loop_that_needs_more_rounds_than_allowed_fails(play):
    play.page(PAGES)
    play.steps(["while: there is more, element: More, max: 2, steps: [click: More]"])
    assert play.run().failure.message == "It still holds after 2 rounds"


def test_teardown_runs_after_a_failure_and_does_not_hide_it(play):
    play.page("<p>Empty</p>")
    play.steps(["expect: x, text: Full"], head="teardown: [click: Nothing, call: DELETE /api/cart]")
    test = play.run(timeout=0.4)
    assert test.failure.expected == "Full"
    assert play.site.writes == ["DELETE /api/cart"]


def test_a_skipped_test_is_not_run_and_not_passed(play):
    play.steps([], head="skip: The shop is closed")
    test = play.run()
    assert (test.status, test.skip_reason, play.site.visits) == (
        "skipped",
        "The shop is closed",
        [],
    )
    assert play.result.headline() == "1 skipped"


def test_workers_overlap_but_never_with_a_test_that_runs_alone(play):
    pair, order = threading.Barrier(2, timeout=60), []
    play.site.pages["/api/pair"] = lambda visit: (pair.wait(), order.append("pair"), "")[-1]
    play.site.pages["/api/alone"] = lambda visit: (order.append("alone"), "")[-1]
    play.page("")
    play.settings["workers"] = 3
    for name in "abde":
        play.steps(["call: POST /api/pair"], name)
    play.steps(["call: POST /api/alone"] * 3, "c", "alone: true")
    assert {test.status for test in play.run_all()} == {"passed"}
    assert order == ["pair"] * 2 + ["alone"] * 3 + ["pair"] * 2


def test_headers_go_to_the_app_and_not_along_a_redirect_to_another_site(play, monkeypatch):
    monkeypatch.setenv("BYPASS", "let-me-in")
    play.settings["app"]["headers"] = {"X-Bypass": "${secrets.BYPASS}"}
    with Site() as other:
        other.pages["/there"] = "Elsewhere"
        play.site.pages["/hop"] = Reply("", 302, {"Location": "/away"})
        play.site.pages["/away"] = Reply("", 302, {"Location": f"{other.url}/there"})
        html = f"<img src={other.url}/logo.png><a href=/hop>Leave</a>"
        play.passes(html, "call: GET /api/me", "click: Leave", "expect: x, text: Elsewhere")
    assert {visit.headers.get("x-bypass") for visit in play.site.visits} == {"let-me-in"}
    assert {visit.headers.get("x-bypass") for visit in other.visits} == {None}


def test_call_uses_the_pages_session_and_checks_the_answer(play):
    play.site.pages["/api/orders"] = Reply({"orders": [{"id": 7, "paid": True}], "next": None}, 201)
    html = """<script>document.cookie = "sid=1";
    fetch("/api/me", {headers: {Authorization: "Bearer t"}})</script>"""
    play.passes(
        html,
        (
            "call: POST /api/orders, body: {count: 2, code: 007}, "
            "status: 201, json: {orders: [paid: true]}"
        ),
    )
    call = play.site.visits[-1]
    assert (call.headers["cookie"], call.headers["authorization"]) == ("sid=1", "Bearer t")
    assert call.body == '{"count": 2, "code": "007"}'


def test_a_page_that_says_saved_when_nothing_was_is_caught(play):
    play.site.pages["/api/note"] = Reply({"text": ""})
    html = "<button onclick=\"say('Saved')\">Save</button>"
    failure = play.fails(html, "click: Save", "call: GET /api/note, json: {text: Hello}")
    assert failure.message == 'The answer to GET /api/note differs: text is "", not "Hello"'


def test_run_checks_status_and_output(play):
    play.passes("", """run: 'echo {\\"rows\\": 3}', json: {rows: 3}""", "run: exit 3, status: 3")
    assert play.fails("", "run: echo 30 rows, text: 3 rows").actual == "30 rows"


def test_mocked_and_failing_routes(play):
    html = """<button onclick="fetch('/api/rate').then(r => r.json())
    .then(r => say(r.eur), () => say('Offline'))">Ask</button>"""
    play.passes(
        html,
        *("mock: GET /api/rate, body: {eur: 1.08}", "click: Ask", "expect: a, text: 1.08"),
        *("mock: /api/*, status: offline", "click: Ask", "expect: b, text: Offline"),
    )
    assert "/api/rate" not in [visit.path for visit in play.site.visits]


def test_an_unset_secret_fails_its_step_and_is_not_typed(play):
    failure = play.fails("<input placeholder=Pin>", "fill: Pin, with: '${secrets.NO_SUCH_PIN}'")
    assert (failure.kind, failure.message) == (
        "variable",
        "${secrets.NO_SUCH_PIN} has no value. Set NO_SUCH_PIN for this run",
    )


@settings(max_examples=30)
@given(
    st.text("a '\"`$();|&*\\\n", min_size=1),
    st.sampled_from(["${v}", "'${v}'", '"${v}"', "''\"\"${v}"]),
)
def test_a_value_in_a_command_stays_text(value, written):
    command, env = Variables({}, {"v": value}).expand_command(f"printf %s {written}")
    assert (
        subprocess.run(command, shell=True, env=env, capture_output=True, text=True).stdout == value
    )


def test_a_value_in_an_address_stays_one_value():
    variables = Variables({"SITE": "https://a.example/x?y"}, {"v": "a&b=c/d#e"})
    assert variables.expand_address("/${v}?q=${v}") == "/a%26b%3Dc/d%23e?q=a%26b%3Dc%2Fd%23e"
    assert variables.expand_address("${env.SITE}") == "https://a.example/x?y"
