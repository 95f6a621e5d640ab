"""`items`, `column`, `shows` and `attribute`: what one element, row or list shows."""

from tests.support.looks import holding, verdicts

PEOPLE = "<tr><td>Ann<td>31<td>Oslo<tr><td>Bob<td>29<td>Rome"
HEAD = "<thead><tr><th>Name<th>Age <button aria-label=Sort>↑</button><th>City</thead>"
NAV = "<nav><ul><li><a href=#>Home</a><li><a href=#>Ann</a></ul></nav>"


def grid_row(index, *cells, role="gridcell"):
    inner = "".join(f"<div role={role} style='width:80px'>{cell}</div>" for cell in cells)
    style = f"display:flex;position:absolute;top:{20 * index}px"
    return f"<div role=row style='{style}'>{inner}</div>"


def test_items_are_the_rows_of_a_list_in_the_order_in_which_they_are_drawn(play):
    pages = {
        "a table": f"{NAV}<table>{HEAD}{PEOPLE}<tfoot><tr><td>Sum<td>60</table>",
        "a list": f"{NAV}<ul><li>Ann<li hidden>Cem<li>Bob</ul><ul><li>1<li>2</ul>",
        "cards": "<div><div><b>Ann</b> 31</div><div><b>Bob</b> 29</div></div>",
        "reversed": "<ul style='display:flex;flex-direction:column-reverse'><li>Bob<li>Ann</ul>",
        "a grid": f"<div role=grid>{grid_row(2, 'Bob')}{grid_row(1, 'Ann')}</div>",
        "nested": "<ul><li>Ann<ul><li>admin</ul><li>Bob<ul><li>guest<li>new</ul></ul>",
        "one more": "<ul><li>Ann<li>Bob<li>Cem</ul>",
        "one more card": "<div><p class=a>Ann<p class=a>Bob<p class='on a'>Cem</div>",
        "a blank row": "<ul><li>Ann<li>Bob<li></ul>",
        "one less": "<ul><li>Ann</ul><p>Bob</p>",
        "swapped": "<ul><li>Bob<li>Ann</ul>",
        "a longer word": "<ul><li>Anna<li>Bob</ul>",
        "unseen": "<ul><li>Ann<li style='color:#fff'>Bob</ul>",
        "two that differ": "<ul><li>Ann<li>Bob</ul><ul><li>Bob<li>Ann</ul>",
        "no list": "<p>Ann and Bob</p>",
    }
    found = verdicts(play, pages, "items: [Ann, Bob]")
    assert holding(found) == list(pages)[:6]
    assert found["one more"] == "The list has 3 rows, not 2"
    assert found["swapped"] == 'The list shows "Bob" in row 1, not "Ann"'
    assert "Name one with `in`" in found["two that differ"]


def test_an_empty_list_must_be_there_and_be_the_pages_own(play):
    pages = {
        "empty": f"{NAV}<ul></ul>",
        "a placeholder": f"<table>{HEAD}<tr><td colspan=3>No data</table>",
        "one row": "<ul></ul><ul><li>Ann</ul>",
        "only a menu": "<nav><ul></ul></nav><p>Ann</p>",
    }
    found = verdicts(play, pages, "items: []")
    assert holding(found) == ["empty", "a placeholder"]


def test_in_names_one_of_several_lists(play):
    def lane(title, *cards):
        inner = "".join(f"<div draggable=true>{card}</div>" for card in cards)
        return f"<div><h2>{title}</h2>{inner}</div>"

    pages = {
        "lanes": lane("Open", "Ann", "Bob") + lane("Done", "Ann"),
        "headings": "<h2>Open</h2><ul><li>Bob</ul><h2>Done</h2><ul><li>Ann</ul>",
        "elsewhere": lane("Open", "Ann") + lane("Done", "Bob"),
    }
    found = verdicts(play, pages, "in: Done, items: [Ann]")
    assert holding(found) == ["lanes", "headings"]


def test_a_column_is_what_stands_under_its_heading(play):
    fixed = "<table style='table-layout:fixed;width:300px'>"
    heads = grid_row(0, "Name", "Age", role="columnheader")
    pages = {
        "a table": f"<table>{HEAD}{PEOPLE}</table>",
        "two tables": f"{fixed}{HEAD}</table>{fixed}{PEOPLE}</table>",
        "a grid": f"<div role=grid>{heads}{grid_row(2, 'Bob', 29)}{grid_row(1, 'Ann', 31)}</div>",
        "spans": "<table><tr><th>Team<th>Name<th>Age<tr><td rowspan=2>A<td>Ann<td>31"
        "<tr><td>Bob<td><input value=29></table>",
        "another column": f"<table><tr><th>Name<th>Size<th>Age{PEOPLE}</table>",
        "no column": f"<table><tr><th>Name<th>Average<th>City{PEOPLE}</table>",
    }
    for keys in ("items: [31, 29]", "in: Bob, shows: 29"):
        found = verdicts(play, pages, f"column: Age, {keys}")
        assert holding(found) == list(pages)[:4]
    assert found["another column"] == 'The "Age" of "Bob" shows "Rome", not "29"'
    assert found["no column"].endswith("The page has: Name, Average, City")


def test_a_cell_of_one_of_two_rows_is_no_answer(play):
    page = f"<table>{HEAD}{PEOPLE}<tr><td>Cem<td>40<td>Rome</table>"
    assert "several rows" in verdicts(play, {"": page}, "in: Rome, column: Age, shows: 29")[""]


def test_shows_looks_only_at_the_element_itself(play):
    pages = {
        "labelled": "<b aria-label=Total>20 €</b>",
        "labelled by text": "<span id=t>Total</span> <b aria-labelledby=t>20 €</b>",
        "an output": "<label>Total <output>20</output></label>",
        "a field": "<label>Total <input value=20></label>",
        "beside it": "<b aria-label=Total>200</b> <b>20</b>",
        "gone": "<p>20</p>",
    }
    found = verdicts(play, pages, "element: Total, shows: 20")
    assert holding(found) == list(pages)[:4]


def test_attributes_are_compared_as_written(play):
    pages = {
        "right": "<a href=/pricing?x=1 rel=next><b>Plans</b></a>",
        "another": "<a href=/about rel=next>Plans</a>",
        "missing": "<a href=/pricing>Plans</a>",
    }
    assert verdicts(play, pages, "element: Plans, attribute: {href: /pricing*, rel: '*'}") == {
        "right": None,
        "another": 'The link "Plans" has href="/about", not "/pricing*"',
        "missing": 'The link "Plans" has no `rel`',
    }
