"""The history pages. Each is also JSON, at the same path below /api/v1."""

from collections.abc import Iterator, Sized
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from fastapi.responses import Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ghapp.store import history
from ghapp.store.tables import Repository, Run
from ghapp.web.evidence import stored_file
from ghapp.web.pages import Site, page
from ghapp.web.signin import SignedIn

router = APIRouter()

# The same answer whether it is not there or not theirs.
UNKNOWN = "There is nothing here, or your GitHub account may not read it."


def _session(service: Site) -> Iterator[Session]:
    with service.database() as session:
        yield session


Rows = Annotated[Session, Depends(_session)]
Page = Annotated[int, Query(alias="page", ge=1, le=1_000_000)]


def _readable(rows: Rows, visitor: SignedIn, owner: str, name: str) -> Repository:
    named = func.lower(Repository.name) == f"{owner}/{name}".lower()
    for repository in rows.scalars(select(Repository).where(named).order_by(Repository.id.desc())):
        if repository.id in visitor.repositories:
            return repository
    raise HTTPException(404, UNKNOWN)


Readable = Annotated[Repository, Depends(_readable)]


def _about(service: Site, repository: Repository) -> dict[str, str]:
    return {"name": repository.name, "url": f"{service.config.github_site}/{repository.name}"}


def _next(rows: Sized, number: int) -> int | None:
    return number + 1 if len(rows) == history.PAGE else None


@router.get("/")
def repositories(request: Request, service: Site, rows: Rows, visitor: SignedIn) -> Response:
    readable = set(visitor.repositories)
    shown = [
        {**_about(service, repository), "runs": runs}
        for repository in rows.scalars(select(Repository).order_by(Repository.name)).all()
        if repository.id in readable and (runs := history.runs(rows, repository.id, size=20))
    ]
    return page(request, "repositories", repositories=shown)


@router.get("/repos/{owner}/{name}")
def runs(request: Request, service: Site, rows: Rows, repo: Readable, number: Page = 1) -> Response:
    found = history.runs(rows, repo.id, number)
    about = _about(service, repo)
    return page(request, "runs", repository=about, runs=found, next_page=_next(found, number))


@router.get("/repos/{owner}/{name}/tests")
def tests(request: Request, service: Site, rows: Rows, repo: Readable) -> Response:
    found = history.tests(rows, repo.id)
    return page(request, "tests", repository=_about(service, repo), tests=found)


@router.get("/repos/{owner}/{name}/heals")
def heals(
    request: Request, service: Site, rows: Rows, repo: Readable, number: Page = 1
) -> Response:
    found = history.heals(rows, repo.id, number)
    about = _about(service, repo)
    return page(request, "heals", repository=about, heals=found, next_page=_next(found, number))


@router.get("/repos/{owner}/{name}/audit")
def audit(
    request: Request, service: Site, rows: Rows, repo: Readable, number: Page = 1
) -> Response:
    found = history.audit(rows, repo.id, number)
    about = _about(service, repo)
    return page(request, "audit", repository=about, audit=found, next_page=_next(found, number))


def _readable_run(
    rows: Rows, visitor: SignedIn, number: Annotated[int, Path(ge=1, lt=2**31)]
) -> Run:
    found = rows.get(Run, number)
    if not found or found.repository_id not in visitor.repositories:
        raise HTTPException(404, UNKNOWN)
    return found


ReadableRun = Annotated[Run, Depends(_readable_run)]


@router.get("/runs/{number}/evidence/{file:path}")
async def evidence(service: Site, found: ReadableRun, file: str) -> Response:
    return await stored_file(service, found.folder, file)


@router.get("/runs/{number}")
def run(request: Request, service: Site, rows: Rows, found: ReadableRun) -> Response:
    return page(
        request,
        "run",
        repository=_about(service, found.repository),
        run=history.RunRow.model_validate(found),
        result=service.runs.result(found),
        evidence=f"{request.url.path}/evidence" if found.evidence_bytes else None,
        audit=history.audit(rows, found.repository_id, 1, found.id),
    )
