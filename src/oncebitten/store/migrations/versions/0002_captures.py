"""Capture files, corrections and forgotten failures."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    defaults = {"call_key": "", "file": "", "source": "project", "suggestion": ""}
    for name, default in defaults.items():
        op.add_column(
            "failures", sa.Column(name, sa.Text(), nullable=False, server_default=default)
        )
    op.add_column(
        "failures", sa.Column("is_trusted", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.execute("UPDATE failures SET call_key = id")
    op.create_index("ix_failures_call_key", "failures", ["call_key"])
    # A session's captures may belong to several projects.
    with op.batch_alter_table("session_learnings") as table:
        table.drop_constraint("pk_session_learnings", type_="primary")
        table.create_primary_key(
            "pk_session_learnings", ["session_id", "fingerprint", "project_id"]
        )
    op.create_table(
        "capture_files",
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("failure_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("host", "path", name="pk_capture_files"),
    )
    op.create_index("ix_capture_files_failure_id", "capture_files", ["failure_id"])
    op.create_table(
        "corrections",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("failure_id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("by_agent", sa.Boolean(), nullable=False),
        sa.Column("is_global", sa.Boolean(), nullable=False),
        sa.Column("is_from_file", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_corrections_project_id"),
        sa.PrimaryKeyConstraint("project_id", "fingerprint", "failure_id", name="pk_corrections"),
    )
    op.create_index("ix_corrections_failure_id", "corrections", ["failure_id"])
    op.create_table(
        "forgotten",
        sa.Column("id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_forgotten"),
    )
