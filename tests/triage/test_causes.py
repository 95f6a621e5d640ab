"""Each cause, found by real experiments: git, the app and a browser."""

import socket

from runner.runner import Runner
from triage.change import Change

BUY, STOCK = "tests/intent/buy.yaml", "tests/intent/stock.yaml"
HARMLESS = ("pages.py", "On sale:", "For sale:")


def first_suspect(finding):
    return finding.suspects[0].file, finding.suspects[0].line


def test_an_exception_is_traced_to_its_line_and_its_twins_cost_nothing(kiosk, monkeypatch):
    monkeypatch.setenv("TOKEN", "hush-hush-1234")
    twin = "steps: [open: '/?${secrets.TOKEN}', open: /, click: Buy, {expect: Paid, text: Total}]"
    kiosk.write({"tests/intent/twin.yaml": twin})
    kiosk.land()
    kiosk.edit("till.py", "PRICE * count", "PRICE * {}['hush-hush-1234']")
    kiosk.edit(*HARMLESS)
    status = kiosk.git("status", "--porcelain", "--ignored")
    result = kiosk.check()

    [finding] = result.findings
    assert (finding.cause, finding.confidence) == ("product", "high")
    assert finding.tests == [BUY, "tests/intent/twin.yaml"]
    assert first_suspect(finding) == ("till.py", 10)
    assert finding.reasons[:2] == [
        "fails 2/2 on this branch, passes 2/2 on main",
        "step 2: `POST /buy` gave 500, was 200",
    ]
    assert "passes with `till.py:10` reverted" in finding.reasons
    assert not any("twin" in experiment for experiment in kiosk.experiments)
    divergence = finding.divergence
    assert divergence.step == 2 and "shows: Oops" in divergence.head.observed
    assert all((kiosk.out / s.screenshot).is_file() for s in (divergence.head, divergence.base))
    assert [a.trace is not None for a in result.tests[0].attempts] == [False, True, True]
    assert result.fix is None and "hush-hush" not in result.model_dump_json()
    assert kiosk.git("status", "--porcelain", "--ignored") == status


def test_base_is_counted_beside_the_rerun_where_copies_are_independent(kiosk, monkeypatch):
    kiosk.edit("intently.yaml", "app:", "app:\n  independent: true")
    kiosk.drop("stock")
    kiosk.edit("till.py", "PRICE * count", "PRICE * {}[0]")
    running, together, run = [], set(), Runner.run

    async def watched(self, project, tests, options):
        running.append(options.purpose)
        together.add(frozenset(running))
        try:
            return await run(self, project, tests, options)
        finally:
            running.remove(options.purpose)

    monkeypatch.setattr(Runner, "run", watched)
    [finding] = kiosk.check().findings
    assert {"rerun", "base"} in together
    assert finding.reasons[0] == "fails 2/2 on this branch, passes 3/3 on main"
    assert first_suspect(finding) == ("till.py", 10)


def test_an_app_that_no_longer_starts_in_a_bare_repository(kiosk, tmp_path):
    kiosk.edit("till.py", "import socket", "import sockets")
    kiosk.edit(*HARMLESS)
    head, bare = kiosk.commit(), kiosk.bare_clone(tmp_path / "bare")
    result = kiosk.check(Change(bare, head=head, base="main"))
    assert [(t.status, t.cause) for t in result.tests] == [("failed", "product")] * 2
    assert first_suspect(result.findings[0]) == ("till.py", 2)
    assert result.commits.head == head


def test_a_wrong_number_behind_new_copy_is_not_excused(kiosk):
    kiosk.drop("stock")
    kiosk.edit("pages.py", "Thank you for shopping", "Enjoy your fruit")
    kiosk.edit("till.py", "PRICE * count", "PRICE + count")
    result = kiosk.check()
    [finding] = result.findings
    assert (finding.cause, first_suspect(finding)) == ("product", ("till.py", 10))
    assert any("also out of date" in reason for reason in finding.reasons)
    assert result.fix is None and not (kiosk.out / "fix.patch").exists()


def test_a_missing_seed_row_is_data(kiosk):
    kiosk.drop("buy")
    kiosk.edit("stock.csv", "Pears\n", "")
    [finding] = kiosk.check().findings
    assert (finding.cause, first_suspect(finding)) == ("data", ("stock.csv", 2))


def test_a_changed_password_is_data(kiosk, monkeypatch):
    monkeypatch.setenv("PIN", "open-sesame")
    kiosk.drop("stock")
    lock = "<input type=password aria-label=PIN oninput=\"buy.hidden = value != 'open-sesame'\">"
    kiosk.edit("pages.py", "<button>", "<button id=buy hidden>")
    kiosk.edit("pages.py", "def home():", f"LOCK = '''{lock}'''\n\n\ndef home():")
    kiosk.edit("pages.py", "</p>{form}", "</p>{LOCK}{form}")
    kiosk.edit(BUY, "  - click", "  - fill: PIN\n    with: ${secrets.PIN}\n  - click")
    kiosk.land()
    kiosk.edit("pages.py", "open-sesame", "close-sesame")
    assert [finding.cause for finding in kiosk.check().findings] == ["data"]


def test_one_tests_leftovers_break_another(kiosk):
    kiosk.write({"tests/intent/greedy.yaml": "steps: [call: POST /buy, call: POST /buy]"})
    kiosk.write({STOCK: "steps: [{call: GET /, text: Pears}]"})
    result = kiosk.check()
    [finding] = result.findings
    assert (finding.cause, finding.confidence, finding.tests) == ("data", "high", [STOCK])
    assert finding.suspects[0].file == "tests/intent/greedy.yaml"
    assert result.conclusion == "failure" and not finding.fails_on_base


def test_a_third_party_that_is_down_is_not_the_authors_fault(kiosk, monkeypatch):
    kiosk.drop("stock")
    kiosk.edit("till.py", "PRICE * count", "count * PRICE")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BANK_PORT", str(unheard.getsockname()[1]))
        result = kiosk.check()
    [finding] = result.findings
    assert (finding.cause, finding.fails_on_base, result.conclusion) == ("infra", True, "failure")


def test_a_failure_that_base_shares_is_traced_to_its_commit(kiosk):
    kiosk.edit(*HARMLESS)
    kiosk.land()
    kiosk.edit("till.py", "import socket", "import sockets")
    bad = kiosk.land("Use sockets")
    kiosk.edit("till.py", "PRICE * count", "count * PRICE")
    kiosk.land()
    kiosk.edit("pages.py", "For sale:", "Today:")
    [finding] = kiosk.check().findings
    assert (finding.cause, finding.fails_on_base) == ("product", True)
    assert f'since {bad[:7]} ("Use sockets")' in finding.reasons[1]
    assert first_suspect(finding) == ("till.py", 2)


def unreliable(kiosk, tmp_path, fails):
    """Make the till fail on those of its calls, over all copies of the app, for which `fails`."""
    (tmp_path / "calls").write_text("")
    count = f"n = open('{tmp_path}/calls', 'a').tell(); open('{tmp_path}/calls', 'a').write('x')"
    kiosk.edit("till.py", "    return PRICE", f"    {count}\n    return 0 if {fails} else PRICE")


def test_a_race_that_the_change_brought_fails_the_check(kiosk, tmp_path):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 30}]"})
    kiosk.land()
    unreliable(kiosk, tmp_path, "n % 2 == 0")
    result = kiosk.check()
    assert (result.tests[0].status, result.tests[0].cause) == ("failed", "product")
    assert result.findings[0].reasons[0].startswith("fails 3/5 on this branch, passes")


def test_a_failure_that_never_comes_back_is_flaky(kiosk, tmp_path):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 30}]"})
    unreliable(kiosk, tmp_path, "n == 0")
    kiosk.land()
    result = kiosk.check(run_all=True)
    assert (result.tests[0].status, result.conclusion) == ("flaky", "success")
    assert result.tests[0].cause and any(a.passed for a in result.tests[0].attempts)


def test_a_fault_on_first_use_is_not_flaky_since_no_rerun_inherits_files(kiosk):
    kiosk.drop("stock")
    kiosk.write({BUY: "steps: [{call: POST /buy, text: Total 30}]"})
    kiosk.land()
    first = "new = not os.path.exists('used'); open('used', 'w').close()"
    kiosk.edit("till.py", "    return PRICE", f"    {first}\n    return 0 if new else PRICE")
    result = kiosk.check()
    assert (result.conclusion, result.tests[0].cause) == ("failure", "product")
    assert result.findings[0].reasons[0].startswith("fails 3/3 on this branch")


def test_a_twin_of_a_flaky_test_is_judged_by_its_own_reruns(kiosk, tmp_path):
    buys = "steps: [{call: POST /buy, text: Total 30}]"
    kiosk.write({BUY: buys, STOCK: buys})
    kiosk.edit("pages.py", "till.total(2)", "till.total(2) if len(STOCK) > 1 else 0")
    unreliable(kiosk, tmp_path, "n == 0")
    kiosk.land()
    result = kiosk.check(run_all=True)
    assert [test.status for test in result.tests] == ["flaky", "failed"]


def test_a_bad_edit_to_a_test_is_the_tests_fault(kiosk):
    kiosk.write({STOCK: "steps: [{call: GET /, text: Paers}]"})
    result = kiosk.check()
    assert [(t.file, t.cause, t.confidence) for t in result.tests] == [(STOCK, "test", "high")]


def test_with_no_budget_the_failure_stands_and_says_what_did_not_run(kiosk):
    kiosk.set("triage: {budget: 0}")
    kiosk.edit("till.py", "import socket", "import sockets")
    result = kiosk.check()
    [finding] = result.findings
    assert result.conclusion == "failure" and finding.confidence != "high"
    assert "triage.budget" in finding.not_run[0] and first_suspect(finding) == ("till.py", 2)
