"""Asks whether an app answers, by the same way in as its pages."""

import asyncio
import socket
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from ssl import CERT_NONE, create_default_context
from urllib.parse import quote, urlsplit

from ghapp.sandbox.network import endpoint
from ghapp.sandbox.proxies import Dial


async def http_status(
    dial: Dial, url: str, headers: Mapping[str, str], seconds: float, self_signed: bool
) -> int | None:
    try:
        connected = await dial(*endpoint(url))
        connected.settimeout(seconds)
        return await asyncio.to_thread(_get, connected, url, headers, self_signed)
    except (OSError, HTTPException, ValueError):
        return None


def _get(connected: socket.socket, url: str, headers: Mapping[str, str], self_signed: bool) -> int:
    parts = urlsplit(url)
    if parts.scheme == "https":
        context = create_default_context()
        if self_signed:
            context.check_hostname, context.verify_mode = False, CERT_NONE
        connected = context.wrap_socket(connected, server_hostname=parts.hostname)
    with closing(HTTPConnection(*endpoint(url))) as connection:
        connection.sock = connected
        target = parts._replace(scheme="", netloc="", fragment="").geturl() or "/"
        host = parts.netloc.rpartition("@")[2]
        connection.request("GET", quote(target, "/?&=%:@,;+"), headers={"Host": host, **headers})
        return connection.getresponse().status
