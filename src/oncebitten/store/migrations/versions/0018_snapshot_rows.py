"""The snapshot is kept as rows, so that only its changes are written. A refresh fills them."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.drop_table("snapshot_parts")
    op.drop_table("snapshot_items")
    op.create_table(
        "snapshot_items",
        sa.Column("source_id", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("key_id", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", "key_id", name="pk_snapshot_items"),
    )
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "snapshot_entries",
        sa.Column("id", row_id, nullable=False, autoincrement=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_snapshot_entries"),
    )
    op.create_table(
        "snapshot_versions",
        sa.Column("number", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_snapshot_versions"),
    )
    for name in ("steady_from", "steady_until"):
        op.add_column(
            "knowledge_patterns", sa.Column(name, sa.Double(), nullable=False, server_default="0")
        )
    op.drop_index("ix_failures_project_id_fingerprint", "failures")
    for table, *columns in (
        ("snapshot_items", "key_id", "rank", "source_id"),
        ("snapshot_entries", "version"),
        ("snapshot_entries", "project_id"),
        ("snapshot_versions", "name"),
        ("knowledge_patterns", "steady_from"),
        ("knowledge_patterns", "steady_until"),
        ("failures", "project_id", "fingerprint", "captured_at"),
        ("hits", "project_id", "fingerprint"),
    ):
        op.create_index("_".join(("ix", table, *columns)), table, columns)
