"""Puts the routes together."""

import time

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ghapp.service import Service
from ghapp.web import evidence, history, signin, webhook
from ghapp.web.metrics import Metrics
from ghapp.web.pages import API, page


def new_app() -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount(
        "/static", StaticFiles(packages=[("ghapp.web", "static"), ("runner.report", "static")])
    )
    app.add_exception_handler(HTTPException, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    return app


def service_app(service: Service) -> FastAPI:
    app, metrics = new_app(), Metrics(service)
    app.state.service = service
    for router in (webhook.router, signin.router, evidence.router, history.router):
        app.include_router(router)
    app.include_router(history.router, prefix=API)
    app.add_exception_handler(signin.SignInNeeded, signin.ask_to_sign_in)
    app.add_middleware(_time_webhooks, metrics)

    @app.get("/healthz")
    def health() -> dict[str, str]:
        try:
            with service.database() as session:
                session.execute(select(1))
        except SQLAlchemyError:
            raise HTTPException(503, "The database does not answer.") from None
        return {"status": "ok"}

    @app.get("/metrics")
    def measures() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return page(request, "error", error.status_code, error=error.detail)
    return page(request, "error", 400, error="A part of this address is not valid.")


def _time_webhooks(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    async def timed(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                metrics.webhooks.labels(message["status"]).observe(time.monotonic() - started)
            await send(message)

        await app(scope, receive, observe if scope.get("path") == "/webhook" else send)

    return timed
