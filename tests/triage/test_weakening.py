import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import UserError
from runner.result import Result, Weakening, conclude
from runner.suite.files import TestFile, parse_script
from tests.support.repo import GitRepo
from triage.change import Change, CheckOptions
from triage.plan import make_plan
from triage.policy.step_diff import as_written, diff_steps
from triage.policy.step_edits import step_edits
from triage.vcs.checkout import open_checkouts
from triage.vcs.git import Repo

TEST, FLOW = "tests/intent/pay.yaml", "tests/intent/_paid.yaml"
FILES = {
    "intently.yaml": "app: {start: serve}\nvars: {due: '20'}\n",
    "app.js": 'say("Thank you kindly")\n',
    FLOW: "steps:\n  - expect: She is thanked\n    text: Thank you kindly\n",
    TEST: """\
name: Paying
data:
  - {tea: Assam}
  - {tea: Sencha}
steps:
  - open: /
  - fill: Tea
    with: ${tea}
  - click: Pay
  - expect: The total is right
    in: Receipt
    text: Total ${due}
  - use: _paid.yaml
  - expect: She cannot pay twice
    element: the Pay button
    state: hidden
  - expect: No error shows
    no_text: Error
""",
}
TOTAL = "  - expect: The total is right\n    in: Receipt\n    text: Total ${due}\n"
OF_TOTAL = "the expectation: The total is right"


@pytest.fixture
def repo(tmp_path):
    repo = GitRepo(tmp_path / "repo")
    repo.commit(FILES)
    repo.branch()
    return repo


def plan(repo, **options):
    with open_checkouts(Repo.open(repo.path), "intently.yaml", repo.path, local=True) as checkouts:
        return make_plan(checkouts, Change(repo.path, base="main"), CheckOptions(**options))


def weakened(repo, **options):
    return [weakening for each in plan(repo, **options).weakened for weakening in each.weakenings]


def of_tests(repo):
    return [weakening for weakening in weakened(repo) if weakening.file != "intently.yaml"]


def protect(repo, files=None):
    repo.write(files or {})
    on_main(repo, FILES["intently.yaml"] + "protected: [./tests/intent/pay.yaml]\n")


def on_main(repo, settings):
    repo.git("switch", "main")
    repo.commit({"intently.yaml": settings})
    repo.git("switch", "--force-create", "change")


@pytest.mark.parametrize(
    ("file", "old", "new", "what"),
    [
        (TEST, TOTAL, "", f"removes {OF_TOTAL}"),
        (TEST, "Total ${due}", "Total", f'changes `text` from "Total 20" to "Total" in {OF_TOTAL}'),
        (TEST, "    in: Receipt\n", "", f"removes `in: Receipt` from {OF_TOTAL}"),
        (TEST, "    text: Total ${due}\n", "", f"removes `text: Total 20` from {OF_TOTAL}"),
        (TEST, "name: Paying", "skip: later", "skips the test: later"),
        (TEST, "name: Paying", "covers: [x]", "narrows `covers` to x"),
        (TEST, "  - {tea: Sencha}\n", "", "removes the data row: Sencha"),
        (TEST, "click: Pay", "{click: Pay, optional: true}", "adds `optional: true` to the step"),
        (TEST, "click: Pay", "click: Pay\n  - open: /paid", "adds the step `open: /paid` before"),
        (TEST, "click: Pay", "click: Pay\n  - click: Pay", "repeats the step `click: Pay`"),
        (TEST, "open: /", "mock: GET /api/*\n  - open: /", "adds the step `mock: GET /api/*`"),
        (TEST, "no_text: Error", "no_text: Error\n    in: Footer", "adds `in: Footer` to"),
        (TEST, "no_text: Error", "no_text: Error 500", 'changes `no_text` from "Error"'),
        (TEST, "no_text: Error", "no_text: Error!", 'changes `no_text` from "Error"'),
        (TEST, "Total ${due}", "Total 20.50", 'changes `text` from "Total 20"'),
        (TEST, "Total ${due}", "Total 20,50", 'changes `text` from "Total 20"'),
        (TEST, "Total ${due}", "Total -20", 'changes `text` from "Total 20"'),
        (TEST, TOTAL, "  - {remember: it, as: sum, text: Total *}\n" + TOTAL, "adds the step `rem"),
        (TEST, "state: hidden", "state: hidden\n    in: Footer", "adds `in: Footer` to"),
        (TEST, "  - use: _paid.yaml\n", "", "removes the expectation: She is thanked"),
        (TEST, "use: _paid.yaml", "{if: Ok, text: Ok, steps: [use: _paid.yaml]}", "puts a new"),
        (TEST, "  - click: Pay\n" + TOTAL, TOTAL + "  - click: Pay\n", "moves "),
        (FLOW, "Thank you kindly", "Thank", 'changes `text` from "Thank you kindly" to "Thank"'),
        ("intently.yaml", "'20'", "'15'", 'changes `text` from "Total 20" to "Total 15"'),
        ("intently.yaml", "vars:", "tests: elsewhere\nvars:", "removes the test: Paying"),
    ],
)
def test_what_a_change_takes_from_a_test_is_listed(repo, file, old, new, what):
    repo.edit(file, old, new)
    [found] = of_tests(repo)
    assert (found.file, found.what[: len(what)], found.protected) == (TEST, what, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The total is right", "It adds up"),
        ("click: Pay", "click: Pay now"),
        ("click: Pay", "click: Pay\n  - click: Confirm"),
        ("Total ${due}", "Total ${due} in all\n    url: /paid"),
        (TOTAL, "  - expect: A receipt\n    text: Receipt\n" + TOTAL),
        ("no_text: Error\n", "no_text: Error\n  - open: /more\n  - {expect: More, text: More}\n"),
        ("  - use: _paid.yaml\n", "  - expect: Inline\n    text: Thank you kindly\n"),
        ("  - {tea: Assam}\n", "  - {tea: Oolong}\n  - {tea: Assam}\n"),
    ],
)
def test_upkeep_and_stricter_checks_are_not(repo, old, new):
    repo.edit(TEST, old, new)
    assert weakened(repo) == []


def test_nor_is_following_the_apps_new_wording_or_renaming_the_file(repo):
    repo.edit("app.js", "Thank you kindly", "Many thanks")
    repo.edit(FLOW, "Thank you kindly", "Many thanks")
    repo.git("mv", TEST, "tests/intent/paying.yaml")
    assert weakened(repo) == []


def test_protection_comes_from_base(repo):
    on_main(repo, FILES["intently.yaml"] + "protected: [pay.yaml]\n")
    repo.write({"intently.yaml": FILES["intently.yaml"]})
    repo.git("mv", TEST, "tests/intent/free.yaml")
    [moved] = of_tests(repo)
    assert moved.protected and "not protected" in moved.what
    repo.write({"tests/intent/free.yaml": None})
    [removed] = of_tests(repo)
    assert removed.protected and removed.what == "removes the test: Paying"


def test_so_do_the_apps_address_its_headers_and_the_quarantine(repo):
    on_main(repo, "app: {url: 'http://127.0.0.1:1'}\nvars: {due: '20'}\n")
    repo.edit("intently.yaml", ":1'}", ":2', disposable: true, headers: {A: b}}")
    repo.edit(
        "intently.yaml", "vars", "quarantine: [{test: x, reason: y, until: 2999-01-01}]\nvars"
    )
    planned = plan(repo)
    app = planned.comparison.head.project.settings.app
    assert (app.url, app.disposable, app.headers) == ("http://127.0.0.1:1", False, {})
    assert planned.trusted.quarantine == [] and "main's" in planned.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("Total ${due}", "Total 21", "changed"),
        ("no_text: Error", "no_text: Oops", "changed"),
        ("in: Receipt", "in: Bill", "changed"),
        ("open: /", "open: /shop", "changed"),
        ("with: ${tea}", "with: Mint", "changed"),
        ("name: Paying", "errors: warn", "changed"),
        ("Total ${due}", "Total", "loosened"),
        ("Total ${due}", "Sum", "loosened"),
        ("no_text: Error", "no_text: Error 500", "loosened"),
        ("state: hidden", "state: hidden\n    selector: .none", "loosened"),
        ("text: Total", "download: a.txt\n    text: Total", "loosened"),
    ],
)
def test_a_changed_value_is_told_from_a_looser_one(repo, old, new, kind):
    repo.edit(TEST, old, new)
    assert {weakening.kind for weakening in weakened(repo)} == {kind}


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("expect: A, element: Receipt", "expect: A, element: Receipt, state: hidden", ["loosened"]),
        ("expect: A, element: Receipt", "expect: A, element: Receipt, count: 0", ["loosened"]),
        ("expect: A, element: Receipt", "expect: A, element: Receipt, count: 2", []),
        ("expect: A, element: Row, count: 2", "expect: A, element: Row, count: 3", ["changed"]),
        ("expect: A, url: /paid", "expect: A, url: /*", ["loosened"]),
        ("expect: A, url: /*", "expect: A, url: /paid", []),
        ("expect: A, url: '/a?b=1'", "expect: A, url: /a", ["loosened"]),
        ("call: GET /a, json: {a: 1, b: 2}", "call: GET /a, json: {a: 1}", ["loosened"]),
        ("call: GET /a, json: {a: 1}", "call: GET /a, json: {a: 1, b: 2}", []),
        ("call: GET /a, json: {a: 1}", "call: GET /a, json: {a: true}", ["changed"]),
        ("call: GET /a, json: null", "call: GET /a", ["loosened"]),
        ("call: GET /a", "call: GET /a, status: 500", ["loosened"]),
        ("run: make test", "run: make test || true", ["loosened"]),
        ("run: make test", "run: make test, status: 0", []),
        (
            "expect: A, requests: [{request: POST /a}]",
            "expect: A, requests: [{request: POST /a, count: 0}]",
            ["loosened"],
        ),
        (
            "if: A, text: Cart, steps: [{expect: B, text: Tea}]",
            "if: A, text: Never, steps: [{expect: B, text: Tea}]",
            ["loosened"],
        ),
    ],
)
def test_each_key_has_its_own_idea_of_stricter(repo, old, new, kinds):
    repo.write({TEST: f"steps: [{{{old}}}]"})
    on_main(repo, FILES["intently.yaml"])
    repo.write({TEST: f"steps: [{{{new}}}]"})
    assert [weakening.kind for weakening in weakened(repo)] == kinds


@pytest.mark.parametrize(
    ("file", "old", "new", "blocks"),
    [
        (TEST, "click: Pay", "click: Pay later", True),
        (TEST, "click: Pay", "click: Pay\n  - click: Refresh", True),
        (TEST, "click: Pay", "{click: Pay, dialog: dismiss}", True),
        (TEST, "name: Paying", "browser: {viewport: 300x300}", True),
        (TEST, "name: Paying", "errors: warn", True),
        (FLOW, "Thank you kindly", "Many thanks", True),
        ("intently.yaml", "'20'", "'15'", True),
        ("intently.yaml", "vars:", "errors: warn\nvars:", True),
        (TEST, "name: Paying", "name: She pays\ntags: [money]\nerrors: fail", False),
        (TEST, "The total is right", "It adds up", False),
        (TEST, "Total ${due}", "Total ${due} in all\n    url: /paid", False),
        (TEST, "open: /\n", "open: /\n  - {expect: A shop, text: Shop}\n", False),
        (TEST, "no_text: Error\n", "no_text: Error\n  - open: /\n  - click: Pay\n", False),
    ],
)
def test_a_protected_test_may_only_get_stricter_whatever_the_app_did(repo, file, old, new, blocks):
    protect(repo)
    repo.edit("app.js", "Thank you kindly", "Many thanks")
    repo.edit(file, old, new)
    assert [weakening.blocks for weakening in of_tests(repo)] == ([True] if blocks else [])


LOCK = "tests/intent/pay.lock.json"
BUTTON = {"role": "button", "name": "Pay"}
WRITES = {"writes": [{"request": "POST /pay"}]}


def lock(**entry):
    return {LOCK: json.dumps({"version": 1, "steps": {"click: Pay": entry}})}


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        (lock(element=BUTTON, effect=WRITES), lock(element=BUTTON), "removes the write"),
        (lock(element=BUTTON, effect=WRITES), {LOCK: None}, "removes the write"),
        (lock(element=BUTTON), lock(element=BUTTON | {"name": "Skip"}), "changes what is locked"),
        (lock(actions=[{"click": "A"}]), lock(actions=[{"click": "B"}]), "changes the actions"),
        ({}, lock(element=BUTTON | {"name": "Skip"}), "locks the step"),
        ({}, lock(element=BUTTON, effect=WRITES), None),
        (lock(element=BUTTON), lock(element=BUTTON, effect=WRITES), None),
    ],
)
def test_a_protected_tests_lock_may_only_learn_more(repo, old, new, what):
    protect(repo, old)
    repo.write(new)
    assert [w.what[: len(what or "")] for w in weakened(repo)] == ([what] if what else [])


def test_a_write_that_leaves_the_lock_loosens_any_test(repo):
    repo.write(lock(element=BUTTON, effect=WRITES))
    on_main(repo, FILES["intently.yaml"])
    repo.write(lock(element=BUTTON | {"name": "Pay now"}, effect=WRITES))
    assert weakened(repo) == []
    repo.write(lock(element=BUTTON))
    assert [weakening.kind for weakening in weakened(repo)] == ["loosened"]
    repo.edit(TEST, "click: Pay", "click: Pay\n  - click: Confirm")
    repo.edit(LOCK, '"steps": {', f'"steps": {{"click: Confirm": {json.dumps({"effect": WRITES})},')
    assert weakened(repo) == []


@pytest.mark.parametrize(
    ("file", "listed"),
    [
        ("tests/intent/bill.csv", True),
        ("tools/audit.sh", True),
        ("tools/helper.sh", True),
        ("specs/pay.txt", True),
        ("app.js", False),
    ],
)
def test_a_protected_test_is_also_made_of_the_files_that_it_names(repo, file, listed):
    repo.write({TEST: None})
    (repo.path / TEST).symlink_to("../../specs/pay.txt")
    files = {
        "specs/pay.txt": "steps: [{upload: Bill, file: bill.csv}, run: sh tools/audit.sh 1]",
        "tests/intent/bill.csv": "1",
        "tools/audit.sh": '. "$(dirname "$0")/helper.sh"; node app.js 1',
        "tools/helper.sh": "exit 1",
        "app.js": "1",
    }
    protect(repo, files)
    repo.edit(file, "1", "0")
    assert [weakening.blocks for weakening in weakened(repo)] == ([True] if listed else [])


@pytest.mark.parametrize(
    "wrong",
    ["wrokers: 2\nprotected: [pay.yaml]\n", "x: [\nprotected: [pay.yaml]\n", "protected: [\n"],
)
def test_settings_that_base_cannot_load_lift_no_protection(repo, wrong):
    on_main(repo, FILES["intently.yaml"] + wrong)
    repo.write({"intently.yaml": FILES["intently.yaml"] + "protected: [pay.yaml]\n"})
    assert of_tests(repo) == []
    repo.edit("intently.yaml", "'20'", "'15'")
    assert [weakening.blocks for weakening in of_tests(repo)] == [True]


def test_nor_do_linked_settings(repo):
    repo.write({"intently.yaml": None})
    (repo.path / "intently.yaml").symlink_to("real.yaml")
    protect(repo)
    repo.write({"real.yaml": FILES["intently.yaml"]})
    repo.edit(TEST, "click: Pay", "click: Skip")
    assert [weakening.blocks for weakening in of_tests(repo)] == [True]


def test_nor_does_a_test_that_base_cannot_load(repo):
    protect(repo, {TEST: FILES[TEST] + "  - clik: Pay\n"})
    repo.write({TEST: "steps: [open: /]"})
    [found] = weakened(repo)
    assert found.blocks and "cannot be loaded on main" in found.what


def test_a_protected_test_is_made_of_its_package_script_but_not_of_the_dependencies(repo):
    package = {"scripts": {"audit": "npm run sums", "sums": "node sums.js"}, "version": "1"}
    test = "steps: [run: npm run audit]"
    protect(repo, {TEST: test, "package.json": json.dumps(package), "sums.js": "check()"})
    repo.edit("package.json", '"1"', '"2"')
    assert weakened(repo) == []
    repo.edit("package.json", "sums.js", "sums.js || true")
    repo.write({"sums.js": ""})
    assert [weakening.blocks for weakening in weakened(repo)] == [True, True]


STEPS = ["open: /", "click: Pay", "{expect: A, text: Paid}", "{expect: B, no_text: Error}"]


@given(*[st.lists(st.sampled_from(STEPS), min_size=1, max_size=6)] * 2)
def test_no_step_goes_or_moves_unnoticed_and_any_may_be_appended(old, new):
    before, after = (
        as_written(parse_script(TestFile, f"steps: [{', '.join(steps)}]".encode(), TEST))
        for steps in (old, new)
    )
    edits = list(step_edits(diff_steps(before, after), after, []))
    rest = iter(new)
    if not all(step in rest for step in old):
        assert edits
    if new[: len(old)] == old:
        assert not edits


def test_a_pattern_that_protects_nothing_is_named(repo):
    on_main(repo, FILES["intently.yaml"] + "protected: [./tests/intent/, checkout/]\n")
    [warning] = plan(repo).warnings
    assert warning.startswith("`checkout/` in `protected` matches no test")


def test_edits_to_the_settings_are_listed_and_excuse_nothing(repo):
    repo.edit("intently.yaml", "serve}", "serve demo}\nignore: ['*']\nerrors: warn")
    planned = plan(repo)
    assert [(w.what, w.blocks) for w in weakened(repo)] == [
        ("changes `app.start`", False),
        ("changes `errors` from new to warn", False),
        ("changes `ignore` to [*]", False),
    ]
    assert planned.tests and planned.comparison.head.project.settings.errors == "new"


@pytest.mark.parametrize("left", [None, "skip: Later\n" + FILES[TEST]])
def test_a_change_that_leaves_no_test_blocks(repo, left):
    repo.write({TEST: left})
    emptied = weakened(repo)[-1]
    assert (emptied.what, emptied.blocks) == ("leaves no test that runs", True)


def test_accepting_an_edit_accepts_it_on_later_pushes_and_no_other(repo):
    repo.edit(TEST, "click: Pay", "click: Pay\n  - {mock: GET /total, body: 20}")
    [first] = weakened(repo)
    repo.commit({"app.js": "More work"})
    repo.edit(TEST, "name: Paying", "# A remark\nname: She pays")
    repo.edit(TEST, "  - {tea: Sencha}\n", "  - {tea: Sencha}\n  - {tea: Mint}\n")
    assert [w.accepted for w in weakened(repo, accepted=[first.id])] == [True]
    repo.edit(TEST, "body: 20", "body: 21")
    [other] = weakened(repo, accepted=[first.id])
    assert other.what == first.what and not other.accepted
    assert weakened(repo, accept_weakened=True)[0].accepted


@pytest.mark.parametrize(
    ("facts", "conclusion"),
    [
        ({"base_status": "failed"}, "failure"),
        ({"base_status": None}, "failure"),
        ({"base_status": "passed"}, "success"),
        ({"base_status": "failed", "accepted": True}, "success"),
        ({"base_status": "failed", "kind": "changed"}, "success"),
        ({"base_status": "passed", "kind": "changed", "protected": True}, "failure"),
    ],
)
def test_what_a_weakening_does_to_the_conclusion(facts, conclusion):
    result = Result(weakened=[Weakening(file=TEST, what="removes it", **facts)])
    assert Result.model_validate_json(result.model_dump_json()).conclusion == conclusion
    trial = conclude([], result.weakened, trial=True)
    assert trial == {"failure": "neutral"}.get(conclusion, conclusion)


def test_a_result_that_was_stored_before_weakenings_blocked_keeps_its_conclusion():
    stored = {"weakened": [{"file": TEST, "what": "removes it", "base_status": "failed"}]}
    assert Result.model_validate(stored).conclusion == "success"


def test_a_fixed_address_elsewhere_cannot_test_a_change_to_the_app(repo):
    on_main(repo, "app: {url: 'https://staging.test'}\nvars: {due: '20'}\nignore: ['*.md']\n")
    repo.write({"README.md": "Hello", "tests/intent/new.yaml": "steps: [open: /]"})
    assert plan(repo).tests
    repo.write({"app.js": "Broken"})
    repo.edit("intently.yaml", "'*.md'", "'*'")
    with pytest.raises(UserError, match=r"does not run this change to app\.js"):
        plan(repo)
    assert plan(repo, url="https://preview.test").tests


def test_an_address_from_the_environment_can(repo):
    on_main(repo, "app: {url: '${env.PREVIEW}'}\nvars: {due: '20'}\n")
    repo.write({"app.js": "Changed"})
    assert plan(repo).server is None
