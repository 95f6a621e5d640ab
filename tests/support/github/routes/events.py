"""A pull request's events. `Pull.label` adds to them."""

from tests.support.github.routing import page, route


@route("GET /repos/{owner}/{repo}/issues/{issue_number}/events", "pull_requests:read")
def events(github, request, repo, issue_number):
    return page(github, request, repo.pulls[int(issue_number) - 1].events)
