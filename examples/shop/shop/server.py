"""HTTP: routes to the API's handlers, and serves the files in web/."""

import json
import logging
from http.cookies import SimpleCookie
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from shop import accounts, cart, catalogue, invitations, orders, shipping
from shop.api import Refusal, Request

WEB = Path(__file__).parent.parent / "web"
ROUTES = {
    "GET /api/health": lambda request: {"ok": True},
    "GET /api/teas": catalogue.search,
    "GET /api/cart": cart.show,
    "GET /api/shipping": shipping.show,
    "POST /api/session": accounts.sign_in,
    "DELETE /api/session": accounts.sign_out,
    "GET /api/me": accounts.show,
    "POST /api/members": accounts.join,
    "POST /api/invitations": invitations.invite,
    "POST /api/invitations/accept": invitations.accept,
    "GET /api/orders": orders.history,
    "POST /api/orders": orders.place,
    "POST /api/orders/cancel": orders.cancel,
}


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        self.directory = str(WEB)
        file = Path(super().translate_path(path))
        return str(file if file.exists() else file.with_suffix(".html"))

    def do_GET(self) -> None:
        if self.path.startswith("/api/"):
            self.call_api()
        else:
            super().do_GET()

    def call_api(self) -> None:
        url = urlsplit(self.path)
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("session")
        session = cookie.value if cookie else ""
        try:
            handler = ROUTES.get(f"{self.command} {url.path}")
            if handler is None:
                raise Refusal(404, "There is no such call.")
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(dict(parse_qsl(url.query)), json.loads(sent or "{}"), session)
            answer = handler(request)
            self.send_json(200, answer, request.session if request.session != session else None)
        except Refusal as refusal:
            self.send_json(refusal.status, {"error": str(refusal)})
        except ConnectionError:
            pass  # the browser has left the page
        except Exception:
            logging.exception("%s %s failed", self.command, url.path)
            self.send_json(500, {"error": "Something went wrong on our side."})

    do_POST = do_DELETE = call_api

    def send_json(self, status: int, answer: object, session: str | None = None) -> None:
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if session is not None:
            self.send_header("Set-Cookie", f"session={session}; Path=/; HttpOnly; SameSite=Lax")
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        if self.path.startswith("/api/"):
            logging.info("%s %s %s", self.command, self.path, code)


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # a page asks for all its modules at once


def make_server(port: int) -> Server:
    return Server(("127.0.0.1", port), Handler)
