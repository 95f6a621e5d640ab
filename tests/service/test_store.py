"""On SQLite and on PostgreSQL; in a folder and in a bucket."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from moto.server import ThreadedMotoServer
from sqlalchemy import MetaData, create_engine, select, text

from ghapp.github import may_be_tested
from ghapp.jobs.events import Event
from ghapp.jobs.report import compose, pull_closed, pull_opened
from ghapp.jobs.triggers import handle
from ghapp.jobs.upkeep import expire
from ghapp.service import Service
from ghapp.store import heals, history, outcomes
from ghapp.store.database import open_database
from ghapp.store.evidence import Storage
from ghapp.store.mirror import remove_unused
from ghapp.store.tables import Deployment, Repository, Run, Table, now
from runner.errors import UserError
from runner.result import Fix, FixEdit, Result
from tests.service.harness import PATIENCE
from tests.service.past import begin, healed, know, outcome, ran
from triage.vcs.git import Repo


@pytest.fixture
def repo(github, service):
    repo = github.create_repo(files={"a": "a"})
    know(service, repo)
    return repo


def keep_evidence(service, run, folder, size=1):
    (folder / "report.html").write_bytes(b"x" * size)
    service.runs.set(
        run, evidence_bytes=asyncio.run(service.storage.put_folder(run.folder, folder))
    )


def has_evidence(service, run):
    return asyncio.run(service.storage.read(f"{run.folder}/report.html")) is not None


def test_the_migrations_give_the_tables(service):
    with service.database() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Table.metadata) == []
        )


def test_a_database_of_a_later_release_is_left_alone(service):
    with service.database.begin() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="later release"):
        open_database(service.config.database)


def test_a_database_of_the_first_release_opens(configure, tmp_path):
    with sqlite3.connect(tmp_path / "old.db") as old:
        old.executescript((Path(__file__).parent / "samples/database-0001.sql").read_text())
        old.execute("INSERT INTO previews SELECT id, 'a', 'http://a', added_at FROM repositories")
    service = Service(configure(database_url=f"sqlite:///{tmp_path}/old.db"))
    with service.database() as session:
        [kept] = session.scalars(select(Deployment))
    assert kept.url == "http://a" and not may_be_tested(kept.environment, kept.transient, ["*"])
    [run] = service.runs.find()
    assert (run.label, service.runs.result(run).headline()) == ("#1 A change", "1 healed")
    service.runs.conclude(*_rerun(service, run))
    with service.database() as session:
        [test] = outcomes.table(session, run.repository_id)
        outcomes.add_latest(session, [test])
        [heal] = history.heals(session, run.repository_id)
    assert (test.name, test.runs, test.mean_seconds) == ("Cart", 2, 1)
    assert [point.status for point in test.outcomes] == ["healed", "flaky"]
    assert (heal.new, heal.verified, heal.vetoed) == ('button "Order"', True, False)


def _rerun(service, run):
    facts = {name: getattr(run, name) for name in ("repository_id", "topic", "sha", "branch")}
    again = service.runs.add(Run(**facts, trigger="rerun", event="again", state="running"))
    return again, Result(tests=[outcome("Cart", "flaky")])


def test_the_migration_sums_up_old_outcomes_as_new_ones_are(database_url):
    engine = create_engine(database_url)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "ghapp.store:migrations")
        command.upgrade(config, "0001")
        for line in (Path(__file__).parent / "samples/database-0001.sql").read_text().splitlines():
            if line.startswith('INSERT INTO "repositories"'):
                connection.exec_driver_sql(line)
        old = MetaData()
        old.reflect(connection)
        words = dict.fromkeys(("topic", "trigger", "event", "sha", "branch", "summary"), "a")
        flags = dict.fromkeys(("deployed", "run_all", "reported"), False)
        for n, (status, cause) in enumerate(
            [("passed", None), ("flaky", "infra"), ("skipped", None)]
        ):
            run = {"id": n, "key": str(n), "repository_id": 1000, "state": "finished"}
            run |= {"evidence_bytes": 0, "created_at": now(), **words, **flags}
            connection.execute(old.tables["runs"].insert(), run)
            test = {"file": "a.yaml", "name": "Caf\u00e9", "status": status, "cause": cause}
            connection.execute(old.tables["outcomes"].insert(), {**test, "run_id": n, "seconds": 2})
    engine.dispose()
    database = open_database(database_url)
    with database() as session:
        [test] = outcomes.table(session, 1000, now().date() - timedelta(1))
        assert len(outcomes.history(session, test.key).bars) == 2
    database.kw["bind"].dispose()
    assert (test.runs, test.flaky, test.mean_seconds, test.causes) == (2, 1, 2, {"infra": 1})
    assert test.key == outcomes.key_of(1000, outcome("Caf\u00e9", file="a.yaml"))


def test_of_many_who_end_a_run_one_succeeds(service, repo):
    key = begin(service, repo).key
    with ThreadPoolExecutor(4) as pool:
        won = pool.map(lambda n: service.runs.end(service.runs.get(key), "error", str(n)), range(4))
    assert [*won].count(True) == 1


def test_a_cancelled_run_takes_no_result(service, repo):
    run = begin(service, repo)
    service.runs.end(run, "cancelled", "A newer run")
    service.runs.conclude(run, Result(tests=[outcome("Cart")]))
    assert service.runs.get(run.key).ending == "cancelled" and not service.runs.result(run)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_digest_counts_a_run_that_could_not_run(service, repo):
    ran(service, repo, outcome("Cart"))
    service.runs.end(run := begin(service, repo), "error", "The commits could not be fetched")
    message = asyncio.run(compose(service, run.repository, "daily", now()))
    assert message.subtitle == "2 runs, of which 1 failed. The default branch is failing."


def test_a_tests_figures_cover_its_whole_history_or_a_period(service, repo):
    odd = outcome("A \0 name that is " + "far " * 1000 + "too_long")
    for age in range(39, -1, -1):
        cart = outcome("Cart", "flaky", cause="infra") if age >= 32 else outcome("Cart")
        tests = (odd, cart, outcome("Old", "skipped"))
        last = ran(service, repo, *tests, created_at=now() - timedelta(days=age // 2))
    with service.database() as session:
        cart, other = outcomes.arranged(outcomes.table(session, repo.id), "", "flaky")
        outcomes.add_latest(session, [cart])
        lately = outcomes.table(session, repo.id, now().date() - timedelta(days=6))
    assert (cart.name, len(cart.outcomes), cart.outcomes[-1].run) == ("Cart", 30, last.id)
    assert (cart.flake_rate, cart.causes, other.flake_rate) == (0.2, {"infra": 8}, 0)
    assert [(row.runs, row.flaky) for row in outcomes.arranged(lately, "CART", "name")] == [(14, 0)]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_digest_proposes_a_quarantine_from_runs_before_its_period(service, repo):
    for age in (5, 4, 3, 0):
        test = outcome("Cart", "flaky" if age else "passed")
        run = ran(service, repo, test, created_at=now() - timedelta(days=age))
        service.runs.set(run, finished_at=run.created_at)
    message = asyncio.run(compose(service, run.repository, "daily", now()))
    assert "Quarantine it: it flaked in 3 of its last 4 runs. (Cart)" in str(message)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_decision_on_a_heal_stands_until_a_person_changes_it(service, repo):
    edit = FixEdit(file="tests/intent/cart.yaml", what="lock")
    result = Result(tests=[healed("Cart", "Buy", "Order")], fix=Fix(files=[], edits=[edit]))
    known = ran(service, repo, result=result).repository

    def after(change, *arguments):
        with service.database.begin() as session:
            change(session, repo.id, *arguments)
            [heal] = history.heals(session, repo.id)
        return heal.decision, heal.decided_by, heal.decided_in, heal.offered_in

    after(heals.offer, result, 1)
    assert after(heals.decide, 1, "rejected", "ada", now()) == ("rejected", "ada", 1, 1)
    assert after(heals.decide, 1, "rejected", "bob", now()) == ("rejected", "ada", 1, 1)
    assert after(heals.offer, result, 2) == ("rejected", "ada", 1, 2)
    assert after(heals.withdraw, 2) == ("rejected", "ada", 1, 1)
    pull_opened(service, known, SimpleNamespace(number=1))
    assert after(heals.withdraw, 2) == (None, None, None, 1)
    assert after(heals.decide, 1, "accepted", "bob", now()) == ("accepted", "bob", 1, 1)
    ran(service, repo, result=result)  # a pull request from an older branch meets it again
    after(heals.offer, result, 3)
    after(heals.decide, 3, "rejected", "ada", now())
    assert after(heals.withdraw, 3) == ("accepted", "bob", 1, 1)


@pytest.mark.parametrize(
    ("merged", "by", "expected"),
    [
        (True, "ada", (1, "accepted")),
        (False, "ada", (1, "rejected")),
        (False, "x[bot]", (None, None)),
    ],
)
def test_a_heal_is_listed_once_with_what_people_made_of_it(service, repo, merged, by, expected):
    edit = FixEdit(file="tests/intent/cart.yaml", what="lock")
    result = Result(tests=[healed("Cart", "Buy", "Order")], fix=Fix(files=[], edits=[edit]))
    for _ in range(2):
        run = ran(service, repo, result=result)
    with service.database.begin() as session:
        heals.offer(session, repo.id, result, 1)
    repo.commit("intently/locks", {"tests/a": "a"})
    pull = repo.open_pull("intently/locks")
    pull.merge() if merged else pull.close()
    closed = asyncio.run(service.remote(run.repository).pulls.get(1))
    asyncio.run(pull_closed(service, run.repository, closed, by))
    with service.database() as session:
        [heal] = history.heals(session, repo.id)
    assert (heal.new, heal.offered_in, heal.decision) == ('button "Order"', *expected)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_fix_offers_only_the_heals_of_the_files_that_it_edits(service, repo):
    guest, member = (healed(name, "Buy", "Order") for name in ("cart.guest", "cart.member"))
    fix = Fix(files=[], edits=[FixEdit(file=guest.file, what="lock")])
    ran(service, repo, result=(result := Result(tests=[guest, member], fix=fix)))
    with service.database.begin() as session:
        heals.offer(session, repo.id, result, 1)
        offered = {heal.file: heal.offered_in for heal in history.heals(session, repo.id)}
    assert offered == {guest.file: 1, member.file: None}


def test_evidence_goes_when_old_or_too_much_and_history_after_a_year(
    configure, service, repo, tmp_path
):
    service.config = configure(retention_days=10, evidence_mb=1)
    (folder := tmp_path / "out").mkdir()
    runs = [ran(service, repo, created_at=now() - timedelta(days)) for days in (400, 11, 2, 1, 0)]
    for run, size in zip(runs, (1, 1, 500_000, 500_000, 500_000), strict=True):
        keep_evidence(service, run, folder, size)
    asyncio.run(expire(service, now()))
    assert [has_evidence(service, run) for run in runs] == [False, False, False, True, True]
    assert [bool(service.runs.get(run.key)) for run in runs] == [False, True, True, True, True]


def test_uninstalling_deletes_everything_and_a_late_event_brings_nothing_back(
    service, repo, tmp_path
):
    run = ran(service, repo, healed("Cart", "Buy", "Order"))
    (folder := tmp_path / "out").mkdir()
    keep_evidence(service, run, folder)
    asyncio.run(service.mirror(run.repository).branch("main"))

    def deliver(**facts):
        event = Event(id="delivery", installation=repo.github.installation_id, **facts)
        assert asyncio.run(handle(service, event, submit=None)) == []

    deliver(kind="remove", removed=[repo.id])
    assert has_evidence(service, run)  # it has been added again since

    repo.github.installed = False
    deliver(kind="uninstall")
    deliver(kind="push", repository=repo.json())
    assert not has_evidence(service, run) and not service.mirror(run.repository).path.exists()
    with service.database() as session:
        assert not session.get(Repository, repo.id)
        assert not any(
            session.execute(table.select()).first() for table in Table.metadata.sorted_tables
        )


@pytest.fixture(params=["folder", "bucket"])
def storage(request, tmp_path, monkeypatch):
    if request.param == "folder":
        yield Storage(None, tmp_path)
        return
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    keys = {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "REGION": "us-east-1"}
    for name, value in {**keys, "ENDPOINT_URL": endpoint}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    storage = Storage("s3://evidence/intently", tmp_path)
    with pytest.raises(UserError, match="INTENTLY_STORAGE_URL"):
        storage.try_out()
    httpx.put(f"{endpoint}/evidence", timeout=PATIENCE).raise_for_status()
    yield storage
    server.stop()


def test_storage_keeps_regular_files_below_their_prefix(storage, tmp_path):
    out = tmp_path / "out"
    (out / "pictures").mkdir(parents=True)
    (out / "pictures/é #1.png").write_bytes(b"12345")
    (tmp_path / "private").write_text("private")
    (out / "link").symlink_to(tmp_path / "private")

    async def story():
        assert await storage.put_folder("1/runs/a", out) == 5
        await storage.put_folder("11/runs/b", out)
        assert await storage.read("1/runs/a/pictures/é #1.png") == b"12345"
        for key in ("link", "pictures", "../../../11/runs/b/pictures/é #1.png", "\0"):
            assert await storage.read(f"1/runs/a/{key}") is None
        await storage.delete_folder("1")
        assert await storage.read("1/runs/a/pictures/é #1.png") is None
        assert await storage.read("11/runs/b/pictures/é #1.png")

    storage.try_out()
    asyncio.run(story())


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_git_copy_keeps_only_what_was_used_lately(service, repo):
    mirror, copies = service.mirror(begin(service, repo).repository), service.config.home / "git"
    asyncio.run(mirror.commit(sha := repo.sha("main")))
    asked, git = len(repo.github.requests), Repo(mirror.path)
    asyncio.run(mirror.commit(sha))
    assert len(repo.github.requests) == asked
    assert "ghs_" not in (mirror.path / "config").read_text()

    git.run("update-ref", f"refs/commits/20200101-{sha}", sha)
    remove_unused(copies, now() - timedelta(days=1))
    refs = git.line("for-each-ref")
    assert sha in refs and "20200101-" not in refs
    remove_unused(copies, now() + timedelta(days=1))
    assert not mirror.path.exists()
