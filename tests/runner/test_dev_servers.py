"""Apps of several processes, and dev servers as they are."""

import asyncio
import socket
import subprocess
import sys

import pytest
from playwright.async_api import Error

import intently
from runner.app.certificate import accepting_certificate
from runner.app.lifecycle import AppDidNotStart, running
from runner.app.local import LocalHost
from runner.browser.launch import open_browsers
from runner.suite.settings import AppSettings
from tests.runner.test_app import SERVE, with_app

HTTPS = """
import http.server, os, ssl
server = http.server.ThreadingHTTPServer(
    ("127.0.0.1", int(os.environ["PORT"])), http.server.SimpleHTTPRequestHandler
)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""


def test_services_start_in_order_each_on_its_own_port_and_one_that_dies_is_named(tmp_path):
    fetch = "import sys, urllib.request as u; u.urlopen('http://localhost:' + sys.argv[1])"
    reach = f'{sys.executable} -c "{fetch}"'
    services = {
        "db": {"start": f"test -e seeded && echo $$ > pid && exec {SERVE}"},
        "api": {"start": f"{reach} $DB_PORT && echo $PORT > port && exec {SERVE}", "ready": "/"},
    }

    async def look(app):
        _, ports = await app.run("echo $(cat port) $API_PORT $APP_PORT $PORT", 60, {})
        assert await app.died() is None
        await app.run("kill -9 $(cat pid)", 60, {})
        await app.servers[0].process.wait()
        return ports.split(), await app.died()

    start = f"{reach} $API_PORT && exec {SERVE}"
    ports, death = with_app(tmp_path, look, reset="touch seeded", services=services, start=start)
    assert ports[0] == ports[1] != ports[2] == ports[3]
    assert death == "The app died: `app.services.db.start` was ended by signal 9"


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (
            {"services": {"api": {"start": "exit 3"}}},
            "`app.services.api.start` exited with status 3",
        ),
        (
            {"install": "touch a", "build": "test -e a && exit 4"},
            "`app.build` exited with status 4",
        ),
    ],
)
def test_the_command_that_kept_the_app_from_starting_is_named(tmp_path, settings, problem):
    with pytest.raises(AppDidNotStart, match=problem):
        with_app(tmp_path, None, start=SERVE, **settings)


def test_a_self_signed_certificate_is_accepted_for_its_app_alone(tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
    make += " -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "serve.py").write_text(HTTPS)
    start = f"exec {sys.executable} serve.py"
    with pytest.raises(AppDidNotStart, match=r"set `app\.self_signed: true`"):
        with_app(tmp_path, None, start=start)

    def app():
        settings = AppSettings(start=start, self_signed=True)
        return running(settings, tmp_path, LocalHost(), {}, install=False)

    async def visit():
        async with (
            open_browsers("chromium") as browsers,
            app() as one,
            app() as two,
            app() as other,
        ):
            browser = await browsers.get()
            async with accepting_certificate(browser, one), accepting_certificate(browser, two):
                page = await browser.new_page()
                for ours in (one, two):
                    assert (await page.goto(ours.url)).ok
                with pytest.raises(Error):
                    await page.goto(other.url)

    asyncio.run(visit())


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no ::1")
def test_an_app_that_listens_on_ipv6_alone_is_reached_by_pages_and_calls(project):
    project.settings(app={"start": f"{sys.executable} -m http.server $PORT -b ::1"})
    project.test("home", "steps: [open: /, call: GET /]")
    assert [test.failure for test in asyncio.run(intently.run(config=project.root)).tests] == [None]
