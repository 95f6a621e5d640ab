"""Templates and style rules are credited to tests, even where the server is not measured."""

import sys

import pytest

# It keeps each template in memory, and the footer on disk, where later starts find it.
SERVER = """\
import functools, http.server, os, pathlib, shutil

@functools.cache
def template(name):
    return pathlib.Path("templates", name).read_text()

def footer():
    if not os.path.exists("footer.compiled"):
        shutil.copy("templates/footer.html", "footer.compiled")
    return pathlib.Path("footer.compiled").read_text()

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path not in ("/", "/cart", "/teas", "/help"):
            return super().do_GET()
        body = template(f"{self.path[1:] or 'home'}.html")
        if self.path in ("/cart", "/teas"):
            body += template("price.html") + footer()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<link rel=stylesheet href=/shop.css>Shop {body}".encode())

http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
CART = """<form class=cart><input name=getAttribute></form><p>Cart</p>
<script>document.body.classList.add("busy"); document.body.classList.remove("busy")</script>"""
TEAS = """<div id=host></div>
<script>host.attachShadow({mode: "closed"}).innerHTML = "<b class=inside>Teas</b>"</script>"""
ALL = {"cart", "teas", "help"}


@pytest.fixture(scope="module")
def shop(module_app):
    templates = {"home": "Home", "cart": CART, "teas": TEAS, "help": "Help"}
    templates |= {"price": "Price", "footer": "Footer"}
    module_app.write(
        {f"templates/{name}.html": text for name, text in templates.items()}
        | {f"tests/intent/{name}.yaml": f"steps: [open: /{name}]" for name in ALL}
        | {
            "intently.yaml": f"app:\n  start: exec {sys.executable} server.py\n",
            "server.py": SERVER,
            "shop.css": ".cart { top: 1px }\n.busy { top: 2px }\n.inside { top: 3px }\n",
            "notes.txt": "Notes",
        }
    )
    assert "Any change to code will select 3 of the tests" in module_app.learn()
    return module_app


@pytest.mark.parametrize(
    ("file", "old", "expected"),
    [
        ("templates/help.html", "Help", {"help"}),
        ("templates/price.html", "Price", {"cart", "teas"}),
        ("templates/footer.html", "Footer", ALL),
        ("templates/home.html", "Home", ALL),
        ("shop.css", "1px", {"cart"}),
        ("shop.css", "2px", {"cart"}),
        ("shop.css", "3px", {"teas"}),
        ("server.py", "200", ALL),
        # Nothing was seen to read it, but part of this app is not measured.
        ("notes.txt", "Notes", ALL),
    ],
)
def test_what_an_edit_selects(shop, file, old, expected):
    assert shop.selected_by(file, old, "0") == expected


def test_the_map_holds_no_address_or_class_name(shop):
    text = (shop.path / ".intently/map.json").read_text()
    assert '"tokens":{"' in text
    assert "busy" not in text
