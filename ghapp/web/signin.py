"""Sign-in through GitHub. A visitor sees the repositories that GitHub says they can read."""

import hmac
import re
import secrets
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Annotated
from urllib.parse import quote, urlencode

import httpx
from cryptography.fernet import Fernet
from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse, Response
from sqlalchemy import delete, func, select, update

from ghapp.config import Config, reveal
from ghapp.github import Api, GitHubError, Timeouts
from ghapp.service import Service
from ghapp.store.tables import Repository, Visitor, now
from ghapp.web.pages import Site, page, wants_json

router = APIRouter()

SESSION = timedelta(hours=1)
RECHECK = timedelta(minutes=2)
"""How long GitHub's answer is relied on, and so how long someone who lost access can still read."""
COOKIE, STATE_COOKIE = "intently_session", "intently_state"
TIMEOUTS = Timeouts(timeout=10, attempts=3, first_wait=0.2, total=15)


class SignInNeeded(Exception):
    pass


async def current_visitor(request: Request, service: Site) -> Visitor:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if wants_json(request) and scheme.lower() == "bearer":
        return await _ask_github(service.config, token.strip())
    cookie = request.cookies.get(COOKIE, "")
    visitor, last_added = await run_in_threadpool(_find, service, cookie)
    if not (visitor and visitor.token and visitor.checked_at) or visitor.at < now() - SESSION:
        raise SignInNeeded
    if visitor.checked_at < now() - RECHECK or (last_added and visitor.checked_at < last_added):
        answer = await _ask_github(service.config, Fernet(cookie).decrypt(visitor.token).decode())
        visitor.repositories, visitor.checked_at = answer.repositories, answer.checked_at
        await run_in_threadpool(_save_access, service, visitor)
    request.state.visitor = visitor
    return visitor


SignedIn = Annotated[Visitor, Depends(current_visitor)]


def ask_to_sign_in(request: Request, _: Exception) -> Response:
    if wants_json(request):
        return page(request, "", 401, error="Sign in, or send a user's token for this App.")
    back = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    return page(request, "signin", 401, back=back, problem=None)


@router.get("/login")
def login(service: Site, back: str = "/") -> Response:
    config = service.config
    if not (config.client_id and config.client_secret):
        raise HTTPException(503, "Sign-in needs INTENTLY_CLIENT_ID and INTENTLY_CLIENT_SECRET.")
    nonce = secrets.token_urlsafe(24)
    # The page to return to is in the state, so that it outlasts the cookie.
    query = urlencode({"client_id": config.client_id, "state": f"{nonce}.{back}"})
    response = RedirectResponse(f"{config.github_site}/login/oauth/authorize?{query}", 303)
    _set_cookie(response, config, STATE_COOKIE, nonce, 600)
    return response


@router.get("/login/callback")
async def callback(request: Request, service: Site, code: str = "", state: str = "") -> Response:
    nonce, _, back = state.partition(".")
    # It has exactly one leading slash, so that it cannot name another site.
    back = "/" + quote(back.lstrip("/"), safe="/?&=%+")
    expected = request.cookies.get(STATE_COOKIE, "")
    if not (code and expected and hmac.compare_digest(nonce.encode(), expected.encode())):
        problem = "The sign-in was refused, took too long, or did not start here. Try again."
        return page(request, "signin", 400, back=back, problem=problem)
    try:
        token = await _exchange(service.config, code)
        visitor = await _ask_github(service.config, token)
    except (HTTPException, SignInNeeded):
        problem = "GitHub did not confirm the sign-in. Try again."
        return page(request, "signin", 502, back=back, problem=problem)
    cookie = Fernet.generate_key().decode()
    visitor.cookie_hash = _hash(cookie)
    visitor.token = Fernet(cookie).encrypt(token.encode()).decode()
    await run_in_threadpool(_save, service, visitor)
    response = RedirectResponse(back, 303)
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
        async with httpx.AsyncClient(timeout=TIMEOUTS.timeout) as client:
            answer = await client.post(
                f"{config.github_site}/login/oauth/access_token",
                data={**form, "code": code},
                headers={"Accept": "application/json"},
            )
        return str(answer.json()["access_token"])
    except (httpx.HTTPError, ValueError, KeyError):
        raise HTTPException(502, "GitHub did not confirm this sign-in. Try again.") from None


async def _ask_github(config: Config, token: str) -> Visitor:
    """Ask whose token it is, and which of the App's repositories they can read."""
    if not re.fullmatch(r"[!-~]+", token):
        raise SignInNeeded
    api = Api.connect(token, config.github_url, timeouts=TIMEOUTS)
    readable, asked_at = [], now()
    try:
        user = await api.get("/user")
        for installation in await api.pages("/user/installations", "installations"):
            path = f"/user/installations/{installation['id']}/repositories"
            readable += [each["id"] for each in await api.pages(path, "repositories", 20_000)]
    except GitHubError as error:
        if error.transient and error.status != 401:
            raise HTTPException(502, f"GitHub did not say what you may read: {error}") from None
        raise SignInNeeded from None
    return Visitor(login=user["login"], repositories=readable, checked_at=asked_at)


def _find(service: Service, cookie: str) -> tuple[Visitor | None, datetime | None]:
    """The cookie's visitor, and when the latest repository was added."""
    with service.database() as session:
        last_added = session.scalar(select(func.max(Repository.added_at)))
        return session.get(Visitor, _hash(cookie)), last_added


def _save_access(service: Service, visitor: Visitor) -> None:
    access = {"repositories": visitor.repositories, "checked_at": visitor.checked_at}
    own = Visitor.cookie_hash == visitor.cookie_hash
    with service.database.begin() as session:
        session.execute(update(Visitor).where(own).values(access))


def _save(service: Service, visitor: Visitor) -> None:
    with service.database.begin() as session:
        session.add(visitor)


def _hash(cookie: str) -> str:
    return sha256(cookie.encode()).hexdigest()


def _set_cookie(response: Response, config: Config, name: str, value: str, seconds: int) -> None:
    secure = (config.url or "").startswith("https:")
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=secure)
