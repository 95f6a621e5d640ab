"""One-time codes from an authenticator app, as RFC 6238 defines them."""

import base64
import hmac
import time

from shop import db
from shop.api import Refusal


def check(member: int, given: str) -> None:
    """Refuse a member who has a second factor, unless `given` is its current or last code."""
    factor = db.first("select secret from second_factors where member = ?", member)
    if factor is None:
        return
    now = int(time.time()) // 30
    valid = [code(factor["secret"], period).encode() for period in (now, now - 1)]
    if not any(hmac.compare_digest(given.encode(), each) for each in valid):
        raise Refusal(401, "Enter the current code from your authenticator app.")


def code(secret: str, period: int) -> str:
    digest = hmac.digest(base64.b32decode(secret), period.to_bytes(8, "big"), "sha1")
    start = digest[-1] % 16
    return f"{int.from_bytes(digest[start : start + 4], 'big') % 2**31 % 10**6:06}"
