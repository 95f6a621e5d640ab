"""Evidence. It came from a tested page, so it is served with no origin at all."""

from mimetypes import guess_type

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response, StreamingResponse

from ghapp.links import is_picture
from ghapp.service import Service
from ghapp.web.pages import HEADERS, Site

router = APIRouter()

SHOWN = ("text/html", "image/png", "image/jpeg", "image/webp", "application/json")
INERT = {
    **HEADERS,
    # `sandbox` takes away scripts, forms and our origin; the rest lets nothing load from outside.
    "Content-Security-Policy": "sandbox allow-downloads; default-src 'none'; "
    "style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
}


@router.get("/evidence/{token}/{file:path}")
async def picture(service: Site, token: str, file: str) -> Response:
    """A check's picture, by its signed link alone: GitHub fetches it with no cookie."""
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
