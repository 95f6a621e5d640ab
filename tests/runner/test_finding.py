"""Which element a step's words mean, with no lock."""

import re

import pytest

from runner.vocabulary import Reading, readings
from tests.support.looks import holding, verdicts

HIT = "onclick=\"say('Hit')\""
WRONG = "onclick=\"say('Wrong')\""
TYPED = "oninput=\"say('Hit')\""

CLICKS = {
    "Save": f"<h1>Save</h1><button {WRONG}>Save all</button><button {HIT}>save</button>",
    "the Save button": f"<a href=# {WRONG}>Save</a><button {HIT}>Save</button>",
    "'the \"New project\" link'": f"<a href=# {HIT}>New   project</a>",
    "The Times": f"<a href=# {WRONG}>Times</a><a href=# {HIT}>The Times</a>",
    "'Yes, I''m sure'": f'<input type=button value="Yes, I’m sure" {HIT}>',
    "Deploy": f"<a href=# {HIT}>\uf188 Deploy →</a>",
    "Close": f"<button aria-label=Close {HIT}>×</button>",
    "Bold": f"<button title=Bold {HIT}><b>B</b></button>",
    "Cart": f"<button {HIT}>Cart (3)</button>",
    "C++": f"<button {WRONG}>C</button><button {HIT}>C++</button>",
    "the trash icon": (
        f"<button {WRONG}><i class=fa-pen></i></button><button "
        f"{HIT}><i class=fa-trash></i></button>"
    ),
    "提交按钮": f"<button {HIT}>提交</button><button {WRONG}>提交申请</button>",
    "Alice": f"<ul><li><span {HIT}>Alice</span><button {WRONG} style='padding:9px'></button></ul>",
    "Confirm": f"<button {WRONG}>Confirm</button><dialog><button {HIT}>Confirm</button></dialog>"
    "<script>document.querySelector('dialog').showModal()</script>",
    "Next": f"<button hidden {WRONG}>Next</button><button {HIT}>Next</button>",
    "确定": f"<button {HIT}>确 定</button>",
    "the bin icon": f"<button aria-label=Delete {HIT}><i class=icon-bin></i></button>",
    "Choose date": f"<button aria-label='Choose date, now 1 May' {HIT}><i></i></button>",
    "next page": f"<button aria-label='Go to next page' {HIT}>›</button>",
    "Lane": "<div id=app><p onpointerdown=\"say('Hit')\">Lane</p><p>A<p>B<p>C</div>"
    "<script>app.onclick = Date</script>",
    "Export": f"<button data-tooltip=Export {HIT}>⇩</button>",
    "Find": f"<input placeholder=Find {WRONG}><button {HIT}>Find</button>",
    "report.pdf": f"<ul><li><span {HIT}>report.pdf</span><button aria-haspopup=menu {WRONG}>⋮"
    f"</button><li><span>b.pdf</span></ul>",
    "'Call Kim, due *'": f"<a href=# {WRONG}>Call Kim</a><a href=# {HIT}>Call Kim, due Monday</a>",
    "'Order * is late'": f"<p {WRONG}>Order 6</p><p {HIT}>Order <b>7</b> is late</p>",
    "'2 * 3'": f"<button {WRONG}>2 + 3</button><button {HIT}>2 * 3</button>",
    "Deep": f"<div><template shadowrootmode=open><div><template shadowrootmode=open>"
    f"<button {HIT}><slot></slot></button></template>Deep</div></template></div>",
}
FIELDS = {
    "Email": f"<label for=e>Email: *</label><input id=e {TYPED}><button>Email</button>",
    "Search": f"<input placeholder='Search…' {TYPED}>",
    "City": f"<div><b>Street</b><input></div><div><b>City</b><span><input {TYPED}></span></div>",
    "the Notes field": (
        f"<span id=n>Notes</span><div contenteditable aria-labelledby=n {TYPED}>x</div>"
    ),
    "'Phone *'": f"<label>Phone <input {TYPED}></label><label>Phone at work <input></label>",
    "First name": f"<label for=f>First</label><label for=f>name</label><input id=f {TYPED}>",
    "Имя": f"<label>Имя <input {TYPED}></label>",
}


def each_hits(play, cases):
    """Run each page's steps in one test. After them, the page must say "Hit"."""
    steps = []
    for number, (html, *actions) in enumerate(cases):
        play.page(html, f"/{number}")
        steps += [f"open: /{number}", *actions, "expect: it was hit, text: Hit"]
    return play.passes("", *steps)


def test_words_find_what_to_click(play):
    each_hits(play, [(html, f"click: {words}") for words, html in CLICKS.items()])


def test_words_find_what_to_fill(play):
    each_hits(play, [(html, f"fill: {words}, with: x") for words, html in FIELDS.items()])


def people(row):
    names = ("Bob", "Alice Lee", "Alice")
    return "".join(
        row.format(name=n, button=f"<button onclick=\"say('Gone {n}.')\">Delete</button>")
        for n in names
    )


LISTS = {
    "table": "<table>" + people("<tr><td>{name}<td>{button}") + "</table>",
    "list": "<ul>" + people("<li><div><b>{name}</b></div><div>{button}</div>") + "</ul>",
    "cards": people("<div class='p-4'><div><h3>{name}</h3></div><div>{button}</div></div>"),
    "divs": people("<div><span>{name}</span>{button}</div>"),
    "headings": people("<h2>{name}</h2><p>Member</p>{button}"),
    "fieldsets": people("<fieldset><legend>{name}</legend>{button}</fieldset>"),
}


def test_in_picks_the_right_row(play):
    pages = (html.replace("Gone Alice.", "Hit") for html in LISTS.values())
    each_hits(play, [(html, "click: Delete, in: Alice") for html in pages])


def test_bob_is_not_deleted_when_only_a_toast_names_alice(play):
    html = """<section><p>Alice was removed</p>
        <table><tr><td>Bob<td><button onclick="send('DELETE', '/api/bob')">Delete</button>
        </table></section>"""
    assert play.fails(html, "click: Delete, in: Alice").kind == "missing"
    assert play.site.writes == []


def test_two_equal_matches_are_listed_and_neither_is_clicked(play):
    failure = play.fails(LISTS["table"], "click: Delete")
    assert failure.kind == "ambiguous"
    assert 'row "Bob Delete"' in failure.message
    assert 'row "Alice Delete"' in failure.message


def test_links_to_one_address_are_not_a_tie(play):
    play.page("<h1>Prices</h1>", "/prices")
    play.passes(
        "<a href=/prices>Plans</a> <a href=/prices>Plans</a>",
        "click: Plans",
        "expect: x, url: /prices",
    )


def test_a_missing_target_says_what_is_near(play):
    failure = play.fails("<button>Help</button><button>Save draft</button>", "click: Save")
    assert failure.message == 'Found no "Save". Nearest: button "Save draft", button "Help"'


def test_a_role_alone_is_enough_where_in_leaves_one(play):
    html = f"<ul><li><input type=checkbox {WRONG}>Milk<li><input type=checkbox {HIT}>Eggs</ul>"
    play.passes(html, "check: the checkbox, in: Eggs", "expect: it was hit, text: Hit")


def test_a_selector_singles_out_what_words_cannot(play):
    html = f"<button {WRONG}>Go</button><button id=second {HIT}>Go</button>"
    play.passes(html, "click: Go, selector: '#second'", "expect: it was hit, text: Hit")


def test_a_button_that_shows_only_under_the_pointer_is_found(play):
    html = f"""<style>li button {{display: none}} li:hover button {{display: inline}}</style>
        <ul><li><span>Milk</span> <button {WRONG}>Remove</button><li>
        <span>Eggs</span> <button {HIT}>Remove</button></ul>"""
    play.passes(html, "click: Remove, in: Eggs", "expect: it was hit, text: Hit")


def test_frames_in_frames_are_searched_and_hidden_ones_are_not(play):
    play.page(f"<button {HIT}>Pay</button>", "/inner")
    play.page(f"<button {WRONG}>Pay</button>", "/hidden")
    play.page("<iframe src=/inner></iframe>", "/outer")
    html = """<iframe hidden src=/hidden></iframe><section><h2>Gift</h2><iframe src=/hidden>
    </iframe></section>
        <section><h2>Card</h2><iframe src=/outer height=300></iframe></section>"""
    play.passes(html, "click: Pay, in: Card", "expect: it was hit, text: Hit")


@pytest.mark.parametrize(
    ("html", "step", "why"),
    [
        ("<button disabled>Go</button>", "click: Go", "is disabled"),
        ("<label>Qty <input readonly></label>", "fill: Qty, with: 1", "is read-only"),
        ("<button style='opacity:0'>Go</button>", "click: Go", "is transparent"),
    ],
)
def test_an_element_that_cannot_be_used_says_why(play, html, step, why):
    failure = play.fails(html, step)
    assert failure.kind == "blocked"
    assert why in failure.message


def test_the_most_literal_reading_comes_first():
    found = readings("the Radio button")
    assert found[0] == Reading("the Radio button")
    assert found.index(Reading("Radio button")) < found.index(Reading("Radio", ("button",)))
    assert readings("Select all") == (Reading("Select all"),)


STYLED = "style='background:navy;color:white;padding:8px'"


@pytest.mark.parametrize(
    ("html", "step"),
    [
        ("<h1>Fruit</h1><a href=#>Pear</a>", "expect: x, element: the Pear heading"),
        (f"<a href=# {STYLED}>Save</a>", "expect: x, element: the Save button"),
        (f"<a href=# {STYLED}>Save</a>", "expect: x, element: the Save button, state: hidden"),
        ("<input aria-label=Search><p>Viewer</p>", "expect: x, element: Editor"),
        ("<p>Gift</p>", "expect: x, element: Gift Card"),
        ("<p>Nothing</p>", "expect: x, element: the card"),
        ("<h1>Save</h1><a href=#>Save</a>", "click: the Save button"),
    ],
)
def test_a_role_word_that_does_not_fit_is_no_match(play, html, step):
    assert play.fails(html, step).kind in ("expectation", "missing")


def test_role_words_that_a_person_would_use(play):
    html = f"""<a href=# {STYLED} {HIT}>Save</a><a href=#>Pear</a><p onclick="say('Card!')">card</p>
        <button onclick="say('Tabbed')">Billing</button><ul><li>Milk<li>Eggs</ul>"""
    play.passes(
        html,
        *(
            "click: the Save button",
            "expect: x, text: Hit",
            "click: card",
            "expect: x, text: Card!",
        ),
        *("click: the Billing tab", "expect: x, text: Tabbed", "expect: x, element: the Milk row"),
        "expect: x, element: the Pear heading, state: hidden",
    )


def test_a_control_that_cannot_be_pressed_is_not_enabled(play):
    pages = {
        "inert": "<div inert><button>Pay</button></div>",
        "no pointer": "<button style='pointer-events:none'>Pay</button>",
        "plain, with no pointer": "<a style='pointer-events:none'>Pay</a>",
        "a custom element": "<x-button disabled style='cursor:pointer'>Pay</x-button>",
        "a forbidding pointer": "<a style='cursor:not-allowed'>Pay</a>",
    }
    assert holding(verdicts(play, pages, "element: Pay, state: enabled")) == []
    assert holding(verdicts(play, pages, "element: Pay, state: disabled")) == list(pages)


def test_an_expectation_names_a_selector_that_matches_nothing(play):
    failure = play.fails("<button>Pay</button>", "expect: x, element: Pay, selector: '#pay'")
    assert "`#pay` matches nothing" in failure.message


def test_a_selector_that_matches_nothing_is_an_error_even_where_the_words_match(play):
    failure = play.fails(f"<button {WRONG}>Pay</button>", "click: Pay, selector: '#pay'")
    assert (failure.kind, "`#pay` matches nothing" in failure.message) == ("missing", True)


def test_nth_counts_equal_matches_in_page_order(play):
    def rows(hit, count):
        return "".join(
            f"<li>Row {n} <button {HIT if n == hit else WRONG}>Edit</button>"
            for n in range(1, count + 1)
        )

    on_hover = "<style>li:not(:hover) button {opacity: 0}</style>"
    play.page(rows(1, 1), "/frame")
    each_hits(
        play,
        [
            (f"<h1>Edit</h1>{rows(2, 3)}", "click: Edit, nth: 2"),
            (rows(55, 60), "click: Edit, nth: 55"),
            (rows(60, 60), "click: Edit, nth: last"),
            (on_hover + rows(1, 3), "hover: Row 3", "click: Edit, nth: 1"),
            (f"<iframe src=/frame></iframe>{rows(0, 2)}", "click: Edit, nth: 1, in: Row"),
        ],
    )
    failure = play.fails(rows(0, 2), "click: Edit, nth: 3")
    assert failure.message == 'Found only 2 of "Edit", and `nth` is 3'


def test_nth_picks_the_element_of_an_expectation(play):
    pages = {
        "second": "<button>Pay</button><button disabled>Pay</button>",
        "first": "<button disabled>Pay</button><button>Pay</button>",
        "only": "<button disabled>Pay</button>",
    }
    assert holding(verdicts(play, pages, "element: Pay, nth: 2, state: disabled")) == ["second"]
    assert holding(verdicts(play, pages, "element: Pay, nth: 2, state: hidden")) == ["only"]


def test_a_star_needs_something_to_stand_for_within_one_block(play):
    pages = {
        "two": "<h1>Invoice</h1><p>Invoice 1</p><p>Invoice <b>2</b></p>",
        "no numbers": "<p>Invoice</p><p>Invoice</p>",
        "blocks": "<div><p>Invoice</p><p>1</p></div><div><p>Invoice</p><p>2</p></div>",
    }
    assert holding(verdicts(play, pages, "element: Invoice *, count: 2")) == ["two"]


def test_a_star_in_a_variable_is_plain_text(play, monkeypatch):
    monkeypatch.setenv("SUM", "2 * 3")
    pages = {"times": "<p>2 * 3</p>", "plus": "<p>2 + 3</p>"}
    assert holding(verdicts(play, pages, "element: '${env.SUM}'")) == ["times"]


def test_in_takes_a_word_for_a_role(play):
    pages = {
        "inside": "<button>Open the dialog</button><dialog open>Sweet</dialog>",
        "outside": "<button>Open the dialog</button> Sweet<dialog open>Sour</dialog>",
        "closed": "<p>Sweet</p><dialog>Sweet</dialog>",
    }
    assert holding(verdicts(play, pages, "in: the dialog, text: Sweet")) == ["inside"]
    pages = {
        "hers": "<table><tr><td>Ann<td>Sweet<tr><td>Bob<td>Sour</table>",
        "his": "<table><tr><td>Ann<td>Sour<tr><td>Bob<td>Sweet</table>",
        "a namesake's": "<table><tr><td>Ann Lee<td>Sweet</table>",
    }
    assert holding(verdicts(play, pages, "in: the Ann row, text: Sweet")) == ["hers"]


def test_a_repeated_id_means_the_nearest_element(play):
    def card(title, handler):
        return (
            f"<section><h2>{title}</h2><label for=q>Sum</label><p><input id=q {handler}></section>"
        )

    flat = f"<input id=q><label for=q>Rent</label><label for=q>Food</label><input id=q {TYPED}>"
    each_hits(
        play,
        [
            (card("Rent", "") + card("Food", TYPED), "fill: Sum, in: Food, with: 5"),
            (flat, "fill: Food, with: 5"),
        ],
    )


def test_a_menu_that_just_opened_comes_first_and_belongs_to_its_row(play):
    def page(role):
        return f"""<button {WRONG}>Delete</button><ul><li>Ann <button aria-controls=m
            onclick="m.hidden = false; this.ariaExpanded = true">More</button></ul>
            <div id=m {role} hidden style="position:absolute"><button {HIT}>Delete</button></div>"""

    each_hits(
        play,
        [
            (page("role=menu"), "click: More", "click: Delete"),
            (page(""), "click: More", "click: Delete"),
            (page("role=menu"), "click: More", "click: Delete, in: Ann"),
        ],
    )
    always_open = page("role=menu").replace(" hidden style", " style")
    assert play.fails(always_open, "click: More", "click: Delete").kind == "ambiguous"


TOOLTIPS = """<style>button {width: 30px; height: 30px}</style><script>
    for (const button of document.querySelectorAll("button")) {
      const tip = Object.assign(document.createElement("div"), {textContent: button.value});
      tip.style = `position:absolute;left:${button.offsetLeft}px;top:${button.offsetTop + 34}px`;
      const box = Object.assign(document.createElement("div"), {onclick: () => say("Wrong")});
      box.append(tip);
      button.onpointerenter = () => document.body.append(box);
      button.onpointerleave = () => setTimeout(() => box.remove(), 100);
    }</script>"""


def test_an_icon_answers_to_the_tooltip_that_it_shows_under_the_pointer(play):
    html = f"<button value=Copy {WRONG}>a</button><button value=Sync {HIT}>b</button>{TOOLTIPS}"
    steps = ("click: Sync, timeout: 2", "expect: x, text: Hit", "expect: x, element: Copy")
    play.passes(html, *steps)
    assert play.run().status == "passed"  # with its lock


def test_two_icons_with_one_tooltip_are_a_tie(play):
    html = f"<p><button value=Sync {WRONG}></button>" * 2 + TOOLTIPS
    assert play.fails(html, "click: Sync, timeout: 2").kind == "ambiguous"


def test_a_tie_advises_only_an_in_that_resolves_it(play):
    failure = play.fails(LISTS["divs"], "click: Delete")
    assert re.findall("`in: (.*?)`", failure.message) == ["Bob", "Alice Lee", "Alice"]
    failure = play.fails("<h1>Shop</h1><button>Go</button><button>Go</button>", "click: Go")
    assert failure.message.endswith('"Shop". Choose one with `nth` or `selector`')


def test_the_nearest_control_is_of_the_kind_that_the_step_wants(play):
    html = "<a href=#>Mail</a><label>E-mail address <input></label><button><i class=fa-pen></i>"
    failure = play.fails(html, "fill: the Email field, with: x")
    assert failure.actual.splitlines()[0] == 'textbox "E-mail address"'
    assert 'button "the pen icon"' in failure.actual
