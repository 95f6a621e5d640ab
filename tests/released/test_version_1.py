"""What users stored with version 1, and the names that their programs use, must keep working.

Nothing in `1/` is ever edited. The samples of the map, the database and the service's files are
beside the tests of those.
"""

import json
import shutil
from pathlib import Path

import pytest

from runner.result import Result
from runner.suite.lock import parse_lock
from scripts import public_names

KEPT = Path(__file__).with_name("1")


def test_its_settings_tests_and_locks_run_as_they_are(project):
    shutil.copytree(KEPT, project.root, dirs_exist_ok=True)
    done = project.intently("run", "--update")
    assert done.statuses == {"book": "passed", "later": "skipped"}, done.output
    for lock in KEPT.glob("tests/intent/*.lock.json"):
        assert (project.tests / lock.name).read_bytes() == lock.read_bytes()


@pytest.mark.parametrize(
    "lock", sorted(KEPT.glob("tests/intent/*.lock.json")), ids=lambda p: p.name
)
def test_a_lock_loses_nothing_when_it_is_written_again(lock):
    assert parse_lock(lock.read_bytes(), lock.name).text() == lock.read_text("utf-8")


def fields(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {field for key, item in items for field in fields(item, (*path, key))}


def test_a_result_keeps_every_field():
    stored = (KEPT / "result.json").read_bytes()
    written = Result.model_validate_json(stored).model_dump(mode="json")
    # `model_calls` only repeated `usage.calls`.
    assert fields(json.loads(stored)) - fields(written) == {(("model_calls",), 0)}


def test_no_public_name_is_gone():
    assert public_names.released() - public_names.current() == set()
