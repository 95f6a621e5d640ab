"""`open`, `go` and `tab`: the actions that move between pages and tabs."""

import re
from collections.abc import Awaitable
from contextlib import suppress

from playwright.async_api import Error, Page, Response
from playwright.async_api import TimeoutError as BrowserTimeout

from runner.result import FailureKind
from runner.steps.matching import match_page, wildcard
from runner.steps.session import Session, StepFailed
from runner.suite import steps
from runner.text import tidy


async def open_page(session: Session, step: steps.Open) -> None:
    url = session.run_context.app.address(session.variables.expand_address(step.words))
    timeout = session.navigation_timeout * 1000
    await _load(
        session, url, session.page.goto(url, wait_until="domcontentloaded", timeout=timeout)
    )


async def go(session: Session, step: steps.Go) -> None:
    page, moves = session.page, []
    move = {"back": page.go_back, "forward": page.go_forward, "reload": page.reload}[step.words]
    session.traffic.begin_action()

    def note(frame: object) -> None:
        moves.append(frame)

    page.on("framenavigated", note)
    try:
        timeout = session.navigation_timeout * 1000
        await _load(session, "The page", move(wait_until="domcontentloaded", timeout=timeout))
    finally:
        page.remove_listener("framenavigated", note)
    # A tab's history begins with a blank page, which no test has opened.
    if step.words != "reload" and (not moves or page.url == "about:blank"):
        raise StepFailed("navigation", f"This tab has no page to go {step.words} to")


async def _load(session: Session, url: str, loading: Awaitable[Response | None]) -> None:
    try:
        response = await loading
    except Error as error:
        if "Download is starting" in error.message or "interrupted by another" in error.message:
            return
        if isinstance(error, BrowserTimeout):
            why = f"no answer in {session.navigation_timeout:g} s"
        elif code := re.search(r"net::\w+|NS_ERROR\w+", error.message):
            why = code[0]
        else:
            raise
        message = f"{session.traffic.relative(url)} did not load: {why}"
        raise StepFailed("navigation", message) from None
    if response and response.status >= 500 and not _may_show_error(session, response):
        raise StepFailed(
            "error",
            f"{session.traffic.relative(response.url)} answered with {response.status}. "
            "If the test is meant to look at that error page, give it `errors: warn`",
            expected="a page",
            actual=str(response.status),
        )


def _may_show_error(session: Session, response: Response) -> bool:
    """Whether the test asked for an error page, with `errors: warn` or with a `mock`."""
    policy = session.test.script.errors or session.run_context.project.settings.errors
    exchanges = session.traffic.since(session.acted_at)
    return policy == "warn" or any(e.mocked and e.request == response.request for e in exchanges)


async def switch_tab(session: Session, step: steps.Tab) -> None:
    pattern, app_url = session.variables.expand(step.words), session.run_context.app.url
    async for last in session.polling():
        titles = {page: await _title(session, page) for page in session.tabs.open}
        matching = [
            page
            for page, title in titles.items()
            if wildcard(tidy(pattern), title, re.IGNORECASE)
            or (re.match(r"/|\S+://", pattern) and match_page(pattern, page.url, app_url))
        ]
        if len(matching) == 1:
            session.tabs.switch_to(matching[0])
            return await matching[0].bring_to_front()
        if last:
            tabs = [
                f'"{titles[p]}" at {session.traffic.relative(p.url)}' for p in matching or titles
            ]
            if matching:
                message = f'Several tabs match "{pattern}": {"; ".join(tabs)}'
            else:
                message = f'No tab has the title or path "{pattern}". Open are: {"; ".join(tabs)}'
            kind: FailureKind = "ambiguous" if matching else "missing"
            raise StepFailed(kind, message, expected=pattern, actual="\n".join(tabs))
    return None


async def _title(session: Session, page: Page) -> str:
    with suppress(Error):  # it is closing, or between documents
        return tidy(await session.look(page.title()))
    return ""
