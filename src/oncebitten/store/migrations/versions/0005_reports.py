"""Completion reports, and what they say of a session."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    added: tuple[sa.Column[Any], ...] = (
        sa.Column("tokens", sa.BigInteger()),
        sa.Column("is_cost_estimated", sa.Boolean(), nullable=False, server_default=sa.false()),
        *(
            sa.Column(name, sa.Text(), nullable=False, server_default=sa.text("''"))
            for name in ("task_id", "work_type", "outcome")
        ),
        *(
            sa.Column(name, sa.JSON(), nullable=False, server_default=sa.text("'[]'"))
            for name in ("tools_used", "files_modified")
        ),
        sa.Column("copied_turns", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("reported", sa.JSON()),
        sa.Column("is_report_only", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    for column in added:
        op.add_column("sessions", column)
    # The next `learn` then reads every transcript again, and fills these in.
    op.execute("DELETE FROM sources")
    op.create_table(
        "reports",
        *_texts("place", "digest"),
        sa.Column("is_current", sa.Boolean(), nullable=False),
        *_texts("report_id", "session_id", "path", "stamp", "transcript", "transcript_stamp"),
        *_texts("name_key", "agent_key", "task_key"),
        sa.Column("project_id", sa.Integer()),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_reports_project_id"),
        sa.PrimaryKeyConstraint("place", "digest", name="pk_reports"),
    )
    op.create_table(
        "spending",
        *_texts("session_id", "agent_name"),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("session_id", "created_at", name="pk_spending"),
    )
    op.create_table(
        "overspends",
        *_texts("agent_name", "session_id"),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("cost_limit", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("agent_name", "created_at", name="pk_overspends"),
    )
    for table, *columns in (
        ("sessions", "agent_name", "ended_at"),
        ("sessions", "client_session_id"),
        ("sessions", "parent_session_id"),
        ("reports", "digest"),
        ("reports", "report_id"),
        ("reports", "session_id"),
        ("spending", "agent_name", "created_at"),
        ("overspends", "session_id"),
    ):
        op.create_index("_".join(("ix", table, *columns)), table, columns)


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]
