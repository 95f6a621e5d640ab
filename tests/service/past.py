"""Writes a history, through the store's own functions."""

import itertools

from ghapp.store.tables import Repository, Run, now
from runner.result import Element, Heal, Result, TestResult

_events = itertools.count()


def know(service, repo, **facts):
    with service.database.begin() as session:
        known = Repository(
            id=repo.id,
            name=repo.name,
            installation=repo.github.installation_id,
            clone_url=repo.clone_url,
            default_branch="main",
            **facts,
        )
        session.add(known)
    return known


def begin(service, repo, state="running", **facts):
    place = {"topic": "branch/main", "branch": "main", "sha": repo.sha("main")}
    cause = {"trigger": "push", "event": f"event-{next(_events)}"}
    values = {**place, **cause, "started_at": now() if state == "running" else None, **facts}
    return service.runs.add(Run(repository_id=repo.id, state=state, **values))


def ran(service, repo, *tests, result=None, **facts):
    run = begin(service, repo, reported=True, **facts)
    service.runs.conclude(run, result or Result(tests=list(tests)))
    return run


def outcome(name, status="passed", **more):
    file = f"tests/intent/{name.split()[-1].lower()}.yaml"
    return TestResult(**{"file": file, "name": name, "status": status, "seconds": 1, **more})


def healed(name, old, new):
    elements = {"old": Element(role="button", name=old), "new": Element(role="button", name=new)}
    test = outcome(name, "healed")
    step = {"step": 2, "title": f"click: {old}", "file": test.file, "line": 3}
    test.heals = [Heal(**step, **elements, found_by="fingerprint", verified=True)]
    return test
