import json

from flask import Blueprint, render_template

from helpdesk.db import query
from helpdesk.language import HERE

views = Blueprint("pages", __name__)


@views.get("/health")
def health():
    return "ok"


@views.get("/")
def home():
    return render_template("home.html")


@views.get("/help")
def questions():
    questions = json.loads((HERE / "data/questions.json").read_text("utf-8"))
    return render_template("help.html", questions=questions)


@views.get("/reports")
def reports():
    counts = query("select status, count(*) as count from tickets group by status")
    return render_template("reports.html", counts=counts)
