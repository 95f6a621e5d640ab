"""Check runs."""

from tests.support.github.repo import now
from tests.support.github.routing import NOT_FOUND, page, route
from tests.support.standin import Reply

PRIVATE = ("annotations", "actions", "titles")
MOST_UPDATES = 12
"""Of one check. GitHub allows an installation 500 writes an hour, for all of its runs."""


def _shown(check):
    output = {**check["output"], "annotations_count": len(check["annotations"])}
    return {key: value for key, value in check.items() if key not in PRIVATE} | {"output": output}


def _find(repo, check_run_id):
    for check in repo.checks:
        if check["id"] == int(check_run_id):
            return check
    raise Reply(404, NOT_FOUND)


def _over_a_limit(body):
    """The limits that the description gives only in prose. Sizes count bytes, to be safe."""
    output = body.get("output", {})
    if body.get("status") == "completed" and "conclusion" not in body:
        yield "a completed check run needs a conclusion"
    if body.get("conclusion") == "stale":
        yield "only GitHub sets stale"
    for key in ("summary", "text"):
        if len(output.get(key, "").encode()) > 65_535:
            yield f"the {key} is too long"
    for note in output.get("annotations", []):
        if len(note.get("title", "")) > 255 or len(note["message"].encode()) > 64_000:
            yield "an annotation is too long"
        if not 1 <= note["start_line"] <= note["end_line"] or not note["message"]:
            yield "an annotation has no lines or no message"


def _apply(github, request, check):
    body = request.json
    for why in _over_a_limit(body):
        raise github.violation(request, why)
    if len(check["titles"]) >= MOST_UPDATES:
        raise github.violation(request, "this check is updated too often")
    if "output" in body:
        check["annotations"] += body["output"].pop("annotations", [])  # they append
        check["titles"].append(body["output"].get("title"))
    if "conclusion" in body:
        body |= {"status": "completed", "completed_at": now()}
    check.update(body)
    return _shown(check)


@route("POST /repos/{owner}/{repo}/check-runs", "checks:write")
def create(github, request, repo):
    if not repo.sha(request.json["head_sha"]):
        return Reply(422, {"message": "No commit found for SHA"})
    number = next(github.ids)
    check = {
        "id": number,
        "status": "queued",
        "conclusion": None,
        "external_id": "",
        "started_at": now(),
        "html_url": f"{repo.html_url}/runs/{number}",
        "app": {"id": github.app_id},
        "output": {},
    } | {key: [] for key in PRIVATE}
    shown = _apply(github, request, check)
    repo.checks.append(check)
    return Reply(201, shown)


@route("PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}", "checks:write")
def update(github, request, repo, check_run_id):
    return _apply(github, request, _find(repo, check_run_id))


@route("GET /repos/{owner}/{repo}/check-runs/{check_run_id}", "checks:read")
def get(github, request, repo, check_run_id):
    return _shown(_find(repo, check_run_id))


@route("GET /repos/{owner}/{repo}/commits/{ref}/check-runs", "checks:read")
def for_commit(github, request, repo, ref):
    sha, query = repo.sha(ref), request.query
    found = [
        check
        for check in repo.checks
        if check["head_sha"] == sha
        and query.get("check_name") in (None, check["name"])
        and query.get("status") in (None, check["status"])
    ]
    if query.get("filter", "latest") == "latest":
        found = list({check["name"]: check for check in found}.values())
    return page(github, request, [_shown(check) for check in reversed(found)], "check_runs")
