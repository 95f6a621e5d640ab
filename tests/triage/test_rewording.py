"""Which edits are worth a run. One that is never tried can never excuse a fault."""

from types import SimpleNamespace

import pytest

from runner.result import Attempt, Control, Failure, Request, StepRecord
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Test
from runner.suite.lock import Fingerprint, Lock, LockEntry
from triage.fix.additions import additions
from triage.fix.candidates import FixCandidate, edited
from triage.fix.retargeting import retargetings
from triage.fix.rewording import moved_routes, rewordings
from triage.fix.site import FailureSite
from triage.fix.source import Source
from triage.vcs.diff import Hunk
from triage.vcs.source import SourceHunk

SAVE = Request(step=2, method="POST", url="/save", kind="fetch", status=200)
OLD = Control(role="button", name="Save")


def site(
    last,
    removed,
    added,
    failure,
    *,
    action="click: Save",
    page="",
    was="",
    source="",
    saved=True,
    asks=None,
    new=(),
    old=(),
):
    """`new` are the controls that only head has at the last step, and `old` those of both."""
    text = f"steps:\n- open: /start\n- {action}\n- {last}\n- {{expect: Fine, text: Fine}}\n"
    script = parse_script(TestFile, text.encode(), "t.yaml")

    def attempt(shown, controls, **more):
        steps = [
            StepRecord(
                number=n,
                verb=s.verb,
                words=s.words,
                title=s.title,
                file="t.yaml",
                line=n + 1,
                url="/",
                controls=[OLD, *old, *controls],
            )
            for n, s in enumerate(script.steps[:3], 1)
        ]
        steps[0].text, steps[1].dismissed, steps[2].text = page, asks, shown
        return Attempt(steps=steps, **more)

    failure = Failure(
        **{"kind": "expectation", "message": "", "step": 3, "file": "t.yaml", **failure}
    )
    head = attempt(page, new, failure=failure, network=[SAVE] if saved else [])
    hunk = Hunk(2, 2, tuple(removed.splitlines()), tuple(added.splitlines()))
    settings = SimpleNamespace(app=SimpleNamespace(reset=None, start=None))
    checkout = SimpleNamespace(
        text=lambda file: f"{source}\n{added}",
        files={"app.js"},
        project=SimpleNamespace(settings=settings),
    )
    comparison = SimpleNamespace(
        story="",
        tests_folder="tests",
        passages=[SourceHunk("app.js", hunk)],
        base_says=lambda text: [line for line in [source, removed] if text in line],
        head=checkout,
    )
    return FailureSite(
        Test(script, "t"), head, attempt(was, [], network=[SAVE]), Source(comparison)
    )


def first(edits):
    """The likeliest edit that could be a fix."""
    ranked = sorted((edit for edit in edits if not edit.doubt), key=lambda edit: edit.cost)
    return next((edit.record().new or edit.record().what for edit in ranked), None)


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
            "Emma Due in 21 days",
            "Emma 21 days left",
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
        (
            "All (12 items)",
            "All (<b id=n></b> items)",
            "<b id=n></b> items",
            "All (12 items)",
            "12 items",
            "12 items",
        ),
        ("3 open", '"count": "{n} open",', '"count": "Open: {n}",', "3 open", "Open: 3", "Open: 3"),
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
        ("Total 20", "`Total ${a}`", "`Sum ${a + 1}`", "Total 20", "Sum 21", "Sum 20"),
        ("Done", "x ? 'Done' : 'Open'", "x ? 'Open' : 'Done'", "Done", "Open", None),
    ],
)
def test_new_wording_is_told_from_new_meaning(text, removed, added, was, page, new):
    failure = {"key": "text", "expected": text.replace("${unique}", "abcdefgh")}
    last, source = f"expect: It shows\n  text: {text}", "if (late) s = 'Pending'"
    assert (
        first(rewordings(site(last, removed, added, failure, page=page, was=was, source=source)))
        == new
    )


@pytest.mark.parametrize(("path", "new"), [("/purchases", "/purchases/*"), ("/login", None)])
def test_a_path_is_swapped_unless_it_is_another_page(path, new):
    failure = {"key": "url", "expected": "/orders/*", "actual": f"{path}/12"}
    last, source = "expect: There\n  url: /orders/*", "route('/login/', login)"
    found = site(last, "go('/orders/' + id)", f"go('{path}/' + id)", failure, source=source)
    assert first(rewordings(found)) == new


@pytest.mark.parametrize(("name", "new"), [("Put away", "the Put away button"), ("Delete", None)])
def test_a_target_follows_a_rename_that_keeps_its_meaning(name, new):
    failure, controls = {"kind": "missing"}, [Control(role="button", name=name)]
    found = site(
        "click: the Archive button", "<b>Archive</b>", f"<b>{name}</b>", failure, new=controls
    )
    assert first(edit for edit in retargetings(found) if not edit.rewrite.removed) == new


@pytest.mark.parametrize(
    ("role", "name", "saved", "new"),
    [
        ("button", "Confirm", False, "click: Confirm"),
        ("checkbox", "I agree", False, "check: I agree"),
        ("textbox", "Phone", False, "fill: Phone, with: Example"),
        ("button", "Try again", False, None),
        ("button", "Show latest", True, None),
        ("checkbox", "Show archived", True, None),
    ],
)
def test_a_step_is_added_only_where_the_app_is_waiting_for_it(role, name, saved, new):
    failure, controls = {"key": "text"}, [Control(role=role, name=name)]
    found = site(
        "expect: Saved\n  text: Saved", "", f"<x>{name}</x>", failure, new=controls, saved=saved
    )
    assert first(additions(found, refused=False)) == new


def test_a_new_native_question_is_accepted():
    found = site("expect: Saved\n  text: Saved", "", "confirm('Sure?')", {}, asks="confirm")
    assert first(additions(found, refused=False)) == "dialog: accept"


def test_a_target_that_moved_into_a_menu_gets_the_menu_opened():
    more = {"old": [Control(role="button", name="More")], "source": "<summary>More</summary>"}
    found = site("click: Export", "", "<a>Export</a>", {"kind": "missing"}, **more)
    assert first(additions(found, refused=False)) == "click: More"


def test_a_rows_menu_is_opened_in_the_row_that_the_step_names():
    menus = [Control(role="button", name=f"Menu of {x}", row_title=x, opens=True) for x in "AB"]
    found = site("{click: Delete, in: B}", "", "Menu of {{ x }}", {"kind": "missing"}, new=menus)
    assert first(additions(found, refused=False)) == "click: Menu of *, in: B"


def test_an_icon_follows_a_label_right_after_the_home_page_opens():
    icon = [Control(role="button", name="", css="button.bin", attributes={"class": "bin"})]
    change = "<b>Remove</b>", '<b class="bin">'
    found = site("click: Remove", *change, {"kind": "missing"}, action="open: /", new=icon)
    successors = (edit for edit in retargetings(found) if not edit.rewrite.removed)
    edit = next(successors)
    assert edit.record().new == "selector: button.bin"
    old = LockEntry(element=Fingerprint(role="button", name="Remove"))
    found.test.locks["t.yaml"] = Lock(steps={"click: Remove": old})
    fixed = edited(found.test, FixCandidate().plus(edit, found.test).documents)
    assert fixed.locks["t.yaml"].steps == {}


def test_a_neighbour_is_no_successor():
    fax = [Control(role="button", name="Send by fax")]
    old, new = "<b>Send by mail</b><b>Send by fax</b>", "<b>Send by fax</b>"
    found = site("click: Send by mail", old, new, {"kind": "missing"}, old=fax)
    assert [edit.rewrite.removed for edit in retargetings(found)] == [True]


@pytest.mark.parametrize(
    ("step", "control", "new"),
    [
        ("{select: Speed, option: Fast}", {"role": "radio", "name": "Fast"}, "check: Fast"),
        ("{select: Speed, option: Fast}", {"role": "radio", "name": "Slow"}, None),
        (
            "check: Fast",
            {"role": "combobox", "name": "Speed", "options": ["Fast"]},
            "select: Speed, option: Fast",
        ),
    ],
)
def test_a_choice_follows_its_control_to_another_kind(step, control, new):
    found = site(step, "", "", {"kind": "missing"}, new=[Control(**control)])
    assert first(retargetings(found)) == new


@pytest.mark.parametrize("route", ["route('{}')", 'mux.Handle("GET {}", page)'])
@pytest.mark.parametrize(("source", "new"), [("", "/begin"), ('<a href="/start">', None)])
def test_a_route_is_followed_unless_the_app_still_links_to_the_old_one(route, source, new):
    found = site("click: Go", route.format("/start"), route.format("/begin"), {}, source=source)
    assert first(moved_routes(found)) == new


@pytest.mark.parametrize(
    ("removed", "added", "page", "doubt"),
    [
        ("n = 20", "n = 21", "Sum paid 21", "number"),
        ("show(PAID)", "show(OWED)", "Sum owed 20", "meaning"),
    ],
)
def test_what_the_diff_does_not_prove_is_proposed_with_a_doubt(removed, added, page, doubt):
    failure, source = {"key": "text", "expected": "Sum paid 20"}, "OWED = 'Sum owed'"
    found = site(
        "{expect: Sum, text: Sum paid 20}",
        removed,
        added,
        failure,
        page=page,
        was="Sum paid 20",
        source=source,
    )
    assert [(edit.record().new, edit.doubt) for edit in rewordings(found)] == [(page, doubt)]


@pytest.mark.parametrize(
    ("written", "new", "doubt"),
    [("2 chores to do", "Still open: 2", None), ("Still open: 2", "Still open: 1", "number")],
)
def test_new_words_round_a_wrong_count_are_followed_before_the_count(written, new, doubt):
    top, end = "Chores Add chore Dishes Remove", "About us"
    found = site(
        f"{{expect: Count, text: '{written}'}}",
        '"count": "{n} chores to do",',
        '"count": "Still open: {n}",',
        {"key": "text", "expected": written},
        page=f"{top} Still open: 1 {end}",
        was=f"{top} 2 chores to do {end}",
    )
    edit = next(rewordings(found))
    assert (edit.record().new, edit.doubt) == (new, doubt)


@pytest.mark.parametrize("step", ["{expect: Refused, text: For staff only}", "click: Export"])
def test_no_click_is_added_on_a_page_that_a_fault_led_to(step):
    controls = [
        Control(role="button", name="Add book"),
        Control(role="tab", name="All", opens=True),
    ]
    found = site(step, "require_staff()", "", {"kind": "missing"}, new=controls, saved=False)
    assert list(additions(found, refused=False)) == []


@pytest.mark.parametrize(("removed", "new"), [("{{ form.kind }}", "click: More"), ("", None)])
def test_a_field_that_a_template_moves_by_its_name_gets_its_section_opened(removed, new):
    more = [Control(role="button", name="More", opens=True)]
    found = site("{select: Type, option: Loan}", removed, "", {"kind": "missing"}, old=more)
    moved = SourceHunk("app.js", Hunk(9, 9, (), ("{{ form.kind }}",)))
    found.source.comparison.passages.append(moved)
    field = Fingerprint(role="combobox", name="Type", attributes={"name": "kind"})
    found.test.locks["t.yaml"] = Lock(steps={found.failed.step.key: LockEntry(element=field)})
    assert first(additions(found, refused=False)) == new


def test_a_new_field_is_new_although_an_earlier_page_has_its_namesake():
    code = Control(role="textbox", name="Code", invalid=True)
    found = site(
        "expect: Gone\n  text: Gone", "", "<label>Code</label>", {}, new=[code], saved=False
    )
    found.base.steps[0].url, found.base.steps[0].controls = "/login", [code]
    assert [edit.doubt for edit in additions(found, refused=False)][:1] == [None]


def test_a_field_that_a_template_drops_by_its_name_is_left_out_with_a_doubt():
    found = site("{select: Type, option: Loan}", "{{ form.kind }}", "", {"kind": "missing"})
    field = Fingerprint(role="combobox", name="Type", attributes={"name": "kind"})
    found.test.locks["t.yaml"] = Lock(steps={found.failed.step.key: LockEntry(element=field)})
    assert [(e.rewrite.removed, e.doubt) for e in retargetings(found)] == [(True, "meaning")]


def test_a_word_that_is_swapped_in_many_texts_is_judged_by_the_hunk_of_this_one():
    found = site(
        "expect: Gone\n  text: User Ada has left",
        "_('User %(name)s has left')",
        "_('Member %(name)s has left')",
        {"key": "text"},
        was="User Ada has left",
        page="Member Ada has left",
        source="title = 'Member'",
    )
    other = SourceHunk("app.js", Hunk(1, 1, ("'User name'",), ("'Member name'",)))
    found.source.comparison.passages.insert(0, other)
    assert [(e.passage.hunk.new_start, e.doubt) for e in rewordings(found)] == [(2, None)]
