"""Telling a team's chat of failures, recoveries and the week. A failure here is only reported."""

from ghapp.notify.channel import Link, Message
from ghapp.notify.chat import Chat, Delivery, send_digest, send_news
from ghapp.notify.digest import PERIODS, Record, digest
from ghapp.notify.threads import NoResult, Notification, Threads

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
