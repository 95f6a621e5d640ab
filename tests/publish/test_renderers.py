"""Every renderer says the same of a result."""

import re
from pathlib import Path

import pytest

from ghapp.notify.threads import Notification, plan
from ghapp.publish import Links, Subject
from ghapp.publish.offer import Offer
from ghapp.publish.summary import summary
from intently.mcp.answers import result_text
from runner.report import terminal
from runner.report.commands import Commands
from runner.report.html import render_html
from runner.report.junit import render_junit
from runner.result import Attempt, BeforeAfter, Difference, Proposal, Untested, Weakening, WeakStep
from runner.suite.settings import Route
from tests.publish.results import CHECKOUT, failed, finding, fixable, green, passed, red

SUBJECT = Subject(repository="acme/shop", url="https://github.example", sha="a" * 40, run="1")


@pytest.fixture(params=["terminal", "html", "junit", "summary", "mcp"])
def render(request, renderers):
    return renderers[request.param]


@pytest.fixture
def renderers(capsys, tmp_path):
    def chat(result):
        run = Notification(result, "pulls", "acme/shop#1", "a" * 40, "1")
        return str(plan(run, [Route(slack="#qa")], None).message)

    def printed(result):
        terminal.print_result(result, Path())
        return capsys.readouterr().out

    return {
        "terminal": printed,
        "html": lambda result: re.sub(
            "</?mark>", "", render_html(result, tmp_path, Commands.here(tmp_path))
        ),
        "junit": lambda result: render_junit(result, Commands.here(tmp_path)),
        "summary": lambda r: summary(r, SUBJECT, Links(), Offer(), "", False, "accept-weakened"),
        "mcp": lambda result: result_text(result, tmp_path, None),
        "chat": chat,
    }


def warned(*warnings):
    return passed(attempts=[Attempt(), Attempt(warnings=list(warnings))])


def test_a_passing_tests_warning_is_shown(render):
    text = render(green(tests=[warned("POST /api/orders failed")]))
    assert "POST /api/orders failed" in text and "Every test passed" not in text


def test_warnings_that_are_left_out_are_counted(render):
    text = render(green(tests=[warned(*(f"trouble {n}." for n in range(300)))]))
    left_out = sum(f"trouble {n}." not in text for n in range(300))
    assert not left_out or f"and {left_out} more" in text


def test_a_weakening_says_how_to_accept_it_and_then_who_did(render):
    weakening = Weakening(file=CHECKOUT, what="skips the test", base_status="failed")
    assert "accept-weakened" in render(green(weakened=[weakening]))
    weakening.accepted, weakening.accepted_by = True, "ada"
    text = render(green(weakened=[weakening]))
    assert "skips the test" in text and "accepted by ada" in text
    assert "accept-weakened" not in text


def test_chat_is_told_of_warnings_and_of_a_failure_with_no_cause(renderers):
    text = renderers["chat"](red(tests=[failed(), warned("POST /api/orders failed")], findings=[]))
    assert "A member checks out" in text and "POST /api/orders failed" in text


EDIT = Proposal(patch="evidence/a/edit.patch", diff="@@ -6 +6 @@\n-  text: 24.00\n+  text: 12.00\n")
ALTERED = red(findings=[finding(failed(), answer="altered", confidence="medium", proposal=EDIT)])


@pytest.mark.parametrize("name", ["terminal", "html", "junit", "summary", "chat"])
def test_each_of_the_three_answers_is_given(renderers, name):
    answers = {
        "This change broke the app.": red(),
        "The test is out of date, and here is the fix.": fixable(),
        "This change altered what the test checks. If that was meant, here is the edit.": ALTERED,
    }
    for answer, result in answers.items():
        text = renderers[name](result)
        assert [each for each in answers if each in text] == [answer]


@pytest.mark.parametrize("name", ["terminal", "html", "junit", "summary"])
def test_a_proposed_edit_comes_with_its_diff_and_one_command(renderers, name, tmp_path):
    (tmp_path / EDIT.patch).parent.mkdir(parents=True)
    (tmp_path / EDIT.patch).write_text(EDIT.diff)
    text = renderers[name](ALTERED)
    assert "-  text: 24.00" in text and "+  text: 12.00" in text
    assert "+ text: 12.00" in renderers["chat"](ALTERED)
    assert re.search(r"intently apply \S*edit.patch", text)


@pytest.mark.parametrize("name", ["terminal", "html", "junit", "summary"])
def test_what_the_tests_do_not_check_is_shown(renderers, name):
    change = BeforeAfter(before="Free delivery", after="Fee delivery")
    text = renderers[name](
        green(
            differences=[Difference(file=CHECKOUT, step=3, kind="text", changes=[change])],
            untested=[Untested(file="shop/cart.py", lines=[41, 42, 50])],
            weak=[
                WeakStep(file=CHECKOUT, line=4, what="It can be left out", proposal="- go: reload")
            ],
        )
    )
    for words in ("The text differs at step 3", "Fee delivery", "can be left out", "- go: reload"):
        assert words in text
    assert ("No test ran 3 changed lines" if name == "summary" else "lines 41-42, 50") in text
    assert "Every test passed" not in text
