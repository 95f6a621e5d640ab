"""The verbs that go around the page's controls: `call`, `run`, `script` and `mock`."""

import asyncio
import json
import time

from playwright.async_api import Error, Route

from runner.browser.headers import origin_of
from runner.browser.playwright_errors import reason_of
from runner.evidence.redact import well_formed
from runner.result import Request
from runner.steps.expectations import output_problem
from runner.steps.matching import is_route, json_difference, match_address, split_route
from runner.steps.session import Session, StepFailed, unmet
from runner.suite.steps import Call, Mock, Probe, Run, Script

SESSION_HEADERS = ("authorization", "x-csrf-token", "x-csrftoken", "x-xsrf-token")
"""Where a single-page app keeps its session, besides cookies."""
COMMAND_SECONDS = 60


async def call(session: Session, step: Call) -> None:
    """Call the app's API. A GET is repeated until the deadline, since the app may store late."""
    method, path = split_route(step.words)
    url = session.run_context.app.address(session.variables.expand_address(path))
    problem = None
    async for _ in session.polling():
        problem = await _call_once(session, step, method or "GET", url)
        if problem is None or method not in (None, "GET"):
            break
    if problem:
        raise problem


async def _call_once(session: Session, step: Call, method: str, url: str) -> StepFailed | None:
    body = None if step.body is None else session.variables.expand_body(step.body)
    headers = _session_headers(session, url) | ({"content-type": body[1]} if body else {})
    headers |= {name.lower(): session.variables.expand(v) for name, v in step.headers.items()}
    shown = session.traffic.relative(url)
    record = Request(
        step=session.number(), method=method, url=shown, kind="call", body=body and body[0]
    )
    network = session.attempt.network
    network[:] = [*(earlier for earlier in network if earlier.step != record.step), record]
    started = time.monotonic()
    try:
        response = await session.context.request.fetch(
            url,
            method=method,
            headers=headers,
            data=body and body[0].encode(),
            ignore_https_errors=session.run_context.app.trusts(url),
            max_redirects=0,  # a redirect would carry the headers to another site
            timeout=session.navigation_timeout * 1000,
        )
        answer = await response.body()
    except Error as error:
        record.error = reason_of(error)
        return StepFailed("navigation", f"{method} {shown} failed: {record.error}")
    record.status, record.seconds = response.status, round(time.monotonic() - started, 3)
    record.answer = session.run_context.redact.cut(answer.decode(errors="replace"), 1_000)
    if response.status != step.status and (step.status or not response.ok):
        wanted = step.status or "a success"
        message = f"{method} {shown} got {response.status}, not {wanted}"
        return unmet("status", message, wanted, f"{response.status} {record.answer[:300]}")
    return _output_problem(session, step, f"The answer to {method} {shown}", answer)


def _session_headers(session: Session, url: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    for exchange in session.traffic.exchanges:
        if origin_of(exchange.request.url) == origin_of(url):
            headers |= {k: v for k, v in exchange.request.headers.items() if k in SESSION_HEADERS}
    if origin_of(url) == session.traffic.origin:
        headers |= {name.lower(): value for name, value in session.run_context.app.headers.items()}
    return headers


async def run(session: Session, step: Run) -> None:
    command, env = session.variables.expand_command(step.words)
    seconds = session.step_timeout or COMMAND_SECONDS
    status, output = await session.run_context.app.run(command, seconds, env)
    if status != step.status:
        how = f"exited with {status}, not {step.status}"
        if status is None:
            how = f"took more than {seconds:g} s"
        said = session.run_context.redact(output.decode(errors="replace"))[-2_000:]
        raise unmet("status", f"The command {how}", step.status, said)
    if problem := _output_problem(session, step, "The command's output", output):
        raise problem


async def script(session: Session, step: Script) -> None:
    """Run the script once, since it may change something."""
    try:
        async with asyncio.timeout(session.timeout):
            value = await session.page.evaluate(session.variables.expand_script(step.js))
    except TimeoutError:
        message = f"The script took more than {session.timeout:g} s"
        raise unmet("js", message, "a value", "none") from None
    except Error as error:
        if session.page.is_closed():
            raise
        thrown = reason_of(error)
        raise unmet("js", f"The script failed: {thrown}", "a value", thrown) from None
    if value is False and not step.checks:
        session.warn("the script gave false, which nothing checks. Add `json: true`")
    as_text = isinstance(value, str) and "json" not in step.checks
    try:
        output = value if as_text else json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:
        output = "a value that holds itself"
    if problem := _output_problem(
        session, step, "The script's value", well_formed(output).encode()
    ):
        raise problem


def _output_problem(session: Session, step: Probe, what: str, output: bytes) -> StepFailed | None:
    if "json" in step.checks:
        expected = session.variables.expand_all(step.json_)
        try:
            difference = json_difference(expected, json.loads(output), session.run_context.redact)
        except (ValueError, RecursionError):
            difference = "it is not JSON"
        if difference:
            shown = json.dumps(expected, ensure_ascii=False)
            actual = session.run_context.redact.cut(output.decode(errors="replace"), 500)
            return unmet("json", f"{what} differs: {difference}", shown, actual)
    return output_problem(session, what, output, step)


async def mock(session: Session, step: Mock) -> None:
    route, app_url = session.variables.expand(step.words), session.run_context.app.url
    body, kind = session.variables.expand_body("" if step.body is None else step.body)

    async def answer(intercepted: Route) -> None:
        if not is_route(route, intercepted.request.method, intercepted.request.url, app_url):
            await intercepted.fallback()
            return
        session.traffic.mark_mocked(intercepted.request)
        if step.status == "offline":
            await intercepted.abort("connectionrefused")
        else:
            await intercepted.fulfill(status=step.status, body=body, content_type=kind)

    pattern = split_route(route)[1]
    await session.context.route(
        lambda url: match_address(pattern, url, app_url) is not None, answer
    )
