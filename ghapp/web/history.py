"""The history pages. Each is also JSON, at the same path below /api/v1."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from fastapi.responses import Response
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from ghapp import trends
from ghapp.store import history, outcomes
from ghapp.store.history import PAGE
from ghapp.store.tables import Repository, Run, now
from ghapp.web.evidence import LinkedEvidence, stored_file
from ghapp.web.pages import Site, page, wants_json
from ghapp.web.signin import SignedIn
from runner.report.commands import Commands
from runner.report.view import View

router = APIRouter()

# The answer is the same whether a thing does not exist or is not theirs to read.
UNKNOWN = "There is nothing here, or your GitHub account may not read it."
HOW_TO_ACCEPT = "someone with write access can press “Accept weakenings” on the check"


def _session(service: Site) -> Iterator[Session]:
    with service.database() as session:
        yield session


Rows = Annotated[Session, Depends(_session)]


@dataclass
class _Paging:
    page: Annotated[int, Query(ge=1, le=1_000_000)] = 1

    @property
    def window(self) -> tuple[int, int]:
        """How many rows to skip and to read. One more than a page shows whether another follows."""
        return (self.page - 1) * PAGE, PAGE + 1

    def of(self, name: str, rows: Sequence[object]) -> dict[str, Any]:
        previous, following = self.page - 1 or None, self.page + 1 if rows[PAGE:] else None
        if previous and not rows:
            previous = 1  # it is past the end
        return {name: rows[:PAGE], "previous_page": previous, "next_page": following}


Paging = Annotated[_Paging, Depends()]


def _readable(rows: Rows, visitor: SignedIn, owner: str, name: str) -> Repository:
    named = func.lower(Repository.name) == f"{owner}/{name}".lower()
    for repository in rows.scalars(select(Repository).where(named).order_by(Repository.id.desc())):
        if repository.id in visitor.repositories:
            return repository
    raise HTTPException(404, UNKNOWN)


def _readable_run(
    rows: Rows, visitor: SignedIn, number: Annotated[int, Path(ge=1, lt=2**31)]
) -> Run:
    found = rows.get(Run, number)
    if not found or found.repository_id not in visitor.repositories:
        raise HTTPException(404, UNKNOWN)
    return found


Readable = Annotated[Repository, Depends(_readable)]
ReadableRun = Annotated[Run, Depends(_readable_run)]


def _about(service: Site, repository: Repository) -> dict[str, str]:
    return {"name": repository.name, "url": f"{service.config.github_site}/{repository.name}"}


@router.get("/")
def repositories(request: Request, service: Site, rows: Rows, visitor: SignedIn) -> Response:
    readable, has_runs = (
        set(visitor.repositories),
        exists().where(Run.repository_id == Repository.id),
    )
    query = select(Repository, has_runs).order_by(has_runs.desc(), Repository.name)
    shown = [
        {**_about(service, repo), "runs": history.runs(rows, repo.id, most=20) if ran else []}
        for repo, ran in rows.execute(query).all()
        if repo.id in readable
    ]
    return page(request, "repositories", repositories=shown)


@router.get("/repos/{owner}/{name}")
def runs(request: Request, service: Site, rows: Rows, repo: Readable, paging: Paging) -> Response:
    found = history.runs(rows, repo.id, *paging.window)
    return page(request, "runs", repository=_about(service, repo), **paging.of("runs", found))


@router.get("/repos/{owner}/{name}/tests")
def tests(
    request: Request,
    service: Site,
    rows: Rows,
    repo: Readable,
    paging: Paging,
    q: Annotated[str, Query(max_length=200)] = "",
    sort: outcomes.Order = "flaky",
    days: Annotated[int, Query(ge=0, le=10_000)] = 0,
) -> Response:
    since = now().date() - timedelta(days - 1) if days else None
    found = outcomes.arranged(outcomes.table(rows, repo.id, since), q, sort)
    skip, most = paging.window
    shown = paging.of("tests", found[skip : skip + most])
    if wants_json(request) and "page" not in request.query_params:
        shown |= {"tests": found, "next_page": None}
    outcomes.add_latest(rows, shown["tests"])
    choices = {"q": q, "sort": sort, "days": days}
    return page(request, "tests", repository=_about(service, repo), **choices, **shown)


@router.get("/repos/{owner}/{name}/tests/{key}")
def test(
    request: Request, service: Site, rows: Rows, repo: Readable, key: str, paging: Paging
) -> Response:
    if not (found := outcomes.table(rows, repo.id, key=key)):
        raise HTTPException(404, UNKNOWN)
    outcomes.add_latest(rows, found)
    [row] = found
    entry = None
    if row.advice and row.advice.action == "quarantine":
        entry = trends.quarantine_entry(row.file, row.advice, now().date())
    return page(
        request,
        "test_history",
        repository=_about(service, repo),
        test=row,
        history=outcomes.history(rows, key),
        quarantine_entry=entry,
        **paging.of("outcomes", outcomes.latest(rows, key, *paging.window)),
    )


@router.get("/repos/{owner}/{name}/heals")
def heals(request: Request, service: Site, rows: Rows, repo: Readable, paging: Paging) -> Response:
    found = history.heals(rows, repo.id, *paging.window)
    return page(request, "heals", repository=_about(service, repo), **paging.of("heals", found))


@router.get("/repos/{owner}/{name}/audit")
def audit(request: Request, service: Site, rows: Rows, repo: Readable, paging: Paging) -> Response:
    found = history.audit(rows, repo.id, *paging.window)
    return page(request, "audit", repository=_about(service, repo), **paging.of("audit", found))


@router.get("/runs/{number}/evidence/{file:path}")
async def evidence(service: Site, found: ReadableRun, file: str) -> Response:
    return await stored_file(service, found.folder, file)


@router.get("/runs/{number}")
def run(request: Request, service: Site, rows: Rows, found: ReadableRun) -> Response:
    about, result = _about(service, found.repository), service.runs.result(found)
    address = f"{request.url.path}/evidence" if found.evidence_bytes else None
    data = {
        "repository": about,
        "run": history.RunRow.model_validate(found),
        "result": result,
        "evidence": address,
        "audit": history.audit_of(rows, found),
    }
    if wants_json(request):
        return page(request, "run", **data)
    files = LinkedEvidence(
        address,
        read=lambda name: from_thread.run(service.storage.read, f"{found.folder}/{name}"),
        commit=f"{about['url']}/blob/{found.sha}",
        folder=posixpath.dirname(service.config.config),
    )
    data |= {
        "view": result and View(result),
        "evidence": files,
        "commands": Commands.in_checkout(service.config.config),
        "how_to_accept": HOW_TO_ACCEPT,
        "history_of": lambda test: (
            f"/repos/{about['name']}/tests/{outcomes.key_of(found.repository_id, test)}"
        ),
    }
    return page(request, "run", **data)
