"""Signing up by mail: a member invites a friend, whose link works once."""

import os
import secrets
import smtplib
from email.message import EmailMessage

from shop import accounts, db
from shop.api import Refusal, Request


def invite(request: Request) -> db.Row:
    member, email = accounts.require(request), request.body["email"].lower()
    token = secrets.token_hex(16)
    db.write("insert into invitations values (?, ?)", token, email)
    link = f"{os.environ['SHOP_URL']}/accept?token={token}"
    message = EmailMessage()
    message["From"], message["To"] = "Steep <hello@steep.example>", email
    message["Subject"] = f"{member['name']} invites you to Steep"
    message.set_content(f"Join the shop at {link}")
    message.add_alternative(f'<p><a href="{link}">Accept the invitation</a></p>', subtype="html")
    with smtplib.SMTP("localhost", int(os.environ.get("SMTP_PORT", "25")), timeout=3) as server:
        server.send_message(message)
    return {"email": email}


def accept(request: Request) -> db.Row:
    invitation = db.first("select * from invitations where token = ?", request.body["token"])
    if invitation is None:
        raise Refusal(410, "This invitation has been used.")
    request.body["email"] = invitation["email"]
    joined = accounts.join(request)
    db.write("delete from invitations where token = ?", invitation["token"])
    return joined
