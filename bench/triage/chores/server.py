"""Serves the list of chores."""

import os
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from views import ROUTES


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        view = ROUTES.get(f"{self.command} {path}")
        try:
            status, page = (200, view(dict(parse_qsl(body or query)))) if view else (404, "Gone")
        except Exception:
            traceback.print_exc()
            status, page = 500, "Oops"
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"<!doctype html><title>Chores</title>{page}".encode())

    do_POST = do_GET

    def log_message(self, *args):
        pass


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
