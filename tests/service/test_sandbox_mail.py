"""The mail server and the stub server are on the `localhost` of a sandbox, which has no network."""

import asyncio

from ghapp.sandbox.host import SandboxHost
from runner.runner import open_runner
from runner.suite.loader import load_tests
from runner.suite.project import load_project

SEND = """
    import os, smtplib, urllib.request

    answer = urllib.request.urlopen(os.environ["INTENTLY_STUB_URL"] + "/code").read()
    server = smtplib.SMTP("localhost", int(os.environ["INTENTLY_SMTP_PORT"]), "app")
    server.sendmail("app@example.com", "ada@example.com", b"Subject: Hi\\r\\n\\r\\n" + answer)
"""
TEST = """
    steps:
      - {stub: GET /code, body: Your code is 42}
      - run: python3 send.py
      - {mail: the code, to: ada@example.com}
      - {expect: It was passed on, text: Your code is 42}
"""


def test_a_sandboxed_app_reaches_both(project, tmp_path_factory):
    project.settings(app={"start": "exec python3 -m http.server $PORT --bind 127.0.0.1"})
    project.write("send.py", SEND)
    project.test("code", TEST)
    loaded, host = load_project(project.root), SandboxHost(tmp_path_factory.mktemp("scratch"))

    async def run():
        async with open_runner(loaded.settings, project.out, host) as runner:
            return await runner.run(loaded, load_tests(loaded))

    [test] = asyncio.run(run()).tests
    assert test.status == "passed", test.failure
