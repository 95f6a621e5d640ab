"""The verbs that do something in the page."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import partial

from playwright.async_api import Error, Response
from playwright.async_api import TimeoutError as BrowserTimeout

from runner.browser.tabs import Happenings
from runner.errors import UserError
from runner.page.answers import Candidate
from runner.play.deed import Deed, conclude
from runner.play.gestures import TARGETED
from runner.play.guard import start_guard
from runner.play.session import NAVIGATION_SECONDS, Session, StepFailed
from runner.play.stage import StepId
from runner.play.target import act_on_target
from runner.suite import steps
from runner.suite.lock import Entry


async def act(session: Session, step: steps.Action, name: StepId, locked: Entry | None) -> None:
    await conclude(session)
    if session.plan.guarded and session.plan.omit:
        await start_guard(session)
    session.tabs.happenings = Happenings(step.dialog, session.expand(step.answer))
    session.acted_at = time.monotonic()
    if isinstance(step, steps.Open):
        await _open(session, step)
    else:
        deed = Deed(name, session.record, session.generaliser(step), session.page.url, locked)
        deed.varies = bool(session.test.row or session.variables.params)
        session.deed = deed
        try:
            if isinstance(step, steps.Targeted):
                wants, perform = TARGETED[step.verb]
                await act_on_target(
                    session, step, deed, wants, partial(_guarded, perform, session, step)
                )
            else:
                deed.draft = None if locked else Entry()
                await _press(session, step)
        except StepFailed:
            session.deed = None
            raise
        deed.ended = time.monotonic()
    if step.dialog and session.record.status != "skipped":
        await _await_dialog(session)


async def _guarded(
    perform: Callable[..., Awaitable[None]],
    session: Session,
    step: steps.Targeted,
    target: Candidate,
) -> None:
    tabs = len(session.tabs.pages)
    if session.deed:
        session.deed.idle = _changes_nothing(session, step, target)
    await session.before_gesture()
    try:
        await perform(session, step, target)
    except BrowserTimeout as error:
        # The action itself may be done, and only the next page slow.
        if "action done" not in error.message:
            cover = re.findall(r"- (<.*?) intercepts pointer events", error.message)
            why = f"is covered by {cover[-1][:200]}" if cover else "did not become ready for it"
            raise StepFailed("blocked", f"The {target} {why}", expected=step.words) from None
    if target.new_tab and step.verb == "click":
        async for _ in session.polling():
            if len(session.tabs.pages) > tabs or session.tabs.happenings.downloads:
                break


def _changes_nothing(session: Session, step: steps.Targeted, target: Candidate) -> bool:
    """Whether the control is already as the step wants it, or the step calls its action off."""
    if isinstance(step, steps.Check | steps.Uncheck):
        return target.checked == isinstance(step, steps.Check)
    if isinstance(step, steps.Fill):
        return target.value == session.variables.expand(step.value)
    if isinstance(step, steps.Select):
        return target.value == session.variables.expand(step.option)
    return step.dialog == "dismiss"


async def _await_dialog(session: Session) -> None:
    async for _ in session.polling():
        if dialogs := session.tabs.happenings.dialogs:
            return session.note(f'it asked "{dialogs[0]}"')
    message = "The step raised no native dialog"
    raise StepFailed("expectation", message, key="dialog", expected="a dialog", actual="none")


async def _open(session: Session, step: steps.Action) -> None:
    url = session.stage.app.address(session.variables.expand_address(step.words))
    try:
        response = await session.page.goto(
            url, wait_until="domcontentloaded", timeout=NAVIGATION_SECONDS * 1000
        )
    except Error as error:
        if "Download is starting" in error.message or "interrupted by another" in error.message:
            return
        if isinstance(error, BrowserTimeout):
            why = f"no answer in {NAVIGATION_SECONDS} s"
        elif code := re.search(r"net::\w+|NS_ERROR\w+", error.message):
            why = code[0]
        else:
            raise
        raise StepFailed(
            "navigation", f"{session.traffic.relative(url)} did not load: {why}"
        ) from None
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
    policy = session.test.script.errors or session.stage.project.settings.errors
    exchanges = session.traffic.since(session.acted_at)
    return policy == "warn" or any(e.mocked and e.request == response.request for e in exchanges)


async def _press(session: Session, step: steps.Action) -> None:
    async for _ in session.polling():
        if not (await session.look(session.lens.read(most=0))).loading:
            break
    await session.before_gesture()
    try:
        await session.look(session.page.keyboard.press(session.variables.expand(step.words)))
    except Error as error:
        if "Unknown key" in error.message:
            mend = "Use a name such as `Enter`, `Escape`, `ArrowDown` or `Control+a`"
            raise UserError(f"unknown key `{step.words}`. {mend}", step.place) from None
        if not session.page.is_closed():
            raise
    # A key does not wait for the form that it sends, so give that a turn to start.
    await session.look(session.lens.read(most=0))
