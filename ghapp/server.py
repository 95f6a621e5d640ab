"""The two long-running processes, and their logs. `serve` is a worker that also answers HTTP."""

import asyncio
import json
import logging
import secrets
import signal
import socket
import threading
from datetime import UTC, datetime
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from ghapp.config import REQUIRED, Config, load_config
from ghapp.jobs.worker import working
from ghapp.sandbox.host import try_sandbox
from ghapp.service import Service
from ghapp.trial_merge import git_can_merge
from ghapp.web import setup
from ghapp.web.app import service_app
from runner.errors import UserError

log = logging.getLogger(__name__)

_RECORD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _RECORD_FIELDS},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Libraries stay at warnings: below that they log whole URLs, some of which are secrets.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("ghapp").setLevel(logging.INFO)
    logging.getLogger("dbos").handlers = [logging.NullHandler()]  # or it adds its own


def serve(host: str, port: int, settings: Path | None) -> None:
    stopping = _stop_on_signals()
    service = prepare(load_config(settings), may_lack_app=True)
    with _listen(host, port) as listener:
        address = f"http://{host}:{listener.getsockname()[1]}"
        if service.config.missing:
            _set_up(service.config, listener, address, stopping)
            service = Service(load_config(settings))
        if not stopping.is_set():
            with working(service):
                log.info("listening", extra={"address": address})
                app = service_app(service)
                app.include_router(setup.router)
                _server(app).run([listener.dup()])


def work(settings: Path | None) -> None:
    stopping = _stop_on_signals()
    with working(prepare(load_config(settings))):
        stopping.wait()


def prepare(config: Config, may_lack_app: bool = False) -> Service:
    """Open the service, and fail at once on whatever would fail every job."""
    log_as_json()
    if not (may_lack_app and len(config.missing) == len(REQUIRED)):
        config.require_app()
    if not git_can_merge():
        raise UserError("The service needs git 2.38 or later, to merge a pull request and its base")
    if config.sandbox == "off":
        log.warning("the sandbox is off: whoever can push can read the App's key")
    elif config.jobs:
        asyncio.run(try_sandbox())
    service = Service(config)
    service.storage.try_out()
    return service


def _set_up(config: Config, listener: socket.socket, address: str, stop: threading.Event) -> None:
    def done() -> None:
        server.should_exit = True

    token = secrets.token_urlsafe(24)
    server = _server(setup.setup_app(config, token, done))
    link = f"{config.url or address}/setup?state={token}"
    log.warning("there is no GitHub App yet: open the link to create one", extra={"link": link})
    if not stop.is_set():
        server.run([listener.dup()])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _server(app: FastAPI) -> uvicorn.Server:
    # No access log: the address of a piece of evidence is its key.
    options = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    return uvicorn.Server(options)


def _stop_on_signals() -> threading.Event:
    """Return an event that a signal sets. uvicorn passes signals on once it has stopped."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping
