"""A stranger's commands and pages, against files and loopback servers that the tests set up."""

import asyncio
import functools
import http.server
import os
import shutil
import threading
import zipfile
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.async_api import Error, async_playwright

from ghapp.sandbox.box import APPARMOR_PROFILE
from ghapp.sandbox.browser import sandboxed_browser
from ghapp.sandbox.host import SandboxHost, try_sandbox
from ghapp.sandbox.limits import Limits
from ghapp.sandbox.mounts import View
from ghapp.sandbox.network import Network, Zone, endpoint, zone_of
from runner.browser.launch import browser_executable
from runner.errors import UserError
from tests.service.harness import PATIENCE
from tests.support.processes import descendants, has_ended

SERVE = "exec python3 -m http.server $PORT --bind 127.0.0.1"
FETCH = "python3 -c \"import urllib.request as u; print(u.urlopen('{}').read())\""


def in_a_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), PATIENCE))

    return run


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "checkout"
    (root / "tests/intent").mkdir(parents=True)
    (root / "intently.yaml").write_text("version: 1\n")
    (root / "tests/intent/a.yaml").write_text("steps: [{open: /}]\n")
    (root / "index.html").write_text("<h1>Inside</h1>")
    return root


@pytest.fixture
def host(tmp_path):
    return SandboxHost(tmp_path, variables={"GREETING": "hello"})


@pytest.fixture
def neighbour():
    """Starts servers on this machine's loopback that remember being asked."""
    servers = []

    def start():
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                self.send_response(200)
                self.end_headers()
                self.wfile.write(b"Outside")

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


async def shell(host, checkout, command, **options):
    log = host.scratch / "log"
    log.write_text("")
    async with host.box(checkout) as box:
        code = await (await box.spawn(command, log, {}, **options)).wait()
    return code, log.read_text()


async def ready(box):
    url = f"http://127.0.0.1:{box.port}/"
    while await box.status(url, {}) is None:
        await asyncio.sleep(0.05)
    return url


@in_a_loop
async def test_commands_get_the_repositorys_variables_and_none_of_ours(host, checkout, monkeypatch):
    monkeypatch.setenv("INTENTLY_PRIVATE_KEY", "the-apps-key")
    code, said = await shell(host, checkout, "env; cat /proc/*/environ; pwd; exit 3")
    assert code == 3
    assert "GREETING=hello" in said and f"\n{checkout}\n" in said.replace("\0", "\n")
    assert "the-apps-key" not in said


@in_a_loop
async def test_other_files_do_not_exist_even_below_a_tool(host, checkout, tmp_path):
    tool = tmp_path / "tool"
    files = [tmp_path / "other-checkout/code", tool / "key.pem", tool / "home/intently.db"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("confidential")
    (tool / "readme").write_text("a tool")
    host = replace(host, view=View(tools=(tool,), hidden=(tool / "key.pem", tool / "home")))
    paths = " ".join(map(str, [*files, tool / "readme"]))
    _, said = await shell(host, checkout, f"cat {paths}; touch {tool}/new")
    assert "a tool" in said and "confidential" not in said
    assert not (tool / "new").exists()


@in_a_loop
async def test_commands_can_change_the_checkout_but_not_its_tests(host, checkout):
    await shell(host, checkout, "echo x > built; rm -r tests/intent; mv tests t; echo >tests/*/a*")
    assert (checkout / "built").exists()
    assert (checkout / "tests/intent/a.yaml").read_text() == "steps: [{open: /}]\n"


@in_a_loop
async def test_a_tests_folder_that_is_a_link_is_not_mounted(host, checkout, tmp_path):
    shutil.move(checkout / "tests/intent", tmp_path / "elsewhere")
    (checkout / "tests/intent").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="link"):
        await shell(host, checkout, "true")


@in_a_loop
async def test_a_monorepos_other_folders_are_shown(host, checkout):
    (checkout / "apps/web").mkdir(parents=True)
    host = replace(host, config=Path("apps/web/intently.yaml"))
    assert await shell(host, checkout / "apps/web", "cat ../../index.html") == (
        0,
        "<h1>Inside</h1>",
    )


@in_a_loop
async def test_the_home_lasts_for_a_checkout_and_the_data_for_a_box(host, checkout):
    await shell(host, checkout, "touch ~/installed $INTENTLY_DATA/row")
    assert await shell(host, checkout, "ls ~; ls $INTENTLY_DATA") == (0, "installed\n")


@pytest.mark.parametrize("online", [False, True])
@in_a_loop
async def test_no_command_reaches_the_hosts_ports(host, checkout, neighbour, online):
    server = neighbour()
    direct, by_proxy = FETCH.format(server.url), "no_proxy= NO_PROXY= " + FETCH.format(server.url)
    code, said = await shell(host, checkout, f"{direct} || {by_proxy}", online=online)
    assert code != 0 and server.asked == []
    assert ("can add it to INTENTLY_ALLOW_HOSTS" in said) == online


@in_a_loop
async def test_commands_reach_what_the_operator_allows(host, checkout, neighbour):
    mirror = neighbour()
    host = replace(host, network=Network(allowed=(f"127.0.0.1:{mirror.server_port}",)))
    tunnel = (
        'python3 -c "import http.client as h, os; '
        "c = h.HTTPConnection(os.environ['https_proxy'][7:]); "
        f"c.set_tunnel('127.0.0.1', {mirror.server_port}); c.request('GET', '/tunnel'); "
        'print(c.getresponse().read())"'
    )
    plain = "no_proxy= NO_PROXY= " + FETCH.format(mirror.url + "/plain?a=1")
    assert await shell(host, checkout, f"{plain} && {tunnel}") == (0, "b'Outside'\n" * 2)
    assert mirror.asked == ["/plain?a=1", "/tunnel"]


@in_a_loop
async def test_pages_reach_their_app_and_the_preview_and_nothing_else(host, checkout, neighbour):
    preview, other = neighbour(), neighbour()
    host = replace(host, network=Network(app_url=preview.url, app_zone=Zone.THIS_MACHINE))
    async with host.box(checkout) as box, async_playwright() as playwright:
        await box.spawn(SERVE, host.scratch / "log", {})
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = await playwright.chromium.launch(executable_path=program)
        context = await browser.new_context(proxy={"server": box.proxy, "bypass": "<-loopback>"})
        page = await context.new_page()
        await page.goto(await ready(box))
        assert await page.inner_text("h1") == "Inside"
        with pytest.raises(Error, match="Failed to fetch"):
            await page.evaluate("url => fetch(url, {mode: 'no-cors'})", other.url)
        with pytest.raises(Error):
            await context.request.get(other.url)
        assert await (await context.request.get(preview.url)).text() == "Outside"
        await page.goto(preview.url)
        assert await page.inner_text("body") == "Outside"
    assert other.asked == []


@in_a_loop
async def test_the_browser_has_its_runs_files_and_proxy_and_nothing_else(
    tmp_path, neighbour, monkeypatch
):
    scratch, key, other = tmp_path / ("a long name " * 10), tmp_path / "key.txt", neighbour()
    (checkout := scratch / "checkout").mkdir(parents=True)
    (checkout / "index.html").write_text("<input type=file><a href=note.txt download>Save</a>")
    (checkout / "note.txt").write_text("a note")
    key.write_text("confidential")
    monkeypatch.setenv("TMPDIR", str(scratch))
    host = SandboxHost(scratch)
    async with (
        sandboxed_browser(host, await browser_executable("chromium")) as program,
        host.box(checkout) as box,
        async_playwright() as playwright,
    ):
        await box.spawn(SERVE, scratch / "log", {})
        await (await playwright.chromium.launch(executable_path=program)).close()
        browser = await playwright.chromium.launch(executable_path=program)  # as after a crash
        context = await browser.new_context(proxy={"server": box.proxy, "bypass": "<-loopback>"})
        await context.tracing.start(screenshots=True, snapshots=True)
        page = await context.new_page()
        await page.goto(url := await ready(box))
        await page.set_input_files("input", checkout / "note.txt")
        assert await page.evaluate("document.querySelector('input').files[0].text()") == "a note"
        async with page.expect_download() as saving:
            await page.click("a")
        assert (await (await saving.value).path()).read_text() == "a note"
        assert await (await context.request.get(f"{url}note.txt")).text() == "a note"
        await context.tracing.stop(path=scratch / "trace.zip")
        assert "trace.trace" in zipfile.ZipFile(scratch / "trace.zip").namelist()

        with pytest.raises(Error, match="ERR_FILE_NOT_FOUND"):
            await (await browser.new_page()).goto(key.as_uri())
        with pytest.raises(Error, match=r"ERR_CONNECTION_REFUSED|ERR_INTERNET_DISCONNECTED"):
            await (await browser.new_page()).goto(other.url)  # with no proxy
        await browser.close()
    assert other.asked == []


@in_a_loop
async def test_the_proxy_for_pages_answers_only_our_own_user(host, checkout, monkeypatch):
    async def greet(proxy):
        reader, writer = await asyncio.open_connection(*endpoint(proxy))
        with closing(writer), suppress(ConnectionResetError):
            writer.write(b"\x05\x01\x00")
            return await reader.read(2)

    async with host.box(checkout) as box:
        assert await greet(box.proxy) == b"\x05\x00"
        another = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: another)
        assert not await greet(box.proxy)


@in_a_loop
async def test_a_preview_may_not_be_nearer_than_github_is(host, checkout, neighbour):
    server = neighbour()
    async with replace(host, network=Network(app_url=server.url)).box(checkout) as box:
        assert await box.status(server.url, {}) is None
    assert server.asked == []


@in_a_loop
async def test_two_boxes_do_not_share_a_network(host, checkout):
    async with host.box(checkout) as first, host.box(checkout) as second:
        await first.spawn(SERVE, host.scratch / "log", {})
        assert await second.status(await ready(first), {}) is None


@in_a_loop
async def test_stopping_a_command_ends_its_daemons_and_lets_them_finish(host, checkout):
    daemon = "setsid sh -c 'trap \"echo saved; exit\" TERM; sleep 600 & wait' & sleep 600"
    log = host.scratch / "log"
    async with host.box(checkout) as box:
        process = await box.spawn(daemon, log, {})
        while len(descendants(running=["sleep", "600"])) < 2:
            await asyncio.sleep(0.02)
        await process.stop()
        assert log.read_text() == "saved\n"
        assert descendants(running=["sleep", "600"]) == []


@in_a_loop
async def test_nothing_outlives_its_box(host, checkout):
    async with host.box(checkout) as box:
        await (await box.spawn("env -i setsid sleep 600 &", host.scratch / "log", {})).wait()
        while not (left := descendants(running=["sleep", "600"])):
            await asyncio.sleep(0.02)
    assert all(map(has_ended, left))


@pytest.mark.parametrize(
    ("limits", "command", "words"),
    [
        (Limits(memory_mb=60), "python3 -c \"a = b'x' * 99_000_000; input()\" <>/tmp/f", "memory"),
        (Limits(disk_mb=1), "head -c 3000000 /dev/urandom > big; sleep 600", "1 MB of disk"),
        (Limits(processes=5), "for n in 1 2 3 4 5 6; do sleep 600 & done; wait", "5 processes"),
    ],
)
@in_a_loop
async def test_a_command_over_a_limit_is_stopped_and_told(host, checkout, limits, command, words):
    code, said = await shell(replace(host, limits=limits), checkout, f"mkfifo /tmp/f; {command}")
    assert code != 0 and "over the limit" in said and words in said


@in_a_loop
async def test_output_past_the_limit_is_dropped(host, checkout):
    host = replace(host, limits=Limits(output_bytes=1000))
    code, said = await shell(host, checkout, "yes | head -c 1000000")
    assert code == 0
    assert said == "y\n" * 500 + "\nintently: output past 1,000 bytes is dropped\n"


@in_a_loop
async def test_the_sandboxs_user_has_a_name_and_a_home(host, checkout):
    command = 'id -un; id -gn; test "$(getent passwd $USER | cut -d: -f6)" = "$HOME"'
    assert await shell(host, checkout, command) == (0, "intently\nintently\n")


@in_a_loop
async def test_ubuntus_restriction_is_answered_with_our_profile(monkeypatch, tmp_path):
    (program := tmp_path / "bwrap").write_text("#!/bin/sh\necho uid map: denied >&2; exit 1")
    program.chmod(0o700)
    (restriction := tmp_path / "restricted").write_text("1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("ghapp.sandbox.box.APPARMOR_RESTRICTION", restriction)
    with pytest.raises(UserError, match=r"uid map: denied.*intently\.apparmor") as refusal:
        await try_sandbox()
    assert "SANDBOX=off" not in str(refusal.value)
    assert "profile intently " in APPARMOR_PROFILE.read_text()


@in_a_loop
async def test_a_missing_bubblewrap_is_explained(monkeypatch, tmp_path):
    await try_sandbox()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"install bubblewrap.*INTENTLY_SANDBOX=off"):
        await try_sandbox()


@given(
    st.one_of(
        st.ip_addresses(network=network)
        for network in ("127.0.0.0/8", "10.0.0.0/8", "169.254.0.0/16", "100.64.0.0/10", "0.0.0.0/8")
    ),
    st.sampled_from(["{}", "::ffff:{}", "64:ff9b::{}"]),
)
def test_no_spelling_of_a_near_address_counts_as_public(address, spelling):
    assert zone_of(spelling.format(address)) > Zone.PUBLIC


def test_an_allowed_name_is_exact_and_a_pattern_stays_public():
    network = Network(allowed=("Mirror.example", "*.cdn.example", "db.example:5432"))
    assert network.nearest("mirror.example", 443) == Zone.THIS_MACHINE
    assert network.nearest("a.cdn.example", 443) == Zone.PUBLIC
    assert network.nearest("db.example", 5432) == Zone.THIS_MACHINE
    assert network.nearest("mirror.example", 22) is None
    assert network.nearest("mirror.example.org", 443) is None
