"""Which addresses outside a sandbox may be reached, and by whom."""

import asyncio
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit

import psutil

CONNECT_SECONDS = 20


class Zone(IntEnum):
    """How near to the service an address is."""

    PUBLIC = 0
    PRIVATE = 1
    THIS_MACHINE = 2
    SPECIAL = 3  # link-local, where clouds serve their credentials, and multicast


def zone_of(address: str) -> Zone:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    if ip.is_link_local or ip.is_multicast:
        return Zone.SPECIAL
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    if ip.is_loopback or ip.is_unspecified or str(ip) in own:
        return Zone.THIS_MACHINE
    return Zone.PUBLIC if ip.is_global and not ip.is_reserved else Zone.PRIVATE


def endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def is_localhost(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost" or host.endswith(".localhost")


@dataclass(frozen=True)
class Network:
    allowed: tuple[str, ...] = ()
    """The operator's `HOST` (ports 80 and 443) or `HOST:PORT` patterns."""
    app_url: str | None = None
    """A deployed app, which pages may reach."""
    app_zone: Zone = Zone.PUBLIC
    """The nearest that it may be."""

    def nearest(self, host: str, port: int) -> Zone | None:
        """The nearest zone in which this host may be reached, if it may be at all."""
        names = [f"{host}:{port}", *([host] if port in (80, 443) else [])]
        for pattern in self.allowed:
            if any(fnmatchcase(name, pattern.lower()) for name in names):
                # Whoever owns a name that a pattern matches also chooses its address.
                return Zone.PUBLIC if "*" in pattern else Zone.THIS_MACHINE
        if self.app_url and endpoint(self.app_url) == (host, port):
            return self.app_zone
        return None


async def resolve(host: str, port: int) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise OSError(f"{host!r} is not a host's name") from None
    return [str(entry[4][0]) for entry in found]


def within(addresses: Iterable[str], nearest: Zone) -> list[str]:
    return [address for address in addresses if zone_of(address) <= nearest]


async def connect_outside(host: str, port: int, nearest: Zone | None) -> socket.socket:
    """Connect to the very address that was judged, so a second look-up cannot change it."""
    addresses = [] if nearest is None else within(await resolve(host, port), nearest)
    error: OSError = PermissionError(
        f"{host}:{port} is outside the sandbox. The operator can add it to INTENTLY_ALLOW_HOSTS"
    )
    for address in addresses:
        try:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as attempt:
                attempt.setblocking(False)
                async with asyncio.timeout(CONNECT_SECONDS):
                    await asyncio.get_running_loop().sock_connect(attempt, (address, port))
                return attempt.dup()
        except OSError as failed:
            error = failed
    raise error
