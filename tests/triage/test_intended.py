"""An intended change gets a fix or an edit to apply. The same change done wrong gets neither."""

MENU = "<details><summary>More</summary><button>Pay</button></details>"


def test_a_control_that_moved_into_a_menu_and_new_copy_are_followed_together(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", "<button>Buy</button>", MENU)
    kiosk.edit("pages.py", "Total {", "Due: {")
    result = kiosk.check()
    assert [(f.cause, f.answer) for f in result.findings] == [("test", "outdated")]
    assert [edit.new for edit in result.fix.edits] == ["click: More", "Pay", "Due: 30"]


def test_a_menu_whose_button_buys_another_thing_gets_no_fix(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", 'action="/buy"', 'action="/buy" id="till"')
    kiosk.edit("pages.py", "</p>{form}", "</p>{form}<input form=till type=hidden name=n value=2>")
    kiosk.land()
    kiosk.edit("pages.py", "<button>Buy</button>", MENU)
    kiosk.edit("pages.py", "value=2", "value=3")
    result = kiosk.check()
    [finding] = result.findings
    assert (finding.cause, finding.answer, result.fix) == ("product", "broke", None)
    assert "`POST /buy` sends n = 3 (was 2)" in finding.reasons
    assert finding.suspects[0].line == 10


def test_a_new_price_is_shown_as_an_edit_and_is_no_fix(kiosk):
    kiosk.drop("stock")
    kiosk.edit("till.py", "PRICE = 15", "PRICE = 16")
    result = kiosk.check()
    [finding] = result.findings
    assert (finding.answer, finding.confidence, result.fix) == ("altered", "medium", None)
    assert "-    text: Total 30\n+    text: Total 32" in finding.proposal.diff
    kiosk.git("apply", kiosk.out / finding.proposal.patch)
    assert "Total 32" in (kiosk.path / "tests/intent/buy.yaml").read_text()


def test_a_test_that_is_out_of_date_on_base_gets_a_fix_too(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", "Thank you for shopping", "Enjoy your fruit")
    kiosk.land("Say it better")
    kiosk.edit("till.py", "PRICE * count", "count * PRICE")
    result = kiosk.check()
    assert [(f.cause, f.fails_on_base) for f in result.findings] == [("test", True)]
    assert [edit.new for edit in result.fix.edits] == ["Enjoy your fruit"]


def test_a_step_that_is_stale_on_base_does_not_hide_a_fault_of_the_change(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", "<button>Buy</button>", MENU)
    kiosk.land("Tidy the page")
    kiosk.edit("till.py", "PRICE * count", "PRICE + count")
    result = kiosk.check()
    [finding] = result.findings
    assert (finding.cause, finding.fails_on_base, result.fix) == ("product", False, None)
    assert finding.suspects[0].file == "till.py"


def test_of_tests_that_fail_alike_one_that_passes_on_base_is_studied(kiosk):
    kiosk.drop("stock")
    steps = "steps: [open: /, {use: _buy.yaml}, {expect: Done, text: %s}]"
    flow = "steps: [click: Buy]"
    tests = {"_buy": flow, "buy": steps % "Never shown", "pay": steps % "Total 30"}
    kiosk.write({f"tests/intent/{name}.yaml": text for name, text in tests.items()})
    kiosk.land()
    kiosk.edit("pages.py", "<button>Buy</button>", "")
    [finding] = kiosk.check().findings
    assert finding.reasons[0].endswith("passes 3/3 on main") and len(finding.tests) == 2
