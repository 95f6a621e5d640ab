"""What the check on a pull request says."""

import math
from asyncio import run

import pytest

from ghapp.publish import Check
from runner.errors import Place, UserError
from runner.report.plain_text import duration
from runner.result import Commits, Divergence, ModelUsage, Side, Suspect, Untested, Weakening
from tests.publish.results import CHECKOUT, failed, finding, green, healed, passed, red


def buttons(check):
    return [action["label"] for action in check["actions"]]


def notes(check):
    return [(n["annotation_level"], n["path"], n["start_line"]) for n in check["annotations"]]


def test_a_product_bug_says_whose_fault_where_and_what_to_do(story):
    story.publish(red(usage=ModelUsage(calls=1, input_tokens=1200, output_tokens=34)))
    assert story.check["conclusion"] == "failure"
    assert story.check["output"]["title"] == "1 failed (product), 1 passed, 1 not affected"
    assert story.plain(story.check["output"]["summary"]) == (
        """\
### The total is 12.00, not 24.00

**This change broke the app.**

- **Where:** [`shop/cart.py:41`](REPO/blob/SHA/shop/cart.py#L41) (reverting it passes)
- **What to do:** Mend the app.
- **Cause:** `product`, with high confidence

“A member checks out” fails at step 3, \
[`tests/intent/checkout.yaml:5`](REPO/blob/SHA/tests/intent/checkout.yaml#L5):

```text
expected the text "24.00", and the page shows "12.00"
```

**Evidence**

- It failed 3 of 3 runs on head, and passed on base.

![The page when the test failed](https://ci.example/evidence/checkout.png)

To reproduce it:

```sh
intently run tests/intent/checkout.yaml --trace --frozen
```

<details><summary>Why 1 test did not run</summary>

- `tests/intent/join.yaml`: runs none of it

</details>

---

Took 12 s · 1 model call, 1,234 tokens · [full report](https://ci.example/runs/1)"""
    )
    assert notes(story.check) == [("failure", "shop/cart.py", 41), ("failure", CHECKOUT, 5)]
    assert buttons(story.check) == ["Run again", "Run all"]
    assert story.fixes == []


@pytest.mark.parametrize(
    ("facts", "verdict"),
    [
        ({"confidence": "medium"}, "Most likely, this change broke the app."),
        ({"confidence": "low"}, "Not sure. The best guess is that this change broke the app."),
        ({"fails_on_base": True}, "Not from this change: it fails on base too. The app is broken."),
    ],
)
def test_the_verdict_claims_no_more_than_is_known(story, facts, verdict):
    published = story.publish(red(findings=[finding(failed(), **facts)]))
    assert f"**{verdict}**" in published.summary


def test_a_step_that_is_its_own_suspect_is_annotated_once(story):
    story.publish(red(findings=[finding(failed(), suspects=[Suspect(file=CHECKOUT, line=5)])]))
    assert notes(story.check) == [("failure", CHECKOUT, 5)]


def test_a_run_with_no_base_blames_no_change(story):
    assert "**The app is broken.**" in story.publish(red(commits=Commits(head="h"))).summary


def test_base_and_head_stand_side_by_side(story):
    sides = Divergence(
        step=2,
        title="click: Place order",
        base=Side(screenshot="base.png", observed=["GET / 200", "POST /orders 201"]),
        head=Side(screenshot="head.png", observed=["GET / 200", "POST /orders 500"]),
    )
    summary = story.publish(red(findings=[finding(failed(), divergence=sides)])).summary
    assert "```diff\n- POST /orders 201\n+ POST /orders 500\n```" in summary
    assert (
        "| ![Base](https://ci.example/base.png) | ![Head](https://ci.example/head.png) |" in summary
    )


def test_a_green_check_hides_nothing(story):
    tests = [
        *healed().tests,
        failed("tests/intent/cart.yaml", "Cart", "infra", status="flaky", message="timed out"),
        failed("tests/intent/old.yaml", "Old", quarantine="being rewritten, until 2030-01-01"),
        passed("later", "skipped", skip_reason="not built yet"),
    ]
    weak = Weakening(file=CHECKOUT, what="removes the expectation: Total", base_status="failed")
    weak.accepted, weak.accepted_by = True, "ada"
    story.publish(green(tests=tests, weakened=[weak], warnings=["The map is old."]))
    summary = story.check["output"]["summary"]
    assert story.check["conclusion"] == "success"
    assert summary.startswith("**Nothing here blocks.** Have a look")
    for words in (
        "Total (base's version of the test fails on this change; accepted by ada)",
        '`button "Place order"` → `button "Pay now"`. Evidence: step 3 passes with it',
        "“Cart” (`infra`): timed out",
        "“Old”: being rewritten, until 2030-01-01",
        "“later”: not built yet",
        "- The map is old.",
    ):
        assert words in summary
    assert [level for level, _, _ in notes(story.check)] == ["warning"] * 3 + ["notice"]
    assert buttons(story.check) == []


def test_untested_lines_are_annotated_and_never_block(story):
    story.publish(green(untested=[Untested(file="shop/cart.py", lines=[41, 42, 50])]))
    assert story.check["conclusion"] == "success"
    assert notes(story.check) == [("notice", "shop/cart.py", 41), ("notice", "shop/cart.py", 50)]
    assert story.check["annotations"][0]["message"] == "No test ran lines 41-42."


def test_a_failure_with_no_finding_is_still_shown(story):
    assert "“A member checks out” (`product`): expected" in story.publish(red(findings=[])).summary


def test_weakening_a_protected_test_fails(story):
    story.publish(green(weakened=[Weakening(file=CHECKOUT, what="removes it", protected=True)]))
    assert story.check["conclusion"] == "failure"
    assert story.check["output"]["summary"].startswith("**This change weakens a protected test.**")
    assert buttons(story.check) == ["Accept weakenings"]


def test_trial_mode_reports_without_blocking(story):
    story.settings = {"trial": True}
    story.publish(red())
    assert story.check["conclusion"] == "neutral"
    assert story.check["output"]["title"].startswith("Trial: 1 failed (product)")
    assert story.check["output"]["summary"].startswith("**Trial mode:**")
    assert {level for level, _, _ in notes(story.check)} == {"warning"}


def test_a_monorepos_paths_start_at_its_root(story):
    summary = story.publish(red(), story.subject(config="apps/web/intently.yaml")).summary
    assert story.check["name"] == "intently (apps/web)"
    assert f"intently run --config apps/web/intently.yaml apps/web/{CHECKOUT}" in summary
    assert notes(story.check)[0] == ("failure", "apps/web/shop/cart.py", 41)


def test_publishing_twice_leaves_one_check_with_each_annotation_once(story):
    subject = story.subject()
    story.publish(red(), subject)
    story.publish(red(), subject)
    assert len(story.repo.checks) == 1
    assert len(story.check["annotations"]) == 2


def test_progress_is_shown_sparingly_and_never_after_the_end(story, monkeypatch):
    monkeypatch.setattr("ghapp.publish.check.PROGRESS_SECONDS", 3600)
    check = run(Check.open(story.remote, story.subject()))
    assert story.check["status"] == "queued"
    run(check.progress("Running", [passed(), failed()]))
    run(check.progress("Running", [passed(), failed(), passed()]))
    assert story.check["status"] == "in_progress"
    assert story.check["titles"] == ["Running: 2 tests done, 1 failed so far"]

    subject = story.subject()
    run(run(Check.open(story.remote, subject)).cancelled("A newer commit was pushed."))
    run(run(Check.open(story.remote, subject)).progress("Running"))
    assert (story.check["status"], story.check["conclusion"]) == ("completed", "cancelled")


def test_progress_does_not_wait_for_a_failing_github(github, story):
    check = run(Check.open(story.remote, story.subject()))
    github.fail("PATCH", times=math.inf)
    run(check.progress("Running"))
    assert github.writes.count(f"PATCH check-runs/{check.id}") == 1


def test_what_could_not_run_never_satisfies_a_required_check(story):
    subject = story.subject()
    mistake = UserError("unknown verb `clik`. Did you mean `click`?", Place(CHECKOUT, 4))
    run(run(Check.open(story.remote, story.subject())).could_not_run("The browser crashed"))
    run(run(Check.open(story.remote, story.subject())).awaiting_approval("A fork."))
    run(run(Check.open(story.remote, subject)).misconfigured(mistake, subject))
    crashed, waiting, wrong = story.repo.checks
    assert (crashed["conclusion"], crashed["output"]["title"]) == ("failure", "Could not run")
    assert (waiting["conclusion"], buttons(waiting)) == ("action_required", ["Approve and run"])
    assert (wrong["conclusion"], notes(wrong)) == ("failure", [("failure", CHECKOUT, 4)])
    assert "Did you mean `click`?" in wrong["output"]["summary"]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.42, "0.4 s"), (9.97, "10 s"), (59.7, "1 min 0 s"), (119.7, "2 min 0 s")],
)
def test_a_duration_is_rounded_before_it_is_split(seconds, words):
    assert duration(seconds) == words
