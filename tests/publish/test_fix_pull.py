"""The fix pull request's life. The stand-in fails any of these that merges or leaves tests/."""

import math
from asyncio import run

import pytest

from ghapp.publish import close_fix, open_fixes
from runner.result import FixFile
from tests.publish.results import CHECKOUT, LOCK, SCRIPT, failed, fixable, green, healed, red

PATCH = "--- a/t\n+++ b/t\n@@ -1 +1 @@\n-Place order\n+Pay now\n"


@pytest.fixture
def fix(github, story):
    """An open fix for the story's pull request."""
    github.expect_pulls()
    story.publish(fixable())
    [pull] = story.fixes
    return pull


def test_a_stale_test_gets_a_fix_into_the_pull_requests_branch(story, fix):
    assert (fix.base, fix.branch, fix.draft) == ("rename", "intently/fix-1", False)
    assert fix.files == [CHECKOUT]
    assert b"click: Pay now" in story.repo.read(fix.sha, CHECKOUT)
    assert fix.title == "Update intent test targets for #1"
    assert story.plain(fix.body).rpartition("\n\n<!--")[0] == (
        """\
This brings the tests in line with the app in #1, at SHA. \
It touches 1 file, all in the tests folder. No step or expectation changes.

### What changed

[`tests/intent/checkout.yaml:4`](REPO/blob/SHA/tests/intent/checkout.yaml#L4): the target is renamed

```diff
- Place order
+ Pay now
```

Why: `app.py:1` changed its label

### What verified it

These tests were run with the fix, and pass:

- `tests/intent/checkout.yaml`

---

[The report](https://ci.example/runs/1) has the pictures. intently never merges this. \
Close it to decline this fix. Commit to its branch, and intently leaves it to you."""
    )
    assert story.check["conclusion"] == "failure"
    assert story.check["output"]["summary"].startswith(
        f"**A fix is ready: review and merge [#2]({fix.url}).**"
    )
    assert [pull.number for pull in run(open_fixes(story.remote))] == [2]


@pytest.mark.parametrize("has_drafts", [True, False])
def test_the_guard_decides_what_is_a_draft(github, story, has_drafts):
    github.expect_pulls()
    story.repo.has_drafts = has_drafts
    story.publish(fixable("Place order\n  - click: Confirm"))
    [fix] = story.fixes
    assert fix.draft == has_drafts
    assert fix.body.startswith("**This fix changes what a test does or expects.**")


@pytest.mark.parametrize(
    "result",
    [fixable("12.00", old="24.00"), fixable(path="app.py"), fixable(path="tests/intent/../a.yaml")],
    ids=["a number", "the app", "a way out"],
)
def test_the_guard_runs_again_on_what_would_be_pushed(story, result):
    (story.out / "fix.patch").write_text(PATCH)
    published = story.publish(result)
    assert published.summary.startswith("The fix was not pushed: ")
    assert "git apply" not in published.summary
    assert story.repo.branches() == ["main", "rename"]


def test_a_later_push_updates_it_in_place(story, fix):
    head = story.push()
    story.publish(fixable("Buy"))
    assert story.fixes == [fix]
    assert story.repo.sha(f"{fix.sha}^") == head
    assert b"click: Buy" in story.repo.read(fix.sha, CHECKOUT)
    assert "+ Buy" in fix.body


def test_the_same_fix_again_writes_nothing(github, story, fix):
    before = len(github.writes)
    story.publish(fixable())
    assert [write for write in github.writes[before:] if "check-runs" not in write] == []


@pytest.mark.parametrize("amend", [False, True], ids=["commits", "amends"])
def test_it_is_left_alone_once_a_person(story, fix, amend):
    repo, ours = story.repo, fix.sha
    theirs = repo.commit(fix.branch, {CHECKOUT: SCRIPT + "  - click: Done\n"})
    if amend:
        message = repo.git("show", "-s", "--format=%B", ours)
        theirs = repo.write_commit(f"{theirs}^{{tree}}", [f"{ours}^"], message, repo.github.bot)
        repo.move(f"refs/heads/{fix.branch}", theirs)
    story.push()
    assert "A person has committed to `intently/fix-1`" in story.publish(fixable("Buy")).summary
    story.publish(green())
    story.pull.close()
    run(close_fix(story.remote, story.subject()))
    assert (fix.state, fix.sha) == ("open", theirs)


def test_a_declined_fix_stays_closed_but_another_is_offered(story, fix):
    fix.close()
    story.push()
    assert "A person closed the pull request with this same fix" in story.publish(fixable()).summary
    assert story.fixes == [fix]
    story.publish(fixable("Buy"))
    assert [pull.state for pull in story.fixes] == ["closed", "open"]


@pytest.mark.parametrize("result", [green(), healed(), red()], ids=["green", "healed", "product"])
def test_an_obsolete_fix_is_closed_and_may_come_back(story, fix, result):
    story.push()
    story.publish(result)
    assert (fix.state, story.repo.branches()) == ("closed", ["main", "rename"])
    story.push()
    story.publish(fixable())
    assert [pull.state for pull in story.fixes] == ["closed", "open"]


def test_an_outage_does_not_make_it_obsolete(story, fix):
    story.publish(red(failed(cause="infra")))
    assert fix.state == "open"


def test_it_is_closed_with_its_parent(story, fix):
    story.pull.close()
    run(close_fix(story.remote, story.subject()))
    assert (fix.state, story.repo.branches()) == ("closed", ["main", "rename"])


def test_a_run_on_main_closes_one_whose_parent_closed_unseen(story, fix):
    parent, story.pull = story.pull, None
    story.publish(green())
    assert fix.state == "open"
    parent.merge()
    story.publish(green())
    assert (fix.state, fix.closed_by) == ("closed", "intently[bot]")


def test_a_slow_run_of_an_older_commit_undoes_nothing(github, story):
    github.expect_pulls()
    older = story.subject()
    story.push()
    story.publish(fixable("Buy"))
    [fix] = story.fixes
    sha = fix.sha
    story.publish(fixable(), older)
    story.publish(green(), older)
    assert (fix.state, fix.sha) == ("open", sha)


def test_a_pull_request_that_closed_during_the_run_gets_none(story):
    subject = story.subject()
    story.pull.close()
    assert story.publish(fixable(), subject).fix.state == "patch"


@pytest.mark.parametrize("who", [{"fork": True}, {"author": "dependabot[bot]"}])
def test_forks_and_dependabot_get_the_patch_in_the_check(story, who):
    story.repo.commit("theirs", {"app.py": ""})
    story.pull = story.repo.open_pull("theirs", **who)
    (story.out / "fix.patch").write_text(PATCH)
    summary = story.publish(fixable()).summary
    assert summary.startswith("**A fix is ready, as a patch below.**")
    assert f"```diff\n{PATCH}```" in summary
    assert "[`fix.patch`](https://ci.example/fix.patch)" in summary


@pytest.mark.parametrize(
    "patch",
    [PATCH * 1000, PATCH.replace("\n", "\r\n"), PATCH + "+é\n"],
    ids=["long", "CRLF", "not UTF-8"],
)
def test_a_patch_that_cannot_be_shown_whole_is_only_linked(story, patch):
    story.pull.fork = True
    (story.out / "fix.patch").write_bytes(patch.encode("latin-1"))
    summary = story.publish(fixable()).summary
    assert "Download [`fix.patch`]" in summary
    assert "```diff" not in summary


def test_our_own_branch_is_checked_but_never_fixed(story, fix):
    story.pull = fix
    assert story.publish(fixable("Buy")).fix.state == "none"
    assert story.fixes == [fix]
    assert story.check["head_sha"] == fix.sha


def test_heals_reach_one_rolling_lock_pull_request_once_they_are_on_main(github, story):
    assert story.publish(healed()).fix.state == "later"
    story.pull.merge()
    story.pull = None
    github.expect_pulls()
    story.publish(healed())
    [locks] = story.fixes
    assert (locks.title, locks.base, locks.files) == ("Update intent test locks", "main", [LOCK])

    first = locks.sha
    story.push()
    story.publish(healed())
    assert locks.sha == first, "an unrelated push must not rerun its checks"
    story.publish(healed('{"version": 1, "steps": {}}'))
    assert story.fixes == [locks]
    assert locks.sha != first

    story.repo.commit(locks.branch, {CHECKOUT: SCRIPT + "# reviewed\n"})
    locks.merge()
    story.publish(healed())
    assert [pull.state for pull in story.fixes] == ["closed", "open"]


def test_a_files_encoding_and_mode_are_kept(github, story):
    github.expect_pulls()
    repo = story.repo
    entry = ("100755", repo.write_blob(SCRIPT.encode("utf-16")), CHECKOUT)
    head = repo.write_commit(repo.write_tree("rename", [entry]), ["rename"], "Save", "ada")
    repo.move("refs/heads/rename", head)
    result = fixable()
    text = "\ufeff" + result.fix.files[0].text
    result.fix.files = [FixFile(path=CHECKOUT, text=text, encoding="utf-16-le")]
    story.publish(result)
    assert repo.read("intently/fix-1", CHECKOUT) == text.encode("utf-16-le")
    assert repo.git("ls-tree", "intently/fix-1", CHECKOUT).startswith("100755")


def test_the_verdict_is_published_when_the_fix_cannot_be(github, story):
    github.expect_pulls()
    github.fail("POST .*/git/trees", times=math.inf)
    published = story.publish(fixable())
    assert (published.fix.state, published.fix.problem) == ("patch", True)
    assert story.check["conclusion"] == "failure"
    assert "GitHub answered 502" in published.summary


def test_an_unreliable_github_still_ends_with_one_of_each(github, story):
    github.expect_pulls()
    github.fail("", times=math.inf, chance=0.1)
    github.fail("", times=math.inf, chance=0.1, after=True)
    for label in ("Pay now", "Buy", "Order"):
        story.push()
        story.publish(fixable(label))
    [fix] = story.fixes
    assert b"click: Order" in story.repo.read(fix.sha, CHECKOUT)
    assert [len(check["annotations"]) for check in story.repo.checks] == [2, 2, 2]
