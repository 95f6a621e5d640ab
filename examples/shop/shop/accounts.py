"""Members and their sessions."""

import secrets

from shop import db, passwords, second_factor
from shop.api import Refusal, Request


def current(request: Request) -> db.Row | None:
    return db.first(
        "select id, name, email from members join sessions on member = id where token = ?",
        request.session,
    )


def require(request: Request) -> db.Row:
    member = current(request)
    if member is None:
        raise Refusal(401, "Please sign in first.")
    return member


def show(request: Request) -> db.Row:
    return {"member": current(request)}


def sign_in(request: Request) -> db.Row:
    member = db.first("select * from members where email = ?", request.body["email"].lower())
    if member is None or not passwords.matches(request.body["password"], member["password"]):
        raise Refusal(401, "Wrong email or password.")
    second_factor.check(member["id"], request.body.get("code", ""))
    request.session = secrets.token_urlsafe(24)
    db.write("insert into sessions values (?, ?)", request.session, member["id"])
    return show(request)


def sign_out(request: Request) -> db.Row:
    db.write("delete from sessions where token = ?", request.session)
    request.session = ""
    return show(request)


def join(request: Request) -> db.Row:
    email = request.body["email"].lower()
    if len(request.body["password"]) < 8:
        raise Refusal(422, "Choose a password of 8 characters or more.")
    if db.first("select id from members where email = ?", email):
        raise Refusal(409, "That email already has an account.")
    password = passwords.scramble(request.body["password"])
    db.write("insert into members values (null, ?, ?, ?)", email, request.body["name"], password)
    return sign_in(request)
