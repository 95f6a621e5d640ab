"""Finds a trace, and serves it with the viewer that comes with Playwright.

`playwright show-trace` needs Playwright's own download of a browser with a window. The viewer
itself is a static site, which any browser can show.
"""

import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode, urlsplit

import playwright

from runner.errors import UserError
from runner.report.folder import RESULT, output_file, read_result
from runner.report.view import View

VIEWER = Path(playwright.__file__).parent / "driver/package/lib/vite/traceViewer"


def find_trace(given: Path | None, config: Path | None) -> Path:
    """The trace that was named, or that of the first test in an output folder's report."""
    if given and not given.is_dir():
        if not zipfile.is_zipfile(given):
            raise UserError(f"{given}: there is no trace here. A later run may have replaced it")
        return given
    out = output_file(given, RESULT, config).parent
    view = View(read_result(out, "Run the tests first"))
    # A passing test's trace must not be taken for that of a failure.
    tests = [test for test in view.tests if test.failure] or view.tests
    for test in tests:
        if test.attempt and test.attempt.trace:
            return find_trace(out / test.attempt.trace, config)
    raise UserError("the last run kept no trace. `intently run --trace` records one")


@contextmanager
def serve_trace(trace: Path, port: int) -> Iterator[str]:
    """Serve the viewer and one trace on this machine alone, and yield the address to open."""
    secret_path = f"/{secrets.token_urlsafe(16)}/trace.zip"  # other users share the loopback

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return (
                str(trace) if urlsplit(path).path == secret_path else super().translate_path(path)
            )

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=str(VIEWER)))
    except OSError as error:
        raise UserError(f"port {port}: {error.strerror}. Give another --port") from None
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        try:
            yield f"{origin}/index.html?{urlencode({'trace': origin + secret_path})}"
        finally:
            server.shutdown()
