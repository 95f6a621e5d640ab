"""Add accepted weakenings, and keep a commit's previews apart by their environment."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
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
