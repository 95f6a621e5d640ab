"""The pages of the list of chores."""

import json
from pathlib import Path
from string import Template

WORDS = json.loads(Path("en.json").read_text())
CHORES = {"1": "Dishes", "2": "Laundry", "3": "Windows"}
PASSWORD = "soap-and-water"


def render(page, **values):
    return Template(Path(f"pages/{page}.html").read_text()).safe_substitute(WORDS, **values)


def chores(form, notice=""):
    rows = "".join(render("row", id=id, name=name) for id, name in CHORES.items())
    count = WORDS["count"].format(n=len(CHORES))
    return render("list", rows=rows, count=count, notice=notice)


def add(form):
    CHORES["9"] = form["name"]
    return chores(form, WORDS["added"].format(day=form["day"]))


def remove(form):
    del CHORES[form["id"]]
    return chores(form, WORDS["removed"])


def enter(form):
    return render("account") if form.get("password") == PASSWORD else render("door")


ROUTES = {
    "GET /": chores,
    "GET /new": lambda form: render("new"),
    "POST /add": add,
    "POST /remove": remove,
    "GET /door": lambda form: render("door"),
    "POST /enter": enter,
    "GET /leave": lambda form: render("leave"),
    "POST /left": lambda form: "<p>See you soon</p>",
}
