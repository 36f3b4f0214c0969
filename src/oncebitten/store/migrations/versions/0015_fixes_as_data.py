"""Remedies get their fields, and a refresh gets what it needs to redo only what was touched."""

import sqlalchemy as sa
from alembic import op

from oncebitten.store.old_fixes import take_apart_old_fixes

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "touched",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_touched"),
    )
    op.create_table(
        "snapshot_items",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", name="pk_snapshot_items"),
    )
    op.create_table(
        "noise_lines",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("last_seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_noise_lines"),
    )
    op.add_column("knowledge_patterns", sa.Column("remedy", sa.JSON(none_as_null=True)))
    take_apart_old_fixes(op.get_bind())
    if op.get_bind().scalar(sa.text("SELECT 1 FROM failures LIMIT 1")):
        op.execute("INSERT INTO touched (fingerprint) VALUES ('*')")
