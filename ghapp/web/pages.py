"""What every page shares: the service, templates, and headers that keep it inert."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic_core import to_jsonable_python

from ghapp.service import Service
from ghapp.web import charts
from runner.evidence.redact import well_formed
from runner.report.html import templates

API = "/api/v1"
HEADERS = {
    # No page of the history has a script, so none that slips into one can run.
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _percent(share: float) -> str:
    """Such as "14%". A share that is not zero never reads as 0%."""
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


_templates = templates("ghapp.web")
_templates.filters["percent"] = _percent
_templates.globals["charts"] = charts


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Site = Annotated[Service, Depends(_service)]


def wants_json(request: Request) -> bool:
    return request.url.path.startswith((API, "/webhook", "/healthz"))


def page(request: Request, template: str, status: int = 200, /, **data: Any) -> Response:
    """Answer with the data in a template or, below /api/v1, as JSON."""
    if wants_json(request):
        return JSONResponse(to_jsonable_python(data), status, HEADERS)
    visitor = getattr(request.state, "visitor", None)
    html = _templates.get_template(f"{template}.html").render(
        data, request=request, login=visitor and visitor.login, api=API, tab=template
    )
    return HTMLResponse(well_formed(html), status, HEADERS)
