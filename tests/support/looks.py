"""Checks one expectation on many pages in one tab, with a single look at each."""

import os
from contextlib import AsyncExitStack

from runner.app.local import LocalHost
from runner.runner import Options, Runner
from runner.steps.attempt import begin
from runner.steps.context import AttemptPlan
from runner.steps.expectations import first_unmet
from runner.suite.loader import load_tests
from runner.suite.project import load_project


def verdicts(play, pages, keys):
    """For each named page, the message with which the keys fail there, or None if they hold."""
    play.steps([f"expect: x, {keys}"])
    play.project.settings(**play.settings)
    project = load_project(play.project.root)
    [test] = load_tests(project)
    host = LocalHost(dict(os.environ))
    runner = Runner(project.settings, play.project.out, host, play.browsers, None)

    async def visit():
        found = {}
        async with runner.start(project, [test], Options()) as context, AsyncExitStack() as stack:
            session = await begin(stack, context, test, AttemptPlan("walk"))
            for name, html in pages.items():
                play.page(html)
                await session.page.goto(play.site.url)
                problem = await first_unmet(session, test.script.steps[-1])
                found[name] = problem and problem.failure.message
        return found

    return play.wait(visit())


def holding(found):
    """The names of the pages on which the keys held."""
    return [name for name, message in found.items() if message is None]
