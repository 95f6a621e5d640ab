"""Whether a request is the app's own, and whether it is a write."""

from urllib.parse import urlsplit

READ_METHODS = ("GET", "HEAD", "OPTIONS")
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_own(url: str, app_url: str) -> bool:
    """Whether `url` belongs to the app, whose API may be on another port or sub-domain."""
    return _site(url) == _site(app_url)


def is_write(method: str) -> bool:
    return method not in READ_METHODS


def _site(url: str) -> list[str]:
    host = urlsplit(url).hostname or ""
    return ["localhost"] if host in LOOPBACK else host.split(".")[-2:]
