"""The exact keys."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.evidence.redact import Redactor
from runner.steps.expectations import CHECKS
from runner.steps.matching import json_difference, match_address, match_page
from runner.suite.steps import EXACT_KEYS
from runner.suite.variables import Variables
from tests.support.site import Reply


def test_text_is_only_what_a_person_can_see(play):
    unseen = [
        "display:none",
        "visibility:hidden",
        "opacity:0",
        "color:transparent",
        "font-size:0",
        "height:0;overflow:hidden",
        "transform:scale(0)",
        "position:absolute;left:-9999px",
        "position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)",
        "position:fixed;left:100%",
    ]
    html = "".join(f'<div style="{style}"><b>Ghost</b></div>' for style in unseen)
    html += """<details><summary>More</summary>Ghost</details><input value=Ghost>
    <a href=#>One</a><a href=#>Two</a> <p>un<b>broken</b></p><p>1,200</p>
    <p style="margin-top:2000px">Far below</p>
    <p style="display:flex"><span>$</span><span>20</span></p>"""
    seen = [f"expect: x, text: {text}" for text in ("Two", "unbroken", "Far below", "$20")]
    play.passes(html, *seen, "expect: x, no_text: Ghost", "expect: x, no_text: 200")


def test_a_failure_shows_what_stands_there_instead(play):
    html = f"<p>{'Lorem ipsum. ' * 30}</p><p>You owe 3.00 in fines</p><p>{'Dolor sit. ' * 30}</p>"
    failure = play.fails(html, "expect: the fine, text: You owe 2.40")
    assert (failure.kind, failure.key, failure.expected) == ("expectation", "text", "You owe 2.40")
    assert "You owe 3.00 in fines" in failure.actual
    assert len(failure.actual) < 150


def test_a_toast_is_seen_while_a_slow_request_is_still_under_way(play):
    play.site.pages["/api/save"] = Reply({}, delay=3)
    html = """<button onclick="send('POST', '/api/save'); say('Saving');
    setTimeout(say, 2000, '')">Save</button>"""
    play.passes(html, "click: Save", "expect: the toast, text: Saving")


def test_an_absence_in_a_row_that_is_gone_is_not_a_pass(play):
    assert play.fails("<p>Nobody here</p>", "expect: x, in: Alice, no_text: Admin").key == "in"


def test_text_in_one_row_is_not_satisfied_by_another(play):
    html = "<table><tr><td>Welcome mail<td>Inactive<tr><td>Digest<td>Active</table>"
    assert (
        play.fails(html, "expect: x, in: Welcome mail, text: Active").actual
        == "Welcome mail Inactive"
    )


def test_title_field_state_and_count(play):
    html = """<label>Code <input value=007 autofocus></label><button disabled>Send</button>
    <ul><li>a <button>Remove</button><li>b <button>Remove</button></ul><p hidden>Oops</p>"""
    play.passes(
        html,
        "expect: x, title: a pa*, url: /",
        "expect: x, field: Code, value: 007",
        "expect: x, element: Code, state: focused",
        "expect: x, element: Send, state: disabled",
        "expect: x, element: Remove, count: 2",
        "expect: x, element: items, selector: li, count: 2",
        "expect: x, element: Oops, state: hidden",
    )


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("field: Code, value: 7", 'The textbox "Code" holds "007", not "7"'),
        ("element: Send, state: enabled", 'The button "Send" is not enabled'),
        ("element: Send, count: 0", 'There are 1 of "Send", not 0'),
        ("url: /done", "The address is /, not /done"),
        ("title: Done", 'The title is "A page", not "Done"'),
    ],
)
def test_each_key_can_fail(play, step, message):
    html = "<label>Code <input value=007></label><button disabled>Send</button>"
    assert play.fails(html, f"expect: x, {step}").message == message


ORDER = """<button onclick="send('POST', '/api/reserve', {id: 7})
    .then(() => send('POST', '/api/pay', {sum: 20.5}))%s">Buy</button>"""


def test_requests_are_checked_with_their_body_and_order(play):
    expected = (
        "[{request: POST /api/reserve, body: {id: 7}}, {request: POST /api/pay, "
        "status: 200}, {request: DELETE *, count: 0}]"
    )
    play.passes(ORDER % "", "click: Buy", f"expect: x, requests: {expected}")


@pytest.mark.parametrize(
    ("more", "expected", "message"),
    [
        (
            ".then(() => send('POST', '/api/pay'))",
            "{request: POST /api/pay}",
            "was made 2 times, not once",
        ),
        ("", "{request: POST /api/pay, body: {sum: 20}}", "in its body sum is 20.5, not 20"),
        (
            "",
            "{request: POST /api/pay}, {request: POST /api/reserve}",
            "before POST /api/pay, not after it",
        ),
    ],
)
def test_a_double_wrong_or_early_request_fails(play, more, expected, message):
    assert (
        message
        in play.fails(ORDER % more, "click: Buy", f"expect: x, requests: [{expected}]").message
    )


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("/orders/*", "http://a/orders/7?tab=1", True),
        ("/orders", "http://a/orders/7", False),
        ("/find?q=a b", "http://a/find?q=a+b", True),
        ("/find?q=a", "http://a/find?q=b", False),
        ("/#/active", "http://a/#/active", True),
        ("/bücher", "http://a/b%C3%BCcher", True),
        ("https://pay.example/*", "https://other.example/x", False),
    ],
)
def test_addresses(pattern, url, matches):
    assert bool(match_address(pattern, url, "http://a")) is matches


@pytest.mark.parametrize(
    ("pattern", "url", "as_request", "as_page"),
    [
        ("/cart", "http://a/pr-7/cart", True, True),
        ("/", "http://a/pr-7", True, True),
        ("/cart?n=1", "http://a/pr-7/cart?n=1", True, True),
        ("/pr-7/cart", "http://a/pr-7/cart", True, True),
        ("http://a/pr-7/cart", "http://a/pr-7/cart", True, True),
        ("/*/cart", "http://a/pr-7/cart", False, False),
        ("/cart", "http://a/pr-70/cart", False, False),
        ("/cart", "http://a/cart", True, False),
        ("/pay", "http://bank/pay", True, True),
    ],
)
def test_a_path_counts_from_the_apps_prefix(pattern, url, as_request, as_page):
    assert bool(match_address(pattern, url, "http://a/pr-7/")) is as_request
    assert bool(match_page(pattern, url, "http://a/pr-7/")) is as_page


def test_every_verb_follows_the_prefix(play):
    play.settings["app"]["url"] += "/pr-7/"
    html = """<button onclick="fetch('rate').then(r => r.text()).then(say);
    history.pushState(0, '', 'orders/12')">Go</button>"""
    play.page(html, "/pr-7/")
    play.passes(
        "",
        "mock: GET /rate, body: Mocked",
        "click: Go",
        "remember: the order, as: id, url: /orders/*",
        "expect: x, text: Mocked, url: '/orders/${id}', requests: [{request: GET /rate}]",
    )


def differs(expected, actual, **how):
    return json_difference(expected, actual, Redactor(), **how)


@pytest.mark.parametrize(
    ("value", "text"), [(True, "true"), (1, "1"), (None, "null"), (1.1, "1.10")]
)
def test_json_has_types_but_forms_and_variables_have_none(value, text):
    assert differs(value, text) and differs(text, value)
    assert differs(value, text, typed=False) is None
    filled = Variables({}, {"v": text}).expand_all("${v}")
    assert differs(filled, value) is None and differs(filled, text) is None
    assert differs(filled, 2) and differs(value, "2", typed=False)


def test_true_is_not_one_and_a_difference_shows_its_types():
    assert differs({"on": True}, {"on": 1}) == "on is 1, not true"
    assert differs({"on": True}, {"on": "true"}) == 'on is "true", not true'
    assert differs(2, 2.0) is None


def test_a_forms_fields_are_compared_as_text(play):
    html = """<button onclick="fetch('/api/x', {method: 'POST', body: new URLSearchParams({n: 1})});
    send('POST', '/api/y', {n: '1'})">Go</button>"""
    form, json = (
        f"expect: x, requests: [{{request: POST /api/{x}, body: {{n: 1}}}}]" for x in "xy"
    )
    assert 'n is "1", not 1' in play.fails(html, "click: Go", form, json).message


def test_a_long_secret_is_masked_before_it_is_cut():
    secret = "tok_" + "abcdefghij" * 30
    difference = json_difference({"a": secret}, {"a": [secret]}, Redactor([secret]))
    assert difference == 'a is ["[secret]"], not "[secret]"'


def test_half_an_emoji_can_be_remembered_sent_and_shown(play):
    play.site.pages["/api/echo"] = Reply({"name": "\ud83d"})
    failure = play.fails(
        "<script>say('Code a\\ud83d!')</script>",
        "remember: it, as: code, text: 'Code *!'",
        "run: 'echo ${code}'",
        "call: 'POST /api/echo?q=${code}', body: {name: '${code}'}, json: {name: Ada}",
    )
    assert 'name is "\ufffd", not "Ada"' in failure.message


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(JSON)
def test_json_may_have_more_fields_but_not_more_items(value):
    assert differs({"a": value}, {"a": value, "b": 1}) is None
    assert differs([value], [value, value]) is not None
    assert differs({"a": value}, {}) == "a is missing"


@pytest.mark.parametrize(
    "step",
    [
        "expect: x, no_text: '${env.BLANK}'",
        "expect: x, in: '${env.BLANK}', text: Hello",
        "expect: x, element: '${env.BLANK}', state: hidden",
        "run: echo, text: '${env.BLANK}'",
    ],
)
def test_an_empty_variable_does_not_switch_a_check_off(play, monkeypatch, step):
    monkeypatch.setenv("BLANK", "")
    assert play.fails("Hello", step).kind == "variable"


def test_all_of_a_long_output_is_checked(play):
    failure = play.fails("", "run: 'echo ERROR; seq 50000', no_text: ERROR")
    assert failure.message == 'The command\'s output has "ERROR"'


def test_an_absence_cannot_be_shown_in_a_file_that_is_not_text(play):
    play.project.write("export.csv", "Ada,secret".encode("utf-16"))
    assert "not UTF-8" in play.fails("", "run: cat export.csv, no_text: secret").message


def test_every_exact_key_has_a_check_or_a_partner_that_has_one():
    partners = {"value", "state", "count", "shows", "attribute", "aria"}
    assert set(EXACT_KEYS) - CHECKS.keys() == partners


def test_reloaded_tells_a_new_document_from_a_new_address(play):
    html = """<button onclick="history.pushState(0, '', '/two')">Push</button>
        <button onclick="location = '/'">Load</button>"""
    steps = (
        "click: Push",
        "expect: x, reloaded: false",
        "click: Load",
        "expect: x, reloaded: true",
    )
    assert play.fails(html, *steps, "expect: x, reloaded: false").key == "reloaded"


def test_for_catches_what_a_timer_shows_later(play):
    html = """<button onclick="setTimeout(say, 700, 'Error')">Save</button>"""
    steps = ("expect: x, no_text: Error, for: 0.2", "click: Save")
    failure = play.fails(html, *steps, "expect: x, no_text: Error, for: 30")
    assert (failure.key, failure.expected) == ("no_text", "Error")


def test_a_condition_that_stops_holding_is_not_met(play):
    html = """<button onclick="say('Busy'); setTimeout(say, 500, '')">Save</button>"""
    condition = "if: x, text: Busy, for: 30, steps: [{click: Nothing}]"
    assert play.passes(html, "click: Save", condition).attempts[0].steps[-1].note == "no"


COPIERS = """<input id=i value=Selected><button onclick="navigator.clipboard.writeText('Written')">A
    </button><button onclick="i.select(); document.execCommand('copy')">B</button>
    <button onclick="document.oncopy = (e) => { e.clipboardData.setData('text/plain', 'Given');
        e.preventDefault() }; document.execCommand('copy')">C</button>"""


def test_the_clipboard_has_what_this_test_copied_last(play):
    play.passes(
        COPIERS,
        *(
            "click: A",
            "expect: x, clipboard: Written",
            "click: B",
            "expect: x, clipboard: Selected",
        ),
        *("click: C", "expect: x, clipboard: Given", "open: /", "expect: x, clipboard: Given"),
    )
    assert play.fails(COPIERS, "expect: x, clipboard: Given").actual == "nothing"
