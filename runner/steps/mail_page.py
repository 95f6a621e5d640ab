"""Turns a mail into a page that runs no script and loads nothing."""

import base64
import html
import re
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import MIMEPart
from email.parser import BytesHeaderParser
from typing import Any

HEADERS = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'"
    ),
    "referrer-policy": "no-referrer",
    "x-dns-prefetch-control": "off",
}
"""To serve the page with."""

_LINK = re.compile(r"""(https?://[^\s<>"]*[^\s<>"'.,;:!?)\]])""")
_UNGOVERNED = re.compile(r"<(?:meta|link|base)(?=[\s/>])", re.IGNORECASE)
"""Tags that can redirect the page or open a connection, whatever its content policy says."""
_MOST_USES = 20
"""Of one picture, each of which makes the page larger."""
_BAR = "font: 14px/1.5 sans-serif; color: #333; background: #f2f2f2; padding: 12px; margin: 0 0 1em"


def _parse_header(name: str, value: str) -> Any:
    """Parse a header, or take it for empty. Python's parser raises on some malformed ones."""
    try:
        return policy.default.header_factory(name, value)
    except (MessageError, ValueError, LookupError, AttributeError, TypeError):
        return policy.default.header_factory(name, "")


_LENIENT = policy.default.clone(header_factory=_parse_header)


def header(content: bytes, name: str) -> str:
    """A header's decoded text. It is empty if the mail lacks it or it cannot be read."""
    end = re.search(rb"\r?\n\r?\n", content)
    headers = BytesHeaderParser(policy=_LENIENT).parsebytes(content[: end and end.end()])
    return str(headers[name] or "")


def page_of(content: bytes) -> str:
    """The mail's HTML part, or else its text with the links made clickable, below its headers."""
    mail = message_from_bytes(content, policy=_LENIENT)
    facts = {name: header(content, name) for name in ("From", "To", "Cc", "Subject")}
    facts["Attached"] = ", ".join(filter(None, (part.get_filename() for part in mail.walk())))
    bar = "<br>".join(f"{name}: {html.escape(text)}" for name, text in facts.items() if text)
    title = html.escape(facts["Subject"])
    return f'<!doctype html><title>{title}</title><p style="{_BAR}">{bar}</p>{_body(mail)}'


def links_in(page: str) -> set[str]:
    return {html.unescape(link) for link in _LINK.findall(page)}


def _body(mail: MIMEPart) -> str:
    part = mail.get_body(("html", "plain"))
    if part is None:
        return ""
    if part.get_content_subtype() == "html":
        return _with_pictures(_UNGOVERNED.sub("<wbr", _text(part)), mail)
    pieces = [html.escape(piece) for piece in _LINK.split(_text(part))]
    pieces[1::2] = [f'<a href="{link}">{link}</a>' for link in pieces[1::2]]
    return f'<pre style="white-space: pre-wrap; overflow-wrap: anywhere">{"".join(pieces)}</pre>'


def _text(part: MIMEPart) -> str:
    try:
        return _bytes(part).decode(part.get_content_charset("utf-8"), errors="replace")
    except (LookupError, ValueError):  # no such character set
        return _bytes(part).decode(errors="replace")


def _bytes(part: MIMEPart) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _with_pictures(page: str, mail: MIMEPart) -> str:
    """Put in the pictures that the mail itself carries."""
    for part in mail.walk():
        if part.get_content_maintype() == "image" and (name := part["content-id"]):
            data = (
                f"data:{part.get_content_type()};base64,{base64.b64encode(_bytes(part)).decode()}"
            )
            reference = rf"cid:{re.escape(name.strip('<> '))}(?![\w.@-])"
            page = html.escape(data).join(re.split(reference, page, maxsplit=_MOST_USES))
    return page
