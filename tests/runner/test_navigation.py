"""`go` and `tab`, and a file that opens in a tab of its own."""

import pytest

from tests.support.site import Reply


def test_going_back_forward_and_reloading(play):
    play.page("<h1>Second</h1>", "/second")
    html = """<a href=/second>Next</a>
    <button onclick="history.pushState(0, '', '/filtered'); say('Filtered')">Filter</button>
    <script>onpopstate = () => say('Popped')</script>"""
    play.passes(
        html,
        *("click: Filter", "go: back", "expect: a, text: Popped, url: /"),
        *("go: reload", "expect: b, no_text: Popped"),
        *("click: Next", "go: back", "expect: c, url: /", "go: forward", "expect: d, text: Second"),
    )


@pytest.mark.parametrize("way", ["back", "forward"])
def test_going_where_no_page_is_fails(play, way):
    assert f"no page to go {way}" in play.fails("Hello", f"go: {way}").message


def test_switching_tabs_by_title_and_by_path(play):
    play.site.pages["/invoice/7"] = "<title>Invoice 7</title><button onclick='close()'>Due</button>"
    html = "<a href=/invoice/7 target=_blank>Show</a> <button onclick='say(`Paid`)'>Pay</button>"
    play.passes(
        html,
        *("click: Show", "expect: a, text: Due", "tab: /", "click: Pay", "expect: b, text: Paid"),
        *("tab: invoice *", "expect: c, text: Due, no_text: Paid"),
    )


def test_a_tab_that_is_not_open_names_those_that_are(play):
    assert '"A page" at /' in play.fails("Hello", "tab: Invoice").message


@pytest.mark.parametrize(
    "opener",
    [
        "<a href=/bill.pdf target=_blank>Bill</a>",
        "<button onclick='window.open(`/bill.pdf`)'>Bill</button>",
        "<button onclick='window.open().location = `/bill.pdf`'>Bill</button>",
    ],
)
def test_a_pdf_in_a_new_tab_is_a_download(play, opener):
    play.site.pages["/bill.pdf"] = Reply("%PDF-1.4", headers={"Content-Type": "application/pdf"})
    steps = "click: Bill", "expect: a, download: bill.pdf", "expect: b, text: Account"
    play.passes(opener + "<p>Account</p>", *steps)
