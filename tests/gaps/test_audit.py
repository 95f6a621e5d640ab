"""`intently audit`, `run --repeat`, and what a check does with the tests that a change adds."""

import asyncio
from textwrap import indent

import pytest

import intently
from runner.errors import UserError
from tests.support.project import ProjectFolder

START = "steps:\n  - open: /\n  - fill: Note\n    with: Milk ${unique}\n"
SHOWN = "  - expect: It is listed\n    text: Milk ${unique}\n"
OPTIMISTIC = f"{START}  - click: Add\n{SHOWN}"


def audit(notebook):
    return asyncio.run(intently.audit(config=notebook.path / "intently.yaml"))


def test_a_new_test_that_trusts_the_page_gets_a_check_that_catches_a_lost_write(notebook):
    notebook.release()
    notebook.tests(add=OPTIMISTIC)
    result = notebook.check()
    [weak] = result.weak
    assert (result.conclusion, weak.file, weak.line) == ("success", "tests/intent/add.yaml", 5)
    assert "POST /notes never reaches the server" in weak.what and weak.after_line == 6
    assert len(result.tests[0].attempts) == 5

    notebook.tests(add=OPTIMISTIC + indent(weak.proposal, "  "))
    assert audit(notebook).weak == []


def test_a_test_that_ends_early_and_a_needless_step_are_named(notebook):
    notebook.tests(
        later="steps:\n  - open: /\n  - fill: Note\n    with: Milk\n  - click: Add later\n"
    )
    weak = {step.what: step for step in audit(notebook).weak}
    assert "POST /notes" in weak["The test ends before the app sends POST /notes."].proposal
    assert "text: Milk" in weak['The test passes with "click: Add later" left out.'].proposal


def test_data_that_may_be_precious_is_not_audited(notebook):
    notebook.tests(add=OPTIMISTIC)
    notebook.edit("intently.yaml", " $INTENTLY_DATA", "")
    with pytest.raises(UserError, match="needs data that may be damaged"):
        audit(notebook)


def test_a_new_test_that_fails_now_and_then_blocks(notebook, tmp_path):
    notebook.release()
    count = tmp_path / "runs"
    notebook.tests(flaky=f"steps:\n  - run: echo >> {count}; test $(wc -l < {count}) != 3\n")
    result = notebook.check()
    assert result.conclusion == "failure"
    assert "It failed 1 of 3 runs" in result.tests[0].failure.message


def test_repeat_runs_each_test_on_a_new_copy_of_the_app(notebook, tmp_path):
    project, count = ProjectFolder(tmp_path / "project"), tmp_path / "runs"
    project.settings(app={"start": f"cd {notebook.path} && $PYTHON serve.py"})
    project.test("flaky", f"steps:\n  - run: echo >> {count}; test $(wc -l < {count}) != 2\n")
    project.test("fresh", "steps:\n  - run: mkdir $INTENTLY_DATA/once\n")
    done = project.intently("run", "--repeat", "3")
    assert (done.code, done.statuses) == (1, {"flaky": "failed", "fresh": "passed"})
    assert "It failed 1 of 3 runs" in done.output
