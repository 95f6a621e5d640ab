"""Which element a step's words mean, with no lock."""

import pytest

from runner.vocabulary import Reading, readings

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
    "Имя": f"<label>Имя <input {TYPED}></label>",
}


@pytest.mark.parametrize("words", CLICKS)
def test_words_find_what_to_click(play, words):
    play.passes(CLICKS[words], f"click: {words}", "expect: it was hit, text: Hit")


@pytest.mark.parametrize("words", FIELDS)
def test_words_find_what_to_fill(play, words):
    play.passes(FIELDS[words], f"fill: {words}, with: x", "expect: it was hit, text: Hit")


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


@pytest.mark.parametrize("kind", LISTS)
def test_in_picks_the_right_row(play, kind):
    play.passes(LISTS[kind], "click: Delete, in: Alice", "expect: she is gone, text: Gone Alice.")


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


@pytest.mark.parametrize(
    "html",
    ["<div inert><button>Pay</button></div>", "<button style='pointer-events:none'>Pay</button>"],
)
def test_a_control_that_cannot_be_pressed_is_not_enabled(play, html):
    steps = (f"expect: x, element: Pay, state: {state}" for state in ("disabled", "enabled"))
    assert play.fails(html, *steps).key == "state"


def test_an_expectation_names_a_selector_that_matches_nothing(play):
    failure = play.fails("<button>Pay</button>", "expect: x, element: Pay, selector: '#pay'")
    assert "`#pay` matches nothing" in failure.message
