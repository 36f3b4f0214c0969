"""The life of a pattern, and feedback on what agents were told."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("knowledge_patterns", sa.Column("last_seen", sa.DateTime(timezone=True)))
    op.execute("UPDATE knowledge_patterns SET last_seen = last_matched_at")
    for name in ("hit_count", "worked", "tried"):
        column = sa.Column(name, sa.Integer(), nullable=False, server_default="0")
        op.add_column("knowledge_patterns", column)
    terms = sa.Column("confidence_terms", sa.JSON(), nullable=False, server_default="{}")
    op.add_column("knowledge_patterns", terms)
    for name in ("reason", "origin"):
        op.add_column("knowledge_patterns", sa.Column(name, sa.Text()))
    op.create_table(
        "hits",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_hits_project_id"),
        sa.PrimaryKeyConstraint("session_id", "project_id", "fingerprint", name="pk_hits"),
    )
    op.create_table(
        "pattern_marks",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("advice", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_pattern_marks_project_id"
        ),
        sa.PrimaryKeyConstraint("project_id", "fingerprint", "kind", name="pk_pattern_marks"),
    )
    op.create_table(
        "job_runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_job_runs"),
    )
    op.create_index("ix_job_runs_job_created_at", "job_runs", ["job", "created_at"])
    op.create_table(
        "session_starts",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("agent_name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_session_starts_project_id"
        ),
        sa.PrimaryKeyConstraint("session_id", name="pk_session_starts"),
    )
    op.create_table(
        "injections",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("agent_name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("pattern_id", sa.Text(), nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        sa.Column("matched", sa.Boolean()),
        sa.Column("followed", sa.Boolean()),
        sa.Column("worked", sa.Boolean()),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_injections_project_id"),
        sa.PrimaryKeyConstraint("session_id", "kind", "fingerprint", name="pk_injections"),
    )
    op.create_index(
        "ix_injections_project_id_fingerprint", "injections", ["project_id", "fingerprint"]
    )
    op.create_table(
        "uses",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("advice_id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_uses_project_id"),
        sa.PrimaryKeyConstraint(
            "session_id", "project_id", "fingerprint", "kind", "advice_id", name="pk_uses"
        ),
    )
    op.create_index("ix_uses_project_id_fingerprint", "uses", ["project_id", "fingerprint"])
