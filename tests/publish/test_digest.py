from asyncio import run
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ghapp.github import Pull
from ghapp.notify import Record, digest, send_digest
from runner.result import ModelUsage
from runner.suite.settings import NotifySettings
from tests.publish.results import failed, finding, green, healed, passed, red

NOW = datetime(2026, 3, 9, 8, tzinfo=UTC)
FIX = Pull(
    number=7,
    title="Update intent test locks",
    url="https://github.example/acme/shop/pull/7",
    created_at=NOW - timedelta(days=3),
    branch="intently/locks",
    sha="a",
    base="main",
    base_sha="b",
    repository="acme/shop",
)


def record(days_ago, result, default=False):
    return Record.of(result, NOW - timedelta(days=days_ago), "acme/shop", default=default)


def week():
    outage = failed("tests/intent/ship.yaml", cause="infra")
    return [
        record(9, red(failed(cause="data"), selection=[]), default=True),
        record(5, red()),
        record(4, red(usage=ModelUsage(calls=2, input_tokens=3000, output_tokens=100))),
        record(3, red(outage, findings=[finding(outage, title="The carrier is down")])),
        record(2, green(tests=[passed("browse", "flaky")])),
        record(2, healed()),
        record(0.5, green(tests=[passed("browse"), passed("search")]), default=True),
        record(-1, red()),
    ]


def test_a_week():
    assert str(digest("acme/shop", reversed(week()), "weekly", NOW, [FIX])) == (
        """\
acme/shop: the week to 9 March
6 runs, of which 3 failed. The default branch is passing.

Failures: 1 product, 1 infra
product, 2 runs: The total is 12.00, not 24.00
infra, 1 run: The carrier is down

Flakiest tests
1 of 5 runs: browse

1 new test
search

1 healed step
click: Place order (checkout)

1 fix PR awaiting review
#7, open for 3 days: Update intent test locks
#7: https://github.example/acme/shop/pull/7

Model use: 2 calls, 3,100 tokens"""
    )


def test_a_day_counts_only_that_day():
    assert digest("acme/shop", week(), "daily", NOW).subtitle.startswith("1 run, of which 0 failed")
    assert str(digest("acme/shop", [], "daily", NOW)) == "acme/shop: the day to 9 March\nNo runs."


def test_it_goes_once_to_the_channels_that_want_it(slack, chat):
    routes = [{"slack": "#qa"}, {"slack": "#payments", "about": ["pulls"]}]
    message = digest("acme/shop", week(), "weekly", NOW, [FIX])
    for _ in range(2):
        run(send_digest(chat, NotifySettings(to=routes), message, "acme/shop 2026-03-09"))
    [sent] = slack.messages
    assert (sent.channel, sent.links) == ("#qa", {"#7": FIX.url})


def test_stored_records_of_version_1_still_open():
    stored = Record.model_validate_json(
        (Path(__file__).parent / "samples/record-1.json").read_bytes()
    )
    assert "product, 1 run: The total is wrong" in str(digest("a/b", [stored], "weekly", NOW))
