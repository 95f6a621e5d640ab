"""What every page shares: the service, templates, and headers that keep it inert."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.encoders import jsonable_encoder
from fastapi.responses import HTMLResponse, JSONResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from ghapp.service import Service
from ghapp.web import charts
from runner.report.html import with_code
from runner.report.plain_text import duration
from runner.report.view import standing

API = "/api/v1"
HEADERS = {
    # No page of ours has a script, so none that slips into one can run.
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _moment(at: datetime) -> str:
    return f"{at.day} {at:%b %Y, %H:%M}"


_templates = Environment(
    loader=PackageLoader("ghapp.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "moment": _moment,
    "duration": duration,
    "prose": with_code,
    "standing": standing,
    "bars": charts.bars,
}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Site = Annotated[Service, Depends(_service)]


def wants_json(request: Request) -> bool:
    return request.url.path.startswith((API, "/webhook", "/healthz"))


def page(request: Request, template: str, status: int = 200, /, **data: Any) -> Response:
    """The data as a page or, below /api/v1, as it is."""
    if wants_json(request):
        return JSONResponse(jsonable_encoder(data), status, HEADERS)
    visitor = getattr(request.state, "visitor", None)
    html = _templates.get_template(f"{template}.html").render(
        data, request=request, login=visitor and visitor.login, api=API, tab=template
    )
    return HTMLResponse(html, status, HEADERS)
