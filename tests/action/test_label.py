"""The label that accepts weakenings."""

import asyncio
from datetime import UTC, datetime

import pytest

from ghapp.action.label import LABEL, accept_by_label, shown_name
from ghapp.github import Api, Repository
from ghapp.publish import Subject
from runner.result import Result, Weakening
from tests.action.shop import ABOUT, FILES, ORDER, SETTINGS
from tests.support.github.routes.people import people

READ = {"contents": "read", "actions": "read", "pull_requests": "read"}
SUBJECT = Subject(repository="acme/shop", url="", sha="", run="1")


def upload(pull, name, text, *, fork=False, branch=None):
    run = {"repository_id": 1, "head_repository_id": 1 + fork, "head_branch": branch or pull.branch}
    facts = {"created_at": datetime.now(UTC).isoformat(), "expired": False, "workflow_run": run}
    pull.repo.artifacts.append({"name": name, "files": {"record.json": text}} | facts)


@pytest.fixture
def show(github, repo):
    """Judges weakenings with these ids as a job does, and returns who has accepted each."""
    roles = {"maintainer": "write", "triager": "read", "tidy[bot]": "write"}
    people(github).roles |= {login: {repo.name: role} for login, role in roles.items()}

    def show(pull, *ids, permissions=READ, **origin):
        remote = Repository(Api.connect(github.token(**permissions), github.url), repo.name)
        weakened = [Weakening(file=ORDER, what=id, id=id, protected=True) for id in ids]
        show.result = result = Result(weakened=weakened)
        shown = asyncio.run(accept_by_label(result, remote, SUBJECT, pull.number))
        name = shown_name(SUBJECT, pull.number)
        upload(pull, name, shown.model_dump_json(), **{"fork": pull.fork} | origin)
        return {w.id: w.accepted_by for w in weakened if not w.blocks}

    return show


@pytest.mark.parametrize("fork", [False, True])
def test_it_accepts_what_was_shown_on_later_pushes_too_and_nothing_newer(show, propose, fork):
    pull = propose({"a": "a"}, fork=fork)
    assert show(pull, "a") == {}
    pull.label(LABEL, by="maintainer")
    assert show(pull, "a", "b") == show(pull, "a", "b") == {"a": "maintainer"}
    pull.label(LABEL, by="maintainer", on=False)
    assert show(pull, "a", "b") == {}
    pull.label(LABEL, by="maintainer")
    assert show(pull, "a", "b") == {"a": "maintainer", "b": "maintainer"}


def test_it_does_not_accept_what_was_no_longer_shown(show, propose):
    pull = propose({"a": "a"})
    show(pull, "a")
    show(pull)
    pull.label(LABEL, by="maintainer")
    assert show(pull, "a") == {}


@pytest.mark.parametrize("login", ["triager", "tidy[bot]", "stranger"])
def test_only_a_person_with_write_access_counts(show, propose, login):
    pull = propose({"a": "a"})
    show(pull, "a")
    pull.label(LABEL, by=login)
    pull.label("bug", by="maintainer")
    assert show(pull, "a") == {}
    assert f"{login} is not a person with write access" in show.result.warnings[0]


def test_another_forks_run_cannot_say_what_was_shown(show, propose):
    pull = propose({"a": "a"})
    show(pull, "a", fork=True)
    pull.label(LABEL, by="maintainer")
    assert show(pull, "a") == {}


def test_a_token_that_cannot_read_it_accepts_nothing_and_names_the_permission(show, propose):
    assert show(propose({"a": "a"}), "a", permissions={"pull_requests": "read"}) == {}
    assert "`actions: read`" in show.result.warnings[0]


def test_a_job_and_then_the_merge_queue_take_it(repo, jobs, show, propose):
    skipped = {ORDER: FILES[ORDER] + "skip: not now\n"}
    settings = SETTINGS + f"protected: [{ORDER}]\ntriage: {{budget: 0}}\n"
    base = repo.commit("main", ABOUT | {"intently.yaml": settings})
    pull = propose(skipped)
    ended = jobs.on_pull(pull, permissions=READ)
    assert ended.status == 1 and f"put the label `{LABEL}`" in ended.summary
    upload(pull, ended.outputs["shown"], (jobs.state / "shown/record.json").read_text())
    pull.label(LABEL, by="maintainer")

    ref = f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{base}"
    group = {"head_sha": repo.commit(ref, skipped), "head_ref": ref, "base_sha": base}
    event = repo.event(merge_group=group | {"base_ref": "refs/heads/main"})
    ended = jobs.run(repo, "merge_group", event, ref, permissions=READ)
    assert ended.status == 0 and "accepted by maintainer" in ended.summary
