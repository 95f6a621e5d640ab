"""The rules are a pure function, so the hard cases are stated as facts."""

import pytest

from runner.result import Attempt, ConsoleLine, Failure, Request, StepRecord
from triage.diagnose.facts import Culprit, Facts, Origin
from triage.diagnose.rules import judge
from triage.diagnose.units import RevertUnit, announced_figure, edit_in_moved_code
from triage.fix.candidates import FixCandidate
from triage.fix.search import Repair
from triage.observed.signals import normalize, signals, signature
from triage.vcs.diff import FileChange, Hunk


def post(url="/api/cart", status=200, **more):
    return Request(step=2, method="POST", url=url, kind="fetch", status=status, **more)


def run(*network, fails=True, log="", console="", page="", expects="It is added"):
    steps = [
        StepRecord(number=n, verb=verb, words=words, title=f"{verb}: {words}", file="t", line=n)
        for n, (verb, words) in enumerate([("open", "/"), ("click", "Add"), ("expect", expects)], 1)
    ]
    steps[1].app_log, steps[2].text = log, page
    return Attempt(
        failure=Failure(kind="expectation", message="Not visible", step=3) if fails else None,
        steps=steps,
        network=list(network),
        console=[ConsoleLine(step=2, level="error", text=console)] if console else [],
    )


GOOD = run(post(), fails=False)
TIMEOUT = run(post(status=504), log="TimeoutError: timed out")


def verdict(head, base, **facts):
    return judge(Facts(head, base, "main", **facts))


def test_the_same_symptom_is_the_products_or_the_worlds_by_what_base_does():
    ours, theirs = verdict([TIMEOUT] * 3, [GOOD] * 3), verdict([TIMEOUT] * 2, [TIMEOUT])
    assert (ours.cause, ours.confidence, ours.fails_on_base) == ("product", "high", False)
    assert (theirs.cause, theirs.fails_on_base) == ("infra", True)
    assert theirs.reasons[-1] == "main fails too, so this change did not bring it"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (run(post(status=500), log="TypeError: fetch failed\n  [cause]: ECONNREFUSED"), "infra"),
        (
            run(post(status=500), log="SyntaxError: Unexpected token '<', is not valid JSON"),
            "infra",
        ),
        (run(post(status=500), log="Error: the rates API answered 429"), "infra"),
        (run(post(status=500, answer='{"error": "fetch failed"}')), "infra"),
        (run(post(status=None)), "infra"),
        (run(post(), page="Prices are unavailable just now"), "infra"),
        (run(post("https://pay.example/v1", 503)), "infra"),
        (run(post("https://pay.example/v1", answer="<!DOCTYPE html>Back soon")), "infra"),
        (run(post("https://pay.example/v1", 401)), "data"),
        (run(post(status=401), log="login failed for ada"), "data"),
        (run(post(status=409), post("https://stats.example/hit", 500)), "data"),
        (run(post(status=500), log="KeyError: 'API_KEY'"), "data"),
        (run(post()), "data"),
    ],
)
def test_where_no_commit_is_to_blame_the_symptoms_decide(attempt, cause):
    assert verdict([attempt] * 2, [attempt], failed_at_last_good="abcdef0").cause == cause


def test_noise_that_passing_runs_have_is_no_evidence():
    noisy = run(post(), console="connection refused by the collector")
    noise = frozenset(signal.key for signal in signals(noisy))
    assert verdict([noisy] * 2, [noisy], noise=noise).cause == "data"
    passing = run(post(), fails=False, console="connection refused by the collector")
    assert "collector" not in str(verdict([noisy] * 3, [passing] * 3).reasons)


@pytest.mark.parametrize(
    ("head", "base", "flaky", "confidence"),
    [
        ("x........", "...", True, "low"),
        ("x.x.x", "............", False, "high"),
        ("x.......x", "............", False, "low"),
        ("x.x.x", "..x", True, "low"),
    ],
)
def test_a_flake_is_told_from_a_race_by_counting(head, base, flaky, confidence):
    head, base = ([run(post()) if mark == "x" else GOOD for mark in side] for side in (head, base))
    found = verdict(head, base)
    assert (found.flaky, found.confidence) == (flaky, confidence)


def test_a_pass_on_rerun_excuses_nothing_while_base_is_unknown():
    assert not verdict([run(), GOOD], []).flaky
    assert verdict([run(), GOOD, GOOD], [], scope="no base").flaky


def test_repeated_failures_block_whatever_the_log_says_unless_base_shares_them():
    head = [TIMEOUT, GOOD, GOOD, TIMEOUT, *[GOOD] * 5]
    assert not verdict(head, [GOOD] * 12).flaky
    shared = verdict(head, [GOOD, GOOD, TIMEOUT])
    assert (shared.flaky, shared.cause) == (True, "infra")


def test_an_old_flake_does_not_excuse_a_new_one_at_another_step():
    other = run(post(), expects="It is paid")
    other.steps[2].line = 9
    assert not verdict([TIMEOUT, other, GOOD, other], [GOOD, TIMEOUT]).flaky


ONCE = [run(post()), *[GOOD] * 8]
DIED = run(post()).model_copy(
    update={"failure": Failure(kind="error", key="app.start", message="It died", step=3)}
)


@pytest.mark.parametrize(
    ("head", "base", "facts", "flaky"),
    [
        (ONCE, [GOOD] * 3, {}, True),
        (ONCE[:4], [GOOD] * 3, {}, False),
        (ONCE, [GOOD] * 12, {"same_data": False}, False),
        (ONCE, [GOOD, run(post())], {"same_data": False}, True),
        (ONCE[:3], [GOOD], {"same_data": False, "scope": "other tests"}, True),
        (ONCE[:3], [], {"same_data": False, "scope": "no base"}, False),
        ([*ONCE[:2], run(post())], [], {"same_data": False, "scope": "no base"}, True),
        (ONCE[:2], [], {"same_data": False, "history": "unknown"}, False),
        (ONCE[:2], [], {"same_data": False, "history": "flaky"}, True),
        (ONCE, [GOOD] * 3, {"test_edit": "edited"}, False),
        (ONCE, [GOOD] * 3, {"errors_always_fail": True}, False),
        ([DIED, *[GOOD] * 8], [GOOD] * 3, {}, False),
    ],
)
def test_flaky_needs_the_experiments_that_show_it(head, base, facts, flaky):
    assert verdict(head, base, **facts).flaky == flaky


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ({"status": 500}, "crash"),
        ({"status": 503}, "outside"),
        ({"status": None, "error": "net::ERR_CONNECTION_REFUSED"}, "outside"),
    ],
)
def test_another_local_port_is_the_apps_unless_it_is_down(answer, kind):
    [signal] = signals(run(post("http://localhost:4010/pay", own=True, **answer)))
    assert signal.kind == kind


@pytest.mark.parametrize(
    "log",
    [
        'Oops\nTraceback (most recent call last):\n  File "a.py", line 1\n    f()\nGone: tea\nBye',
        "Oops\nGone: tea\n    at f (/app/a.js:1:2)\nBye",
    ],
)
def test_an_exception_in_the_log_is_known_by_its_stack(log):
    assert [signal.text for signal in signals(run(log=log))] == ["Gone: tea"]


def test_a_login_that_only_base_had_to_perform_is_no_difference():
    alone = run(post(status=502).model_copy(update={"step": 3}), post("/login"))
    alone.steps[1].file = "_login"
    borrowed = run(post(status=502).model_copy(update={"step": 3}))
    assert verdict([borrowed, alone], [alone]).fails_on_base


def test_records_that_heads_own_run_left_behind_do_not_clear_it():
    found = verdict([run(post(), post()), run(post(status=409))], [run(post(status=409))])
    assert (found.cause, found.confidence, found.fails_on_base) == ("product", "low", False)


@pytest.mark.parametrize(
    ("head", "base", "says"),
    [
        ([post(), post()], [post()], "a repeated side effect: `POST /api/cart` is sent 2×, was 1×"),
        ([post("/b"), post("/a")], [post("/a"), post("/b")], "the order differs: `POST /b` now"),
        (
            [post(status=403)],
            [post()],
            "the permission differs: `POST /api/cart` gave 403, was 200",
        ),
        (
            [post(body='{"n": 0}')],
            [post(body='{"n": 2}')],
            "parameters differ: `POST /api/cart` sends n = 0 (was 2)",
        ),
        (
            [post(answer='{"sum": 5, "id": 1}')],
            [post(answer='{"sum": 6, "id": 2}')],
            "answers sum = 5 (was 6)",
        ),
        ([], [post()], "`POST /api/cart` is no longer sent"),
    ],
)
def test_how_the_requests_differ_is_said(head, base, says):
    assert says in verdict([run(*head)] * 3, [run(*base, fails=False)] * 3).reasons[1]


def test_a_value_that_is_new_in_every_run_is_no_difference():
    head = [run(post(body=f"csrf=h{n}&tea=1")) for n in range(3)]
    base = [run(post(body=f"csrf=b{n}&tea=1"), fails=False) for n in range(3)]
    assert "csrf" not in str(verdict(head, base).reasons)


def test_tests_that_break_on_one_request_share_a_signature():
    one, other = (run(post(f"/login/{n}", 500), expects=x) for n, x in enumerate(["A", "B"]))
    assert signature(one) == signature(other) != signature(run(post("/pay", 500)))
    assert signature(run(expects="A")) != signature(run(expects="B"))


@pytest.mark.parametrize(
    ("old", "new", "story", "announced"),
    [
        ("DAYS = 21", "DAYS = 28  # agreed", "Lend for 28 days", "21 to 28"),
        ("vat: 0.2,", "vat: 0.25,", "VAT is now 25%", "0.2 to 0.25"),
        ("DAYS = 21", "DAYS = 28", "Tidy up", None),
        ("WAIT = 5000", "WAIT = 5", "Wait 5 seconds", None),
        ("DAYS = 21", "DAYS = 3 * 5", "Lend for 3 weeks", None),
    ],
)
def test_a_new_figure_is_meant_only_if_it_is_announced(old, new, story, announced):
    unit = RevertUnit(FileChange("a", "a"), Hunk(1, 1, (old,), (new,)))
    assert announced_figure([unit], story) == announced


def test_passing_alone_is_not_flaky_where_the_order_could_not_be_tried():
    found = verdict([run(post()), GOOD], [], scope="no base", after=None)
    assert (found.flaky, found.cause, found.confidence) == (False, "data", "low")


@pytest.mark.parametrize(("adds_a_call", "cause"), [(True, "infra"), (False, "product")])
def test_an_earlier_commit_is_not_blamed_for_the_outage_of_a_service_that_it_added(
    adds_a_call, cause
):
    then = Facts([TIMEOUT] * 3, [GOOD] * 3, "abc", culprit=Culprit(adds_a_call=adds_a_call))
    found = verdict([TIMEOUT] * 2, [TIMEOUT], origin=Origin("def", "Show rates", then))
    assert (found.cause, found.fails_on_base) == (cause, True)


def test_a_copy_that_lacks_something_is_not_blamed_on_the_data():
    found = verdict([run(post())] * 2, [run(post())], lacks=["dist/ was left out."])
    assert (found.cause, found.confidence) == ("infra", "medium")
    assert "dist/ was left out." in found.reasons


def test_base_does_not_fail_too_if_it_shows_another_figure():
    head, base = run(post()), run(post())
    for attempt, shown in (head, "Total 17"), (base, "Total 19"):
        attempt.failure.key, attempt.failure.actual = "text", shown
    assert not verdict([head] * 2, [base]).fails_on_base
    assert verdict([head] * 2, [head]).fails_on_base


def test_a_mail_that_is_no_longer_sent_is_a_fault():
    base = run(post(), fails=False)
    base.sent = [Request(step=2, method="MAIL", url="ada@example.com", kind="mail")]
    found = verdict([run(post())] * 3, [base] * 3)
    assert found.confidence == "high" and "ada@example.com` is no longer sent" in found.reasons[1]


@pytest.mark.parametrize(
    ("doubt", "culprit", "expected"),
    [
        (None, {}, ("test", "high", "outdated")),
        ("unproven", {}, ("test", "medium", "altered")),
        ("meaning", {}, ("product", "medium", "altered")),
        ("number", {"changes": "code"}, ("product", "high", "broke")),
        ("number", {"changes": "figures"}, ("product", "medium", "altered")),
        ("number", {"announced": "21 to 28"}, ("test", "medium", "altered")),
        ("meaning", {"changes": "records"}, ("data", "medium", None)),
    ],
)
def test_an_edit_that_passes_gives_one_of_three_answers(doubt, culprit, expected):
    facts = {"repair": Repair(FixCandidate(), doubt), "culprit": Culprit(**culprit)}
    found = verdict([run(post())] * 3, [GOOD] * 3, **facts)
    assert (found.cause, found.confidence, found.answer) == expected


def test_without_a_sign_of_a_fault_confidence_is_not_high():
    found = verdict([run(post())] * 3, [GOOD] * 3, culprit=Culprit(reverted=["app.js:3"]))
    assert (found.cause, found.confidence) == ("product", "medium")


def test_a_missing_script_that_base_lacks_too_is_no_refusal_of_data():
    script = Request(step=2, method="GET", url="/extra.js", kind="script", status=404)
    assert verdict([run(script)] * 2, [run(script)]).confidence == "low"


@pytest.mark.parametrize(("attempt", "cause"), [(run(post()), "test"), (TIMEOUT, "infra")])
def test_words_that_an_earlier_commit_removed_make_a_stale_test_and_not_wrong_data(attempt, cause):
    found = verdict([attempt] * 2, [attempt], failed_at_last_good="abcdef0", removed_by="1234567")
    assert (found.cause, found.fails_on_base) == (cause, True)


def test_an_address_in_the_browsers_own_complaint_is_no_outage():
    noisy = run(post(), console="Refused to execute script from 'http://localhost/extra.js'")
    assert verdict([noisy] * 2, [noisy], failed_at_last_good="abcdef0").cause == "data"


def test_an_error_that_stays_when_the_culprit_is_reverted_is_no_sign_of_its_fault():
    noisy, mended = (run(post(), console="No such font", fails=fails) for fails in (True, False))
    assert verdict([noisy] * 3, [GOOD] * 3).confidence == "high"
    found = verdict([noisy] * 3, [GOOD] * 3, reverted=[mended])
    assert found.confidence == "medium" and "No such font" not in str(found.reasons)


@pytest.mark.parametrize(
    "ids",
    [
        ("0f6nv1a4j", "p4fkgs9fo"),
        ("V1StGXR8_Z5jdHi6B-myT", "xKQpLmZ-aBcdEfg_hiJkl"),
        ("7", "123e4567-e89b-12d3-a456-426614174000"),
    ],
)
def test_generated_ids_make_no_difference_to_a_route(ids):
    assert {normalize(f"POST /tasks/{each}/moveToNextColumn") for each in ids} == {
        "POST /tasks/#/moveToNextColumn"
    }


@pytest.mark.parametrize(
    ("last", "line"), [("return total - tax", 4), ("return total + tax", None)]
)
def test_a_line_that_changed_while_its_code_moved_is_found(last, line):
    body = ("def price(items):", "total = sum(items)", "tax = total // 5")
    old = Hunk(9, 9, (*body, "return total + tax"), ("from prices import price",))
    left = RevertUnit(FileChange("app.py", "app.py", hunks=(old,)), old)
    came = RevertUnit(FileChange(None, "prices.py", hunks=(Hunk(0, 1, (), (*body, last)),)))
    assert edit_in_moved_code([left, came], [left]) == (line and (came, line))


def test_a_borrowed_login_does_not_make_base_fail_in_another_way():
    session = Request(step=1, method="POST", url="/session", kind="fetch", status=200)
    alone, borrowing = run(session, post(status=504)), run(post(status=504))
    alone.steps[0].file = borrowing.steps[0].file = "_login.yaml"
    borrowing.steps[0].status = "skipped"
    found = verdict([borrowing, alone], [alone])
    assert (found.cause, found.fails_on_base) == ("infra", True)
