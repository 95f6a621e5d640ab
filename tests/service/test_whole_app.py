"""An app of several processes, with HTTPS, mail and a third party, inside the service's sandbox."""

from tests.service.harness import completed
from tests.service.test_events import open_pull

SETTINGS = """\
triage: {budget: 0}
app:
  build: openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost
    -keyout tls.pem -out tls.pem
  services:
    api:
      start: exec python3 -m http.server $PORT -b 127.0.0.1
  start: exec python3 app.py
  self_signed: true
"""
APP = """\
import http.server, os, smtplib, ssl
from urllib.request import urlopen

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = urlopen(f"http://localhost:{os.environ['API_PORT']}/greeting.txt").read()
        if self.path == "/order":
            body += urlopen(os.environ["INTENTLY_STUB_URL"] + "/price").read()
            with smtplib.SMTP("localhost", int(os.environ["INTENTLY_SMTP_PORT"])) as mail:
                mail.sendmail("shop@example.com", "ada@example.com", "Subject: Hi\\n\\nThank you")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)

server = http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("tls.pem")
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
TEST = """\
steps:
  - stub: GET /price
    body: twelve
  - open: /order
  - expect: The API and the third party have answered
    text: Hello twelve
  - mail: the receipt
    to: ada@example.com
  - expect: She is thanked
    text: Thank you
"""


def test_every_part_of_an_app_works_in_the_sandbox(served, new_repo):
    repo = new_repo({"intently.yaml": SETTINGS, "app.py": APP, "greeting.txt": "Hello "})
    open_pull(served, repo, {"tests/intent/order.yaml": TEST})
    output = completed(repo)["output"]
    assert output["title"] == "1 passed", output["summary"]
