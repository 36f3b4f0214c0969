"""Approved fixes, merged patterns, and a quick way to find old fingerprints."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("knowledge_patterns", sa.Column("withheld", sa.Text()))
    op.create_index("ix_failures_fingerprint_version", "failures", ["fingerprint_version"])
    op.create_table(
        "approvals",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_approvals_project_id"),
        sa.PrimaryKeyConstraint("project_id", "seal", name="pk_approvals"),
    )
    op.create_table(
        "merges",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("merged_into", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_merges_project_id"),
        sa.PrimaryKeyConstraint("project_id", "fingerprint", name="pk_merges"),
    )
