"""Pull requests. There is no route to merge or review one."""

from tests.support.github.routing import NOT_FOUND, invalid, page, route
from tests.support.standin import Reply


def _find(repo, number):
    if not 1 <= int(number) <= len(repo.pulls):
        raise Reply(404, NOT_FOUND)
    return repo.pulls[int(number) - 1]


def _check_sizes(github, request):
    body = request.json
    if len(body.get("body", "").encode()) > 65_536 or len(body.get("title", "")) > 256:
        raise github.violation(request, "the title or body is too long")


@route("GET /repos/{owner}/{repo}/pulls", "pull_requests:read")
def search(github, request, repo):
    query, owner = request.query, repo.name.split("/")[0]
    found = [
        pull.json()
        for pull in reversed(repo.pulls)
        if query.get("state", "open") in ("all", pull.state)
        and query.get("base") in (None, pull.base)
        and query.get("head") in (None, f"{pull.author if pull.fork else owner}:{pull.branch}")
    ]
    return page(github, request, found)


@route("GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls", "pull_requests:read")
def for_commit(github, request, repo, commit_sha):
    return page(github, request, [pull.json() for pull in repo.pulls if pull.sha == commit_sha])


@route("GET /repos/{owner}/{repo}/pulls/{pull_number}", "pull_requests:read")
def get(github, request, repo, pull_number):
    pull = _find(repo, pull_number)
    if not pull.stale_answers:
        return pull.json()
    return pull.stale_answers.pop(0) or Reply(404, NOT_FOUND)


@route("POST /repos/{owner}/{repo}/pulls", "pull_requests:write")
def create(github, request, repo):
    _check_sizes(github, request)
    body, login = request.json, request.grant.login
    head, base = body.pop("head"), body.pop("base")
    if login == "github-actions[bot]" and not repo.actions_may_open_pulls:
        message = "GitHub Actions is not permitted to create or approve pull requests."
        return Reply(403, {"message": message})
    if body.get("draft") and not repo.has_drafts:
        return invalid("Draft pull requests are not supported in this repository.")
    if not {head, base} <= set(repo.branches()):
        return invalid("The head or base is not a branch")
    if any((p.branch, p.base, p.state, p.fork) == (head, base, "open", False) for p in repo.pulls):
        return invalid(f"A pull request already exists for {head}.")
    if not repo.git("rev-list", f"{base}..{head}"):
        return invalid(f"No commits between {base} and {head}")
    return Reply(201, repo.open_pull(head, base, author=login, **body).json())


@route("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", "pull_requests:write")
def update(github, request, repo, pull_number):
    _check_sizes(github, request)
    pull, body = _find(repo, pull_number), request.json
    if pull.author != request.grant.login:
        return github.violation(request, "this pull request is someone else's")
    if body.get("state") == "open" and pull.state == "closed":
        return github.violation(request, "a closed pull request was reopened")
    if body.get("state") == "closed" and pull.state == "open":
        pull.close(by=request.grant.login)
    pull.title, pull.body = body.get("title", pull.title), body.get("body", pull.body)
    return pull.json()
