"""Selection with a map. It is the kept sample of version 1, which later releases must read."""

import json
from pathlib import Path

import pytest

OPEN = "steps:\n  - open: /\n"
ALL = {"buy", "look", "refund"}
SHOP = """\
TAX = 20


def connect():
    return "database"


def pay(amount):
    total = amount + TAX

    def undo():
        return -total
    return total, undo


def unused():
    return "never"
"""


def keep_map(app, sample=1, **changes):
    known = json.loads((Path(__file__).parent / f"samples/map-{sample}.json").read_text())
    known |= {"commit": app.git("rev-parse", "HEAD")} | changes
    app.write({".intently/map.json": json.dumps(known), ".intently/.gitignore": "*"})
    return known


@pytest.fixture
def app(app):
    tests = {f"tests/intent/{name}.yaml": OPEN for name in ALL}
    files = {"shop.py": SHOP, "cart.js": "function add() {\n  count++;\n}\n", "logo.png": b"\0a"}
    app.commit({"intently.yaml": "ignore: ['*.md']", "page.tpl": "Hello", **tests, **files})
    keep_map(app)
    return app


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("shop.py", "amount + TAX", "amount - TAX", {"buy", "refund"}),
        ("shop.py", "-total", "total", {"refund"}),
        ("shop.py", "def undo():", "def undo(why):", {"buy", "refund"}),
        ("shop.py", "def pay(amount):\n", "def pay(amount):\n    log()\n", {"buy", "refund"}),
        ("shop.py", "total, undo\n", "total, undo\n    log()\n", {"buy", "refund"}),
        ("shop.py", "    total = amount + TAX\n", "", {"buy", "refund"}),
        ("shop.py", '"never"', "(", {"look"}),
        ("shop.py", '"database"', "None", ALL),
        ("shop.py", "TAX = 20", "TAX = 21", ALL),
        ("shop.py", "def unused():", "def unused(x=fails()):", ALL),
        ("shop.py", '"never"\n', '"never"\nTAX = 0\n', ALL),
        ("cart.js", "count++", "count--", {"buy"}),
        ("cart.js", "count++;", "count++;\n}\nbreakAll();\nfunction b() {", {"buy", "refund"}),
        ("logo.png", "a", "b", {"look"}),
        ("page.tpl", "Hello", "Goodbye", ALL),
    ],
)
def test_what_an_edit_selects(app, file, old, new, expected):
    assert app.selected_by(file, old, new) == expected


def test_the_changed_files_that_each_test_did_not_use(app):
    app.edit("cart.js", "count++", "count--")
    app.edit("shop.py", "-total", "total")
    app.write({"logo.png": b"\0b", "page.tpl": "Goodbye"})
    unused = {Path(file).stem: paths for file, paths in app.choice().unused.items()}
    assert unused == {"buy": {"logo.png"}, "look": {"cart.js"}, "refund": {"logo.png"}}


def test_reasons(app):
    app.edit("shop.py", "-total", "total")
    app.write({"logo.png": b"\0b"})
    assert [each.reason for each in app.choice().selection] == [
        "runs none of the changed code",
        "loads logo.png",
        "runs shop.py:12",
    ]
    app.edit("shop.py", '"database"', "None")
    assert app.selected()["buy"] == "the app runs shop.py:5 at start-up"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"new.js": "new"}, "new.js is new"),
        ({"logo.png": None}, "logo.png was deleted"),
        ({"logo.png": None, "mark.png": b"\0a"}, "logo.png was renamed to mark.png"),
    ],
)
def test_files_that_come_and_go_select_everything(app, files, reason):
    app.write(files)
    assert app.selected() == dict.fromkeys(ALL, reason)


def test_an_old_map_is_read_in_its_own_lines_and_answers_for_the_commits_since(app):
    # On base, line 12 is no longer in `undo`, and `add` may have come to call it.
    app.edit(
        "shop.py", "    total = amount + TAX\n", "    total = amount + TAX\n" + "    a()\n" * 5
    )
    app.commit()
    assert app.selected_by("logo.png", "a", "b") == ALL
    assert app.selected_by("shop.py", "-total", "total") == {"buy", "refund"}


def test_an_old_map_selects_nothing_for_a_change_that_is_ignored(app):
    app.commit({"page.tpl": "Changed on base"})
    app.write({"README.md": "Hello"})
    assert app.selected() == {}


@pytest.mark.parametrize(
    ("since", "expected"),
    [
        ({"tests/intent/look.yaml": OPEN + "  - open: /cart\n"}, {"buy", "look"}),
        ({"tests/intent/new.yaml": OPEN}, {"buy", "new"}),
        ({"package.json": "{}"}, ALL),
        ({"intently.yaml": "workers: 2"}, ALL),
    ],
)
def test_what_changed_since_the_map_is_not_trusted(app, since, expected):
    app.commit(since)
    assert app.selected_by("cart.js", "count++", "count--") == expected


def test_a_change_runs_something_even_if_its_only_test_is_gone(app):
    app.commit({"tests/intent/look.yaml": None})
    assert app.selected_by("logo.png", "a", "b") == {"buy", "refund"}


def test_covers_adds_to_the_map_and_does_not_overrule_it(app):
    covers = {f"tests/intent/{name}.yaml": f"covers: [page.tpl]\n{OPEN}" for name in ALL}
    app.commit(covers | {"tests/intent/look.yaml": f"covers: [cart.js]\n{OPEN}"})
    keep_map(app)
    assert app.selected_by("cart.js", "count++", "count--") == {"buy", "look"}
    assert app.selected_by("shop.py", "-total", "total") == {"refund"}


def test_a_dependent_test_brings_the_ones_before_it(app):
    keep_map(app, dependent=["tests/intent/look.yaml"])
    assert app.selected_by("logo.png", "a", "b") == {"buy", "look"}
    assert app.selected_by("cart.js", "count++", "count--") == {"buy", "look"}


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"version": 3}, "a later release"),
        ({"commit": "1" * 40}, "its commit 1111111 is not in this clone"),
        ({"commit": "--output=file"}, "damaged at `commit`"),
        ({"config": "other/intently.yaml"}, "other settings"),
        ({"tests": []}, "damaged"),
        ({"files": {"cart.js": {"loaded": "2", "functions": [[2, 2, 0, "4"]]}}}, "damaged"),
        ({"files": {"cart.js": {"loaded": "nobody", "functions": []}}}, "damaged"),
    ],
)
def test_an_unusable_map_selects_everything_and_says_why(app, changes, why):
    keep_map(app, **changes)
    assert app.selected_by("cart.js", "count++", "count--") == ALL
    assert why in app.choice().warnings[0]


@pytest.mark.parametrize("data", [b"", b'{"version": 1, "comm', b"\xff\xfe\0", b"[]"])
def test_a_map_that_is_not_one_selects_everything(app, data):
    app.write({".intently/map.json": data})
    assert app.selected_by("cart.js", "count++", "count--") == ALL


def test_a_map_whose_paths_match_nothing_selects_everything(app):
    keep_map(app, files={"/srv/app/cart.js": {"loaded": "2", "functions": []}})
    assert app.selected_by("cart.js", "count++", "count--") == ALL


def test_a_test_that_ran_unmeasured_code_is_never_ruled_out(app):
    keep_map(app, sample=2)
    assert app.selected_by("cart.js", "count++", "count--") == {"buy", "refund"}
    app.commit({"tests/intent/refund.yaml": f"covers: [page.tpl]\n{OPEN}"})
    keep_map(app, sample=2)
    app.edit("cart.js", "count++", "count--")
    assert app.selected()["refund"].startswith("no test covers cart.js, and the map could not see")


def test_a_first_map_without_a_server_narrows_only_where_there_is_no_other_program(app):
    browser = {"cart.js": {"loaded": "a", "functions": [[2, 2, 0, "2"]]}}
    keep_map(app, files=browser)
    assert app.selected_by("cart.js", "count++", "count--") == ALL
    app.commit({"shop.py": None})
    keep_map(app, files=browser)
    assert app.selected_by("cart.js", "count++", "count--") == {"buy"}


def test_covers_does_not_rule_out_a_test_that_the_map_does_not_know(app):
    app.commit({"tests/intent/new.yaml": f"covers: [page.tpl]\n{OPEN}"})
    assert app.selected_by("cart.js", "count++", "count--") == {"buy", "new"}
