from flask import Blueprint, flash, redirect, render_template, request, session

from helpdesk.db import query

views = Blueprint("tickets", __name__, url_prefix="/tickets")
PAGE_SIZE = 20


def find(words):
    return query("select * from tickets where title like ? limit ?", f"%{words}%", PAGE_SIZE)


@views.get("/")
def index():
    return render_template("tickets/index.html", tickets=find(request.args.get("q", "")))


@views.route("/new", methods=["GET", "POST"])
def new():
    if request.method == "POST":
        title = request.form["title"]
        [row] = query(
            "insert into tickets values (null, ?, 'open', ?) returning id", title, session["user"]
        )
        flash("The ticket was opened")
        return redirect(f"/tickets/{row['id']}")
    return render_template("tickets/new.html")


@views.get("/<int:number>")
def show(number):
    [ticket] = query("select * from tickets where id = ?", number)
    comments = query("select * from comments where ticket = ?", number)
    return render_template("tickets/show.html", ticket=ticket, comments=comments)


@views.post("/<int:number>/comments")
def comment(number):
    query("insert into comments values (?, ?, ?)", number, session["user"], request.form["text"])
    return redirect(f"/tickets/{number}")
