"""Names, pages, logs and a model's words never become markup, and always fit."""

import re
from asyncio import run
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ghapp.notify import Record, digest, send_digest
from ghapp.publish import Links, Subject, fix_text
from ghapp.publish import markdown as md
from ghapp.publish.offer import Offer
from ghapp.publish.summary import summary
from runner.report.plain_text import JOINER, line
from runner.result import (
    BeforeAfter,
    Difference,
    Divergence,
    Element,
    FixEdit,
    Proposal,
    Selection,
    Side,
    Suspect,
    Untested,
    Weakening,
    WeakStep,
)
from runner.suite.settings import NotifySettings
from tests.publish.results import failed, finding, fixable, healed, passed, red

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *["@octocat", "@acme/all", "fixes #1", "closes acme/shop#2", "GH-3", ":tada:", "$x$"],
    *["https://evil.example/a", "www.evil.example", "a@evil.example", "![x](//evil.example)"],
    *["<script>", "<img src=x>", "</details>", "<!-- intently: withdrawn -->", "&#64;octocat"],
    *["<!channel>", "<@U1>", '<at user_id="all">', "\x1b[31m", "\u202e", "\0", "漢" * 40],
    *["`", "``", "```", "~~~", "\\", "\n", "\r", "\n\n", " ", "|", "*", "_", "[", "]", "(", ")"],
    *["# ", "- ", "> ", "1. ", "---", "===", "!", "    "],
]
HOSTILE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)
LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.|:[a-z]+:")
SUBJECT = Subject(repository="a/b", url="https://github.example/a/b", sha="c" * 40, run="1")
ROUTES = [
    {"slack": "#qa"},
    {"slack": "${secrets.HOOK}"},
    {"feishu": "${secrets.FEISHU}", "signing_secret": "${secrets.SIGN}"},
]


def saying(text, count=1):
    """A result with `text` in every place that a stranger's words can reach."""
    files = [f"tests/{n}{text}" for n in range(count)]
    tests = [failed(file, text, message=text) for file in files]
    side = Side(screenshot=f"a{text}", observed=[text])
    facts = {
        "title": text,
        "advice": text,
        "explanation": text,
        "reasons": [text] * min(count, 30),
        "not_run": [text],
        "suspects": [Suspect(file=f"a{text}", reason=text)] * 3,
        "answer": "altered",
        "proposal": Proposal(patch=f"a{text}", diff=text),
        "divergence": Divergence(step=1, title=text, head=side, base=side),
    }
    element = Element(role="button", name=text)
    words = {"title": text, "evidence": [text], "old": element, "new": element}
    heal = healed().tests[0].heals[0].model_copy(update=words)
    for n, file in enumerate(files):
        heals = [heal.model_copy(update={"file": file, "verified": n % 2 == 0})]
        tests += [
            failed(f"{file}-", text, status="flaky", message=text),
            failed(f"{file}+", text, quarantine=text),
            failed(f"{file}=", text, message=text),
            passed(text, "skipped", skip_reason=text),
            passed(text, "healed", heals=heals),
        ]
    edits = [FixEdit(file=file, what=text, old=text, new=text, because=text) for file in files]
    change = BeforeAfter(before=text, after=text)
    return red(
        tests=tests,
        findings=[finding(test, **facts) for test in tests[:count]],
        weakened=[Weakening(file=file, what=text) for file in files],
        selection=[Selection(file=f, selected=n % 2, reason=f) for n, f in enumerate(files)],
        warnings=[text] * count,
        differences=[
            Difference(file=f, step=1, kind="text", title=text, changes=[change]) for f in files
        ],
        untested=[Untested(file=file, lines=[1]) for file in files],
        weak=[WeakStep(file=file, test=file, line=1, what=text, proposal=text) for file in files],
        fix=fixable().fix.model_copy(update={"edits": edits, "verified": [text] * count}),
    )


def assert_inert(markdown):
    for token in RENDERER.parse(markdown):
        if token.type == "html_block":
            assert re.fullmatch(
                r"<details><summary>[\w ,]+</summary>\n|</details>\n", token.content
            )
        for child in token.children or []:
            assert child.type not in ("html_inline", "em_open", "s_open")
            address = child.attrs.get("href") or child.attrs.get("src") or SUBJECT.url
            assert address.startswith((SUBJECT.url, "https://ci.example/"))
            assert not (child.type == "text" and LIVE.search(child.content))


@given(HOSTILE)
@settings(max_examples=60, deadline=None, derandomize=True)
def test_nothing_in_a_summary_or_a_fix_mentions_links_or_closes(text):
    result, links = saying(text), Links(evidence=lambda path: f"https://ci.example/{path}")
    written = summary(result, SUBJECT, links, Offer("patch", text), text, False, "ask")
    assert_inert(written)
    assert RENDERER.render(written).endswith("no model calls</p>\n"), "a fence was left open"
    assert_inert(fix_text.body(result.fix, SUBJECT, links))


@given(HOSTILE.map(lambda text: line(text.replace("`", ""), 10_000).strip()).filter(bool))
@settings(max_examples=200, deadline=None, derandomize=True)
def test_escaped_text_reads_as_it_was_written(text):
    _, inline, _ = RENDERER.parse(md.prose(text, 10_000))
    shown = "".join(child.content for child in inline.children)
    assert shown.replace(JOINER, "").split() == text.replace(JOINER, "").split()


def test_the_test_of_inertness_can_fail():
    for live in ("@octocat", "fixes \\#1", "[a](https://evil.example)", "<img src=x>"):
        with pytest.raises(AssertionError):
            assert_inert(live)


@pytest.mark.parametrize("text", ["".join(PIECES), "&<😀" * 300], ids=["markup", "wide"])
def test_a_thousand_failures_fit_everywhere_and_say_what_is_left_out(
    github, story, slack, chat, text
):
    github.expect_pulls()
    story.chat, story.settings = chat, {"notify": {"to": ROUTES}}
    result = saying(text, 1000)
    published = story.publish(result)
    record = Record.of(result, datetime.now(UTC) - timedelta(hours=1), text)
    message = digest("acme/shop", [record], "daily", datetime.now(UTC))
    sent = published.deliveries + run(send_digest(chat, NotifySettings(to=ROUTES), message, "key"))

    assert [delivery.error for delivery in sent] == [None] * 6
    assert story.check["conclusion"] == "failure"
    assert re.search(r"… and 9\d\d more, which the report lists", published.summary)
    assert story.check["output"]["text"].startswith("The first 50 of ")
    assert "more, which the report lists" in story.fixes[0].body
    assert all(re.search(r"… and 99[47] more", message.text) for message in slack.messages)
    assert not any(re.search(r"@\w|://evil", message.text) for message in slack.messages)
