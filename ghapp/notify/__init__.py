"""Telling a team's chat of failures, recoveries and the week. A failure here is only reported."""

from ghapp.notify.chat import Chat, Delivery, send_digest, send_news
from ghapp.notify.digest import PERIODS, digest
from ghapp.notify.message import Link, Message
from ghapp.notify.news import NoResult, Notification, Threads
from ghapp.notify.record import Record

__all__ = [
    "PERIODS",
    "Chat",
    "Delivery",
    "Link",
    "Message",
    "NoResult",
    "Notification",
    "Record",
    "Threads",
    "digest",
    "send_digest",
    "send_news",
]
