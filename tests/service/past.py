"""Writes a history, through the store's own functions."""

import itertools
from datetime import timedelta

from ghapp.store import heals
from ghapp.store.tables import Repository, Run, now
from runner.result import Element, Failure, Fix, FixEdit, Heal, Result, TestResult, Weakening
from tests.publish.results import fixable, red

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


def busy_months(service, repo):
    """Write 50 nightly runs and then 6 pull requests. Return the runs of the pull requests.

    "Search" starts to flake at commit 0000030, "Checkout" gets slower at 0000020, and "Export" is
    quarantined and always passes.
    """
    known = know(service, repo)
    for n in range(50):
        flakes = n >= 30 and n % 5 == 0
        tests = [
            outcome("Search", "flaky", cause="infra") if flakes else outcome("Search"),
            outcome("Checkout", seconds=(4 if n >= 20 else 2) + n % 3 / 10),
            outcome("Export", quarantine="it timed out (until 2099-01-01)", seconds=0.5),
        ]
        at = now() - timedelta(days=50 - n)
        ran(service, repo, *tests, sha=f"{n:07}".ljust(40, "a"), created_at=at, trigger="nightly")

    def pull(number, title):
        facts = {"number": number, "title": title}
        return {"topic": f"pull/{number}", "branch": "topic", "base_ref": "main", "pull": facts}

    weakening = Weakening(file="tests/intent/pay.yaml", what="removes `text`", protected=True)
    weakened = Result(tests=[outcome("Pay")], weakened=[weakening])
    failure = Failure(kind="missing", message="No element is `Send`")
    excused = outcome("Mail", "failed", failure=failure, quarantine="the relay is down")
    accepted, vetoed = healed("Cart", "Buy", "Order"), healed("Account", "Save", "Delete")
    vetoed.heals[0].verified, vetoed.heals[0].vetoed = False, True
    vetoed.status, vetoed.failure = "failed", failure
    fix = Fix(files=[], edits=[FixEdit(file=accepted.file, what="locks the step")])
    with_heals = Result(tests=[accepted, vetoed, excused], fix=fix)
    notable = [
        ran(service, repo, result=weakened, **pull(1, "Check less")),
        ran(service, repo, result=red(), trial=True, **pull(2, "Round the total")),
        ran(service, repo, result=fixable(), offer={"pull": 9}, **pull(3, "Rename the button")),
        ran(service, repo, result=with_heals, **pull(4, "Restyle the pages")),
        ran(service, repo, excused, **pull(5, "Change the relay")),
        typo := begin(service, repo, reported=True, **pull(6, "Add a test")),
    ]
    place = {"file": "tests/intent/new.yaml", "line": 4}
    service.runs.end(
        typo, "misconfigured", "unknown verb `clik`. Did you mean `click`?", place=place
    )
    with service.database.begin() as session:
        heals.offer(session, repo.id, with_heals, 10)
        heals.decide(session, repo.id, 10, "accepted", "grace", now())
    service.audit(known, notable[2], "Slack #qa", "send the failure message", "channel_not_found")
    return notable
