"""Finds the pages and code that no test reaches, by measuring a run on the working tree."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from playwright.async_api import BrowserContext, Frame, Page, Request

from runner.browser.headers import origin_of
from runner.coverage.bodies import bodies
from runner.coverage.browser import BrowserCoverage
from runner.coverage.server import NoLcov, add_records, measurable, measurement
from runner.coverage.sources import Coverage, Sources, Usage
from runner.runner import Options, Runner
from runner.steps.settle import route_of
from runner.suite.loader import Test
from runner.suite.project import Project
from triage.selection.changes import is_dependency_file, sort_changes
from triage.selection.choose import files_of
from triage.vcs.diff import FileChange, changed_files
from triage.vcs.git import Repo

_REPORT_LINKS = """
const reported = new Set();
new MutationObserver(() => {
  for (const link of document.querySelectorAll("a[href]:not([download])")) {
    if (link.origin !== location.origin || reported.has(link.href)) continue;
    reported.add(link.href);
    window.intentlyLink(link.href, link.textContent.trim() || link.ariaLabel || "");
  }
}).observe(document, { childList: true, subtree: true, attributeFilter: ["href"] });
"""
MOST_LINKS = 5_000


class Pages:
    def __init__(self) -> None:
        self._opened: set[str] = set()
        self._linked: dict[str, str] = {}

    async def watch(self, context: BrowserContext) -> None:
        origins: list[str] = []

        def requested(request: Request) -> None:
            if request.is_navigation_request():  # a link that redirects was followed too
                origins.append(origin_of(request.url))
                self._opened.add(_page(request.url))

        def linked(url: str, text: str) -> None:
            if origins and origin_of(url) == origins[0] and len(self._linked) < MOST_LINKS:
                self._linked.setdefault(_page(url), " ".join(text.split())[:60])

        def navigated(frame: Frame) -> None:
            self._opened.add(_page(frame.url))

        def opened(page: Page) -> None:
            page.on("framenavigated", navigated)

        context.on("request", requested)
        context.on("page", opened)
        await context.expose_function("intentlyLink", linked)
        await context.add_init_script(f"{{{_REPORT_LINKS}}}")

    def unvisited(self) -> list[str]:
        routes = sorted(self._linked.keys() - self._opened)
        return [f'{route}  "{self._linked[route]}"' for route in routes]


def _page(url: str) -> str:
    return route_of(url).rstrip("/") or "/"


SUITE = 1
"""Coverage tells who ran a line. Here the whole suite is one."""
MOST_LISTED = 40


async def find_gaps(runner: Runner, project: Project, tests: list[Test], base: str | None) -> str:
    top, files, changes = project.root, [], []
    if base:
        repo = Repo.open(project.root)
        top, folder = repo.path, "/".join(project.root.relative_to(repo.path).parts)
        changes = [each.relative_to(folder) for each in changed_files(repo, repo.merge_base(base))]
        files = sorted({*files_of(repo, "HEAD", folder), *(change.path for change in changes)})
    sources, pages = Sources(top, project.root, files), Pages()
    coverage: Coverage = defaultdict(Usage)
    browser = BrowserCoverage(sources, coverage)
    unmeasured = "the settings have no `coverage.lcov`"

    @asynccontextmanager
    async def watch(_: Test, context: BrowserContext) -> AsyncIterator[None]:
        await pages.watch(context)
        async with browser.watch(context, SUITE):
            yield

    with measurement(project, runner.out) as measured:
        options = Options(env=measured.env, around=watch, guess=False)
        suite = await runner.run(measurable(project), tests, options)
        browser.finish()
        if base and project.settings.coverage.lcov:
            try:
                add_records(coverage, await measured.records(runner.host, sources), SUITE)
                unmeasured = ""
            except NoLcov as error:
                unmeasured = str(error)
    result = runner.result(suite.tests)
    lines = [result.headline()]
    if failed := sorted({test.file for test in result.having("failed")}):
        lines.append(f"These failed, so what they reach later is listed too: {', '.join(failed)}")
    lines += _section("Pages that are linked to, and that no test opens", pages.unvisited())
    if base:
        lines += _code(_of_the_app(project, tests, changes), coverage, sources, unmeasured)
    return "\n".join(lines)


def _of_the_app(project: Project, tests: list[Test], changes: list[FileChange]) -> list[FileChange]:
    return [
        change
        for path, change in sort_changes(project, tests, changes).app.items()
        if path == change.new_path and path != project.document.file
        if not path.startswith(f"{project.settings.tests}/") and not is_dependency_file(path)
    ]


def _code(
    changes: Sequence[FileChange], coverage: Coverage, sources: Sources, unmeasured: str
) -> Iterator[str]:
    loaded = [change for change in changes if coverage[change.path].loaded]
    idle = [
        f"{change.path}:{body.first}-{body.last}"
        for change in loaded
        for body in bodies(change.path, sources.text(change.path) or "", coverage[change.path])
        if not body.who
        and any(h.new_start <= body.last and body.first < h.new_lines.stop for h in change.hunks)
    ]
    yield from _section("Changed functions that no test runs", idle)
    unseen = [change.path for change in changes if change not in loaded]
    yield from _section("Changed files that no test was seen to load", unseen)
    if unseen and unmeasured:
        yield f"The server's files are listed even if they run, since {unmeasured}."


def _section(title: str, items: Sequence[str]) -> Iterator[str]:
    yield f"{title}:" if items else f"{title}: none"
    yield from (f"  {item}" for item in items[:MOST_LISTED])
    if len(items) > MOST_LISTED:
        yield f"  and {len(items) - MOST_LISTED} more"
