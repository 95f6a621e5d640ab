"""One user's browser: a context of its own, with its tabs and its requests."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import BrowserContext, Error, Page

from runner.browser.clipboard import Clipboard
from runner.browser.headers import origin_of
from runner.browser.inspector import PageInspector
from runner.browser.isolated_world import PAGE_SCRIPT
from runner.browser.launch import UnknownDevice, overridden
from runner.browser.playwright_errors import bad_browser_setting
from runner.browser.tabs import Tabs
from runner.browser.traffic import Traffic
from runner.errors import UserError
from runner.evidence.secrets import watch_tokens
from runner.steps.action_record import ActionRecord
from runner.steps.context import LoginState, RunContext
from runner.suite.loader import Test
from runner.suite.settings import Screen
from runner.suite.steps import Clock, Condition

CLOSE_SECONDS = 10

_SEEDED_RANDOM = """{
  let state = BigInt(SEED);
  Math.random = () => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 11n) / 2 ** 53;
  };
}"""
"""A linear congruential generator, with Knuth's constants."""


@dataclass(eq=False)
class UserBrowser:
    name: str | None
    """The login or visitor that it belongs to. A test without a login begins with no name."""
    context: BrowserContext
    tabs: Tabs
    traffic: Traffic
    inspector: PageInspector
    past_actions: list[ActionRecord] = field(default_factory=list)
    guarded: bool = False
    """The write guard watches its requests."""
    has_clock: bool = False
    """Its pages' timers follow a clock that a step can move."""

    @property
    def page(self) -> Page:
        return self.tabs.page

    async def login_state(self) -> LoginState:
        """What another browser needs in order to be signed in as this one is."""
        session_storage = {}
        if self.page.url.startswith("http"):
            with suppress(Error):  # a sandboxed document has no storage
                if items := await self.page.evaluate("Object.entries(sessionStorage)"):
                    session_storage[origin_of(self.page.url)] = items
        return LoginState(await self.context.storage_state(indexed_db=True), session_storage)


@asynccontextmanager
async def open_browser(
    run_context: RunContext,
    test: Test,
    name: str | None,
    login: LoginState | None,
    clipboard: Clipboard,
    step: Callable[[], int],
    warn: Callable[[str], None],
) -> AsyncIterator[UserBrowser]:
    """Open a browser with one blank tab. `step` gives the number of the running step."""
    screen = overridden(run_context.project.settings.browser, test.screen)
    async with AsyncExitStack() as stack:
        try:
            context = await _new_context(run_context, screen, login)
            stack.push_async_callback(_close, context)
            tabs = Tabs(context, step, warn)
            traffic = Traffic(context, run_context.app.url, step, run_context.long_polls)
            browser = UserBrowser(name, context, tabs, traffic, PageInspector(lambda: tabs.page))
            await _prepare(browser, run_context, test, screen)
            if run_context.options.purpose == "walk" or _checks_clipboard(test):
                await clipboard.watch(context)
            page = await context.new_page()
        except UnknownDevice as error:
            file = test.file if test.screen.device else run_context.project.document.file
            raise UserError(f"{file}: {error}") from None
        except Error as error:
            if problem := bad_browser_setting(error):
                raise UserError(f"{test.file}: `browser` is not valid: {problem}") from None
            raise
        if world := browser.inspector.world_of(page.main_frame):
            await world.allow_copying()
        if login and login.session_storage:
            await _restore_session_storage(page, login)
            traffic.exchanges.clear()
        if run_context.options.around:
            await stack.enter_async_context(run_context.options.around(test, context))
        yield browser


def _checks_clipboard(test: Test) -> bool:
    return any(isinstance(step, Condition) and step.clipboard for step in test.all_steps())


async def _new_context(
    run_context: RunContext, screen: Screen, login: LoginState | None
) -> BrowserContext:
    options: dict[str, Any] = run_context.browsers.context_options(screen)
    if proxy := run_context.app.box.proxy:
        options["proxy"] = {"server": proxy, "bypass": "<-loopback>"}
    browser = await run_context.browsers.get()
    return await browser.new_context(storage_state=login.storage if login else None, **options)


async def _prepare(
    browser: UserBrowser, run_context: RunContext, test: Test, screen: Screen
) -> None:
    """Set up what must be there before the first page is."""
    context = browser.context
    watch_tokens(context, run_context.redact)
    if run_context.options.trace:
        browser.traffic.keeps_answers = True
        # No screencast: its frames could show a secret.
        await context.tracing.start(snapshots=True, title=test.name)
    if any(isinstance(step, Clock) for step in test.all_steps()):
        await context.clock.install()
        browser.has_clock = True
    await context.add_init_script(PAGE_SCRIPT)
    await browser.traffic.install()
    if screen.random_seed is not None:
        await context.add_init_script(_SEEDED_RANDOM.replace("SEED", str(screen.random_seed)))
    if screen.blocked_hosts:
        await _block(context, screen.blocked_hosts)


async def _block(context: BrowserContext, hosts: Sequence[str]) -> None:
    names = "|".join("[^/:@]*".join(map(re.escape, host.split("*"))) for host in hosts)
    address = re.compile(rf"^\w+://([^/@]*@)?({names})\.?(:\d+)?/", re.IGNORECASE)
    await context.route(address, lambda route: route.abort("blockedbyclient"))
    await context.route_web_socket(address, lambda socket: socket.close())


async def _restore_session_storage(page: Page, login: LoginState) -> None:
    """Fill the tab's session storage from an empty document, so that the app sees no request.

    A script for every document would sign the user in again after a step has signed them out.
    """
    await page.route("**", lambda route: route.fulfill(content_type="text/html", body=""))
    for origin, items in login.session_storage.items():
        await page.goto(origin)
        await page.evaluate("all => all.forEach((item) => sessionStorage.setItem(...item))", items)
    await page.unroute("**")
    await page.goto("about:blank")


async def _close(context: BrowserContext) -> None:
    with suppress(Error, TimeoutError):
        await asyncio.wait_for(context.close(), CLOSE_SECONDS)
