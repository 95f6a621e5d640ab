"""Choosing the tests of a shard or a rerun, and joining the results of shards."""

import asyncio
import sys
from pathlib import Path

import pytest

import intently
from intently.api.running import choose_tests
from runner.errors import UserError
from runner.report import RESULT, write_json
from runner.result import Commits, Result, Selection, TestResult, Weakening
from runner.shards import TIMES, Shard, merge, pick, save_times
from runner.suite.loader import load_tests
from runner.suite.project import load_project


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


def split(project, total):
    loaded = load_project(project.root)
    shards = [pick(load_tests(loaded), Shard(n + 1, total), loaded) for n in range(total)]
    return ["".join(Path(test.file).stem for test in tests) for tests in shards]


def test_shards_are_balanced_by_steps_and_then_by_saved_times(project):
    project.settings(app={"start": "serve"})
    for name, steps in {"a": 1, "b": 1, "c": 2, "d": 4}.items():
        project.test(name, f"steps: [{', '.join(['open: /'] * steps)}]")
    assert split(project, 2) == ["d", "abc"]
    ran = [
        TestResult(file=f"tests/intent/{name}.yaml", name=name, status="passed", seconds=seconds)
        for name, seconds in {"a": 30, "b": 2, "d": 4, "gone": 99}.items()
    ]
    save_times(load_project(project.root), ran)
    assert split(project, 2) == ["a", "bcd"]
    assert sorted("".join(split(project, 7))) == list("abcd")
    (project.root / "tests/intent" / TIMES).write_text("<<<<<<< HEAD")
    with pytest.raises(UserError, match="--save-times"):
        split(project, 2)


def test_last_failed_runs_the_last_runs_failures_and_all_tests_if_it_had_none(project):
    project.settings(app={"start": f"{sys.executable} -m http.server $PORT -b 127.0.0.1"})
    project.test("good", "steps: [run: 'true']")
    project.test("bad", "steps: [run: test -e mended]")

    def run(**options):
        result = asyncio.run(intently.run(config=project.root, **options))
        return {Path(test.file).stem: test.status for test in result.tests}

    with pytest.raises(UserError, match="once without --last-failed"):
        run(last_failed=True)
    assert run() == {"bad": "failed", "good": "passed"}
    (project.root / "mended").touch()
    assert run(last_failed=True) == {"bad": "passed"}
    assert run(last_failed=True) == {"bad": "passed", "good": "passed"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 2}', "a later release wrote it"),
        ('{"tests": [{"name": "a"}]}', "damaged at `tests.0.file`"),
        ('{"tests": [', "not valid JSON"),
    ],
)
def test_a_result_that_cannot_be_used_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / RESULT).write_text(content, "utf-8-sig")
    with pytest.raises(UserError, match=cause):
        merge([tmp_path], tmp_path / "out")


def test_a_name_that_was_pasted_from_a_web_page_is_found_as_it_is_typed(project):
    project.settings(app={"url": "http://localhost:1"})
    project.test("a", "name: Cafe\u0301\xa0order\nsteps: [open: /]")
    loaded = load_project(project.root)
    assert choose_tests(loaded, load_tests(loaded), name="caf\xe9 order")
