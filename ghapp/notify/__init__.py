"""Tells a team's chat of failures and recoveries, and sends the digest.

`threads` and `digest` decide what to say, as a `Message`. `chat` sends it through `slack` or
`feishu`. A message that cannot be sent is reported, and never changes a check's conclusion.
"""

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
