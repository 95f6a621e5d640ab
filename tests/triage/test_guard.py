import posixpath

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from runner.result import FixFile
from tests.support.repo import GitRepo
from triage.policy.guard import Blob, FixRefused, guard, guard_commit
from triage.vcs.diff import Hunk
from triage.vcs.source import SourceHunk

FOLDER = "tests/intent"
TEST, LOCK = f"{FOLDER}/a.yaml", f"{FOLDER}/a.lock.json"
EMPTY_LOCK = b'{"version": 1, "steps": {}}'
STEPS = [
    {"open": "/cart"},
    {"fill": "Coupon", "with": "TEA"},
    {"select": "Country", "option": "Holland"},
    {"click": "Remove", "in": "Assam", "dialog": "dismiss"},
    {"click": "Pay"},
    {"expect": "It is paid", "text": "Paid 20 in full", "url": "/done"},
    {"expect": "The cart is empty", "in": "Cart", "no_text": "Sencha"},
    {"call": "GET /api/orders", "json": {"count": 1}},
]


def swap(old, new):
    return SourceHunk("app.js", Hunk(1, 1, (f'say("{old}")',), (f'say("{new}")',)))


DIFF = [swap("Paid ${n} in full", "We received ${n}"), swap("/done", "/thanks")]
DIFF += [swap("Holland", "Netherlands"), swap("20", "25"), swap("", "Are you sure")]
DIFF += [swap("", "Phone"), swap("/api/orders", "/api/v2/orders")]


def blob(steps, **more):
    return Blob(yaml.safe_dump({"steps": steps, **more}, sort_keys=False).encode())


def judge(steps, diff=DIFF, **more):
    return guard({TEST: blob(STEPS)}, {TEST: blob(steps, **more)}, FOLDER, diff)


def changed(index, **keys):
    step = {**STEPS[index], **{key.rstrip("_"): value for key, value in keys.items()}}
    step = {key: value for key, value in step.items() if value is not None}
    return [*STEPS[:index], step, *STEPS[index + 1 :]]


def added(index, step):
    return [*STEPS[:index], step, *STEPS[index:]]


def test_locks_and_a_targets_words_need_no_draft():
    assert judge(changed(4, click="Pay now")) is False
    assert guard({TEST: blob(STEPS)}, {LOCK: Blob(EMPTY_LOCK)}, FOLDER) is False


@pytest.mark.parametrize(
    "steps",
    [
        added(5, {"click": "Confirm"}),
        added(4, {"check": "I agree"}),
        added(4, {"click": "More"}),
        added(4, {"select": "Speed", "option": "Fast"}),
        added(5, {"click": "Pay", "in": "Are you sure"}),
        added(4, {"fill": "Phone", "with": "555"}),
        added(5, {"click": "Pay", "in": "the dialog"}),
        changed(2, select=None, option=None, check="Holland"),
        changed(7, call="GET /api/v2/orders"),
        [*STEPS[:3], {"click": "More", "in": "Assam"}, *changed(3, in_=None)[3:]],
        added(4, {"click": "No"})[:3]
        + changed(3, dialog=None)[3:4]
        + added(4, {"click": "No"})[4:],
        changed(4, dialog="accept"),
        changed(5, text="We received 20"),
        changed(5, url="/thanks"),
        changed(2, option="Netherlands"),
    ],
)
def test_these_are_drafts(steps):
    assert judge(steps) is True


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        (changed(5, text="Paid 25 in full"), "a number"),
        (changed(5, text="Paid -20 in full"), "a number"),
        (changed(5, text="Paid 20"), "same swap"),
        (changed(5, text="Nothing 20"), "same swap"),
        (changed(5, url="/thanks*"), "same swap"),
        (changed(5, url=None), "`url`"),
        (changed(5, expect="Anything"), "`expect`"),
        (changed(1, with_="FREE"), "`with`"),
        (changed(3, in_="Sencha"), "`in`"),
        (changed(6, in_=None), "`in`"),
        (changed(3, dialog="accept"), "`dialog`"),
        (changed(4, optional=True), "`optional`"),
        (changed(4, selector="button"), "`selector`"),
        (changed(4, click="the Remove button"), "reorder or repeat"),
        (changed(0, open="/thanks"), "`open`"),
        (changed(7, json={"count": True}), "`json`"),
        (added(5, {"click": "the pay button"}), "repeat"),
        (added(5, {"click": "Pay", "in": "Cart"}), "repeat"),
        (added(5, {"click": "Confirm", "optional": True}), "only add"),
        (added(5, {"fill": "Search", "with": "Assam"}), "field that is new"),
        (added(5, {"fill": "Phone", "with": "${secrets.KEY}"}), "variable"),
        (added(5, {"click": "Confirm", "selector": "#pay"}), "`selector`"),
        (changed(2, select=None, option=None, check="Spain"), "remove or replace"),
        (changed(3, in_=None), "`in`"),
        (changed(3, dialog=None), "`dialog`"),
        (changed(5, timeout=60), "`timeout`"),
        (STEPS[:4] + STEPS[5:], "removed its control"),
        (added(5, {"open": "/done"}), "only add"),
        (added(5, {"do": "Make it so"}), "only add"),
        (added(5, {"mock": "GET /api/*"}), "only add"),
        (added(5, {"run": "true"}), "only add"),
        ([*STEPS[:5], {"if": "Paid", "text": "Paid", "steps": [STEPS[5]]}, *STEPS[6:]], "replace"),
    ],
)
def test_these_are_refused(steps, why):
    with pytest.raises(FixRefused, match=why):
        judge(steps)


@pytest.mark.parametrize("more", [{"skip": "later"}, {"covers": ["x"]}, {"vars": {"a": "1"}}])
def test_nothing_but_steps_may_change(more):
    with pytest.raises(FixRefused, match="nothing else"):
        judge(STEPS, **more)


def test_a_click_may_go_with_its_control():
    assert judge(STEPS[:4] + STEPS[5:], diff=[swap("Pay", "")]) is True


def test_a_swap_needs_the_pull_requests_own_diff():
    with pytest.raises(FixRefused, match="same swap"):
        judge(changed(5, text="We received 20"), diff=[])


@given(st.permutations(STEPS))
def test_no_other_order_passes(steps):
    assume(steps != STEPS)
    with pytest.raises(FixRefused):
        judge(steps)


@given(st.integers(0, len(STEPS) - 1), st.lists(st.integers(0, len(STEPS) - 1), max_size=3))
def test_no_added_click_makes_up_for_a_removed_check(gone, places):
    assume("click" not in STEPS[gone])
    steps = STEPS[:gone] + STEPS[gone + 1 :]
    for number, place in enumerate(places):
        steps.insert(place, {"click": f"New {'abc'[number]}"})
    with pytest.raises(FixRefused):
        judge(steps)


@given(st.from_regex(r"-?\d{1,3}(\.\d\d)?", fullmatch=True))
def test_no_diff_lets_a_number_change(number):
    assume(number != "20")
    new = f"We received {number}"
    with pytest.raises(FixRefused):
        judge(changed(5, text=new), diff=[swap("Paid 20 in full", new)])


PARTS = ["tests", "intent", "intent2", "Tests", "..", ".", "", ".git", "src", "a\\..", "tеsts"]
NAMES = ["a.lock.json", "a.yaml", "a.py", "a.json", ".lock.json", "a.lock.json\n", "a.yaml/"]


@given(
    st.sampled_from(["", FOLDER + "/", FOLDER, "/"]),
    st.lists(st.sampled_from(PARTS), max_size=3),
    st.sampled_from(NAMES),
)
def test_whatever_passes_is_a_test_or_lock_below_the_folder(start, parts, name):
    path = start + "/".join([*parts, name])
    twin = path.removesuffix(".lock.json") + ".yaml"
    new = Blob(EMPTY_LOCK) if "json" in name else blob(STEPS)
    try:
        guard({path: new, twin: blob(STEPS)}, {path: new}, FOLDER)
    except FixRefused:
        assert path not in (TEST, LOCK)
    else:
        assert posixpath.normpath(path) == path and path.startswith("tests/intent/")
        assert path.endswith(("/a.yaml", "/a.lock.json")) and ".git" not in path


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {TEST: None}),
        ({}, {TEST: None, f"{FOLDER}/b.yaml": blob(STEPS)}),
        ({}, {f"{FOLDER}/b.yaml": blob(STEPS)}),
        ({}, {f"{FOLDER}/b.lock.json": Blob(EMPTY_LOCK)}),
        ({}, {TEST: Blob(blob(STEPS).data, "100755")}),
        ({}, {LOCK: Blob(b"../../app.py", "120000")}),
        ({}, {LOCK: Blob(b"import os")}),
        ({}, {TEST: Blob(b"steps: [")}),
        ({LOCK: Blob(b"../../app.py", "120000")}, {LOCK: Blob(EMPTY_LOCK)}),
        ({FOLDER: Blob(b"../src", "120000")}, {LOCK: Blob(EMPTY_LOCK)}),
    ],
)
def test_no_links_modes_renames_or_other_files(before, after):
    with pytest.raises(FixRefused):
        guard({TEST: blob(STEPS), **before}, after, FOLDER)


def test_the_publisher_checks_against_commits_and_bases_tests_folder(tmp_path):
    repo, config = GitRepo(tmp_path / "repo"), "web/intently.yaml"
    files = {f"web/{TEST}": blob(STEPS).data, "web/src/a.yaml": blob(STEPS).data}
    base = repo.commit({config: "version: 1", "web/app.js": "'Holland'", **files})
    head = repo.commit({config: "tests: src", "web/app.js": "'Netherlands'"})
    bare, text = repo.bare_clone(tmp_path / "bare"), blob(changed(2, option="Netherlands")).data

    def push(path, onto=head):
        return guard_commit(bare, [FixFile(path=path, text=text.decode())], onto, base, config)

    assert push(f"web/{TEST}") is True
    with pytest.raises(FixRefused, match="below web/tests/intent/"):
        push("web/src/a.yaml")
    with pytest.raises(FixRefused, match="same swap"):
        push(f"web/{TEST}", onto=base)


@pytest.mark.parametrize(
    ("field", "key", "code", "allowed"),
    [
        ("New task", "Enter", "e.key === 'Enter'", True),
        ("New task", "Enter", "", False),
        ("New task", "Escape", "e.key === 'Enter'", False),
        ("Title", "Enter", "e.key === 'Enter'", False),
    ],
)
def test_enter_replaces_a_button_only_in_a_new_field_that_handles_it(field, key, code, allowed):
    check = {"expect": "It is listed", "text": "Tea"}
    old = blob([{"fill": "Title", "with": "Tea"}, {"click": "Save"}, check])
    new = blob([{"fill": field, "with": "Tea"}, {"press": key}, check])
    diff = [swap("", "New task"), swap("", code)]
    if allowed:
        assert guard({TEST: old}, {TEST: new}, FOLDER, diff) is True
    else:
        with pytest.raises(FixRefused):
            guard({TEST: old}, {TEST: new}, FOLDER, diff)
