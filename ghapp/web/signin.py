"""Sign-in through GitHub. A visitor sees the repositories that GitHub says they can read."""

import hmac
import secrets
from datetime import timedelta
from hashlib import sha256
from typing import Annotated
from urllib.parse import quote, unquote, urlencode

import httpx
from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse, Response
from sqlalchemy import delete

from ghapp.config import Config, reveal
from ghapp.github import Api, GitHubError, Timeouts
from ghapp.service import Service
from ghapp.store.tables import Visitor, now
from ghapp.web.pages import Site, page, wants_json

router = APIRouter()

SESSION = timedelta(hours=1)
"""And so the longest that someone who loses access can still read."""
COOKIE, STATE_COOKIE = "intently_session", "intently_state"
BRISK = Timeouts(timeout=10, attempts=3, first_wait=0.2, total=15)


class SignInNeeded(Exception):
    pass


async def _visitor(request: Request, service: Site) -> Visitor:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if wants_json(request) and scheme.lower() == "bearer":
        return await _ask_github(service.config, token)
    found = await run_in_threadpool(_find, service, request.cookies.get(COOKIE, ""))
    if not found or found.at < now() - SESSION:
        raise SignInNeeded
    request.state.visitor = found
    return found


SignedIn = Annotated[Visitor, Depends(_visitor)]


def ask_to_sign_in(request: Request, _: Exception) -> Response:
    if wants_json(request):
        return page(request, "", 401, error="Sign in, or send a user's token for this App.")
    back = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    return page(request, "signin", 401, back=back)


@router.get("/login")
def login(service: Site, back: str = "/") -> Response:
    config = service.config
    if not (config.client_id and config.client_secret):
        raise HTTPException(503, "Sign-in needs INTENTLY_CLIENT_ID and INTENTLY_CLIENT_SECRET.")
    state = secrets.token_urlsafe(24)
    query = urlencode({"client_id": config.client_id, "state": state})
    response = RedirectResponse(f"{config.github_site}/login/oauth/authorize?{query}", 303)
    _set_cookie(response, config, STATE_COOKIE, f"{state}.{quote(back, safe='')}", 600)
    return response


@router.get("/login/callback")
async def callback(request: Request, service: Site, code: str = "", state: str = "") -> Response:
    expected, _, back = request.cookies.get(STATE_COOKIE, "").partition(".")
    if not (code and expected and hmac.compare_digest(state.encode(), expected.encode())):
        raise HTTPException(400, "This sign-in was refused, or did not start here. Try again.")
    visitor = await _ask_github(service.config, await _exchange(service.config, code))
    cookie = secrets.token_urlsafe(32)
    visitor.cookie_hash = _hash(cookie)
    await run_in_threadpool(_save, service, visitor)
    # One leading slash, so that it cannot name another site.
    response = RedirectResponse("/" + quote(unquote(back).lstrip("/"), safe="/?&=%"), 303)
    _set_cookie(response, service.config, COOKIE, cookie, int(SESSION.total_seconds()))
    response.delete_cookie(STATE_COOKIE)
    return response


@router.post("/logout")
def logout(request: Request, service: Site) -> Response:
    with service.database.begin() as session:
        own = Visitor.cookie_hash == _hash(request.cookies.get(COOKIE, ""))
        session.execute(delete(Visitor).where(own))
    return RedirectResponse("/", 303)


async def _exchange(config: Config, code: str) -> str:
    form = {"client_id": config.client_id, "client_secret": reveal(config.client_secret)}
    try:
        async with httpx.AsyncClient(timeout=BRISK.timeout) as client:
            answer = await client.post(
                f"{config.github_site}/login/oauth/access_token",
                data={**form, "code": code},
                headers={"Accept": "application/json"},
            )
        return str(answer.json()["access_token"])
    except (httpx.HTTPError, ValueError, KeyError):
        raise HTTPException(502, "GitHub did not confirm this sign-in. Try again.") from None


async def _ask_github(config: Config, token: str) -> Visitor:
    api = Api.connect(token, config.github_url, timeouts=BRISK)
    readable = []
    try:
        user = await api.get("/user")
        for installation in await api.pages("/user/installations", "installations"):
            path = f"/user/installations/{installation['id']}/repositories"
            readable += [each["id"] for each in await api.pages(path, "repositories", 20_000)]
    except GitHubError as error:
        raise HTTPException(502 if error.transient else 401, str(error)) from None
    return Visitor(login=user["login"], repositories=readable)


def _find(service: Service, cookie: str) -> Visitor | None:
    with service.database() as session:
        return session.get(Visitor, _hash(cookie))


def _save(service: Service, visitor: Visitor) -> None:
    with service.database.begin() as session:
        session.add(visitor)


def _hash(cookie: str) -> str:
    return sha256(cookie.encode()).hexdigest()


def _set_cookie(response: Response, config: Config, name: str, value: str, seconds: int) -> None:
    secure = (config.url or "").startswith("https:")
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=secure)
