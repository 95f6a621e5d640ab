"""Serves a run's evidence. It came from a tested page, so it gets no origin at all."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from mimetypes import guess_type
from urllib.parse import quote

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response, StreamingResponse

from ghapp.links import is_picture
from ghapp.service import Service
from ghapp.web.pages import HEADERS, Site
from runner.report.html import SCRIPT_HASH

router = APIRouter()

SHOWN = ("text/html", "image/png", "image/jpeg", "image/webp", "application/json")
INERT = {
    **HEADERS,
    # `sandbox` takes away forms and our origin. Only the report's own script may run, and nothing
    # loads from outside.
    "Content-Security-Policy": "sandbox allow-downloads allow-scripts; default-src 'none'; "
    f"script-src {SCRIPT_HASH}; "
    "style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
}


@dataclass(frozen=True)
class LinkedEvidence:
    """A run's files, as its page shows and links them. It mirrors `EmbeddedEvidence`."""

    address: str | None
    """Where they are served. None once they have expired."""
    read: Callable[[str], bytes | None]
    commit: str
    """The address of the commit's files on GitHub."""
    folder: str
    """Where the settings are in the repository."""

    def link(self, name: str) -> str | None:
        return self.address and f"{self.address}/{quote(name, errors='replace')}"

    download = link

    def picture(self, name: str, kind: str) -> str | None:
        return self.link(name)

    def text(self, name: str) -> str:
        return ((self.address and self.read(name)) or b"").decode(errors="replace")

    def source(self, file: str, line: int | None) -> str | None:
        path = posixpath.normpath(posixpath.join(self.folder, file))
        if path.startswith(("../", "/")):
            return None
        return f"{self.commit}/{quote(path, errors='replace')}" + (f"#L{line}" if line else "")


@router.get("/evidence/{token}/{file:path}")
async def picture(service: Site, token: str, file: str) -> Response:
    """Serve a check's picture by its signed link alone, since GitHub sends no cookie."""
    folder = service.signer.folder_of(token, file)
    if not folder or not is_picture(file):
        raise HTTPException(403, "This link has expired. The run's page has its evidence.")
    response = await stored_file(service, folder, file)
    response.headers["Cache-Control"] = "private, max-age=3600"
    return response


async def stored_file(service: Service, folder: str, file: str) -> Response:
    found = await service.storage.open(f"{folder}/{file}")
    if not found:
        raise HTTPException(404, "There is no such evidence, or it is no longer kept.")
    kind = guess_type(file)[0]
    headers = INERT if kind in SHOWN else {**INERT, "Content-Disposition": "attachment"}
    chunks = (memoryview(chunk) async for chunk in found.stream())
    media = kind if kind in SHOWN else "application/octet-stream"
    return StreamingResponse(chunks, media_type=media, headers=headers)
