"""What counts as visible, on pages that are long, layered or careless with their globals."""

import re

import pytest

from runner.browser.inspector import PageInspector, Query
from runner.browser.isolated_world import PAGE_SCRIPT
from tests.support.site import Reply

SCREEN = "position:fixed;inset:0;background:#fff"
FAR = "margin-top:3000px"
CARD = """<div style="transform-style:preserve-3d;transform:rotateY({}deg)">
    <p style="backface-visibility:hidden;transform:rotateY(180deg)">Word</p></div>"""

SEEN = {
    "a translucent backdrop": """<p>Word</p><div style="position:fixed;inset:0;background:#0008">
        <div style="background:#fff;height:200px">Sure?</div></div>""",
    "a dialog": """<p>Word</p><dialog id=d style="margin:0;width:300px">Sure?</dialog>
        <script>d.showModal()</script>""",
    "a header": f"<p>Word</p><div style='{SCREEN};height:90px'>Shop</div>",
    "a toast": """<p>Word</p><div role=status
        style="position:absolute;top:0;left:0;padding:50px;background:#000">Saved</div>""",
    "a wallpaper": f"<div style='{SCREEN};z-index:-1'></div><p style='{FAR}'>Word</p>",
    "a backdrop below": f"<div style='{SCREEN}'></div><p style='position:relative;{FAR}'>Word</p>",
    "an app shell": f"<div style='{SCREEN};overflow:auto'><p style='{FAR}'>Word</p></div>",
    "a faded splash": f"<p>Word</p><div style='{SCREEN};opacity:0'></div>",
    "a scroller in a card": f"""<div style="overflow:hidden"><div style="height:50px;overflow:auto">
        <p style="{FAR}">Word</p></div></div>""",
    "an escape from a clip": """<div style="height:9px;overflow:hidden">
        <p style="position:absolute;top:99px">Word</p></div>""",
    "a picture behind": """<div style="position:absolute;inset:0;background:#000"></div>
        <p style="position:relative;color:#fff">Word</p>""",
    "a gradient": "<p style='color:#fff;background:linear-gradient(red,blue)'>Word</p>",
    "a turned card": CARD.format(180),
    "drawn": "<style>p::after{content:attr(title)}</style><p title=Word>Payment</p>",
    "drawn on a large page": f"""<style>@media screen {{ p:not(.a)::after {{content:'Word'}} }}
        </style><p>Payment</p><div hidden>{"<i></i>" * 5000}</div>""",
    "drawn by a nested rule": f"""<style>div {{ & > ::after {{content:'Word'}} }}</style>
        <div><p>Payment</p></div><div hidden>{"<i></i>" * 5000}</div>""",
    "drawn on scrolling": f"<div style='{FAR};content-visibility:auto'><p>Word</p></div>",
    "globals": "<p>Word</p><script>function Node(){} Map = JSON = Promise = Event = 0</script>",
}
COVERED = {
    "a splash": f"<h1>Word</h1><div style='{SCREEN}'>Loading</div>",
    "a splash, far down": f"<div style='{SCREEN}'></div><p style='{FAR}'>Word</p>",
    "a splash with no pointer": f"<p>Word</p><div style='{SCREEN};pointer-events:none'></div>",
    "a drawn splash": f"<style>body::after{{content:'';{SCREEN}}}</style><p>Word</p>",
    "a lid": """<div style="position:relative"><p>Word</p>
        <div style="position:absolute;inset:0;background:#eee"></div></div>""",
    "a frame": f"<iframe srcdoc='<p>Word</p>'></iframe><div style='{SCREEN}'></div>",
}
UNSEEN = {
    "a slide": """<div style="width:200px;overflow:hidden;display:flex">
        <p style="flex:0 0 200px">First</p><p>Word</p></div>""",
    "a fold": "<div style='height:20px;overflow:hidden'>First<br><br><p>Word</p></div>",
    "a clip path": "<p style='clip-path:inset(0 100% 0 0)'>Word</p>",
    "flattened": "<p style='transform:scaleY(0)'>Word</p>",
    "a card's back": CARD.format(0),
    "white on white": "<p style='color:#fff'>Word</p>",
    "a spoiler": "<div style='background:#222'><p style='color:#222'>Word</p></div>",
    "a tooltip": "<style>p::after{content:'Word';opacity:0}</style><p>Help</p>",
}


@pytest.fixture
def look(browsers):
    """Calls a coroutine function with a lens, on each of some pages, and returns its results."""

    async def visit(pages, question):
        page = await (await browsers[0].get()).new_page()
        await page.add_init_script(PAGE_SCRIPT)
        inspector, answers = PageInspector(lambda: page), {}
        for name, html in pages.items():
            await page.route("**/*", lambda route, _, html=html: serve(route, html))
            await page.goto("http://localhost/")
            answers[name] = await question(inspector)
        await page.close()
        return answers

    async def serve(route, html):
        await route.fulfill(content_type="text/html;charset=utf-8", body=f"<!doctype html>{html}")

    return lambda pages, question: browsers[1](visit(pages, question))


@pytest.mark.parametrize(
    ("pages", "present", "absent"),
    [(SEEN, True, False), (COVERED, False, False), (UNSEEN, False, True)],
    ids=["seen", "covered", "unseen"],
)
def test_text_and_elements_are_seen_as_a_person_sees_them(look, pages, present, absent):
    async def question(inspector):
        text, doubted = await inspector.read("Word"), await inspector.read("Word", doubtful=True)
        survey = await inspector.survey(Query("Word", closely=True))
        return text.found, not doubted.found, survey.count > survey.covered, survey.count == 0

    assert look(pages, question) == dict.fromkeys(pages, (present, absent, present, absent))


def test_a_number_is_read_across_elements_but_not_across_cells(look):
    pages = {
        "cells": "<table><tr><td>1<td>200</table>",
        "stepper": "<p style='display:flex'><span>−</span><span>200</span><span>+</span></p>",
        "bullet": "<style>p::before{content:'-';margin-right:9px}</style><p>200</p>",
        "sign": "<p><b>Balance</b><b>-$200</b></p>",
        "boxes": "<p style='display:flex'><span>-</span><span>$</span><span>200</span></p>",
        "drawn": "<style>p::before{content:'-'}</style><p>200</p>",
    }
    found = look(pages, lambda inspector: inspector.read("200"))
    assert [name for name in pages if found[name].found] == ["cells", "stepper", "bullet"]


def test_half_an_emoji_is_replaced(look):
    page = "<p id=p></p><script>p.textContent = 'Nice 😀'.slice(0, 6)</script>"
    assert look({"": page}, lambda inspector: inspector.read())[""].text == "Nice \ufffd"


def test_a_handler_that_a_script_has_set_makes_a_control(look):
    page = "<p id=p>Go</p><p>Stay</p><script>p.onclick = () => {}; CustomEvent = 0</script>"
    survey = look({"": page}, lambda inspector: inspector.survey(Query("", everything=9)))[""]
    assert [candidate.name for candidate in survey.candidates] == ["Go"]


def test_field_names_and_prototypes_change_no_answer_in_any_frame(play):
    names = "labels matches closest parentElement firstChild nextSibling localName childNodes"
    names += " control inert shadowRoot assignedSlot querySelector classList getAnimations"
    form = f"""<script>function Node() {{}}; Array.prototype.toJSON = () => "[]"</script>
        <img name=body><img name=querySelectorAll><form id=f onsubmit="return false"><h2>Issue</h2>
        {"".join(f"<input type=hidden name={name}>" for name in names.split())}
        <label>Title <input id=t></label>
        <button onclick="this.after(' Filed ' + t.value)">File</button></form><p>After</p>"""
    steps = ["fill: Title, with: Bug", "click: File, in: Issue", "expect: x, text: Filed Bug"]
    play.passes(form, *steps)
    # In a frame the input is Playwright's, whose own script does not stand all of those names.
    play.page(re.sub(r"name=(?!labels|control|firstChild)", "name=a-", form), "/form")
    elsewhere = play.site.url.replace("127.0.0.1", "localhost")
    play.passes(f"<iframe src={elsewhere}/form></iframe>", *steps)


def test_the_last_of_many_matches_counts(play):
    rows = "<tr><td>Paid<td><button style='opacity:0'>Remind</button>" * 300
    html = f"<table>{rows}<tr><td>Paid<td>Overdue<td><button>Remind</button></table>"
    assert play.fails(html, "expect: x, in: Paid, no_text: Overdue").key == "no_text"
    assert play.fails(html, "expect: x, element: Remind, state: hidden").key == "state"


def test_a_styled_checkbox_is_counted(play):
    html = "<label><input type=checkbox hidden>Updates</label>"
    assert play.fails(html, "expect: x, element: the Updates checkbox, count: 0").actual == "1"


def test_nothing_is_visible_before_the_stylesheets_have_come(play):
    css = Reply("p {display: none}", headers={"Content-Type": "text/css"}, delay=0.3)
    play.site.pages |= {"/a.css": css, "/plain": "<link rel=stylesheet href=a.css><p>Hello</p>"}
    assert play.fails("", "open: /plain", "expect: x, text: Hello, timeout: 1").key == "text"
