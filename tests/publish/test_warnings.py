"""Warnings and weakenings, in every renderer."""

from pathlib import Path

import pytest

from ghapp.notify.threads import Notification, plan
from ghapp.publish import Links, Subject
from ghapp.publish.offer import Offer
from ghapp.publish.summary import summary
from intently.mcp.answers import result_text
from runner.report import terminal
from runner.report.html import render_html
from runner.report.junit import render_junit
from runner.result import Attempt, Weakening
from runner.suite.settings import Route
from tests.publish.results import CHECKOUT, failed, green, passed, red

SUBJECT = Subject(repository="acme/shop", url="https://github.example", sha="a" * 40, run="1")


@pytest.fixture(params=["terminal", "html", "junit", "summary", "mcp"])
def render(request, capsys, tmp_path):
    def printed(result):
        terminal.print_result(result, Path())
        return capsys.readouterr().out

    return {
        "terminal": printed,
        "html": lambda result: render_html(result, tmp_path),
        "junit": render_junit,
        "summary": lambda r: summary(r, SUBJECT, Links(), Offer(), "", False, "accept-weakened"),
        "mcp": lambda result: result_text(result, tmp_path),
    }[request.param]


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


def test_chat_is_told_of_warnings_and_of_a_failure_with_no_cause():
    result = red(tests=[failed(), warned("POST /api/orders failed")], findings=[])
    news = Notification(result, "pulls", "acme/shop#1", "a" * 40, "1")
    text = str(plan(news, [Route(slack="#qa")], None).standing)
    assert "A member checks out" in text and "POST /api/orders failed" in text
