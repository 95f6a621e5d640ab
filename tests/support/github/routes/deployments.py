"""Deployments and their statuses. `Repo.deploy` adds to them."""

from tests.support.github.routing import page, route


@route("GET /repos/{owner}/{repo}/deployments", "deployments:read")
def search(github, request, repo):
    found = [each for each in repo.deployments if request.query.get("sha") in (None, each["sha"])]
    return page(github, request, found[::-1])


@route("GET /repos/{owner}/{repo}/deployments/{deployment_id}/statuses", "deployments:read")
def statuses(github, request, repo, deployment_id):
    return page(github, request, repo.deployments[int(deployment_id)]["statuses"][::-1])
