"""A notebook whose page shows a note at once, without waiting for the server to keep it."""

import json
import os
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NOTES = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = Path("page.html").read_text()
        noise = f"Made at {time.time():.3f} for {uuid.uuid4().hex}"
        items = "".join(f"<li>{note}</li>" for note in NOTES)
        self.answer(page.replace("{noise}", noise).replace("{notes}", items))

    def do_POST(self):
        NOTES.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
        self.answer("Kept")

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
