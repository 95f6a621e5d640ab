from flask import Blueprint, flash, redirect, render_template, request, session

from helpdesk.db import query

views = Blueprint("accounts", __name__)


@views.route("/login", methods=["GET", "POST"])
def login():
    if request.method == "POST":
        name, password = request.form["name"], request.form["password"]
        if query("select 1 from users where name = ? and password = ?", name, password):
            session["user"] = name
            return redirect("/")
        flash("Wrong name or password")
    return render_template("login.html")


@views.route("/profile", methods=["GET", "POST"])
def profile():
    if request.method == "POST":
        session["language"] = request.form["language"]
        return redirect("/profile")
    return render_template("profile.html")
