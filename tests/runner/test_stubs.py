"""`stub` and `sent`, against an app whose server calls a third party."""

import json

import httpx
import pytest

from runner.app.local import free_port
from tests.support.site import Reply

PAGE = """<script>const text = async (to) =>
  say(await (await send("POST", "/api/text", to)).text())</script>
<button onclick="text(['+1'])">Once</button> <button onclick="text(['+1', '+1'])">Twice</button>"""
STUB = "stub: POST /messages, status: 201, body: {sid: 7}"


def sent(to):
    return f"expect: a text, sent: [{{request: POST /messages, body: {{To: '{to}'}}}}]"


@pytest.fixture(autouse=True)
def app(play, monkeypatch):
    url = f"http://localhost:{free_port()}"
    monkeypatch.setenv("INTENTLY_STUB_URL", url)

    def text(visit):
        try:
            for number in json.loads(visit.body):
                answer = httpx.post(f"{url}/messages", data={"To": number}, trust_env=False)
            return f"Sent as {answer.raise_for_status().json()['sid']}"
        except httpx.HTTPError as error:
            return Reply(f"Failed with {type(error).__name__}", 502)

    play.site.pages["/api/text"] = text
    play.page(PAGE)


def test_a_stub_answers_the_server_and_an_outage_is_no_error_of_the_app(play):
    steps = [STUB, "click: Once", f"{sent('+1')}, text: Sent as 7"]
    steps += ["stub: POST /messages, status: offline", "click: Twice"]
    play.steps([*steps, "expect: it says so, text: RemoteProtocolError"], head="errors: fail")
    test = play.run()
    assert test.status == "passed", test.failure
    assert [(each.step, each.url, each.status) for each in test.attempts[0].sent] == [
        (3, "/messages", 201),
        (6, "/messages", None),
    ]


def test_a_wrong_recipient_a_repeat_and_another_tests_stub_all_fail(play):
    play.steps([STUB, "click: Once", "expect: a, text: Sent", f"{sent('+2')}, timeout: 0.3"], "a")
    play.steps([STUB, "click: Twice", "expect: a, text: Sent", f"{sent('+1')}, timeout: 0.3"], "b")
    play.steps(["click: Once", f"{sent('+1')}, text: Failed"], "c", head="errors: fail")
    wrong, twice, unstubbed = play.run_all(workers=3)
    assert wrong.failure.message.startswith("POST /messages was made, but in its body To")
    assert twice.failure.message == "POST /messages was made 2 times, not once"
    assert unstubbed.failure.message == "POST /api/text answered 502"
    warning = "step 2: no `stub` answers POST /messages, so the app got 404"
    assert warning in unstubbed.attempts[0].warnings
