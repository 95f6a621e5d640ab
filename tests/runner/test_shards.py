"""Joining the results of shards."""

import pytest

from runner.errors import UserError
from runner.report import RESULT, write_json
from runner.result import Commits, Result, Selection, TestResult, Weakening
from runner.shards import merge


def shard(folder, index, ran, selected, commit="a" * 40, base=None, weakened=()):
    result = Result(
        shard=f"{index}/2",
        commits=Commits(head=commit, base=base),
        weakened=weakened,
        tests=[TestResult(file=file, name=file, status="passed") for file in ran],
        selection=[Selection(file=file, selected=file in selected, reason="") for file in "ab"],
    )
    write_json(result, folder / str(index) / RESULT)
    return folder / str(index)


def test_each_test_keeps_the_choice_of_the_shard_that_it_belongs_to(tmp_path):
    whole = merge([shard(tmp_path, 1, "a", "ab"), shard(tmp_path, 2, "", "")], tmp_path)
    assert whole.headline() == "1 passed, 1 not affected"


def test_an_affected_test_that_no_shard_ran_is_an_error(tmp_path):
    with pytest.raises(UserError, match="b is affected, and no shard ran it"):
        merge([shard(tmp_path, 1, "a", "ab"), shard(tmp_path, 2, "", "ab")], tmp_path)


def test_so_are_shards_of_different_commits(tmp_path):
    with pytest.raises(UserError, match="different commits: aaaaaaa, bbbbbbb"):
        merge([shard(tmp_path, 1, "a", "a"), shard(tmp_path, 2, "", "a", "b" * 40)], tmp_path)


def test_and_shards_with_different_bases(tmp_path):
    with pytest.raises(UserError, match="different bases"):
        merge([shard(tmp_path, 1, "a", "a"), shard(tmp_path, 2, "", "a", base="c" * 40)], tmp_path)


@pytest.mark.parametrize(("accepted", "conclusion"), [(False, "failure"), (True, "success")])
def test_a_weakening_survives_the_merge(tmp_path, accepted, conclusion):
    weak = Weakening(file="a", what="skips it", base_status="failed", id="1f", accepted=accepted)
    parts = [shard(tmp_path, 2, "", "a"), shard(tmp_path, 1, "a", "a", weakened=[weak])]
    whole = merge(parts, tmp_path)
    assert (whole.weakened, whole.conclusion) == ([weak], conclusion)
