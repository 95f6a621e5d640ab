"""Add accepted weakenings, previews by environment, each test's history and decisions on heals."""

from hashlib import sha256

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_acceptances_and_environments()
    _add_columns_for_the_pages()
    _add_tests()
    _add_test_days()


def _add_acceptances_and_environments() -> None:
    op.add_column("repositories", sa.Column("former_names", sa.JSON(), nullable=True))
    op.create_table(
        "acceptances",
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("weakening", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["repository_id"], ["repositories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("repository_id", "topic", "weakening"),
    )
    op.create_table(
        "deployments",
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("transient", sa.Boolean(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["repository_id"], ["repositories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("repository_id", "sha", "environment"),
    )
    # Their environment was not kept, so nothing shows that they may be tested.
    op.execute(
        "INSERT INTO deployments SELECT repository_id, sha, '', FALSE, url, at FROM previews"
    )
    op.drop_table("previews")


def _add_columns_for_the_pages() -> None:
    for table, name in (("runs", "trial"), ("heals", "vetoed"), ("outcomes", "quarantined")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("runs", sa.Column("offer", sa.JSON()))
    op.add_column("heals", sa.Column("card", sa.Text()))
    op.add_column("heals", sa.Column("decided_in", sa.Integer()))
    op.add_column("heals", sa.Column("decided_by", sa.Text()))
    op.add_column("heals", sa.Column("decided_at", sa.DateTime()))
    op.execute("UPDATE heals SET decided_in = offered_in WHERE decision IS NOT NULL")
    op.add_column("visitors", sa.Column("checked_at", sa.DateTime()))
    op.add_column("visitors", sa.Column("token", sa.Text()))
    op.create_index("runs_by_repository", "runs", ["repository_id", "id"])
    op.create_index("ix_audit_run_id", "audit", ["run_id"])


def _add_tests() -> None:
    tests = op.create_table(
        "tests",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("repository_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["repository_id"], ["repositories.id"], ondelete="CASCADE"),
    )
    known = "SELECT DISTINCT repository_id, file, name FROM outcomes JOIN runs ON runs.id = run_id"
    op.bulk_insert(
        tests,
        [
            {"key": sha256("\0".join(map(str, row)).encode()).hexdigest()[:16], **row._mapping}
            for row in op.get_bind().execute(sa.text(known))
        ],
    )
    op.add_column("outcomes", sa.Column("test", sa.Text(), nullable=False, server_default=""))
    op.execute(
        "UPDATE outcomes SET test = tests.key FROM runs, tests"
        " WHERE runs.id = outcomes.run_id AND tests.repository_id = runs.repository_id"
        " AND tests.file = outcomes.file AND tests.name = outcomes.name"
    )
    op.create_index("outcomes_by_test", "outcomes", ["test", "run_id", "status", "seconds"])


def _add_test_days() -> None:
    counted = {"flaky": "status", "failed": "status"}
    counted |= dict.fromkeys(("product", "test", "data", "infra"), "cause")
    op.create_table(
        "test_days",
        sa.Column("test_key", sa.Text(), primary_key=True),
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("run_id", sa.Integer(), nullable=False, index=True),
        sa.Column("runs", sa.Integer(), nullable=False),
        sa.Column("passing_seconds", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counted),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sqlite_with_rowid=False,
    )
    counts = (f"count(*) FILTER (WHERE {column} = '{name}')" for name, column in counted.items())
    op.execute(
        "INSERT INTO test_days SELECT test, date(created_at), min(run_id), count(*),"
        " sum(CASE WHEN status IN ('passed', 'healed') THEN seconds ELSE 0 END),"
        f" {', '.join(counts)} FROM outcomes JOIN runs ON runs.id = run_id"
        " WHERE status != 'skipped' GROUP BY test, date(created_at)"
    )
