"""What imports, definitions, routes, style rules and new files select, on maps made by hand."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from runner.coverage.bodies import bodies
from runner.coverage.sources import Usage
from runner.coverage.syntax import outline_of
from runner.coverage.tokens import token_key
from triage.selection.map import DEFAULT_MAP, Function, Map, MappedFile, MappedTest

BITS = {"start": 1, "buy": 2, "look": 4, "refund": 8, "quick": 16}
ALL = {"buy", "look", "refund", "quick"}
NONE = {"quick"}
"""What a change that no test reaches selects: the quickest test, to show that the file loads."""
TOKENS = {
    "buy": "html body table .cart .total #pay /cart /pay",
    "look": "html body .tea /teas /green",
    "refund": "html body table .orders /orders /7",
    "quick": "html body",
}
# A comment that starts with `by` names those who ran its line.
FILES = {
    "app.py": """\
from flask import Flask

from shop import views

app = Flask(__name__)
app.register_blueprint(views.pages)
""",
    "shop/views.py": """\
import json

from flask import Blueprint

from shop.money import FEE, total

pages = Blueprint("pages", __name__)
PAGE_SIZE = 10


@pages.get("/teas/<name>")
def tea(name):
    return json.dumps(name[:PAGE_SIZE])  # by look


@pages.post("/pay")
def pay():
    return max(total([1]), 0)  # by buy


@pages.get("/orders/<number>")
def order(number):
    return FEE  # by refund
""",
    "shop/money.py": """\
FEE = 2


def total(prices):
    return sum(prices)  # by buy
""",
    "shop/settings.py": "DEBUG = False\nTIME_ZONE = 'UTC'\n",
    "shop/hooks.py": "def on_pay():\n    return 1  # by buy\n",
    "shop/dispatch.py": "from shop import hooks\n\n\ndef run(name):\n"
    "    return getattr(hooks, name)  # by buy look\n",
    "shop/urls.py": "from shop import views\n\nurlpatterns = [\n"
    '    path("pay/", views.pay, name="pay"),\n]\n',
    "shop/table.py": 'ROUTES = {\n    "GET /teas": teas,\n}\n',
    "src/routes.ts": 'export const routes = [\n  { path: "/teas", component: Teas },\n];\n',
    "src/App.tsx": """\
import { Route, Routes } from "react-router";
import { Cart } from "./Cart";

export function App() {
  return ( // by buy look refund quick
    <Routes>
      <Route path="/cart" element={<Cart />} />
    </Routes>
  );
}
""",
    "src/Cart.tsx": """\
import { useState } from "react";
import { api } from "./api";

const LIMIT = 5;

export function Cart({
  items,
}: {
  items: string[];
}) {
  const [open] = useState(false); // by buy
  return <p>{items.slice(0, LIMIT)}</p>; // by buy
}
""",
    "src/Teas.ts": 'import teas from "../data/teas.json";\n\nexport function first() {\n'
    "  return teas[0]; // by look\n}\n",
    "src/api.ts": "export const api = connect();\n",
    "server.js": """\
import express from "express";

const app = express();
app.get("/teas", (request, response) => {
  response.json([]); // by look
});
""",
    "shop.css": "body { margin: 0 }\n.cart .total { color: red }\n.tea, #pay { color: green }\n",
}
READ = {
    "templates/cart.html": ("{{ total }}\n", "buy"),
    "templates/base.html": ("{% include 'banner.html' ignore missing %}\n", "start"),
    "unit/test_money.py": ("import shop.money\n", ""),
    "src/types.ts": ("export interface Tea {\n  name: string;\n}\n", "start"),
    "data/teas.json": ('["Sencha"]\n', "start"),
    "data/prices.json": ("[12]\n", "start"),
    "data/": (None, ""),
    "templates/": (None, ""),
    "unit/": (None, ""),
    "shop/": (None, "start"),
    "src/": (None, ""),
    "./": (None, "start"),
}


def bits(names):
    return sum(BITS[name] for name in names.split())


def measured(name, text):
    lines = {
        number: bits(found[1]) if (found := re.search(r"(?:#|//) by (.*)", line)) else 0
        for number, line in enumerate(text.split("\n"), 1)
    }
    found = bodies(name, text, Usage(lines=lines))
    functions = [Function(each.first, each.last, each.indent, each.who) for each in found]
    return MappedFile(loaded=31 if name.endswith(".py") else 30, functions=functions)


@pytest.fixture(scope="module")
def shop(module_app):
    tests = {f"tests/intent/{name}.yaml": "steps: [open: /]" for name in TOKENS}
    read = {name: text for name, (text, _) in READ.items() if text}
    module_app.commit({"intently.yaml": "{}", ".gitignore": ".intently"} | tests | FILES | read)
    tokens = {}
    for name, words in TOKENS.items():
        for key in map(token_key, words.split()):
            tokens[key] = tokens.get(key, 0) | BITS[name]
    Map(
        version=2,
        commit=module_app.git("rev-parse", "HEAD"),
        config="intently.yaml",
        tests=[MappedTest(file=x, seconds=4 - n, trusted=True) for n, x in enumerate(tests)],
        dependent=[],
        files={name: measured(name, text) for name, text in FILES.items()}
        | {name: MappedFile(loaded=bits(who), measured=False) for name, (_, who) in READ.items()},
        tokens=tokens,
    ).write(module_app.path / DEFAULT_MAP)
    return module_app


def selected(shop, *edits, **options):
    """An edit is a file with old and new text, or with text that is added at its end."""
    before = {}
    for file, *old, new in edits:
        path = shop.path / file
        text = path.read_text() if path.exists() else None
        before.setdefault(file, text)
        assert not old or text.count(old[0]) == 1
        shop.write({file: text.replace(old[0], new) if old else (text or "") + new})
    try:
        return set(shop.selected(**options))
    finally:
        shop.write(before)


VIEWS, MONEY, CART = "shop/views.py", "shop/money.py", "src/Cart.tsx"
IN_PAY = (VIEWS, "total([1])", "tax(total([1]))")
IMPORT_TAX = (VIEWS, "\npages = B", "from shop.taxes import tax\n\npages = B")
TAX = "RATE = 2\n\n\ndef tax(amount):\n    return amount * RATE\n"
ROUTE = '\n\n@pages.get("%s")\n@login_required\ndef more():\n    return 1\n'
IN_CART = (CART, "<p>", "<p><Badge />")
IMPORT_BADGE = (CART, '"./api";\n', '"./api";\nimport { Badge } from "./Badge";\n')
BADGE = "export function Badge() {\n  return <b />;\n}\n"
PAGE = '      <Route path="%s" element={<Cart />} />\n    </Routes>'

CASES = {
    "standard import": ([(VIEWS, "import json", "import csv\nimport json")], NONE),
    "library import in use": ([(VIEWS, "json\n", "json\nfrom vat import tax\n"), IN_PAY], {"buy"}),
    "library import for its effect": ([(VIEWS, "json\n", "json\nimport patches\n")], ALL),
    "import that hides a builtin": ([(VIEWS, "json\n", "json\nfrom numpy import max\n")], {"buy"}),
    "import from elsewhere": ([(VIEWS, "import json", "import ujson as json")], {"look"}),
    "import of every name": ([(VIEWS, "json\n", "json\nfrom os import *\n")], ALL),
    "imports in a new order": (
        [(VIEWS, "import json\n", ""), (VIEWS, "\npages = B", "import json\n\npages = B")],
        ALL,
    ),
    "new function in use": (
        [(MONEY, TAX), (VIEWS, "FEE, total", "FEE, tax, total"), IN_PAY],
        {"buy"},
    ),
    "new function not in use": ([(MONEY, TAX)], NONE),
    "new constant that calls code": ([(MONEY, "RATE = load()\n")], ALL),
    "new decorated function": ([(VIEWS, "@pages.before_request\ndef f():\n    pass\n")], ALL),
    "new default that calls code": ([(MONEY, "def f(a=load()):\n    pass\n")], ALL),
    "new subclass": ([(MONEY, "class Price(Model):\n    pass\n")], ALL),
    "second definition": ([(MONEY, "def total(prices):\n    return 0\n")], ALL),
    "new setting": ([("shop/settings.py", "APPEND_SLASH = False\n")], ALL),
    "changed setting": ([("shop/settings.py", "UTC", "CET")], ALL),
    "function that getattr can find": ([("shop/hooks.py", "def on_look():\n    pass\n")], ALL),
    "changed constant": ([(VIEWS, "= 10", "= 20")], {"look"}),
    "changed constant of another file": ([(MONEY, "= 2", "= 3")], {"refund"}),
    "changed parameters": ([(MONEY, "(prices):", "(prices, fee=0):")], {"buy"}),
    "removed function still imported": ([(MONEY, "def total", "def sum_up")], ALL),
    "comment": ([(MONEY, "FEE", "# In cents.\nFEE")], NONE),
    "syntax error": ([(MONEY, "def (\n")], ALL),
    "new module": ([("shop/taxes.py", TAX), IMPORT_TAX, IN_PAY], {"buy"}),
    "new module with an effect": ([("shop/taxes.py", TAX + "go()\n"), IMPORT_TAX, IN_PAY], ALL),
    "new module that nothing imports": ([("shop/plugin.py", TAX)], ALL),
    "new module that hides a library": ([("json.py", TAX), (MONEY, "import json\n")], ALL),
    "new route": ([(VIEWS, ROUTE % "/orders/<n>/invoice")], NONE),
    "new route that takes requests": ([(VIEWS, ROUTE % "/teas/green")], {"look"}),
    "new route for any address": ([(VIEWS, ROUTE % "/<path:rest>")], ALL),
    "moved route": ([(VIEWS, '"/pay"', '"/checkout"')], ALL),
    "Django route": (
        [("shop/urls.py", "\n]", '\n    path("orders/", views.order),\n]')],
        {"refund"},
    ),
    "Django route with an old name": (
        [("shop/urls.py", "\n]", '\n    path("x/", views.order, name="pay"),\n]')],
        ALL,
    ),
    "route with its method": ([(VIEWS, '@route("POST", "/orders")\ndef f(): ...\n')], {"refund"}),
    "route in a table": ([("shop/table.py", "}", '    "PUT /cart": cart,\n}')], {"buy"}),
    "other entry in a table": ([("shop/table.py", "}", '    "cart": cart,\n}')], ALL),
    "route in a list": ([("src/routes.ts", "]", '  { path: "/cart", component: C },\n]')], {"buy"}),
    "route with a label for a menu": (
        [("src/routes.ts", "]", '  { path: "/cart", component: C, label: "Cart" },\n]')],
        ALL,
    ),
    "Express route": ([("server.js", 'app.post("/cart/:id", (q, r) => r.end());\n')], {"buy"}),
    "Express middleware": ([("server.js", "app.use(guard);\n")], ALL),
    "request that looks like a route": ([("src/api.ts", 'api.post("/log", event);\n')], ALL),
    "page route": ([("src/App.tsx", "    </Routes>", PAGE % "/orders")], {"refund"}),
    "page route for any address": ([("src/App.tsx", "    </Routes>", PAGE % "*")], ALL),
    "component with typed props": ([(CART, "(false)", "(true)")], {"buy"}),
    "new prop": ([(CART, "  items,\n", "  items,\n  title,\n")], {"buy"}),
    "new type": ([(CART, "export type Size = 1 | 2;\n")], NONE),
    "bundled data": ([("data/teas.json", "Sencha", "Assam")], {"look"}),
    "data read at start-up": ([("data/prices.json", "12", "13")], ALL),
    "file of types": ([("src/types.ts", "string", "number")], NONE),
    "code in a file of types": ([("src/types.ts", "export const SIZE = 1;\n")], ALL),
    "private constant": ([(CART, "= 5", "= 6")], {"buy"}),
    "another name of a library": ([(CART, "{ useState }", "{ useMemo, useState }")], NONE),
    "polyfill": ([(CART, '"react";\n', '"react";\nimport "polyfill";\n')], ALL),
    "export for a framework": ([("src/App.tsx", "export const dynamic = true;\n")], ALL),
    "new component": ([("src/Badge.tsx", BADGE), IMPORT_BADGE, IN_CART], {"buy"}),
    "new component with styles": (
        [
            ("src/Badge.tsx", 'import "./badge.css";\n' + BADGE),
            ("src/badge.css", ".badge, .orders { color: red }"),
            IMPORT_BADGE,
            IN_CART,
        ],
        {"buy", "refund"},
    ),
    "changed rule": ([("shop.css", "red", "blue")], {"buy"}),
    "rule with two selectors": ([("shop.css", "green", "blue")], {"buy", "look"}),
    "rule for every page": ([("shop.css", "margin: 0", "margin: 1px")], ALL),
    "new rule": ([("shop.css", "@media print { table:not(.tea) { top: 0 } }")], {"buy", "refund"}),
    "rule that matches nothing": ([("shop.css", ".cart .tea { top: 0 }")], NONE),
    "rule by attribute": ([("shop.css", "[hidden] { top: 0 }")], ALL),
    "font": ([("shop.css", "@font-face { font-family: x }")], ALL),
    "rule left open": ([("shop.css", "margin: 0 }", "margin: 0")], ALL),
    "template": ([("templates/cart.html", "Hello")], {"buy"}),
    "template read at start-up": ([("templates/base.html", "Hello")], ALL),
    "new partial": (
        [("templates/row.html", "Row"), ("templates/cart.html", "{% include 'row.html' %}")],
        {"buy"},
    ),
    "new partial that was looked for": (
        [("templates/banner.html", "Hi"), ("templates/cart.html", "{% include 'banner.html' %}")],
        ALL,
    ),
    "new template that nothing names": ([("templates/404.html", "Gone")], ALL),
    "new template named by a unit test": (
        [("templates/404.html", "Gone"), ("unit/test_money.py", "open('404.html')\n")],
        ALL,
    ),
    "file that nothing reads": ([("unit/test_money.py", "assert True\n")], set()),
    "new unit test": ([("unit/test_tax.py", "assert True\n")], set()),
    "new settings of a tool": ([("src/middleware.ts", BADGE)], ALL),
}


@pytest.mark.parametrize(("edits", "expected"), CASES.values(), ids=CASES)
def test_what_a_change_selects(shop, edits, expected):
    assert selected(shop, *edits) == expected


def test_a_change_that_takes_too_many_look_ups_selects_all_who_load_the_file(shop, monkeypatch):
    monkeypatch.setattr("triage.selection.tree.MAX_LOOK_UPS", 1)
    assert selected(shop, (MONEY, TAX)) == ALL


def test_a_preview_may_use_a_file_that_the_measured_app_did_not(shop):
    edit = ("unit/test_money.py", "assert True\n")
    assert selected(shop, edit, deployed=True) == ALL


@given(st.data())
@settings(max_examples=60)
def test_an_outline_of_any_part_of_a_file_stays_within_its_text(data):
    name = data.draw(st.sampled_from([name for name in FILES if name != "shop.css"]))
    lines = [line for line in FILES[name].split("\n") if data.draw(st.integers(0, 9))]
    outline = outline_of(name, "\r\n".join(lines))
    assume(outline)
    assert outline.code <= {number for number, line in enumerate(lines, 1) if line.strip()}
    for each in [*outline.imports, *outline.definitions]:
        assert any(each.name in lines[number - 1] for number in each.lines) or not each.lines
