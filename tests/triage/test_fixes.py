"""Stale tests, and the fixes that a check offers for them."""

from triage.change import Change
from triage.policy.guard import guard_commit

BUY = "tests/intent/buy.yaml"
ASKS_FIRST = """\
def ask():
    return '<form method="post" action="/buy"><button>Yes, please</button></form>'


PAGES = {"/ask": ask, """


def test_reworded_copy_gets_a_draft_that_applies_and_passes(kiosk):
    kiosk.drop("stock")
    kiosk.write({"tests/intent/twin.yaml": (kiosk.path / BUY).read_text()})
    kiosk.land()
    kiosk.edit("pages.py", "Thank you for shopping", "Enjoy your fruit")
    head = kiosk.commit()
    result = kiosk.check()

    [finding] = result.findings
    assert (finding.cause, result.conclusion, len(finding.tests)) == ("test", "failure", 2)
    assert result.fix.draft and result.fix.verified_tests == finding.tests
    assert guard_commit(kiosk.path, result.fix.files, head, "main") is True
    kiosk.git("apply", kiosk.out / "fix.patch")
    assert "text: Enjoy your fruit  # as marketing wants it" in (kiosk.path / BUY).read_text()
    after = kiosk.check()
    assert (after.headline(), after.fix) == ("2 passed", None)
    assert not (kiosk.out / "fix.patch").exists()


def test_a_new_question_that_only_the_lost_write_shows_gets_an_added_step(kiosk):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps:\n  - open: /\n  - click: Buy\n  - {expect: Fine, no_text: Oops}\n"})
    kiosk.land()
    kiosk.edit("pages.py", 'method="post" action="/buy"', 'action="/ask"')
    kiosk.edit("pages.py", "PAGES = {", ASKS_FIRST)
    result = kiosk.check()
    assert (result.tests[0].failure.kind, result.tests[0].cause) == ("effect", "test")
    assert [edit.new for edit in result.fix.edits] == ["click: Yes, please"]


def test_a_new_question_gets_an_added_step(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", 'action="/buy"', 'action="/ask"')
    kiosk.edit("pages.py", "PAGES = {", ASKS_FIRST)
    fix = kiosk.check().fix
    assert fix.draft and [edit.new for edit in fix.edits] == ["click: Yes, please"]
    assert [file.path for file in fix.files] == ["tests/intent/buy.lock.json", BUY]


def test_a_new_confirm_dialog_is_accepted_by_the_fix(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", "<button>", '<button onclick="return confirm(1)">')
    fix = kiosk.check().fix
    assert [edit.new for edit in fix.edits] == ["dialog: accept"]
    assert all("POST /buy" in file.text for file in fix.files if file.path.endswith(".json"))


def test_no_edit_that_acts_is_tried_on_data_that_is_not_disposable(kiosk):
    kiosk.drop("stock")
    kiosk.write({"intently.yaml": "app: {start: exec $PYTHON -S serve.py}\ntimeout: 1.5"})
    kiosk.land()
    kiosk.edit("pages.py", "<button>", '<button onclick="return confirm(1)">')
    result = kiosk.check()
    assert not any("with an edit" in experiment for experiment in kiosk.experiments)
    assert (result.conclusion, result.fix) == ("failure", None)
    assert "`dialog: accept`" in result.findings[0].reasons[-1]


def test_a_heal_on_one_commit_gives_a_fix_of_locks_alone(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", ">Buy<", ">Buy now<")
    result = kiosk.check(Change(kiosk.path, head=kiosk.commit()))
    assert (result.tests[0].status, result.commits.base) == ("healed", None)
    [file] = result.fix.files
    assert file.path == "tests/intent/buy.lock.json" and "Buy now" in file.text
    assert not result.fix.draft


def opinion(cause, *edits):
    return lambda question: {"explanation": "As I see it.", "cause": cause, "edits": edits}


def test_a_model_explains_but_cannot_overrule_or_weaken(kiosk, model):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 30}]"})
    kiosk.land()
    kiosk.edit("till.py", "PRICE * count", "PRICE + count")
    model.reply = opinion("test", {"step": 1, "action": "set", "key": "text", "value": "Total 17"})
    result = kiosk.check()
    [finding], [question] = result.findings, model.questions
    assert (finding.cause, finding.explanation, result.fix) == ("product", "As I see it.", None)
    assert "+    return PRICE + count" in question.text and question.images
    assert (result.conclusion, result.usage.calls) == ("failure", 1)


def test_a_model_settles_a_doubt_and_its_fix_takes_the_guard_and_a_run(kiosk, model):
    kiosk.drop("stock")
    # The rules are wary of new copy that sounds like bad news.
    kiosk.edit("pages.py", "Thank you for shopping", "No need to queue")
    kiosk.commit()
    edit = {"step": 3, "action": "set", "key": "text", "value": "No need to queue"}
    model.reply = opinion("test", edit)
    result = kiosk.check()
    assert (result.tests[0].cause, result.tests[0].confidence) == ("test", "low")
    assert result.conclusion == "failure" and result.fix.edits[0].because == "a model proposed it"


def test_a_models_fix_that_the_guard_refuses_is_never_run(kiosk, model):
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 31}]"})
    model.reply = opinion("test", {"step": 1, "action": "set", "key": "text", "value": "Total"})
    result = kiosk.check()
    assert result.fix is None and "may not change `text`" in result.findings[0].not_run[0]
    assert not any("with an edit" in experiment for experiment in kiosk.experiments)
