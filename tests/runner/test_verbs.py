"""What each verb declares, and the keys that all verbs share."""

import pytest

from runner.errors import UserError
from runner.steps.actions import TARGETED
from runner.suite import files, steps


def parsed(step):
    return files.parse_script(files.TestFile, f"steps:\n  - {{{step}}}\n".encode(), "a.yaml").steps[
        0
    ]


def test_every_class_with_a_verb_can_be_written():
    declared = {kind for kind in vars(steps).values() if isinstance(kind, type)}
    with_verb = {kind for kind in declared if issubclass(kind, steps.Step) and "verb" in vars(kind)}
    assert with_verb == set(steps.VERBS.values())
    for verb, kind in steps.VERBS.items():
        assert kind.model_fields["words"].alias == verb


def test_every_verb_with_a_target_has_a_handler():
    targeted = {verb for verb, kind in steps.VERBS.items() if issubclass(kind, steps.Targeted)}
    assert targeted == TARGETED.keys()


def test_no_key_is_also_a_verb():
    for kind in steps.VERBS.values():
        keys = {field.alias or name for name, field in kind.model_fields.items()}
        assert keys & steps.VERBS.keys() == {kind.verb}


def test_each_key_of_a_condition_is_exact_or_says_where_or_how_long():
    keys = {field.alias or name for name, field in steps.Expect.model_fields.items()}
    assert keys - set(steps.EXACT_KEYS) == {"expect", "in", "nth", "selector", "for", "timeout"}


def test_nth_is_part_of_a_steps_name_in_the_lock():
    assert parsed("click: Edit, nth: 2").nth == 2
    assert parsed("click: Edit, in: Bob, nth: last").key == "click: Edit (in: Bob) (nth: last)"


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("click: a, nth: 0", "`nth` must be `last`, or a whole number"),
        ("click: a, nth: first", "`nth` must be `last`, or a whole number"),
        ("click: a, timeout: 30s", "`timeout` must be a number, with no unit"),
        ("open: /, timeout: 0", "`timeout` must be greater than 0"),
        ("go: home", "`go` must be 'back', 'forward' or 'reload'"),
        ("expect: a, shows: b", "has `shows` without `element` or `column`"),
        ("expect: a, column: b, shows: c", "without `in`"),
        ("expect: a, text: b, nth: 2", "has `nth` without `element` or `field`"),
        ("expect: a, element: b, shows: c, state: hidden", "must be hidden"),
        ("expect: a, element: b, shows: c, count: 0", "two things"),
        ("expect: a, for: 2", "has `for` without an exact key"),
    ],
)
def test_a_key_that_would_mean_nothing_is_refused(step, problem):
    with pytest.raises(UserError, match=r"^a\.yaml:2: ") as refused:
        parsed(step)
    assert problem in str(refused.value)


LATE = "<script>setTimeout(() => say('Ready'), 1200)</script>"


def test_a_steps_own_timeout_takes_the_place_of_the_runs(play):
    play.page(LATE)
    play.project.write("tests/intent/_wait.yaml", "steps:\n  - {expect: a, text: Ready}\n")
    steps = ["expect: a, text: Ready, timeout: 30", "open: /", "use: _wait.yaml, timeout: 30"]
    play.steps([*steps, "run: sleep 60, timeout: 0.2"])
    failure = play.run(timeout=0.1).failure
    assert (failure.step, failure.message) == (6, "The command took more than 0.2 s")
