"""Finds the changed lines that no test ran, by measuring a check's own run of head."""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from playwright.async_api import BrowserContext

from runner.coverage.browser import BrowserCoverage
from runner.coverage.server import NoLcov, add_records, measurable, measurement
from runner.coverage.sources import Coverage, Sources, Usage
from runner.coverage.syntax import outline_of
from runner.coverage.syntax.javascript import JAVASCRIPT
from runner.coverage.syntax.outline import indentation
from runner.result import Untested
from runner.runner import Options, Runner, SuiteRun
from runner.suite.loader import Test
from triage.selection.changes import sort_changes
from triage.vcs.checkout import Checkout
from triage.vcs.diff import FileChange

SUITE = 1
"""Coverage tells who ran a line. Here the whole suite counts as one."""
_PAGE_CODE = (*JAVASCRIPT, ".vue", ".svelte")
_NOT_CODE = (".html", ".css", ".json", ".md", ".svg", ".txt", ".yaml", ".yml")
"""A change to these alone is not worth a measurement."""


@dataclass(frozen=True)
class MeasuredRun:
    suite: SuiteRun
    untested: list[Untested]
    warnings: list[str]


async def run_measured(
    runner: Runner,
    head: Checkout,
    changes: Sequence[FileChange],
    tests: Sequence[Test],
    options: Options,
) -> MeasuredRun:
    """Run the tests as `runner.run` does, and also find the changed lines that none of them ran."""
    project, settings = head.project, head.project.settings
    changed = {
        path: lines
        for path, change in sort_changes(project, tests, changes).app.items()
        if path == change.new_path and not path.endswith(_NOT_CODE)
        if (lines := [line for hunk in change.hunks for line in hunk.new_lines])
    }
    # A source map may give only a file's name, so its namesakes have to be known too.
    names = set(map(posixpath.basename, changed))
    namesakes = [file for file in head.files if posixpath.basename(file) in names]
    sources = await asyncio.to_thread(Sources, head.top, project.root, namesakes)
    coverage: Coverage = defaultdict(Usage)
    browser = BrowserCoverage(sources, coverage, blocks=True)
    in_browser = any(path.endswith(_PAGE_CODE) for path in changed)
    watching = _with_browser(options, browser) if in_browser else options
    warnings = []
    if not changed or not settings.coverage.lcov or options.url or settings.app.url:
        suite = await runner.run(project, tests, watching)
    else:
        with measurement(project, head.top) as measured:
            env = {**options.env, **measured.env}
            if settings.coverage.start:  # the verdict has to come from the real `app.start`
                suite = await runner.run(project, tests, watching)
                progress, runner.progress = runner.progress, None
                await runner.run(measurable(project), tests, Options(env=env, guess=False))
                runner.progress = progress
            else:
                suite = await runner.run(project, tests, replace(watching, env=env))
            try:
                add_records(coverage, await measured.all_records(runner.host, sources), SUITE)
            except NoLcov as error:
                if not any(result.status == "failed" for result in suite.tests):
                    warnings.append(f"The server's untested lines are not listed, since {error}")
    browser.finish()
    found = [
        Untested(file=path, lines=lines)
        for path in sorted(changed)
        if (text := sources.text(path)) is not None
        if (lines := sorted(set(not_run(path, text, coverage[path])).intersection(changed[path])))
    ]
    return MeasuredRun(suite, found, warnings)


def _with_browser(options: Options, browser: BrowserCoverage) -> Options:
    @asynccontextmanager
    async def around(test: Test, context: BrowserContext) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if options.around:
                await stack.enter_async_context(options.around(test, context))
            await stack.enter_async_context(browser.watch(context, SUITE))
            yield

    return replace(options, around=around)


def not_run(path: str, text: str, usage: Usage) -> Iterator[int]:
    """Yield the lines of code that were measured and did not run."""
    if usage.wholly:  # it also ran where it could not be watched
        return
    outline = outline_of(path, text)
    idle_indent = None
    for number, line in enumerate(text.split("\n"), 1):
        if not re.search(r"\w", line) or (outline and number not in outline.code):
            continue
        if number in usage.lines:
            idle_indent = None if usage.lines[number] else indentation(line)
            if not usage.lines[number]:
                yield number
        elif idle_indent is not None and indentation(line) > idle_indent:
            yield number  # some tools count a statement only on its first line
        else:
            idle_indent = None
