"""How the weakening check grades edits to each verb and key. What it does not know loosens."""

import pytest

from runner.suite.files import TestFile, parse_script
from triage.policy.step_diff import as_written, diff_steps
from triage.policy.step_edits import step_edits

CHECK = "{expect: Done, text: Done}"


def grades(old, new):
    before, after = (
        as_written(parse_script(TestFile, f"steps: [{steps}, {CHECK}]".encode(), "t.yaml"))
        for steps in (old, new)
    )
    return {edit.grade for edit in step_edits(diff_steps(before, after), after, [])}


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        ("text: A", "text: A, timeout: 30", "loosened"),
        ("text: A, timeout: 30", "text: A, timeout: 3", None),
        ("no_text: A", "no_text: A, for: 2", None),
        ("no_text: A, for: 2", "no_text: A, for: 3", None),
        ("no_text: A, for: 2", "no_text: A, for: 1", "loosened"),
        ("no_text: A, for: 2", "no_text: A", "loosened"),
        ("element: A", "element: A, shows: Paid", None),
        ("element: A", "element: A, nth: 1", "loosened"),
        ("element: A, shows: Paid 20", "element: A, shows: Paid", "loosened"),
        ("element: A, shows: Paid", "element: A, shows: Paid 20", None),
        ("element: A, attribute: {href: /a}", "element: A, attribute: {href: /a, id: b}", None),
        ("element: A, attribute: {href: /a}", "element: A, attribute: {href: '*'}", "loosened"),
        ("element: A", "element: A, aria: '- link'", None),
        ("element: A, aria: '- link /a/'", "element: A, aria: '- link'", "loosened"),
        ("element: A, aria: '- link'", "element: A", "loosened"),
        ("items: [Ada 3, Bob]", "items: [Ada, Bob]", "loosened"),
        ("items: [Ada, Bob]", "items: [Ada, '']", "loosened"),
        ("items: [Ada, Bob]", "items: [Ada 3, Bob]", None),
        ("items: [Ada, Bob]", "items: [Bob, Ada]", "changed"),
        ("items: [Ada, Bob]", "items: []", "loosened"),
        ("items: [Ada]", "items: [Ada], in: Staff", "loosened"),
        ("items: [Ada]", "items: [Ada], column: Name", "loosened"),
        ("text: A", "text: A, items: [Ada], column: Name", None),
        ("text: A", "text: A, sent: [request: POST /a]", None),
        ("sent: [{request: POST /a, body: {n: 1}}]", "sent: [request: POST /a]", "loosened"),
        ("clipboard: Code 12", "clipboard: Code", "loosened"),
        ("text: A", "text: A, reloaded: false", None),
        ("text: A, reloaded: false", "text: A, reloaded: true", "loosened"),
        ("text: A, reloaded: false", "text: A", "loosened"),
    ],
)
def test_an_edit_to_an_expectation(old, new, grade):
    assert grades(f"{{expect: It is so, {old}}}", f"{{expect: It is so, {new}}}") == {grade} - {
        None
    }


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        ("{click: Pay}", "{click: Pay, timeout: 60}", "loosened"),
        ("{click: Pay 20}", "{click: Pay *}", "loosened"),
        ("{click: Pay}", "{click: Pay, nth: 2}", "changed"),
        ("{click: Pay}", "{right_click: Pay}", "loosened"),
        ("{go: reload}", "{go: back}", "loosened"),
        ("{tab: Invoice 3}", "{tab: '*'}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {go: reload}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {tab: Other}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {clock: +30m}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {stub: POST /a}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {script: Help, js: pay()}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {mail: Bill, to: a@b.c}", "loosened"),
        ("{click: Pay}", "{click: Pay}, {user: admin}", "loosened"),
        ("{user: bob}", "{user: admin}", "loosened"),
        ("{clock: +30m}", "{clock: +3h}", "loosened"),
        ("{script: Paid, js: paid()}", "{script: Paid, js: 'true'}", "loosened"),
        ("{mail: Bill, to: a@b.c}", "{mail: Bill, to: '*'}", "loosened"),
        ("{mail: Bill, to: a@b.c, subject: Bill}", "{mail: Bill, to: a@b.c}", "loosened"),
        ("{select: Speed, option: Fast}", "{check: Fast}", "upkeep"),
        ("{select: Speed, option: Fast}", "{check: Slow}", "loosened"),
    ],
)
def test_an_edit_to_an_action(old, new, grade):
    assert grade in grades(old, new) <= {grade, "upkeep"}
