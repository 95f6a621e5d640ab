"""Runs tests in this process, on one real browser that all of a worker's tests share."""

import asyncio
import os
import threading
from contextlib import AsyncExitStack

import pytest

from runner.app.local import LocalHost
from runner.browser.launch import open_browsers
from runner.locking import write_locks
from runner.runner import Options, Runner
from runner.suite.loader import load_tests
from runner.suite.project import load_project

PRELUDE = """<!doctype html><meta charset="utf-8"><title>A page</title><script>
const say = (text) => { top.document.querySelector("output").textContent = text; };
const send = (method, path, body) => fetch(path, {method, body: JSON.stringify(body)});
</script><output></output>"""


@pytest.fixture(scope="session")
def browsers():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def wait(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result(timeout=240)

    stack = AsyncExitStack()
    yield wait(stack.enter_async_context(open_browsers("chromium"))), wait
    wait(stack.aclose())
    loop.call_soon_threadsafe(loop.stop)


class Player:
    def __init__(self, project, site, browsers):
        self.project, self.site = project, site
        self.browsers, self.wait = browsers
        self.settings = {"app": {"url": site.url, "disposable": True}}

    def page(self, html, path="/"):
        """The page gets an <output>, `say(text)` to fill it, and `send(method, path, body)`."""
        self.site.pages[path] = PRELUDE + html

    def steps(self, steps, name="story", head=""):
        """A test that opens `/`. Each step is the inside of a YAML flow mapping."""
        lines = [f"  - {{{step}}}" for step in ("open: /", *steps)]
        self.project.write(f"tests/intent/{name}.yaml", "\n".join([head, "steps:", *lines, ""]))

    def run_all(self, **options):
        self.project.settings(**self.settings)
        project = load_project(self.project.root)
        runner = Runner(
            project.settings, self.project.out, LocalHost(dict(os.environ)), self.browsers, None
        )
        suite = self.wait(runner.run(project, load_tests(project), Options(**options)))
        write_locks(project, suite.locks)
        self.result = runner.result(suite.tests)
        return suite.tests

    def run(self, **options):
        [test] = self.run_all(**options)
        return test

    def passes(self, html, *steps):
        self.page(html)
        self.steps(steps)
        test = self.run()
        assert test.status == "passed", test.failure
        return test

    def fails(self, html, *steps):
        """With a short deadline, so the failing step must not depend on anything late."""
        self.page(html)
        self.steps(steps)
        test = self.run(timeout=0.4)
        assert test.status == "failed"
        assert test.failure.step == len(steps) + 1, test.failure
        return test.failure


@pytest.fixture
def play(project, site, browsers):
    return Player(project, site, browsers)
