"""Whether a request is the app's own, and whether it is a write."""

from functools import cache, lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

READ_METHODS = ("GET", "HEAD", "OPTIONS")


def is_own(url: str, app_url: str) -> bool:
    """Whether `url` belongs to the app, whose API may be on another port or sub-domain.

    That is what browsers call the same site, so two tenants of `vercel.app` are two apps.
    """
    return _same_site(_host(url), _host(app_url))


def is_write(method: str) -> bool:
    return method.upper() not in READ_METHODS


def _host(url: str) -> str:
    try:
        return (urlsplit(url.removeprefix("blob:")).hostname or "").rstrip(".")
    except ValueError:  # a page may give its scripts any address
        return ""


@lru_cache(maxsize=1024)
def _same_site(one: str, other: str) -> bool:
    if not one or not other:
        return False
    if one == other:
        return True
    if _is_local(one) or _is_local(other):
        return _is_local(one) and _is_local(other)
    if _is_address(one) or _is_address(other):
        return False
    site = _suffixes().privatesuffix(one)
    return site is not None and site == _suffixes().privatesuffix(other)


def _is_local(host: str) -> bool:
    if _is_address(host):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


@cache
def _suffixes() -> "PublicSuffixList":
    """Loaded on first use, since a run against a local app never needs it."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
