"""An error of the app fails a check unless base has it too."""

from triage.change import Change

BUY, STOCK = "tests/intent/buy.yaml", "tests/intent/stock.yaml"


def throw(kiosk, name):
    kiosk.edit("pages.py", "<p>On sale", f"<script>{name}()</script><p>On sale")


def test_a_new_exception_beside_an_old_one_fails_and_is_traced(kiosk):
    kiosk.drop("stock")
    throw(kiosk, "older")
    kiosk.land()
    kiosk.edit("pages.py", "<p>Thank", "<script>newer()</script><p>Thank")
    kiosk.edit(BUY, "steps:", "errors: warn\nsteps:")
    result = kiosk.check()
    [finding] = result.findings
    assert (result.conclusion, result.tests[0].failure.kind) == ("failure", "error")
    assert (finding.cause, finding.suspects[0].file) == ("product", "pages.py")
    assert "newer is not defined" in finding.title


def test_an_old_exception_warns_at_one_run_of_base_whatever_the_budget(kiosk):
    kiosk.drop("stock")
    throw(kiosk, "older")
    kiosk.set("triage: {budget: 0}")
    kiosk.edit("pages.py", "<script>", "<br>\\n\\n<script>")
    result = kiosk.check()
    assert (result.conclusion, result.findings, len(kiosk.experiments)) == ("success", [], 1)
    assert "older is not defined" in result.all_warnings[0]
    assert kiosk.check(Change(kiosk.path, head=kiosk.commit())).conclusion == "success"


def test_an_error_that_base_has_only_after_another_test_is_old(kiosk):
    sold_out = "{'' if len(STOCK) > 2 else '<script>soldOut()</script>'}<p>On sale"
    kiosk.edit("pages.py", "<p>On sale", sold_out)
    kiosk.write({BUY: "steps: [call: POST /buy]", STOCK: "steps: [open: /]"})
    kiosk.land()
    kiosk.edit("till.py", "PRICE * count", "count * PRICE")
    result = kiosk.check()
    assert (result.headline(), result.findings) == ("2 passed", [])
    assert "soldOut" in result.all_warnings[0]
