"""Which edits are worth a run. One that is never tried can never excuse a fault."""

from types import SimpleNamespace

import pytest

from runner.result import Attempt, Element, Failure, Request, StepRecord
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Test
from triage.fix.additions import additions
from triage.fix.rewording import swaps
from triage.fix.site import FailureSite
from triage.vcs.diff import Hunk
from triage.vcs.source import SourceHunk

SAVE = Request(step=2, method="POST", url="/save", kind="fetch", status=200)


def site(last, removed, added, failure, *, page="", was="", source="", saved=True, asks=None):
    text = f"steps:\n- open: /\n- click: Save\n- {last}\n"
    script = parse_script(TestFile, text.encode(), "t.yaml")

    def attempt(shown, **more):
        steps = [
            StepRecord(
                number=n,
                verb=s.verb,
                words=s.words,
                title=s.title,
                file="t.yaml",
                line=n + 1,
                url="/",
            )
            for n, s in enumerate(script.steps, 1)
        ]
        steps[0].text, steps[1].dismissed, steps[2].text = page, asks, shown
        return Attempt(steps=steps, **more)

    failure = Failure(
        **{"kind": "expectation", "message": "", "step": 3, "file": "t.yaml", **failure}
    )
    head = attempt(page, failure=failure, network=[SAVE] if saved else [])
    comparison = SimpleNamespace(
        story="",
        base_says=lambda text: [line for line in [source, removed] if text in line],
        head=SimpleNamespace(text=lambda file: source),
    )
    diff = [
        SourceHunk("app.js", Hunk(2, 2, tuple(removed.splitlines()), tuple(added.splitlines())))
    ]
    return FailureSite(Test(script, "t"), head, attempt(was, network=[SAVE]), comparison, diff)


def first(candidates):
    return next((candidate.edit.new for candidate in candidates), None)


@pytest.mark.parametrize(
    ("text", "removed", "added", "was", "page", "new"),
    [
        (
            "Order placed",
            "<p>Order placed</p>",
            "<p>We have it</p>",
            "Order placed",
            "We have it",
            "We have it",
        ),
        (
            "Due in 21 days",
            "`Due in ${n} days`",
            "`${n} days left`",
            "Emma\tDue in 21 days",
            "Emma\t21 days left",
            "21 days left",
        ),
        (
            "on its way",
            "'Tea is on its way. Bye'",
            "'Tea is packed. Bye'",
            "Tea is on its way. Bye",
            "Tea is packed. Bye",
            "Tea is packed. Bye",
        ),
        (
            "Saved ${unique}",
            "toast(`Saved ${x}.`)",
            "toast(`${x} is stored.`)",
            "",
            "",
            "${unique} is stored",
        ),
        ("已保存", "msg: 已保存", "msg: 保存成功", "已保存", "保存成功", "保存成功"),
        ("Herbal", "<b>Herbal</b>", "<b id='Herbal'>Tisane</b>", "Herbal", "Tisane", "Tisane"),
        ("Paid", "s = 'Paid'", "s = 'Pending'", "Paid", "Pending", None),
        ("Signed in", "'Signed in'", "'Signed out'", "Signed in", "Signed out", None),
        (
            "Order placed",
            "'Order placed'",
            "'Order not placed'",
            "Order placed",
            "Order not placed",
            None,
        ),
        (
            "Order placed",
            "'Order placed'",
            "t('order.placedText')",
            "Order placed",
            "order.placedText",
            None,
        ),
        ("Hello, Ada", "`Hello, ${name}`", "`Hi, ${email}`", "Hello, Ada", "Hi, ada@x.org", None),
        ("Hello, Ada", "`Hello, ${name}`", "`Hello, ${nam}`", "Hello, Ada", "Hello,", None),
        ("Total 20", "`Total ${a}`", "`Sum ${a + 1}`", "Total 20", "Sum 21", None),
        ("Done", "x ? 'Done' : 'Open'", "x ? 'Open' : 'Done'", "Done", "Open", None),
    ],
)
def test_new_wording_is_told_from_new_meaning(text, removed, added, was, page, new):
    failure = {"key": "text", "expected": text.replace("${unique}", "abcdefgh")}
    last, source = f"expect: It shows\n  text: {text}", "if (late) s = 'Pending'"
    assert (
        first(swaps(site(last, removed, added, failure, page=page, was=was, source=source))) == new
    )


@pytest.mark.parametrize(("path", "new"), [("/purchases", "/purchases/*"), ("/login", None)])
def test_a_path_is_swapped_unless_it_is_another_page(path, new):
    failure = {"key": "url", "expected": "/orders/*", "actual": f"{path}/12"}
    last, source = "expect: There\n  url: /orders/*", "route('/login/', login)"
    found = site(last, "go('/orders/' + id)", f"go('{path}/' + id)", failure, source=source)
    assert first(swaps(found)) == new


@pytest.mark.parametrize(("name", "new"), [("Put away", "the Put away button"), ("Delete", None)])
def test_a_target_follows_a_rename_that_keeps_its_meaning(name, new):
    failure = {"kind": "missing", "controls": [Element(role="button", name=name)]}
    found = site("click: the Archive button", "<b>Archive</b>", f"<b>{name}</b>", failure)
    assert first(swaps(found)) == new


@pytest.mark.parametrize(
    ("role", "name", "saved", "new"),
    [
        ("button", "Confirm", False, "click: Confirm"),
        ("checkbox", "I agree", False, "check: I agree"),
        ("button", "Try again", False, None),
        ("button", "Show latest", True, None),
        ("checkbox", "Show archived", True, None),
    ],
)
def test_a_step_is_added_only_where_the_app_is_waiting_for_it(role, name, saved, new):
    failure = {"key": "text", "controls": [Element(role=role, name=name)]}
    found = site(
        "expect: Saved\n  text: Saved", "", f"<x>{name}</x>", failure, page=name, saved=saved
    )
    assert first(additions(found, refused=False)) == new


def test_a_new_native_question_is_accepted():
    found = site("expect: Saved\n  text: Saved", "", "confirm('Sure?')", {}, asks="confirm")
    assert first(additions(found, refused=False)) == "dialog: accept"


def test_a_target_that_moved_into_a_menu_gets_the_menu_opened():
    failure = {"kind": "missing", "controls": [Element(role="button", name="More")]}
    found = site("click: Export", "", "<a>Export</a>", failure, source="<summary>More</summary>")
    assert first(additions(found, refused=False)) == "click: More"
