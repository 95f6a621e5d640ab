"""The HTML report and the marked pictures of base and head, in a real browser."""

import io
from typing import get_args

import pytest
from PIL import Image
from playwright.async_api import expect

from runner.evidence.contrast import differing_lines, mark
from runner.report import write_reports
from runner.report.commands import Commands
from runner.report.diffs import file_diffs
from runner.report.html import render_html
from runner.report.view import TestView, anchor
from runner.result import (
    Attempt,
    Commits,
    Divergence,
    Purpose,
    Side,
    StepRecord,
    Suspect,
    UserEvidence,
)
from tests.publish.results import failed, finding, fixable, green, passed, red
from tests.support.look import LOOK

NASTY = "<img src=x onerror=document.title=1></pre>"
PATCH = """\
diff --git "a/tests/caf\\303\\251.yaml" "b/tests/caf\\303\\251.yaml"
index 1111111..2222222 100644
--- "a/tests/caf\\303\\251.yaml"
+++ "b/tests/caf\\303\\251.yaml"
@@ -4 +4 @@
--- click: Place order
+- click: Pay now
"""


@pytest.fixture
def visit(browsers, tmp_path):
    """Runs `look(page)` on a report that was sent on alone, with no folder beside it."""
    browser, wait = browsers

    async def visit(html, look, **screen):
        (alone := tmp_path / "alone").mkdir(exist_ok=True)
        (alone / "report.html").write_text(html)
        async with await (await browser.get()).new_context(**screen) as context:
            page = await context.new_page()
            await page.goto((alone / "report.html").as_uri())
            return await look(page)

    return lambda *arguments, **screen: wait(visit(*arguments, **screen))


def html_of(result, out):
    return render_html(result, out, Commands.here(out))


def test_a_real_run_shows_its_steps_logs_and_picture_and_keeps_text_as_text(play, visit):
    escaped = NASTY.replace("<", "&lt;")
    play.page(
        f"<p>Hello</p><p>{escaped}</p><script>console.error('{NASTY}'); fetch('/gone')</script>"
    )
    play.steps(["expect: greeted, text: Hello"], "a", "name: It greets")
    play.steps(["expect: thanked, text: Thanks", "click: Leave"], "b", f"name: '{NASTY}'")
    play.run_all(timeout=1)
    write_reports(play.result, play.project.out)

    async def look(page):
        failure, success = page.locator(".test").nth(0), page.locator(".test").nth(1)
        await expect(page.locator("summary b")).to_have_text([NASTY, "It greets"])
        await expect(failure.locator(".steps li")).to_contain_text(
            ["open", "text: Thanks", "not reached"]
        )
        await expect(failure.locator("dl")).to_contain_text("GET /gone → 404")
        await expect(success.locator("pre")).to_contain_text(["GET /gone → 404", f"error: {NASTY}"])
        assert await page.title() == "1 failed, 1 passed · intently"

        picture = failure.get_by_role("img")
        assert (await picture.bounding_box())["width"] < 390
        await failure.get_by_role("button", name="Enlarge").click()
        assert (await picture.bounding_box())["width"] == 1280
        await page.get_by_role("button", name="Close").click()
        assert (await picture.bounding_box())["width"] < 390

    report = (play.project.out / "report.html").read_text()
    visit(report, look, viewport={"width": 390, "height": 700})


@pytest.mark.parametrize(("width", "scheme"), [(390, "light"), (1280, "dark")])
def test_a_report_has_its_diffs_filters_and_links(visit, tmp_path, width, scheme):
    (tmp_path / "fix.patch").write_text(PATCH)
    result = fixable()
    flaky = failed("tests/intent/cart.yaml", "Cart", "infra", status="flaky")
    result.tests += [flaky, passed("search", tags=["smoke"])]
    result.findings[0].suspects = [Suspect(file="app.py", diff="@@ -1 +1 @@\n-A = 1\n+A = 2\n")]
    result.findings.append(finding(flaky))
    result.project, result.url = "shop", "https://preview.example"
    result.commits = Commits(head="abcdef123", branch="topic", uncommitted=True)

    async def look(page):
        assert await page.evaluate(LOOK) == {"outside": [], "backticks": False, "scheme": scheme}
        head = "shop topic at abcdef1 with uncommitted changes https://preview.example"
        await expect(page.locator("header")).to_contain_text(head)
        await expect(page.locator(".added")).to_have_text(["+A = 2", "+- click: Pay now"])
        await expect(page.locator(".added mark").first).to_have_text("2")
        colours = await page.locator("h3").evaluate_all(
            "all => all.map(e => getComputedStyle(e).color)"
        )
        assert len(set(colours)) == 2, "the flaky test's cause looks like the blocking one"
        async with page.expect_download() as download:
            await page.get_by_role("link", name="download the patch").click()
        assert (await (await download.value).path()).read_text() == PATCH

        shown = page.locator(".test:visible summary b")
        await page.get_by_label("Passed 2").check()
        await expect(shown).to_have_text(["browse", "search"])
        await page.get_by_role("searchbox").fill("SMOKE")
        await expect(shown).to_have_text(["search"])
        await page.goto(f"{page.url}#{anchor(passed())}")
        await expect(page.get_by_text("tests/intent/browse.yaml")).to_be_in_viewport()

    screen = {"viewport": {"width": width, "height": 700}, "color_scheme": scheme}
    visit(html_of(result, tmp_path), look, **screen)


def test_a_patch_is_read_by_file_whatever_its_lines_start_with():
    [file] = file_diffs(PATCH)
    assert file.path == "tests/café.yaml"
    assert [kind for kind, _ in file.lines] == ["hunk", "removed", "added"]


def test_a_failure_shows_its_own_trace_and_never_a_passing_runs():
    test = failed()
    passing = [Attempt(purpose=why, trace=f"{why}.zip") for why in ("rerun", "base")]
    on_base = Attempt(purpose="base", failure=test.failure, trace="base.zip")
    test.attempts += [*passing, on_base]
    assert TestView(test).attempt.trace is None
    test.attempts.append(Attempt(purpose="rerun", failure=test.failure, trace="failed.zip"))
    assert TestView(test).attempt.trace == "failed.zip"


def test_each_user_has_a_picture_and_a_trace_and_what_is_missing_says_so(tmp_path):
    test = failed()
    test.attempts[0].users = [UserEvidence(name="bob", screenshot="bob.jpg", trace="bob.zip")]
    test.attempts[0].requests_left_out = 12
    test.attempts += [Attempt(purpose=why, failure=test.failure) for why in get_args(Purpose)]
    for name in ("bob.jpg", "bob.zip"):
        (tmp_path / name).write_bytes(b"data")
    html = html_of(red(test), tmp_path)
    assert 'alt="The page of bob"' in html and f"intently trace {tmp_path}/bob.zip" in html
    assert "12 more requests went unrecorded" in html
    assert "The picture is no longer kept." in html
    assert "it failed, as it should" in html


def test_a_thousand_tests_make_a_small_file_that_counts_what_it_cuts(tmp_path):
    step = StepRecord(number=1, verb="open", words="/", title="open: /", file="a", line=1)
    step.app_log = "a line of the app's log\n" * 100
    tests = [passed(f"test-{n}", attempts=[Attempt(steps=[step])]) for n in range(1000)]
    html = html_of(green(tests=tests), tmp_path)
    assert html.count("The first 70 are left out") == 1000 and len(html) < 3_000_000


@pytest.mark.parametrize(
    "same", ["All the same words. " * 20, "同じ言葉" * 100], ids=["words", "no spaces"]
)
def test_a_long_text_is_cut_round_each_difference(same):
    old, new = differing_lines(
        f"{same}24.00 a b c d e f g h i j Paid", f"{same}12.00 a b c d e f g h i j Due"
    )
    assert [line[-13:] for line in old] == ["24.00 a b c d", "g h i j Paid"]
    assert [line[-13:] for line in new] == ["12.00 a b c d", "g h i j Due"]
    assert len(old[0]) < 170


def marked_part(out, side):
    """The colour of the page in the middle of what is outlined, or None with no outline."""
    image = Image.open(io.BytesIO((out / side.screenshot).read_bytes()))
    red, green, _ = image.split()
    outline = Image.composite(
        red.point(lambda v: 255 * (v > 170)),
        Image.new("L", image.size),
        green.point(lambda v: 255 * (v < 80)),
    )
    box = outline.getbbox()
    return box and image.getpixel((box[2] + 40, (box[1] + box[3]) // 2))


@pytest.mark.parametrize("frame", ["", "height: 300px; overflow: auto"], ids=["page", "panel"])
def test_base_and_head_are_scrolled_to_their_difference_and_marked(play, frame):
    rows = "".join(f"<p>Row {n}</p>" for n in range(60))
    play.steps(["expect: the total, text: '24.00'"])
    sides = {}
    for name, purpose, total in (("base", "base", "24.00"), ("head", "rerun", "nothing")):
        play.page(f'<div style="{frame}">{rows}<p style="background: #0f0">{total}</p>{rows}</div>')
        test = play.run(purpose=purpose, trace=True, timeout=0.3)
        sides[name] = Side(screenshot=test.attempts[0].steps[-1].screenshot)
    divergence = Divergence(step=2, title="expect: the total", **sides)
    mark(divergence, play.project.out)
    for side in (divergence.base, divergence.head):
        red, green, _ = marked_part(play.project.out, side)
        assert green > 200 > red
