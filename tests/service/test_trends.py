"""What a test's outcomes over time are taken to show."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest
import yaml

from ghapp.notify import Record, digest
from ghapp.trends import advise, latest_flakes, quarantine_entry, slowdown
from runner.result import Result
from runner.suite.settings import Settings
from tests.service.past import outcome


def statuses(letters):
    return [{".": "passed", "~": "flaky", "x": "failed"}[letter] for letter in letters]


@pytest.mark.parametrize(
    ("letters", "quarantined", "action"),
    [
        ("..~.~..~.", False, "quarantine"),
        ("..~.~....", False, None),
        ("xxxxx", False, None),  # a test that simply fails has found something
        ("~~~" + "." * 30, False, None),
        ("~~~" + "." * 30, True, "release"),
        ("~~~" + "." * 29, True, None),
        ("." * 40 + "x", True, None),
    ],
)
def test_a_quarantine_and_its_end_are_proposed(letters, quarantined, action):
    advice = advise(statuses(letters), quarantined)
    assert (advice and advice.action) == action


def test_the_proposed_entry_is_valid_settings():
    entry = quarantine_entry('a: "b" #.yaml', advise(statuses("~~~"), False), date(2030, 1, 1))
    [read] = Settings.model_validate(yaml.safe_load(entry)).quarantine
    assert (read.test, read.until) == ('a: "b" #.yaml', date(2030, 1, 15))


def test_a_digest_with_only_records_proposes_the_end_of_a_quarantine():
    now, result = datetime.now(UTC), Result(tests=[outcome("Cart", quarantine="slow")])
    records = [Record.of(result, now - timedelta(hours=n + 1), "main") for n in range(30)]
    text = str(digest("acme/shop", records, "weekly", now))
    assert "End its quarantine: it passed its last 30 runs. (Cart)" in text


def test_a_flake_of_long_ago_is_not_the_start_of_todays():
    assert latest_flakes(statuses("~" + "." * 200 + "~..~.")) == [201, 204]


@pytest.mark.parametrize("seed", range(20))
def test_a_lasting_step_in_noisy_times_is_found_and_nothing_else_is(seed):
    noise = random.Random(seed)

    def times(seconds, count):
        return [seconds * noise.uniform(0.85, 1.15) for _ in range(count)]

    start = noise.randrange(10, 190)
    assert slowdown(times(2, start) + times(4, 200 - start))[0] == start
    assert not slowdown(times(2, 200))
    assert not slowdown(times(4, start) + times(2, 200 - start))
    assert not slowdown([*times(2, 199), 60])
    assert not slowdown(times(2, 50) + times(4, 100) + times(2, 10))
