"""A step that wrote when it was locked must still write."""

import json

import pytest

from runner.heal.effects import ExpectedWrites, Sent
from runner.suite.lock import Write
from tests.runner.test_healing import LIVE, button
from tests.support.site import Reply, Socket

SAVE = "send('POST', '/api/save');"
DONE = "expect: it is done, text: Done"


def saving(script):
    return button("Save", f"{script} say('Done')")


def sent(request, at=1.0, choices=None, **more):
    return Sent(Write(request=request, choices=choices or {}), at, **more)


# Step 2 began at 1.0, and was locked with this write.
LOCKED = ExpectedWrites([Write(request="POST /save", choices={"as": "draft"})], 2, 1.0)
HISTORIES = {
    "as locked": (True, [sent("POST /save", step=2, expected=True)]),
    "debounced": (True, [sent("POST /save", 2)]),
    "moved to a later step": (True, [sent("POST /save", 2, step=3)]),
    "a ping that the page sends by itself": (True, [sent("POST /save", 0, incidental=True)]),
    "a beacon": (True, [sent("POST /save", incidental=True)]),
    "renamed": (True, [sent("PUT /v2/save", step=2)]),
    "batched": (True, [sent("POST /batch", 3)]),
    "retried": (True, [sent("POST /save", step=2, state="failed"), sent("POST /save", 2)]),
    "nothing": (False, []),
    "a later step's own write": (False, [sent("POST /send", 2, step=3, expected=True)]),
    "a later step's use of the route": (False, [sent("POST /save", 2, step=3, expected=True)]),
    "an analytics beacon": (False, [sent("POST /track", incidental=True)]),
    "a known poll": (False, [sent("POST /poll", 0), sent("POST /poll", step=2)]),
    "a new poll": (False, [sent("POST /poll", step=2), sent("POST /poll", 2)]),
    "no answer": (False, [sent("POST /save", step=2, state="pending")]),
    "refused, and reported": (
        False,
        [sent("POST /save", step=2, state="failed"), sent("POST /log", step=2)],
    ),
    "a socket's heartbeat": (
        False,
        [sent("ws", 0, shape=1, incidental=True), sent("ws", step=2, shape=1)],
    ),
    "a message beside a heartbeat": (
        True,
        [sent("ws", 0, shape=1, incidental=True), sent("ws", step=2, shape=2)],
    ),
}


@pytest.mark.parametrize("history", HISTORIES)
def test_what_stands_for_a_locked_write(history):
    counts, writes = HISTORIES[history]
    assert bool(LOCKED.made(writes) or LOCKED.replaced(writes)) == counts


MUTATION = "send('POST', '/api/save', {query: 'mutation Save { save }'});"
FORM = "<form method={} action=/api/save><button>Save</button></form>"
LOSSES = {
    "lost": (saving(SAVE), saving(""), Reply({}), "it sends no write"),
    "refused": (saving(SAVE), saving(SAVE), Reply({}, 403), "POST /api/save gets 403"),
    "unanswered": (saving(SAVE), saving(SAVE), Reply({}, delay=600), "gets no answer"),
    "GraphQL errors": (
        saving(MUTATION),
        saving(MUTATION),
        Reply({"data": {"save": None}, "errors": [{"message": "No"}]}),
        "is answered with errors",
    ),
    "a form": (FORM.format("post"), FORM.format("get"), Reply("Saved"), "it sends no write"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_write_fails_its_step_even_the_last(play, loss):
    old, new, reply, says = LOSSES[loss]
    play.passes(old, "click: Save")
    play.site.pages["/api/save"] = reply
    play.page(new)
    failure = play.run(timeout=1).failure
    assert (failure.kind, failure.step) == ("effect", 2)
    assert "sent POST /api/save" in failure.message
    assert says in failure.message


def test_a_key_that_no_longer_sends_the_form_fails(play):
    field = "<input aria-label=Note onkeydown=\"if (event.key == 'Enter') {{{} say('Done')}}\">"
    play.passes(field.format(SAVE), "fill: Note, with: Hi", "press: Enter", DONE)
    play.page(field.format(""))
    failure = play.run(timeout=1).failure
    assert (failure.kind, failure.step) == ("effect", 3)


def test_a_debounced_write_is_awaited_before_the_page_is_left(play):
    play.passes(saving(SAVE), "click: Save", "open: /")
    play.page(saving(f"setTimeout(() => {{ {SAVE} }}, 600);"))
    play.site.visits.clear()
    test = play.run()
    assert (test.status, play.site.writes) == ("passed", ["POST /api/save"])


def test_a_renamed_route_is_a_warning_until_it_is_locked(play):
    play.passes(saving(SAVE), "click: Save", DONE)
    before = play.project.lock("story")
    play.page(saving("send('PUT', '/api/notes');"))
    test = play.run(timeout=1)
    [warning] = test.attempts[0].warnings
    assert (test.status, play.project.lock("story")) == ("passed", before)
    assert "PUT /api/notes" in warning
    play.run(timeout=1, update=True)
    assert play.run().attempts[0].warnings == []


def test_a_write_may_move_to_a_socket_but_a_heartbeat_is_no_write(play):
    play.site.pages["/live"] = Socket(lambda text: ["ok"], ["hello"])
    beats = "<script>live.onopen = () => setInterval(() => live.send('beat'), 100)</script>"
    play.passes(saving(SAVE), "click: Save")
    play.page(LIVE + beats + saving("live.send('save');"))
    assert play.run(timeout=1).status == "passed"
    play.page(LIVE + beats + saving(""))
    assert play.run(timeout=1).failure.kind == "effect"


def test_a_mock_may_refuse_the_write(play):
    play.passes(saving(SAVE), "click: Save")
    play.passes(saving(SAVE), "mock: POST /api/save, status: 500", "click: Save")


def test_a_box_that_is_already_checked_need_not_write(play):
    box = f'<label><input type=checkbox onchange="{SAVE}" %s> Done</label>'
    play.passes(box % "", "check: Done")
    assert play.passes(box % "checked", "check: Done").attempts[0].warnings == []


SIGN_IN = "<input aria-label=Password id=p>" + button("Go", f"if (p.value != 'x') {{ {SAVE} }}")


def rows(play, *passwords):
    head = "data: " + json.dumps([{"password": password} for password in passwords])
    play.steps(["fill: Password, with: '${password}'", "click: Go"], head=head)


def test_only_the_rows_that_wrote_must_write(play):
    play.page(SIGN_IN)
    rows(play, "x", "right")
    play.run_all()
    tests = play.run_all()
    assert [(test.status, test.attempts[0].warnings) for test in tests] == [("passed", [])] * 2
    play.page(SIGN_IN.replace(SAVE, ""))
    assert [test.status for test in play.run_all(timeout=1)] == ["passed", "failed"]


def test_a_new_row_that_makes_no_write_passes_while_another_row_writes(play):
    play.page(SIGN_IN)
    rows(play, "right")
    play.run_all()
    rows(play, "x", "right")
    assert [test.status for test in play.run_all(timeout=1)] == ["passed", "passed"]


def test_a_new_test_may_use_a_flow_without_its_write_and_the_flow_stays_strict(play):
    play.page(SIGN_IN)
    play.project.test("_go", "steps: [click: Go]")
    play.steps(["fill: Password, with: right", "use: _go.yaml"], "right")
    play.run_all()
    flow = play.project.lock("_go")
    play.steps(["fill: Password, with: x", "use: _go.yaml"], "wrong")
    assert [test.status for test in play.run_all(timeout=1)] == ["passed", "passed"]
    assert play.project.lock("_go") == flow
    play.page(SIGN_IN.replace(SAVE, ""))
    assert [test.status for test in play.run_all(timeout=1)] == ["failed", "passed"]


def test_open_fails_on_an_error_page_unless_the_test_asks_for_one(play):
    play.site.pages["/broken"] = Reply("Sorry", 503)
    failure = play.fails("", "open: /broken")
    assert (failure.kind, failure.actual) == ("error", "503")
    play.passes("", "mock: GET /broken, status: 500, body: Sorry", "open: /broken")
    play.steps(["open: /broken", "expect: x, text: Sorry"], head="errors: warn")
    assert play.run().status == "passed"
